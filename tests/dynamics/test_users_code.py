"""A run is what the user's code computes when it is called, whatever that code reads."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from scipy.special import softmax

import nashflow as nf
from nashflow.dynamics.feedback import AbstractFeedback
from nashflow.learners.steps import AbstractSchedule

outside = SimpleNamespace(number=0.1)
LINE = nf.Box(-9, 9, 1)
SLOPE = nf.Game.affine([[0.0]], [-1.0], LINE)
FLAT = nf.Game.affine(np.zeros((2, 2)), 0, nf.Simplex(2))


def step(t):
    return outside.number


def link(theta):
    return outside.number * theta


def push(moment):
    return outside.number * jnp.array([1.0, -1.0])


def psi(x):
    return x**2 / (2 * outside.number)


def inverse(y):
    return outside.number * y


def scaled(game, x):
    return outside.number * game.size


class Descent(nf.AbstractLearner):
    rate: float = 1.0

    def init(self, space, x):
        return x

    def strategy(self, space, state):
        return state

    def update(self, space, state, loss, t):
        return space.project(state - self.rate * outside.number * loss) if self.rate else state


class Schedule(AbstractSchedule):
    def __call__(self, t):
        return jnp.asarray(outside.number)


class Stretched(nf.Euclidean):
    def move(self, space, point, push):
        return super().move(space, point, outside.number * push)


class Dimmed(AbstractFeedback):
    def observe(self, turn):
        return outside.number * turn.look(turn.x), None


class Pull(nf.Game):
    space: nf.AbstractSet
    count: int = 1
    strength: float = 1.0
    shape: Callable = jnp.ones

    def __call__(self, x):
        return -outside.number * self.strength * self.shape(self.count)


class Capped(nf.AbstractSet):
    shape, bounded, diameter = (1,), True, 1.0

    def project(self, x):
        return jnp.clip(x, 0, outside.number)

    def default_point(self):
        return jnp.zeros(1)

    def minimize_linear(self, g):
        return outside.number * (g < 0)

    def sample(self, key):
        return outside.number * jax.random.uniform(key, (1,))


def rule(t, x):
    return Pull(LINE)


SCHEDULED = optax.sgd(step)
STEP = nf.games.Transitions([[1.0]], [1.0], [[0.0]], 0.5)


def sampled(transitions):
    return nf.Game.affine([[0.0]], -outside.number * transitions.rewards)


LEARNERS = {
    "step": lambda: nf.OMoD(step),
    "link": lambda: nf.OMoMD(1.0, link=link),
    "geometry": lambda: nf.OMoMD(1.0, geometry=nf.Bregman(psi, inverse)),
    "optimiser": lambda: nf.Optax(optax.sgd(outside.number)),
    "optimiser's schedule": lambda: nf.Optax(SCHEDULED),
    "learner subclass": Descent,
    "step subclass": lambda: nf.OMoD(Schedule()),
    "geometry subclass": lambda: nf.DSMD(Stretched(), 1.0),
    "listed": lambda: [Descent()],
}
MOVES = {name: lambda m=make: nf.play(SLOPE, m(), 1).x for name, make in LEARNERS.items()} | {
    "perturbation": lambda: nf.play(FLAT, nf.AREP(1.0, perturbation=push), 1).x[0] - 0.5,
    "record": lambda: nf.play(SLOPE, nf.OMoD(), 1, record={"own": scaled}).history["own"],
    "feedback": lambda: nf.play(SLOPE, nf.OMoD(1.0), 1, feedback=Dimmed()).x,
    "game": lambda: nf.play(Pull(LINE), nf.OMoD(1.0), 1).x,
    "game's record": lambda: (
        nf.play(Pull(LINE), nf.OMoD(), 1, record="regret").history["regret"] / 9
    ),
    "online": lambda: nf.play(nf.Online(rule), nf.OMoD(1.0), 1).x,
    "set": lambda: nf.play(nf.Game.affine([[0.0]], [-1.0], Capped()), nf.OMoD(1.0), 1).x,
    "stream": lambda: nf.play(STEP.stream(sampled), nf.OMoD(1.0), 1).x,
    "projected dynamics": lambda: nf.projected_dynamics(Pull(LINE), [1.0]).x,
}


@pytest.mark.parametrize("move", MOVES.values(), ids=MOVES)
def test_a_call_reads_the_new_number_and_compiles_nothing_for_it(move, compilations):
    """Each case moves by just the number."""
    for outside.number in (0.1, 0.3):
        compilations.clear()
        found = move()
        np.testing.assert_allclose(found, outside.number)
    assert not compilations


def test_the_replicator_reads_the_new_number():
    game = Pull(nf.Simplex(2), 2, shape=jnp.arange)
    for outside.number in (0.1, 0.3):
        wanted = softmax([0, outside.number])
        np.testing.assert_allclose(nf.replicator(game, [1.0]).x[0], wanted, atol=1e-8)


def test_python_numbers_in_fields_may_steer_python_and_compile_nothing(compilations):
    outside.number = 1.0
    nf.play(Pull(LINE, strength=2.0), Descent(0.5), 1)
    compilations.clear()
    moved = nf.play(Pull(LINE, strength=3.0), Descent(0.25), 1).x
    assert not compilations
    assert moved[0] == 0.75
    assert nf.play(Pull(LINE), Descent(0.0), 1).x[0] == 0


@pytest.mark.parametrize("make", LEARNERS.values(), ids=LEARNERS)
def test_a_live_learner_keeps_the_number_that_it_was_built_with(make):
    lives = {}
    for outside.number in (0.1, 0.3):
        lives[outside.number] = nf.Live(LINE, make())
    outside.number = 5.0
    for number, live in lives.items():
        live.tell([-1.0])
        np.testing.assert_allclose(live.ask(), number)


def test_a_game_that_adds_actions_meets_the_new_number(parallel):
    for outside.number in (0.1, 0.3):
        record = {"own": scaled}
        run = nf.play(parallel, Descent(), 25, record=record, at=[25])
        np.testing.assert_allclose(run.x, nf.play(parallel, nf.OMoD(outside.number), 25).x)
        np.testing.assert_allclose(run.history["own"], 3 * outside.number)


def test_a_resumed_run_takes_the_step_that_it_is_given():
    first = nf.play(SLOPE, nf.OMoD(1.0), 2)
    assert nf.play(SLOPE, nf.OMoD(0.25), 2, resume=first).x[0] == 2.5


class Sums(NamedTuple):
    x: jax.Array
    squares: jax.Array
    count: int


class Adagrad(nf.AbstractLearner):
    """It has no `remap`, and its count starts as an integer."""

    def init(self, space, x):
        return Sums(x, jnp.zeros_like(x), 0)

    def update(self, space, state, loss, t):
        loss = space.tangent(loss)
        squares = state.squares + loss**2
        x = space.project(state.x - 0.1 * loss / jnp.sqrt(1e-12 + squares.sum()))
        return Sums(x, squares, state.count + 0.5)


def test_by_default_sums_follow_new_actions_and_the_strategy_is_the_games(parallel):
    run = nf.play(parallel, Adagrad(), 300, record=("x", "loss"))
    state, known = run.state.carry.state, run.history["x"] > 0
    loss = np.ma.array(run.history["loss"], mask=~known)
    squares = ((loss - loss.mean(axis=1, keepdims=True)) ** 2).sum(axis=0)
    assert state.count == 150
    np.testing.assert_allclose(state.squares, squares)
    np.testing.assert_allclose(run.x, np.array([7, 10, 13]) / 30, atol=1e-6)


def test_runs_and_live_learners_own_their_arrays():
    class Table(nf.Game):
        space: nf.AbstractSet
        loss: np.ndarray

        def __call__(self, x):
            return self.loss + 0 * x

    start, loss, choice = np.ones(1), -np.ones(1), np.zeros(1, int)
    learners = nf.Mixed([nf.Optimistic(1.0), nf.OMoD(1.0)], choice)
    run = nf.play(Table(LINE, loss), learners, 1, start=start, record="x")
    live = nf.Live(LINE, learners, start=start)
    live.tell(loss)
    for array in (start, loss, choice, live.ask(), live.average):
        array += 1
    assert [run.start[0], run.game(run.x)[0], run.learner.choice[0]] == [1, -1, 0]
    assert run.x[0] == live.ask()[0] == 3
    assert live.average[0] == 1
    with pytest.raises(ValueError, match="read-only"):
        run.history["x"][0] = 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nf.OMoD(lambda t: 1 if t < 9 else 0.1), "cannot trace `step_size`"),
        (lambda: nf.Bregman(np.exp, jnp.log), "cannot trace `psi`"),
        (lambda: nf.play(SLOPE, nf.OMoD(), 1, record={"a": lambda x: x}), r"`record\['a'\]` as"),
        (lambda: nf.play(SLOPE, nf.OMoMD(link=lambda v: np.tanh(v)), 1), "trace the learner"),
    ],
)
def test_code_that_cannot_be_traced_is_named(call, message):
    with pytest.raises(nf.InputError, match=message):
        call()
