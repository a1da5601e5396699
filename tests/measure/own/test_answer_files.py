"""`add_library(known_answers=...)`: files in the format of NIST's lightweight contest.

pyca's ChaCha20-Poly1305 makes the answers.
"""

import itertools

import pytest
from c_libraries import IETF, IV, KEY, NAME, SODIUM, needs_sodium
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

import cipherbench as cb
from cipherbench.measure.own import answer_files

ANSWERS = [
    (KEY, IV, plaintext, aad, ChaCha20Poly1305(KEY).encrypt(IV, plaintext, aad))
    for plaintext, aad in itertools.product([b"", b"\0\1\2", bytes(range(32))], repeat=2)
]


def text_of(answers):
    return "".join(
        "Count = {}\nKey = {}\nNonce = {}\nPT = {}\nAD = {}\nCT = {}\n\n".format(
            count, *(part.hex().upper() for part in answer)
        )
        for count, answer in enumerate(answers, start=1)
    )


CLEAN = text_of(ANSWERS)


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "LWC_AEAD_KAT_256_96.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", " \t\n"),
        CLEAN.replace("\n\n", "\n").rstrip(),
        CLEAN.replace(" = ", "=").lower(),
        "# Made by genkat_aead.c\n\n" + CLEAN,
    ],
    ids=["clean", "BOM", "CRLF", "CR", "trailing blanks", "no blank lines", "lower case", "comment"],
)
def test_every_answer_is_read_however_the_file_was_saved(saved, content):
    answers = answer_files.read(saved(content)).answers.values()
    found = [(each.key, each.iv, each.plaintext, each.aad or b"", each.ciphertext) for each in answers]
    assert found == ANSWERS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("utf-16"), "not text in UTF-8"),
        ("", "holds no known answer"),
        (CLEAN[: CLEAN.rindex("CT")], r"Count = 9 \(line 57\) has no CT"),
        (CLEAN.rstrip()[:-1], "CT of Count = 9 .* is not whole bytes"),
        (CLEAN.rstrip()[:-2], "Count = 9 .* a tag of 32, 12 and 15 bytes"),
        ("Count = 1\nMsg = 00\nMD = 11\n", "line 2 is not one of"),
        (text_of([(KEY[:16], *ANSWERS[0][1:])]), f"16, 12 and 16 bytes. Those of {NAME} have 32, 12 and 16"),
    ],
    ids=["UTF-16", "empty", "cut at a line", "cut in a byte", "cut in a tag", "a hash", "another cipher"],
)
def test_a_faulty_file_is_refused_before_the_library_is_loaded(saved, content, message):
    with pytest.raises(ValueError, match=message):
        cb.add_library("mine", NAME, "no library", known_answers=saved(content))


def test_a_cut_file_defines_no_cipher(saved):
    with pytest.raises(ValueError, match=r"Count = 9 \(line 57\) has .* 15 bytes"):
        cb.add_library("mine", "new", "no library", known_answers=saved(CLEAN.rstrip()[:-2]))


@needs_sodium
def test_a_wrong_answer_in_the_middle_is_named(saved):
    *start, ciphertext = ANSWERS[4]
    answers = [*ANSWERS[:4], (*start, ciphertext[::-1]), *ANSWERS[5:]]
    with pytest.raises(cb.VerificationError, match=r"LWC_AEAD_KAT_256_96.txt, Count = 5 \(line 29\)"):
        cb.add_library("mine", NAME, SODIUM, prefix=IETF, known_answers=saved(text_of(answers)))
    assert "mine" not in cb.backends()


@needs_sodium
def test_a_file_defines_a_cipher_that_the_package_lacks(saved, capsys):
    cb.add_library("mine", "new", SODIUM, prefix=IETF, known_answers=saved(CLEAN))
    assert "every known answer in LWC_AEAD_KAT_256_96.txt (9)" in capsys.readouterr().out
    expected = ChaCha20Poly1305(KEY[::-1]).encrypt(IV, b"not in the file", None)
    assert cb.Cipher("new", KEY[::-1]).encrypt(b"not in the file", iv=IV) == expected
    samples = cb.benchmark("new", sizes=64, timers="native", repeats=1, progress=False)
    assert list(samples["backend"]) == ["mine"] * 2
