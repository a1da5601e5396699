FD1:
  test: >-
    The time to build the cipher and encrypt a whole file that is already in memory, at the paper's ten sizes from 1 to
    1,200 MiB. At every size, each of DES, RC6, Blowfish and ChaCha20 must take more than 1.05 times as long as AES-256-GCM.
    The paper names no library, so there are two readings: all on PyCryptodome 3.21.0, and the same with AES from the
    library cryptography. Neither library has RC6, for which both readings use our scalar kernel.
  tolerance: >-
    The paper says that AES is the fastest at all its sizes, and gives no factor. A lead counts from 5%, as in every study.
FD2:
  test: >-
    As FD1, for decrypting: at all ten sizes and under both readings of the library, each of the other four ciphers must take
    more than 1.05 times as long as AES. AES's time includes checking its authentication tag.
  tolerance: >-
    The paper says that AES is the fastest at all its sizes, and gives no factor. A lead counts from 5%, as in every study.
FD3:
  test: >-
    Throughput is the file's size over the time to encrypt it. At all ten sizes and under both readings of the library, AES's
    must be more than 1.05 times that of each other cipher. A variant that does not count asks for 475 to 1,900 MiB/s on
    the largest file.
  tolerance: >-
    The paper's tables show that its throughput is size over encryption time, so this is FD1 in another unit, with the same
    5%. The variant allows a factor of 2 around the paper's 950 MB/s, since that figure belongs to its laptop.
FD4:
  test: >-
    Latency is the time to encrypt plus the time to decrypt. At all ten sizes and under both readings of the library, that of
    each other cipher must be more than 1.05 times AES's.
  tolerance: >-
    The paper does not define latency, but it is that sum in all 50 rows of its tables. So FD1 and FD2 decide it, with the same 5%.
FD5:
  test: >-
    A fresh process encrypts a file and decrypts the result, each in one call that allocates its output, and the growth of its
    peak memory is read to 0.5 MiB. At each of the eight sizes from 25 MiB, each of DES, Blowfish and ChaCha20 must need more
    than 1.05 times what AES does. The two readings are all on PyCryptodome 3.21.0, and the same with AES from the library
    cryptography. RC6 is left out, since its buffers would be ours.
  tolerance: >-
    The paper says that AES uses the least, and a lead counts from 5%. The two smallest sizes are left out, since the paper's
    own table does not have AES lowest there, and half a MiB is too coarse for them.
  authors_side: >-
    At 1,200 MB the paper prints 2.00 times the file for AES, and 2.97 to 2.99 times for the others. That is what one expects
    if AES came from a library that returns its result without a further copy, so the figures are very likely a true
    reading of the authors' program. That line-up is therefore one of our two readings. But the saving belongs to the library and
    not to the cipher: where one library runs all four ciphers, it handles their buffers alike. The paper does not name its
    libraries, so a reader cannot tell that the finding rests on them.
FD6:
  test: >-
    On each of the four files from 143 MiB, RC6 must come second of the five in the time to encrypt, and take 1.05 to 2.5
    times as long as AES. A cipher is surely ahead of RC6, or behind it, only by more than 5%. There are four readings: AES from
    PyCryptodome 3.21.0 or from cryptography, each with our scalar RC6 or our vector one. Coming first and coming third
    are misses on opposite sides, which make the verdict depend on the choice.
  tolerance: >-
    The paper says that RC6 is close behind AES, and its times on these files are 1.70 to 2.10 times AES's. The bound of 2.5
    leaves about a fifth of room above the largest of those.
  authors_side: >-
    The paper's own table bears the claim out on all four files, and a compiled RC6 of about 500 MB/s is quite possible. But the
    paper does not say where its RC6 came from, and neither common Python library has one. Ours can only show that the place turns on
    the implementation, so a miss by one of them is not held against the paper. Its RC6 also takes exactly as long to decrypt as to encrypt in all
    ten rows, so what was timed is uncertain.
FD7:
  test: >-
    At each of the nine sizes from 10 MiB, DES must take more than 1.05 times as long to encrypt as each other cipher, and
    Blowfish more than 1.05 times as long as each of AES, RC6 and ChaCha20. It is judged with AES from PyCryptodome 3.21.0
    and from cryptography. DES, Blowfish and ChaCha20 are PyCryptodome's, and RC6 is our scalar kernel.
  tolerance: >-
    The paper gives an order and no factor, and a gap counts from 5%. At 1 MB the paper's times are a few milliseconds or less, so
    that size is left out.
FD8:
  test: >-
    On the file of 1,200 MiB, RC6 must come second in the time to encrypt, and AES, ChaCha20, Blowfish and DES must each be
    more than 1.05 times as fast as the next. The four readings are those of FD6. A variant that does not count asks that RC6,
    ChaCha20, Blowfish and DES take within 25% of 1.92, 8.03, 13.88 and 27.13 times as long as AES.
  tolerance: >-
    The order is that of the paper's tables, and a gap counts from 5%. The variant's factors are the paper's at 1,200 MB.
  authors_side: >-
    The order is true of the paper's own table. The place that is in doubt is RC6's, and that rests on an implementation which
    the paper does not name, as under FD6. The variant "without RC6" shows whether the other four keep the paper's order.
FD9:
  test: >-
    It is not tested here, since the paper seems to read the load of its whole laptop. The paper's own numbers must have AES
    more than 1.05 times as high as each other cipher, on the four files from 143 MB. Two analogues that do not count put the same
    test to the share of a core that our process uses while it encrypts, and to the processor seconds that a GiB costs.
  tolerance: >-
    A gap counts from 5%. The paper prints 2.5% to 24% on these files, whereas a busy thread takes a whole core whatever it
    computes. So its figures depend on the laptop's cores and its other programs.
FD10:
  test: >-
    It is not tested here, for the reason under FD9. In the paper's own numbers, and in the same two analogues, each other cipher
    must be more than 1.05 times as high as ChaCha20 on each of the four "real-time" files, of 143 to 1,200 MiB.
  tolerance: >-
    The paper says that ChaCha20 is lowest at all these sizes, and a gap counts from 5%.
FD11:
  test: >-
    It is not tested here, for the reason under FD9. In the two analogues, DES or Blowfish must be lowest by more than 5% on
    every generated file from 10 to 100 MiB. In the paper's own numbers, one of the two need only be lowest at each of those sizes.
  tolerance: >-
    The paper names DES in one place and Blowfish in another, so either will do. Thirteen of its 30 values are negative and
    have no ratios, so its own numbers are compared with no margin.
FD12:
  test: >-
    A straight line is fitted to the peak memory of FD5 against the file's size. On the six generated files, DES's slope must be more than
    1.05 times that of each of AES, Blowfish and ChaCha20. On the four "real-time" files, Blowfish's must be more than 1.05 times
    that of each of AES, DES and ChaCha20. The two readings of the library are those of FD5.
  tolerance: >-
    The paper says that these two scale badly and that the others grow moderately. That asks for a visible gap, and one counts from 5%.
  authors_side: >-
    In the paper's table Blowfish does have the highest figure on three of the four "real-time" files, and DES has the highest
    on the small generated files from 10 to 50 MB, so the lines in its figures lie on top. But the claim is about growth. At 100 MB the paper
    prints the same 54.07813 for DES, Blowfish and ChaCha20, and at 1,200 MB those three are within 1% of each other. So the
    claim fails on the paper's own numbers too.
FD13:
  test: >-
    AES's throughput of encryption on the nine files from 10 to 1,200 MiB, which hold five different tables. The largest must be
    below 1.35 times the smallest. It is judged with AES from PyCryptodome 3.21.0 and from cryptography.
  tolerance: >-
    The paper calls AES stable over its sizes and data sets, and its own throughputs on these files span a factor of 1.33. So the
    bound is just above that, and wider than the usual 1.25 for "alike", which the paper's own numbers would miss. The file of
    1 MB is left out, since it fits in the processor's caches, and is far the fastest in the paper too.
  authors_side: >-
    The paper means that AES's time grows in step with the file and does not depend on what the file holds, and nothing in the
    cipher speaks against that. On a processor where AES is as fast as the memory, a file that fits in the caches can
    still run faster than one that does not. The bound is the paper's own spread, so a wider one would no longer test its words.
FD14:
  test: >-
    An authority certifies a receiver's and a sender's RSA keys, of 2,048 bits. The sender encrypts 1 MiB with AES-256-GCM, wraps
    the key with RSA-OAEP and signs the envelope with RSA-PSS, and the file must arrive whole. Seventeen faults must each be refused:
    three bad certificates of the receiver, the wrong private key, a missing signature, an altered one, three forged senders,
    and a change to each of four parts of the envelope, both signed and unsigned.
  tolerance: >-
    There is none, since each part is true or false. The paper describes the exchange and does not run it, so this tests our own
    code, and is not counted.
