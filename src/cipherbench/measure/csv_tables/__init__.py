"""Tables as CSV files.

- `writer` writes any table so that a spreadsheet runs none of its text as a formula.
- `reader` reads any table back, even after a spreadsheet has saved it. `columns` holds its text, and
  `decimal_marks` reads its numbers.
- `sample_files` uses both for the table of samples.
"""
