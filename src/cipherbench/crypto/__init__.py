"""The cipher library: one interface, `Cipher`, to many implementations of symmetric ciphers.

Each of these imports only from those below it.

    cipher.py     `Cipher`, the public interface
    batches/      many messages in one call
    messages/     one message, from the caller's arguments to the back end. Start reading here
    backends/     the contract for a back end, the registry, and the back ends themselves
    kernels/      the ciphers that Numba compiles, for the CPU and the GPU
    limits.py     the lengths that a cipher accepts
    padding.py    PKCS#7 padding
    catalog.py    the algorithms and modes. `cipher_names.py` and `spellings.py` find them by name
    buffers.py    Python objects as raw bytes
"""
