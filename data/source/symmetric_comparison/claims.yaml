SC1:
  test: >-
    DES, two-key 3DES and AES-128 encrypt texts of 15 KiB, 70 KiB and 2 MiB in memory, in ECB mode with
    padding. The time includes the key schedule. At every size, DES and 3DES must each take more than 1.05
    times as long as AES. The paper's C is not available, so this is judged on two portable codes: our scalar
    kernels, and the C of PyCryptodome 3.21.0 with its AES instructions turned off.
  tolerance: >-
    The paper gives an order, and prints no times for text. A lead must exceed 5% to count, as in every study
    here.
SC2:
  test: >-
    The three ciphers decrypt the texts of 15 KiB, 70 KiB and 2 MiB. At every size, DES and 3DES must each
    take more than 1.05 times as long as AES. This is judged on our scalar kernels and on PyCryptodome's
    portable C.
  tolerance: >-
    The paper gives only an order, so any lead of more than 5% will do.
SC3:
  test: >-
    The three ciphers encrypt and decrypt an image of 6 KiB. In both directions, DES and 3DES must each take
    more than 1.05 times as long as AES. This is judged on our scalar kernels and on PyCryptodome's portable
    C. The paper does not state its image's size, but each throughput in its Table II times the time is 6 KB.
  tolerance: >-
    The paper's sentence gives only an order, so any lead of more than 5% will do. SC8 tests the size of the
    lead in Table II.
SC4:
  test: >-
    On the three texts and the image, in both directions, 3DES must take more than 1.05 times as long as DES
    and as AES. The time of 3DES divided by that of DES, as a geometric mean over those eight cases, must lie
    between 2.4 and 3.6. This is judged on our scalar kernels and on PyCryptodome's portable C.
  tolerance: >-
    Three passes of DES predict a factor of 3, and Table II has 74.716 s against 24.571 s, which is 3.04. The
    bounds are 20% on each side of 3. That leaves room for work which is done once and not three times, such
    as copying the message, or the permutations between the passes that some codes leave out.
SC5:
  test: >-
    In encrypting each of the three texts and the image, DES must take more than 1.05 times as long as AES,
    and 3DES more than 1.05 times as long as DES. This is judged on our scalar kernels and on PyCryptodome's
    portable C. The paper defines throughput as size divided by encryption time, so these are the
    measurements of SC1 and SC4 again, and the claim is not counted a second time.
  tolerance: >-
    The paper gives only an order, so each gap must exceed 5%.
SC6:
  test: >-
    An operating system cannot read differences this small, so the bytes of the tables and round keys that
    encryption needs are counted from the standards. Each S-box is merged with the next step into a table of
    32-bit words, and 3DES keeps the round keys of three passes. 3DES and AES-128 must each need more than
    1.05 times as many bytes as DES. This is judged with a table for each of AES's four rows, and with one
    table that is rotated. The process's peak, and a count for both directions at once, are variants.
  tolerance: >-
    The paper says only that DES needs less than the others, so each gap must exceed 5%. Its Table II has
    610 KB for DES, 690 KB for 3DES and 10,016 KB for AES. A count has no noise, and so no interval.
  authors_side: >-
    The paper reports the memory of its own process, and its numbers do put DES lowest. Four tables are the
    commonest layout of a fast AES, and with them the claim holds. It also holds under both layouts in a
    program that has the tables for both directions in memory at once. But the paper measures encryption or
    decryption, and draws its conclusion about the ciphers. An AES with one rotated table is ordinary portable
    code, and encrypts with fewer bytes than DES. So the order belongs to the layout, which the paper does not
    give.
SC7:
  test: >-
    By the count of SC6, AES-128 must need more than 1.05 times as many bytes as DES and as 3DES, under both
    layouts of its tables. The same count decides both claims, so this one is not counted a second time. A
    variant asks whether AES needs between 8.2 and 32.8 times as much as DES.
  tolerance: >-
    The paper's sentence gives only an order, so each gap must exceed 5%. The variant allows a factor of 2 on
    each side of Table II's 10,016 KB against 610 KB, which is 16.4.
  authors_side: >-
    AES has the larger S-box, and with a table for each row it does need the most. The paper's program may
    well have held what Table II says. But no layout of AES's tables comes near 10,016 KB, so that figure is
    not the cipher's, and with one rotated table AES needs the least of the three.
SC8:
  test: >-
    In encrypting the image of 6 KiB, DES must take 5.9 times as long as AES-128, and 3DES 18 times as long,
    each to within 25%. That is from 4.425 to 7.375, and from 13.5 to 22.5. This is judged on our scalar
    kernels and on PyCryptodome's portable C. No sentence of the paper states these factors, so the claim is
    not counted.
  tolerance: >-
    The factors are those of Table II: 24.571 s and 74.716 s against 4.143 s. We allow 25% because our code,
    compiler and processor are not the paper's.
  authors_side: >-
    The paper claims only that AES is fastest, and never says that its factors carry over to other code. They
    may be exactly right for its own program. The verdict says only whether two other portable codes give the
    same factors, which is why it is not counted for or against the paper.
SC9:
  test: >-
    On the image of 6 KiB, each cipher's time to decrypt must lie between 0.90 and 1.10 times its time to
    encrypt. This is judged on our scalar kernels and on PyCryptodome's portable C. No sentence of the paper
    states this, so the claim is not counted.
  tolerance: >-
    Table II has the same time in both directions for DES and for 3DES. For AES it has 4.413 s against
    4.143 s, which is 6.5% more. Bounds of 10% take that in.
  authors_side: >-
    DES and 3DES run the same code in both directions, and AES does as many lookups in each. On a message this
    short, AES's longer key schedule for decryption or the removal of the padding can still show. The paper
    makes no claim about it, so a miss is not counted against the paper.
SC10:
  test: >-
    DES, AES-128, AES-192 and AES-256 encrypt 2 MiB of text, on our scalar kernels and on PyCryptodome's
    portable C. In each code the rounds are counted in two ways. For the rounds in a block, a line through the
    times of AES with 10, 12 and 14 rounds is extended to the 16 of DES, and DES must take less than 1.05
    times as long as that AES. For the rounds in the whole file, of which DES runs 3.2 times as many as
    AES-128, DES must take between 2.4 and 4 times as long.
  tolerance: >-
    If fewer rounds are the cause, an AES with as many rounds has no lead left, and a lead is anything above
    5%. Over the file, the time should follow the count. We allow 25% on each side of 3.2, since the paper
    names a cause and gives no factor.
  authors_side: >-
    The paper does not say how it counts. AES has fewer rounds in a block and half as many blocks, and over a
    whole file that count can match the lead well. It does so only in code where a round of DES costs about as
    much as one of AES, though, and the count in a block leaves out that AES's block is twice as long. The
    paper's own Table II has a lead of 5.9, which is more than either count gives, at 1.6 and 3.2.
