# How each claim is tested, and why. The report shows these under the claim.
AP1:
  test: >-
    The time of the slowest environment is more than 1.10 times that of the fastest, either in memory or on a
    file of 1 GB. In memory, C#, Visual Basic and Java each encrypt a block of 16 bytes 1,000,000 times in a
    chain, in which each output is the next input. On the file, C#, Visual Basic and the openssl command take
    part. The claim is judged with one cipher object for the whole chain, and with a new one for each block.
    The second chain is shorter: 100,000 blocks in a full run, and at least 10,000.
  tolerance: >-
    The paper says only that the environments do not all perform the same, and gives no number. A tenth is
    taken as the least difference that a user would care about.
AP2:
  test: >-
    CUDA takes less time, by a factor of more than 1.05, than C#, Visual Basic and Java for a block of the chain
    in memory, and also than C#, Visual Basic and the openssl command on more than half of the files of 1 to
    10 GB. The languages keep one cipher object for 1,000,000 blocks. CUDA runs the same loop for at least
    10,000 blocks, with a launch and both transfers for each. Files of 1, 2 and 10 GB and of one size between
    count as the paper's sizes.
  tolerance: >-
    The abstract calls CUDA the best without restriction, so it must lead in both of the paper's experiments.
    A majority of the files is enough. The factor of 1.05 is what "faster" means in every study.
  authors_side: >-
    The paper ran an existing CUDA program against processors that had no AES instructions, and does not say
    what work that program did. If it encrypted many independent blocks at once, a lead in memory is
    plausible. The conclusion is also more cautious than the abstract, and speaks of a small advantage. Our
    launches come from Python, which costs more than from C, so variants give CUDA the chain inside one
    kernel, and 1,000,000 independent blocks. CUDA can lead on those blocks, and also on the chain in one
    kernel if the languages make a cipher object for each block. So the failure in memory rests on our reading
    of CUDA's work, which is the loop that the paper describes. But to be the best overall CUDA must also lead
    on files, and the paper itself finds it ahead on only two of its ten.
AP3:
  test: >-
    For a block of the chain in memory, Visual Basic takes between 1.05 and 1.5 times as long as CUDA, and C# and
    Java each take more than twice as long. CUDA makes a launch and both transfers for each of at least 10,000
    blocks. The languages are judged with one cipher object for 1,000,000 blocks, and with a new one for each
    of at least 10,000. CUDA keeps its key under both readings. Variants give CUDA the chain inside one kernel,
    and 1,000,000 independent blocks.
  tolerance: >-
    The paper has CUDA a little faster than Visual Basic and much faster than the other two, in a figure that
    the available text lacks. We take a little to be 5% to 50%, and much to be more than a factor of 2.
  authors_side: >-
    If the paper's programs made a cipher object for each block, and its CUDA program ran many blocks in one
    launch, CUDA could well have been ahead of all three, and the variants show that case. But the claim also
    needs Visual Basic to be clearly faster than C#. Both call the same library, and the paper itself calls
    them similar (AP7). A choice that slows both, or that speeds up CUDA, cannot open a gap between them.
AP4:
  test: >-
    On files of 1 and 2 GB, C#, Visual Basic and the openssl command each take more than 1.05 times as long as
    CUDA. On every file from 3 to 10 GB, at least one of them takes less than 1.05 times as long. Each reads,
    encrypts and writes in chunks of 1 MiB, and the time includes the flush to the disk. Files of 1, 2 and
    10 GB and of one size between count as the paper's sizes.
  tolerance: >-
    The paper names the two sizes at which CUDA won, and no margin. The factor of 1.05 is what "faster" means in
    every study.
  authors_side: >-
    The paper reports what one computer did, and itself calls that result inconclusive. Its processor had no
    AES instructions, so a GPU had more to gain, and its memory of about 2 GB may be why the lead ended at that
    size. It does not put the result down to that computer, though, so we test it as a statement about CUDA.
    A failure says that the pattern does not carry over, and not that the paper measured wrongly.
AP5:
  test: >-
    On every file from 1 to 10 GB, reading and writing take more than 50% of CUDA's whole time. The loop keeps a
    clock on each of the two, and writing includes the flush to the disk. Files of 1, 2 and 10 GB and of one
    size between count as the paper's sizes. Variants put the same test to C# and Visual Basic.
  tolerance: >-
    The paper blames the disk for CUDA's times on files, and gives no share. Above one half, the disk costs
    more than everything else together.
  authors_side: >-
    The paper used a hard disk of 7,200 rpm, and today's storage is many times as fast. A smaller share on such
    storage would not show that the paper was wrong about its own.
AP6:
  test: >-
    For a block of the chain in memory, Java takes more than 1.05 times as long as C#, and as Visual Basic. Each
    sample is the first pass of a new process. The paper does not say whether the cipher object is made once or
    for each block, so both are judged: the first over 1,000,000 blocks, and the second over 100,000 in a full
    run, and at least 10,000. Variants with one cipher object take a later, warmed pass, and turn off the
    processor's AES instructions.
  tolerance: >-
    The paper says that Java usually needed more time, and gives no factor. The factor of 1.05 is what "slower"
    means in every study.
  authors_side: >-
    The paper's loop hands a buffer to an encrypting function and nothing else, so that function may well have
    made its cipher object on every call. It also ran Java 6 and .NET 3.5 on Windows, while today's .NET on
    Linux calls another library for each block. But its text fits one cipher object as well, which is how such
    a loop is usually written. Where the two readings disagree, our choice would decide the verdict, so the
    claim neither holds nor fails.
AP7:
  test: >-
    For a block of the chain of 1,000,000 in memory, the slower of C# and Visual Basic takes less than 1.25 times
    as long as the faster. Each keeps one cipher object, and is timed on the first pass of a new process.
    Variants take a warmed pass, turn off the AES instructions, and make a new cipher object for each block.
  tolerance: >-
    The paper calls the two similar, with no big differences. That is a factor of 1.25 in every study.
AP8:
  test: >-
    The paper puts this order down to OpenSSL's use of an NTFS disk, which it reached from a live CD, so no other
    machine can test it. An analogue, which is not counted, asks that on files of 1 and 100 MB C# is faster
    than Visual Basic, and Visual Basic than the openssl command, each by a factor of more than 1.05. As in the
    paper, the languages read their own clocks, and openssl is timed as a whole process.
  tolerance: >-
    The paper gives an order and no margin. The factor of 1.05 is what "faster" means in every study.
AP9:
  test: >-
    A straight line is fitted to the logarithm of the time against that of the size, over all ten files from
    1 to 10 GB. Its slope lies between 0.9 and 1.1, for the openssl command on the CPU and for CUDA on the GPU.
    A run without a GPU judges the first half alone. In a run whose files start below 1 GB, the time of the
    smallest file is first taken off, since the cost of starting would bend the line.
  tolerance: >-
    A time in proportion to the size has a slope of 1. The paper judged its chart by eye, so the bounds allow
    ten times the size to take from about 8 to 12.6 times as long.
  authors_side: >-
    AES does the same work for every block, so the cipher's own time is in proportion to the size. A bend comes
    from the storage, for example from a cache that holds the smaller files. The claim is about the whole time
    of a file, though, so the storage counts here as it did in the paper.
AP10:
  test: >-
    The paper puts this down to the scheduler of Windows XP, so no other machine can test it. An analogue, which
    is not counted, asks that C# takes more than 1.05 times as long as Visual Basic and as the openssl command,
    by the geometric mean over the files of 7 to 10 GB.
  tolerance: >-
    The paper gives an order and no margin. The factor of 1.05 is what "slower" means in every study.
AP11:
  test: >-
    The paper says this of its Pentium 4, so no other machine can test it. An analogue, which is not counted,
    divides the time of C# by that of Visual Basic. The geometric mean must be below 0.95 over the files of 1 to
    5 GB, and between 0.95 and 1.05 over those of 6 to 10 GB.
  tolerance: >-
    The paper speaks of a slight advantage and then of almost identical times. One bound of 5% parts the two,
    so that no result is both a lead and a tie.
AP12:
  test: >-
    The paper says this of its Pentium 4, so no other machine can test it. An analogue, which is not counted,
    asks that the time of the openssl command is within 10% of that of Visual Basic, by the geometric mean over
    the files of 1 to 9 GB, and that a gigabyte takes it over 20% longer at 10 GB than at 9 GB.
  tolerance: >-
    The paper gives no numbers. We take 10% for almost the same behaviour, and twice that for an unexpected rise.
AP13:
  test: >-
    The fastest environment on the CPU is not the same in all tests: the chain in memory, the files of 1 and
    100 MB, and the ten files of 1 to 10 GB. Only C# and Visual Basic take part in all of them, so each of the two
    must be beaten in at least one, by a factor of more than 1.05. The chain is judged with one cipher object,
    and with a new one for each block. The claim rests on the same differences as AP1, so it is not counted.
  tolerance: >-
    The paper says that each environment was beaten somewhere, and gives no margin. The factor of 1.05 is what
    "faster" means in every study.
AP14:
  test: >-
    The paper says this of its Core 2 Quad with mirrored disks, so no other machine can test it. An analogue,
    which is not counted, has Visual Basic encrypt a file of 1 GB on two kinds of storage of one machine, such as
    a disk and a RAM disk. The slower must take more than 1.25 times as long. It needs the setting
    second_storage.
  tolerance: >-
    The paper gives no number. Beyond a factor of 1.25, two times no longer count as alike in any study.
AP15:
  test: >-
    The paper says this of its Atom N270, so no other machine can test it. An analogue, which is not counted,
    needs runs of two machines or more. On the weakest, a block of the chain must take more than 1.05 times as
    long as on each other, in C#, Visual Basic and Java. The weakest is the one on which this project's
    scalar AES is slowest, so that the outcome does not choose it.
  tolerance: >-
    The paper gives an order and no margin. The factor of 1.05 is what "slower" means in every study.
AP16:
  test: >-
    C# and Visual Basic each take more than 1.05 times as long to encrypt a file of 1 GB as to encrypt as many
    bytes in memory, both in chunks of 1 MiB. The claim is a remark of the paper's introduction and none of
    its results, so it is not counted.
  tolerance: >-
    The paper expects the disk to add time, and does not say how much. The factor of 1.05 is what "slower" means
    in every study.
