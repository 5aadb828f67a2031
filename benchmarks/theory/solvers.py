"""`solve` against DAQP, QuantEcon, HiGHS, noregret, nashopt and a NumPy extragradient loop.

Our time includes building the game from NumPy arrays. One referee checks every side's answer, and
a row names the fastest peer that passed.
"""

import importlib.util
import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import scipy.optimize
import scipy.sparse

import nashflow as nf
from benchmarks.harness import Row, best, once, own_peak_memory
from benchmarks.theory.problems import by_daqp, by_extragradient, market, monotone, random

RESIDUAL, GAP = 1e-8, 1e-6
Solver = Callable[[], np.ndarray]


def rows() -> Iterator[Row]:
    for n, goal in [(100, {"limit": 3e-3}), (1000, {"target": 2})]:
        yield _cournot(n, **goal)
        yield _affine(n, **goal)
    yield _zero_sum(100, limit=1e-2)
    yield _zero_sum(1000, target=2)
    yield _by_costs(10, target=10)
    yield _by_costs(100, target=10, limit=3e-3)
    yield _batch()
    yield _crowd()
    yield _sparse_in_own_process("random")
    yield _sparse_in_own_process("grid")


def _race(case: str, ours: Solver, peers: dict[str, Solver], passes: Callable, **goal) -> Row:
    """Peers are keyed "package" or "package method"."""
    first = once(ours)
    if not passes(ours()):
        raise AssertionError(f"{case}: the referee rejects our answer")
    seconds, times, notes = best(ours, repeats=20, budget=1), {}, []
    for name, peer in peers.items():
        if importlib.util.find_spec(name.partition(" ")[0].lower()) is None:
            notes.append(f"{name} is not installed")
            continue
        answers = []
        time = best(lambda: answers.append(peer()), repeats=20, budget=1)  # noqa: B023
        if 1 < time < 5:  # One call used up the budget, and may have included compiling
            time = min(time, once(peer))
        passed = passes(answers[-1])
        times |= {name: time} if passed else {}
        notes.append(f"{name} {time:.2g} s" + ("" if passed else " (missed the accuracy)"))
    name = min(times, key=times.__getitem__, default="")
    return Row(case, seconds, first, name, times.get(name), note="; ".join(notes), **goal)


def _solves(matrix, offset, lower, upper, x) -> bool:
    field = np.matmul(matrix, x[..., None])[..., 0] + offset
    return np.linalg.norm(x - np.clip(x - field, lower, upper), axis=-1).max() <= RESIDUAL


def _cournot(n, **goal) -> Row:
    intercept, costs, capacities, problem = market(n)

    def ours():
        return np.asarray(nf.solve(nf.games.cournot(intercept, 1, costs, capacities=capacities)).x)

    def field(x):
        return x + x.sum() + problem[1]

    peers = {
        "DAQP": partial(by_daqp, *problem, symmetric=True),
        "NumPy extragradient": partial(by_extragradient, field, 0.9 / (n + 1), *problem[2:]),
    }
    return _race(f"solve, Cournot, {n:,} firms", ours, peers, partial(_solves, *problem), **goal)


def _affine(n, **goal) -> Row:
    matrix, offset, lower, upper = problem = monotone(n)

    def ours():
        return np.asarray(nf.solve(nf.Game.affine(matrix, offset, nf.Box(lower, upper))).x)

    step = 0.9 / np.linalg.norm(matrix, 2)
    loop = partial(by_extragradient, lambda x: matrix @ x + offset, step, lower, upper)
    peers = {"DAQP": partial(by_daqp, *problem), "NumPy extragradient": loop}
    return _race(f"solve, affine, {n:,} variables", ours, peers, partial(_solves, *problem), **goal)


def _zero_sum(n, **goal) -> Row:
    matrix = random.uniform(size=(n, n))

    def passes(z):
        return (z[:n] @ matrix).max() - (matrix @ z[n:]).min() <= GAP

    def quantecon():
        from quantecon.optimize import minmax

        return np.concatenate(minmax(-matrix)[1:])

    def highs():
        program = scipy.optimize.linprog(-np.ones(n), matrix.T, np.ones(n), method="highs-ipm")
        return np.concatenate([program.x, -program.ineqlin.marginals]) / program.x.sum()

    def noregret():
        from noregret import FloatingPointKernel, RegretMatchingPlus

        row, column = (RegretMatchingPlus(FloatingPointKernel(), n, gamma=2) for _ in range(2))
        y = column.output(True)
        for t in range(1, 50_000):
            x = row.output(True)
            column.observe(x @ matrix)
            y = column.output(True)
            row.observe(-(matrix @ y))
            if t % 50 == 0 and passes(np.append(row.average_strategy, column.average_strategy)):
                break
        return np.append(row.average_strategy, column.average_strategy)

    def ours():
        return np.asarray(nf.solve(nf.games.zero_sum(matrix), GAP).x)

    peers = {"QuantEcon": quantecon, "SciPy HiGHS": highs, "noregret": noregret}
    return _race(f"solve, zero-sum, {n:,} x {n:,}", ours, peers, passes, **goal)


def _firm_cost(own, total, margin):
    return own * (total + margin)


def _by_costs(n, **goal) -> Row:
    """Both sides build their game beforehand, and differentiate the same costs."""
    *_, problem = market(n)
    _, margins, lower, upper = problem
    game = nf.Game.aggregative(_firm_cost, [nf.Box(0, top) for top in upper], parameters=margins)
    case, passes = f"solve, from costs, {n} players", partial(_solves, *problem)
    row = _race(case, lambda: np.asarray(nf.solve(game).x), {}, passes, **goal)
    if importlib.util.find_spec("nashopt") is None:
        return replace(row, note="nashopt is not installed")
    from nashopt import GNEP

    costs = [jax.jit(lambda x, i=i: _firm_cost(x[i], x.sum(), margins[i])) for i in range(n)]
    peer, answers = GNEP([1] * n, costs, lb=lower, ub=upper), []
    for _ in range(2 if n <= 10 else 1):  # With 100 players, one call takes most of a minute
        whole = once(lambda: answers.append(peer.solve(upper / 2, verbose=0)))
    compiling = answers[-1].stats.jax_jit_time
    note = f"nashopt compiles in every call; those {compiling:.2g} s are not counted"
    note += "" if passes(np.asarray(answers[-1].x)) else "; it missed the accuracy"
    return replace(row, peer_name="nashopt", peer=whole - compiling, note=note)


def _batch() -> Row:
    matrices, offsets, lower, upper = problem = monotone(10, (1000,))
    ours = jax.jit(jax.vmap(lambda a, b: nf.solve(nf.Game.affine(a, b, nf.Box(lower, upper))).x))

    def loop():
        return np.array(
            [by_daqp(a, b, lower, upper) for a, b in zip(matrices, offsets, strict=True)]
        )

    case, passes = "solve, batch of 1,000 ten-variable games", partial(_solves, *problem)
    return _race(
        case, lambda: np.asarray(ours(matrices, offsets)), {"DAQP": loop}, passes, target=2
    )


def _crowd() -> Row:
    margins = market(1000)[1].repeat(10) - 20_000

    def build_and_play():
        game = nf.Game.aggregative(_firm_cost, [nf.Orthant()] * 10_000, parameters=margins)
        return jnp.asarray(nf.play(game, nf.OMoD(step_size=1e-4), steps=1).x).block_until_ready()

    return Row("compile a shared cost, 10,000 firms (first call)", once(build_and_play), limit=2)


def _sparse_in_own_process(kind: str) -> Row:
    command = [sys.executable, "-m", "benchmarks.theory.solvers", kind]
    first, warm, megabytes = json.loads(
        subprocess.run(command, capture_output=True, check=True).stdout
    )
    case = f"solve, sparse ({kind}), 100,000 variables"
    return Row(case, warm, first, limit=10, memory=megabytes, memory_limit=2000)


def _sparse(kind: str) -> list[float]:
    """A random graph's B B' + skew + 0.1 I, or convection and diffusion over an obstacle."""
    n = 100_000
    if kind == "random":
        draw = partial(scipy.sparse.random_array, (n, n), density=3 / n, data_sampler=random.normal)
        root, skew = draw(rng=random), draw(rng=random)
        matrix = root @ root.T + skew - skew.T + 0.1 * scipy.sparse.eye_array(n)
    else:
        line = partial(scipy.sparse.diags_array, [-1.2, 2, -0.8], offsets=[-1, 0, 1])
        matrix = scipy.sparse.kronsum(line(shape=(400, 400)), line(shape=(250, 250)))
    matrix, offset, answers = matrix.tocsr(), random.normal(size=n), []

    def ours():
        answers.append(
            np.asarray(nf.solve(nf.Game.affine(matrix, offset, nf.Orthant()), RESIDUAL).x)
        )

    times = [once(ours), once(ours)]
    if np.linalg.norm(np.minimum(answers[-1], matrix @ answers[-1] + offset)) > RESIDUAL:
        raise AssertionError(f"sparse ({kind}): the referee rejects our answer")
    return [*times, own_peak_memory()]


if __name__ == "__main__":
    print(json.dumps(_sparse(sys.argv[1])))
