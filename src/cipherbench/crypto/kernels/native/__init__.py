"""Calling a cipher from compiled code, with no Python in between, and with no C compiler.

Every implementation is reached through an *adapter*: a small compiled function that takes the address of one
record, which describes a message, and makes the calls that a C programmer would make for it.

- `adapters.py` has that record, and what it takes to write an adapter.
- `loop.py` calls an adapter again and again. It is what the timers `native` and `native-setup` time.
- `our_kernels.py` has the adapters of `numba-scalar` and `numba-simd`, and `crypto_aead.py` those of any
  library with SUPERCOP's interface. The other C libraries have theirs in `backends/c_libraries/`.
"""
