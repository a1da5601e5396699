"""What can be concluded from a table of samples.

From the bottom up:

- `intervals` computes 95% confidence intervals on plain numbers, and `rounds` says which samples are
  independent and which can be paired. `estimate` joins them into the type `Estimate`.
- `column_names` and `table_checks` describe a table of samples. `case_times` gives the time of one case, and
  `process_time` its CPU use where the process clock is coarse.
- `summary`, `speedup`, `ranking` and `costs` are the public `summarize`, `compare`, `rank` and `costs`.
- `regression` judges a change between two runs, by their `floors`, and `paired` one between back ends that
  took turns. `changes` has what they share. `disturbance` reports noise.

Measuring itself needs `column_names` and the rule in `stopping`. Neither imports the code that analyses.
"""
