"""The package's own exceptions."""

from collections.abc import Sequence


class DecryptionError(ValueError):
    """The ciphertext did not decrypt to a valid message: the key is wrong, or the data was changed."""

    def __init__(self, message: str = "", indices: Sequence[int] = ()) -> None:
        super().__init__(message)
        self.indices = list(indices)
        """Of a batch: the positions of the messages that failed."""


class BackendUnavailable(RuntimeError):
    """A back end cannot run on this machine. The message gives the reason and the cure."""


class VerificationError(RuntimeError):
    """A back end gave a wrong result, so it was not timed."""
