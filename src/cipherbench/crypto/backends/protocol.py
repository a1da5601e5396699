from cipherbench.crypto.backends.contract import Backend as Backend, Step as Step, Stream as Stream  # noqa: I001  FORWARD  # fmt: skip
