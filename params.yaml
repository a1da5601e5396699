# The profile that `dvc repro` runs. Outside DVC, CIPHERBENCH_PROFILE overrides it.
profile: quick

# multilevel_gpu
#   images:       photographs (a stand-in that needs no network), cifar10 (downloaded by Keras),
#                 or the path of a CIFAR-10 binary file or of a folder of them
#   image_counts: the sizes of the paper's experiment, in images of 3,072 bytes
#   best_count:   the size at which the back ends race
#   repeats:      samples of each case
profiles:
  smoke: # For tests. Its verdicts mean nothing.
    multilevel_gpu:
      images: photographs
      image_counts: [1, 10, 100]
      best_count: 100
      repeats: 3
  quick: # A first real answer, at reduced sizes.
    multilevel_gpu:
      images: photographs
      image_counts: [1, 10, 100, 1000, 10000]
      best_count: 1000
      repeats: 10
  paper: # The papers' own sizes.
    multilevel_gpu:
      images: photographs
      image_counts: [1, 10, 100, 1000, 10000, 50000]
      best_count: 50000
      repeats: 15
