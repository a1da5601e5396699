title: AES Performance Analysis on Several Programming Environments, Operating Systems or Computational Platforms
authors: [Radu Tomoiagă, Mircea Stratulat]
short: Tomoiagă and Stratulat, probably
conference: International Conference on Systems and Networks Communications
year: 2010
note: The text that is available has no title page, so this attribution is probable and unconfirmed.
