"""The steps that DVC and `python -m cipherbench.study` run, and the files of a new study."""
