"""A user's own ciphers, back ends and C libraries. `docs/own.md` describes them from the user's side.

Code that is added passes through these modules in turn:

1. `adding` has the public functions. With `names`, `vectors` and `answer_files`, they turn their arguments
   into an `Implementation`.
2. `admission` runs the `checks` on it, and keeps it only if it passes.
3. `installed` holds the implementations, and registers them as back ends.

`implementation`, `modes` and `compiled` run Python and Numba functions, and `numba_adapters` brings the
latter to the native timers. `c_library`, `builds`, `linked_files` and `elf` load and run shared libraries.
`fingerprint` and `loaded_files` tell whether the code has changed.
"""
