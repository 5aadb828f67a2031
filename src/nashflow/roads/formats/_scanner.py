"""Splitting TNTP text into numbers in one compiled pass."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nashflow._errors import InputError
from nashflow._jit import kernel
from nashflow._wording import shown
from nashflow.roads._arrays import Floats, Indices, Mask
from nashflow.roads.formats._text import read_text

STARTS_LINE, BEFORE_COLON, ORIGIN, _UNREAD = 1, 2, 4, 8
_NEWLINE, _SPACE, _PLUS, _MINUS, _POINT, _ZERO, _NINE, _COLON, _SEMICOLON, _TILDE = b"\n +-.09:;~"
_POWERS_OF_TEN = 10.0 ** np.arange(23)


@kernel
def _scan(
    text: NDArray[np.uint8], at: int, value: Floats, start: Indices, size: Indices, marks: Indices
) -> int:
    """Fill the arrays with the tokens from `at` on, and count them.

    A decimal of up to 15 digits is exact as the quotient of two exact doubles. Any other token is
    marked unread.
    """
    count, mark = 0, STARTS_LINE
    while at < text.size:
        char = text[at]
        if char == _TILDE:
            while at < text.size and text[at] != _NEWLINE:
                at += 1
        elif char <= _SPACE or _COLON <= char <= _SEMICOLON:
            if char == _NEWLINE:
                mark = STARTS_LINE
            elif char == _COLON and count:
                marks[count - 1] |= BEFORE_COLON
            at += 1
        else:
            first, point, digits, whole, shift, zeros = at, -1, 0, 0.0, 0, 0
            sign = -1.0 if char == _MINUS else 1.0
            at += (char == _MINUS) | (char == _PLUS)
            while at < text.size:
                char = text[at]
                if _ZERO <= char <= _NINE:
                    digits += 1
                    if point < 0:
                        whole = whole * 10 + (char - _ZERO)
                    elif char == _ZERO:
                        zeros += 1
                    else:
                        shift += zeros + 1
                        whole = whole * _POWERS_OF_TEN[min(zeros + 1, 22)] + (char - _ZERO)
                        zeros = 0
                elif char == _POINT and point < 0:
                    point = at
                elif char <= _SPACE or _COLON <= char <= _SEMICOLON or char == _TILDE:
                    break
                else:
                    mark |= _UNREAD
                at += 1
            if digits == 0 or whole >= 2.0**53 or shift > 22:
                mark |= _UNREAD
            value[count] = sign * whole / _POWERS_OF_TEN[min(shift, 22)]
            start[count], size[count], marks[count] = first, min(at - first, 255), mark
            count, mark = count + 1, 0
    return count


@dataclass(frozen=True, eq=False)
class Tokens:
    """The numbers of a file, and the word `Origin`, without comments and punctuation."""

    path: Path
    value: Floats
    start: Indices
    marks: NDArray[Any]

    def marked(self, mark: int) -> Mask:
        return self.marks & mark != 0

    def error(self, token: int, problem: str) -> InputError:
        return InputError(f"{place(self.path, self.start, token)}: {problem}")


def place(path: Path, offsets: Indices, index: int) -> str:
    """The file and line of an offset. The file is read again, so that its text need not be kept."""
    line = read_text(path).encode().count(b"\n", 0, offsets[index]) + 1
    return f"{path}, line {line}"


def scan(path: Path, text: bytes, at: int = 0) -> Tokens:
    """The tokens of `text` from position `at` on."""
    most = len(text) // 2 + 1  # pages that are never written cost no memory
    arrays: list[Any] = [np.empty(most, t) for t in (np.float64, np.int32, np.uint8, np.uint8)]
    count = _scan(np.frombuffer(text, np.uint8), at, *arrays)
    value, start, size, marks = (array[:count] for array in arrays)
    tokens = Tokens(path, value, start, marks)
    unread = np.flatnonzero(tokens.marked(_UNREAD))
    for chunk in np.array_split(unread, unread.size // 100_000 + 1):
        spans = zip(start[chunk].tolist(), size[chunk].tolist(), strict=True)
        _read_words(tokens, chunk, [text[first : first + length] for first, length in spans])
    return tokens


def _read_words(tokens: Tokens, which: Indices, words: list[bytes]) -> None:
    """Leave long numbers and exponents to Python, which rounds them correctly."""
    values = []
    for token, word in zip(which.tolist(), words, strict=True):
        try:
            values.append(float(word if len(word) < 255 else b""))
        except ValueError:
            if word.lower() != b"origin":
                problem = f"{shown(word.decode(errors='replace'))} is not a number. "
                remedy = "Write numbers like 1234.5, and start comments with ~."
                raise tokens.error(token, problem + remedy) from None
            tokens.marks[token] |= ORIGIN
            values.append(np.nan)
    tokens.value[which] = values
