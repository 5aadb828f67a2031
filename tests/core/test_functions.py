"""A game is what its functions computed when it was built, whatever they read."""

import copy
import subprocess
import sys
from types import SimpleNamespace

import cloudpickle
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nashflow as nf

BOX = nf.Box(-10, 10)
outside = SimpleNamespace(number=1.0, array=np.ones(2), power=2)


def loss(x):
    return (x - outside.number) ** 2


def cost_of_index(i, x):
    return loss(x[i])


def cost_of_total(own, total):
    return loss(own)


def in_a_branch(x):
    return jax.lax.cond(x > -99, lambda: loss(x), lambda: 0.0)


@jax.custom_jvp
def own_derivative(x):
    return x


own_derivative.defjvps(lambda t, _, x: t * (x - outside.number))


class Subclass(nf.Game):
    space: nf.AbstractSet

    def __call__(self, x):
        return x - outside.number


class Shifted(nf.AbstractSet):
    shape, bounded, diameter = (1,), True, 1.0

    def project(self, x):
        return jnp.clip(x, outside.number, outside.number + 1)

    def default_point(self):
        return jnp.full(1, outside.number + 0.5)

    def minimize_linear(self, g):
        return outside.number + (g < 0)

    def sample(self, key):
        return outside.number + jax.random.uniform(key, (1,))


BUILDERS = {
    "costs": lambda: nf.Game.from_costs([loss], [BOX]),
    "indexed": lambda: nf.Game.from_costs(cost_of_index, [BOX] * 2),
    "aggregative": lambda: nf.Game.aggregative(cost_of_total, [BOX] * 2),
    "minimax": lambda: nf.Game.minimax(lambda x, y: loss(x) - loss(y), BOX, BOX),
    "map": lambda: nf.Game.from_map(jax.vmap(jax.grad(loss)), nf.Box(-10, 10, 2)),
    "black box": lambda: nf.Game.from_map(lambda x: x - outside.number, BOX, black_box=True),
    "branch": lambda: nf.Game.from_costs([in_a_branch], [BOX]),
    "custom derivative": lambda: nf.Game.from_map(jax.vmap(jax.grad(own_derivative)), BOX),
    "subclass": lambda: Subclass(nf.Box(-10, 10, 2)),
    "set": lambda: nf.Game.affine([[0.0]], [1.0], Shifted()),
}


@pytest.mark.parametrize("build", BUILDERS.values(), ids=BUILDERS)
def test_a_rebuilt_game_reads_the_new_number(build):
    for outside.number in (1.0, 3.0):
        assert np.allclose(nf.solve(build()).x, outside.number)


def test_a_game_keeps_the_numbers_that_it_was_built_with():
    outside.number, outside.array = 2.0, np.ones(2)
    weights = np.ones(2)
    game = nf.Game.from_map(
        lambda x, w: w * x - outside.number * outside.array, nf.Reals(2), parameters=weights
    )
    outside.number = 5.0
    outside.array *= 7
    weights *= 3
    assert np.allclose(game(np.ones(2)), -1)


def _market():
    def first(a, b):
        return a * (1 + outside.number - (10 - a - b))

    def second(a, b):
        return b * (outside.array.sum() - (10 - a - b))

    return nf.Game.from_costs([first, second], [nf.Box(0, 10)] * 2)


@given(st.floats(0, 3), st.floats(0, 1.5))
def test_rebuilt_markets_match_the_closed_form(tax, half):
    outside.number, outside.array = tax, np.full(2, half)
    first, second = 1 + tax, 2 * half
    wanted = (10 - 2 * first + second) / 3, (10 - 2 * second + first) / 3
    assert np.allclose(nf.solve(_market()).x, wanted)


def test_new_numbers_reuse_compiled_code(compilations):
    outside.number, outside.array = 0.0, np.ones(2)
    nf.solve(_market())
    compilations.clear()
    outside.number, outside.array = 2.5, np.zeros(2)
    assert np.allclose(nf.solve(_market()).x, [1, 4.5])
    assert not compilations


def test_a_subclass_is_compiled_once_for_any_fields(compilations):
    class Target(nf.Game):
        space: nf.AbstractSet
        at: float

        def __call__(self, x):
            return x - self.at

    nf.solve(Target(BOX, 1.0))
    compilations.clear()
    assert np.allclose(nf.solve(Target(BOX, 2.0)).x, 2)
    assert not compilations


def test_a_new_program_is_not_taken_for_the_old():
    for outside.power in (2, 3):
        game = nf.Game.from_map(lambda x: x**outside.power - 8, nf.Box(0, 10))
        assert np.allclose(nf.solve(game).x, 8 ** (1 / outside.power))


def test_a_game_is_copied_and_pickled_with_its_own_numbers():
    outside.number = 4.0
    game = nf.Game.from_costs([lambda x: loss(x) ** outside.power], [BOX])
    wanted = game(np.zeros(1))
    outside.number = 9.0
    for other in (copy.deepcopy(game), cloudpickle.loads(cloudpickle.dumps(game))):
        assert other(np.zeros(1)) == wanted


def test_a_pickle_refuses_a_function_that_became_another():
    settings = {"power": 2}
    game = nf.Game.from_map(lambda x: x ** settings["power"], BOX)
    settings["power"] = 3
    with pytest.raises(nf.InputError, match="changed by more than its numbers"):
        cloudpickle.loads(cloudpickle.dumps(game))


def test_an_online_rule_reads_the_new_number():
    def rule(t, x):
        return nf.Game.affine([[1.0]], jnp.full(1, -outside.number))

    for outside.number in (1.0, 3.0):
        assert np.allclose(nf.play(nf.Online(rule), nf.OMoD(0.5), 80).x, outside.number)


@pytest.mark.parametrize("transformation", ["jax.grad", "lambda f: jax.jit(jax.grad(f))"])
def test_the_first_use_may_be_under_a_transformation(transformation):
    program = f"""
import jax, nashflow as nf
total = lambda tax: nf.solve(nf.games.cournot(10, 1, jax.numpy.array([1.0, 2, 3]) + tax)).x.sum()
assert abs(({transformation})(total)(0.5) + 0.75) < 1e-9
run = nf.play(nf.Game.affine([[1.0]], [1.0]), nf.OMoD(5.0), 2000, strict=False)
assert run.status == "diverged"
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
