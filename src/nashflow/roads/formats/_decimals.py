"""Reading one number from bytes inside a kernel, to the same double as Python's `float`."""

import numpy as np
from numpy.typing import NDArray

from nashflow._jit import subkernel

Bytes = NDArray[np.uint8]

_PLUS, _MINUS, _ZERO, _NINE, _E = b"+-09e"
ONE = np.uint64(1)  # unsigned positions are not tested for counting from the end
_MOST_DIGITS = 18  # more might overflow
_FULL = 2**63 // 10
_MOST_PLACES = 22  # higher powers of ten are no doubles
_TENS = np.array([float(10**n) for n in range(_MOST_PLACES + 1)])
_FIVES = 5 ** np.arange(_MOST_PLACES + 1, dtype=np.int64)


@subkernel
def number_at(text: Bytes, first: int, mark: int) -> tuple[float, int]:
    """The number that starts at `first`, and where it ends. `text` must end a line.

    The number is NaN if there is none, or if it is one of the few that must be left to Python.
    """
    negative = text[first] == _MINUS
    start = first + np.uint64(negative)
    number, at = digits_at(text, start, np.int64(0))
    size, places = np.int64(at - start), np.int64(0)
    if text[at] == mark:
        number, end = _fraction_at(text, at + ONE, number)
        places, at = np.int64(end - at) - 1, end
    if not 0 < size + places <= _MOST_DIGITS + (text[start] == _ZERO):
        number, places = _without_zeros(text, start, at, size, places)
    if text[at] | 32 == _E:
        exponent, at = _exponent(text, at)
        places -= exponent
    value = _scaled(number, places) if number >= 0 else np.nan
    return -value if negative else value, at


@subkernel
def digits_at(text: Bytes, at: int, number: int) -> tuple[int, int]:
    """`number` with the digits from `at` on appended, and where those end. It may overflow."""
    while _ZERO <= text[at] <= _NINE:
        number, at = number * 10 + np.int64(text[at] - _ZERO), at + ONE
    return number, at


@subkernel
def _fraction_at(text: Bytes, at: int, number: int) -> tuple[int, int]:
    """As `digits_at`, but eight at a time, as the bytes of one word, while there are so many."""
    u = np.uint64
    while at + u(8) <= u(text.size):
        word = u(0)
        for byte in range(8):
            word |= u(text[at + u(byte)]) << u(8 * byte)
        word ^= u(0x3030303030303030)
        if (word | (word + u(0x0606060606060606))) & u(0xF0F0F0F0F0F0F0F0):  # a byte is above 9
            break
        twos = (word * u(10) + (word >> u(8))) & u(0x00FF00FF00FF00FF)
        fours = (twos * u(100) + (twos >> u(16))) & u(0x0000FFFF0000FFFF)
        eight = (fours * u(10_000) + (fours >> u(32))) & u(0xFFFFFFFF)
        number, at = number * 100_000_000 + np.int64(eight), at + u(8)
    return digits_at(text, at, number)


@subkernel
def _without_zeros(text: Bytes, start: int, end: int, size: int, places: int) -> tuple[int, int]:
    """The digits and places of a long number, less zeros at its ends; -1 if still too long."""
    number = np.int64(0 if size + places else -1)
    while places and text[end - ONE] == _ZERO:
        end, places = end - ONE, places - 1
    for at in range(start, end):
        if number < 0 or number >= _FULL:
            return -1, 0
        if text[at] >= _ZERO:  # either mark is below it
            number = number * 10 + np.int64(text[at] - _ZERO)
    return number, places


@subkernel
def _exponent(text: Bytes, at: int) -> tuple[int, int]:
    sign = text[at + ONE]
    start = at + ONE + np.uint64((sign == _MINUS) | (sign == _PLUS))
    exponent, end = digits_at(text, start, np.int64(0))
    if not 0 < np.int64(end - start) <= _MOST_DIGITS:
        return 0, at
    return -exponent if sign == _MINUS else exponent, end


@subkernel
def _scaled(number: int, places: int) -> float:
    """number / 10**places. Where both are exact doubles, one operation rounds it correctly."""
    if abs(places) > _MOST_PLACES:
        return np.nan
    if number >= 2**53:
        return _corrected(number, places) if places > 0 else np.nan
    return number / _TENS[places] if places > 0 else number * _TENS[-places]


@subkernel
def _corrected(number: int, places: int) -> float:
    """As `_scaled`, for a number too long for a double, whose quotient may be one step off.

    The quotient is mantissa / 2**(shift + places), so the true one lies remainder / 5**places steps
    above it. The remainder is small, and so is exact although both its terms overflow.
    """
    bits = np.float64(number / _TENS[places]).view(np.int64)
    mantissa, shift = (bits & (2**52 - 1)) + 2**52, 1075 - (bits >> 52) - places
    above = np.uint64(number) << np.uint64(max(shift, 0))
    remainder = np.int64(above - np.uint64(mantissa) * np.uint64(_FIVES[places]))
    if shift < 0 or (mantissa == 2**52 and remainder < 0):  # steps halve below a power of two
        return np.nan
    half = _FIVES[places] // 2
    return np.int64(bits + (remainder > half) - (remainder < -half)).view(np.float64)
