"""Compiling the survey's kernels on two cores before it starts, which halves the wait at first use.

One process goes through the ciphers forwards, and another backwards. Each finds in the cache what the other
has compiled, so they share the work evenly, whichever kernels are missing.
"""

import functools
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress

from cipherbench.crypto import cipher_names
from cipherbench.crypto.backends import registry
from cipherbench.crypto.cipher import Cipher
from cipherbench.measure import worker
from cipherbench.measure.progress import progress_bar
from cipherbench.measure.system.availability import why_untimeable
from cipherbench.measure.system.cores import usable_cores


def compile_ahead(ciphers: Sequence[str], show_progress: bool) -> None:
    if usable_cores() < 2:
        return
    # The thread must not keep the program alive after Ctrl-C. Its worker ends when the program does.
    backwards = threading.Thread(target=_compile_unseen, args=(ciphers[::-1],), daemon=True)
    backwards.start()
    with progress_bar(len(ciphers), show_progress) as bar:
        bar.leave = False
        bar.set_description_str("Compiling our kernels")
        for _ in worker.iterate(functools.partial(_compile, ciphers)):
            bar.update()
    backwards.join()


def _compile_unseen(ciphers: Sequence[str]) -> None:
    with suppress(Exception):  # The other process meets the same error, and reports it.
        list(worker.iterate(functools.partial(_compile, ciphers)))


def _compile(ciphers: Sequence[str]) -> Iterator[str]:
    """Yield each cipher once its kernels are ready. Verification also needs the one that decrypts."""
    ours = [name for name in ("numba-scalar", "numba-simd") if not why_untimeable(name)]
    for cipher in ciphers:
        [spec] = cipher_names.parse(cipher)
        for backend in ours:
            if registry.offers(backend, (spec,)):
                Cipher(cipher, spec.known_answer.key, backend=backend).prepare().prepare("decrypt")
        yield cipher
