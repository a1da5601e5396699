# The profile that `dvc repro` runs. Outside DVC, CIPHERBENCH_PROFILE overrides it.
profile: quick

profiles:
  smoke: # For tests. Its verdicts mean nothing.
    {{ name }}:
      sizes: [1 KB, 16 KB]
      repeats: 3
      processes: 1
  quick: # A first real answer.
    {{ name }}:
      sizes: [1 KB, 1 MB]
      repeats: 12
      minutes: 0.2
  paper: # The paper's own sizes.
    {{ name }}:
      sizes: [1 KB, 1 MB]
      repeats: 30
      minutes: 2
