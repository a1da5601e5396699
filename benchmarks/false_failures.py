"""How often a true claim fails, on the noise of the recorded runs and under the engine's rule for stopping.

Every part of a claim lies exactly on its threshold, where luck can most easily tip it.
"""

import argparse
import math
import statistics
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from cipherbench.measure.statistics.column_names import CASE_COLUMNS
from cipherbench.measure.statistics.estimate import Estimate, median_of_rounds
from cipherbench.measure.statistics.rounds import Round
from cipherbench.measure.statistics.stopping import LEAST_PROCESSES, MOST_PROCESSES, is_settled
from cipherbench.study import claims
from cipherbench.study.folders import storage
from cipherbench.study.judging import MARGIN, Check, Verdict

RECORDED = Path(__file__).parents[1] / "paper_repro/recorded"
MOST_FAILURES = 0.05
Draw = Callable[[], Estimate]


def recorded_noise() -> list[np.ndarray]:
    """For each recorded case, the time of each process (or else each sample) over their median."""
    noise = []
    for folder in sorted(RECORDED.glob("[!.]*/[!.]*/")):
        samples = storage.read_samples(folder)
        unit = "process" if "process" in samples else "repeat"
        for _, rows in samples.groupby(["experiment", *CASE_COLUMNS]):
            if len(times := rows.groupby(unit)["seconds"].median().to_numpy()) >= LEAST_PROCESSES:
                noise.append(times / np.median(times))
    return noise


def measured(luck: np.ndarray, rng: np.random.Generator, most_processes: int) -> Estimate:
    """A case whose true time is 1. It gets processes until it is settled or the time is spent."""
    times = rng.choice(luck, most_processes).tolist()
    count = next((n for n in range(LEAST_PROCESSES, most_processes) if is_settled(times[:n])), most_processes)
    return median_of_rounds({Round(process, 0): time for process, time in enumerate(times[:count])})


def pairs(parts: int) -> Callable[[Draw], Check]:
    return lambda draw: claims.all_of({str(n): claims.faster(draw(), MARGIN * draw()) for n in range(parts)})


CLAIMS = {
    "One is faster": pairs(1),
    "The same in 10 cases": pairs(10),
    "The same in 60 cases": pairs(60),
    "One is the fastest of five": lambda draw: claims.lowest(
        "a", {name: draw() * (1 if name == "a" else MARGIN) for name in "abcde"}
    ),
    "Four are alike": lambda draw: claims.alike([draw() * factor for factor in (1, 1, 1.15, 1.15)], 1.15),
}


def failure_rate(
    claim: Callable[[Draw], Check], noise: list[np.ndarray], trials: int, seed: int = 0
) -> float:
    """The cases of one trial share a recorded case's kind of noise, and a limit on their processes."""
    rng = np.random.default_rng(seed)

    def fails() -> bool:
        luck, most = noise[rng.integers(len(noise))], int(rng.integers(LEAST_PROCESSES, MOST_PROCESSES + 1))
        return claim(lambda: measured(luck, rng, most)).verdict == Verdict.FAILS

    return statistics.fmean(fails() for _ in range(trials))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    trials, noise = parser.parse_args().trials, recorded_noise()
    rates = pd.Series({name: failure_rate(claim, noise, trials) for name, claim in CLAIMS.items()})
    print(f"{trials:,} trials each, on the noise of {len(noise):,} cases:")
    print(rates.map("{:.1%}".format).to_string())
    doubt = 2 * math.sqrt(MOST_FAILURES * (1 - MOST_FAILURES) / trials)
    sys.exit(int(rates.max() > MOST_FAILURES + doubt))


if __name__ == "__main__":
    main()
