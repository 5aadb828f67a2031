"""The command line as a user meets it: start-up, the report in a browser, and sweeps."""

import shutil
import tempfile
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import nashflow as nf
from benchmarks.harness import TNTP, Row, best, command, first_and_warm, once


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        yield from start_up(Path(scratch))
        yield from report(Path(scratch))
        yield from sweep(Path(scratch))


def _network(name: str, links: int) -> str:
    """A real network if it is at hand, or else a generated one of its size."""
    return str(TNTP / name) if (TNTP / name).exists() else f"city:links={links}"


def _fastest(*arguments: object, **options: object) -> float:
    return min(command(*arguments, **options)[0] for _ in range(5))


def start_up(folder: Path) -> Iterator[Row]:
    yield Row("`nashflow --help`, whole process", _fastest("--help"), limit=0.2)
    network = _network("SiouxFalls", 100)
    assign, cache = ("assign", network, "--out", folder), {"NUMBA_CACHE_DIR": folder / "kernels"}
    case = f"`nashflow assign` on {Path(network).name}, whole process"
    yield Row(f"{case}, first run ever", command(*assign, env=cache)[0], limit=25)
    yield Row(case, _fastest(*assign, env=cache), limit=1)


def report(folder: Path) -> Iterator[Row]:
    network = nf.roads.read(_network("chicago-regional", 39_000))
    flow = network.capacity * np.random.default_rng().uniform(0, 1.6, network.n_links)
    path = folder / "large.html"

    def write() -> None:
        links = nf.report.LinkView.loads(network, flow, network.cost.time(flow))
        nf.report.write_page(path, network.name, figures={}, links=links)

    first = once(write)
    yield Row(f"Write report.html, {network.n_links:,} links", best(write), first)
    if not (find_spec("playwright") and shutil.which("chromium")):
        return
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))

        def show() -> None:
            page = browser.new_page(offline=True)
            page.goto(path.as_uri())
            page.wait_for_selector("canvas[data-drawn]")
            page.screenshot()

        first = once(show)
        case = f"Open report.html of {network.name} in Chromium, map drawn"
        yield Row(case, best(show), first, limit=3)


def sweep(folder: Path) -> Iterator[Row]:
    one, two = once(lambda: equal_tasks(1)), once(lambda: equal_tasks(2))
    case = "Sweep of 64 equal tasks on a 40 x 40 zero-sum game, two workers"
    note = f"Tasks of 75,000 steps, {one / 64:.2g} s each. Starting the workers is included."
    yield Row(case, two, None, "one worker", one, target=1.7, note=note)
    study = folder / "study.toml"
    study.write_text('network = "city:links=1000"\nnoise = 0.1\nseeds = 4\n')
    first, warm, _ = first_and_warm(folder, "sweep", study)
    case = "`nashflow sweep` of one task on 1,000 links, whole process"
    yield Row(case, warm, first, note="Mostly start-up, which no second worker shortens.")
    yield Row(f"{case}, task done earlier", command("sweep", study, "--out", folder)[0])


def equal_tasks(workers: int) -> None:
    game = nf.games.zero_sum(np.random.default_rng().normal(size=(40, 40)))
    rates = np.geomspace(0.001, 0.1, 64)
    table = nf.studies.sweep(game, rates=rates, noise=0.1, seeds=4, steps=75_000, workers=workers)
    assert set(table["status"]) == {"finished"}
