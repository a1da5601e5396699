# conda env create -f environment.yml && conda activate cipherbench && dvc repro
name: cipherbench
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  # Runtimes other than Python, for studies that compare platforms.
  - dotnet-sdk=10
  - openjdk=25
  - openssl
  # The back end libsodium. The package openssl brings libcrypto. libgcrypt is not listed, since conda-forge
  # lacks it for Windows and for macOS on Arm. On Linux, `python -m cipherbench.runtimes` installs it if need be.
  - libsodium
  - pip:
      - distributed==2026.11.0
      - dvc==3.67.1
      - jupyterlab==4.7.0
      - memory-profiler==0.61.0
      - nbval==0.11.0
      - numba==0.68.1
      - pandas==3.1.2
      - papermill==2.7.0
      - pycryptodome==4.8.0
      - pycryptodomex==3.21.0
      - seaborn==0.13.2
      - tensorflow==2.22.0 ; platform_machine == 'aarch64' or platform_machine == 'arm64'
      - tensorflow-cpu==2.22.0 ; (platform_machine == 'AMD64' or platform_machine == 'x86_64') and sys_platform != 'darwin'
      # The rest of the pins, which make uses too.
      - -r requirements.txt
      - -e .
