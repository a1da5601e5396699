# What each claim's test is, why it has those bounds, and the best case for the paper where it does not hold.
# "The CPU" is PyCryptodome 3.21.0 on one thread. "The GPU" is this project's CUDA kernels on the same host.
ML1:
  test: >-
    AES-128 and DES, both in ECB mode, encrypt and decrypt 1, 10, 100, 1,000, 10,000 and 50,000 images of
    3,072 bytes each. In all twelve comparisons, DES must take more than 1.05 times as long as AES. The CPU
    is PyCryptodome 3.21.0 on one thread. The GPU is our own kernels, timed with the copies to the card and
    back. Each platform gets a verdict, and the claim must hold on each that the run has.
  tolerance: >-
    The paper claims the lead for every case and gives it no size. So every case is tested, and any lead of
    more than 5% counts, which is what "faster" means in every study here.
  authors_side: >-
    The paper's own tables show the lead in every cell, and it is the CPU that runs the library which the
    paper names. On the GPU, our kernels spend most of their time waiting for the copies, which are the same
    for both ciphers. Slower kernels could show a lead that ours hide. A tie there says only that the lead
    does not carry over to every GPU program, which is why the finding gives each platform apart. The copies
    stay in the timer because the paper's images begin and end in the host's memory.
ML2:
  test: >-
    A fresh process encrypts 10,000 images, and another 50,000. We read how far the call raises the peak
    memory of its process. At both sizes, DES must add more than 1.05 times what AES adds. This is judged on
    the CPU and, if the run has one, on the GPU with our own kernels.
  tolerance: >-
    The paper gives no size for the gap, so any gap of more than 5% counts. We leave out what the process
    held before the call, which makes a real gap easier to see. Smaller messages are left out because their
    buffers are close to the resolution of the reading.
  authors_side: >-
    The paper's CPU tables do show less memory for AES, 915 MB against 1,032 MB at 50,000 images. But those
    are readings of a whole process that also held TensorFlow and the data set, and they move by over 100 MB
    between messages of under 1 MB. Its GPU tables show the opposite order at all six sizes. Both ciphers
    need the same buffers, and their keys and tables take only kilobytes.
ML3:
  test: >-
    The speed-up is the time that PyCryptodome 3.21.0 takes to encrypt 50,000 images with AES on one thread,
    divided by the time of our GPU kernel on the same host, with both copies. It must be above 1.05. A
    variant, which is not counted, asks for the paper's factor of 8.13 within 25%, which is 6.1 to 10.2. The
    paper's own tables are held to that factor.
  tolerance: >-
    The paper's factor compares two different computers, and it does not say what code ran on the GPU. Our
    factor belongs to our kernel, the card and the host. So only the direction is counted, with the usual
    margin of 5%.
ML4:
  test: >-
    The speed-up is the time that PyCryptodome 3.21.0 takes to encrypt 50,000 images with DES on one thread,
    divided by the time of our GPU kernel on the same host, with both copies. It must be above 1.05. A
    variant, which is not counted, asks for the paper's factor of 3.08 within 25%, which is 2.3 to 3.9. The
    paper's own tables are held to that factor.
  tolerance: >-
    The paper does not say what code ran on the GPU, so a factor would judge our kernel and not the paper.
    Only the direction is counted, with the usual margin of 5%.
ML5:
  test: >-
    The cascade encrypts 50,000 images with DES and then with AES. The speed-up is its time in PyCryptodome
    3.21.0 on one thread, divided by the time of our GPU cascade, which runs both stages on one trip to the
    card. It must be above 1.05. A variant, which is not counted, asks for the paper's factor of 6.68 within
    25%, which is 5.0 to 8.4. The paper's own tables are held to that factor.
  tolerance: >-
    The paper does not say what code ran on the GPU, so a factor would judge our cascade and not the paper.
    Only the direction is counted, with the usual margin of 5%. The paper's own tables give 0.44 at this
    size, which is a slowdown.
ML6:
  test: >-
    The speed-ups of ML3, ML4 and ML5 are compared, at 50,000 images. Those of AES and of the cascade must
    each be more than 1.05 times that of DES. The GPU's kernels and its cascade are ours.
  tolerance: >-
    The claim is an order, so any gap of more than 5% counts. The paper's factors of 8.13, 6.68 and 3.08 are
    much further apart than that.
  authors_side: >-
    The three factors that the paper quotes are in this order, and its tables agree for AES against DES. The
    order also depends on the GPU code, and a GPU program with a very slow DES would give it. So a failure
    shows that the order is not a property of DES, and not that the paper misread its clock. The verdict
    stands because DES is the cipher that the CPU runs without special instructions, so it has the most to
    gain, and because in the paper's tables it is the cascade that gains least.
ML7:
  test: >-
    AES, DES and the cascade each encrypt 1, 10, 100, 1,000, 10,000 and 50,000 images. In all 18 cases, the
    CPU must take more than 1.05 times as long as the GPU. The GPU's time is that of our kernels with both
    copies, and without starting CUDA or compiling. The finding names the largest size at which the GPU does
    not clearly win with all three.
  tolerance: >-
    The paper's conclusion claims the lead for all scenarios, and its figures begin at one image. So every
    case is tested, with the usual margin of 5%.
  authors_side: >-
    The paper recommends the GPU mainly for large data, and ML3 to ML5 give it credit for that. Our package
    also adds its own set-up to each call on the GPU, and leaner code would win at a somewhat smaller size.
    But any GPU program pays for two copies and a launch, while one image is only 192 blocks of AES. The
    paper's lead on small inputs comes from CPU times of 0.8 s to 10 s for a single image, which cannot be
    the cipher's. Its own tables also have the GPU losing with the cascade at 50,000 images.
ML8:
  test: >-
    A fresh process encrypts 50,000 images, once with PyCryptodome 3.21.0 and once with our GPU kernels. We
    read the peak of the whole process in the host's memory. For each of AES, DES and the cascade, the peak
    with the GPU must be between 0.55 and 0.75 of that without it. The card's own buffers are listed apart.
    A variant, which is not counted, compares only the memory that the call adds.
  tolerance: >-
    A saving of 35% is a ratio of 0.65, and we allow ten points either way. The whole process is read
    because that is what the paper's tool, memory_profiler, reports.
  authors_side: >-
    Our GPU process holds CUDA and Numba's compiler, and our CPU process holds neither. That fixed cost is
    ours, and the call alone can save even more than the paper claims, since PyCryptodome 3.21.0 copies its
    result once more. The abstract could also mean the card's own memory, of which our buffers take little.
    But the call's saving belongs to a library and not to the card, and any GPU program must load a driver.
    The paper's own tables show more memory on the GPU in all 15 cells that can be compared, by factors of
    1.14 to 2.35.
ML9:
  test: >-
    The cascade must take more than 1.05 times as long as AES to encrypt 100, 1,000, 10,000 and 50,000
    images. At 50,000 images, its call must also add more than 1.05 times as much memory. On both platforms
    the cascade is two calls, DES and then AES. The GPU's kernels are ours. A saved run that lacks the GPU's
    cascade in two calls is judged on the CPU alone. Our GPU cascade in one call is a variant.
  tolerance: >-
    The paper gives no size for either cost, so any gap of more than 5% counts. Our cascade in one call is
    not counted, because we built it to share its copies and its buffer between the stages. The paper
    describes encrypting the data and then encrypting the result again.
ML10:
  test: >-
    The cascade runs DES and AES, so it is the slowest by construction, and the claim is not scored. We check
    that its time for 50,000 images is between 0.9 and 1.1 of the sum of DES and AES, each timed alone. On
    both platforms the cascade is two calls, and the GPU's kernels are ours. A saved run that lacks the GPU's
    cascade in two calls is judged on the CPU alone. The paper's own tables are tested for the order itself,
    with a margin of 5%.
  tolerance: >-
    The cascade's lead over DES is one pass of AES, which can be as little as 1% and so lies inside the usual
    margin. The sum can be tested, and 10% either way allows for noise and for the extra buffer. Our GPU
    cascade in one call is only a variant, since it makes one trip to the card where the sum has two.
ML11:
  test: >-
    The cascade's time to encrypt 50,000 images must be below 0.95 of the time of DES alone. This is judged
    on the CPU and, if the run has one, on the GPU. There the cascade is ours, and runs both stages on one
    trip to the card, which is the form most favourable to the claim.
  tolerance: >-
    The paper says that the cascade's time rises much less than that of DES, and its tables give ratios of
    0.51 on the GPU and 0.08 on the CPU at this size. We ask only for a gap of 5%.
  authors_side: >-
    The sentence describes the paper's tables correctly. It could also mean that the cascade's time is
    multiplied by less as the images grow. The paper's GPU table shows that from 1,000 images on (14-fold
    against 25-fold for DES), though not from one image (300-fold against 37-fold). We test the time that is
    added. The cascade does all the work of DES and then more, so it cannot add less, and the paper's
    conclusion itself calls it the slowest.
ML12:
  test: >-
    On the CPU, encrypting 1 image must take more than 1.05 times as long as encrypting 50,000, for each of
    AES, DES and the cascade. A variant, which is not counted, asks the same of the time per image.
  tolerance: >-
    The paper gives a fall from 6.4512 s to 0.8456 s for AES. We ask only for a fall of 5% between the two
    ends.
  authors_side: >-
    The paper speaks of the efficiency of batches, and may have had the time per image in mind. That is a
    reasonable claim, and the variant tests it. But the text gives total times for one image and for 50,000,
    and they are those of its own table in reverse order. Its tables of AES and DES rise with the count.
ML13:
  test: >-
    The time of AES to decrypt is divided by its time to encrypt, as a geometric mean over 1,000, 10,000 and
    50,000 images. The ratio must be between 1.02 and 1.20. This is judged on the CPU and, if the run has
    one, on the GPU with our own kernels.
  tolerance: >-
    The bounds cover the ratios in the paper's table of AES on the CPU, which run from 1.02 to 1.16. The
    usual margin of 5% would be too much to ask of a gap that the paper calls slight.
  authors_side: >-
    The paper also calls the gap negligible and the two directions balanced, and a tie agrees with that.
    Software without the processor's AES instructions can well be slower to decrypt. But the paper says that
    decryption is always the slower, and puts that down to the algorithm. In its own GPU table, decryption is
    the faster at four of six sizes. A failure here means only that any gap is under 2%, which is less than in
    any row of the paper's CPU table.
ML14:
  test: >-
    Our AES kernel encrypts 1,000 and 50,000 images on the GPU, with both copies in the timer. Fifty times
    the images must take less than 0.95 × 50 times as long.
  tolerance: >-
    The paper says only that the growth is not linear, and its table has a factor of 8.05 for these sizes.
    Any growth that is more than 5% short of proportion counts.
ML15:
  test: >-
    For AES, DES and the cascade, the memory that one encryption adds must rise by a factor of more than 1.05
    from 1,000 to 10,000 images, and again to 50,000. This is judged on the CPU and, if the run has one, on
    the GPU with our own kernels. The claim is not scored, since a result is as large as its message.
  tolerance: >-
    The paper gives no rate of growth, so any rise of more than 5% counts. Smaller messages are left out
    because their buffers are close to the resolution of the reading.
ML16:
  test: >-
    The paper seems to have read the load of its whole computer, which has 20 hardware threads. One busy
    thread would be 5% of that, so the figures cannot be tested on another machine. A variant splits 50,000
    images over all of this machine's cores, and reads the share of them that is kept busy. It asks for
    78.2% with AES, 89.6% with DES and 85.3% with the cascade, each within 15 points.
  tolerance: >-
    The paper's figures seem to be readings at one instant, and its other readings of the same kind vary
    widely. Fifteen points either way still tell a heavy load from a light one.
ML17:
  test: >-
    AES, DES and the cascade each encrypt 50,000 images on the CPU and on the GPU. Each of the other five
    must take more than 1.05 times as long as AES on the GPU. The GPU's kernels and its cascade are ours, and
    both copies are in the timer.
  tolerance: >-
    The claim is an order, so any lead of more than 5% counts.
  authors_side: >-
    The paper's tables support the claim, and AES on the GPU is a sound choice even where it only ties for
    first place. With our kernels the copies take most of the time, so the three ciphers come close together
    on the GPU, and slower kernels could set them apart. A tie therefore says that AES is not the fastest in
    every GPU program, and not that another configuration is better.
