"""Play is one program: eager, under `jit` and `grad`, and with `jit` switched off."""

import subprocess
import sys
from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import nashflow as nf
from nashflow.learners import LEARNERS

LINE = nf.Game.affine([[1.0]], [1.0])
RPS = np.array([[0.0, 1, -2], [-1, 0, 3], [2, -3, 0]])
SPECS = sorted(LEARNERS.keys() - {"accelerated-hedge"})


def market():
    return nf.games.cournot(10, 1, [1, 2, 3])


def fixed_routes():
    return nf.games.routing(nf.roads.read("braess"), "all")


PLAYS = {
    "unbounded": lambda: nf.play(market(), nf.OMoD(), 5, record=("regret", "step_size"), at=2),
    "listed": lambda: nf.play(market(), [nf.OMoD(), nf.Optimistic(), nf.OMoD()], 5),
    "noisy batch": lambda: nf.play(nf.games.zero_sum(RPS), nf.Hedge(), 5, noise=0.1, runs=2),
    "bandit": lambda: nf.play(market(), nf.OMoD(0.01), 5, feedback=nf.Bandit()),
    "drivers": lambda: nf.play(fixed_routes(), nf.Hedge(), 5, feedback=nf.Drivers(3)),
    "potential": lambda: nf.play(fixed_routes(), nf.AcceleratedHedge(), 5, record="gap"),
    "online": lambda: nf.play(nf.Online([LINE, LINE], [0, 1, 0]), nf.OMoD(), record="game"),
    "no steps": lambda: nf.play(LINE, nf.OMoD(), 0),
}


@pytest.mark.parametrize("play", PLAYS.values(), ids=PLAYS)
def test_eager_traced_and_uncompiled_play_agree(play):
    def results():
        run = play()
        return run.x, run.average, run.history

    eager, traced = results(), jax.jit(results)()
    with jax.disable_jit():
        uncompiled = results()
    for other in (traced, uncompiled):
        jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-6), eager, other)


def test_live_learners_and_flows_work_without_jit():
    with jax.disable_jit():
        live = nf.Live(nf.Reals(1), nf.OMoD(0.5))
        live.tell([1.0])
        decayed = nf.projected_dynamics(LINE, [0.1], tol=1e-6).x
        shares = nf.replicator(nf.Game.affine(np.zeros((2, 2)), [0, 1], nf.Simplex(2)), [0.1]).x
    assert live.ask() == -0.5
    np.testing.assert_allclose(decayed, np.exp(-0.1) - 1, atol=1e-6)
    np.testing.assert_allclose(shares[0, 0], 1 / (1 + np.exp(-0.1)))


@pytest.mark.parametrize("backend", ["jax", "numba"])
def test_routes_are_discovered_without_jit(backend):
    game = nf.games.routing(nf.roads.read("braess"), discover_every=2, backend=backend)
    compiled = nf.play(game, nf.Hedge(), 5, record="gap")
    with jax.disable_jit():
        run = nf.play(game, nf.Hedge(), 5, record="gap")
    assert run.game.n_routes == 3
    np.testing.assert_allclose(run.history["gap"], compiled.history["gap"])


@pytest.mark.parametrize("transformation", ["jax.grad", "lambda f: jax.jit(jax.grad(f))"])
def test_the_first_use_may_be_under_a_transformation(transformation):
    program = f"""
import jax, math, nashflow as nf

def total(rate):
    line = nf.Game.affine([[1.0]], [1.0])
    roads = nf.games.routing(nf.roads.read("pigou"), "all", backend="numba")
    drivers = nf.play(roads, nf.Hedge(rate), 2, feedback=nf.Drivers(2)).x.sum()
    flow = nf.projected_dynamics(line, rate).x[-1, 0]
    return nf.play(line, [nf.OMoD(rate)], 2).x[0] + flow + drivers

assert abs(({transformation})(total)(0.5) + 1 + math.exp(-0.5)) < 1e-6
assert abs(total(0.5) + 0.75 - math.exp(-0.5)) < 1e-6
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("spec", [*SPECS, "dsmd:geometry=smoothed"])
def test_every_learners_derivative_is_its_difference_quotient(spec):
    def first(corner):
        game = nf.games.zero_sum(jnp.asarray(RPS).at[0, 1].set(corner))
        return nf.play(game, nf.parse_learner(spec), 6).average[1]

    values, slopes = jax.jit(jax.vmap(jax.value_and_grad(first)))(1.1 + np.array([-1e-6, 0, 1e-6]))
    np.testing.assert_allclose(slopes[1], (values[2] - values[0]) / 2e-6, atol=1e-6)


def diverging(rate, **options):
    return nf.play(LINE, nf.OMoD(rate), 2000, **options).x[0]


def hidden(rate):
    """The loss is infinite from the second round on, but projection keeps the strategy finite."""
    return nf.play(nf.Game.from_map(lambda x: 1 / x, nf.Box(0, 1, 1)), nf.OMoD(rate), 3).x[0]


def at_a_root(start):
    game = nf.Game.from_map(jnp.sqrt, nf.Reals(1))
    return nf.play(game, nf.OMoD(0.1), 2, start=[start - 5]).x[0]


def unreached(rate):
    game = nf.Game.affine([[1.0]], [rate])
    return nf.projected_dynamics(game, [100.0], max_steps=3).x[0, 0]


@pytest.mark.parametrize(
    ("function", "derivative"),
    [*product([diverging, hidden, at_a_root], [jax.grad, jax.jacfwd]), (unreached, jax.grad)],
)
def test_a_derivative_that_is_not_finite_raises(function, derivative):
    with pytest.raises(Exception, match=r"The derivative of this \w+ is NaN or infinite"):
        jax.block_until_ready(jax.jit(derivative(function))(5.0))


def test_a_traced_run_that_diverges_is_nan_and_its_derivative_may_be_too():
    assert np.isnan(jax.jit(hidden)(5.0))
    assert np.isnan(jax.grad(lambda rate: diverging(rate, strict=False))(5.0))


def test_second_derivatives_pass():
    assert jax.hessian(lambda rate: nf.play(LINE, nf.OMoD(rate), 2).x[0])(0.5) == pytest.approx(2)
