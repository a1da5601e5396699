"""The method of measurement, for any contestants.

A `plan` says how many samples each `contestant` gets. `driver` runs it: `schedule` decides what each process
does, `turns` does it, and each of the `records` goes into the `journal`. `outcome` turns that into tables.
"""
