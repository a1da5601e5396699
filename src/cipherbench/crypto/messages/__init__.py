"""One message, from `Cipher.encrypt` to the back end. Decryption takes the same way.

1. The back end may have a *guard*: compiled code that does an ordinary call by itself, checks
   included. `numba-simd` and the C libraries have one (`kernels/guard.py`). It declines any
   other call, and a property test shows that it agrees with what follows.
2. The *door* (`door.py`) turns each argument into flat bytes by the rules of `arguments.py`, or refuses it.
   `layout.py` checks the length and says how long the result will be. An input that overlaps `out` is copied
   if need be.
3. The door hands the message to a `MessagePath`. `path.py` chooses that once for each direction: `OneStage`
   for most ciphers, and `AllStagesAtOnce` or `StageByStage` for a cascade.
4. `OneStage` pads the message if the mode needs that, and gives it to the back end's `Prepared.run`.
   A message that is too long to copy, or to give to one call, goes through `in_parts.py`, as a cascade does.
   Its *body*, which is whole blocks, goes straight to the result, on several threads where the mode allows
   (`threads.py`). Only its short *tail* is copied, and gains or loses padding and tags (`tail.py`).
5. If the call fails, `rollback.py` restores the inputs and wipes the rest of `out`.

`keyed.py` holds the keys and their schedules. Two modules lead to the same body and tail from elsewhere:
`gpu_arrays.py` for a message that is already on a GPU, and `chunked.py` for a file that a benchmark reads a
chunk at a time. A message on the host takes the five steps even to `numba-cuda`, whose `run` transfers it.

A *stage* is one cipher of a cascade, and a `Step` is a stage with its key and direction. A mode is *seekable*
if it can start at any block of a message, as ECB, CTR and ChaCha20 can.
"""
