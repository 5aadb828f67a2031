"""The options that say which network to read, and how. `assign`, `learn` and `check` share them."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, Literal

import nashflow as nf
from nashflow._errors import InputError
from nashflow.cli._flags import with_flags
from nashflow.cli._options import Argument, Option

if TYPE_CHECKING:
    from nashflow.roads import Network


@dataclass(frozen=True)
class NetworkInput:
    """The arguments of `nashflow.roads.read`. None leaves a choice to the files."""

    title = "Reading the network"

    network: Annotated[
        str,
        Argument(
            metavar="NETWORK",
            help="A folder, a network file, or an example: pigou, braess, seven-node, city, "
            "city:links=20000,seed=3.",
        ),
    ]
    demand: Annotated[
        list[str] | None,
        Option(
            metavar="FILE",
            help="A trip table. Repeat it for several vehicle classes, each with its settings: "
            "trucks.csv:pce=2,toll_factor=0.5,banned=no_trucks.",
        ),
    ] = None
    toll_factor: Annotated[float | None, Option(help="Time that one unit of toll is worth.")] = None
    distance_factor: Annotated[
        float | None, Option(help="Time that one unit of length is worth.")
    ] = None
    demand_scale: Annotated[float | None, Option(help="Multiply all demand by this.")] = None
    nodes: Annotated[str | None, Option(metavar="FILE|none", help="A table of nodes, or none.")] = (
        None
    )
    turns: Annotated[
        str | None, Option(metavar="FILE|none", help="Turn bans and penalties, or none.")
    ] = None
    unlisted_turns: Annotated[
        Literal["ban", "allow"] | None, Option(help="Other turns at a junction with listed ones.")
    ] = None
    columns: Annotated[
        list[str] | None,
        Option(
            "--column",
            metavar="OURS=YOURS",
            help="Name a column: free_time=T0, or with its table, turns.from=A. Repeatable.",
        ),
    ] = None
    ignore: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Leave out a column or a file. Repeatable."),
    ] = None
    link_types: Annotated[
        str | None,
        Option(metavar="FILE|none", help="Capacity, speed, alpha and beta by type of road."),
    ] = None
    dialect: Annotated[
        str | None,
        Option(metavar="NAME", help="plain, gmns, dtalite, osm2gmns, osmnx or aequilibrae."),
    ] = None
    defaults: Annotated[
        list[str] | None,
        Option("--default", metavar="COLUMN=X", help="Fill blank cells: speed=50. Repeatable."),
    ] = None
    time_unit: Annotated[Literal["s", "min", "h"] | None, Option(help="Unit of link times.")] = None
    length_unit: Annotated[
        Literal["m", "km", "ft", "mi"] | None, Option(help="Unit of link lengths.")
    ] = None
    speed_unit: Annotated[
        Literal["km/h", "mph", "m/s"] | None, Option(help="Unit of link speeds.")
    ] = None
    capacity_per: Annotated[
        Literal["lane", "link"] | None, Option(help="What the capacity column is for.")
    ] = None
    zones: Annotated[
        Literal["nodes", "centroids"] | None,
        Option(help="Read the demand's ids as node ids, or give each zone a centroid."),
    ] = None
    through_zones: Annotated[
        bool | None,
        Option("--through-zones/--no-through-zones", help="Whether traffic may cross zones."),
    ] = None
    first_thru_node: Annotated[
        int | None, Option(help="Nodes numbered below this may not be crossed.")
    ] = None
    parallel_links: Annotated[
        Literal["all", "first"] | None, Option(help="Which links between the same nodes to keep.")
    ] = None
    cost: Annotated[
        str | None,
        Option(metavar="FAMILY", help="Link costs: bpr, polynomial, conical or priority."),
    ] = None
    period_hours: Annotated[
        float | None, Option(help="The hours that the demand covers. Multiplies capacity.")
    ] = None
    minor_capacity: Annotated[
        float | None, Option(help="For priority costs: hourly capacity of links that give way.")
    ] = None
    use: Annotated[str | None, Option(help="Keep GMNS links open to this use, as auto.")] = None
    matrix: Annotated[str | None, Option(help="Which matrix of an OMX file to read.")] = None
    lookup: Annotated[str | None, Option(help="Which zone labels of an OMX file to use.")] = None
    decimal: Annotated[
        Literal[".", ","] | None, Option(metavar="MARK", help="The decimal mark: '.' or ','.")
    ] = None
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="Of text that is not UTF-8, such as cp1250.")
    ] = None
    crs: Annotated[
        str | None, Option(metavar="NAME", help="The coordinate system, such as EPSG:3735.")
    ] = None
    distinct_ids: Annotated[
        bool | None, Option("--distinct-ids", help="Ids such as 02 and 2, or a and A, are two.")
    ] = None
    allow_overload: Annotated[
        bool | None, Option("--allow-overload", help="Accept flows of hundreds of times capacity.")
    ] = None

    def read(self) -> Network:
        """Read the network."""
        options: dict[str, Any] = asdict(self) | {
            "columns": named_values("--column", self.columns, str),
            "defaults": named_values("--default", self.defaults, finite),
        }
        options |= {
            key: False for key in ("nodes", "turns", "link_types") if options[key] == "none"
        }
        given = {name: value for name, value in options.items() if value not in (None, {}, [])}
        network = nf.roads.read(given.pop("network"), **given)
        return replace(network, notes=tuple(map(with_flags, network.notes)))


def named_values(option: str, texts: list[str] | None, parse: Callable[[str], Any]) -> dict:
    """Split each `NAME=VALUE` given to a repeatable option."""
    values = {}
    for text in texts or []:
        name, _, value = (part.strip() for part in text.partition("="))
        if not name or not value:
            raise InputError(f"{option} takes NAME=VALUE, but got {text!r}.")
        if name in values:
            raise InputError(f"{option} names {name!r} twice. Keep one.")
        try:
            values[name] = parse(value)
        except ValueError:
            raise InputError(f"{option} {text}: {value!r} is not a finite number.") from None
    return values


def finite(text: str) -> float:
    """The number that `text` spells. Raises ValueError for NaN and infinity too."""
    if not math.isfinite(value := float(text)):
        raise ValueError(text)
    return value
