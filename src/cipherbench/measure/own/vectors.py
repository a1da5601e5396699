"""Reading a user's known answer (a test vector), and deriving from it the sizes and mode of a new cipher."""

from typing import Any

from cipherbench.crypto import catalog
from cipherbench.crypto.catalog import Algorithm, KnownAnswer, Spec

# The three forms of a `known_answer` argument.
OF_A_BLOCK = ("key", "plaintext", "ciphertext")
OF_A_MESSAGE = ("key", "iv", "plaintext", "ciphertext")
WITH_A_TAG = ("key", "iv", "aad", "plaintext", "ciphertext")


def parse(given: Any, form: tuple[str, ...]) -> KnownAnswer:
    """Check a `known_answer` argument, which must have a part for each name in `form`."""
    expected = f"known_answer is ({', '.join(form)}), each as bytes or in hexadecimal"
    if not isinstance(given, list | tuple) or len(given) != len(form):
        raise ValueError(f"{expected}; got {given!r}.")
    parts = {}
    for name, part in zip(form, given, strict=True):
        try:
            parts[name] = _as_bytes(part)
        except (TypeError, ValueError):
            raise ValueError(f"{expected}; its {name} is {part!r}.") from None

    key, plaintext, ciphertext = parts["key"], parts["plaintext"], parts["ciphertext"]
    if form == WITH_A_TAG:
        lengths_fit = len(plaintext) < len(ciphertext)
        rule = "shorter than its ciphertext, which ends in the tag"
    else:
        lengths_fit = 0 < len(plaintext) == len(ciphertext)
        rule = "as long as its ciphertext"
    if not key or not lengths_fit:
        raise ValueError(
            f"A known answer needs a key, and a plaintext {rule}. The key, plaintext and ciphertext of this "
            f"one have {len(key)}, {len(plaintext)} and {len(ciphertext)} bytes."
        )
    return KnownAnswer(key, parts.get("iv") or None, plaintext, ciphertext, parts.get("aad") or None)


def parse_with_or_without_tag(given: Any) -> KnownAnswer:
    """Check the known answer of a whole message, whose number of parts shows whether it has a tag."""
    has_tag = isinstance(given, list | tuple) and len(given) == len(WITH_A_TAG)
    return parse(given, WITH_A_TAG if has_tag else OF_A_MESSAGE)


def _as_bytes(part: Any) -> bytes:
    if part is None:
        return b""
    return bytes.fromhex(part) if isinstance(part, str) else memoryview(part).tobytes()


def block_cipher_specs(name: str, answer: KnownAnswer) -> tuple[Spec, ...]:
    """Describe a new block cipher in each of the standard modes."""
    block_size = len(answer.plaintext)
    if block_size % 2:
        raise ValueError(f"A block must have an even number of bytes; the known answer has {block_size}.")
    in_hexadecimal = (answer.key.hex(), answer.plaintext.hex(), answer.ciphertext.hex())
    algorithm = Algorithm(
        name,
        catalog.OWN_FAMILY,
        key_size=len(answer.key),
        block_size=block_size,
        standard=name,
        safe=False,
        known_answer=in_hexadecimal,
    )
    return catalog.in_modes(algorithm, catalog.BLOCK_MODES)


def message_cipher_spec(name: str, answer: KnownAnswer, *, self_inverse: bool = False) -> Spec:
    """Describe a new cipher whose functions take whole messages."""
    if len(answer.ciphertext) > len(answer.plaintext):
        return catalog.authenticated(name, catalog.OWN_FAMILY, name, answer)

    iv_size = len(answer.iv or b"")
    # A name that ends in -cbc or -ecb gets our own mode, so that its messages are padded.
    mode = next((m for m in catalog.BLOCK_MODES if m.whole_blocks and name.endswith(f"-{m.name}")), None)
    if mode:
        block_size = iv_size or len(answer.plaintext)
    else:
        kind = catalog.OWN_STREAM if self_inverse else catalog.OWN_WHOLE
        mode = catalog.Mode(kind, standard=name, self_inverse=self_inverse, in_parts=False, iv_size=iv_size)
        block_size = 1
    algorithm = Algorithm(
        name, catalog.OWN_FAMILY, key_size=len(answer.key), block_size=block_size, standard=name, safe=False
    )
    return Spec(name, algorithm, mode, answer)
