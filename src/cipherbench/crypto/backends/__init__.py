"""The back ends: the libraries and kernels that `Cipher` can run on. `registry.py` lists them."""
