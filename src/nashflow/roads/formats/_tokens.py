"""The numbers of a TNTP file, with what the format's rules need to know of each."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nashflow._errors import InputError
from nashflow._wording import shown
from nashflow.roads._arrays import Floats, Indices, Mask
from nashflow.roads.formats._text import read_text

STARTS_LINE, BEFORE_COLON, ORIGIN, UNREAD = 1, 2, 4, 8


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
    from nashflow.roads.formats._scanner import fill_tokens  # other formats need no Numba

    text = text if text.endswith(b"\n") else text + b"\n"
    most = len(text) // 2 + 1  # pages that are never written cost no memory
    arrays: list[Any] = [np.empty(most, t) for t in (np.float64, np.int32, np.uint8, np.uint8)]
    count = fill_tokens(np.frombuffer(text, np.uint8), at, *arrays)
    value, start, size, marks = (array[:count] for array in arrays)
    tokens = Tokens(path, value, start, marks)
    unread = np.flatnonzero(tokens.marked(UNREAD))
    for chunk in np.array_split(unread, unread.size // 100_000 + 1):
        spans = zip(start[chunk].tolist(), size[chunk].tolist(), strict=True)
        _read_words(tokens, chunk, [text[first : first + length] for first, length in spans])
    return tokens


def _read_words(tokens: Tokens, which: Indices, words: list[bytes]) -> None:
    """Python reads the numbers that the kernel could not be sure to round correctly."""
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
