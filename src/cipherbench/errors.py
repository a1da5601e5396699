"""The package's own exceptions."""

from collections.abc import Sequence


class DecryptionError(ValueError):
    """The ciphertext did not decrypt to a valid message: the key is wrong, or the data was changed."""

    def __init__(self, message: str = "", indices: Sequence[int] = ()) -> None:
        super().__init__(message)
        self.indices = list(indices)
        """The positions of the messages that failed, if the call was given a batch."""


class LengthError(ValueError):
    """The cipher does not accept a message of this length."""

    def __init__(self, message: str = "", rule: str = "") -> None:
        super().__init__(message)
        self.rule = rule
        """The rule that was broken, as a clause: "a message of aes-128-xts has at least 16 bytes"."""


class BackendUnavailable(RuntimeError):
    """A back end cannot run on this machine. The message says why, and what to do about it."""


class VerificationError(RuntimeError):
    """A back end gave a wrong result."""
