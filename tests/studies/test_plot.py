import numpy as np
import pytest

import nashflow as nf

RPS = nf.games.zero_sum([[0.0, 1, -2], [-1, 0, 3], [2, -3, 0]])
PENNIES = nf.games.zero_sum([[1.0, -1], [-1, 1]])


@pytest.fixture(scope="module")
def run():
    start = [0.98, 0.01, 0.01] * 2
    return nf.play(RPS, nf.Hedge(0.1), 50, start=start, noise=0.3, runs=4, record=("x", "regret"))


def lines_of(axes):
    return {line.get_label(): line for line in axes.lines}


def test_convergence_shows_the_mean_the_spread_and_the_bound(run, tmp_path):
    (axes,) = nf.plot.convergence({"$a$": run}, "regret", tmp_path / "regret.png").axes
    regret = run.history["regret"].sum(-1)
    np.testing.assert_allclose(axes.lines[0].get_ydata(), regret.mean(0))
    np.testing.assert_allclose(axes.lines[1].get_ydata(), nf.bound(run, "regret").values)
    band = axes.collections[0].get_paths()[0].vertices[:, 1]
    assert band.max() == pytest.approx(np.quantile(regret, 0.9, axis=0).max())
    assert (axes.get_xscale(), axes.get_yscale()) == ("log", "log") and r"\$a\$" in lines_of(axes)
    assert (tmp_path / "regret.png").read_bytes().startswith(b"\x89PNG")


def test_negative_regret_is_shown_and_a_missing_bound_is_named(tmp_path):
    targets = [nf.Game.affine([[1.0]], [-b], nf.Box(-1, 1, 1)) for b in [2.0] * 9 + [-2.0] * 9]
    run = nf.play(nf.Online(targets), nf.OMoD(1.0), record="regret")
    (axes,) = nf.plot.convergence(run, "regret", tmp_path / "regret.png").axes
    assert axes.get_ylim()[0] <= run.history["regret"].min() < 0
    assert "measured (no bound)" in lines_of(axes)


def test_a_run_that_starts_at_equilibrium_can_be_drawn(tmp_path):
    run = nf.play(PENNIES, nf.Hedge(0.1), 5, record="x")
    (axes,) = nf.plot.convergence(run, path=tmp_path / "gap.png").axes
    np.testing.assert_array_equal(axes.lines[0].get_ydata(), 0)


def test_an_unbounded_game_shows_its_residual_since_its_gap_is_infinite():
    run = nf.play(nf.Game.affine([[1.0]], [-2.0]), nf.OMoD(0.5), 3, record="x")
    np.testing.assert_allclose(nf.plot.convergence(run).axes[0].lines[0].get_ydata(), [2, 1, 0.5])
    with pytest.raises(nf.InputError, match="Plot its 'residual'"):
        nf.plot.convergence(run, "gap")


def test_routes_shows_shares_and_costs_by_name():
    run = nf.play(nf.games.routing(nf.roads.read("braess"), "all"), nf.Hedge(), 300, record="x")
    shares, costs = map(lines_of, nf.plot.routes(run).axes)
    for route in "s-a-t", "s-b-t", "s-a-b-t":
        assert shares[route].get_ydata()[-1] == pytest.approx(1 / 3)
        assert costs[route].get_ydata()[-1] == pytest.approx(92)


def test_a_path_on_a_simplex_starts_by_its_actions_corner(run):
    (axes,) = nf.plot.simplex(run, players=[1]).axes
    corners = {text.get_text(): text.xy for text in axes.texts}
    np.testing.assert_allclose(axes.lines[0].get_xydata()[0], corners["action 0"], atol=0.04)


def test_streamlines_run_against_the_map():
    game = nf.Game.affine([[0.0, 1], [-1, 0]], [0, 0], nf.Ball(2))
    (axes,) = nf.plot.field(game).axes
    for line in axes.collections[0].get_segments():
        (x, y), (dx, dy) = line[:-1].T, np.diff(line, axis=0).T
        assert (x * dy - y * dx >= 0).all() and np.hypot(x, y).max() < 1.05


def test_a_two_by_two_game_has_a_field():
    run = nf.play(PENNIES, nf.Hedge(0.1), 5, start=[0.8, 0.2, 0.3, 0.7], record="x")
    (axes,) = nf.plot.field(PENNIES, run).axes
    np.testing.assert_allclose(axes.lines[0].get_xydata()[0], [0.8, 0.3])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda run: nf.plot.convergence(run, "x"), "not one number a round"),
        (lambda run: nf.plot.convergence({}), "is empty"),
        (lambda run: nf.plot.routes(run, players=[2]), "from 0 to 1"),
        (lambda run: nf.plot.routes(nf.play(RPS, nf.Hedge(0.1), 0)), 'record="x"'),
        (lambda run: nf.plot.simplex(run, game=PENNIES), "No player has 3 actions"),
        (lambda run: nf.plot.field(RPS), "has 6 coordinates"),
        (lambda run: nf.plot.field(run), "Give the game first"),
        (lambda run: nf.plot.field(PENNIES, run), "the game has 4"),
        (lambda run: nf.plot.field(PENNIES, limits=[0, 1]), "`limits` is"),
    ],
)
def test_bad_requests_are_explained(run, call, message):
    with pytest.raises(nf.InputError, match=message):
        call(run)
