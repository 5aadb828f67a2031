"""Open Matrix files: HDF5 with matrices under /data and zone ids under /lookup."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nashflow._errors import InputError
from nashflow._files import atomic
from nashflow._wording import listed, shown
from nashflow.roads._arrays import Floats
from nashflow.roads._ids import Ids
from nashflow.roads.io._columns import Column
from nashflow.roads.io._demand import labels_of, matrix_table
from nashflow.roads.io._folder import Source
from nashflow.roads.io._options import LIMITS, Demand, within_limit
from nashflow.roads.io._reading import Reading, opening
from nashflow.roads.io._table import Field, Table

Datasets = dict[str, Any]

_AXES = {"0": 0, "row": 0, "1": 1, "col": 1}  # R writes the words
_SKIM = re.compile(r"(?i)dist|time|cost|toll|length|skim")
_BLOCK = 4_000_000  # cells


def read_omx(source: Source, demand: Demand, reading: Reading) -> Table:
    """One matrix of an OMX file, as a list of trips."""
    import h5py

    matrix = demand.matrix or reading.options.matrix
    lookup = demand.lookup or reading.options.lookup
    with opening(source), h5py.File(source.path, "r") as file:
        matrices, lookups = _datasets(file, "data"), _datasets(file, "lookup")
        name = _choose(source, matrices, "matrix", matrix)
        data, where = matrices[name], f"{source}, matrix {shown(name)}"
        if data.ndim != 2 or data.dtype.kind not in "iuf":
            raise InputError(f"{where}: this is not a matrix of numbers. Choose another.")
        if not matrix and _SKIM.search(name):
            raise InputError(f"{where}: this seems to hold no trips. Set matrix to it if it does.")
        within_limit("matrix cells", data.shape[0] * data.shape[1], where)
        within_limit("zones", max(data.shape), where)
        ends = [_labels(source, lookups, lookup, axis, data, reading) for axis in (0, 1)]
        missing = _attribute(data, "NA", _attribute(file, "NA"))
        table = matrix_table(where, ends[0], ends[1], _blocks(data, missing, reading))
    listing = Table(where, dict.fromkeys(matrices, Column(np.empty(0))), 0, str, positional=True)
    listing.kind, listing.fields, listing.asked = "demand", {"volume": Field(name)}, {"volume": ""}
    reading.opened.append((source, listing))
    return table


def write_omx(path: str | Path, zone_ids: ArrayLike, matrices: Mapping[str, ArrayLike]) -> None:
    """Write square matrices over the zones, with the zones' ids as the lookup "zone"."""
    import h5py

    ids = np.asarray(zone_ids)
    if not ids.size:
        raise InputError(f"{path}: there are no zones to write matrices for. Give demand.")
    # The openmatrix package lists only matrices that are stored in chunks.
    chunks = min(ids.size, max(2**15 // ids.size, 1)), ids.size
    with atomic(path) as scratch, h5py.File(scratch, "w") as file:
        file.attrs["OMX_VERSION"] = np.bytes_("0.2")
        file.attrs["SHAPE"] = np.array([ids.size] * 2, np.int32)
        file["lookup/zone"] = ids if ids.dtype.kind in "iu" else np.strings.encode(ids.astype(str))
        data = file.create_group("data")
        for name, matrix in matrices.items():
            cells = np.asarray(matrix, np.float64).reshape(ids.size, ids.size)
            storage = {"chunks": chunks, "compression": 1, "shuffle": True}
            data.create_dataset(name.replace("/", "_"), data=cells, **storage)


def _datasets(file: Any, group: str) -> Datasets:
    """The arrays that the file itself holds: links to other files are not followed."""
    import h5py

    def held(parent: Any, name: str, kind: type) -> Any:
        is_own = isinstance(parent.get(name, getlink=True), h5py.HardLink)
        return member if is_own and isinstance(member := parent[name], kind) else None

    members = held(file, group, h5py.Group)
    arrays = {name: held(members, name, h5py.Dataset) for name in members or ()}
    return {name: a for name, a in arrays.items() if a and not (a.external or a.is_virtual)}


def _attribute(owner: Any, name: str, default: Any = None) -> Any:
    """R writes each as an array of one."""
    value = np.ravel(owner.attrs[name])[0] if name in owner.attrs else default
    return value.decode() if isinstance(value, bytes) else value


def _choose(source: Source, found: Datasets, option: str, name: str | None) -> str:
    if name is None and len(found) == 1:
        (name,) = found
    if name is None or name not in found:
        problem = f"no {option} {shown(name)}" if name else f"{len(found)} could be the {option}"
        raise InputError(f"{source}: {problem}. Set {option} to one of: {listed(found)}.")
    return name


def _labels(
    source: Source, lookups: Datasets, chosen: str | None, axis: int, data: Any, reading: Reading
) -> Ids:
    """A square matrix's only lookup labels both sides, whichever it says that it is for."""
    size, other = data.shape[axis], data.shape[1 - axis]
    sides = {name: str(_attribute(a, "DIM")).removesuffix(".0") for name, a in lookups.items()}
    usable = {name: a for name, a in lookups.items() if _AXES.get(sides[name], axis) == axis}
    if size != other:
        usable = {name: a for name, a in usable.items() if a.shape != (other,)}
    elif not usable:
        usable = lookups
    if chosen in lookups and chosen not in usable:
        chosen = None
    if not usable and chosen is None:
        reading.note(f"{source.name} has no lookup, so its zones are taken to be 1 to {size}.")
        return np.arange(1, size + 1)
    name = _choose(source, usable, "lookup", chosen)
    labels, where = usable[name], f"{source}, lookup {shown(name)}"
    if labels.shape != (size,) or labels.dtype.itemsize > 4 * LIMITS["characters in an id"]:
        raise InputError(f"{where}: this is not a list of {size} zone ids. Choose another.")
    return labels_of(where, (labels.asstr("utf-8") if labels.dtype.kind in "SO" else labels)[()])


def _blocks(data: Any, missing: Any, reading: Reading) -> Iterator[Floats]:
    """A few rows at a time, so that a sparse matrix is never held whole."""
    height = data.chunks[0] if data.chunks else 1
    rows = height * max(_BLOCK // max(height * data.shape[1], 1), 1)
    for first in range(0, data.shape[0], rows):
        block = data[first : first + rows]
        if missing is not None:
            mark = np.float64(missing).astype(block.dtype if block.dtype.kind == "f" else float)
            if (blank := np.isnan(block) if np.isnan(mark) else block == mark).any():
                reading.note(f"Cells of {data.name} that are marked as missing count as no trips.")
                block[blank] = 0
        yield block
