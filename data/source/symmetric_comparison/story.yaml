# The written findings. docs/your-paper.md explains the placeholders.
found: >-
  The paper's order is right. In portable code, AES is {aes_lead} times as fast as DES {SC1 holds}, and 3DES
  takes {three_passes} times as long as DES {SC4 holds}. But the paper's times are far too long for its data:
  our AES encrypts the image {over_the_paper} times as fast.

  Which cipher needs least memory turns on how AES is written {SC6 depends}. And fewer rounds explain the
  lead of AES only if they are counted over the whole file {SC10 depends}.
why: >-
  A block of AES is twice as long as one of DES and takes 10 rounds to its 16, so DES runs 3.2 times as many
  rounds on the same file. 3DES runs DES three times. The tables of all three take a few kilobytes, so a
  programmer's choice between one table and four is enough to reverse their order.
reasons:
  SC1: It was {aes_lead} times as fast as DES in two portable codes, neither of which uses AES instructions.
  SC4: It took {three_passes} times as long as DES.
  SC6: DES needs less than an AES with four lookup tables, and more than an AES with one. Both are usual.
  SC10: >-
    With as many rounds in a block, AES would still be {at_16_rounds} times as fast. Counted over a file, where
    DES has twice as many blocks, the rounds do match the lead.
conclusion: >-
  The ranking of AES, DES and 3DES is the part of this paper that carries over. It held in both portable codes,
  and in every recorded run. The absolute times and the megabytes of memory do not carry over, and most likely
  measure something around the ciphers.

  A ratio between two ciphers is also a ratio between two programs. In our fastest code, which has AES
  instructions for the one and bitslicing for the other, AES leads DES by {lead_at_best} times. None of that
  makes DES or 3DES an option today, since both are unsafe.
figure:
  run: zen-5-2
  table: headline
  caption: The same order, on very different scales
  unit: MiB/s
  columns: {the paper: "The paper, encrypting its image", as published: "Our portable code, on an image of that size"}
  rows: {AES: aes-128-ecb, DES: des-ecb, 3DES: des-ede-ecb}
numbers:
  aes_lead: {claim: SC1}
  three_passes: {claim: SC4}
  at_16_rounds: {claim: SC10, reading: "with our scalar kernels, counting the rounds in a block"}
  over_the_paper: {table: headline, row: AES, column: as published, over_column: the paper}
  lead_at_best: {table: headline, column: at its best, row: AES, over_row: DES}
