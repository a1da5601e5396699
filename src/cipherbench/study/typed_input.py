from cipherbench.study.input_checks import check_paper, check_settings, series  # noqa: F401  FORWARD
