"""Where a game has costs, every claim is held to their values, by brute force in NumPy."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog
from scipy.special import softmax, xlogy

import nashflow as nf

ROUNDS = 30
# The units of strategies and of each player's cost.
UNITS = [
    (1, (1, 1)),
    (1e-9, (1, 1)),
    (1e9, (1, 1)),
    (1, (1e-15, 1e-15)),
    (1, (1e15, 1e15)),
    (1e-6, (1e12, 1e-12)),
]
in_any_units = pytest.mark.parametrize(("seed", "units"), list(enumerate(UNITS * 2)))
QUADRATICS = ("monotone", "weighted_monotone", "pseudo_monotone", "convex", "socially_convex")


def scaled(costs, top, units):
    """The game of two NumPy-style `costs` on [0, top], in other units."""
    length, prices = units
    functions = [
        lambda a, b, cost=cost, price=float(price): price * cost(a / length, b / length)
        for cost, price in zip(costs, prices, strict=True)
    ]
    return nf.Game.from_costs(functions, [nf.Box(0, top * float(length))] * 2), functions


def entry_costs(fixed, marginal=(0.0, 0.0)):
    return [
        lambda a, b: fixed[0] * (a > 0) + a * (marginal[0] - (10 - a - b)),
        lambda a, b: fixed[1] * (b > 0) + b * (marginal[1] - (10 - a - b)),
    ]


def entry_game(fixed=(0.0, 20.0)):
    return nf.Game.from_costs(entry_costs(fixed), [nf.Box(0, 10)] * 2)


def random_entry(seed, units):
    fixed, marginal = np.random.default_rng(seed).uniform(0.1, [[15], [3]], (2, 2)).tolist()
    return scaled(entry_costs(fixed, marginal), 10, units)


def piecewise_linear(seed, units, least_weight):
    """Sums of weighted absolute values, which are convex just if no weight is negative."""
    random = np.random.default_rng(seed)
    knots, weights = random.uniform(0.1, 0.9, (2, 4)), random.uniform(0.2, 1, (2, 4))
    weights[seed % 2, 0] = least_weight
    costs = [
        lambda a, b: abs(a - knots[0]) @ weights[0] + a * (b - 0.5),
        lambda a, b: abs(b - knots[1]) @ weights[1] - b * (a - 0.5),
    ]
    return scaled(costs, 1, units)


def learn(game, units, rate):
    length, prices = units
    learners = [nf.OMoD(rate * length**2 / price) for price in prices]
    start = 0.9 * np.asarray(game.space.upper)
    return nf.play(game, learners, ROUNDS, start=start, record="x")


def regrets(costs, plays, u):
    """Running sums for two players, one round at a time."""
    first, second = costs
    rows = [(first(a, b) - first(u[0], b), second(a, b) - second(a, u[1])) for a, b in plays]
    return np.cumsum(rows, axis=0)


def check_regrets(run, costs, units, candidates):
    plays, found, prices = np.asarray(run.history["x"]), nf.player_regret(run), np.array(units[1])
    wanted = regrets(costs, plays, found.comparator)
    assert_allclose(found.regret / prices[None], wanted / prices[None], atol=1e-9)
    best = np.max([regrets(costs, plays, (u, u))[-1] for u in candidates * units[0]], axis=0)
    assert (found.regret[-1] / prices >= best / prices - 1e-6).all()
    return found


def check_chord(verdict, costs):
    assert verdict.status == "refuted"
    x, y, player = (verdict.witness[name] for name in ("x", "y", "player"))
    assert np.flatnonzero(x != y).tolist() == [player]
    assert costs[player](*x) + costs[player](*y) < 2 * costs[player](*(x + y) / 2)


@in_any_units
def test_a_fixed_cost_is_refuted_by_a_chord(seed, units):
    game, costs = random_entry(seed, units)
    classes = nf.classify(game, seed=seed)
    check_chord(classes.convex, costs)
    assert classes.monotone.status == classes.weighted_monotone.status == "refuted"
    assert classes.pseudo_monotone.status == "unrefuted" or units[1][0] != units[1][1]
    assert classes.potential.status == ("unrefuted" if units[1][0] == units[1][1] else "refuted")


@in_any_units
def test_piecewise_linear_costs_are_refuted_just_if_they_are_not_convex(seed, units):
    classes = nf.classify(piecewise_linear(seed, units, 0.0)[0], seed=seed)
    assert classes.convex.status == "unrefuted"
    assert classes.monotone.status == ("unrefuted" if units[1][0] == units[1][1] else "refuted")
    game, costs = piecewise_linear(seed, units, -1e-3)
    check_chord(nf.classify(game, seed=seed).convex, costs)


@in_any_units
def test_regret_counts_fixed_costs_and_tries_shutting_down(seed, units):
    game, costs = random_entry(seed, units)
    found = check_regrets(learn(game, units, 0.1), costs, units, np.linspace(0, 10, 201))
    assert not found.exact


@in_any_units
def test_the_best_reply_to_piecewise_linear_costs(seed, units):
    game, costs = piecewise_linear(seed, units, -0.8 * (seed >= len(UNITS)))
    check_regrets(learn(game, units, 0.05), costs, units, np.linspace(0, 1, 201))


@pytest.mark.parametrize("units", UNITS)
def test_the_best_reply_to_quadratic_costs_is_exact(units):
    costs = [lambda a, b: a * (a + b - 9), lambda a, b: b * (a + b - 7)]
    game, costs = scaled(costs, 10, units)
    assert check_regrets(learn(game, units, 0.1), costs, units, np.linspace(0, 10, 201)).exact


def test_regret_against_shutting_down_is_all_that_was_paid():
    run = nf.play(entry_game(), nf.OMoD(0.1), 50, record="x")
    wanted = regrets(entry_costs((0, 20)), np.asarray(run.history["x"]), (0, 0))
    assert_allclose(nf.player_regret(run, [0, 0]).regret, wanted)


def test_the_best_line_in_hindsight_is_that_of_least_absolute_error():
    t, y = np.arange(1.0, 8), np.array([25.0, 30, 37, 40, 43, 51, 59]) / 10
    game = nf.Game.from_costs([lambda w: abs(w[0] + w[1] * t - y).sum()], [nf.Box(-9, 9, 2)])
    rows = np.column_stack([np.ones(7), t, np.eye(7), -np.eye(7)])
    least = linprog([0, 0] + [1] * 14, A_eq=rows, b_eq=y, bounds=[(-9, 9)] * 2 + [(0, None)] * 14)
    found = nf.player_regret(nf.play(game, nf.OMoD(0.01), 5, record="x"))
    assert_allclose(game.costs(found.comparator), least.fun, atol=1e-4)


def test_regret_in_changing_games_skips_the_rounds_of_absence():
    random, fees = np.random.default_rng(0), [(1.0, 20.0), (30.0, 2.0)]
    order, present = random.integers(3, size=ROUNDS), random.random((ROUNDS, 2)) < 0.7
    listed = [*map(entry_costs, fees), [lambda a, b: a * (a - b), lambda a, b: b * (b - 4)]]
    games = [nf.Game.from_costs(costs, [nf.Box(0, 10)] * 2) for costs in listed]
    run = nf.play(nf.Online(games, order, present=present), nf.OMoD(0.1), record="x")
    seen = np.asarray(run.history["x"]) * present

    def total(u):
        rounds = zip(order, seen, present, strict=True)
        return sum(regrets(listed[k], [x], u)[0] * there for k, x, there in rounds)

    found = nf.player_regret(run)
    assert_allclose(found.regret[-1], total(found.comparator))
    best = np.max([total((u, u)) for u in np.linspace(0, 10, 101)], axis=0)
    assert (found.regret[-1] >= best - 1e-9).all() and not found.exact


def test_regret_refuses_to_follow_a_map_past_a_jump():
    games = [entry_game(), nf.Game.affine(np.eye(2), -1, nf.Box(0, 10))]
    run = nf.play(nf.Online(games), nf.OMoD(0.1), record="x")
    with pytest.raises(nf.InputError, match="Give every game its costs"):
        nf.player_regret(run, [0, 0])


def guarded_entropy(x):
    return jnp.sum(x * jnp.log(jnp.where(x > 0, x, 1)))


def entropic(matrix, sign):
    costs = [
        lambda x, y: guarded_entropy(x) + x @ matrix @ y,
        lambda x, y: guarded_entropy(y) + sign * (x @ matrix @ y),
    ]
    return nf.Game.from_costs(costs, [nf.Simplex(3)] * 2)


@pytest.mark.parametrize("seed", range(3))
def test_guarded_entropies(seed):
    matrix = np.random.default_rng(seed).normal(size=(3, 3))
    opposed, shared = (nf.classify(entropic(20 * matrix, sign), seed=seed) for sign in (-1.0, 1.0))
    assert opposed.monotone.status == opposed.convex.status == "unrefuted"
    assert opposed.monotone.modulus == pytest.approx(2, rel=0.02)
    assert shared.convex.status == shared.potential.status == "unrefuted"
    x, y = (shared.monotone.witness[name] for name in "xy")
    assert np.log(x / y) @ (x - y) + 40 * (x - y)[:3] @ matrix @ (x - y)[3:] < 0
    x, y = (opposed.potential.witness[name] for name in "xy")
    assert abs((x - y)[:3] @ matrix @ (x - y)[3:]) > 1e-9

    run = nf.play(entropic(matrix, -1.0), nf.Hedge(0.3), ROUNDS, record="x")
    first, second = np.split(np.asarray(run.history["x"]).mean(0), 2)
    wanted = np.r_[softmax(-matrix @ second), softmax(first @ matrix)]
    assert_allclose(nf.player_regret(run).comparator, wanted, atol=1e-5)


def test_a_cost_that_is_undefined_at_the_comparator():
    game = nf.Game.from_costs([lambda x: x @ jnp.log(x)], [nf.Simplex(3)])
    run = nf.play(game, nf.Hedge(0.3), ROUNDS, start=[0.6, 0.3, 0.1], record="x")
    plays = np.asarray(run.history["x"])
    assert_allclose(nf.player_regret(run, [1, 0, 0]).regret[-1], xlogy(plays, plays).sum())
    root = nf.Game.from_costs([jnp.sqrt], [nf.Box(-1, 9)])
    with pytest.raises(nf.InputError, match="round 1, the cost of player 0 is undefined"):
        nf.player_regret(nf.play(root, nf.OMoD(0.1), 3, record="x"), [-1])


@jax.custom_jvp
def reversed_gradient(x):
    return x


reversed_gradient.defjvps(lambda tangent, *_: -tangent)


@pytest.mark.parametrize(
    "cost",
    [
        lambda x: jax.nn.relu(x) - jax.nn.relu(-x),
        lambda x: jax.lax.stop_gradient(2 * x**2) - x**2,
        lambda x: reversed_gradient(x) ** 2,
        lambda x: x**2 + 5.0 * (x >= 1),
    ],
)
def test_a_false_slope_refutes_nothing(cost):
    classes = nf.classify(nf.Game.from_costs([cost], [nf.Box(0, 1)]))
    assert {getattr(classes, name).status for name in QUADRATICS} == {"unrefuted"}


@pytest.mark.parametrize(
    "cost",
    [
        lambda x: x**2 + jnp.floor(x),
        lambda x: x**2 + 0.1 * (x != 0),
        lambda x: x**2 - jax.lax.stop_gradient(2 * x**2),
        lambda x: x**2 + jnp.tanh(1e9 * (x - 0.3)),
    ],
)
def test_what_slopes_miss_is_refuted(cost):
    check_chord(nf.classify(nf.Game.from_costs([cost], [nf.Box(-1, 2)])).convex, [cost])


def test_a_jump_that_others_cause_spoils_no_proof():
    costs = [lambda a, b: a * (a + b) + 3 * (b > 0), lambda a, b: b * (a + b)]
    classes = nf.classify(nf.Game.from_costs(costs, [nf.Box(0, 1)] * 2))
    assert classes.monotone.status == classes.potential.status == "proved"


def test_a_fee_for_entering_together_has_no_potential():
    costs = [lambda a, b: a**2 + 1.0 * (a > 0) * (b > 0), lambda a, b: b**2]
    witness = nf.classify(nf.Game.from_costs(costs, [nf.Box(0, 1)] * 2)).potential.witness
    (a, b), (c, d) = witness["x"], witness["y"]
    mixed = [cost(a, b) + cost(c, d) - cost(a, d) - cost(c, b) for cost in costs]
    assert abs(mixed[0] - mixed[1]) == pytest.approx(1)


class Handwritten(nf.Game):
    space: nf.AbstractSet
    curvature: float

    def __call__(self, x):
        return 2 * x

    def costs(self, x):
        return self.curvature * x**2


def test_a_handwritten_map_proves_only_what_its_costs_bear_out():
    right, wrong = (Handwritten(nf.Box(-1, 2, 2), curvature) for curvature in (1.0, -1.0))
    assert nf.classify(right).convex.status == "proved"
    check_chord(nf.classify(wrong).convex, [lambda a, b: -(a**2), lambda a, b: -(b**2)])
    for game, reply in (right, 0), (wrong, 2):
        found = nf.player_regret(nf.play(game, nf.OMoD(0.1), 5, record="x"))
        assert_allclose(found.comparator, reply, atol=1e-8)
        assert found.exact == (game is right)


def test_sets_of_unlike_scales_and_far_from_the_origin():
    sets = nf.Box(-1e9, 1e9), nf.Box(-1e-9, 1e-9)
    concave = nf.Game.minimax(lambda a, b: a * b - 0.01 * (a / 1e9) ** 2, *sets)
    assert nf.classify(concave).convex.status == "refuted"
    far = nf.Game.from_costs([lambda a: abs(0.3 * a - 300_000_000.1)], [nf.Box(1e9, 1e9 + 1)])
    assert {getattr(nf.classify(far), name).status for name in QUADRATICS} == {"unrefuted"}


def test_a_fixed_cost_is_the_entrant_s_own():
    """Along the line, F averages (-0.5, -3) over the move (-2, 3)."""
    split = nf.welfare_split(entry_game(), [3, 3], [5, 0])
    assert_allclose([split.own, split.others], [[-1, 9 - 20], [-12, 3]])
    assert_allclose(nf.auto_welfare(entry_game(), [3, 3], [5, 0]), 25 - 1 + 9 - 20)
    slope = jax.grad(lambda fee: nf.auto_welfare(entry_game((0.0, fee)), [3, 3], [5, 0]))
    assert_allclose(slope(20.0), -1)


def test_a_jump_that_players_cause_together_has_no_owner():
    game = nf.Game.from_costs([lambda a, b: a + (a + b > 1)] * 2, [nf.Box(0, 1)] * 2)
    assert_allclose(nf.auto_welfare(game, [0.8, 0.1], [0.1, 0.8], base=0), -0.7)
    with pytest.raises(nf.InputError, match="a cost jumps"):
        nf.auto_welfare(game, [0.9, 0.9], [0, 0])


def test_bounds_say_that_they_miss_a_fixed_cost():
    def plan(costs):
        market = nf.games.cournot(10, 1, [1, 2], other_costs=costs, capacities=10)
        return nf.play(market, nf.OMoD(0.1, decay=0.5), 0)

    fixed = plan(lambda x: 20.0 * (x > 0))
    assert "not convex" in nf.bound(fixed, "excess_potential").statement
    assert "of the linear losses" in nf.bound(fixed, "regret").statement
    assert nf.bound(plan(lambda x: jnp.maximum(x, 2)), "excess_potential", loss_bound=30).finite
