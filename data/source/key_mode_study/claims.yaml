KM1:
  test: >-
    A file of 1,000 MB is encrypted with PyCryptodome 3.21.0 inside the author's timer, which also holds the key's
    set-up, padding and copies. At each of the three key lengths, the throughput of ECB must be between 3 and 5 times
    that of CBC. This is judged under two readings: with fresh pages of memory for every large buffer, as the author's
    Windows gave them, and with reused memory. The variant "direction" asks only for a ratio above 1.05.
  tolerance: >-
    The paper says "nearly four", and the author's result files give 3.70 to 3.83 at this size. The bounds are four,
    give or take a quarter. The paper names no size, and the largest is the one that its quoted seconds match.
  authors_side: >-
    The factor is true of the author's laptop, and the advice that rests on it needs only that ECB is faster, which
    the variant "direction" tests. But the paper gives the factor as a difference between the modes. Much of ECB's
    time in this timer goes into copying and mapping memory, so the factor moves with the machine and with the cost of
    a page. A virtual machine's pages can cost far more than the laptop's did, so that reading alone does not refute
    the paper: where the readings miss the range on opposite sides, the claim depends and does not fail.
KM2:
  test: >-
    The seconds belong to the author's Ryzen 7 4800H, so no other machine can test them. As a variant, under both
    readings, ECB must take 0.3 to 1.2 s and CBC 1.2 to 4.8 s to encrypt 1,000 MB, at each key length. A run with
    smaller files shrinks these bounds in proportion.
  tolerance: >-
    The paper quotes about 0.6 s and 2.4 s with no size, and the author's result files place them at 1,000 MB. A
    factor of two either way asks only whether another machine is in the same class.
KM3:
  test: >-
    Of the keys of 128, 192 and 256 bits, the fastest must be at most 1.25 times as fast as the slowest. That must be
    so for ECB and for CBC, encrypting and decrypting, at 100 MB and at 1,000 MB: eight comparisons. They are made
    inside the author's timer, with fresh pages and with reused memory.
  tolerance: >-
    The paper calls the throughputs similar, and the cost of a longer key negligible. "Similar" is a factor of 1.25 in
    every study here. The author's result files give 1.01 to 1.12.
  authors_side: >-
    The author's own numbers pass easily, and the advice to prefer long keys would survive a larger cost. But AES-256
    has 14 rounds to AES-128's 10, so the cipher alone can differ by up to 1.4. The gap is small only as far as
    copying, fresh pages and the library's own overhead hide it. Where they hide less, the cost is not negligible.
KM4:
  test: >-
    Key agreement is timed alone: two new P-256 key pairs, ECDH and HKDF. Its time must be above zero and under 5% of
    the time to encrypt with AES-256-CBC, at 100 MB and at 1,000 MB, with fresh pages and with reused memory. The
    finding also gives the share at 1 MB, which is not judged. The author did not time key agreement alone, so on the
    paper's numbers plain CBC must be 1 to 1.05 times as fast as CBC with ECC, at the same two sizes.
  tolerance: >-
    The paper calls the overhead slight. We take that as under 5%, the margin below which no study here calls one
    thing faster than another. The gap between two whole encryptions would be lost in their noise, which is why the
    step is timed alone.
KM5:
  test: >-
    RC4 with keys of 128, 192 and 256 bits, and ChaCha20, each encrypt 1,000 MB inside the author's timer. The slowest
    of the four must take at most 1.25 times as long as the fastest, with fresh pages and with reused memory. The
    seconds are shown beside the paper's 2.7, and are not judged.
  tolerance: >-
    The paper says that all four performed similarly, and "similar" is a factor of 1.25 in every study here. The
    author's result files give 1.02.
  authors_side: >-
    On the author's laptop the four are within 2%, and the paper reports what it saw. But the two ciphers do unlike
    work, so a tie belongs to one processor and one build of one library. A reader takes the sentence to be about the
    ciphers, and it is judged so, on the release that the author pinned.
KM6:
  test: >-
    A cipher's swing is its highest throughput over its lowest, encrypting 1, 10, 100 and 1,000 MB. The swing of
    ChaCha20 must be at most 1.10, and below that of RC4 at each of its three key lengths. This is judged with fresh
    pages and with reused memory.
  tolerance: >-
    The paper calls ChaCha20's throughput consistent over the sizes, and RC4's a rising curve. The author's result
    files give swings of 1.04 against 1.07 to 1.13. The bound of 1.10 leaves ChaCha20 more than twice the author's 4%.
    The comparison with RC4 has no margin, since the author's own gap is only a few per cent.
  authors_side: >-
    The author's encryption throughputs do show it. But the gap is a few per cent, the same files do not show it for
    decryption, and RC4's key schedule of 256 steps, which the paper offers as a cause, is too short to matter at 1 MB.
    So small a gap is hard to resolve, and a run that cannot resolve it says inconclusive.
KM7:
  test: >-
    ChaCha20's encryption throughput must be over 1.05 times that of RC4, at each of RC4's three key lengths, at 100 MB
    and at 1,000 MB. This is judged with fresh pages and with reused memory. The samples that decide KM5 decide this
    too, so it is not counted again.
  tolerance: >-
    The paper credits ChaCha20 with the more efficient throughput, and gives no number. "Higher" means by more than 5%
    in every study here.
  authors_side: >-
    The sentence may mean only that ChaCha20 keeps its rate on small files, which KM6 tests, and with vector
    instructions ChaCha20 can be several times as fast as RC4. But the release that the author pinned does not use
    them, the author's own ratios at these sizes are 0.99 to 1.01, and the same section calls the speeds equivalent.
KM8:
  test: >-
    The paper's best of three families encrypt 1,000 MB: AES-192-CBC, AES-256-CBC under a key from ECC, and ChaCha20.
    The fastest must be at most 1.25 times as fast as the slowest, with fresh pages and with reused memory.
  tolerance: >-
    The paper calls their throughputs similar, which is a factor of 1.25 in every study here. The author's result files
    give 1.19.
  authors_side: >-
    The author's numbers pass, and our CBC with ECC makes one copy more than the author's did, so that key agreement
    is its only difference from plain CBC. Plain CBC makes that copy in the author's code too, and is one of the three.
    It fills twice as many buffers as ChaCha20 and uses other instructions, so their likeness turns on the cost of a
    page and on the processor.
KM9:
  test: >-
    Encrypting 1,000 MB, AES-256-ECB must be between 3 and 5 times as fast as each of AES-192-CBC, AES-256-CBC under a
    key from ECC, and ChaCha20. This is judged with fresh pages and with reused memory. The variant "ECB is the
    fastest" asks only for ratios above 1.05. It is ECB's lead of KM1 again, so it is not counted twice.
  tolerance: >-
    The paper says roughly four times, and the author's result files give 3.73 to 4.43. The bounds are four, give or
    take a quarter, as in KM1.
  authors_side: >-
    The paper's conclusion is that ECB is the fastest, which the variant tests apart, and its factor is true of the
    author's laptop. The factor is judged because the paper states it. As in KM1, it moves with the machine and with
    the cost of a page.
KM10:
  test: >-
    Encryption throughput must be over 5% higher at 100 MB than at 1 MB for at least six of the paper's eleven series:
    ECB, CBC and RC4 at three key lengths each, CBC with ECC, and ChaCha20. This is judged with fresh pages and with
    reused memory.
  tolerance: >-
    The paper says that throughput generally rises, which we take as in most series. "Higher" means by more than 5% in
    every study here. The test stops at 100 MB, which favours the paper, since the author's ECB falls again beyond it.
  authors_side: >-
    The author's numbers do rise, the remark is made in passing, and it is true of messages so short that
    set-up is a large part of their time. But the paper's files start at 1 MB, where the initialization that
    it names is too cheap to matter, and its padding is a copy that grows with the file. The author's
    throughputs were taken on Windows with memory tracing on, and either may add a cost that another machine
    lacks.
KM11:
  test: >-
    A picture of eight colours is encrypted at each key length. Under ECB, the share of 16-byte blocks that repeat must
    be the same as in the picture, and above zero. Under CBC no block may repeat. Nothing is timed. The claim follows
    from the definitions of the modes, so it is not counted.
  tolerance: >-
    There is none, since the blocks are counted exactly.
