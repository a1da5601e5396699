"""The package's own exceptions."""


class DecryptionError(ValueError):
    """The ciphertext did not decrypt to a valid message: the key is wrong, or the data was changed."""


class BackendUnavailable(RuntimeError):
    """A back end cannot run on this machine. The message gives the reason and the cure."""


class VerificationError(RuntimeError):
    """A back end gave a wrong result, so it was not timed."""
