# The profile that `dvc repro` runs. Outside DVC, CIPHERBENCH_PROFILE overrides it.
profile: quick

# multilevel_gpu
#   images:       photographs (a stand-in that needs no network), cifar10 (downloaded by Keras),
#                 or the path of a CIFAR-10 binary file or of a folder of them
#   image_counts: the sizes of the paper's experiment, in images of 3,072 bytes
#   best_count:   the size at which the back ends race
# symmetric_comparison
#   text:         generated, or the path of a text file
#   image:        photograph, or the path of an image file
# key_mode_study
#   slow_repeats: samples of each case above 100 MB, and of each batch
#   batch_volume: the bytes that each batch holds in all
# Every study
#   repeats:      samples of each case
profiles:
  smoke: # For tests. Its verdicts mean nothing.
    multilevel_gpu:
      images: photographs
      image_counts: [1, 10, 100]
      best_count: 100
      repeats: 3
    symmetric_comparison:
      text: generated
      image: photograph
      text_sizes: [15 KB, 70 KB]
      repeats: 3
    key_mode_study:
      sizes: [16 KB, 128 KB]
      repeats: 3
      slow_repeats: 3
      batch_volume: 4 KB
  quick: # A first real answer, at reduced sizes.
    multilevel_gpu:
      images: photographs
      image_counts: [1, 10, 100, 1000, 10000]
      best_count: 1000
      repeats: 10
    symmetric_comparison:
      text: generated
      image: photograph
      text_sizes: [15 KB, 70 KB, 2 MB]
      repeats: 10
    key_mode_study:
      sizes: [1 MB, 2 MB, 5 MB]
      repeats: 10
      slow_repeats: 3
      batch_volume: 1 MB
  paper: # The papers' own sizes.
    multilevel_gpu:
      images: photographs
      image_counts: [1, 10, 100, 1000, 10000, 50000]
      best_count: 50000
      repeats: 15
    symmetric_comparison:
      text: generated
      image: photograph
      text_sizes: [15 KB, 70 KB, 2 MB]
      repeats: 100
    key_mode_study:
      sizes: [1 MB, 10 MB, 100 MB, 1000 MB]
      repeats: 100
      slow_repeats: 10
      batch_volume: 4 MB
