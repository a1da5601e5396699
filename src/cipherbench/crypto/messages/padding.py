from cipherbench.crypto.padding import pad as pad, unpad as unpad  # noqa: I001  FORWARD
