"""What every learner is."""

from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from nashflow.core import AbstractSet, Game, Remap
from nashflow.core._compile import Extensible, users_objects
from nashflow.core._function import Function

# The set that `prepare` accepted. A subclass narrows it to the kind that it supports.
Space = Any


class Setting(NamedTuple):
    """What a learner may know before the first round.

    Attributes:
        space: The set it plays on.
        game: The game, if there is one. Learners read its layout, and never evaluate it.
        steps: The number of rounds, if known.
        descent: Whether the losses are exact gradients of one fixed potential.
        start_given: Whether the caller chose the first strategy.
    """

    space: AbstractSet
    game: Game | None = None
    steps: int | None = None
    descent: bool = False
    start_given: bool = False


class JointState(NamedTuple):
    """The strategy of several learners together, and the state of each."""

    x: Array
    states: tuple[Any, ...]


class AbstractLearner(Extensible):
    """An update rule: settings in fields, everything that changes in a returned state.

    `prepare` runs once, on the host. The other methods are pure, act on one run, and are called on
    the learner that `prepare` returned.

    Attributes:
        guarantees: What holds with the default step. "no-regret": average regret vanishes against
            any bounded losses on a bounded set. "last-iterate": the strategy itself converges in a
            smooth monotone game with exact feedback.
    """

    guarantees: ClassVar[frozenset[str]] = frozenset()

    def prepare(self, setting: Setting) -> AbstractLearner:
        """Refuse a set that does not suit this learner, and settle its defaults."""
        return self

    @abstractmethod
    def init(self, space: Space, x: Array) -> Any:
        """The state whose strategy is the feasible point `x`."""

    def strategy(self, space: Space, state: Any) -> Array:
        """The strategy to play next. States keep it, so that reading it costs nothing."""
        return state.x

    @abstractmethod
    def update(self, space: Space, state: Any, loss: Array, t: Array) -> Any:
        """The state after round `t` (counted from 1), in which the strategy met `loss`."""

    def remap(self, space: Space, state: Any, remap: Remap) -> Any:
        """The state on the refined `space`. Its strategy is `remap.strategy`.

        By default `init` begins again from that strategy. An array of the state keeps its values,
        as a counter or a sum of squares should, unless `init` derives it from the strategy or
        keeping it would change the strategy.
        """
        x = jnp.asarray(remap.strategy)
        leaves, tree = jax.tree.flatten(self.init(space, x))
        elsewhere = jax.tree.leaves(self.init(space, 2 * x + 1))

        def strategy(leaves: list[Array]) -> Array:
            return self.strategy(space, jax.tree.unflatten(tree, leaves))

        wanted = strategy(leaves)
        for i, old in enumerate(jax.tree.leaves(state)):
            kept = _carried(old, leaves[i], remap)
            trial = strategy([*leaves[:i], kept, *leaves[i + 1 :]])
            harmless = jnp.all(leaves[i] == elsewhere[i]) & jnp.allclose(trial, wanted, 1e-6, 0)
            leaves[i] = jnp.where(harmless, kept, leaves[i])
        return jax.tree.unflatten(tree, leaves)

    def step_size(self, space: Space, state: Any) -> Array | float:
        """The step of the latest update: a number, or one for each simplex. 1 if there is none."""
        return state.step.size if hasattr(state, "step") else 1.0

    @property
    def _holds_function(self) -> bool:
        """Whether a field holds a user's function that only `play` can trace, given the set."""
        return False


def runs_users_code(learner: Any) -> bool:
    """Whether a learner, or any in a pytree, may compute from more than its fields' numbers."""

    def holds_function(node: Any) -> bool:
        return isinstance(node, AbstractLearner) and node._holds_function

    nodes = jax.tree.leaves(learner, is_leaf=holds_function)
    return any(map(holds_function, nodes)) or bool(users_objects(learner))


def functions_of(learner: Any) -> list[Function]:
    """The user's step rules and regularisers in a learner, or in any pytree."""
    nodes = jax.tree.leaves(learner, is_leaf=lambda node: isinstance(node, Function))
    return [node for node in nodes if isinstance(node, Function)]


def layout(tree: Any) -> tuple[Any, ...]:
    """All of a pytree but the values in its arrays."""
    leaves, structure = jax.tree.flatten(tree)
    return structure, *((a.shape, a.dtype) if eqx.is_array(a) else (type(a), a) for a in leaves)


def _carried(old: Array, fresh: Array, remap: Remap) -> Array:
    """The values of `old`, moved with the coordinates if its last axis runs over them."""
    size, shape = len(remap.source), jnp.shape(fresh)
    if shape[-1:] == (size,) and size not in shape[:-1]:
        return jnp.vectorize(remap.coordinates, signature="(m),(n)->(n)")(old, fresh)
    return old if jnp.shape(old) == shape and size not in shape else fresh
