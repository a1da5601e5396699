"""Five public-key algorithms as contestants, so that `Study.run` verifies and times what each can do."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import cryptography
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.utils import CryptographyDeprecationWarning

from cipherbench.hybrid import algorithms
from cipherbench.hybrid.algorithms import AGREE, DECRYPT, ENCRYPT, KEY_PAIR, SIGN, TRANSPORT, VERIFY
from cipherbench.measure.engine.contestant import Contestant, DroppedOut, Findings, Row, Workspace
from cipherbench.measure.trial import Trial

BACKEND = "cryptography"


class Algorithm(NamedTuple):
    label: str
    """The column `cipher` of its samples, which gives the size of the key or the group too."""
    key_bits: int
    operations: tuple[str, ...]
    trials: Callable[[], algorithms.Operations]
    """Makes its keys, once in a process, and returns a trial of each operation."""


ALGORITHMS = {
    "RSA": Algorithm(
        "rsa-3072", 3072, (KEY_PAIR, ENCRYPT, DECRYPT, SIGN, VERIFY, TRANSPORT), algorithms.rsa_operations
    ),
    "DSA": Algorithm("dsa-3072", 3072, (KEY_PAIR, SIGN, VERIFY), algorithms.dsa_operations),
    "DH": Algorithm("dh-ffdhe3072", 3072, (KEY_PAIR, AGREE), algorithms.dh_operations),
    "ECDH": Algorithm("ecdh-p256", 256, (KEY_PAIR, AGREE), algorithms.ecdh_operations),
    "ECDSA": Algorithm("ecdsa-p256", 256, (KEY_PAIR, SIGN, VERIFY), algorithms.ecdsa_operations),
}


@dataclass(frozen=True)
class Operation(Contestant):
    """One operation of one of the `ALGORITHMS`, such as `Operation("DSA", "sign")`."""

    algorithm: str
    name: str

    def __post_init__(self) -> None:
        if self.algorithm not in ALGORITHMS:
            raise ValueError(f"The algorithm must be one of {', '.join(ALGORITHMS)}; got {self.algorithm!r}.")
        possible = ALGORITHMS[self.algorithm].operations
        if self.name not in possible:
            raise ValueError(f"{self.algorithm} cannot {self.name}. It can: {', '.join(possible)}.")

    def __str__(self) -> str:
        return f"{self.cipher} on {BACKEND} ({self.name})"

    @property
    def cipher(self) -> str:
        return ALGORITHMS[self.algorithm].label

    @property
    def takes_a_message(self) -> bool:
        return self.name not in (KEY_PAIR, AGREE)

    @property
    def size(self) -> int:
        """The bytes of the message or, for an operation that takes none, of the key's modulus."""
        return len(algorithms.MESSAGE) if self.takes_a_message else ALGORITHMS[self.algorithm].key_bits // 8

    def labels(self) -> list[Row]:
        return [
            {
                "cipher": self.cipher,
                "backend": BACKEND,
                "threads": 1,
                "operation": self.name,
                "timer": "public key",
                "messages": 1,
                "data": "a short message" if self.takes_a_message else "a public key",
                "bytes": self.size,
            }
        ]

    def prepare(self, workspace: Workspace, findings: Findings) -> Trial:
        version = cryptography.__version__
        try:
            with warnings.catch_warnings(action="ignore", category=CryptographyDeprecationWarning):
                trials = ALGORITHMS[self.algorithm].trials()
        except (ImportError, UnsupportedAlgorithm):
            raise DroppedOut(f"cryptography {version} does not offer {self.algorithm}") from None
        facts = {"version": version, "checked_by": "pycryptodome or Python's integers"}
        return replace(trials[self.name], facts=facts)

    def on_one_thread(self) -> bool:
        return True


def operations() -> list[Operation]:
    """Every operation that each of the algorithms has."""
    return [Operation(name, each) for name, algorithm in ALGORITHMS.items() for each in algorithm.operations]
