"""Splitting TNTP text into numbers in one compiled pass, to the same doubles as Python."""

import numpy as np
from numpy.typing import NDArray

from nashflow._jit import kernel, subkernel
from nashflow.roads._arrays import Floats, Indices
from nashflow.roads.io._tntp import BEFORE_COLON, STARTS_LINE, UNREAD

Bytes = NDArray[np.uint8]

_NEWLINE, _SPACE, _POINT, _COLON, _SEMICOLON, _TILDE = b"\n .:;~"
_PLUS, _MINUS, _ZERO, _NINE, _E = b"+-09e"
_ONE = np.uint64(1)  # unsigned positions are not tested for counting from the end
_FULL = 10**17  # another digit might overflow
_MOST_PLACES = 22  # higher powers of ten are no doubles
_TENS = np.array([float(10**n) for n in range(_MOST_PLACES + 1)])
_FIVES = 5 ** np.arange(_MOST_PLACES + 1, dtype=np.int64)


@kernel
def fill_tokens(text: Bytes, first: int, value: Floats, start: Indices, marks: Indices) -> int:
    """Fill the arrays with the tokens from `first` on, and count them. `text` must end a line."""
    at, count, mark = np.uint64(first), 0, STARTS_LINE
    while at < np.uint64(text.size):
        char = text[at]
        if char == _TILDE:
            while text[at] != _NEWLINE:
                at += _ONE
        elif _parts_tokens(char):
            if char == _NEWLINE:
                mark = STARTS_LINE
            elif char == _COLON and count:
                marks[count - 1] |= BEFORE_COLON
            at += _ONE
        else:
            number, end = _number_at(text, at)
            while not _parts_tokens(text[end]):
                number, end = np.nan, end + _ONE
            value[count], marks[count], start[count] = number, mark | UNREAD * np.isnan(number), at
            at, count, mark = end, count + 1, 0
    return count


@subkernel
def _parts_tokens(char: int) -> bool:
    return char <= _SPACE or _COLON <= char <= _SEMICOLON or char == _TILDE


@subkernel
def _number_at(text: Bytes, first: int) -> tuple[float, int]:
    """The number that starts at `first`, and its end. NaN leaves it to Python."""
    negative = text[first] == _MINUS
    at = start = first + np.uint64(negative)
    number, places, exact = np.int64(0), np.int64(0), True
    while _ZERO <= text[at] <= _NINE:
        exact &= number < _FULL
        number, at = number * 10 + np.int64(text[at] - _ZERO), at + _ONE
    exact &= at > start
    if text[at] == _POINT:
        at += _ONE
        while _ZERO <= text[at] <= _NINE:
            if number < _FULL:
                number, places = number * 10 + np.int64(text[at] - _ZERO), places + 1
            else:
                exact &= text[at] == _ZERO
            at += _ONE
    if text[at] | 32 == _E and _ZERO <= text[at + _ONE + _is_sign(text[at + _ONE])] <= _NINE:
        down, exponent = text[at + _ONE] == _MINUS, np.int64(0)
        at += _ONE + _is_sign(text[at + _ONE])
        while _ZERO <= text[at] <= _NINE:
            exponent, at = min(exponent * 10 + np.int64(text[at] - _ZERO), _FULL), at + _ONE
        places += exponent if down else -exponent
    value = _scaled(number, places) if exact and abs(places) <= _MOST_PLACES else np.nan
    return -value if negative else value, at


@subkernel
def _is_sign(char: int) -> int:
    return np.uint64((char == _MINUS) | (char == _PLUS))


@subkernel
def _scaled(number: int, places: int) -> float:
    """number / 10**places. Where both are exact doubles, one operation rounds it correctly.

    For a longer number the quotient, mantissa / 2**(shift + places), may be one step off: the true
    one lies remainder / 5**places steps above it. The remainder is small, and so is exact although
    both its terms overflow.
    """
    if number < 2**53:
        return number / _TENS[places] if places > 0 else number * _TENS[-places]
    if places <= 0:
        return np.nan
    bits = np.float64(number / _TENS[places]).view(np.int64)
    mantissa, shift = (bits & (2**52 - 1)) + 2**52, 1075 - (bits >> 52) - places
    above = np.uint64(number) << np.uint64(max(shift, 0))
    remainder = np.int64(above - np.uint64(mantissa) * np.uint64(_FIVES[places]))
    if shift < 0 or (mantissa == 2**52 and remainder < 0):  # there steps halve
        return np.nan
    half = _FIVES[places] // 2
    return np.int64(bits + (remainder > half) - (remainder < -half)).view(np.float64)
