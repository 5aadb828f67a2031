"""Two average regrets, and the band that holds their difference."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from nashflow.report._palette import COLOURS
from nashflow.report._style import figure

_FIRST_SHOWN = 10


def draw_regrets(path: Path, title: str, table: Mapping[str, np.ndarray]) -> None:
    """`table` has the columns round, one_step, two_step, tight_bound and stokes_bound."""
    shown = {name: column[_FIRST_SHOWN - 1 :] for name, column in table.items()}
    rounds, one, two = shown["round"], shown["one_step"], shown["two_step"]
    bounds = {"Stokes bound": shown["stokes_bound"], "tight bound": shown["tight_bound"]}
    shades = ("#cfe6f5", COLOURS[5])
    with figure(path, 1, 2, panel=(5.4, 3.8)) as (_, (regrets, difference)):
        for (label, width), shade in zip(bounds.items(), shades, strict=True):
            regrets.fill_between(rounds, one - width, one + width, color=shade, lw=0, label=label)
            difference.plot(rounds, width, color=shade, lw=2.4, label=label)
        regrets.plot(rounds, one, color=COLOURS[0], label="one-step")
        regrets.plot(rounds, two, "--", color=COLOURS[1], label="two-step")
        regrets.axhline(0, color=COLOURS[-1], lw=0.8)
        regrets.set(title=title, xscale="log", xlabel="round", ylabel="average regret")
        difference.plot(rounds, np.abs(two - one), color=COLOURS[1], label="|two-step - one-step|")
        difference.set(title="Their difference", xscale="log", yscale="log", xlabel="round")
        regrets.legend()
        difference.legend()
