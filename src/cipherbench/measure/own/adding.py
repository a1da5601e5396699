"""The public functions that add a user's own ciphers and back ends. `docs/own.md` has examples.

Adding a name again replaces it. The old functions are removed even if the new ones are refused, so that a
result of the old code cannot be mistaken for one of the edited code.
"""

import os
from collections.abc import Callable, Sequence
from typing import Any

from cipherbench.crypto import catalog, cipher_names
from cipherbench.measure.own import admission, answer_files, installed, names, vectors
from cipherbench.measure.own.implementation import Implementation

Function = Callable[..., Any]


def add_block_cipher(
    name: str,
    encrypt: Function,
    decrypt: Function,
    *,
    known_answer: Sequence[str | bytes],
    expand_key: Function | None = None,
    words: str | None = None,
) -> None:
    """Add `<name>-ecb`, `-cbc`, `-cfb`, `-ofb` and `-ctr`, on the back end `own-python` or `own-numba`.

    `encrypt(block, keys)` and `decrypt(block, keys)` return a block. `keys` is `expand_key(key)`, or else the
    key's bytes. A block is bytes (for Numba, a `uint8` array) or, given `words`, a tuple of integers: `">2I"`
    means two big-endian 32-bit words, as in `struct`. Numba functions are compiled into the modes.

    `known_answer` is a test vector: a key, one block and its encryption, as bytes or in hexadecimal. It also
    sets the sizes of the key and the block. Functions that fail it, or do not behave like a cipher, raise
    `VerificationError`.
    """
    name = names.claim_cipher(name, modes=catalog.BLOCK_MODES)
    answer = vectors.parse(known_answer, vectors.OF_A_BLOCK)
    new = Implementation(
        names.backend_for(encrypt),
        vectors.block_cipher_specs(name, answer),
        encrypt,
        decrypt,
        expand_key=expand_key,
        words=words,
        defines_cipher=True,
    )
    admission.admit_functions(new)


def add_stream_cipher(
    name: str, encrypt: Function, *, known_answer: Sequence[str | bytes], expand_key: Function | None = None
) -> None:
    """Add a cipher that XORs a message with a keystream, on the back end `own-python` or `own-numba`.

    `encrypt(data, keys, iv)` returns as many bytes as `data` has, and also decrypts. `data` is a read-only
    `memoryview` (for Numba, a `uint8` array). `keys` is `expand_key(key)`, or else the key's bytes.

    `known_answer` is a test vector: a key, an IV (empty if there is none), a plaintext and its ciphertext, as
    bytes or in hexadecimal. A function that fails it, or does not behave like a cipher, raises
    `VerificationError`.
    """
    name = names.claim_cipher(name)
    answer = vectors.parse(known_answer, vectors.OF_A_MESSAGE)
    new = Implementation(
        names.backend_for(encrypt),
        (vectors.message_cipher_spec(name, answer, self_inverse=True),),
        encrypt,
        decrypt=encrypt,
        expand_key=expand_key,
        whole_messages=True,
        defines_cipher=True,
    )
    admission.admit_functions(new)


def add_authenticated_cipher(
    name: str,
    encrypt: Function,
    decrypt: Function,
    *,
    known_answer: Sequence[str | bytes],
    expand_key: Function | None = None,
) -> None:
    """Add a cipher with an authentication tag, on the back end `own-python` or `own-numba`.

    Both functions take `(data, keys, iv, aad)`, where `aad` is the associated data as bytes, and the rest is
    as for `add_stream_cipher`. `encrypt` returns the ciphertext followed by the tag. `decrypt` raises an
    exception, of any type, if the tag is wrong.

    `known_answer` is a test vector: a key, an IV, associated data, a plaintext and its ciphertext. Functions
    that fail it, accept a forged message, or do not behave like a cipher, raise `VerificationError`.
    """
    name = names.claim_cipher(name)
    answer = vectors.parse(known_answer, vectors.WITH_A_TAG)
    new = Implementation(
        names.backend_for(encrypt),
        (vectors.message_cipher_spec(name, answer),),
        encrypt,
        decrypt,
        expand_key=expand_key,
        whole_messages=True,
        defines_cipher=True,
    )
    admission.admit_functions(new)


def add_backend(
    name: str,
    cipher: str,
    encrypt: Function,
    decrypt: Function | None = None,
    *,
    expand_key: Function | None = None,
    words: str | None = None,
    known_answer: Sequence[str | bytes] | None = None,
) -> None:
    """Add your implementation of `cipher` to the back end `name`. Call this once for each cipher.

    For a block cipher without its mode, such as `aes-128`, the functions are as for `add_block_cipher`. For
    a full name, such as `aes-128-cbc` or `aes-256-gcm`, they take whole messages as for `add_stream_cipher`
    or `add_authenticated_cipher`, and do not pad. Leave `decrypt` out if it is the same as `encrypt`.

    A cipher that the package does not know needs a `known_answer`, in the form of one of those two.
    """
    name = names.checked_backend(name)
    answer = None if known_answer is None else vectors.parse_with_or_without_tag(known_answer)
    specs, defines_cipher = names.claim_on_backend(name, cipher, answer, self_inverse=decrypt is None)

    whole_messages = defines_cipher or not cipher_names.modes_of(cipher)
    if whole_messages and words:
        raise ValueError(f"The functions of {cipher} take whole messages, so they take no words.")
    self_inverse = all(spec.mode.self_inverse for spec in specs)
    if decrypt is None and not self_inverse:
        raise ValueError(f"{cipher} needs a decrypt function too.")
    if self_inverse and decrypt is not None and decrypt is not encrypt:
        raise ValueError(f"{cipher} decrypts by encrypting again, so leave decrypt out.")

    new = Implementation(
        name,
        specs,
        encrypt,
        decrypt or encrypt,
        expand_key=expand_key,
        words=words,
        whole_messages=whole_messages,
        defines_cipher=defines_cipher,
    )
    admission.admit_functions(new, answer)


def add_library(
    name: str,
    cipher: str,
    path: str | os.PathLike[str],
    *,
    prefix: str = "crypto_aead",
    known_answer: Sequence[str | bytes] | None = None,
    known_answers: str | os.PathLike[str] | None = None,
) -> None:
    """Add an authenticated cipher from a shared library to the back end `name`.

    The library must have `<prefix>_encrypt` and `<prefix>_decrypt`, with the signatures of `crypto_aead` in
    the SUPERCOP benchmark suite. It is first checked in a worker process, so a crash there raises
    `VerificationError` and does not end your program.

    `known_answers` is a file in the format of NIST's lightweight contest, such as `LWC_AEAD_KAT_128_128.txt`.
    The library must give every answer in it. A cipher that the package does not know needs such a file, or
    one `known_answer` as for `add_authenticated_cipher`.
    """
    name = names.checked_backend(name)
    file = os.fspath(path)
    answer = None if known_answer is None else vectors.parse(known_answer, vectors.WITH_A_TAG)
    answer_file = None if known_answers is None else answer_files.read(known_answers)
    defining = answer or (answer_file.longest if answer_file else None)
    specs, defines_cipher = names.claim_on_backend(name, cipher, defining)
    if not specs[0].mode.tag_size:
        raise ValueError(f"The crypto_aead interface is for a cipher with a tag; got {cipher!r}.")
    if answer_file:
        answer_file.require_sizes_of(specs[0])
    admission.admit_library(admission.Library(file, prefix, name, specs, defines_cipher, answer_file), answer)


def remove_own(name: str | None = None) -> None:
    """Remove a cipher or back end that was added or, without a name, all of them."""
    if name is None:
        installed.remove(lambda each: True)
        return
    name = names.normalized(name, "cipher or back end")
    named = [each for each in installed.IMPLEMENTATIONS if name in (each.backend, each.algorithm.name)]
    if not named:
        raise ValueError(f"No cipher or back end {name!r} has been added.")
    # A cipher that loses its definition can no longer be offered by any other back end either.
    undefined = {each.algorithm.name for each in named if each.defines_cipher}
    installed.remove(lambda each: each.backend == name or each.algorithm.name in undefined)
