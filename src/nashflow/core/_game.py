"""A game is a map F on a convex set."""

import abc
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nashflow._errors import InputError

from ._arrays import is_traced, namespace, numbers, on_device
from ._compile import Extensible, attempts, compiled
from ._explicit import Explicit
from ._players import Players, flatten
from ._remap import Remap
from .sets import AbstractSet

_DECLARED = ("owner", "smooth_convex", "known_monotone", "affine_form", "zero_sum_matrix")


class Game(Extensible):
    """A map F on the convex set `space`. Players minimise.

    A joint strategy x is one flat vector in player order, and `game(x)` is F(x): each player's
    cost gradient in its own coordinates. Build a game with a constructor below, or subclass it
    with a `space` field and a `__call__`. Without a `players` layout, every independent factor of
    the set (a box's coordinate, a simplex, a ball) is one player.
    """

    if TYPE_CHECKING:  # Type checkers would take an `AbstractVar` for a field

        @property
        def space(self) -> AbstractSet: ...

    else:
        space: eqx.AbstractVar[AbstractSet]

    players: Players | None = eqx.field(static=True, default=None, kw_only=True)

    @abc.abstractmethod
    def __call__(self, x: Array) -> Array:
        """F(x)."""

    def __repr__(self) -> str:
        counts = (self.n_players, "player"), (self.size, "variable")
        told = ", ".join(f"{count:,} {noun}{'s' * (count != 1)}" for count, noun in counts)
        return f"<{type(self).__name__} on {type(self.space).__name__}: {told}>"

    # By identity, since arrays have no hash and `jax.jit(game.residual)` needs one.
    __hash__ = object.__hash__

    def _exercise(self) -> Any:
        x = self.space.default_point()
        calls = [partial(method, x) for method in (self, self.gap, self.costs, self.potential)]
        calls += [partial(getattr, self, name) for name in _DECLARED]
        calls += [partial(self.deviation_costs, x, x)]
        return attempts([*calls, lambda: self.observe(x, jnp.zeros(self.noise_size))])

    # The constructors import their forms on use, since each form is a subclass.

    @staticmethod
    def from_costs(
        costs: Sequence[Callable[..., Any]] | Callable[..., Any],
        spaces: Sequence[Any],
        *,
        parameters: Any = None,
    ) -> Game:
        """A game from JAX cost functions, differentiated automatically.

        Args:
            costs: One function per player, `cost(x1, ..., xN)`; or a single function
                `cost(i, x)` for all, where `x` stacks the players' strategies and `i` is traced.
            spaces: For each player a set, or a pytree of sets if its strategy is a pytree.
            parameters: A pytree of numbers, passed to every cost as its last argument. New values
                cause no recompile.
        """
        from .forms import from_costs

        return from_costs(costs, spaces, parameters)

    @staticmethod
    def aggregative(
        cost: Callable[..., Any],
        spaces: Sequence[Any],
        *,
        parameters: Any = None,
        contribution: Callable[..., Any] | None = None,
    ) -> Game:
        """Many players who share `cost(own, total)`, evaluated in time linear in their number.

        `total` sums `contribution(own)` (by default the strategy itself) over all players, the
        one who pays included. Each leaf of `parameters` is one number for all or has one row per
        player; a player's row is passed to both functions as their last argument.
        """
        from .forms import aggregative

        return aggregative(cost, spaces, parameters, contribution)

    @staticmethod
    def minimax(
        objective: Callable[..., Any], minimizer: Any, maximizer: Any, *, parameters: Any = None
    ) -> Game:
        """The zero-sum game min over x in `minimizer`, max over y in `maximizer`, of V(x, y)."""
        from .forms import minimax

        return minimax(objective, minimizer, maximizer, parameters)

    @staticmethod
    def from_map(
        field: Callable[..., Any], space: Any, *, parameters: Any = None, black_box: bool = False
    ) -> Game:
        """A game from F itself, which takes and returns one flat vector.

        `space` is the joint set, or a list with one set per player. With `black_box`, `field` may
        be any NumPy code; its derivatives then come from finite differences.
        """
        from .forms import from_map

        return from_map(field, space, parameters, black_box)

    @staticmethod
    def affine(matrix: Any, offset: Any, space: Any = None) -> Game:
        """The game F(x) = matrix @ x + offset. The matrix may be dense or SciPy sparse.

        `space` is the joint set (all of space by default) or a list with one set per player. A
        scalar box applies to every coordinate.
        """
        from .forms import affine

        return affine(matrix, offset, space)

    # Players

    @property
    def size(self) -> int:
        """The length of a joint strategy."""
        return self.space.size

    @property
    def n_players(self) -> int:
        """The number of players."""
        return self.space.n_factors if self.players is None else self.players.count

    @property
    def owner(self) -> Array:
        """The player who chooses each coordinate."""
        if self.players is None:
            return self.space.factor_of
        return jnp.asarray(np.repeat(np.arange(self.n_players, dtype=np.int32), self.players.sizes))

    def split(self, x: Any) -> list[Any]:
        """Each player's strategy, in its own shape. Leading axes of `x` are kept."""
        return players_of(self).split(self._vector(x))

    def join(self, strategies: Any) -> Array:
        """The flat joint strategy made of each player's own; the inverse of `split`."""
        return flatten(strategies)

    def point(self, x: Any, name: str = "x", *, feasible: bool = True) -> Array:
        """A user's joint strategy, flat or by player, as a checked vector. Errors say `name`."""
        listed = isinstance(x, list | tuple) and not all(map(np.isscalar, x))
        nested = listed or isinstance(x, dict)
        x = numbers(self.join(x) if nested else x, name)
        x = on_device(x if x.ndim else x[None])
        if x.shape != (self.size,):
            raise InputError(
                f"`{name}` has shape {x.shape}, but a joint strategy has {self.size} coordinates. "
                "Give one flat vector in player order, or a list of the players' strategies."
            )
        if feasible and not is_traced((x, self.space)):
            self._check_feasible(x, name)
        return x

    def _vector(self, x: Any) -> Array:
        """`x` as floats, with one for each coordinate in its last axis."""
        xp = namespace(self.space, x)
        x = xp.atleast_1d(xp.asarray(x, float))
        if x.shape[-1] != self.size:
            raise InputError(
                f"`x` has shape {x.shape}, but a joint strategy has {self.size} coordinates. "
                "Give one flat vector in player order."
            )
        return x

    def _check_feasible(self, x: Array, name: str) -> None:
        nearest, inside = _nearest(self.space, x)
        if not is_traced(inside) and not inside:
            i = int(np.abs(np.asarray(x) - np.asarray(nearest)).argmax())
            raise InputError(
                f"`{name}` is outside the set of player {self.owner[i]}: coordinate {i} is "
                f"{x[i]:g}, where the nearest feasible point has {nearest[i]:g}. "
                "Move it inside, for example with `game.space.project`."
            )

    # What a game may know beyond F

    @property
    def has_costs(self) -> bool:
        """Whether `costs` is defined."""
        return type(self).costs is not Game.costs

    def costs(self, x: Array) -> Array:
        """Every player's cost."""
        raise InputError("This game has a map but no costs. Build it with `Game.from_costs`.")

    def deviation_costs(self, y: Array, x: Array) -> Array:
        """Every player's cost if it alone moved from its part of `x` to its part of `y`."""
        owner = self.owner

        def alone(i: Array) -> Array:
            return self.costs(jnp.where(owner == i, y, x))[i]

        return jax.lax.map(jax.checkpoint(alone), jnp.arange(self.n_players), batch_size=128)

    @property
    def smooth_convex(self) -> bool:
        """Whether each cost is known to be convex and differentiable in the player's own strategy.

        A small residual then proves an equilibrium, and `solve` does not search for deviations.
        """
        return False

    @property
    def known_monotone(self) -> bool:
        """Whether F is monotone by construction, whatever the game's numbers."""
        return False

    @property
    def has_potential(self) -> bool:
        """Whether `potential` is defined."""
        return type(self).potential is not Game.potential

    def potential(self, x: Array) -> Array:
        """A function whose gradient is F."""
        raise InputError("This game declares no potential. `classify` tests whether one exists.")

    @property
    def affine_form(self) -> tuple[Any, Array] | None:
        """(A, b) if F(x) = A x + b is declared, with A dense or a JAX `BCOO`."""
        return None

    @property
    def explicit_form(self) -> Explicit | None:
        """F as NumPy data, in some `NumPyGame`s. Never read under a transformation."""
        return None

    @property
    def zero_sum_matrix(self) -> Array | None:
        """A, if the game is min over x, max over y, of x' A y on two unit simplices."""
        return None

    def loss_range(self) -> tuple[Any, Any] | None:
        """A lower and an upper bound on each coordinate of F over the set, if they are known."""
        return None

    # Hooks with plain defaults

    @property
    def noise_size(self) -> int:
        """How many independent noises enter one observation."""
        return self.size

    def observe(self, x: Array, noise: Array) -> Array:
        """F(x) as the players see it under `noise`."""
        return self(x) + noise

    def gap(self, x: Array) -> Array:
        """The gap function, max over feasible y of `<F(x), x - y>`; zero just at equilibria.

        On an unbounded set it can be infinite arbitrarily near an equilibrium.
        """
        if (x := self._vector(x)).ndim > 1:
            return jax.vmap(self.gap)(x)
        field = self(x)
        return field @ (x - self.space.minimize_linear(field))

    def residual(self, x: Array) -> Array:
        """The natural residual |x - project(x - F(x))|; zero just at equilibria."""
        if (x := self._vector(x)).ndim > 1:
            return jax.vmap(self.residual)(x)
        return jnp.linalg.norm(self.space.natural_map(x, self(x)))

    def own_equilibrium(self, tol: float) -> tuple[Game, Array] | None:
        """The result of the game's own solver, if it has one.

        It is a game (this one, or a refinement) and a strategy of it whose `gap` is at most `tol`
        times its total cost, `<F(x), x>`.
        """
        return None

    @property
    def refine_every(self) -> int | None:
        """How many steps of play pass between calls to `refine`; None for never."""
        return None

    def next_refinement(self, done: int) -> int:
        """The first number of steps, from `done` on, after which a refining game refines."""
        return done + -done % (self.refine_every or 1)

    def refine(self, x: Array) -> tuple[Game, Remap]:
        """A game with other coordinates, suited to play near `x`. Runs on the host."""
        raise NotImplementedError("A game that sets `refine_every` must define `refine`.")

    def survey(self, x: Array) -> dict[str, Any]:
        """What `refine` measures at `x`. A game overrides this to spare the refining."""
        return dict(self.refine(x)[1].measures)

    @property
    def change_steps(self) -> tuple[int, ...]:
        """The numbers of steps after which a refining game becomes another."""
        return ()

    def change(self, x: Array, done: int) -> tuple[Game, Remap]:
        """The game after `done` steps, one of `change_steps`. Runs on the host."""
        raise NotImplementedError("A game that sets `change_steps` must define `change`.")


class NumPyGame(Game):
    """A game whose map also runs in NumPy, so that solving it need compile nothing."""

    @property
    def runs_in_numpy(self) -> bool:
        """Whether this instance's map does, and is affine."""
        return True


def deviation_gradient(game: Game, y: Array, x: Array) -> Array:
    """Each player's cost gradient at its part of `y`, while the others stay at `x`."""
    return jax.grad(lambda y: game.deviation_costs(y, x).sum())(y)


def players_of(game: Game) -> Players:
    """The layout of the game's players, whether or not it was declared."""
    if game.players is not None:
        return game.players
    if game.n_players == game.size:
        return Players.scalars(game.size)
    return Players.of_shapes(np.bincount(np.asarray(game.owner), minlength=game.n_players))


@compiled
def _nearest(space: AbstractSet, x: Array) -> tuple[Array, Array]:
    return space.project(x), space.contains(x, max(1e-8, 100 * float(jnp.finfo(float).eps)))
