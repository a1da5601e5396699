"""The fields of a synthetic table. Each turns random bits into text, for a whole batch of rows at once.

A schema describes a field in one of these ways:

    {serial: 1, rows_each: 10}        counts up from 1, and gives each number to ten rows
    {integer: [0, 59], digits: 2}     uniform over the range, with leading zeros up to so many digits
    {hex: 8}                          so many hexadecimal digits
    {amount: [1, 500]}                a sum of money: two decimals, and mostly near the low end
    {normal: 1.5, places: 6}          bell-shaped around 0, with this standard deviation
    {date: [2020-01-01, 2024-12-31]}  uniform over these days
    {choice: [a, b]}                  one of these, or with weights, as in {choice: {a: 9, b: 1}}

Formatting each value in Python would be too slow for gigabytes. So the text of a batch is a matrix of
characters, with a column for each table row. NUL bytes fill the places that a short value leaves free, and
are dropped at the end. Here are the values 7, 42 and 305, with a dot for NUL:

    . . 3
    . 4 0
    7 2 5
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Characters = NDArray[np.uint8]
"""The text of a batch, indexed by the position in the text and then by the table row."""
Numbers = NDArray[np.uint64]
Field = Callable[[Numbers, Numbers], Characters]
"""Takes the number of each row and 64 random bits for each row, and gives the field's text."""

_DIGITS = np.frombuffer(b"0123456789abcdef", np.uint8)
_LOW_21_BITS = (1 << 21) - 1


def make_field(name: str, description: Mapping[str, Any]) -> Field:
    """The field that a schema describes, as in `{"integer": [0, 59], "digits": 2}`."""
    # `follows` chooses where the random bits come from, which is the caller's concern.
    options = {key: value for key, value in description.items() if key != "follows"}
    for kind in description:
        if kind in _KINDS:
            argument = options.pop(kind)
            return _KINDS[kind](argument, **options)
    raise ValueError(f"{name} must be one of {', '.join(_KINDS)}.")


def constant(text: str, rows: int) -> Characters:
    """The same text in each of so many rows."""
    characters = np.frombuffer(text.encode(), np.uint8)
    return np.broadcast_to(characters[:, None], (len(characters), rows))


def checked_text(text: Any) -> str:
    """The text, after checking that it can stand in a CSV cell without quotation marks."""
    if not isinstance(text, str) or set(text) & set(',"\r\n\0'):
        raise ValueError(f"{text!r} must be text with no comma, quotation mark or line break.")
    return text


def _serial(first: int, rows_each: int = 1) -> Field:
    def field(rows: Numbers, bits: Numbers) -> Characters:
        return _digits(rows // np.uint64(rows_each) + np.uint64(first))

    return field


def _integer(bounds: list[int], digits: int = 1) -> Field:
    low, high = bounds

    def field(rows: Numbers, bits: Numbers) -> Characters:
        return _digits(_in_range(_uniform(bits), low, high), at_least=digits)

    return field


def _hex(digits: int) -> Field:
    def field(rows: Numbers, bits: Numbers) -> Characters:
        return _digits(bits >> np.uint64(64 - 4 * digits), at_least=digits, base=16)

    return field


def _amount(bounds: list[float]) -> Field:
    low_cents, high_cents = (round(100 * bound) for bound in bounds)

    def field(rows: Numbers, bits: Numbers) -> Characters:
        # Cubing puts half of the amounts in the lowest eighth of the range. We multiply, since a power
        # function may round differently on another machine.
        uniform = _uniform(bits)
        return _decimal(_in_range(uniform * uniform * uniform, low_cents, high_cents), places=2)

    return field


def _normal(deviation: float, places: int) -> Field:
    def field(rows: Numbers, bits: Numbers) -> Characters:
        # The sum of three uniform values from 0 to 1 is bell-shaped, with mean 1.5 and standard deviation
        # 0.5. Each takes 21 of the bits. A small fourth term fills the gaps between multiples of 2**-21.
        sum_of_three = (bits >> 43) + ((bits >> 22) & _LOW_21_BITS) + ((bits >> 1) & _LOW_21_BITS)
        bell = (sum_of_three + _uniform(bits)) / 2**21
        units = np.rint((bell - 1.5) * (2 * deviation * 10**places))
        sign = np.where(units < 0, ord("-"), 0).astype(np.uint8)
        return np.vstack([sign, _decimal(np.abs(units).astype(np.uint64), places)])

    return field


def _date(bounds: list[Any]) -> Field:
    first, last = (np.datetime64(bound, "D") for bound in bounds)
    days = np.arange(first, last + np.timedelta64(1, "D"))
    return _choice(days.astype(str).tolist())


def _choice(options: list[str] | dict[str, int]) -> Field:
    weights = list(options.values()) if isinstance(options, dict) else [1] * len(options)
    cumulative_weights = np.cumsum(weights)
    words = np.array([checked_text(option).encode() for option in options])  # NumPy pads them with NUL.
    letters = words.view(np.uint8).reshape(len(words), -1)

    def field(rows: Numbers, bits: Numbers) -> Characters:
        chosen = np.searchsorted(cumulative_weights, _uniform(bits) * cumulative_weights[-1], side="right")
        return letters[chosen].T

    return field


_KINDS: dict[str, Callable[..., Field]] = {
    "serial": _serial,
    "integer": _integer,
    "hex": _hex,
    "amount": _amount,
    "normal": _normal,
    "date": _date,
    "choice": _choice,
}


def _uniform(bits: Numbers) -> NDArray[np.float64]:
    """Values from 0 up to, but not including, 1. They use the top 53 bits, which a float holds exactly."""
    return (bits >> 11) / 2**53


def _in_range(fractions: NDArray[np.float64], low: int, high: int) -> Numbers:
    """Map values from 0 to 1 to the whole numbers from `low` to `high`, both included."""
    if not 0 <= low <= high:
        raise ValueError(f"a range must ascend from 0 or more; got {low} to {high}.")
    return low + (fractions * (high - low + 1)).astype(np.uint64)


def _digits(numbers: Numbers, at_least: int = 1, base: int = 10) -> Characters:
    """The numbers as text, with leading zeros up to `at_least` digits."""
    width = max(at_least, len(np.base_repr(int(numbers.max()), base)))
    text = np.empty((width, len(numbers)), np.uint8)
    for place in range(width):  # From the last digit to the first.
        higher_places = numbers // base
        digits = _DIGITS.take((numbers - higher_places * base).astype(np.intp))  # This is faster than `%`.
        if place >= at_least:
            digits = digits * (numbers > 0)  # A number that has run out of digits gets NUL, and not "0".
        text[-1 - place] = digits
        numbers = higher_places
    return text


def _decimal(units: Numbers, places: int) -> Characters:
    """The numbers as text with a decimal point: with 2 places, 1234 is `12.34` and 5 is `0.05`."""
    return np.insert(_digits(units, at_least=places + 1), -places, ord("."), axis=0)
