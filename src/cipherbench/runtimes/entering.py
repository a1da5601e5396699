from cipherbench.runtimes.aes_job import CIPHER  # noqa: F401  FORWARD
