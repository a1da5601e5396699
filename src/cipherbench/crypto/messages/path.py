"""The path of a message from the door to the back end. It is chosen once for each direction of a `Cipher`."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Sequence

from cipherbench.crypto.buffers import Buffer, fill_bytes
from cipherbench.crypto.messages.arguments import Aads, room_in
from cipherbench.crypto.messages.in_parts import InParts
from cipherbench.crypto.messages.keyed import KeyedCipher
from cipherbench.crypto.messages.rollback import Rollback
from cipherbench.crypto.messages.tail import wrong_tag
from cipherbench.crypto.padding import padding_for, padding_length


def choose_path(cipher: KeyedCipher, decrypt: bool) -> "MessagePath":
    """The path for every message of this cipher in one direction."""
    specs = cipher.layout.specs
    if len(specs) == 1:
        return OneStage(cipher, decrypt)
    if all(map(cipher.backend.in_parts, specs)):
        return AllStagesAtOnce(cipher, decrypt)
    return StageByStage(cipher, decrypt)


class MessagePath(ABC):
    """One direction of a cipher. Its arguments have passed the door, so it checks none of them again."""

    works_in_place = True
    """Whether a message can be overwritten by its result, and still be restored if the call fails."""

    def __init__(self, cipher: KeyedCipher, decrypt: bool) -> None:
        self.cipher = cipher
        self.decrypt = decrypt

    @functools.cached_property
    def in_parts(self) -> InParts:
        """The way for a message that goes as a body and a tail."""
        return InParts(self.cipher, self.decrypt)

    @abstractmethod
    def run(
        self, source: Buffer, target: memoryview, ivs: Sequence[bytes], aads: Aads, in_place: Rollback | None
    ) -> int:
        """Write the result to the start of `target`, and return its length.

        `in_place` is given if `target` starts where `source` does, to record how to restore the message.
        Otherwise the two share no memory.
        """

    def run_to_bytes(self, source: Buffer, most: int, ivs: Sequence[bytes], aads: Aads) -> bytes:
        """Return the result, which has at most `most` bytes."""
        return fill_bytes(most, lambda target: self.run(source, target, ivs, aads, None))

    @abstractmethod
    def schedule_keys(self) -> None:
        """Run every key schedule now, rather than during the first message."""


class OneStage(MessagePath):
    """A cipher that is not a cascade. A message takes one call to the back end, unless it is a long one."""

    def __init__(self, cipher: KeyedCipher, decrypt: bool) -> None:
        super().__init__(cipher, decrypt)
        [limits] = cipher.layout.limits
        traits = cipher.backend.TRAITS
        self._spec = limits.spec
        self._padded_block = limits.padded_block
        self._prepared = cipher.prepared(0, decrypt)
        self._takes_parts = cipher.backend.in_parts(limits.spec)

        # In place, a library's one-shot call would lose a ciphertext whose tag is wrong.
        self._one_call_in_place = not limits.tag_size or traits.restores_after_wrong_tag
        self.works_in_place = self._one_call_in_place or self._takes_parts

        self._longest_call = traits.longest_call
        self._longest = cipher.longest_on_one_thread()
        """The longest message that goes in one call. Any longer one goes in parts."""
        if self._takes_parts and limits.padded_block:  # One call would need a padded copy of the message.
            self._longest = min(
                self._longest, traits.longest_call - limits.padded_block, traits.worth_copying
            )

    def run(
        self, source: Buffer, target: memoryview, ivs: Sequence[bytes], aads: Aads, in_place: Rollback | None
    ) -> int:
        if self._is_long(source, aads[0]) or (in_place and not self._one_call_in_place):
            return self.in_parts.run(source, target, ivs, aads, in_place)
        if self._padded_block:
            if self.decrypt:
                plaintext = self._decrypt_and_unpad(source, ivs[0])
                room_in(target, len(plaintext), len(plaintext))[:] = plaintext
                return len(plaintext)
            source = self._padded(source)
        if not self._prepared.run(source, target, ivs[0], aads[0]):
            raise wrong_tag(self._spec)
        return len(target)

    def run_to_bytes(self, source: Buffer, most: int, ivs: Sequence[bytes], aads: Aads) -> bytes:
        if self._is_long(source, aads[0]):
            return super().run_to_bytes(source, most, ivs, aads)
        if self._padded_block:
            if self.decrypt:
                return self._decrypt_and_unpad(source, ivs[0]).tobytes()
            source = self._padded(source)
        result = self._prepared.run_to_bytes(source, ivs[0], aads[0])
        if result is None:
            raise wrong_tag(self._spec)
        return result

    def schedule_keys(self) -> None:
        self.cipher.schedule_key(0, self.decrypt)

    def _is_long(self, source: Buffer, aad: Buffer | None) -> bool:
        """Whether the message goes in parts. Raises `ValueError` if it would have to, and cannot."""
        if len(source) <= self._longest and (aad is None or len(aad) <= self._longest_call):
            return False
        if not self._takes_parts:
            raise ValueError(
                f"{self.cipher.backend_name} takes at most {self._longest_call:,} bytes "
                f"of {self._spec.name}; got {max(len(source), len(aad or b'')):,}."
            )
        return True

    def _padded(self, source: Buffer) -> bytes:
        return b"".join((source, padding_for(len(source), self._padded_block)))

    def _decrypt_and_unpad(self, source: Buffer, iv: bytes) -> memoryview:
        """The plaintext is made in a buffer of its own, so that the padding never reaches `out`."""
        padded = self._prepared.run_to_bytes(source, iv, None) or b""
        return memoryview(padded)[: -padding_length(padded, self._padded_block, self._spec.name)]


class AllStagesAtOnce(MessagePath):
    """A cascade whose stages all take a message in parts, so that it needs no buffer between them."""

    def run(
        self, source: Buffer, target: memoryview, ivs: Sequence[bytes], aads: Aads, in_place: Rollback | None
    ) -> int:
        return self.in_parts.run(source, target, ivs, aads, in_place)

    def schedule_keys(self) -> None:
        if self.in_parts.fused is None:  # Otherwise they ran when the cascade was prepared.
            for stage in self.cipher.layout.order(self.decrypt):
                self.cipher.schedule_key(stage, self.decrypt)


class StageByStage(MessagePath):
    """A cascade with a stage that takes only whole messages. Each stage makes a result of its own."""

    def __init__(self, cipher: KeyedCipher, decrypt: bool) -> None:
        super().__init__(cipher, decrypt)
        self._layout = cipher.layout
        self.paths = [OneStage(stage, decrypt) for stage in cipher.each_stage_alone]

    def run(
        self, source: Buffer, target: memoryview, ivs: Sequence[bytes], aads: Aads, in_place: Rollback | None
    ) -> int:
        result = self.run_to_bytes(source, len(target), ivs, aads)
        room_in(target, len(result), len(result))[:] = result
        return len(result)

    def run_to_bytes(self, source: Buffer, most: int, ivs: Sequence[bytes], aads: Aads) -> bytes:
        for stage in self._layout.order(self.decrypt):
            _, most = self._layout.limits[stage].result_sizes(len(source), ivs[stage], self.decrypt)
            source = self.paths[stage].run_to_bytes(source, most, [ivs[stage]], [aads[stage]])
        return bytes(source)

    def schedule_keys(self) -> None:
        for path in self.paths:
            path.schedule_keys()
