"""`solve` on linear and quadratic programs, against HiGHS and PIQP called directly.

Both sides start from built objects: ours from a game and its constraints, theirs from matrices.
The objectives must agree.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import highspy
import numpy as np
import piqp
import scipy.sparse as sp

import nashflow as nf
from benchmarks.harness import Row, best, once


class Program(NamedTuple):
    """Minimise x' hessian x / 2 + cost' x on a box, under `rows` @ x <= `bound` (or ==)."""

    hessian: sp.sparray
    cost: np.ndarray
    lower: float
    upper: float
    rows: sp.sparray
    bound: np.ndarray
    equal: np.ndarray

    def value(self, x):
        return x @ (self.hessian @ x) / 2 + self.cost @ x


def _totals(m, n):
    """The row sums and then the column sums of an m x n table."""
    rows, columns = sp.eye_array(m), sp.eye_array(n)
    return sp.vstack([sp.kron(rows, np.ones((1, n))), sp.kron(np.ones((1, m)), columns)]).tocsr()


def assignment(random, n):
    nothing, ones = sp.csr_array((n * n, n * n)), np.ones(2 * n)
    return Program(nothing, random.random(n * n), 0, np.inf, _totals(n, n), ones, ones > 0)


def convex_fit(random, n):
    seen = np.linspace(0, 1, n) ** 2 + 0.1 * random.normal(size=n)
    bends = sp.diags_array([-1.0, 2, -1], offsets=[0, 1, 2], shape=(n - 2, n)).tocsr()
    zero = np.zeros(n - 2)
    return Program(sp.eye_array(n), -seen, -np.inf, np.inf, bends, zero, zero > 0)


def charging(random, cars, hours=24):
    """Each car takes its charge over the day, and all share one line."""
    bound = np.append(random.uniform(2, 8, cars), np.full(hours, 0.22 * cars))
    hessian, prices = 0.1 * sp.eye_array(cars * hours), random.random(cars * hours)
    return Program(hessian, prices, 0, 1, _totals(cars, hours), bound, np.arange(len(bound)) < cars)


def planted(random, n, curved=True):
    """A degenerate program in mixed units, with some rows repeated."""
    units = 10 ** random.uniform(-1.5, 1.5, n)
    rows = sp.random_array((n // 2, n), density=5 / n, rng=random, data_sampler=random.normal)
    rows = sp.vstack([rows, rows.tocsr()[: n // 20]]).tocsr() / units[None]
    root = sp.random_array((n, n // 3), density=curved * 2 / n, rng=random) / units[:, None]
    m = rows.shape[0]
    x, slack = (np.maximum(random.normal(size=size), 0) for size in (n, m))
    force = (x == 0) * np.maximum(random.normal(size=n), 0) / units
    prices = (slack == 0) * np.maximum(random.normal(size=m), 0)
    hessian, x = (root @ root.T).tocsr(), x * units
    cost, equal = force - hessian @ x - rows.T @ prices, (slack == 0) & (random.random(m) < 0.5)
    return Program(hessian, cost, 0, np.inf, rows.tocsr(), rows @ x + slack, equal)


CASES: dict[str, Callable[[np.random.Generator], Program]] = {
    "100 x 100 assignment": lambda random: assignment(random, 100),
    "convex fit to 20,000 points": lambda random: convex_fit(random, 20_000),
    "1,000 cars charging": lambda random: charging(random, 1000),
    "degenerate LP, 200 variables": lambda random: planted(random, 200, curved=False),
    "degenerate LP, 2,000 variables": lambda random: planted(random, 2000, curved=False),
    "degenerate QP, 200 variables": lambda random: planted(random, 200),
    "degenerate QP, 2,000 variables": lambda random: planted(random, 2000),
}


def rows() -> Iterator[Row]:
    for case, make in CASES.items():
        yield race(f"solve, {case}", make(np.random.default_rng(0)))
    yield _one_constraint_each(1000)


def race(case: str, program: Program) -> Row:
    ours = _ours(program)
    name, peer = ("PIQP", _piqp(program)) if program.hessian.nnz else ("HiGHS", _highs(program))
    first = once(ours)
    if not np.isclose(program.value(ours()), program.value(peer()), rtol=1e-6):
        raise AssertionError(f"{case}: the objectives differ")
    return Row(case, best(ours, budget=1), first, name, best(peer, budget=1), target=0.5)


def _ours(program: Program) -> Callable[[], np.ndarray]:
    game = nf.Game.affine(program.hessian, program.cost, nf.Box(program.lower, program.upper))
    kinds = [(program.equal == equality, equality) for equality in (True, False)]
    constraints = [
        nf.Linear(program.rows[own], program.bound[own], equality=equality)
        for own, equality in kinds
        if own.any()
    ]
    return lambda: np.asarray(nf.solve(game, constraints=constraints).x)


def _piqp(program: Program) -> Callable[[], np.ndarray]:
    equal, ones = program.equal, np.ones(len(program.cost))
    hessian, same, at_most = map(
        sp.csc_matrix, (program.hessian, program.rows[equal], program.rows[~equal])
    )
    limits = program.lower * ones, program.upper * ones

    def run():
        solver = piqp.SparseSolver()
        rows = same, program.bound[equal], at_most, None, program.bound[~equal]
        solver.setup(hessian, program.cost, *rows, *limits)
        solver.solve()
        return solver.result.x

    return run


def _highs(program: Program) -> Callable[[], np.ndarray]:
    model, matrix = highspy.HighsLp(), program.rows.tocsc()
    model.num_row_, model.num_col_ = matrix.shape
    model.col_cost_ = program.cost
    model.col_lower_ = np.full(len(program.cost), program.lower)
    model.col_upper_ = np.full(len(program.cost), program.upper)
    model.row_lower_ = np.where(program.equal, program.bound, -np.inf)
    model.row_upper_ = program.bound
    model.a_matrix_.start_ = matrix.indptr
    model.a_matrix_.index_ = matrix.indices
    model.a_matrix_.value_ = matrix.data

    def run():
        solver = highspy.Highs()
        solver.silent()
        solver.passModel(model)
        solver.run()
        return np.array(solver.getSolution().col_value)

    return run


def _one_constraint_each(cars: int, hours: int = 24) -> Row:
    program = charging(np.random.default_rng(0), cars, hours)
    game = nf.Game.affine(program.hessian, program.cost, [nf.Box(0, 1, hours)] * cars)
    line = nf.Linear(program.rows[cars:], program.bound[cars:])

    def listed():
        needs = enumerate(program.bound[:cars])
        own = [nf.Linear(np.ones(hours), need, equality=True, player=i) for i, need in needs]
        return nf.solve(game, constraints=[*own, line])

    def stacked():
        own = nf.Linear(program.rows[:cars], program.bound[:cars], equality=True)
        return nf.solve(game, constraints=[own, line])

    case = f"solve, {cars:,} constraints of one player each"
    first = once(listed)
    return Row(case, best(listed), first, "One stacked matrix", best(stacked), target=0.8)
