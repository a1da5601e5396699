"""The benchmark tool: it verifies ciphers, times them in shuffled rounds, and reads their peak memory.

This is the way of one sample, from `benchmark("aes-128-ctr", "openssl", "1 KiB")` to a row of a CSV file.
`cipherbench bench` (`cli/bench.py`) makes the same call. `docs/method.md` gives the reason for each step.

1. `benchmark.py` turns its arguments into cases (`case.py`: a cipher, a back end, a direction and a timer)
   and inputs (`inputs.py`). Each `Case` on each `Input` is one `Contestant` (`engine/contestant.py`), here
   an `InMemory` (`cases/memory_case.py`). With several keys, or a mix of lengths (`mixes.py`), it would be an
   `InSeries` (`cases/series_case.py`). The docs and the tables call that whole pair a case. A `Plan`
   (`engine/plan.py`) says how many samples each gets, in how many processes.
2. `Machines.run` (`local_run.py`, or its subclass in `cluster/`) checks that there is room for the plan.
   Finished work is kept in a journal (`engine/journal.py`). If that holds samples of an interrupted run,
   `engine/resuming.py` decides whether they are kept.
3. `engine/driver.py` asks `engine/schedule.py` what the journal still lacks. It gives that work to
   `take_turns` (`engine/turns.py`), in one `worker/` process after another, or in this process if the plan
   asks for no fresh ones.
4. `take_turns` calls `Contestant.prepare`, which does all that must not be timed and returns a `Trial`
   (`trial.py`). For a case, the trial's call comes from its timer (`cases/standard_timers.py`): here
   `cases/python_timer.py`, or for a call from compiled code `cases/native_timers.py`. The first result is
   compared in full with that of a reference implementation (`verify/`). Then the number of calls in a sample
   is calibrated.
5. In each round, every contestant takes one sample: `Trial.time(loops)` makes the calls and returns a
   `Reading` (`timing.py`), and `Trial.verify` checks the last result outside the timer. `noise.py` notes how
   disturbed the machine was, and `clock_speed.py` how fast its clock ran, which gives the cycles. The reading
   becomes a `Sample` (`engine/records.py`), which the driver adds to the journal at once.
6. `engine/outcome.py` joins each sample in the journal with its contestant's labels. That is the row.
7. `csv_tables/sample_files.py` writes the rows to a file, and reads them back. `cipherbench compare` and
   `compare_runs` set two such tables against each other, in `statistics/regression.py`. With `--baseline`,
   the command judges the back ends of one table, as `compare_backends` does (`statistics/paired.py`). The
   function `compare` (`statistics/speedup.py`) judges nothing: it gives the ratios of any cases in one table.

The rest of `statistics/` summarizes the rows, and `plots/` draws them. `own/` adds a user's ciphers and
libraries, `system/` describes the machine, `streaming/` serves the `file` timer, and `files/` finds, writes
and locks files.

To time something new, write a `Timer` if it is another way to call a cipher, and a `Contestant` if it is
anything else. Either returns a `Trial`.
"""
