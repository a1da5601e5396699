"""The back ends: the libraries and kernels that `Cipher` can run on.

`contract.py` says what a back end provides, and `registry.py` lists them. `pieces.py` has helpers for calling
a library. Every other module is one back end.
"""
