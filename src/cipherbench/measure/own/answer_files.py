"""Reading and checking a file of known answers in the format of NIST's lightweight cryptography contest.

Such a file, as `LWC_AEAD_KAT_128_128.txt`, has a paragraph for each answer. The values are in hexadecimal,
and `CT` ends in the tag:

    Count = 1
    Key = 000102030405060708090A0B0C0D0E0F
    Nonce = 101112131415161718191A1B1C1D1E1F
    PT =
    AD =
    CT = 4F9C278211BEC9316BF68F46EE8B2EC6
"""

import os
from pathlib import Path
from typing import NamedTuple

from cipherbench.crypto.catalog import KnownAnswer, Spec
from cipherbench.measure.verify.verification import check_known_answer

_FIELDS = {name.lower(): name for name in ("Count", "Key", "Nonce", "PT", "AD", "CT")}


class AnswerFile(NamedTuple):
    name: str
    answers: dict[str, KnownAnswer]
    """Each by the words that say where it stands in the file."""

    @property
    def longest(self) -> KnownAnswer:
        """The answer that a new cipher is defined by, since it uses the most of the cipher's code.

        It must have the sizes of the first, or a file that was cut short would define a shorter tag.
        """
        answers = list(self.answers.values())
        whole = [answer for answer in answers if _sizes(answer) == _sizes(answers[0])]
        return max(whole, key=lambda answer: len(answer.plaintext) + len(answer.aad or b""))

    def require_sizes_of(self, spec: Spec) -> None:
        """Refuse a file that is for another cipher, as far as the sizes of key, nonce and tag can tell."""
        wanted = spec.algorithm.key_size, spec.iv_size, spec.mode.tag_size
        for place, answer in self.answers.items():
            found = _sizes(answer)
            if found != wanted:
                raise ValueError(
                    f"In {self.name}, {place} has a key, a nonce and a tag of {_listed(found)} bytes. "
                    f"Those of {spec.name} have {_listed(wanted)}."
                )

    def check(self, spec: Spec, backend: str) -> None:
        """Raise `VerificationError` unless the back end gives every answer, in both directions."""
        for place, answer in self.answers.items():
            check_known_answer(spec, backend, answer, source=f"{self.name}, {place}")


def _sizes(answer: KnownAnswer) -> tuple[int, int, int]:
    """Those of the key, the nonce and the tag."""
    return len(answer.key), len(answer.iv or b""), len(answer.ciphertext) - len(answer.plaintext)


def _listed(sizes: tuple[int, int, int]) -> str:
    return "{}, {} and {}".format(*sizes)


def read(path: str | os.PathLike[str]) -> AnswerFile:
    """Read every answer of a file. Anything that is not understood is an error that names its line."""
    if not isinstance(path, str | os.PathLike):
        raise ValueError(
            f"known_answers is the path of a file; got {path!r}. For one answer, use known_answer."
        )
    file = Path(path).expanduser()
    try:
        text = file.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{file} is not text in UTF-8. Save it again as that.") from None

    paragraphs: list[tuple[int, dict[str, str]]] = []
    for number, line in enumerate(text.split("\n"), start=1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        name, equals, value = (part.strip() for part in line.partition("="))
        field = _FIELDS.get(name.lower())
        if not (field and equals):
            raise ValueError(
                f"In {file}, line {number} is not one of {', '.join(_FIELDS.values())}, followed by '=' "
                f"and a value; got {line.strip()[:40]!r}."
            )
        if not paragraphs or field == "Count" or field in paragraphs[-1][1]:
            paragraphs.append((number, {}))
        paragraphs[-1][1][field] = value
    if not paragraphs:
        raise ValueError(f"{file} holds no known answer.")
    return AnswerFile(file.name, {_place(*each): _answer(file, *each) for each in paragraphs})


def _place(line: int, fields: dict[str, str]) -> str:
    return f"Count = {fields['Count']} (line {line})" if "Count" in fields else f"line {line}"


def _answer(file: Path, line: int, fields: dict[str, str]) -> KnownAnswer:
    values = {}
    for field in list(_FIELDS.values())[1:]:
        if field not in fields:
            raise ValueError(f"In {file}, the answer at {_place(line, fields)} has no {field}.")
        try:
            values[field] = bytes.fromhex(fields[field])
        except ValueError:
            raise ValueError(
                f"In {file}, the {field} of {_place(line, fields)} is not whole bytes in hexadecimal."
            ) from None
    if not values["Key"] or len(values["CT"]) <= len(values["PT"]):
        raise ValueError(
            f"In {file}, the answer at {_place(line, fields)} needs a Key, and a CT that is longer than "
            "its PT by the tag."
        )
    return KnownAnswer(
        values["Key"], values["Nonce"] or None, values["PT"], values["CT"], values["AD"] or None
    )
