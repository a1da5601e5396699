"""Check that a short message's time is the cipher's, and not that of our timers. This needs a C compiler.

Each timer of ours takes turns with a loop that shares no code with it: `native` with the C loops of
packets.c, and `cipher` with `timeit`. The cycles are held against the published latency of an AES round.
"""

import ctypes
import functools
import math
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path
from typing import Any

import pandas as pd
import report
from Crypto.Cipher import AES, ChaCha20_Poly1305
from cryptography.hazmat.primitives.ciphers import aead
from llvmlite.binding import get_host_cpu_name
from targets import Check, above, all_of, below

import cipherbench as cb
from cipherbench.crypto.backends import registry
from cipherbench.crypto.buffers import address
from cipherbench.crypto.kernels.native import crypto_aead
from cipherbench.crypto.kernels.native.adapters import compile_adapter
from cipherbench.crypto.kernels.native.loop import Row, Table
from cipherbench.measure.case import Case
from cipherbench.measure.statistics.case_times import median_cycles, median_time
from cipherbench.measure.statistics.estimate import Estimate, median
from cipherbench.measure.system import machine
from cipherbench.measure.timing import Reading, timed
from cipherbench.sizes import KiB, format_size

CIPHERS = ["aes-256-gcm", "chacha20-poly1305"]
SIZES = [16, 64, 256, 1500, 4 * KiB, 16 * KiB]
AAD_SIZE, TAG_SIZE = 13, 16
C_LIBRARIES = ("libcrypto", "libsodium", "libgcrypt")
"""Those that packets.c has loops for."""
METHOD: dict[str, Any] = {"processes": 8, "repeats": 4, "progress": False}
ROUND_LATENCY = {"znver": 4, "skylake": 4, "cascadelake": 4, "icelake": 3, "haswell": 7, "broadwell": 7}
"""The cycles of one `aesenc`, by the start of LLVM's name for a processor, as uops.info lists them."""
AES_ROUNDS = {"aes-128-cbc": 10, "aes-256-cbc": 14}


def compile_loops(folder: Path) -> str:
    """Link packets.c to the very files that the back ends have loaded."""
    flags = []
    for name in C_LIBRARIES:
        path = Path(registry.load(name).library.path)
        flags += [str(path), f"-Wl,-rpath,{path.parent}"] if path.is_absolute() else [f"-l:{path}"]
    loops = str(folder / "packets.so")
    source = Path(__file__).with_name("packets.c")
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", "-o", loops, source, *flags], check=True)
    return loops


def c_loop(loops: str, case: Case, source: memoryview, out: memoryview) -> cb.Trial:
    library, decrypts = ctypes.CDLL(loops), case.operation == "decrypt"
    size = len(source) - TAG_SIZE if decrypts else len(source)
    buffers = case.keys[0], case.ivs[0], case.aad, source, out
    fields = (*map(address, map(memoryview, buffers)), AAD_SIZE, size, "gcm" in case.cipher, decrypts, 0)
    message = (ctypes.c_int64 * len(fields))(*fields)  # This is its `struct message`.
    library[f"{case.backend}_start"](message)
    run = library[f"{case.backend}_loop"]

    def result(failures: int) -> memoryview:
        if failures:
            raise cb.VerificationError(f"The C loop failed on {failures:,} messages of {case}.")
        return buffers[-1][: size if decrypts else size + TAG_SIZE]

    return cb.Trial(
        loop=lambda calls: timed(lambda: run(message, ctypes.c_long(calls)), calls), output=result
    )


def plain_call(case: Case, source: memoryview, out: memoryview) -> cb.Trial:
    """Time the call as its library's manual has it, with `timeit`, in whose loop every name is a local."""
    [key], [iv], is_gcm = case.keys, case.ivs, "gcm" in case.cipher
    target = bytearray(len(source) + TAG_SIZE)
    names = {"key": key, "iv": iv, "aad": case.aad, "data": bytes(source), "out": target}
    if case.backend == "openssl":
        names["cipher"] = (aead.AESGCM if is_gcm else aead.ChaCha20Poly1305)(key)
        statement = "cipher.encrypt_into(iv, data, aad, out)"
    elif case.backend == "pycryptodome":
        names |= {"module": AES if is_gcm else ChaCha20_Poly1305, "body": memoryview(target)[:-TAG_SIZE]}
        new = "module.new(key, module.MODE_GCM, nonce=iv)" if is_gcm else "module.new(key=key, nonce=iv)"
        statement = f"cipher = {new}; cipher.update(aad); cipher.encrypt(data, body); "
        statement += f"out[-{TAG_SIZE}:] = cipher.digest()"
    else:
        names["cipher"] = cb.Cipher(case.cipher, key, backend=case.backend)
        statement = "cipher.encrypt(data, iv=iv, aad=aad, out=out)"
    timer = timeit.Timer(statement, f"{', '.join(names)} = values", globals={"values": list(names.values())})

    def loop(calls: int) -> Reading:
        target[:] = bytes(len(target))
        return timed(lambda: timer.timeit(calls), calls)._replace(returned=target)

    return cb.Trial(loop=loop)


def in_pairs(samples: pd.DataFrame, ours: str, theirs: str) -> dict[str, tuple[Estimate, Estimate]]:
    """For each case, its time under our timer and under the other."""
    pairs = {}
    for (cipher, backend, operation, size), rows in samples.groupby(
        ["cipher", "backend", "operation", "bytes"], sort=False
    ):
        label = f"{cipher} on {backend}, {operation}, {format_size(size)}"
        pairs[label] = median_time(rows[rows["timer"] == ours]), median_time(rows[rows["timer"] == theirs])
    return pairs


def native_against_c(loops: str) -> dict[str, Check]:
    timers = ["native", cb.Timer("C loop", functools.partial(c_loop, loops), uses_out=True)]
    samples = cb.benchmark(CIPHERS, C_LIBRARIES, SIZES, timers=timers, aad=AAD_SIZE, **METHOD)
    at_most, at_least = {}, {}
    for label, (native, in_c) in in_pairs(samples, "native", "C loop").items():
        allowed = max(0.1, 5e-9 / in_c.value)
        at_most[label] = below(native / in_c, 1 + allowed)
        at_least[label] = above(native / in_c, 1 - allowed)
    return {
        "`native` over a C loop: at most 10% or 5 ns more": all_of(at_most),
        "`native` over a C loop: at most 10% or 5 ns less": all_of(at_least),
    }


def _do_nothing(message: int) -> bool:
    return True


def empty_loop(loops: str) -> dict[str, Check]:
    """The loop with its change of the nonce: first by itself, and then on its way to an empty C function."""
    library, calls = ctypes.CDLL(loops), 2_000_000
    nothing = ctypes.cast(library.nothing, ctypes.c_void_p).value or 0
    row = Row(crypto_aead.state(nothing, bytes(32)), bytes(64), bytes(80), bytes(12), changes=("iv", 0))
    runs = [
        Table(compile_adapter("an empty adapter", _do_nothing), [row]).run,
        Table(crypto_aead.for_a_message(decrypt=False), [row]).run,
        lambda calls: library.nothing_loop(ctypes.c_void_p(nothing), ctypes.c_long(calls)),
    ]
    rounds = [[timed(functools.partial(run, calls), calls).seconds * 1e9 for run in runs] for _ in range(30)]
    return {
        "The empty loop: at most 3 ns": below(median(empty for empty, _, _ in rounds), 3),
        "`native` on an empty C function: at most 5 ns more than a C loop": below(
            median(native - in_c for _, native, in_c in rounds), 5
        ),
    }


def cipher_against_timeit() -> dict[str, Check]:
    backends = ["numba-simd", "openssl", "pycryptodome", *C_LIBRARIES]
    timers = ["cipher", cb.Timer("timeit", plain_call)]
    samples = cb.benchmark(
        CIPHERS, backends, [16, 1500, 16 * KiB], operations="encrypt", timers=timers, aad=AAD_SIZE, **METHOD
    )
    pairs = in_pairs(samples, "cipher", "timeit")
    checks = {label: below(ours / plain, 1.1) for label, (ours, plain) in pairs.items()}
    return {"`cipher` over the plain call from Python: at most 1.1": all_of(checks)}


def cycles_against_latency() -> dict[str, Check]:
    """In CBC encryption each round waits for the last, so the fastest code takes just their latency.

    The difference between two lengths leaves out what a message costs at its start and its end.
    """
    name, short, long = get_host_cpu_name(), 4 * KiB, 16 * KiB
    latency = next((cycles for start, cycles in ROUND_LATENCY.items() if name.startswith(start)), math.nan)
    backends = ["numba-simd", "libcrypto", "libgcrypt"]
    samples = cb.benchmark(
        AES_ROUNDS, backends, [short, long], operations="encrypt", timers="native", **METHOD
    )
    at_most, at_least = {}, {}
    for cipher, rounds in AES_ROUNDS.items():
        per_byte = {}
        for backend, rows in samples[samples["cipher"] == cipher].groupby("backend"):
            few, many = (median_cycles(rows[rows["bytes"] == size]) for size in (short, long))
            per_byte[backend] = (many - few) / (long - short)
        fastest = min(per_byte, key=lambda backend: per_byte[backend].value)
        ratio = per_byte[fastest] / (rounds * latency / 16)
        if math.isnan(latency):
            ratio = Estimate.unavailable(f"the latency of a round on {name} is not listed")
        label = f"{cipher} on {fastest}, {per_byte[fastest].value:.3f} cycles a byte"
        at_most[label], at_least[label] = below(ratio, 1.05), above(ratio, 0.95)
    return {
        "Cycles of AES-CBC over the latency of its rounds: at most 1.05": all_of(at_most),
        "Cycles of AES-CBC over the latency of its rounds: at least 0.95": all_of(at_least),
    }


def main() -> int:
    arguments = report.parser(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as folder:
        loops = compile_loops(Path(folder))
        checks = native_against_c(loops) | empty_loop(loops)
    checks |= cipher_against_timeit() | cycles_against_latency()
    versions = ", ".join(registry.load(name).describe()["library"] for name in C_LIBRARIES)
    text = f"On {machine.record()['processor']}, with {versions}:\n\n{report.judged(checks)}"
    report.publish({"packets": text}, arguments.update_docs, report.PAGE)
    return report.exit_status(checks.values())


if __name__ == "__main__":
    sys.exit(main())
