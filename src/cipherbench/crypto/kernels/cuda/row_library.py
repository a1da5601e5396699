"""What the kernels of `rows.py` and `tags.py` are made of. Nothing here needs CUDA to be installed."""

import functools
from typing import NamedTuple

from cipherbench.crypto.kernels import scalar
from cipherbench.crypto.kernels.cuda import aes, chacha20_poly1305, gcm, modes, row_modes
from cipherbench.crypto.kernels.cuda.authenticators import Authenticator, no_hash
from cipherbench.crypto.kernels.cuda.library import Parts, gpu_cipher
from cipherbench.crypto.kernels.cuda.memory import VECTOR_SIZE
from cipherbench.crypto.kernels.words import advance_counter

_THREADS = 256
_THREADS_FOR_A_TABLE = 1024
_THREADS_FOR_GCM = {gcm.CLMAD: 1024, gcm.TABLES: 512, gcm.INTEGERS: 512}
"""As many whole teams as there are registers for. A multiplication by integers needs many of them."""
_THREADS_FOR_POLY1305 = 640
"""A thread needs about 90 registers, so this is all that a multiprocessor can run."""

COPY = Parts("rows_copy", __name__, row_modes.one_vector(row_modes.unchanged, no_hash), _THREADS)
"""It moves rows. From sources of no bytes, it fills the targets with zeros."""


class Authenticated(NamedTuple):
    """The kernels of a cipher with a tag, in the order in which they run."""

    begin: Parts
    aad: Parts
    message: Parts
    end: Parts


@functools.cache
def without_tag(family: str, mode: str, decrypt: bool, shared_bytes: int) -> Parts:
    """For a card with so much shared memory."""
    module, cipher = gpu_cipher(family, decrypt)
    name = f"rows_{family}_{mode}_{cipher.transform.__name__}"
    if mode not in modes.BLOCK_MODES:
        return _stream(name, module, cipher.transform, None, decrypt)

    cipher = cipher.for_counters(shared_bytes) if mode == "ctr" else cipher
    copies = cipher.table.copies(shared_bytes)
    if mode == "ctr" and cipher.encrypt_counter:
        transform = row_modes.remembering_ctr(cipher.encrypt_counter, advance_counter, copies)
    else:
        transform = row_modes.block_mode(cipher, mode, scalar.algorithm(family).BLOCK_SIZE, copies)
    return Parts(
        f"{name}_{cipher.table.entries}_one_vector_{copies}",
        module,
        row_modes.one_vector(transform, no_hash),
        _THREADS_FOR_A_TABLE if cipher.table.entries else _THREADS,
        table=cipher.table,
        copies=copies,
        own_words=modes.KEPT_WORDS,
        pads=mode == "ecb",
    )


@functools.cache
def aes_gcm(method: str, decrypt: bool, shared_bytes: int) -> Authenticated:
    """With GHASH by one of `gcm.METHODS`. Associated data is always hashed by integers.

    With `clmad` the number of instructions would be the limit, so AES has its four tables if they fit.
    """
    cipher = aes.ENCRYPT.for_counters(shared_bytes) if method == gcm.CLMAD else aes.ENCRYPT
    assert cipher.encrypt_counter
    copies = cipher.table.copies(shared_bytes)
    layout = f"one_vector_{copies}"
    begin = Parts(
        f"begin_aes_gcm_{layout}",
        __name__,
        gcm.secrets,
        _THREADS_FOR_A_TABLE,
        table=aes.ENCRYPT.table,
        copies=copies,
    )
    ghash = gcm.authenticator(method, table_start=begin.shared_bytes)
    counter_mode = row_modes.remembering_ctr(cipher.encrypt_counter, gcm.counter_at, copies)
    message = Parts(
        f"rows_aes_{ghash.name}_{_direction(decrypt)}_{cipher.table.entries}_{layout}",
        __name__,
        row_modes.one_vector(counter_mode, ghash.absorb, decrypt),
        _THREADS_FOR_GCM[method],
        table=cipher.table,
        copies=copies,
        scratch_bytes=ghash.shared_bytes,
        own_words=modes.KEPT_WORDS,
        authenticator=ghash,
    )
    return Authenticated(begin, _aad(gcm.BY_INTEGERS), message, _end(gcm.BY_INTEGERS))


@functools.cache
def chacha20_with_poly1305(decrypt: bool) -> Authenticated:
    poly1305, name = chacha20_poly1305.POLY1305, f"rows_chacha20_poly1305_{_direction(decrypt)}"
    begin = Parts("begin_chacha20_poly1305", __name__, chacha20_poly1305.secrets, _THREADS)
    message = _stream(name, __name__, chacha20_poly1305.keystream, poly1305, decrypt)
    return Authenticated(begin, _aad(poly1305), message, _end(poly1305))


def _direction(decrypt: bool) -> str:
    return "decrypt" if decrypt else "encrypt"


def _stream(
    name: str, module: str, keystream: modes.Keystream, authenticator: Authenticator | None, decrypt: bool
) -> Parts:
    process = row_modes.four_vectors(keystream, authenticator.absorb if authenticator else no_hash, decrypt)
    threads = _THREADS_FOR_POLY1305 if authenticator else _THREADS
    for_trading = 4 * VECTOR_SIZE * threads
    return Parts(name, module, process, threads, 4, scratch_bytes=for_trading, authenticator=authenticator)


def _aad(authenticator: Authenticator) -> Parts:
    name, process = f"rows_aad_{authenticator.name}", row_modes.only_hashing(authenticator.absorb)
    return Parts(name, __name__, process, _THREADS, authenticator=authenticator, hashes_aad=True)


def _end(authenticator: Authenticator) -> Parts:
    name = f"end_{authenticator.name}"
    return Parts(name, __name__, authenticator.tag, _THREADS, authenticator=authenticator)
