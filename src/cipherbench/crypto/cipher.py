"""`Cipher`: the one interface to every back end."""

import functools
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self, overload

from cipherbench.crypto import catalog, cipher_names
from cipherbench.crypto.backends import registry
from cipherbench.crypto.backends.contract import Guard
from cipherbench.crypto.batches import short_lists
from cipherbench.crypto.buffers import Buffer
from cipherbench.crypto.messages.arguments import checked_key, one_for_each_stage
from cipherbench.crypto.messages.door import Door
from cipherbench.crypto.messages.keyed import KeyedCipher
from cipherbench.crypto.messages.layout import layout_for

if TYPE_CHECKING:
    from cipherbench.crypto.batches.batch_door import BatchDoor

OPERATIONS = ("encrypt", "decrypt")


class Cipher:
    """A cipher under one key, on one back end. Each call is one whole message and leaves no state behind.

    `name` is one of `ciphers()`, or several joined by `+` for a cascade, which takes a list of keys.
    Without `backend`, a library is used if one has the cipher. Up to `threads` CPU threads work on a
    long message. `padding` is `"pkcs7"` or None, and matters only to modes that need whole blocks.
    """

    def __init__(
        self,
        name: str,
        key: Buffer | Sequence[Buffer],
        *,
        backend: str | None = None,
        threads: int = 1,
        padding: str | None = "pkcs7",
    ) -> None:
        self._specs = cipher_names.parse(name)
        self._keys = list(map(checked_key, self._specs, one_for_each_stage(key, "key", self._specs)))
        if padding not in ("pkcs7", None):
            raise ValueError(f"padding must be 'pkcs7' or None; got {padding!r}.")
        self.padding = padding
        self.threads = positive_count(threads, "threads")
        self.backend = registry.choose(backend, self._specs, self._keys)

        layout = layout_for(self._specs, padding is not None)
        self.name = layout.name
        self._keyed = KeyedCipher(layout, self._keys, self.backend, self.threads)
        self._encrypt_guard: Guard | None = None
        self._decrypt_guard: Guard | None = None

    def __getstate__(self) -> dict[str, Any]:
        """Round keys, kernels and a library's objects are not pickled. The copy makes its own."""
        public = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        return public | {"_keys": self._keys}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        Cipher.__init__(
            self, self.name, self._keys, backend=self.backend, threads=self.threads, padding=self.padding
        )

    @property
    def unsafe(self) -> bool:
        """Whether a stage is unsafe for real data.

        That is DES, 3DES, Blowfish, RC4, ECB, a cipher that the user added, or any with a key under 128 bits.
        """
        has_short_key = any(len(key) < catalog.FULL_KEY for key in self._keys)
        return has_short_key or not all(spec.safe for spec in self._specs)

    def __repr__(self) -> str:
        warning = ", unsafe for real data" if self.unsafe else ""
        options = f"threads={self.threads}, padding={self.padding!r}"
        return f"<Cipher {self.name} on {self.backend}, {options}{warning}>"

    @overload
    def encrypt(self, data: Buffer, *, iv: Any = None, aad: Any = None, out: None = None) -> bytes: ...
    @overload
    def encrypt(self, data: Buffer, *, iv: Any = None, aad: Any = None, out: Buffer) -> memoryview: ...
    def encrypt(
        self, data: Buffer, *, iv: Any = None, aad: Any = None, out: Any = None
    ) -> bytes | memoryview:
        """Encrypt the raw bytes of a buffer that is contiguous and in row order.

        `iv` is a block, a nonce or a tweak, as `docs/api.md` lists. A nonce must never repeat under one key.
        An authenticated cipher authenticates `aad` too, and appends its tag. A cascade takes a list of IVs,
        with None for a stage that has none.

        The result is new `bytes` or, given `out`, a view of the part of `out` that was written.
        `out` may be `data` itself. On `numba-cuda`, both may be arrays on the GPU, and so is the result then.
        """
        guard = self._encrypt_guard or self._guard(decrypt=False)
        result = guard(data, iv, aad, out)
        if result is not None:
            return result
        return self._door.run(data, iv, aad, out, decrypt=False)

    @overload
    def decrypt(self, data: Buffer, *, iv: Any = None, aad: Any = None, out: None = None) -> bytes: ...
    @overload
    def decrypt(self, data: Buffer, *, iv: Any = None, aad: Any = None, out: Buffer) -> memoryview: ...
    def decrypt(
        self, data: Buffer, *, iv: Any = None, aad: Any = None, out: Any = None
    ) -> bytes | memoryview:
        """Undo `encrypt`, with the same `iv` and `aad`. Bad padding or a bad tag raises `DecryptionError`."""
        guard = self._decrypt_guard or self._guard(decrypt=True)
        result = guard(data, iv, aad, out)
        if result is not None:
            return result
        return self._door.run(data, iv, aad, out, decrypt=True)

    def encrypt_many(self, messages: Any, *, ivs: Any = None, aads: Any = None, out: Any = None) -> Any:
        """Encrypt many messages, each with its own IV and `aad`. This is a faster loop over `encrypt`.

        An array has a message in each row, and gives a 2-D array of `uint8`. A list of buffers gives a list
        of `bytes`. `out` is an array with a row for each result, and may be `messages` itself.
        """
        return self._run_many(messages, ivs, aads, out, decrypt=False)

    def decrypt_many(self, messages: Any, *, ivs: Any = None, aads: Any = None, out: Any = None) -> Any:
        """Undo `encrypt_many`. If any fail, `DecryptionError` has their `indices`, and none is released."""
        return self._run_many(messages, ivs, aads, out, decrypt=True)

    def prepare(self, operation: str = "encrypt") -> Self:
        """Run the key schedule for one direction now, and compile its kernel, rather than on first use."""
        decrypt = check_operation(operation) == "decrypt"
        self._door.path(decrypt).schedule_keys()
        return self

    def _guard(self, decrypt: bool) -> Guard:
        """One direction's guard, which is made on first use."""
        if decrypt:
            guard = self._decrypt_guard = self._decrypt_guard or self._keyed.guard(decrypt)
        else:
            guard = self._encrypt_guard = self._encrypt_guard or self._keyed.guard(decrypt)
        return guard

    def _run_many(self, messages: Any, ivs: Any, aads: Any, out: Any, decrypt: bool) -> Any:
        if out is None and short_lists.is_short_list(messages, self._keyed):
            results = short_lists.run(self._guard(decrypt), messages, ivs, aads)
            if results is not None:
                return results
        return self._batch_door.run(messages, ivs, aads, out, decrypt)

    @functools.cached_property
    def _door(self) -> Door:
        """It is made on first use, since a guard may take every call that this object ever gets."""
        return Door(self._keyed)

    @functools.cached_property
    def _batch_door(self) -> "BatchDoor":
        from cipherbench.crypto.batches.batch_door import BatchDoor  # A single message must not load NumPy.

        return BatchDoor(self._door)


def check_operation(name: str) -> str:
    """Return the name if it is one of `OPERATIONS`, and raise `ValueError` otherwise."""
    if name not in OPERATIONS:
        raise ValueError(f"Unknown operation {name!r}. The operations are {', '.join(OPERATIONS)}.")
    return name


def positive_count(value: Any, role: str) -> int:
    """The value as an `int` of 1 or more. `role` names it in an error."""
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < 1:
        raise ValueError(f"{role} must be a whole number, 1 or more; got {value!r}.")
    return operator.index(value)
