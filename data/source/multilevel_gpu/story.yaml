# The written findings. docs/your-paper.md explains the placeholders.
found: >-
  On a CPU, AES is faster than DES, as the paper says {ML1 holds}: by {aes_lead} times, on 50,000 images in
  the paper's library. But it needs just as much memory {ML2 fails}.

  With our kernels, an H100 GPU made AES {aes_gain} times as fast as its host's CPU {ML3 holds}, and the
  cascade {cascade_gain} times {ML5 holds}. On a single image it was {one_image} times as slow {ML7 fails}. Its
  process took {gpu_memory} times the memory, where the paper reports 35% less {ML8 fails}.
why: >-
  Today's processors have instructions for AES, and none for DES. Memory goes to the buffers for the message
  and the result, which are the same for any cipher. On the GPU, nearly all the time goes to copying the
  images to the card and back. So all three ciphers end at about the same speed there, and the one that was
  slowest on the CPU gains most.
reasons:
  ML1: >-
    The processor has instructions for AES alone, which was {aes_lead} times as fast on 50,000 images. On the
    GPU the two are too close to call, since both wait for the same copies.
  ML2: A call's memory is its buffers, which are the same for both ciphers.
  ML3: With our kernels it was {aes_gain} times as fast on an H100, the copies to the card and back included.
  ML5: It was {cascade_gain} times as fast, because DES is so slow on the CPU. The paper's own tables say the opposite.
  ML8: The process took {gpu_memory} times as much, since it also holds CUDA's libraries and a compiler.
conclusion: >-
  The paper's main advice stands: of its three ciphers, AES is the one to choose for speed, and a GPU pays on
  large batches. Its claims about memory do not, because memory belongs to the process and its buffers, and
  hardly at all to the cipher. Its factors of 3 to 8 cannot be checked, since it names no GPU code and compares
  two different computers.

  A GPU's speed-up says little unless it states what the timer holds. With the data already on the card, our
  AES ran at {on_the_card} MiB/s, against {with_copies} with the copies. So a GPU suits data that is going there anyway.
  And the images should travel under a cipher with a tag, since ECB shows their patterns and notices no change.
figure:
  run: h100-2
  table: headline
  caption: Encrypting 50,000 images
  unit: MiB/s
  columns: {the paper: The paper, as published: "Its method, with our GPU kernels (logarithmic)"}
  rows:
    AES, CPU: aes-128-ecb
    AES, GPU: aes-128-ecb
    DES, CPU: des-ecb
    DES, GPU: des-ecb
    DES then AES, CPU: des-ecb+aes-128-ecb
    DES then AES, GPU: des-ecb+aes-128-ecb
numbers:
  aes_lead: {table: headline, column: as published, row: "AES, CPU", over_row: "DES, CPU"}
  aes_gain: {claim: ML3}
  cascade_gain: {claim: ML5}
  one_image: {claim: ML7, inverse: yes}
  gpu_memory: {claim: ML8}
  on_the_card: {table: at_its_best, row: "numba-cuda, kernel alone", column: "MiB/s: AES"}
  with_copies: {table: headline, row: "AES, GPU", column: as published}
