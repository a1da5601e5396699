"""The columns of a table of samples. docs/results.md says what each one holds."""

CASE_COLUMNS = ["cipher", "backend", "threads", "operation", "timer", "data", "bytes", "messages"]
"""Samples that agree in these columns are repeats of one case."""

CASE_AND_MACHINE = [*CASE_COLUMNS, "machine"]
"""Times from different machines are never pooled, so a summary has a row for each value of these."""

SAMPLE_COLUMNS = [
    *CASE_COLUMNS,
    "repeat",
    "loops",
    "seconds",
    "cpu_seconds",
    "baseline_bytes",
    "peak_bytes",
    "run",
    "machine",
]
"""The columns that every table of samples starts with, in this order. Others may follow."""
