"""Triple DES: SP 800-67. Encrypt with K1, decrypt with K2, encrypt with K3; with two keys, K3 is K1.

DES decrypts by taking its round keys backwards, so all of this is in the key schedule.
"""

import numpy as np

from cipherbench.crypto.kernels import des
from cipherbench.crypto.kernels.buffers import load_64
from cipherbench.crypto.kernels.compiler import inline
from cipherbench.crypto.kernels.words import Array

BLOCK_SIZE = des.BLOCK_SIZE
encrypt_block = decrypt_block = des.encrypt_block


@inline
def expand_key(key: bytes, decrypt: bool) -> Array:
    round_keys = np.empty(3 * 2 * des.ROUNDS, np.uint32)
    for step in range(3):
        part = 2 - step if decrypt else step
        words = des.schedule(load_64(key, 8 * part % len(key)), decrypt != (step == 1))
        for index, word in enumerate(words):
            round_keys[step * len(words) + index] = word
    return round_keys
