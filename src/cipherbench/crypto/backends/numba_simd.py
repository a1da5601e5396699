"""The back end `numba-simd`: the fastest code that the processor allows.

That means AES instructions, bitslicing, vector lanes or interleaved blocks, depending on the cipher.
"""

import ctypes
import functools
from collections.abc import Callable

import numpy as np

from cipherbench.crypto.backends.contract import (
    Backend,
    Batch,
    BatchFunction,
    Column,
    Guard,
    Native,
    Prepared,
    Step,
    Stream,
    Traits,
)
from cipherbench.crypto.buffers import Buffer
from cipherbench.crypto.catalog import AEAD, GCM, XTS, Spec
from cipherbench.crypto.kernels import compiler, guard
from cipherbench.crypto.kernels.compiler import Kernel, address_of
from cipherbench.crypto.kernels.native import our_kernels
from cipherbench.crypto.kernels.simd import jobs, library, many
from cipherbench.crypto.kernels.simd.instructions import HAS_AES
from cipherbench.crypto.kernels.words import Array
from cipherbench.crypto.limits import Limits

JOBS_AT_ONCE = 4096
"""A batch is handed to the kernels as tables of so many jobs, each of which describes one message."""


class NumbaSimd(Backend):
    """Every processor has a code path, if only a slow one. `describe` says which is taken."""

    TRAITS = Traits(kernels=True, batches=True, restores_after_wrong_tag=True, on_vectors=library.FAMILIES)

    def offers(self, spec: Spec) -> bool:
        if spec.mode.name in (GCM.name, AEAD):
            return library.SEALING.get(_family(spec), False)
        if spec.mode.name == XTS.name:
            return HAS_AES
        return spec.algorithm.family in library.FAMILIES and (spec.mode.seekable or spec.mode.name == "cbc")

    def describe(self) -> dict[str, str]:
        techniques = {family: library.technique(family) for family in library.FAMILIES}
        return {"compiled for": compiler.target()[1], **techniques}

    def in_parts(self, spec: Spec) -> bool:
        return spec.mode.in_parts and not spec.mode.tag_size

    def has_native(self, spec: Spec, setup: bool) -> bool:
        return True

    def prepare(self, step: Step) -> Prepared:
        return _WithTag(step) if step.spec.mode.tag_size else _WithoutTag(step)

    def prepare_batch(self, step: Step) -> BatchFunction:
        return _Jobs(step).run


class _WithoutTag(Prepared):
    """A cipher that does not authenticate. Its kernel takes buffers."""

    def __init__(self, step: Step) -> None:
        super().__init__(step)
        self._round_keys = _round_keys(step)
        self._kernel = _kernel(step)

    def run(self, source: Buffer, target: memoryview, iv: bytes, aad: Buffer | None) -> bool:
        self._kernel(self._round_keys, source, target, bytearray(iv))
        return True

    def stream(self, iv: bytes, aad: Buffer | None) -> Stream:
        state = bytearray(iv)  # The kernel keeps the state of the message here.
        return Stream(lambda source, target: self._kernel(self._round_keys, source, target, state))

    def guard(self, padded: bool, longest: int) -> Guard:
        addresses = address_of(self._kernel), 0
        return _guard(self.step, self._round_keys, addresses, padded, longest)

    def native(self, setup: bool) -> Native:
        return _native(self.step, self._kernel, self._round_keys, setup)


class _WithTag(Prepared):
    """An authenticated cipher. Its kernel takes a table of jobs, which here has one row."""

    def __init__(self, step: Step) -> None:
        super().__init__(step)
        schedule, self._addresses = _code_with_tag(step.spec, step.decrypt)
        self._round_keys = schedule(step.key, step.decrypt)

    def run(self, source: Buffer, target: memoryview, iv: bytes, aad: Buffer | None) -> bool:
        return jobs.seal_one()(*self._addresses, self._round_keys, source, target, iv, aad or b"")

    def guard(self, padded: bool, longest: int) -> Guard:
        return _guard(self.step, self._round_keys, self._addresses, padded, longest)

    def native(self, setup: bool) -> Native:
        return _native(self.step, _sealing(self.step.spec, self.step.decrypt), self._round_keys, setup)


@functools.cache
def _code_with_tag(spec: Spec, decrypt: bool) -> tuple[compiler.Schedule, tuple[int, int]]:
    """The key schedule, and the addresses of the kernel and of the one that encrypts.

    After a wrong tag, the compiled code restores the ciphertext with that second kernel.
    """
    addresses = address_of(_sealing(spec, decrypt)), address_of(_sealing(spec, decrypt=False))
    return library.schedule(_family(spec)), addresses


def _native(step: Step, kernel: Kernel | jobs.Sealing, round_keys: Array, setup: bool) -> Native:
    mode, schedule = step.spec.mode, library.schedule(_family(step.spec))
    state = our_kernels.state(kernel, round_keys, schedule, inverse=step.decrypt, two_keys=mode.two_keys)
    for_a_key = our_kernels.for_a_key() if setup else 0
    return Native(our_kernels.for_a_message(has_tag=mode.tag_size > 0), state, for_a_key, owner=round_keys)


def _guard(step: Step, round_keys: Array, addresses: tuple[int, int], padded: bool, longest: int) -> Guard:
    kernel, undo = addresses
    rules = guard.rules(step.spec, step.decrypt, padded, longest, False)
    start = ctypes.addressof(ctypes.c_char.from_buffer(round_keys))  # NumPy's own ways take thrice as long.
    return guard.bound(rules, round_keys, kernel, undo, start, len(round_keys))


class _Jobs:
    """Runs batches under one key. Compiled code fills a table with a job for each message, and runs it."""

    def __init__(self, step: Step) -> None:
        self._step = step
        self._run_table = _table_kernel(step)
        self._fill_table = jobs.filler()

    def run(self, batch: Batch) -> list[int]:
        step, count = self._step, len(batch.sources)
        given = batch.sources, batch.targets, batch.ivs, batch.aads
        columns = tuple(_located(column, count) for column in given)
        if not isinstance(batch.targets, list) and not batch.targets.flags.writeable:
            raise ValueError("The targets of a batch must be writable.")
        limits = Limits(step.spec, batch.padded)
        lengths = (step.spec.iv_size, *limits.input_lengths(step.decrypt))
        may_fail = step.decrypt and (limits.padded_block or limits.tag_size)

        table = np.empty(min(count, JOBS_AT_ONCE), jobs.JOB)
        not_done: list[int] = []
        for first in range(0, count, JOBS_AT_ONCE):
            wanted = min(count - first, JOBS_AT_ONCE)
            # A message that does not fit the rules gets no job.
            filled = self._fill_table(table[:wanted], columns, first, lengths, limits.padded_block)
            self._run_table(table[:filled])
            if filled < wanted or may_fail:
                done = self._collect(table[:filled], batch)
                if len(done) < wanted:
                    not_done += np.setdiff1d(np.arange(first, first + wanted), done).tolist()
        return not_done

    def _collect(self, table: Array, batch: Batch) -> Array:
        """The positions of the jobs that succeeded. Results in a list are cut to their unpadded length."""
        sizes, positions = table["result"], table["position"]
        if not isinstance(batch.targets, list):
            return positions[sizes == batch.targets.shape[1]]
        succeeded = sizes != jobs.FAILED
        if batch.padded and self._step.decrypt:
            for position, size in zip(positions[succeeded].tolist(), sizes[succeeded].tolist(), strict=True):
                batch.targets[position] = batch.targets[position][:size]
        return positions[succeeded]


def _located(column: Column, count: int) -> jobs.Column:
    """Where a column lies in memory. Compiled code trusts these addresses, so the column is checked here."""
    if column is None:
        return 0, 0, 0
    if len(column) != count:
        raise ValueError(f"Each column of this batch must have {count} items; got {len(column)}.")
    if isinstance(column, list):
        return id(column), 0, jobs.LISTED
    if column.ndim != 2 or column.itemsize != 1 or (column.strides[1] != 1 and column[:1].size > 1):
        raise ValueError("An array in a batch must have contiguous rows of bytes.")
    return column.ctypes.data, column.strides[0], column.shape[1]


def _table_kernel(step: Step) -> Callable[[Array], None]:
    """The compiled function that runs a table of jobs under this step's key."""
    algorithm, mode, round_keys = step.spec.algorithm, step.spec.mode, _round_keys(step)
    if mode.tag_size:
        return functools.partial(_sealing(step.spec, step.decrypt), round_keys)
    for_one_message = address_of(_kernel(step))
    if mode.name not in many.MODES:
        loop = many.kernel(None)
        return lambda table: loop(round_keys, table, (for_one_message, 0, 0, 0))

    # Blocks of several messages fill the vector lanes together, and go through the kernel for ECB.
    family, key_size, block_size = algorithm.family, algorithm.key_size, algorithm.block_size
    encrypts_cbc = mode.name == "cbc" and not step.decrypt
    decrypts_cbc = mode.name == "cbc" and step.decrypt
    inlines_aes = (encrypts_cbc or mode.name == "ctr") and family == "aes" and HAS_AES
    loop = many.kernel(mode.name, decrypts_cbc, block_size, key_size if inlines_aes else 0)
    ecb = address_of(library.kernel(family, key_size, "ecb", step.decrypt))
    plan = functools.partial(many.plan, library.batch_size(family, key_size), block_size, encrypts_cbc)
    return lambda table: loop(round_keys, table, (for_one_message, ecb, *plan(len(table))))


def _family(spec: Spec) -> str:
    """The name of the cipher's module in `kernels/simd/`. GCM has one of its own."""
    return "gcm" if spec.mode.name == GCM.name else spec.algorithm.family


def _round_keys(step: Step) -> Array:
    schedule = library.schedule(_family(step.spec))
    if step.spec.mode.name == XTS.name:
        half = len(step.key) // 2
        data_key, tweak_key = step.key[:half], step.key[half:]
        return np.concatenate([schedule(data_key, step.decrypt), schedule(tweak_key, False)])
    return schedule(step.key, step.decrypt)


def _kernel(step: Step) -> Kernel:
    return library.kernel(_family(step.spec), step.spec.algorithm.key_size, step.spec.mode.name, step.decrypt)


def _sealing(spec: Spec, decrypt: bool) -> jobs.Sealing:
    """The kernel of an authenticated cipher. To *seal* a message is to encrypt it and append its tag."""
    return library.sealing(_family(spec), spec.algorithm.key_size, decrypt, spec.algorithm.degree)
