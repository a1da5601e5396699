"""What the package knows about each algorithm and mode, apart from how to compute it."""

import difflib
import functools
from dataclasses import dataclass


@dataclass(frozen=True)
class Algorithm:
    name: str
    family: str
    key_size: int
    block_size: int
    standard: str
    safe: bool
    known_answer: tuple[str, str, str]
    """The key, a block of plaintext and its ciphertext, in hexadecimal."""


@dataclass(frozen=True)
class Mode:
    name: str
    standard: str
    safe: bool
    takes_iv: bool
    whole_blocks: bool
    """Whether a message must be a whole number of blocks, and so may need padding."""
    self_inverse: bool
    """Whether decryption is the very same computation as encryption."""


def _aes(bits: int, ciphertext: str) -> Algorithm:
    known_answer = (bytes(range(bits // 8)).hex(), "00112233445566778899aabbccddeeff", ciphertext)
    return Algorithm(f"aes-{bits}", "aes", bits // 8, 16, "FIPS 197", True, known_answer)


ALGORITHMS = (
    # Known answers: FIPS 197 (2001), appendix C, and FIPS 81, table B1.
    _aes(128, "69c4e0d86a7b0430d8cdb78070b4c55a"),
    _aes(192, "dda97ca4864cdfe06eaf70a0ec0d7191"),
    _aes(256, "8ea2b7ca516745bfeafc49904b496089"),
    Algorithm(
        "des", "des", 8, 8, "FIPS 46-3", False, ("0123456789abcdef", "4e6f772069732074", "3fa40e8a984d4815")
    ),
)
MODES = (
    Mode("ecb", "SP 800-38A", safe=False, takes_iv=False, whole_blocks=True, self_inverse=False),
    Mode("ctr", "SP 800-38A", safe=True, takes_iv=True, whole_blocks=False, self_inverse=True),
)


@dataclass(frozen=True)
class KnownAnswer:
    key: bytes
    iv: bytes | None
    plaintext: bytes
    ciphertext: bytes


@dataclass(frozen=True)
class Spec:
    """An algorithm in a mode, such as `aes-128-ctr`."""

    algorithm: Algorithm
    mode: Mode

    @property
    def name(self) -> str:
        return f"{self.algorithm.name}-{self.mode.name}"

    @property
    def safe(self) -> bool:
        return self.algorithm.safe and self.mode.safe

    @property
    def iv_size(self) -> int:
        return self.algorithm.block_size if self.mode.takes_iv else 0

    @property
    def known_answer(self) -> KnownAnswer:
        key, block, encrypted = map(bytes.fromhex, self.algorithm.known_answer)
        if self.mode.takes_iv:  # A block of zeros lays bare the encryption of the IV.
            return KnownAnswer(key, block, bytes(len(block)), encrypted)
        return KnownAnswer(key, None, block, encrypted)

    def iv_at(self, iv: bytes, offset: int) -> bytes:
        """The IV under which the part of a message from `offset`, a block boundary, is a message too."""
        if not iv or not offset:
            return iv
        counter = int.from_bytes(iv) + offset // self.algorithm.block_size
        return (counter % (1 << 8 * len(iv))).to_bytes(len(iv))


SPECS = {spec.name: spec for spec in (Spec(algorithm, mode) for algorithm in ALGORITHMS for mode in MODES)}


def parse(name: str) -> tuple[Spec, ...]:
    """The stages that a name stands for: one, or several for a cascade such as `des-ecb+aes-128-ecb`."""
    if not isinstance(name, str):
        raise ValueError(f"A cipher's name is a string such as 'aes-128-ctr'; got {name!r}.")
    return _parse(name)


def join(specs: tuple[Spec, ...]) -> str:
    """The name that output uses for these stages."""
    return "+".join(spec.name for spec in specs)


@functools.lru_cache(maxsize=256)
def _parse(name: str) -> tuple[Spec, ...]:
    parts = [part.strip().lower() for part in name.split("+")]
    for part in parts:
        if part not in SPECS:
            where = f" in {name!r}" if len(parts) > 1 else ""
            hint = "".join(f" Did you mean {near!r}?" for near in difflib.get_close_matches(part, SPECS, 1))
            raise ValueError(
                f"Unknown cipher {part!r}{where}.{hint} "
                f"The ciphers are {', '.join(SPECS)}, and cascades of them joined by '+'."
            )
    return tuple(SPECS[part] for part in parts)
