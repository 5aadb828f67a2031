"""Splitting TNTP text into numbers in one compiled pass."""

import numpy as np

from nashflow._jit import kernel, subkernel
from nashflow.roads._arrays import Floats, Indices
from nashflow.roads.formats._decimals import ONE, Bytes, number_at
from nashflow.roads.formats._tokens import BEFORE_COLON, STARTS_LINE, UNREAD

_NEWLINE, _SPACE, _POINT, _COLON, _SEMICOLON, _TILDE = b"\n .:;~"


@kernel
def fill_tokens(
    text: Bytes, first: int, value: Floats, start: Indices, size: Indices, marks: Indices
) -> int:
    """Fill the arrays with the tokens from `first` on, and count them. `text` must end a line."""
    at, count, mark = np.uint64(first), 0, STARTS_LINE
    while at < np.uint64(text.size):
        char = text[at]
        if char == _TILDE:
            while text[at] != _NEWLINE:
                at += ONE
        elif _parts_tokens(char):
            if char == _NEWLINE:
                mark = STARTS_LINE
            elif char == _COLON and count:
                marks[count - 1] |= BEFORE_COLON
            at += ONE
        else:
            number, end = number_at(text, at, _POINT)
            while not _parts_tokens(text[end]):
                number, end = np.nan, end + ONE
            value[count], marks[count] = number, mark | UNREAD * np.isnan(number)
            start[count], size[count] = at, min(int(end - at), 255)
            at, count, mark = end, count + 1, 0
    return count


@subkernel
def _parts_tokens(char: int) -> bool:
    return char <= _SPACE or _COLON <= char <= _SEMICOLON or char == _TILDE
