"""The gzipped chunks of an HDF5 matrix, packed and unpacked on all cores. HDF5 itself uses one."""

from contextlib import suppress
from itertools import product
from typing import Any

import h5py
import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from nashflow.roads._arrays import Floats
from nashflow.roads._threads import in_order, thread_count

_CHUNK = 50_000  # cells
_UNUSUAL: tuple[Any, ...] = (OSError, RuntimeError, ValueError, isal_zlib.error)
_GZIP = [[h5py.h5z.FILTER_DEFLATE], [h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_DEFLATE]]


def write_matrix(group: Any, name: str, cells: Floats) -> None:
    """Store a matrix in chunks of whole rows."""
    rows = int(np.clip(_CHUNK // cells.shape[1], 1, len(cells)))
    gzip = {"chunks": (rows, cells.shape[1]), "compression": "gzip", "compression_opts": 1}
    data, firsts = (
        group.create_dataset(name, cells.shape, cells.dtype, **gzip),
        range(0, len(cells), rows),
    )

    def packed(first: int) -> bytes:
        chunk = cells[first : first + rows].tobytes().ljust(rows * cells[0].nbytes, b"\0")
        return isal_zlib.compress(chunk, 1)

    for first, chunk in zip(firsts, in_order(packed, firsts, thread_count(None)), strict=True):
        data.id.write_direct_chunk((first, 0), chunk)


def read_rows(data: Any, first: int, count: int) -> NDArray[Any]:
    """`data[first : first + count]`, from where a chunk begins. HDF5 reads whatever is unusual."""
    if data.size > _CHUNK and _is_gzipped(data):
        with suppress(*_UNUSUAL):
            return _unpacked_rows(data, first, min(count, len(data) - first))
    return data[first : first + count]


def _is_gzipped(data: Any) -> bool:
    settings = data.id.get_create_plist()
    filters = [settings.get_filter(n)[0] for n in range(settings.get_nfilters())]
    return filters in _GZIP and data.id.get_type() == h5py.h5t.py_create(data.dtype)


def _unpacked_rows(data: Any, first: int, count: int) -> NDArray[Any]:
    (height, width), shuffled = data.chunks, data.shuffle
    block = np.empty((count, data.shape[1]), data.dtype)
    corners = list(product(range(0, count, height), range(0, data.shape[1], width)))
    stored = [data.id.read_direct_chunk((first + row, column)) for row, column in corners]

    def unpack(n: int) -> None:
        (row, column), (skipped, packed) = corners[n], stored[n]
        cells = _unpacked(skipped, packed, height * width, block.dtype, shuffled)
        part = block[row : row + height, column : column + width]
        part[:] = cells.reshape(height, width)[: len(part), : part.shape[1]]

    list(in_order(unpack, range(len(corners)), thread_count(None)))
    return block


def _unpacked(skipped: int, packed: bytes, size: int, kind: Any, shuffled: bool) -> NDArray[Any]:
    """The cells of a chunk, unless its writer `skipped` a filter."""
    stream = isal_zlib.decompressobj()
    raw = np.frombuffer(stream.decompress(packed, size * kind.itemsize + 1), np.uint8)
    if skipped or not stream.eof:
        raise ValueError("The chunk is not one whole gzip stream.")
    return (np.column_stack(list(raw.reshape(-1, size))) if shuffled else raw).view(kind)
