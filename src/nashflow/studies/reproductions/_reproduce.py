"""Which experiments there are, and running one."""

import inspect
import pkgutil
import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from nashflow._errors import InputError
from nashflow._results import Results
from nashflow.roads.formats import write_csv, write_summary

from ._findings import Findings

# Each is `module:function` in this package: function(picture, *, its options) -> Findings.
EXPERIMENTS = {
    "figure-1": "_paths:path_dependence",
    "figure-2": "_paths:diagonal",
    "figure-3": "_paths:two_regrets",
    "figure-4": "_network:adversarial_network",
    "table-1": "_classes:nine_games",
    "welfare": "_welfare:resource_allocation",
    "gtd": "_gtd:baird",
    "gan": "_gan:affine_gan",
    "slides-md": "_slides:mirror_descent",
    "slides-dsmd": "_slides:stochastic",
    "race-roads": "_races:on_roads",
    "race-bilinear": "_races:bilinear",
}


def reproduce(name: str, out: str | Path, **options: Any) -> Findings:
    """Run one experiment, and write NAME.png, NAME.json and NAME.csv to the folder `out`.

    Args:
        name: One of those that `nashflow reproduce --list` prints, such as "table-1".
        options: Settings of that experiment alone, such as `comparator` for "figure-4".
    """
    for option in options.keys() - options_of(name):
        raise InputError(f"The experiment {name} has no option `{option}`. Leave it out.")
    others = [file for other in EXPERIMENTS for file in files_of(other)]
    picture, summary, table = files_of(name)
    with Results(Path(out), files_of(name), keep=others) as results, TemporaryDirectory() as drawn:
        findings = _experiment(name)(Path(drawn, picture), **options)  # Ctrl-C stops this at once
        with results.staging() as stage:
            shutil.copyfile(Path(drawn, picture), stage / picture)
            write_csv(stage / table, findings.table)
            write_summary(stage / summary, findings.figures)
    return findings


def files_of(name: str) -> list[str]:
    """The files that an experiment writes."""
    return [f"{name}.{suffix}" for suffix in ("png", "json", "csv")]


def options_of(name: str) -> list[str]:
    """The options that an experiment takes."""
    return list(inspect.signature(_experiment(name)).parameters)[1:]


def title_of(name: str) -> str:
    """What an experiment shows, in one line."""
    return (inspect.getdoc(_experiment(name)) or name).splitlines()[0]


def _experiment(name: str) -> Callable[..., Findings]:
    if name not in EXPERIMENTS:
        raise InputError(f"There is no experiment {name!r}. Choose from {', '.join(EXPERIMENTS)}.")
    return pkgutil.resolve_name(f"{__package__}.{EXPERIMENTS[name]}")
