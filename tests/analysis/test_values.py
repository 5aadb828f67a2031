"""Analyses read a game as it is now, own their results, and need no compiling."""

from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import nashflow as nf

outside = SimpleNamespace(slope=1.0, power=1, top=1.0)


class Power(nf.Game):
    space: nf.AbstractSet

    def __call__(self, x):
        return outside.slope * x**outside.power


class Interval(nf.AbstractSet):
    shape, bounded = (1,), True

    @property
    def diameter(self):
        return jnp.asarray(outside.top)

    def project(self, x):
        return jnp.clip(x, 0, outside.top)

    def default_point(self):
        return jnp.full(1, outside.top / 2)

    def minimize_linear(self, g):
        return outside.top * (g < 0)

    def sample(self, key):
        return outside.top * jax.random.uniform(key, (1,))


@pytest.fixture(autouse=True)
def _reset():
    vars(outside).update(slope=1.0, power=1, top=1.0)


def test_rebuilt_closures_are_classified_afresh():
    def cost(a, b):
        return slope * a**2 + fee * (a > 0) + a * b

    random = np.random.default_rng(0)
    for slope, fee in zip(random.normal(size=8), [0.0, 0.0, 1.0, -1.0] * 2, strict=True):
        game = nf.Game.minimax(cost, nf.Box(0, 1), nf.Box(0, 1))
        assert (nf.classify(game).convex.status == "refuted") == (slope < 0 or fee > 0)


def test_a_rebuilt_method_is_classified_afresh():
    class Model:
        def field(self, x):
            return self.slope * x

    model = Model()
    for model.slope, wanted in ((1.0, "proved"), (-1.0, "refuted")):
        game = nf.Game.from_map(model.field, nf.Box(-1, 1, 2))
        assert nf.classify(game).monotone.status == wanted


def test_a_subclass_is_analysed_as_it_is_now():
    for outside.slope, outside.power in (1.0, 1), (2.0, 3):
        run = nf.play(Power(nf.Box(0, 1, 2)), nf.OMoD(0.1), 5, record="x")
        x, slope, power = np.asarray(run.history["x"]), outside.slope, outside.power
        losses = slope * x ** (power + 1) / (power + 1)
        assert_allclose(nf.measure(run, "loss").values, slope * x**power)
        assert_allclose(nf.player_regret(run, [0, 0]).regret, losses.cumsum(0))
        assert nf.curl_bounds(run, [0, 0]).exact == nf.best_fixed(run).exact == (power == 1)


def test_a_set_s_constants_are_those_it_has_now():
    for outside.top in (1.0, 3.0):
        run = nf.play(nf.Game.affine([[1.0]], 0, Interval()), nf.OMoD(0.1), 0)
        constants = nf.bound(run, "regret").constants
        assert_allclose(
            [constants.divergence, constants.loss], [[outside.top**2 / 2], [outside.top]]
        )


def test_a_verdict_is_never_that_of_a_later_game():
    classes = nf.classify(Power(nf.Box(0, 1, 2)))
    assert classes.monotone.status == "proved"
    outside.slope = -1.0
    assert classes.monotone.status == "proved"
    with pytest.raises(nf.InputError, match="changed since `classify` was called"):
        repr(classes)


def test_results_own_read_only_arrays():
    game = nf.Game.affine([[1.0, 2], [0, -1]], 0, nf.Box(0, 1))
    run, u = nf.play(game, nf.OMoD(0.1), 5, record=("x", "gap")), np.zeros(2)
    values = np.ones(3)
    curve, found = nf.Curve("mine", np.arange(1, 4), values), nf.regret(run, u)
    values[:] = u[:] = 0.5
    assert (curve.values == 1).all() and (found.comparator == 0).all()
    arrays = [found.one_step, nf.measure(run, "gap").step, nf.bound(run, "regret").values]
    arrays += [nf.classify(game).monotone.witness["x"], nf.regret_bound(run, u)]
    assert not any(array.flags.writeable for array in arrays)


def test_analyses_run_without_compiling():
    game = nf.Game.from_costs([lambda a: (a - 1) ** 2], [nf.Box(0, 2)])
    run = nf.play(game, nf.OMoD(0.25), 2, start=[0.0], record="x")
    with jax.disable_jit():
        assert nf.classify(game).monotone.modulus == 2
        assert_allclose(nf.player_regret(run).regret[:, 0], [1, 1.25])
        assert_allclose(nf.regret(run).one_step, [1, 1.25])
        assert_allclose(nf.measure(run, "loss").values[:, 0], [-2, -1])
        assert_allclose(nf.path_integral(nf.Game.from_map(jnp.exp, nf.Reals(1)), 0, 1), np.e - 1)
