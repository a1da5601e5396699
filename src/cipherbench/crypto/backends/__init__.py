"""The back ends: the libraries and kernels that `Cipher` can run on.

`contract.py` says what a back end provides, and `registry.py` lists them. `long_buffers.py` helps a library
that cannot take a long buffer in one call. Every other module is one back end, and `c_libraries/` has three.
"""
