"""Numba code only: a file for each algorithm, with `simd` and `cuda` versions below."""
