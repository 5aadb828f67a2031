"""Open Matrix files: HDF5 with matrices under /data and zone ids under /lookup."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import ArrayLike, NDArray

from nashflow._errors import InputError
from nashflow._files import atomic
from nashflow._wording import listed, shown
from nashflow.roads._arrays import Floats
from nashflow.roads.formats._chunks import read_rows, write_matrix
from nashflow.roads.formats._limits import LIMITS, within_limit
from nashflow.roads.formats._matrix import labels_of, matrix_table
from nashflow.roads.formats._reading import Reading
from nashflow.roads.formats._table import Table


def read_omx(path: Path, matrix: str | None, lookup: str | None, reading: Reading) -> Table:
    """One matrix of an OMX file, as a list of trips."""
    with reading.opening(path):
        try:
            with h5py.File(path, "r") as file:
                return _read(path, file, matrix, lookup, reading)
        except InputError:
            raise
        except (OSError, KeyError, RuntimeError, TypeError, ValueError, OverflowError) as error:
            raise InputError(f"{path}: not a whole OMX file ({error}). Export it again.") from None


def write_omx(path: str | Path, zone_ids: ArrayLike, matrices: Mapping[str, ArrayLike]) -> None:
    """Write square matrices over the zones, with the zones' ids as the lookup "zone"."""
    ids = np.asarray(zone_ids)
    if not ids.size:
        raise InputError(f"{path}: there are no zones to write matrices for. Give demand.")
    with atomic(path) as scratch, h5py.File(scratch, "w") as file:
        file.attrs["OMX_VERSION"] = np.bytes_("0.2")
        file.attrs["SHAPE"] = np.array([ids.size] * 2, np.int32)
        file["lookup/zone"] = ids if ids.dtype.kind in "iu" else np.strings.encode(ids.astype(str))
        data = file.create_group("data")
        for name, matrix in matrices.items():
            cells = np.asarray(matrix, np.float64).reshape(ids.size, ids.size)
            # The openmatrix package lists only matrices that are stored in chunks.
            write_matrix(data, name.replace("/", "_"), cells)


def _read(path: Path, file: Any, matrix: str | None, lookup: str | None, reading: Reading) -> Table:
    name, data = _choose(path, _datasets(file, "data"), "matrix", matrix)
    where = f"{path}, matrix {shown(name)}"
    if data.ndim != 2 or data.dtype.kind not in "iuf":
        raise InputError(f"{where}: this is not a matrix of numbers. Choose another.")
    within_limit("matrix cells", data.shape[0] * data.shape[1], where)
    within_limit("zones", max(data.shape), where)
    lookups = _datasets(file, "lookup")
    rows, columns = (_labels(path, lookups, lookup, d, data.shape[d], reading) for d in (0, 1))
    missing = data.attrs.get("NA", file.attrs.get("NA"))
    return matrix_table(where, rows, columns, _blocks(data, missing, reading))


def _datasets(file: Any, group: str) -> dict[str, Any]:
    """The arrays that the file itself holds: links to other files are not followed."""

    def held(parent: Any, name: str, kind: type) -> Any:
        is_own = isinstance(parent.get(name, getlink=True), h5py.HardLink)
        return member if is_own and isinstance(member := parent[name], kind) else None

    members = held(file, group, h5py.Group)
    arrays = {name: held(members, name, h5py.Dataset) for name in members or ()}
    return {name: a for name, a in arrays.items() if a and not (a.external or a.is_virtual)}


def _choose(path: Path, found: dict[str, Any], option: str, name: str | None) -> tuple[str, Any]:
    if name is None and len(found) == 1:
        (name,) = found
    if name not in found:
        problem = f"no {option} {shown(name)}" if name else f"{len(found)} could be the {option}"
        raise InputError(f"{path}: {problem}. Set {option} to one of: {listed(found)}.")
    return name, found[name]


def _labels(
    path: Path, lookups: dict[str, Any], chosen: str | None, axis: int, size: int, reading: Reading
) -> NDArray[Any]:
    usable = {name: a for name, a in lookups.items() if a.attrs.get("DIM", axis) == axis}
    if chosen in lookups and chosen not in usable:
        chosen = None
    if not usable and chosen is None:
        reading.note(f"{path.name} has no lookup, so its zones are taken to be 1 to {size}.")
        return np.arange(1, size + 1)
    name, labels = _choose(path, usable, "lookup", chosen)
    where = f"{path}, lookup {shown(name)}"
    if labels.shape != (size,) or labels.dtype.itemsize > 4 * LIMITS["characters in an id"]:
        raise InputError(f"{where}: this is not a list of {size} zone ids. Choose another.")
    cells = labels.asstr("utf-8")[()] if h5py.check_string_dtype(labels.dtype) else labels[()]
    return labels_of(where, cells.tolist())


def _blocks(data: Any, missing: Any, reading: Reading) -> Iterator[Floats]:
    """A few rows at a time, so that a sparse matrix is never held whole."""
    height = data.chunks[0] if data.chunks else 1
    rows = height * max(4_000_000 // max(height * data.shape[1], 1), 1)
    for first in range(0, data.shape[0], rows):
        block = read_rows(data, first, rows)
        if missing is not None:
            blank = (
                np.isnan(block) if np.isnan(missing) else block == np.asarray(missing, block.dtype)
            )
            if blank.any():
                reading.note(f"Cells of {data.name} that are marked as missing count as no trips.")
                block[blank] = 0
        yield block
