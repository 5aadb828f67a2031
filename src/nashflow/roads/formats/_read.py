"""Reading a network from whatever the user has."""

import os
from functools import partial
from pathlib import Path
from typing import Any

from nashflow.roads._network import Network
from nashflow.roads.formats import _gmns, _tntp
from nashflow.roads.formats._assemble import assemble
from nashflow.roads.formats._demand import demands_of
from nashflow.roads.formats._folder import Folder, network_name
from nashflow.roads.formats._options import ReadOptions, check_amount
from nashflow.roads.formats._reading import Draft, Reading, as_path


def read(
    source: Any,
    demand: Any = None,
    toll_factor: float | None = None,
    distance_factor: float | None = None,
    **options: Any,
) -> Network:
    """Read and check a road network and its demand.

    Args:
        source: A folder or a file of links (TNTP, GMNS or CSV), a DataFrame of links, a NetworkX
            graph, or a built-in example such as "braess" or "city:links=20000,seed=3".
        demand: A `Demand` or its source, or a list of them with one for each vehicle class. By
            default it is found beside the links; False reads none.
        toll_factor: Time units per unit of toll. By default the files' own, or else 0.
        distance_factor: Time units per unit of length, likewise.
        **options: The fields of `ReadOptions`.

    Returns:
        The network. Its `notes` state each assumption that bears on the result.

    Raises:
        InputError: With the file, the line, the cause and the remedy.
    """
    factors = {"toll_factor": toll_factor, "distance_factor": distance_factor}
    for name, factor in factors.items():
        check_amount(name, factor)
    reading = Reading(ReadOptions.of(options))
    draft = _draft(source, reading)
    demands = demands_of(draft.companions("demand") if demand is None else demand, **factors)
    return assemble(draft, demands, reading)


def _draft(source: Any, reading: Reading) -> Draft:
    if (path := as_path(source)) is not None:
        # Unlike Path.exists, this takes a name that is too long for one that is absent.
        if not os.path.exists(path):  # noqa: PTH110
            from nashflow.roads.formats._example import example_draft

            return example_draft(str(source))
        if not path.is_dir():
            return _file_draft(path, Folder(path.parent), reading)
        folder = Folder(path)
        return _file_draft(folder.network(), folder, reading)
    if hasattr(source, "is_directed"):
        from nashflow.roads.formats._graph import graph_draft

        return graph_draft(source, reading)
    links = reading.table(source, "link")
    return Draft("network", links, per_lane=_gmns.is_gmns(links))


def _file_draft(path: Path, folder: Folder, reading: Reading) -> Draft:
    links = reading.table(path, "link", _tntp.read_links)
    companions = partial(folder.companions, path)
    draft = Draft(network_name(path), links, companions, per_lane=_gmns.is_gmns(links))
    if draft.per_lane:
        _gmns.add_settings(draft, folder, reading)
    return draft
