"""How fast the financial tables are made, and in how much memory. The exit status is 1 on a missed target."""

import sys
import time

import report
from targets import above, all_of, below

from cipherbench.datasets import financial
from cipherbench.measure.statistics.estimate import Estimate, median
from cipherbench.measure.system.memory import high_water_mark
from cipherbench.sizes import MiB, parse_size
from cipherbench.study.project import Project

STUDY, REPEATS = "financial_datasets", 3


def speed(recipe: financial.Recipe) -> float:
    start = time.perf_counter()
    made = sum(map(len, recipe.pieces()))
    return made / MiB / (time.perf_counter() - start)


def main() -> int:
    parser = report.parser(__doc__)
    parser.add_argument("--size", type=parse_size, default="100 MiB", help="of each table")
    arguments, project = parser.parse_args(), Project.find()
    sizes = {"sizes": [arguments.size], "large_sizes": [arguments.size] * len(financial.LARGE_TABLES)}
    tables = financial.Collection.of(
        project.params()["profiles"]["paper"][STUDY] | sizes, project.schemas(STUDY)
    )
    speeds = {
        each.label: median(speed(each) for _ in range(REPEATS)) for each in [*tables.customers, *tables.large]
    }
    peak = high_water_mark() / MiB
    checks = {
        "Generating a table: above 20 MiB/s": all_of(
            {name: above(each, 20) for name, each in speeds.items()}
        ),
        "The peak of the process that does: under 500 MiB": below(Estimate(peak, peak, peak), 500),
    }
    report.publish({"generation": report.judged(checks)}, arguments.update_docs)
    return report.exit_status(checks.values())


if __name__ == "__main__":
    sys.exit(main())
