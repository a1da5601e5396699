"""What the package knows about each algorithm and mode, apart from how to compute it."""

import functools
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from cipherbench import spellings

FULL_KEY = 16
"""Bytes. A shorter key makes any cipher unsafe."""


class KnownAnswer(NamedTuple):
    key: bytes
    iv: bytes | None
    plaintext: bytes
    ciphertext: bytes


@dataclass(frozen=True)
class Algorithm:
    name: str
    family: str
    key_size: int
    """In bytes. Where it may vary, this is what a benchmark uses."""
    block_size: int
    standard: str
    safe: bool
    known_answer: tuple[str, str, str]
    """In hexadecimal: key, block and its encryption or, for a stream cipher, key, IV and keystream."""
    other_key_sizes: range = range(0)

    @property
    def key_sizes(self) -> range:
        return self.other_key_sizes or range(self.key_size, self.key_size + 1)


@dataclass(frozen=True)
class Mode:
    name: str
    standard: str
    safe: bool = True
    whole_blocks: bool = False
    """A message must be a whole number of blocks, and decryption uses the cipher's inverse."""
    self_inverse: bool = False
    """Decryption is the very same computation as encryption."""
    seekable: bool = False
    """Any part of a message can be processed without what comes before it."""
    tag_size: int = 0
    iv_size: int | None = None
    """None for the size of a block."""


def _aes(bits: int, ciphertext: str) -> Algorithm:
    known_answer = (bytes(range(bits // 8)).hex(), "00112233445566778899aabbccddeeff", ciphertext)
    return Algorithm(f"aes-{bits}", "aes", bits // 8, 16, "FIPS 197", True, known_answer)


_K1, _K2, _K3 = "0123456789abcdef", "23456789abcdef01", "456789abcdef0123"

# Each known answer is among the examples published with the standard. That of RC4 is from RFC 6229.
# fmt: off
BLOCK_CIPHERS = (
    _aes(128, "69c4e0d86a7b0430d8cdb78070b4c55a"),
    _aes(192, "dda97ca4864cdfe06eaf70a0ec0d7191"),
    _aes(256, "8ea2b7ca516745bfeafc49904b496089"),
    Algorithm("des", "des", 8, 8, "FIPS 46-3", False, (_K1, "4e6f772069732074", "3fa40e8a984d4815")),
    Algorithm("des-ede", "triple_des", 16, 8, "SP 800-67", False,
              (_K1 + _K2, "6bc1bee22e409f96", "06ede3d82884090a")),
    Algorithm("des-ede3", "triple_des", 24, 8, "SP 800-67", False,
              (_K1 + _K2 + _K3, "5468652071756663", "a826fd8ce53b855f")),
    Algorithm("blowfish", "blowfish", 16, 8, "Schneier 1993", False,
              (_K1, "1111111111111111", "61f9c3802281b096"), range(4, 57)),
    Algorithm("rc6", "rc6", 32, 16, "RC6 v1.1", True,
              (_K1 + "0112233445566778", "02132435465768798a9bacbdcedfe0f1",
               "524e192f4715c6231f51f6367ea43f18"), range(1, 256)),
)
RC4 = Algorithm("rc4", "rc4", 16, 1, "RFC 6229", False,
                (bytes(range(1, 17)).hex(), "", "9ac7cc9a609d1ef7b2932899cde41b97"), range(1, 257))
CHACHA20 = Algorithm("chacha20", "chacha20", 32, 64, "RFC 8439", True,
                     ("00" * 32, "00" * 16, "76b8e0ada0f13d90405d6ae55386bd28"))
# fmt: on

BLOCK_MODES = (
    Mode("ecb", "SP 800-38A", safe=False, whole_blocks=True, seekable=True, iv_size=0),
    Mode("cbc", "SP 800-38A", whole_blocks=True),
    Mode("cfb", "SP 800-38A"),
    Mode("ofb", "SP 800-38A", self_inverse=True),
    Mode("ctr", "SP 800-38A", self_inverse=True, seekable=True),
)
GCM = Mode("gcm", "SP 800-38D", tag_size=16, iv_size=12)
STREAM = "stream"
"""The name of a stream cipher's mode."""
OWN_STREAM = "keystream"
"""The same for a reader's, of whose IV nothing is known."""
OWN_FAMILY = "own"

# Test cases 2, 8 and 14 of the GCM specification, by key size. Key, IV and a block of plaintext are zeros.
_GCM_ANSWERS = {
    16: "0388dace60b6a392f328c2b971b2fe78ab6e47d42cec13bdf53a67b21257bddf",
    24: "98e7247c07f0fe411c267e4384b0f6002ff58d80033927ab8ef4d4587514f0fb",
    32: "cea7403d4d606b6e074ec5d3baf39d18d0d1c8a799996bf0265b98b5d48ab919",
}


@dataclass(frozen=True)
class Spec:
    """An algorithm in a mode, such as `aes-128-ctr`, or a stream cipher."""

    name: str
    algorithm: Algorithm
    mode: Mode

    @property
    def safe(self) -> bool:
        return self.algorithm.safe and not self.broken

    @property
    def broken(self) -> bool:
        """Whether it is known to be unsafe. Of a reader's cipher, only the mode and the key's length tell."""
        return (
            not (self.algorithm.safe or self.own) or not self.mode.safe or self.algorithm.key_size < FULL_KEY
        )

    @functools.cached_property
    def iv_size(self) -> int:
        return self.algorithm.block_size if self.mode.iv_size is None else self.mode.iv_size

    @property
    def plain(self) -> "Spec":
        """The same cipher without a key length fixed in its name."""
        return self if self.own else SPECS[_name(self.algorithm.name, self.mode)]

    @property
    def own(self) -> bool:
        """Whether a reader added it."""
        return self.algorithm.family == OWN_FAMILY

    @property
    def only_whole(self) -> bool:
        """Whether no IV leads into the middle of a message, so that a function must take all of it."""
        return self.mode.name in (STREAM, OWN_STREAM) and not self.mode.seekable

    @property
    def known_answer(self) -> KnownAnswer:
        key, block, encrypted = map(bytes.fromhex, self.algorithm.known_answer)
        if self.mode == GCM:
            return KnownAnswer(bytes(len(key)), bytes(12), bytes(16), bytes.fromhex(_GCM_ANSWERS[len(key)]))
        if self.mode.name == "ecb":
            return KnownAnswer(key, None, block, encrypted)
        # In the other modes, a block of zeros lays bare the encryption of the IV.
        return KnownAnswer(key, block or None, bytes(len(encrypted)), encrypted)

    def iv_at(self, iv: bytes, offset: int) -> bytes:
        """In a seekable mode, the IV for the rest of a message from `offset`, which is a block boundary."""
        if not iv or not offset:
            return iv
        blocks = offset // self.algorithm.block_size
        if self.mode.name == STREAM:  # ChaCha20: a little-endian counter, and then the nonce.
            return ((int.from_bytes(iv[:4], "little") + blocks) % 2**32).to_bytes(4, "little") + iv[4:]
        return ((int.from_bytes(iv) + blocks) % (1 << 8 * len(iv))).to_bytes(len(iv))


def _name(algorithm: str, mode: Mode) -> str:
    return algorithm if mode.name in (STREAM, OWN_STREAM) else f"{algorithm}-{mode.name}"


def in_modes(algorithm: Algorithm, modes: Iterable[Mode]) -> tuple[Spec, ...]:
    return tuple(Spec(_name(algorithm.name, mode), algorithm, mode) for mode in modes)


_PAIRS = [
    *(
        (algorithm, mode)
        for algorithm in BLOCK_CIPHERS
        for mode in (*BLOCK_MODES, GCM)
        if mode != GCM or algorithm.family == "aes"
    ),
    (RC4, Mode(STREAM, RC4.standard, self_inverse=True, iv_size=0)),
    (CHACHA20, Mode(STREAM, CHACHA20.standard, self_inverse=True, seekable=True, iv_size=16)),
]
SPECS = {(name := _name(algorithm.name, mode)): Spec(name, algorithm, mode) for algorithm, mode in _PAIRS}
OWN: dict[str, Spec] = {}
"""The ciphers that a reader has added."""


def set_own(specs: Iterable[Spec]) -> None:
    OWN.clear()
    OWN.update({spec.name: spec for spec in specs})
    _parse.cache_clear()
    _meant.cache_clear()


def modes_of(name: str) -> tuple[Spec, ...]:
    """If this names a block cipher without a mode, that cipher in each mode but GCM."""
    try:
        [spec] = parse(f"{name}-ecb")
    except ValueError:
        return ()
    return in_modes(spec.plain.algorithm, BLOCK_MODES) if spec.mode.whole_blocks else ()


def parse(name: str) -> tuple[Spec, ...]:
    """The stages that a name stands for: one, or several for a cascade such as `des-ecb+aes-128-ecb`."""
    if not isinstance(name, str):
        raise ValueError(f"A cipher's name is a string such as 'aes-128-ctr'; got {name!r}.")
    return _parse(name)


def join(specs: tuple[Spec, ...]) -> str:
    """The name that output uses for these stages."""
    return "+".join([spec.name for spec in specs])


def is_unsafe(name: str) -> bool | None:
    """Whether any stage is unsafe for real data. None for a reader's cipher, or an unknown name."""
    try:
        specs = parse(name)
    except ValueError:
        return None
    if any(spec.broken for spec in specs):
        return True
    return None if any(spec.own for spec in specs) else False


def is_built_in(name: str) -> bool:
    try:
        return not any(spec.own for spec in parse(name))
    except ValueError:
        return False


def authenticates(name: str) -> bool:
    """Whether a changed ciphertext is detected, as far as the catalog knows."""
    return is_built_in(name) and any(spec.mode.tag_size for spec in parse(name))


@functools.lru_cache(maxsize=256)
def _parse(name: str) -> tuple[Spec, ...]:
    parts, specs = [part.strip().lower() for part in name.split("+")], []
    for at, part in enumerate(parts):
        if not (spec := _stage(part)):
            where = f" in {name!r}" if len(parts) > 1 else ""
            meant = _meant(part)
            hint = (
                f" Did you mean {'+'.join([*parts[:at], meant.name, *parts[at + 1 :]])!r}?" if meant else ""
            )
            raise ValueError(
                f"Unknown cipher {part!r}{where}.{hint} The ciphers are {', '.join([*SPECS, *OWN])}, "
                "and cascades of them joined by '+'."
            )
        specs.append(spec)
    return tuple(specs)


def _stage(part: str) -> Spec | None:
    if spec := SPECS.get(part) or OWN.get(part) or SPECS.get(ours := spellings.translate(part)):
        return spec
    sized = re.fullmatch(r"(\w+)-([1-9][0-9]*)(-\w+|)", ours)
    if sized and (spec := SPECS.get(sized[1] + sized[3])) and spec.algorithm.other_key_sizes:
        (size, odd_bits), sizes = divmod(int(sized[2]), 8), spec.algorithm.key_sizes
        if odd_bits or size not in sizes:
            raise ValueError(
                f"A key of {sized[1]} has {8 * sizes[0]} to {8 * sizes[-1]} bits, whole bytes; got {part!r}."
            )
        return Spec(ours, replace(spec.algorithm, key_size=size, other_key_sizes=range(0)), spec.mode)
    return None


@functools.lru_cache(maxsize=256)  # A table of a removed cipher asks for each row.
def _meant(name: str) -> Spec | None:
    """The strongest cipher that this may be a slip for. One that only looks alike could be a weaker one."""
    unnumbered = [each for each, spec in SPECS.items() if spec.safe and each.rstrip("0123456789") == name]
    readings = []
    for spelling in (*spellings.corrections(name), *unnumbered):
        with suppress(ValueError):  # It is ambiguous.
            if spec := _stage(spelling):
                bits, same_letters = 8 * spec.algorithm.key_size, sorted(spelling) == sorted(name)
                if same_letters or all(int(number) <= bits for number in re.findall("[0-9]+", name)):
                    strength = (spec.mode.tag_size, spec.algorithm.safe, spec.mode.safe, bits, same_letters)
                    readings.append((strength, spec.name, spec))
    return max(readings, key=lambda each: each[:2])[2] if readings else None
