"""The same calls on a GPU and on the same machine's CPU: do they agree, and how much faster?

Run `python -m benchmarks.gpu [CHICAGO_SKETCH_FOLDER]`. JAX picks its device once, so each side is
a process of its own.
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

import nashflow as nf
from benchmarks.harness import TNTP, Row, best, fresh_seed, once

CHICAGO_SKETCH = TNTP / "Chicago-Sketch"
RUNS = 256


def rows(folder: Path = CHICAGO_SKETCH) -> Iterator[Row]:
    """Nothing, unless JAX finds a GPU."""
    probe = [sys.executable, "-c", "import jax; jax.devices('gpu')"]
    if subprocess.run(probe, capture_output=True).returncode:
        return
    seed = str(fresh_seed())
    gpu, cpu = (_side(platforms, folder, seed) for platforms in ("cuda,cpu", "cpu"))
    for ours, theirs in zip(gpu, cpu, strict=True):
        error = np.max(np.abs(np.divide(ours["result"], theirs["result"]) - 1))
        note = f"{ours['device']}; results differ by {error:.0e}"
        yield Row(ours["case"], ours["warm"], ours["first"], "CPU", theirs["warm"], 20, note=note)


def _side(platforms: str, folder: Path, seed: str) -> list[dict]:
    command = [sys.executable, "-m", "benchmarks.gpu", str(folder), seed]
    environment = os.environ | {"JAX_PLATFORMS": platforms}
    return list(map(json.loads, subprocess.check_output(command, env=environment).splitlines()))


def _cases(folder: Path, seed: int) -> Iterator[tuple[str, Callable[[], object]]]:
    """Each case gives numbers by which the two sides can be compared."""
    matrix = nf.games.zero_sum(np.random.default_rng(seed).normal(size=(1000, 1000)))

    def zero_sum(steps: int, **options: object) -> object:
        average = nf.play(matrix, nf.Hedge(0.05), steps, seed=seed, **options).average
        return np.asarray(average)[..., ::100]

    yield "zero-sum 1,000 x 1,000, 5,000 steps", lambda: zero_sum(5000)
    yield (
        f"zero-sum 1,000 x 1,000, {RUNS} noisy runs of 500 steps",
        lambda: zero_sum(500, noise=0.1, runs=RUNS),
    )
    if not folder.exists():
        return
    city = nf.games.routing(nf.roads.read(folder, toll_factor=0.02, distance_factor=0.04))
    fixed = nf.play(city, nf.Hedge(), 30).game.with_fixed_routes()

    def noisy(game: nf.Game, steps: int) -> object:
        run = nf.play(game, nf.Hedge(), steps, noise=0.1, runs=RUNS, seed=seed)
        return np.asarray(run.game.link_flows(run.x)).sum(axis=1)

    yield f"Chicago-Sketch, fixed routes, {RUNS} noisy runs of 50 steps", lambda: noisy(fixed, 50)
    yield f"Chicago-Sketch, discovery, {RUNS} noisy runs of 50 steps", lambda: noisy(city, 50)


def _measure(folder: Path, seed: int) -> Iterator[dict]:
    import jax

    for case, call in _cases(folder, seed):
        results: list = []
        first = once(lambda call=call, results=results: results.append(call()))
        times = {"first": first, "warm": best(call, 3), "device": jax.devices()[0].device_kind}
        yield {"case": case, **times, "result": results[0].tolist()}


if __name__ == "__main__":
    where = Path(sys.argv[1]) if sys.argv[1:] else CHICAGO_SKETCH
    if sys.argv[2:]:
        for measured in _measure(where, int(sys.argv[2])):
            print(json.dumps(measured), flush=True)
    else:
        for row in rows(where):
            times = f"GPU {row.ours:.3g} s (first {row.first_call:.3g} s), CPU {row.peer:.3g} s"
            print(f"{row.case}: {times}, {row.peer / row.ours:.1f}x. {row.note}")
