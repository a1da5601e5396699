"""Numba code only: a file for each algorithm, with `simd` and `cuda` versions below.

`guard.py` is a whole call from Python in compiled code, and `native/` calls a cipher with no Python at all.
"""
