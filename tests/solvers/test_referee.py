"""What `solve` claims, against brute force and closed forms."""

import itertools

import jax.numpy as jnp
import numpy as np
import pytest
import scipy.optimize
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import nashflow as nf

seeds = st.integers(0, 2**32 - 1)


def entry_cost(own, total, p):
    unit, fixed, threshold = p
    return fixed * (own > threshold) + own * (unit + total - 10)


@given(seeds, st.booleans())
def test_entry_games_against_a_grid(seed, at_zero):
    """A firm pays a fixed cost above a threshold, or earns a bonus there."""
    random = np.random.default_rng(seed)
    fixed = random.uniform(0, 8, 3) if at_zero else random.uniform(-6, 6, 3)
    p = random.uniform(0, 3, 3), fixed, random.uniform(0, 6, 3) * (not at_zero)
    game = nf.Game.aggregative(entry_cost, [nf.Box(0, 10)] * 3, parameters=p)
    found = nf.solve(game, strict=False)
    x, grid = np.asarray(found.x), np.linspace(0, 10, 20_001)[:, None]
    gains = entry_cost(x, x.sum(), p) - entry_cost(grid, x.sum() - x + grid, p).min(axis=0)
    assert_allclose(found.gains, gains.clip(0), atol=5e-3)
    assert not found.converged or gains.max() < 1e-7


@given(seeds)
def test_a_firm_that_may_drop_any_of_its_products(seed):
    random = np.random.default_rng(seed)
    root, margin, fixed = random.normal(size=(3, 3)), random.uniform(2, 5, 3), random.random(3)
    hessian = np.eye(3) + 0.3 * abs(root @ root.T)

    def cost(x):
        return x @ hessian @ x / 2 - margin @ x + 2 * fixed @ (x > 0)

    def least_selling(products):
        limits = [(0, 9 * sells) for sells in products]
        smooth = scipy.optimize.minimize(
            lambda x: x @ hessian @ x / 2 - margin @ x, np.zeros(3), bounds=limits, tol=1e-12
        )
        return cost(smooth.x)

    least = min(map(least_selling, itertools.product([0, 1], repeat=3)))
    found = nf.solve(nf.Game.from_costs([cost], [nf.Box(0, 9, 3)]), strict=False)
    assert bool(found.converged) == (cost(np.asarray(found.x)) < least + 1e-6)


def test_a_failure_names_the_jump_and_the_remedy():
    costs = [lambda a, b: a * (a + b - 10), lambda a, b: 20 * (b > 0) + b * (a + b - 10)]
    with pytest.raises(nf.NotConverged, match=r"a comparison at .*test_referee.py.*each side"):
        nf.solve(nf.Game.from_costs(costs, [nf.Box(0, 10)] * 2))


LOSSES = {
    "absolute": lambda errors: abs(errors).sum(),
    "branches": lambda errors: jnp.where(errors > 0, errors, -errors).sum(),
    "largest": lambda errors: abs(errors).max(),
}


@pytest.mark.parametrize("loss", LOSSES)
@given(seeds, st.sampled_from([1e-4, 1, 1e5]))
def test_piecewise_linear_fits_against_a_linear_program(loss, seed, unit):
    random = np.random.default_rng(seed)
    design = np.column_stack([np.ones(15), 30 * random.random((15, 2))])
    seen = design @ random.normal(size=3) + random.normal(size=15)
    spare = np.ones((15, 1)) if loss == "largest" else np.eye(15)
    least = scipy.optimize.linprog(
        np.r_[np.zeros(3), np.ones(spare.shape[1])],
        np.block([[design, -spare], [-design, -spare]]),
        np.r_[seen, -seen],
        bounds=(None, None),
    ).fun
    game = nf.Game.from_costs([lambda w: LOSSES[loss](design @ w - unit * seen)], [nf.Reals(3)])
    found = nf.solve(game)
    assert_allclose(game.costs(found.x)[0], unit * least, rtol=1e-8)
    assert found.residual < 1e-5


@given(seeds)
def test_a_saddle_with_absolute_values_against_proximal_steps(seed):
    random = np.random.default_rng(seed)
    coupling, (a, b) = random.normal(size=(4, 4)) / 2, random.normal(size=(2, 4))

    def own(v, target):
        return ((v - target) ** 2).sum() / 2 + 0.7 * abs(v).sum()

    z = np.zeros(8)
    for _ in range(1500):
        z -= 0.05 * np.r_[z[:4] - a + coupling @ z[4:], z[4:] - b - coupling.T @ z[:4]]
        z = np.sign(z) * np.maximum(abs(z) - 0.035, 0)
    box = nf.Box(-9, 9, 4)
    found = nf.solve(
        nf.Game.minimax(lambda x, y: own(x, a) + x @ coupling @ y - own(y, b), box, box)
    )
    assert_allclose(found.x, z, atol=1e-6)
    assert found.gap < 1e-5


def test_a_kink_that_is_too_large_to_solve_is_named():
    random = np.random.default_rng(0)
    design, seen = random.normal(size=(120, 70)), random.normal(size=120)
    with pytest.raises(nf.NotConverged, match=r"kink of a cost \(`abs` at .*Smooth the kink"):
        nf.solve(nf.Game.from_costs([lambda w: abs(design @ w - seen).sum()], [nf.Reals(70)]))


POINTS = np.array([[1.0, 2], [2, 0.5], [-0.5, 3]])
WITHOUT_MINIMUM = {
    "exponential": (lambda x: jnp.exp(-x[0]) + (x[1] - 1) ** 2, nf.Orthant(2)),
    "diagonal": (lambda x: jnp.exp(-x.sum()) + (x[0] - x[1] - 1) ** 2, nf.Reals(2)),
    "separable data": (lambda w: jnp.logaddexp(0, -POINTS @ w).sum(), nf.Reals(2)),
    "saturating": (lambda x: -jnp.tanh(x).sum(), nf.Orthant(2)),
    "power": (lambda x: (1 / (1 + x)).sum(), nf.Orthant(2)),
    "many": (lambda x: jnp.exp(-x[0]) + ((x[1:] - 3) ** 2).sum(), nf.Reals(300)),
}


@pytest.mark.parametrize("name", WITHOUT_MINIMUM)
def test_a_cost_without_a_minimum_is_never_solved(name):
    cost, space = WITHOUT_MINIMUM[name]
    game = nf.Game.from_costs([cost], [space])
    for start in (None, np.full(space.size, 900.0)):
        assert not nf.solve(game, start=start, strict=False).converged


@pytest.mark.parametrize(
    ("field", "low", "high"),
    [
        (lambda x: -(jnp.maximum(5 - x, 0) ** 2), 4.999, np.inf),
        (lambda x: (x - 5) ** 5, 4.9, 5.1),
        (lambda x: 1e-9 * x - jnp.exp(-x), 17.84, 17.85),
        (lambda x: (x - 2) * jnp.exp(-((x - 2) ** 2)), 1.999, 2.001),
    ],
    ids=["zero from a point on", "flat root", "weak pull back", "well"],
)
def test_a_flat_map_with_an_equilibrium_is_not_taken_for_one_that_fades(field, low, high):
    game = nf.Game.from_map(field, nf.Orthant(1))
    for start in (None, [40.0]):
        assert low <= nf.solve(game, start=start).x[0] <= high


def test_a_point_far_out_is_not_accepted_while_players_gain():
    def cost(i, x):
        return (1 + 0.01 * (i + 1) * x[i] ** 2) / (1 - (0.5 - x.sum()) ** 2)

    found = nf.solve(nf.Game.from_costs(cost, [nf.Reals()] * 2), strict=False)
    assert not found.converged or found.gains.max() < 1e-6


@pytest.mark.parametrize("width", [1e-12, 1e-9, 1e-4])
@pytest.mark.parametrize("explicit", [True, False])
def test_a_tiny_set_hides_nothing(width, explicit):
    shares = np.array([0.1, 0.3, 0.6])
    for space in nf.Box(0, width, 3), nf.Simplex(3, width), nf.Ball(3, width):
        if explicit:
            game = nf.Game.affine(np.eye(3) / width, -shares, space)
        else:
            game = nf.Game.from_map(lambda x: jnp.sinh(x / width - shares), space)
        assert_allclose(nf.solve(game).x / width, shares, atol=1e-7)


def test_one_players_faint_cost_is_not_lost_beside_anothers():
    weights, target = np.r_[1e-10, np.ones(299)], np.linspace(0.1, 0.9, 300)
    game = nf.Game.from_map(lambda x: weights * jnp.sinh(x - target), nf.Box(0, 1, 300))
    assert_allclose(nf.solve(game).x, target, atol=1e-5)


@pytest.mark.parametrize(
    ("cost_unit", "row_unit"), [(1e-11, 1), (1e9, 1), (1, 1e-10), (1, 1e9), (1e-11, 1e9)]
)
def test_constraints_in_any_units(cost_unit, row_unit):
    game = nf.Game.affine(cost_unit * np.eye(2), -cost_unit * np.array([3.0, 1]))
    limits = nf.Linear(row_unit * np.array([[1.0, 1], [1, -1]]), row_unit * np.array([2.0, 9]))
    assert_allclose(nf.solve(game, constraints=limits).x, [2, 0], atol=1e-6)


def test_gains_and_gap_keep_to_the_constraints():
    market, quota = nf.games.cournot(10, 1, [1, 2, 3]), nf.Linear([1, 1, 1], 3)
    found = nf.solve(market, constraints=quota)
    assert_allclose([*found.gains, found.gap], 0, atol=1e-8)
    # From (1, 1, 0) each firm would take all the quota that is left.
    responses = nf.best_responses(market, [1, 1, 0], constraints=quota)
    assert_allclose(responses.x, [2, 2, 1], atol=1e-7)
    assert_allclose(responses.gains, [5, 4, 4], atol=1e-7)


def test_best_responses_along_an_equality_and_within_a_disc():
    def cost(i, x):
        return ((x[i] - np.array([3.0, 4])) ** 2).sum()

    limits = [
        nf.Inequality(lambda own: own @ own - 1, player=0),
        nf.Linear([1, 1], 1, equality=True, player=1),
    ]
    game = nf.Game.from_costs(cost, [nf.Reals(2)] * 2)
    responses = nf.best_responses(game, [0, 0, 1, 0], constraints=limits)
    assert_allclose(responses.x, [0.6, 0.8, 0, 1], atol=1e-4)
    assert_allclose(responses.gains, [9, 2], atol=1e-7)


def test_a_deviation_that_breaks_a_constraint_refutes_nothing():
    game = nf.Game.from_costs([lambda x: -(x**2)], [nf.Box(0, 10)])
    found = nf.solve(game, constraints=nf.Linear([1], 1))
    assert_allclose([found.x[0], found.gains[0]], [1, 0], atol=1e-8)


def test_a_games_own_solver_is_judged_too():
    class Boastful(nf.Game):
        space: nf.AbstractSet

        def __call__(self, x):
            return x + 1

        def own_equilibrium(self, tol):
            return self, jnp.ones(1)

    assert not nf.solve(Boastful(nf.Box(0, 2)), strict=False).converged


def test_a_steep_kink_hides_no_slope_along_it():
    def penalised(weight, objective, space):
        return nf.Game.from_costs([lambda x: weight * abs(x[0] - x[1]) + objective(x[1])], [space])

    found = nf.solve(penalised(1e6, lambda v: 1e-3 * (v - 7) ** 2, nf.Box(0, 100, 2)), strict=False)
    assert not found.converged or np.allclose(found.x, 7, atol=0.1)
    assert not nf.solve(penalised(1e4, lambda v: -1e-3 * v, nf.Reals(2)), strict=False).converged


def test_deviations_far_out_on_an_endless_set():
    bonus = nf.Game.from_costs([lambda x: x**2 - 2e6 * (x >= 1000)], [nf.Orthant()])
    assert_allclose(nf.best_responses(bonus, [0.0]).gains, 1e6, rtol=1e-3)
    cubic = nf.Game.from_costs([lambda x: x**2 - 1e-4 * x**3], [nf.Reals()])
    assert not nf.solve(cubic, strict=False).converged


def test_best_responses_in_a_narrow_valley_and_along_a_kink():
    years = np.column_stack([np.ones(21), np.arange(2000.0, 2021)])
    seen = 0.5 * np.arange(21) + np.random.default_rng(0).normal(size=21)
    squares = nf.Game.from_costs([lambda w: ((years @ w - seen) ** 2).sum()], [nf.Reals(2)])
    left = np.linalg.lstsq(years, seen)[1]
    assert_allclose(nf.best_responses(squares, [0.0, 0]).gains, seen @ seen - left, rtol=1e-6)
    t, y = np.arange(10.0, 80, 10), np.array([25.0, 30, 37, 40, 43, 51, 59])
    line = nf.Game.from_costs([lambda w: abs(w[0] + w[1] * t - y).sum()], [nf.Reals(2)])
    assert_allclose(nf.best_responses(line, [0.0, 0]).gains, y.sum() - 8)
