"""What a `Study` uses when only its verdicts and tables are wanted. Figures and the report take longer."""

from typing import Any

import matplotlib.pyplot as plt

from cipherbench.measure.files.atomic_write import write_together
from cipherbench.study.report.exhibits import Exhibits
from cipherbench.study.sampling.source import SampleSource
from cipherbench.study.writer import ResultsWriter


class UndrawnExhibits(Exhibits):
    """Keeps only the name of a figure, which a verdict may give as its evidence."""

    def figure(self, name: str, figure: Any, caption: str, shown: bool = True) -> None:
        plt.close(figure)
        self.files |= {f"figures/{name}.png": b"", f"figures/{name}.pdf": b""}


class VerdictsWriter(ResultsWriter):
    """Writes `verdicts.csv` and the tables, and nothing else."""

    def save(self, source: SampleSource) -> None:
        files = self._exhibits.files
        write_together({self._folder / name: files[name] for name in files if name.endswith(".csv")})
