"""What can be concluded from a table of samples.

From the bottom up:

- `intervals` computes 95% confidence intervals on plain numbers, and `rounds` says which samples are
  independent and which can be paired. `estimate` joins them into the type `Estimate`.
- `column_names` and `table_checks` describe a table of samples. `case_times` gives the time of one case, and
  `process_time` its CPU use where the process clock is coarse.
- `summary`, `speedup` and `ranking` are the public `summarize`, `compare` and `rank`.
- `floors` and `regression` compare two separate runs, and `disturbance` reports noise.

Measuring itself needs `column_names` and the rule in `stopping`. Neither imports the code that analyses.
"""
