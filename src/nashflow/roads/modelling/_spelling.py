"""Lists of ids as text, for millions of routes."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nashflow._jit import kernel, subkernel
from nashflow.roads._arrays import Indices
from nashflow.roads._threads import in_order, thread_count

_CHUNK = 4000  # lines at a time
_END = 0xFF  # of a line: it never occurs in UTF-8


class Words(NamedTuple):
    """Word `i`, with a space after it, is the bytes `text[span[i, 0] : span[i, 1]]`."""

    text: Indices
    span: Indices

    @classmethod
    def of(cls, ids: NDArray[Any]) -> Self:
        words = [f"{name} ".encode(errors="surrogatepass") for name in ids.tolist()]
        ends = np.cumsum([0, *map(len, words)], dtype=np.uint64)
        return cls(np.frombuffer(b"".join(words), np.uint8), np.stack([ends[:-1], ends[1:]], 1))


def lines(
    words: Words, items: Indices, first: Indices, openings: Indices | None = None
) -> NDArray[np.object_]:
    """Line `i` has the span `openings[i]`, then the words `items[first[i] : first[i + 1]]`."""
    found = np.empty(first.size - 1, object)
    spans = np.zeros((found.size, 2), np.uint64) if openings is None else openings
    longest = int(max(np.diff(span).max(initial=0) for span in (words.span, spans)))

    def spell(start: int) -> None:
        part, bounds = slice(start, start + _CHUNK), first[start : start + _CHUNK + 1]
        text = np.empty(longest * (bounds[-1] - bounds[0] + _CHUNK), np.uint8)
        size = _spell(words, items, bounds, spans[part], text)
        spelled = text[: size - 1].tobytes().split(bytes([_END]))
        found[part] = [line.decode("utf-8", "surrogatepass") for line in spelled]

    list(in_order(spell, range(0, found.size, _CHUNK), thread_count(None)))
    return found


@kernel
def _spell(words: Words, items: Indices, first: Indices, openings: Indices, text: Indices) -> int:
    """Returns the length. No line may be empty, since its end replaces its last space."""
    at: Any = np.uint64(0)
    for line in range(first.size - 1):
        at = _copy(words.text, openings, line, text, at)
        for i in range(first[line], first[line + 1]):
            at = _copy(words.text, words.span, items[i], text, at)
        text[at - np.uint64(1)] = _END
    return at


@subkernel
def _copy(source: Indices, spans: Indices, row: int, text: Indices, at: Any) -> Any:
    for i in range(spans[row, 0], spans[row, 1]):
        text[at] = source[i]
        at += np.uint64(1)
    return at
