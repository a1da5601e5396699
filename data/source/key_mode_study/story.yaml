# The written findings. docs/your-paper.md explains the placeholders.
found: >-
  ECB was faster than CBC in every run, but the paper's factor of four belongs to a machine and its memory
  {KM1 depends}. On 1,000 MB, it was {reused_lead} if the process reused its memory, and as low as {fresh_lead}
  if each buffer came fresh from the operating system.

  With reused memory, the paper's other two findings hold: the three key lengths of AES lie within a factor of
  {key_lengths}, and RC4 and ChaCha20 within {streams}. With fresh pages our virtual machine was too erratic to
  decide the one {KM3 is inconclusive} or the other {KM5 is inconclusive}.
why: >-
  ECB can encrypt many blocks at once, while each block of CBC waits for the one before. But the author's timer
  also pads, copies and allocates. For ECB, that makes the call take {with_copies} times as long as the cipher
  alone, and fresh pages add far more. Those costs fall on both modes, so the dearer memory is, the smaller
  the lead.
reasons:
  KM1: >-
    ECB always led. Its factor was {reused_lead} with reused memory, and as low as {fresh_lead} with fresh
    pages, whose cost falls on both modes.
  KM3: It holds with reused memory, to within a factor of {key_lengths}. With fresh pages, noise left it undecided.
  KM5: >-
    With reused memory and the paper's library, it holds to within a factor of {streams}. With fresh pages,
    noise left it undecided.
conclusion: >-
  The paper's directions are right wherever we could decide them: ECB beats CBC, and a longer key costs little.
  Its factors describe one laptop, one allocator and one release of a library. Today's release of that library
  runs ChaCha20 {chacha_today} times as fast, and RC4 {rc4_today} times.

  ECB's speed is no reason to use it, since it shows the patterns in a message. Modes such as GCM encrypt their
  blocks side by side too, hide the patterns, and notice a change.
figure:
  run: zen-5-3
  table: seconds
  caption: ECB's lead depends on the memory
  unit: Seconds to encrypt 1,000 MB
  columns:
    the paper, 1,000 MiB: The paper
    with reused memory, 1,000 MiB: Its method, with reused memory
    with fresh pages, 1,000 MiB: Its method, with fresh pages
  rows: {AES-256-ECB: aes-256-ecb, AES-256-CBC: aes-256-cbc, RC4-256: rc4-256, ChaCha20: chacha20}
numbers:
  reused_lead: {claim: KM1, reading: with reused memory}
  fresh_lead: {claim: KM1, reading: with fresh pages}
  key_lengths: {claim: KM3, reading: with reused memory}
  streams: {claim: KM5, reading: with reused memory}
  with_copies: {table: where_the_time_goes, row: "100 MiB, AES-256-ECB", column: all, over_column: cipher}
  chacha_today: {table: since_the_paper, row: ChaCha20, column: times as fast today}
  rc4_today: {table: since_the_paper, row: RC4-256, column: times as fast today}
