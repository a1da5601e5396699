"""The benchmark tool: it verifies ciphers, times them in shuffled rounds, and reads their peak memory.

This is the way of one sample, from `benchmark("aes-128-ctr", "openssl", "1 KiB")` to a row of the table.
`docs/method.md` gives the reason for each step.

1. `benchmark.benchmark` turns its arguments into cases (`case.Case`: a cipher, a back end, a direction and a
   timer) and inputs. Each case on each input is one `contestant.Contestant`, here a `memory_case.InMemory`.
   A `plan.Plan` says how many samples each contestant gets, and in how many processes.
2. `local_run.Machines.run`, or a `cluster.Cluster` in its place, checks that there is room for the plan. If
   the `journal.Journal` holds samples of an interrupted run, `resuming` decides whether they are kept.
3. `engine.run` asks `schedule` what the journal still lacks. It gives that work to `turns.take_turns`, in
   one worker process after another, or in this process if the plan asks for no fresh ones.
4. `take_turns` calls `Contestant.prepare`, which does all that must not be timed and returns a
   `trial.Trial`. For a case, the trial's call comes from its timer, in `standard_timers`. The first result
   is compared in full with that of a reference implementation. Then the number of calls in a sample is
   calibrated.
5. In each round, every contestant takes one sample: `Trial.time(loops)` makes the calls and returns a
   `timing.Reading`, and `Trial.verify` checks the last result outside the timer. The reading becomes a
   `records.Sample`, which `engine.run` adds to the journal at once.
6. `outcome.Outcome.of` joins each sample in the journal with its contestant's labels. That is the row.

To time something new, write a `case.Timer` if it is another way to call a cipher, and a `Contestant` if it is
anything else. Either returns a `Trial`.
"""
