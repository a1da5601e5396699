"""What the package knows about each algorithm and mode, apart from how to compute it."""

import functools
import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

FULL_KEY = 16
"""A key of fewer bytes than this makes any cipher unsafe."""


class KnownAnswer(NamedTuple):
    """A test vector: a plaintext and the ciphertext that it must give."""

    key: bytes
    iv: bytes | None
    plaintext: bytes
    ciphertext: bytes
    aad: bytes | None = None


@dataclass(frozen=True)
class Algorithm:
    """A block cipher without its mode, a stream cipher, or an authenticated cipher. Sizes are in bytes."""

    name: str
    family: str
    key_size: int
    """The size of the key, or the default size if `other_key_sizes` allows several."""
    block_size: int
    standard: str
    safe: bool
    known_answer: tuple[str, ...] = ()
    """In hexadecimal: a key, a block and its encryption. A stream cipher has a key, an IV and keystream."""
    other_key_sizes: range = range(0)
    degree: int = 1
    """How many states AEGIS has side by side."""

    @functools.cached_property
    def key_sizes(self) -> range:
        return self.other_key_sizes or range(self.key_size, self.key_size + 1)


class Mode(NamedTuple):
    """A mode of operation. A cipher that needs none has a stand-in, which holds the same facts about it."""

    name: str
    standard: str
    safe: bool = True
    whole_blocks: bool = False
    """A message must be a whole number of blocks, and decryption uses the cipher's inverse."""
    self_inverse: bool = False
    """Decryption is the very same computation as encryption."""
    seekable: bool = False
    """Any part of a message can be processed without what comes before it."""
    in_parts: bool = True
    """A message can be given a part at a time, where a back end is willing."""
    tag_size: int = 0
    iv_size: int | None = None
    """The size of the IV, or None if it is one block."""
    counter_size: int = 0
    """The IV starts with a little-endian counter of so many bytes, which must not wrap."""
    two_keys: bool = False
    """The key is two of the algorithm's in a row, which must differ."""
    shortest: int = 0
    longest: int = sys.maxsize
    """The limits that the standard sets to a plaintext, in bytes."""


def _aes(bits: int, ciphertext: str) -> Algorithm:
    known_answer = (bytes(range(bits // 8)).hex(), "00112233445566778899aabbccddeeff", ciphertext)
    return Algorithm(f"aes-{bits}", "aes", bits // 8, 16, "FIPS 197", True, known_answer)


def _camellia(bits: int, ciphertext: str) -> Algorithm:
    key = (_PALINDROME + "00112233445566778899aabbccddeeff")[: bits // 4]
    answer = (key, _PALINDROME, ciphertext)
    return Algorithm(f"camellia-{bits}", "camellia", bits // 8, 16, "RFC 3713", True, answer)


_PALINDROME = "0123456789abcdeffedcba9876543210"
_K1, _K2, _K3 = "0123456789abcdef", "23456789abcdef01", "456789abcdef0123"

# Each known answer is among the examples published with the standard. That of RC4 is from RFC 6229.
# fmt: off
BLOCK_CIPHERS = (
    _aes(128, "69c4e0d86a7b0430d8cdb78070b4c55a"),
    _aes(192, "dda97ca4864cdfe06eaf70a0ec0d7191"),
    _aes(256, "8ea2b7ca516745bfeafc49904b496089"),
    Algorithm("des", "des", 8, 8, "FIPS 46-3", False, (_K1, "4e6f772069732074", "3fa40e8a984d4815")),
    Algorithm("des-ede", "triple_des", 16, 8, "SP 800-67", False,
              (_K1 + _K2, "6bc1bee22e409f96", "06ede3d82884090a")),
    Algorithm("des-ede3", "triple_des", 24, 8, "SP 800-67", False,
              (_K1 + _K2 + _K3, "5468652071756663", "a826fd8ce53b855f")),
    Algorithm("blowfish", "blowfish", 16, 8, "Schneier 1993", False,
              (_K1, "1111111111111111", "61f9c3802281b096"), range(4, 57)),
    Algorithm("rc6", "rc6", 32, 16, "RC6 v1.1", True,
              (_K1 + "0112233445566778", "02132435465768798a9bacbdcedfe0f1",
               "524e192f4715c6231f51f6367ea43f18"), range(1, 256)),
    _camellia(128, "67673138549669730857065648eabe43"),
    _camellia(192, "b4993401b3e996f84ee5cee7d79b09b9"),
    _camellia(256, "9acc237dff16d76c20ef7c919e3a7509"),
    Algorithm("sm4", "sm4", 16, 16, "GB/T 32907", True,
              (_PALINDROME, _PALINDROME, "681edf34d206965e86b3e94f536e4246")),
)
RC4 = Algorithm("rc4", "rc4", 16, 1, "RFC 6229", False,
                (bytes(range(1, 17)).hex(), "", "9ac7cc9a609d1ef7b2932899cde41b97"), range(1, 257))
CHACHA20 = Algorithm("chacha20", "chacha20", 32, 64, "RFC 8439", True,
                     ("00" * 32, "00" * 16, "76b8e0ada0f13d90405d6ae55386bd28"))
# fmt: on

BLOCK_MODES = (
    Mode("ecb", "SP 800-38A", safe=False, whole_blocks=True, seekable=True, iv_size=0),
    Mode("cbc", "SP 800-38A", whole_blocks=True),
    Mode("cfb", "SP 800-38A"),
    Mode("ofb", "SP 800-38A", self_inverse=True),
    Mode("ctr", "SP 800-38A", self_inverse=True, seekable=True),
)
GCM = Mode("gcm", "SP 800-38D", tag_size=16, iv_size=12, longest=2**36 - 32)
GCM_SIV = Mode("gcm-siv", "RFC 8452", in_parts=False, tag_size=16, iv_size=12, longest=2**36)
OCB = Mode("ocb", "RFC 7253", in_parts=False, tag_size=16, iv_size=12)
CCM = Mode("ccm", "SP 800-38C", in_parts=False, tag_size=16, iv_size=12, longest=2**24 - 1)
XTS = Mode("xts", "SP 800-38E", in_parts=False, two_keys=True, shortest=16, longest=2**24)
AEAD = "aead"
"""The name of the mode of a cipher that authenticates by its own design."""
STREAM = "stream"
"""The name of a stream cipher's mode."""
OWN_STREAM = "keystream"
"""The name of the mode of a stream cipher that the user added. Nothing is known of what its IV means."""
OWN_WHOLE = "whole"
"""The name of the mode of any other cipher that the user gave only as functions on whole messages."""
OWN_FAMILY = "own"
"""The family of every cipher that the user added."""


@dataclass(frozen=True)
class Spec:
    """An algorithm in a mode, such as `aes-128-ctr`, or a stream cipher."""

    name: str
    algorithm: Algorithm
    mode: Mode
    answer: KnownAnswer | None = None
    """A test vector, for a mode in which none can be derived from the algorithm's own."""

    def __hash__(self) -> int:
        return hash(self.name)  # Every `Cipher` looks its stages up, and hashing all fields is slow.

    @property
    def safe(self) -> bool:
        return self.algorithm.safe and not self.broken

    @property
    def broken(self) -> bool:
        """Whether it is known to be unsafe. For a user's cipher, only the mode and the key size can tell."""
        return (
            not (self.algorithm.safe or self.own) or not self.mode.safe or self.algorithm.key_size < FULL_KEY
        )

    @functools.cached_property
    def iv_size(self) -> int:
        return self.algorithm.block_size if self.mode.iv_size is None else self.mode.iv_size

    @functools.cached_property
    def plain(self) -> "Spec":
        """The same cipher without a key length fixed in its name."""
        return self if self.own else SPECS[_name(self.algorithm.name, self.mode)]

    @functools.cached_property
    def own(self) -> bool:
        """Whether the user added it."""
        return self.algorithm.family == OWN_FAMILY

    @property
    def only_whole(self) -> bool:
        """Whether a message cannot be resumed from an IV, so that a function must take all of it at once."""
        return not (self.mode.seekable or self.mode in BLOCK_MODES)

    @property
    def known_answer(self) -> KnownAnswer:
        if self.answer:
            return self.answer
        key, block, encrypted = map(bytes.fromhex, self.algorithm.known_answer)
        if self.mode.name == "ecb":
            return KnownAnswer(key, None, block, encrypted)
        # In the other modes, a block of zeros encrypts to the encryption of the IV.
        return KnownAnswer(key, block or None, bytes(len(encrypted)), encrypted)

    def iv_at(self, iv: bytes, offset: int) -> bytes:
        """In a seekable mode, the IV for the rest of a message from `offset`, which is a block boundary."""
        if not iv or not offset:
            return iv
        blocks = offset // self.algorithm.block_size
        if size := self.mode.counter_size:
            counter = (int.from_bytes(iv[:size], "little") + blocks) % (1 << 8 * size)
            return counter.to_bytes(size, "little") + iv[size:]
        return ((int.from_bytes(iv) + blocks) % (1 << 8 * len(iv))).to_bytes(len(iv))


def _name(algorithm: str, mode: Mode) -> str:
    return algorithm if mode.name in (STREAM, OWN_STREAM, AEAD) else f"{algorithm}-{mode.name}"


def in_modes(algorithm: Algorithm, modes: Iterable[Mode]) -> tuple[Spec, ...]:
    return tuple(Spec(_name(algorithm.name, mode), algorithm, mode) for mode in modes)


def _answer(key: str, iv: str, aad: str, plaintext: str, ciphertext: str) -> KnownAnswer:
    unhex = bytes.fromhex
    return KnownAnswer(unhex(key), unhex(iv), unhex(plaintext), unhex(ciphertext), unhex(aad) or None)


def _aes_in(bits: int, mode: Mode, *example: str) -> Spec:
    """AES in a mode that has its own test vector. That sets the size of the key, which XTS doubles."""
    answer = _answer(*example)
    [aes] = [each for each in BLOCK_CIPHERS if each.name == f"aes-{bits}"]
    return Spec(_name(aes.name, mode), replace(aes, key_size=len(answer.key)), mode, answer)


def authenticated(
    name: str, family: str, standard: str, answer: KnownAnswer, longest: int = sys.maxsize
) -> Spec:
    """A cipher that authenticates by its own design. Its sizes are taken from the test vector."""
    algorithm = Algorithm(name, family, len(answer.key), 1, standard, safe=family != OWN_FAMILY)
    tag_size = len(answer.ciphertext) - len(answer.plaintext)
    iv_size = len(answer.iv or b"")
    return Spec(
        name,
        algorithm,
        Mode(AEAD, standard, in_parts=False, tag_size=tag_size, iv_size=iv_size, longest=longest),
        answer,
    )


def _counting(size: int, start: int = 0) -> str:
    return bytes(range(start, start + size)).hex()


def _aegis_x(bits: int, degree: int, ciphertext: str) -> Spec:
    """With the second example that the standard gives for it."""
    size = bits // 8
    answer = _answer(_counting(size), _counting(size, 16), "01020304" * 2, "04050607" * 30, ciphertext)
    spec = authenticated(f"aegis-{bits}x{degree}", "aegis", "RFC 10032", answer)
    return replace(spec, algorithm=replace(spec.algorithm, degree=degree))


# Each example is a key, an IV, associated data, a plaintext and its ciphertext.
# fmt: off
_ALL = (
    *(spec for algorithm in BLOCK_CIPHERS for spec in in_modes(algorithm, BLOCK_MODES)
      if (algorithm.family, spec.mode.name) != ("camellia", "ctr")),  # No back end has that.
    *in_modes(RC4, [Mode(STREAM, RC4.standard, self_inverse=True, iv_size=0)]),
    *in_modes(CHACHA20, [Mode(STREAM, CHACHA20.standard, self_inverse=True, seekable=True, iv_size=16,
                              counter_size=4)]),
    # Test cases 2, 8 and 14 of GCM's specification.
    _aes_in(128, GCM, "00" * 16, "00" * 12, "", "00" * 16,
            "0388dace60b6a392f328c2b971b2fe78ab6e47d42cec13bdf53a67b21257bddf"),
    _aes_in(192, GCM, "00" * 24, "00" * 12, "", "00" * 16,
            "98e7247c07f0fe411c267e4384b0f6002ff58d80033927ab8ef4d4587514f0fb"),
    _aes_in(256, GCM, "00" * 32, "00" * 12, "", "00" * 16,
            "cea7403d4d606b6e074ec5d3baf39d18d0d1c8a799996bf0265b98b5d48ab919"),
    # RFC 8452, appendix C.
    _aes_in(128, GCM_SIV, "01" + "00" * 15, "03" + "00" * 11, "", "01" + "00" * 7,
            "b5d839330ac7b786578782fff6013b815b287c22493a364c"),
    _aes_in(256, GCM_SIV, "01" + "00" * 31, "03" + "00" * 11, "", "01" + "00" * 7,
            "c2ef328e5c71c83b843122130f7364b761e0b97427e3df28"),
    # RFC 7253, appendix A. For longer keys it prints only the end of a long test, which the two libraries
    # pass in `test_vectors.py`, and these are what both make of the first example.
    _aes_in(128, OCB, _counting(16), "bbaa99887766554433221103", "", _counting(8),
            "45dd69f8f5aae72414054cd1f35d82760b2cd00d2f99bfa9"),
    _aes_in(192, OCB, _counting(24), "bbaa99887766554433221103", "", _counting(8),
            "db278499939394c70d4d2a72c2ab6ee886f531723e11cecf"),
    _aes_in(256, OCB, _counting(32), "bbaa99887766554433221103", "", _counting(8),
            "32758dedf6325c6a55a3c165f4d31e246243e3d5b7175fdc"),
    # NIST's validation files VNT and XTSGenAES.
    _aes_in(128, CCM, "005e8f4d8e0cbf4e1ceeb5d87a275848", "0ec3ac452b547b9062aac8fa",
            "2f1821aa57e5278ffd33c17d46615b77363149dbc98470413f6543a6b749f2ca",
            "b6f345204526439daf84998f380dcfb4b4167c959c04ff65",
            "9575e16f35da3c88a19c26a7b762044f4d7bbbafeff05d754829e2a7752fa3a14890972884b511d8"),
    _aes_in(192, CCM, "d49b255aed8be1c02eb6d8ae2bac6dcd7901f1f61df3bbf5", "1af29e721c98e81fb6286370",
            "64f8a0eee5487a4958a489ed35f1327e2096542c1bdb2134fb942ca91804c274",
            "062eafb0cd09d26e65108c0f56fcc7a305f31c34e0f3a24c",
            "721344e2fd05d2ee50713531052d75e4071103ab0436f65f0af2a663da51bac626c9f4128ba5ec0b"),
    _aes_in(256, CCM, "d6ff67379a2ead2ca87aa4f29536258f9fb9fc2e91b0ed18e7b9f5df332dd1dc",
            "2f1d0717a822e20c7cd28f0a", "d50741d34c8564d92f396b97be782923ff3c855ea9757bde419f632c83997630",
            "98626ffc6c44f13c964e7fcb7d16e988990d6d063d012d33",
            "50e22db70ac2bab6d6af7059c90d00fbf0fb52eee5eb650e08aca7dec636170f481dcb9fefb85c05"),
    _aes_in(128, XTS, "a1b90cba3f06ac353b2c343876081762090923026e91771815f29dab01932f2f",
            "4faef7117cda59c66e4b92013e768ad5", "", "ebabce95b14d3c8d6fb350390790311c",
            "778ae8b43cb98d5a825081d5be471c63"),
    _aes_in(256, XTS, "1ea661c58d943a0e4801e42f4b0947149e7f9f8e3e68d0c7505210bd311a0e7c"
            "d6e13ffdf2418d8d1911c004cda58da3d619b7e2b9141e58318eea392cf41b08",
            "adf8d92627464ad2f0428e84a9f87564", "",
            "2eedea52cd8215e1acc647e810bbc3642e87287f8d2e57e36c0a24fbc12a202e",
            "cbaad0e2f6cea3f50b37f934d46a9b130b9d54f07e34f36af793e86f73c6d7db"),
    # From Botan's tests.
    authenticated("chacha20-poly1305", "chacha20_poly1305", "RFC 8439", _answer(
        "aa" * 32, "bb" * 12, "cc" * 16, "dd" * 16,
        "a0c9391216a037370bdff40626c5dd137e93a01836af9b8a5c1f929ef18c9350"), longest=2**38 - 64),
    # The third example of each in the specification.
    authenticated("aegis-128l", "aegis", "RFC 10032", _answer(
        "1001" + "00" * 14, "100002" + "00" * 13, _counting(8), _counting(32),
        "79d94593d8c2119d7e8fd9b8fc77845c5c077a05b2528b6ac54b563aed8efe84cc6f3372f6aa1bb82388d695c3962d9a")),
    authenticated("aegis-256", "aegis", "RFC 10032", _answer(
        "1001" + "00" * 30, "100002" + "00" * 29, _counting(8), _counting(32),
        "f373079ed84b2709faee373584585d60accd191db310ef5d8b11833df9dec7118d86f91ee606e9ff26a01b64ccbdd91d")),
    _aegis_x(128, 2,
             "5795544301997f93621b278809d6331b3bfa6f18e90db12c4aa35965b5e98c5fc6fb4e54bcb6111842c20637252e"
             "ff747cb3a8f85b37de80919a589fe0f24872bc926360696739e05520647e390989e1eb5fd42f99678a0276a498f8"
             "c454761c9d6aacb647ad56be62b29c22cd4b5761b38f43d5a5ee062f1aebc200804f405cab637f2adebb6d77"),
    _aegis_x(128, 4,
             "e836118562f4479c9d35c17356a833114c21f9aa39e4dda5e5c87f4152a00fce9a7c38f832eafe8b1c12f8a7cf12"
             "a81a1ad8a9c24ba9dedfbdaa586ffea67ddc801ea97d9ab4a872f42d0e352e2713dacd609f9442c17517c5a29daf"
             "3e2a3fac4ff6b1380c4e46df7b086af6ce6bc1ed594b8dd64aed2a7e0e56ab94e2e85db80f9d54010caabfb4"),
    _aegis_x(256, 2,
             "72120c2ea8236180d67859001f4729077b7064c414384fe3a7b52f1571f4f8a7d0f01e18db4f3bc0adb150702e5d"
             "147a8d36522132761b994c1bd395589e2ccf0790dfe2a3d12d61cd666b2859827739db4037dd3124c78424459376"
             "f6cac08e1a7223a2a43e398ce6385cd654a19f481cba3b8f25910b42635d391828520bf1512763f0c8f5cdbd"),
    _aegis_x(256, 4,
             "bfc2085b7e8017da99b0b6d646ae4d01f4ba8f2e7dfca1d759ae48a135139b9aaac6b4f5db810d426be1fdaff4e1"
             "454153a34b11da78ed7e418ee2ee9853042e95536aecbb694cea1b16a478eb0d4d1bf6509b1ce652a45af58e0e46"
             "ffccfa2d0426e702391d2ff5813808b81748a490dd656465fed61f09b63b611b13975e2f3dc3cb6c2397bfcd"),
    # From the designers' known answers.
    authenticated("ascon-aead128", "ascon", "SP 800-232", _answer(
        _counting(16), _counting(16, 16), _counting(18, 48), _counting(30, 32),
        "b3b05f0a08c5769749a3b5658bcb1d409c75aad1e8564974c66cfce4d9fbaed202a3ed692b4c5aef6aa172e36594")),
)
# fmt: on
SPECS = {spec.name: spec for spec in _ALL}
OWN: dict[str, Spec] = {}
"""The ciphers that the user has added."""
