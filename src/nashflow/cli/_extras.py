"""What `assign` can work out beyond the flows."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import nashflow as nf
from nashflow._results import Results
from nashflow.cli._options import Option
from nashflow.cli._solving import Solving

if TYPE_CHECKING:
    from nashflow.roads import Assignment, Network


@dataclass
class Findings:
    """Files to write by name, entries for summary.json, notes, and the assignments made."""

    writers: dict[str, Callable[[Path], None]] = field(default_factory=dict)
    summary: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    solved: list[Assignment] = field(default_factory=list)

    def add_table(self, name: str, columns: dict[str, Any]) -> None:
        self.writers[name] = partial(nf.roads.formats.write_csv, columns=columns)


@dataclass(frozen=True)
class Extras:
    """Skims, routes, select-link flows, the price of anarchy and marginal-cost tolls."""

    title = "Further results"

    skims: Annotated[
        Literal["omx", "csv"] | None,
        Option(help="Write the cost, time, distance and toll between zones."),
    ] = None
    routes: Annotated[bool, Option("--routes", help="Write the routes and their flows.")] = False
    select_link: Annotated[
        list[str] | None,
        Option(metavar="LINK", help="Trace the traffic on a link: its id, or 'A->B'. Repeatable."),
    ] = None
    price_of_anarchy: Annotated[
        bool, Option("--price-of-anarchy", help="Solve for both objectives and give their ratio.")
    ] = False
    marginal_tolls: Annotated[
        bool, Option("--marginal-tolls", help="Write the tolls that bring the system optimum.")
    ] = False

    def files(self) -> list[str]:
        """The name of every file."""
        asked = {
            f"skims.{self.skims}": self.skims,
            "routes.csv": self.routes,
            "selected-links.csv": self.select_link,
            "selected-pairs.csv": self.select_link,
            "tolls.csv": self.marginal_tolls,
        }
        return [name for name, wanted in asked.items() if wanted]

    def check(self, network: Network) -> None:
        """Refuse, before solving, what the network cannot give."""
        if self.select_link:
            from nashflow.roads.modelling._naming import LinkNames

            LinkNames(network).several(self.select_link)
        if self.price_of_anarchy or self.marginal_tolls:
            network.cost.marginal()

    def work_out(
        self, result: Assignment, solving: Solving, found: Findings, results: Results
    ) -> None:
        """Add to the findings whatever was asked for. One part that fails stops no other."""
        if self.skims:
            results.attempt(f"skims.{self.skims}", lambda: self._add_skims(result, found))
        if self.routes:
            results.attempt("routes.csv", lambda: self._add_routes(result, found))
        if self.select_link:
            results.attempt("selected-links.csv", lambda: self._add_selection(result, found))
        if self.price_of_anarchy or self.marginal_tolls:
            results.attempt("the optimum", lambda: self._add_optimum(result, solving, found))

    def _add_routes(self, result: Assignment, found: Findings) -> None:
        routes = nf.roads.route_flows(result)
        found.add_table("routes.csv", routes.table())
        found.notes.append(routes.caveat)

    def _add_selection(self, result: Assignment, found: Findings) -> None:
        selection = nf.roads.select_link(result, self.select_link)
        found.add_table("selected-links.csv", selection.table())
        found.add_table("selected-pairs.csv", selection.pair_table())
        found.summary["selected_flow"] = selection.total
        found.notes.append(selection.caveat)

    def _add_skims(self, result: Assignment, found: Findings) -> None:
        names = [vehicles.name for vehicles in result.network.classes]
        each = {name: nf.roads.skims(result, name) for name in names}
        matrices = {
            measure + f"_{name}" * (len(names) > 1): matrix
            for name, skims in each.items()
            for measure, matrix in skims.matrices.items()
        }
        skims = each[names[0]]
        if self.skims == "csv":
            found.add_table("skims.csv", replace(skims, matrices=matrices).table())
        else:
            write = nf.roads.formats.write_omx
            found.writers["skims.omx"] = lambda path: write(path, skims.zone_ids, matrices)

    def _add_optimum(self, result: Assignment, solving: Solving, found: Findings) -> None:
        from nashflow.roads.modelling._optimum import Anarchy

        solved = {result.kind: result}
        for kind in {"system", *["user"] * self.price_of_anarchy} - {result.kind}:
            again = {"objective": kind, "start": result}
            solved[kind] = solving.solve("Assigning again", result.network, **again)
            found.solved.append(solved[kind])
        if not all(one.converged for one in solved.values()):
            return
        if self.price_of_anarchy:
            found.summary["price_of_anarchy"] = Anarchy(solved["user"], solved["system"]).ratio
        if self.marginal_tolls:
            tolls = nf.roads.marginal_tolls(solved["system"], solving.gap)
            found.add_table("tolls.csv", tolls.table())
