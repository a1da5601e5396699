stages:
  # Timings depend on the machine, which DVC cannot see. So this stage always runs, and writes down the
  # machine and its libraries in conditions.json, and the code and data that each study uses in inputs/. These
  # files change only when what they describe does. A fresh clone therefore measures for itself, and only once.
  describe_machine:
    cmd: python -m cipherbench.study describe --profile ${profile}
    always_changed: true
    outs:
      - paper_repro/${profile}/conditions.json
      - paper_repro/${profile}/inputs

  # This stage writes a digest of the code that generates the financial files. Unlike the source files
  # themselves, the digest does not change with a comment.
  describe_generator:
    cmd: python -m cipherbench.datasets describe paper_repro/${profile}/generator.json
    always_changed: true
    outs:
      - paper_repro/${profile}/generator.json

  generate_financial_data:
    cmd: python -m cipherbench.datasets generate --profile ${profile}
    deps:
      - data/source/financial_datasets/schemas
      - paper_repro/${profile}/generator.json
    params:
      - profiles.${profile}.financial_datasets.large_sizes
      - profiles.${profile}.financial_datasets.seed
      - profiles.${profile}.financial_datasets.sizes
      - profiles.${profile}.financial_datasets.workbook_size
    outs:
      - data/generated/${profile}/financial_datasets

  # This stage writes down the versions of .NET, Java and OpenSSL, on which only aes_platforms depends.
  describe_runtimes:
    cmd: python -m cipherbench.runtimes --versions paper_repro/${profile}/runtimes.json
    always_changed: true
    outs:
      - paper_repro/${profile}/runtimes.json

  # Each study has two stages. The first runs only the notebook's cells that are tagged `measure`. The second
  # runs the whole notebook on those samples, so new prose, figures or tables measure nothing.
  #
  # You may keep files in a study's folder, and JupyterLab and `study run` write there too. `persist` stops DVC
  # from deleting the folder when its stage starts, and `cache: false` from putting an older copy in its place.
  #
  # The metrics and the data of the plots are small, so git keeps them and DVC's cache does not. Any clone can
  # then compare its own with those of any commit.
  measure_multilevel_gpu:
    cmd: python -m cipherbench.study measure multilevel_gpu --profile ${profile}
    deps:
      - paper_repro/${profile}/conditions.json
      - paper_repro/${profile}/inputs/multilevel_gpu.json
    params:
      - profiles.${profile}.multilevel_gpu
    outs:
      - paper_repro/${profile}/measured/multilevel_gpu

  reproduce_multilevel_gpu:
    cmd: python -m cipherbench.study report multilevel_gpu --profile ${profile} --metrics
    deps:
      - data/source/multilevel_gpu
      - notebooks/01_multilevel_gpu.ipynb
      - paper_repro/${profile}/conditions.json
      - paper_repro/${profile}/inputs/multilevel_gpu.json
      - paper_repro/${profile}/inputs/multilevel_gpu.report.json
      - paper_repro/${profile}/measured/multilevel_gpu
      - src/cipherbench
    outs:
      - paper_repro/${profile}/multilevel_gpu:
          persist: true
          cache: false
    metrics:
      - metrics/multilevel_gpu:
          cache: false
    plots:
      - metrics/multilevel_gpu.plot.json:
          cache: false
          template: .dvc/plots/speeds.json
          title: Headline speeds of multilevel_gpu
          x: mib_per_s
          y: name

  measure_symmetric_comparison:
    cmd: python -m cipherbench.study measure symmetric_comparison --profile ${profile}
    deps:
      - paper_repro/${profile}/conditions.json
      - paper_repro/${profile}/inputs/symmetric_comparison.json
    params:
      - profiles.${profile}.symmetric_comparison
    outs:
      - paper_repro/${profile}/measured/symmetric_comparison

  reproduce_symmetric_comparison:
    cmd: python -m cipherbench.study report symmetric_comparison --profile ${profile} --metrics
    deps:
      - data/source/symmetric_comparison
      - notebooks/02_symmetric_comparison.ipynb
      - paper_repro/${profile}/conditions.json
      - paper_repro/${profile}/inputs/symmetric_comparison.json
      - paper_repro/${profile}/inputs/symmetric_comparison.report.json
      - paper_repro/${profile}/measured/symmetric_comparison
      - src/cipherbench
    outs:
      - paper_repro/${profile}/symmetric_comparison:
          persist: true
          cache: false
    metrics:
      - metrics/symmetric_comparison:
          cache: false
    plots:
      - metrics/symmetric_comparison.plot.json:
          cache: false
          template: .dvc/plots/speeds.json
          title: Headline speeds of symmetric_comparison
          x: mib_per_s
          y: name

  measure_financial_datasets:
    cmd: python -m cipherbench.study measure financial_datasets --profile ${profile}
    deps:
      - data/generated/${profile}/financial_datasets
      - paper_repro/${profile}/conditions.json
      - paper_repro/${profile}/inputs/financial_datasets.json
    params:
      - profiles.${profile}.financial_datasets
    outs:
      - paper_repro/${profile}/measured/financial_datasets

  reproduce_financial_datasets:
    cmd: python -m cipherbench.study report financial_datasets --profile ${profile} --metrics
    deps:
      - data/source/financial_datasets
      - notebooks/03_financial_datasets.ipynb
      - paper_repro/${profile}/conditions.json
      - paper_repro/${profile}/inputs/financial_datasets.json
      - paper_repro/${profile}/inputs/financial_datasets.report.json
      - paper_repro/${profile}/measured/financial_datasets
      - src/cipherbench
    outs:
      - paper_repro/${profile}/financial_datasets:
          persist: true
          cache: false
    metrics:
      - metrics/financial_datasets:
          cache: false
    plots:
      - metrics/financial_datasets.plot.json:
          cache: false
          template: .dvc/plots/speeds.json
          title: Headline speeds of financial_datasets
          x: mib_per_s
          y: name

  measure_aes_platforms:
    cmd: python -m cipherbench.study measure aes_platforms --profile ${profile}
    deps:
      - paper_repro/${profile}/conditions.json
      - paper_repro/${profile}/inputs/aes_platforms.json
      - paper_repro/${profile}/runtimes.json
    params:
      - profiles.${profile}.aes_platforms
    outs:
      - paper_repro/${profile}/measured/aes_platforms

  reproduce_aes_platforms:
    cmd: python -m cipherbench.study report aes_platforms --profile ${profile} --metrics
    deps:
      - data/source/aes_platforms
      - notebooks/04_aes_platforms.ipynb
      - paper_repro/${profile}/conditions.json
      - paper_repro/${profile}/inputs/aes_platforms.json
      - paper_repro/${profile}/inputs/aes_platforms.report.json
      - paper_repro/${profile}/measured/aes_platforms
      - src/cipherbench
    outs:
      - paper_repro/${profile}/aes_platforms:
          persist: true
          cache: false
    metrics:
      - metrics/aes_platforms:
          cache: false
    plots:
      - metrics/aes_platforms.plot.json:
          cache: false
          template: .dvc/plots/speeds.json
          title: Headline speeds of aes_platforms
          x: mib_per_s
          y: name

  measure_key_mode_study:
    cmd: python -m cipherbench.study measure key_mode_study --profile ${profile}
    deps:
      - paper_repro/${profile}/conditions.json
      - paper_repro/${profile}/inputs/key_mode_study.json
    params:
      - profiles.${profile}.key_mode_study
    outs:
      - paper_repro/${profile}/measured/key_mode_study

  reproduce_key_mode_study:
    cmd: python -m cipherbench.study report key_mode_study --profile ${profile} --metrics
    deps:
      - data/source/key_mode_study
      - notebooks/05_key_mode_study.ipynb
      - paper_repro/${profile}/conditions.json
      - paper_repro/${profile}/inputs/key_mode_study.json
      - paper_repro/${profile}/inputs/key_mode_study.report.json
      - paper_repro/${profile}/measured/key_mode_study
      - src/cipherbench
    outs:
      - paper_repro/${profile}/key_mode_study:
          persist: true
          cache: false
    metrics:
      - metrics/key_mode_study:
          cache: false
    plots:
      - metrics/key_mode_study.plot.json:
          cache: false
          template: .dvc/plots/speeds.json
          title: Headline speeds of key_mode_study
          x: mib_per_s
          y: name

  write_index:
    cmd: python -m cipherbench.study index --profile ${profile}
    deps:
      - data/source
      - notebooks/00_overview.ipynb
      - paper_repro/${profile}/aes_platforms
      - paper_repro/${profile}/financial_datasets
      - paper_repro/${profile}/key_mode_study
      - paper_repro/${profile}/multilevel_gpu
      - paper_repro/${profile}/symmetric_comparison
      - paper_repro/recorded
      - src/cipherbench
    outs:
      - paper_repro/${profile}/index.html:
          persist: true
          cache: false
      - paper_repro/${profile}/overview:
          persist: true
          cache: false
