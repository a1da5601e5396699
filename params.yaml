# The profile that `dvc repro` runs. Outside DVC, CIPHERBENCH_PROFILE overrides it.
profile: quick

# A case is one cipher on one back end, with one operation and timer. A sample is one timing of a case.
#
# Every study
#   repeats:   the minimum number of samples of each case
#   processes: the minimum number of worker processes that take those samples (6 if not set)
#   minutes:   extra time that each experiment may spend on cases that are still uncertain (0 if not set)
# multilevel_gpu
#   images:       photographs (a stand-in that needs no network), cifar10 (downloaded by Keras),
#                 or the path of a CIFAR-10 binary file or of a folder of them
#   image_counts: the sizes of the paper's experiment, as numbers of images of 3,072 bytes
#   best_count:   the number of images on which all back ends are compared
# symmetric_comparison
#   text:       generated, or the path of a text file
#   image:      photograph, or the path of an image file
#   text_sizes: the sizes to which the text is cut or repeated
# financial_datasets
#   files:         generated, or the path of a file or a folder, or a list of paths
#   seed:          the random seed of the generated files
#   sizes:         the sizes of the table of customers
#   large_sizes:   the sizes of card_fraud, mobile_payments, fraud_detection and card_transactions
#   workbook_size: the size that the rows of the Excel file would have as CSV
#   repeats:       a short file, and a comparison that is expected to be close, get three times as many
#   slow_repeats:  the samples of DES and Blowfish, which take most of the time; at most 3 when they decrypt a large file
# aes_platforms
#   sizes:          the sizes of the large files; sizes below 1 GB stand in for the paper's 1 to 10 GB
#   small_sizes:    the sizes of the files in Figure 2
#   blocks:         the number of blocks in a chain, in which each ciphertext is encrypted again
#   slow_blocks:    the same, where each block costs a call from Python or a new cipher object
#   warm_up:        the seconds for which a language runs the chain before its warmed-up pass is timed
#   repeats:        the samples of each chain; C# and Visual Basic get three times as many
#   file_repeats:   the samples of each case on files; a close comparison below 100 MB gets four times as many
#   slow_repeats:   the samples of .NET above 1 GB, and of each sensitivity run
#   storage:        the folder for the files, or null for the user's cache folder
#   second_storage: a folder on other storage, such as a RAM disk, for the claim AP14
# key_mode_study
#   sizes:        the sizes of the messages
#   repeats:      every judged case takes that many twice: with reused memory, and with fresh pages
#   slow_repeats: the samples of each case above 100 MB; above 10 MB a case gets at most twice as many
#   batch_volume: the total size of the messages in each batch
profiles:
  smoke: # For tests. Its verdicts mean nothing.
    multilevel_gpu:
      images: photographs
      image_counts: [1, 10, 100]
      best_count: 100
      repeats: 3
      processes: 1
    symmetric_comparison:
      text: generated
      image: photograph
      text_sizes: [15 KB, 70 KB]
      repeats: 3
      processes: 1
    financial_datasets:
      files: generated
      seed: 2025
      sizes: [8 KB, 16 KB]
      large_sizes: [20 KB, 24 KB, 28 KB, 32 KB]
      workbook_size: 32 KB
      repeats: 3
      processes: 1
      slow_repeats: 3
    aes_platforms:
      sizes: [1 MB, 2 MB]
      small_sizes: [16 KB]
      blocks: 1000
      slow_blocks: 100
      warm_up: 0
      repeats: 2
      processes: 1
      file_repeats: 1
      slow_repeats: 1
      storage: null
      second_storage: null
    key_mode_study:
      sizes: [16 KB, 128 KB]
      repeats: 3
      processes: 1
      slow_repeats: 3
      batch_volume: 4 KB
  quick: # A first real answer, at reduced sizes.
    multilevel_gpu:
      images: photographs
      image_counts: [1, 10, 100, 1000, 4000]
      best_count: 300
      repeats: 36
      processes: 12
    symmetric_comparison:
      text: generated
      image: photograph
      text_sizes: [15 KB, 70 KB, 2 MB]
      repeats: 12
      minutes: 0.1
    financial_datasets:
      files: generated
      seed: 2025
      sizes: [1 MB, 16 MB]
      large_sizes: [512 KB, 1 MB, 2 MB, 16 MB]
      workbook_size: 1 MB
      repeats: 12
      slow_repeats: 6
    aes_platforms:
      sizes: [8 MB, 96 MB]
      small_sizes: [1 MB, 4 MB]
      blocks: 1000000
      slow_blocks: 5000
      warm_up: 0.1
      repeats: 6
      file_repeats: 6
      slow_repeats: 2
      storage: null
      second_storage: null
    key_mode_study:
      sizes: [1 MB, 4 MB]
      repeats: 20
      slow_repeats: 6
      batch_volume: 64 KB
      processes: 10
  paper: # The papers' own sizes.
    multilevel_gpu:
      images: photographs
      image_counts: [1, 10, 100, 1000, 10000, 50000]
      best_count: 10000
      repeats: 24
      processes: 12
      minutes: 2
    symmetric_comparison:
      text: generated
      image: photograph
      text_sizes: [15 KB, 70 KB, 2 MB]
      repeats: 36
      processes: 12
      minutes: 1
    financial_datasets:
      files: generated
      seed: 2025
      sizes: [1 MB, 10 MB, 25 MB, 50 MB, 75 MB, 100 MB]
      large_sizes: [143 MB, 470 MB, 759 MB, 1200 MB]
      workbook_size: 100 MB
      repeats: 6
      slow_repeats: 4
      minutes: 2
    aes_platforms:
      sizes: [1 GB, 2 GB, 3 GB, 4 GB, 5 GB, 6 GB, 7 GB, 8 GB, 9 GB, 10 GB]
      small_sizes: [1 MB, 100 MB]
      blocks: 1000000
      slow_blocks: 100000
      warm_up: 0.5
      repeats: 12
      file_repeats: 6
      slow_repeats: 3
      storage: null
      second_storage: null
      minutes: 4
    key_mode_study:
      sizes: [1 MB, 10 MB, 100 MB, 1000 MB]
      repeats: 24
      slow_repeats: 6
      batch_volume: 1 MB
      minutes: 4
