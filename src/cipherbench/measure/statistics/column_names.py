"""The columns of a table of samples. docs/results.md says what each one holds."""

from typing import Any

USUAL_VALUES: dict[str, Any] = {"messages": 1, "aad_bytes": 0, "keys": 1}
"""The columns of a case that an older table may lack, with the value that all its cases had."""

SETUP_TIMERS = ("setup", "native-setup")
"""The timers of a key schedule. They read no input, so their samples have no speed."""

CASE_COLUMNS = ["cipher", "backend", "threads", "operation", "timer", "data", "bytes", *USUAL_VALUES]
"""Samples that agree in these columns are repeats of one case."""

CASE_AND_MACHINE = [*CASE_COLUMNS, "machine"]
"""Times from different machines are never pooled, so a summary has a row for each value of these."""

SAMPLE_COLUMNS = [
    *CASE_COLUMNS,
    "repeat",
    "loops",
    "seconds",
    "cpu_seconds",
    "cycles",
    "baseline_bytes",
    "peak_bytes",
    "run",
    "machine",
]
"""The columns that every table of samples starts with, in this order. Others may follow."""
