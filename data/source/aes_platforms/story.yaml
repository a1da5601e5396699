# The written findings. docs/your-paper.md explains the placeholders.
found: >-
  The environment does matter {AP1 holds}: on the same chain of blocks, the slowest language takes {spread}
  times as long as the fastest. But which one is slowest turns on a line of code that the paper does not show
  {AP6 depends}. With one cipher object, Java is {java_ahead} times as fast as .NET. With a new object for
  each block, it takes {java_behind} times as long.

  CUDA is not the best {AP2 fails}. On an H100, the chain took {in_one_kernel} times as long as in Java if it
  all ran in one kernel, and {a_launch_each} times as long if Python launched a kernel for each block.
why: >-
  One block of AES takes a few nanoseconds, so a loop over single blocks times the calls around the cipher. And
  each block of a chain needs the one before, so it can use only one of a GPU's thousands of threads. Given as
  many independent blocks, the same GPU was {independent} times as fast as Java.
reasons:
  AP1: On a chain of single blocks, the slowest language took {spread} times as long as the fastest.
  AP2: >-
    A chain has no parallel work for a GPU. Even within one kernel it took {in_one_kernel} times as long as
    in Java.
  AP6: >-
    Java is {java_ahead} times as fast if the cipher object is made once, and takes {java_behind} times as long
    if it is made for each block.
conclusion: >-
  The paper is right that the environment matters, but neither of its tests mainly measures AES. The chain
  measures the cost of a call. The files measure the disk: in C#, a whole file took {file_over_cipher} times
  as long as its encryption did. These are today's runtimes, so they say nothing about those of 2009.

  Before choosing a language or a GPU for speed, make the cipher object once and hand it large pieces. A GPU
  can help only if the blocks are independent, and if neither the disk nor the copies to the card take longer
  than the cipher.
figure:
  run: h100-2
  table: chain
  caption: The loop decides the winner
  unit: Nanoseconds for a block (lower is faster)
  columns: {ns for a block: Cold means with one cipher object}
  rows:
    Java, cold: aes-128-ecb
    C#, cold: aes-128-ecb
    Java, a new cipher for each block: aes-128-ecb
    C#, a new cipher for each block: aes-128-ecb
    CUDA, in one kernel: aes-128-ecb
    CUDA, a launch for each block: aes-128-ecb
    CUDA, independent blocks: aes-128-ecb
numbers:
  spread: {claim: AP1}
  java_ahead: {claim: AP6, reading: with one cipher object, inverse: yes}
  java_behind: {claim: AP6, reading: with a new cipher object for each block}
  in_one_kernel: {table: chain, column: ns for a block, row: "CUDA, in one kernel", over_row: "Java, cold"}
  a_launch_each:
    {table: chain, column: ns for a block, row: "CUDA, a launch for each block", over_row: "Java, cold"}
  independent: {table: chain, column: ns for a block, row: "Java, cold", over_row: "CUDA, independent blocks"}
  file_over_cipher: {table: where_the_time_goes, row: "C#", column: all, over_column: cipher}
