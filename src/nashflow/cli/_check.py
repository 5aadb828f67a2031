"""`nashflow check`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import nashflow as nf
from nashflow._errors import NotConverged
from nashflow._results import Results
from nashflow.cli._inputs import NetworkInput
from nashflow.cli._options import Argument, Option
from nashflow.cli._outputs import inputs_of
from nashflow.cli._scenario import ScenarioInput
from nashflow.cli._solving import DropUnreachable, Objective, Threads
from nashflow.cli._terminal import compile_notice, print_summary


def check(
    inputs: NetworkInput,
    flows: Annotated[
        Path, Argument(metavar="FLOWS", help="Link flows: a table, or a TNTP flow file.")
    ],
    changes: ScenarioInput,
    gap: Annotated[
        float | None, Option(min=0, help="Also exit with 3 if the gap is above this.")
    ] = None,
    tolerance: Annotated[
        float, Option(help="The relative imbalance that still counts as feasible.")
    ] = 1e-6,
    flow_column: Annotated[str, Option(help="The column of FLOWS to read.")] = "flow",
    solve: Annotated[
        bool, Option(help="Find the equilibrium too, to catch flows between the wrong pairs.")
    ] = True,
    objective: Objective = "user",
    threads: Threads = None,
    drop_unreachable: DropUnreachable = False,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Also write the findings to check.json here.")
    ] = None,
) -> None:
    """Check that anyone's flows carry the demand, and measure their true gap.

    Exits with 3 if they are infeasible.
    """
    from nashflow.report._numbers import number

    with compile_notice(), ExitStack() as held:
        network = changes.apply(inputs.read())
        if out is not None:
            sources = [flows, *network.sources, *changes.files()]
            results = held.enter_context(Results(out, ["check.json"], sources))
        found = nf.roads.check(
            network,
            flows,
            objective=objective,
            tolerance=tolerance,
            solve=solve,
            drop_unreachable=drop_unreachable,
            threads=threads,
            column=flow_column,
        )
        if out is not None:
            with results.staging() as stage:
                summary = found.summary() | inputs_of(network)
                nf.roads.formats.write_summary(stage / "check.json", summary)
    figures = {
        "Feasible": "yes" if found.feasible else "no",
        "Relative gap": f"{found.relative_gap:.3g}" if found.feasible else "n/a",
        "Total travel time": number(found.total_travel_time, 7),
        "Objective": number(found.objective, 12),
    }
    notes = dict.fromkeys([*network.notes, *found.notes])
    print_summary(f"{flows} on {network.name}", figures, notes, network)
    if not found.feasible:
        raise NotConverged(" ".join(["The flows are infeasible.", *found.problems]))
    if gap is not None and not found.relative_gap <= gap:
        raise NotConverged(f"The gap is {found.relative_gap:.3g}, above {gap:g}.")
