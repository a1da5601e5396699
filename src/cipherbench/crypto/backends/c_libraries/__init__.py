"""The back ends that are C libraries of the system: `libcrypto`, `libsodium` and `libgcrypt`.

`finding.py` finds and loads a library, and `base.py` has what the back ends share. Each of the others lists
one library's ciphers, and has its adapters (see `kernels/native/`). Both `Cipher` and the native timers go
through those, so the calls that are timed are the calls that were tested.
"""
