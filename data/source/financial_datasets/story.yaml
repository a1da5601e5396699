# The written findings. docs/your-paper.md explains the placeholders.
found: >-
  AES-GCM is the fastest of the five {FD1 holds}, and DES and Blowfish are the slowest {FD7 holds}. But the
  size of AES's lead belongs to the library: on the closest file, it beat ChaCha20 by {lead_alone} times with
  PyCryptodome alone, and by {lead_mixed} times if AES came from the library cryptography.

  AES needs the least memory only in that second line-up {FD5 depends}. Whether RC6 is a close second turns on
  the library too, and on whose RC6 it is {FD6 depends}.
why: >-
  No common library has all five ciphers, so the paper most likely compared several programs, and it names none.
  PyCryptodome copies each result once more than cryptography does, which alone gives the paper's gap in
  memory. Its negative CPU use and its memory of 0 MB reappear here if a gauge is read before and after the
  work, and the two readings are subtracted.
reasons:
  FD1: >-
    It has the processor's AES instructions. On the closest file, it led ChaCha20 by {lead_alone} times in one
    line-up of libraries, and {lead_mixed} times in the other.
  FD5: One library makes a copy of each result that the other does not. Within one library, the ciphers tie.
  FD7: Both work on blocks of 8 bytes by table lookups, and the processor has no instructions for either.
conclusion: >-
  The paper's choice of AES-256-GCM is sound, and for a better reason than speed: it is the only one of the
  five that notices when a record has been changed. The places behind it say more about five implementations
  than about five ciphers. Our fastest DES ran {des_at_best} times as fast as the library's.

  To compare ciphers, take them from one library or name each one's source. Read memory as the peak of a fresh
  process, and CPU use as process time, since a difference between two readings of a gauge measures neither.
figure:
  run: zen-5-2
  table: headline
  caption: AES leads, and the rest follow the code
  unit: MiB/s of encryption
  columns:
    the paper: The paper, on 1,200 MB
    as published: PyCryptodome and our scalar RC6, on 1,200 MB
    at its best: The fastest code for each, on 100 MB
  rows: {AES: aes-256-gcm, RC6: rc6-256-ctr, ChaCha20: chacha20, Blowfish: blowfish-128-ctr, DES: des-ctr}
numbers:
  lead_alone: {claim: FD1, reading: with PyCryptodome alone}
  lead_mixed: {claim: FD1, reading: with AES from cryptography}
  des_at_best: {table: headline, row: DES, column: at its best, over_column: as published}
