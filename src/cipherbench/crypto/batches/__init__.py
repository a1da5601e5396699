"""Many messages in one call, with the results and the errors that a loop over them would give.

1. `columns.py` turns each argument into a column: a list or an array with an item for each message.
2. `batch_door.py` is the door for a batch. It finds where the results go, and whether they overlap an input.
3. `dispatch.py` cuts the batch into chunks, and gives each to the back end's `prepare_batch`. For a back end
   that has none, `loop.py` stands in.
4. A message that the back end leaves out goes through the door for one message, which does it or says what
   is wrong. `failures.py` collects those errors into one.

`gpu_rows.py` takes a batch that is already on a GPU, and `short_lists.py` one that is too short to repay
these steps. The other modules load NumPy, so `Cipher` imports them late.
"""
