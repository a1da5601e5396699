"""Where a kernel is likeliest to go wrong: at the ends of messages, vectors and batches, and at carries.

Every message lies against a page that may be neither read nor written. Expected values are from `support`.
"""

import ctypes
import mmap
import random
import sys

from support import expected, random_secrets

import cipherbench as cb
from cipherbench.crypto import catalog

ROOM = 1 << 16
WIDTHS = [*(1 << bits for bits in range(7, 14)), 384, 3 * 1024, 3 * 4096]
LAPS = 10 * 4096
"""Enough for AES in CTR to reuse its first rounds, wherever the counter starts."""


def between_guard_pages():
    pages = mmap.mmap(-1, ROOM + 2 * mmap.PAGESIZE)
    start = ctypes.addressof(ctypes.c_char.from_buffer(pages))
    for guard in (start, start + mmap.PAGESIZE + ROOM):
        page = ctypes.c_void_p(guard), ctypes.c_size_t(mmap.PAGESIZE)
        if sys.platform == "win32":
            no_access, earlier = 1, ctypes.c_ulong()
            assert ctypes.windll.kernel32.VirtualProtect(*page, no_access, ctypes.byref(earlier))
        else:
            assert ctypes.CDLL(None).mprotect(*page, 0) == 0
    return memoryview(pages)[mmap.PAGESIZE : -mmap.PAGESIZE]


SOURCE, TARGET = between_guard_pages(), between_guard_pages()
FILLER = b"\xa5" * ROOM


def check_call(run, iv, given, wanted):
    """At the start of the room, at its end, and unaligned; apart and in place."""
    size = len(given)
    for origin, destination in [(0, 0), (ROOM - size, ROOM - size), (3, 37)]:
        source, target = SOURCE[origin : origin + size], TARGET[destination : destination + size]
        for data in (source, target):
            TARGET[:] = FILLER
            data[:] = given
            run(data, iv=iv, out=target)
            assert bytes(TARGET) == FILLER[:destination] + wanted + FILLER[destination + size :], (size, iv)


def check_edges(name, backend):
    rng, spec = random.Random(name), catalog.SPECS[name]
    keys, ivs = random_secrets(name, rng)
    ours = cb.Cipher(name, keys, backend=backend, padding=None)
    longest = LAPS + 4096 if name.startswith("aes") else max(WIDTHS) + 64
    message = rng.randbytes(longest)
    ciphertext = expected(name, keys, ivs, message, None)

    unit = spec.algorithm.block_size if spec.mode.whole_blocks else 1
    steps = (-64, -17, -16, -8, -1, 0, 1, 8, 16, 17, 64)
    sizes = {*range(130), *(width + step for width in WIDTHS for step in steps), longest - 1, longest}
    for size in sorted({size // unit * unit for size in sizes}):
        check_call(ours.encrypt, ivs, message[:size], ciphertext[:size])
        if not spec.mode.self_inverse:
            check_call(ours.decrypt, ivs, ciphertext[:size], message[:size])

    if spec.mode.name == "ctr":
        check_carries(ours, spec, keys, rng)


def check_carries(ours, spec, keys, rng):
    """A carry out of each byte of the counter, at every place in a vector and at the ends of a batch."""
    block_size = spec.algorithm.block_size
    places = [*range(1, 67), 127, 128, 129, 255, 256, 257, 511, 512, 513, 1000]
    blocks = LAPS // block_size if spec.name.startswith("aes") else 530
    # The counters on both sides of the carry are encrypted once, and each message takes a window of them.
    for wrapping_bytes in range(2, block_size + 1) if spec.name.startswith("aes") else (2, 4, 8, block_size):
        wrap = (rng.getrandbits(8 * block_size) | 1 << 8 * wrapping_bytes) >> 8 * wrapping_bytes
        counters = [
            (((wrap << 8 * wrapping_bytes) - place) % (1 << 8 * block_size)).to_bytes(block_size)
            for place in places
        ]
        keystream = expected(spec.name, keys, counters[-1:], bytes((places[-1] + blocks) * block_size))
        for place, counter in zip(places, counters, strict=True):
            start = (places[-1] - place) * block_size
            wanted = keystream[start : start + blocks * block_size - 3]
            assert ours.encrypt(bytes(len(wanted)), iv=counter) == wanted, counter.hex()
