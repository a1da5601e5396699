"""Race AES-GCM and ChaCha20-Poly1305 on the GPU: one long message, batches, and from pinned memory.

Every time includes the tags. Every output is first compared with a library's, and what is wrong is not timed.
The status is 1 if a target is surely missed.
"""

import argparse
import functools
import random
import sys
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import gpu_limits
import numpy as np
import report
from gpu_race import (
    NO_KERNEL,
    Entrant,
    Secret,
    Speeds,
    Timing,
    is_an_h100,
    over_its_limit,
    race,
    show,
    start,
    verified_call,
)
from targets import Check, above, all_of, below

import cipherbench as cb
from cipherbench.crypto.backends import cuda, registry
from cipherbench.crypto.backends.contract import Step
from cipherbench.crypto.cipher import OPERATIONS
from cipherbench.crypto.kernels.cuda import gcm
from cipherbench.datasets import IMAGE_BYTES
from cipherbench.measure import inputs
from cipherbench.measure.timing import wall_clock
from cipherbench.measure.verify.verification import require_equal
from cipherbench.sizes import format_size, parse_size

GCM, CHACHA, CTR = "aes-128-gcm", "chacha20-poly1305", "aes-128-ctr"
ON_AN_H100 = {f"{GCM}, by {gcm.TABLES}": 500, f"{GCM}, by {gcm.CLMAD}": 730, CHACHA: 1000}
"""The least GB/s for one long message."""
ONE, IMAGES = "one message", "images"


class Contender(NamedTuple):
    cipher: str
    ghash_method: str | None = None

    def __str__(self) -> str:
        return f"{self.cipher}, by {self.ghash_method}" if self.ghash_method else self.cipher


class Messages(NamedTuple):
    """Rows of one length under one key, with a nonce for each, and what a library makes of them."""

    secret: Secret
    nonces: Any
    plaintexts: Any
    ciphertexts: Any

    @classmethod
    def of(cls, cipher: str, count: int, size: int) -> "Messages":
        secret = Secret.of(cipher)
        nonces = random.Random(count).randbytes(count * secret.spec.iv_size)
        nonce_rows = np.frombuffer(nonces, np.uint8).reshape(count, -1)
        plaintexts = inputs.random_bytes(count * size).load().reshape(count, size)
        ciphertexts = cb.Cipher(cipher, secret.key).encrypt_many(plaintexts, ivs=nonce_rows)
        return cls(secret, nonce_rows, plaintexts, ciphertexts)

    def given_and_expected(self, operation: str) -> tuple[Any, Any]:
        pair = self.plaintexts, self.ciphertexts
        return pair if operation == "encrypt" else pair[::-1]


def contenders() -> list[Contender]:
    """GCM has an entry for each method of GHASH that this GPU can run. CTR is here for its batches."""
    from cipherbench.crypto.backends.cuda import ghash_choice

    methods = [method for method in gcm.METHODS if ghash_choice.obstacle(method) is None]
    return [*(Contender(GCM, method) for method in methods), Contender(CHACHA), Contender(CTR)]


def kernels_alone(contender: Contender, messages: Messages, operation: str, loops: int) -> Timing:
    given, expected = messages.given_and_expected(operation)
    step = Step.of(messages.secret.spec, messages.secret.key, operation == "decrypt")
    resident = cuda.resident_rows(step, given, messages.nonces, None, contender.ghash_method)
    resident.run()
    require_equal(resident.result(), expected.reshape(-1), f"{contender} disagrees with the library")
    return lambda: resident.seconds(loops) / loops


def whole_call(messages: Messages) -> Timing:
    """`decrypt_many` on arrays that stay on the card, with Python's part and the verdict on the tags."""
    from numba import cuda as numba_cuda

    cipher = cb.Cipher(messages.secret.spec.name, messages.secret.key, backend=registry.GPU)
    given, nonces = numba_cuda.to_device(messages.ciphertexts), numba_cuda.to_device(messages.nonces)
    out = numba_cuda.to_device(np.zeros_like(messages.plaintexts))
    call = functools.partial(cipher.decrypt_many, given, ivs=nonces, out=out)
    call()
    require_equal(out.copy_to_host().reshape(-1), messages.plaintexts.reshape(-1), "decrypt_many is wrong")
    return lambda: wall_clock(call, 1).seconds


def on_the_card(contender: Contender, arguments: argparse.Namespace) -> dict[str, Speeds]:
    """The speeds for each shape of batch, under the labels "encrypt" and "decrypt"."""
    from cipherbench.crypto.backends.cuda import ghash_choice

    shapes = {ONE: (1, arguments.size), IMAGES: (arguments.images, IMAGE_BYTES)}
    shapes |= {f"chunks of {format_size(size)}": (arguments.size // size, size) for size in arguments.chunks}
    speeds = {}
    for shape, (count, size) in shapes.items():
        messages = Messages.of(contender.cipher, count, size)
        entrants: dict[str, Entrant] = {
            f"{contender}, {operation}": functools.partial(
                kernels_alone, contender, messages, operation, arguments.loops
            )
            for operation in OPERATIONS
        }
        if contender.ghash_method in (None, ghash_choice.method()):
            entrants[f"{contender}, decrypt_many from Python"] = functools.partial(whole_call, messages)
        results = race(entrants, count * size, arguments.rounds, arguments.leave_out)
        show(results, f"{shape}, {format_size(count * size)} on the card")
        speeds[shape] = {label.removeprefix(f"{contender}, "): result for label, result in results.items()}
    return speeds


def from_pinned_memory(size: int, chunk_size: int, rounds: int, wrong: Collection[str]) -> Speeds:
    from cipherbench.crypto.backends.cuda import device

    with device.current():
        room = size + 16 * (size // chunk_size)  # A batch has a tag for each chunk.
        pinned_out = device.allocate_pinned(room)

    def entrant(label: str, messages: Messages, operation: str) -> Timing:
        given, expected = messages.given_and_expected(operation)
        with device.current():
            pinned = device.allocate_pinned(given.size).reshape(given.shape)
        pinned[:], out = given, pinned_out[: expected.size]
        cipher = cb.Cipher(messages.secret.spec.name, messages.secret.key, backend=registry.GPU)
        call = functools.partial(getattr(cipher, f"{operation}_many"), pinned, ivs=messages.nonces, out=out)
        if len(given) == 1:
            call = functools.partial(getattr(cipher, operation), pinned, iv=messages.nonces[0], out=out)
        return verified_call(label, call, out, expected.reshape(-1))

    def copies_alone() -> Timing:
        with device.current():
            pinned = device.allocate_pinned(size)
        pinned[:] = inputs.random_bytes(size).load()
        call = functools.partial(
            registry.load(registry.GPU).prepare_cascade([]), pinned, pinned_out[:size], []
        )
        return verified_call(NO_KERNEL, call, pinned_out[:size], pinned)

    entrants: dict[str, Entrant] = {NO_KERNEL: copies_alone}
    for cipher in GCM, CHACHA:
        one, many = Messages.of(cipher, 1, size), Messages.of(cipher, size // chunk_size, chunk_size)
        calls = {f"{cipher}, {operation}": (one, operation) for operation in OPERATIONS}
        calls[f"{cipher}, decrypt chunks of {format_size(chunk_size)}"] = many, "decrypt"
        entrants |= {label: functools.partial(entrant, label, *call) for label, call in calls.items()}
    return race(entrants, size, rounds, wrong)


def targets(on_card: Mapping[str, Mapping[str, Speeds]], on_host: Speeds) -> dict[str, Check]:
    checks, chunks, images, decryption = {}, {}, {}, {}
    for name, shapes in on_card.items():
        one = shapes[ONE]["encrypt"]
        if name in ON_AN_H100 and is_an_h100():
            checks[f"{name} in GB/s: above {ON_AN_H100[name]:,}"] = above(one.speed, ON_AN_H100[name])
        if name in gpu_limits.WORK and name != CTR:
            target, share = over_its_limit(name, one)
            checks[f"{target}: above 0.7"] = above(share, 0.7)
        for shape, speeds in shapes.items():
            label, speed = f"{name}, {shape}", speeds["encrypt"].speed
            decryption[label] = below(speed / speeds["decrypt"].speed, 1.25)
            if shape == IMAGES:
                images[label] = above(speed / one.speed, 0.5)
            elif shape != ONE:
                chunks[label] = above(speed / one.speed, 0.8)

    copies = on_host[NO_KERNEL].speed
    pinned = {label: above(each.speed / copies, 0.9) for label, each in on_host.items() if label != NO_KERNEL}
    return checks | {
        "A batch of chunks, over one message: above 0.8": all_of(chunks),
        "A batch of images, over one message: above 0.5": all_of(images),
        "The time to decrypt, over that to encrypt: below 1.25": all_of(decryption),
        f"From pinned memory, over {NO_KERNEL}: above 0.9": all_of(pinned),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    chunk_sizes = list(map(parse_size, ["64 KiB", "2 MiB"]))
    parser.add_argument("--chunks", type=parse_size, nargs="+", default=chunk_sizes, help="sizes in a batch")
    parser.add_argument("--images", type=int, default=50_000, help="how many are in that batch")
    parser.set_defaults(host_size="512 MiB")  # Each of seven entrants pins so much.
    arguments = start(parser)
    if arguments.images < 1 or any(
        not size or arguments.size % size or arguments.host_size % size for size in arguments.chunks
    ):
        parser.error("each of --chunks must divide --size and --host-size, and --images must be at least 1")

    on_card = {str(contender): on_the_card(contender, arguments) for contender in contenders()}
    on_host = from_pinned_memory(
        arguments.host_size, arguments.chunks[-1], arguments.rounds, arguments.leave_out
    )
    show(on_host, f"{format_size(arguments.host_size)} in pinned memory")
    checks = targets(on_card, on_host)
    print(report.judged(checks))
    return report.exit_status(checks.values())


if __name__ == "__main__":
    sys.exit(main())
