"""Plots and report pages, against the same pictures drawn directly with Matplotlib."""

import re
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

import nashflow as nf
from benchmarks.harness import Row, fresh_seed, versus
from benchmarks.play.crowds import crowds


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        picture = Path(scratch, "picture.png")
        for steps, runs in (200, 2), (10_000, 100):
            yield from plots(picture, steps, runs)
        yield from (sweep_plot(picture, 2, seeds=2), sweep_plot(picture, 24, seeds=200))
        for links in 200, 20_000:
            yield from pages(Path(scratch, "report.html"), links)


def _drawn(case: str, path: Path, ours: Callable[[], Figure], theirs: Callable[..., object]) -> Row:
    """`theirs` draws on the panels of a figure like ours. Their first lines must agree."""
    made = []

    def first_line(figure: Figure) -> np.ndarray:
        made[:] = [figure]
        return np.asarray(figure.axes[0].lines[0].get_ydata())

    def plain() -> np.ndarray:
        figure = Figure(made[0].get_size_inches(), layout="constrained")
        theirs(*np.ravel(figure.subplots(*made[0].axes[0].get_gridspec().get_geometry())))
        figure.savefig(path, dpi=150)
        return first_line(figure)

    return versus(case, lambda: first_line(ours()), "Matplotlib", plain)


def _banded(axes, steps: np.ndarray, values: np.ndarray, scale: str = "linear") -> None:
    axes.plot(steps, values.mean(axis=0))
    axes.fill_between(steps, *np.quantile(values, [0.1, 0.9], axis=0), alpha=0.15)
    axes.set(xscale="log", yscale=scale, xlabel="round", ylabel="value")


def plots(path: Path, steps: int, runs: int) -> Iterator[Row]:
    options = {"noise": 0.1, "runs": runs, "seed": fresh_seed()}
    run = nf.play(crowds(1, 3)[0], nf.Hedge(0.05), steps, record=("x", "loss", "gap"), **options)
    rounds, x, loss, gap = (run.history[name] for name in ("step", "x", "loss", "gap"))
    matrix = np.random.default_rng().uniform(1, 2) * np.array([[0.1, 1], [-1, 0.1]])
    spiral = nf.Game.affine(matrix, 0.3, nf.Box(-1, 1))
    turning = nf.play(spiral, nf.OMoD(0.05), steps, record="x", **options)

    def convergence(axes) -> None:
        _banded(axes, rounds, gap, "log")

    def routes(*panels) -> None:
        for (axes, values), action in product(zip(panels, (x, loss), strict=True), range(3)):
            _banded(axes, rounds, values[..., action])

    def simplex(axes) -> None:
        corners = np.array([[0, 1], [-(0.75**0.5), -0.5], [0.75**0.5, -0.5]])
        axes.fill(*corners.T, fill=False)
        axes.plot(*(x[:10] @ corners).T, linewidth=0.8, alpha=0.5)
        axes.set_axis_off()

    def field(axes) -> None:
        grid = np.array(np.meshgrid(*[np.linspace(-1, 1, 41)] * 2))
        axes.streamplot(*grid, *-(np.tensordot(matrix, grid, 1) + 0.3), density=1.1)
        axes.plot(*turning.history["x"][:10].T, linewidth=0.8, alpha=0.5)

    for theirs, ours in {
        convergence: lambda: nf.plot.convergence(run, path=path),
        routes: lambda: nf.plot.routes(run, path),
        simplex: lambda: nf.plot.simplex(run, path),
        field: lambda: nf.plot.field(spiral, turning, path),
    }.items():
        yield _drawn(f"plot.{theirs.__name__}, {runs} runs of {steps:,} rounds", path, ours, theirs)


def sweep_plot(path: Path, rates: int, seeds: int) -> Row:
    grid = {"rate": np.arange(1.0, rates + 1), "seed": range(seeds), "step": range(1, 51)}
    table = pd.MultiIndex.from_product(grid.values(), names=list(grid)).to_frame(index=False)
    gap = np.random.default_rng().uniform(1, 2, len(table)) / table["rate"] / table["step"]
    table = table.assign(scenario="base", learner="hedge", noise=0.1, gap=gap)

    def theirs(axes) -> None:
        spread = table.groupby(["rate", "step"])["gap"].agg(["mean", "min", "max"])
        for rate, line in spread.groupby("rate"):
            axes.loglog(grid["step"], line["mean"], label=f"hedge, rate {rate:g}")
            axes.fill_between(grid["step"], line["min"], line["max"], alpha=0.15)
        axes.figure.legend(loc="outside lower center", ncols=2)

    case = f"plot_sweep, {len(table):,} rows"
    return _drawn(case, path, lambda: nf.report.plot_sweep(table, path), theirs)


def pages(path: Path, links: int) -> Iterator[Row]:
    network = nf.roads.read(f"city:links={links},seed={fresh_seed()}")
    base = nf.roads.assign(network, 1e-4)
    grown = nf.roads.Comparison(
        base, nf.roads.assign(nf.roads.Scenario(demand_scale=2).apply(network), 1e-4)
    )

    def ours(write: Callable[..., None], result: object) -> list[int]:
        write(path, result)
        return list(map(int, re.findall(r'<tr data-link="(\d+)"', path.read_text())))

    def theirs(values: np.ndarray) -> pd.Index:
        figure = Figure((10, 5))
        chart, plan = figure.subplots(1, 2)
        chart.semilogy(base.history["relative_gap"])
        ends = network.coordinates[np.c_[network.tail, network.head]]
        plan.add_collection(LineCollection(ends, array=values))
        plan.autoscale()
        figure.savefig(path.with_suffix(".png"))
        top = pd.DataFrame({"flow": base.flow, "rank": values}).nlargest(15, "rank")
        path.write_text(top.to_html())
        return top.index

    for write, result, values in (
        (nf.report.assignment_page, base, base.flow / network.capacity),
        (nf.report.comparison_page, grown, np.abs(grown.flow_after - base.flow)),
    ):
        sides = partial(ours, write, result), "Matplotlib, pandas", partial(theirs, values)
        yield versus(f"{write.__name__}, {links:,} links", *sides, target=2)
