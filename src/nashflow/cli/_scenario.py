"""The options that describe a change to the network."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import nashflow as nf
from nashflow._errors import InputError
from nashflow.cli._inputs import finite, named_values
from nashflow.cli._options import Option

if TYPE_CHECKING:
    from nashflow.roads import Network, Scenario


@dataclass(frozen=True)
class ScenarioInput:
    """A scenario from a file, or a simple one from options."""

    title = "Scenario"

    scenario: Annotated[
        Path | None, Option(metavar="FILE", help="A TOML file of changes to links and demand.")
    ] = None
    close: Annotated[
        list[str] | None,
        Option(metavar="LINK", help="Close a link: its id, name or 'A->B'. Repeatable."),
    ] = None
    toll: Annotated[
        list[str] | None, Option(metavar="LINK=X", help="Set a link's toll. Repeatable.")
    ] = None
    growth: Annotated[
        float | None, Option(min=0, help="Multiply the scenario's demand by this.")
    ] = None

    def files(self) -> list[Path]:
        """The input files, which results must not replace."""
        return [self.scenario] if self.scenario else []

    def read(self) -> Scenario | None:
        """The scenario, or None if no option asks for one."""
        tolls = named_values("--toll", self.toll, finite)
        given: dict[str, Any] = {"close": self.close, "tolls": tolls, "demand_scale": self.growth}
        given = {key: value for key, value in given.items() if value not in (None, [], {})}
        if self.scenario and given:
            raise InputError("Give --scenario, or --close, --toll and --growth; not both kinds.")
        if self.scenario:
            return nf.roads.Scenario.read(self.scenario)
        return nf.roads.Scenario(self._name(), **given) if given else None

    def apply(self, network: Network) -> Network:
        """The network as changed; itself if nothing changes."""
        scenario = self.read()
        return network if scenario is None else scenario.apply(network)

    def _name(self) -> str:
        parts = [f"closing {link}" for link in self.close or []]
        parts += [f"tolling {toll}" for toll in self.toll or []]
        return ", ".join(parts + [f"scaling demand by {self.growth}"] * (self.growth is not None))
