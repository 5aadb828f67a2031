"""`nashflow reproduce`."""

from pathlib import Path
from typing import Annotated, Any

from nashflow._errors import InputError
from nashflow._results import Results
from nashflow.cli._options import Argument, Option
from nashflow.cli._outputs import DEFAULT_OUT, Out, listed
from nashflow.cli._terminal import compile_notice, print_summary, progress_bar


def reproduce(
    name: Annotated[
        str | None, Argument(metavar="[NAME]", help="One experiment. [default: all]")
    ] = None,
    list_names: Annotated[bool, Option("--list", help="Name the experiments and stop.")] = False,
    comparator: Annotated[
        str | None,
        Option(metavar="best|average|frequency", help="For figure-4; the paper's is average."),
    ] = None,
    network: Annotated[
        Path | None, Option(metavar="FOLDER", help="For race-roads: the network to race on.")
    ] = None,
    out: Out = DEFAULT_OUT,
) -> None:
    """Recompute the papers' figures and tables.

    Each experiment writes a picture, its results (.json) and what the picture shows (.csv).
    """
    from nashflow.studies.reproductions import _reproduce as experiments

    names = list(experiments.EXPERIMENTS) if name is None else [name]
    if list_names:
        return print_summary("Experiments", {k: experiments.title_of(k) for k in names})
    taken = {k: experiments.options_of(k) for k in names}
    options = {"comparator": comparator, "network": network}
    given = {option: value for option, value in options.items() if value is not None}
    for option in given.keys() - set().union(*taken.values()):
        raise InputError(f"--{option} does not apply to {name or 'any experiment'}. Leave it out.")
    with Results(out, [file for k in names for file in experiments.files_of(k)]):
        pass  # which refuses the folder before the first experiment, and not the last
    for done, k in enumerate(names):
        with compile_notice(), progress_bar("Reproducing", len(names)) as show:
            show(done, k)
            own = {option: value for option, value in given.items() if option in taken[k]}
            findings = experiments.reproduce(k, out, **own)
        lines = {label: _text(value) for label, value in findings.figures.items()}
        lines["written to"] = listed(out, experiments.files_of(k))
        print_summary(f"{k}: {experiments.title_of(k)}", lines)
    return None


def _text(value: Any) -> str:
    import numpy as np

    from nashflow.report._numbers import number

    if np.ndim(value):
        return "  ".join(map(_text, value))
    return str(value) if value is None or isinstance(value, str) else number(float(value))
