"""What the General Modeling Network Specification adds to plain tables of links and nodes."""

import re
from collections.abc import Mapping

import numpy as np

from nashflow.roads._arrays import Mask
from nashflow.roads.formats._folder import Folder
from nashflow.roads.formats._names import plain
from nashflow.roads.formats._reading import Draft, Reading
from nashflow.roads.formats._table import Table

_CARS = {"auto", "car", "sov", "drive"}
_USUAL_GROUPS = {"auto": "car, truck, bus", "car": "sov, hov2, hov3+"}


def is_gmns(links: Table) -> bool:
    return plain(links.find("to") or "") == "tonodeid"


def add_settings(draft: Draft, folder: Folder, reading: Reading) -> None:
    """Take the units and the groups of uses from their files."""
    if file := folder.file("config.csv"):
        config = reading.table(file, "config")
        draft.links.metadata.update(
            {name.lower(): "".join(cells.text()[:1]) for name, cells in config.columns.items()}
        )
        settings = draft.links.metadata
        draft.units = {
            "length": settings.get("long_length", ""),
            "speed": settings.get("speed", ""),
        }
    if file := folder.file("use_group.csv"):
        groups = reading.table(file, "use group")
        names, members = (groups.text(groups.name(name)) for name in ("use_group", "group_uses"))
        draft.use_groups = {n.lower(): m for n, m in zip(names, members, strict=True)}


def open_to(use: str | None, table: Table, groups: Mapping[str, str]) -> Mask:
    """Which rows allow a use; None stands for private cars. A blank allows every use."""
    if "allowed_uses" not in table:
        return np.ones(table.size, bool)
    wanted = _CARS if use is None or use.lower() in _CARS else {use.lower()}
    cells, groups = table.text("allowed_uses").tolist(), {**_USUAL_GROUPS, **groups}
    allows = {c: not c or bool(_expanded(c, groups) & {*wanted, "all"}) for c in set(cells)}
    return np.array([allows[cell] for cell in cells], bool)


def _expanded(uses: str, groups: Mapping[str, str]) -> set[str]:
    found: set[str] = set()
    waiting = [uses]
    while waiting:
        names = {name.strip() for name in re.split("[,;]", waiting.pop().lower())} - found
        found |= names
        waiting += [groups[name] for name in names if name in groups]
    return found
