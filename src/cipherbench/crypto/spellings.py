"""Cipher names as OpenSSL, OpenSSH, Java, PyCryptodome and JOSE spell them.

A name is taken only where it means one cipher. Where tools disagree, or it leaves the key's length
open, the choices are named instead, since a guess could run another cipher than was meant.
"""

import re
import string

_ALGORITHMS = {
    "aes": "aes|rijndael|a(?=[0-9]{3}(?:gcm|ctr|cbc))",
    "des-ede3": "des-?ede3|desede|3-?des|des3|t-?des|tdea|triple-?des",
    "des-ede": "des-ede|2-?des|2tdea",
    "des": "des",
    "blowfish": "blowfish|bf",
    "rc6": "rc6",
    "rc4": "rc4|arc4|arcfour",
    "chacha20": "chacha-?20",
    "chacha20-poly1305": "chacha-?20-?poly-?1305|chacha-?poly|c20p",
    "aegis-128l": "aegis-?128-?l",
    **{f"aegis-{bits}x{degree}": f"aegis-?{bits}-?x-?{degree}" for bits in (128, 256) for degree in (2, 4)},
    "aegis-256": "aegis-?256",
    "ascon-aead128": "ascon-?aead-?128",
    "camellia": "camellia",
    "sm4": "sms?4",
}
_AEGIS = [name for name in _ALGORITHMS if name.startswith("aegis")]
_WITHOUT_MODE = ("rc4", "chacha20", "chacha20-poly1305", "ascon-aead128", *_AEGIS)
_RESERVED = ("aes", "des-ede3", "des-ede", "des", "blowfish", "rc6", "rc4", "chacha20")
_AES_ONLY_MODES = ("gcm-siv", "ocb", "ccm", "xts")
"""A user's cipher may take a name in these modes, or of an algorithm that is not reserved."""
_MODES = ("ecb", "cbc", "cfb", "ofb", "ctr")
_AES_BITS = ("128", "192", "256")
_ALGORITHM = "|".join(f"({spelt})" for spelt in _ALGORITHMS.values())
_MODE = "ecb|cbc|cfb|ofb|ctr|gcm-?siv|gcm|ocb3?|ccm|xts|none"
_NAME = (
    rf"(?:id-|evp-)?(?:{_ALGORITHM})-?(?P<bits>[1-9][0-9]*)?(?:-?(?P<library>mode-)?(?P<mode>{_MODE})"
    r"-?(?P<width>[0-9]+)?)?(?:-(?P<bits_last>128|192|256))?(?:-(?P<padding>no|pkcs-?[57])-?padding)?"
)
_BROKEN = "ecb|des|tdea|rc4|bf"
"""Unsafe ciphers and modes, whose names are so short that a safe one may be one letter away."""
_STRONGER = {"cwc", "cofb", "ccfb", "xcb", "hctr", "xchacha"}
"""Modes and ciphers that are one letter from one of ours, but promise more. Ours is never suggested."""
_LONGEST_NAME = 64


def is_reserved(name: str) -> bool:
    """Whether some tool uses this name for a built-in cipher that a user's cipher may not replace."""
    match = _match(name)
    return match is not None and _algorithm(match) in _RESERVED and _mode(match) not in _AES_ONLY_MODES


def translate(name: str) -> str:
    """Our spelling, or the name itself if it is not recognised. Raises `ValueError` if it is ambiguous."""
    if not (match := _match(name)):
        return name
    algorithm, mode = _algorithm(match), _mode(match)
    bits = match["bits"] or match["bits_last"]
    width = match["width"]  # A number after the mode, such as the 8 of `cfb8`.
    needs_bits = algorithm in ("aes", "camellia")
    # In `aes-gcm-256` that number is the key size. In XTS it is ambiguous, since some tools count both keys.
    if needs_bits and not bits and mode not in ("cfb", "xts"):
        bits, width = width, None
    if needs_bits and bits not in (None, *_AES_BITS):
        return name
    _refuse_other_constructions(name)

    stem = f"{algorithm}-{bits}" if bits else algorithm
    if algorithm in _WITHOUT_MODE:  # Java gives even these a mode.
        return stem if mode in (None, "ecb", "none") and not width else name
    lacks_bits = needs_bits and not bits
    if mode is None or mode == "none":
        raise _names_no_mode(name, algorithm, f"{stem}-256" if lacks_bits else stem)
    if lacks_bits:
        lengths = ("128", "256") if mode in ("xts", "gcm-siv") else _AES_BITS
        raise _ambiguous(
            name, "does not give the key's length", [f"{stem}-{each}-{mode}" for each in lengths]
        )

    block_bits = "128" if algorithm in ("aes", "rc6", "camellia", "sm4") else "64"
    if width and (width != block_bits or mode not in ("cfb", "ofb")):
        return name
    ours = f"{stem}-{mode}"
    _refuse_other_settings(name, match, ours)
    return ours


def _refuse_other_constructions(name: str) -> None:
    """Refuse OpenSSH's names that look like one of our ciphers, and are not."""
    if name in ("arcfour128", "arcfour256"):
        raise ValueError(f"The cipher {name!r} discards the start of its keystream, and ours does not.")
    if name == "chacha20-poly1305@openssh.com":
        raise ValueError(f"The cipher {name!r} is OpenSSH's own construction, and ours is that of RFC 8439.")


def _refuse_other_settings(name: str, match: re.Match[str], ours: str) -> None:
    """Refuse a name that implies another feedback width or padding than our cipher has."""
    mode = _mode(match)
    if mode == "cfb" and match["library"]:
        raise _ambiguous(name, "feeds back 8 bits in PyCryptodome, and ours a whole block", [ours])
    asks_for_padding = match["padding"] != "no"
    if match["padding"] and asks_for_padding != (mode in ("ecb", "cbc")):
        rule = "ECB and CBC are padded unless padding=None is given, and other modes never are"
        raise _ambiguous(name, f"asks for a padding, which a name cannot set here: {rule}", [ours])


def _names_no_mode(name: str, algorithm: str, stem: str) -> ValueError:
    best_modes = {"aes": ["gcm", "ctr"], "camellia": []}.get(algorithm, ["ctr"])
    return _ambiguous(
        name, "names no mode", [f"{stem}-{mode}" for mode in [*best_modes, "ofb", "cfb", "cbc"]]
    )


def corrections(name: str) -> set[str]:
    """The names that are one typo away from this one, except those that could be less safe."""
    if len(name) > _LONGEST_NAME:
        return set()
    strange = set(re.findall("[a-z]+", name)) - {*_MODES, "chacha"}
    if any(_STRONGER & (_swaps(word) | _edits(word)) for word in strange):
        return set()
    broken = set(re.findall(_BROKEN, name))
    return _swaps(name) | {each for each in _edits(name) if broken.issuperset(re.findall(_BROKEN, each))}


def one_slip_apart(typed: str, meant: str) -> bool:
    """Whether one letter added, changed, dropped or swapped with its neighbour makes the difference."""
    return abs(len(typed) - len(meant)) <= 1 and meant in _swaps(typed) | _edits(typed)


def _swaps(text: str) -> set[str]:
    """The text with two neighbouring letters swapped, in every way."""
    return {text[:at] + text[at + 1] + text[at] + text[at + 2 :] for at in range(len(text) - 1)}


def _edits(text: str) -> set[str]:
    """The text with one letter added, changed or dropped, in every way."""
    letters = ["", "-", *string.ascii_lowercase, *string.digits]
    return {
        text[:at] + new + text[at + old :] for at in range(len(text) + 1) for old in (0, 1) for new in letters
    }


def _match(name: str) -> re.Match[str] | None:
    return re.fullmatch(_NAME, re.sub(r"[\s_/.–-]+", "-", name.removesuffix("@openssh.com")))


def _algorithm(match: re.Match[str]) -> str:
    return next(each for each, group in zip(_ALGORITHMS, match.groups(), strict=False) if group)


def _mode(match: re.Match[str]) -> str | None:
    return {"gcmsiv": "gcm-siv", "ocb3": "ocb"}.get(match["mode"], match["mode"])


def _ambiguous(name: str, reason: str, choices: list[str]) -> ValueError:
    return ValueError(f"The cipher {name!r} {reason}. Did you mean {' or '.join(map(repr, choices))}?")
