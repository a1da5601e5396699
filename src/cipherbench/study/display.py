from cipherbench.study.templating import TEMPLATES  # noqa: F401  FORWARD
