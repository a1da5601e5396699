"""`Printed`: a paper's own numbers, which answer the same questions as a run's `Results`."""

from decimal import Decimal
from typing import Any

from cipherbench.measure.statistics.estimate import Estimate
from cipherbench.sizes import MiB
from cipherbench.study import quantities
from cipherbench.study.quantities import Quantity
from cipherbench.study.results import Results, as_quantity, matching_rows


class Printed(Results):
    """Lets one test be put both to a run and to the paper's tables.

    Each row has `cipher`, `bytes`, `operation`, `metric` and `value`. The metric is `time` (s), `speed`
    (MiB/s), `memory` (MiB) or `CPU use` (%). A value is taken as rounded, as `as_printed` describes, unless
    a column `rounding` says how far it may be off.
    """

    def time(self, cipher: str, size: int, operation: str = "encrypt") -> Estimate:
        """Return the printed time, or else the time that follows from the printed speed."""
        time = super().time(cipher, size, operation)
        if time.missing:
            return as_quantity(size / MiB / super().speed(cipher, size, operation), quantities.TIME)
        return time

    def speed(self, cipher: str, size: int, operation: str = "encrypt") -> Estimate:
        """Return the printed speed, or else the speed that follows from the printed time."""
        speed = super().speed(cipher, size, operation)
        if speed.missing:
            return as_quantity(size / MiB / super().time(cipher, size, operation), quantities.SPEED)
        return speed

    def _read(self, quantity: Quantity, case: dict[str, Any]) -> Estimate:
        rows = matching_rows(self.rows, case | {"metric": quantity.name})
        if len(rows) > 1:
            raise LookupError(
                f"The paper has {len(rows)} values of {quantity.name} where {self.chosen | case}."
            )
        if rows.empty:
            return Estimate.unavailable("the paper prints too few numbers to check it")
        row = rows.iloc[0]
        if "rounding" in row:
            return Estimate.certain(float(row["value"]), row["rounding"])
        return as_printed(row["value"])


def as_printed(value: float) -> Estimate:
    """Take a printed number as rounded to its last digit: 4.1 is read as 4.1 ± 0.05.

    So is 4.10, since a spreadsheet drops final zeros after the point.
    """
    exponent = int(Decimal(repr(float(value))).normalize().as_tuple().exponent)
    last_digit = 10.0 ** min(0, exponent)
    return Estimate.certain(float(value), last_digit / 2)
