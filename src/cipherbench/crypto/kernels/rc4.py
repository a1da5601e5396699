"""RC4, with the keystream from offset 0, as in the test vectors of RFC 6229.

The state is the permutation S, a word for each byte, followed by the indices i and j. Every byte of keystream
changes it, so RC4 can neither seek nor use more than one lane.
"""

import numpy as np

from cipherbench.crypto.kernels.compiler import inline, splice
from cipherbench.crypto.kernels.words import Array, u64

_I, _J = 256, 257


@inline
def expand_key(key: bytes, decrypt: bool) -> Array:
    s = np.zeros(258, np.uint32)
    for i in range(256):
        s[i] = i
    j = 0
    for i in range(256):
        j = (j + s[i] + key[i % len(key)]) & 0xFF
        s[i], s[j] = s[j], s[i]
    return s


@splice
def apply_keystream(s: Array, source: memoryview, target: memoryview, iv: bytes) -> None:
    i, j = u64(s[_I]), u64(s[_J])
    for offset in range(len(source)):
        i = (i + u64(1)) & u64(0xFF)
        at_i = s[i]
        j = (j + at_i) & u64(0xFF)
        at_j = s[j]
        s[i], s[j] = at_j, at_i
        target[offset] = source[offset] ^ s[(at_i + at_j) & u64(0xFF)]
    s[_I], s[_J] = i, j
