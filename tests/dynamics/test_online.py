"""Games that change, and play one round at a time."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import nashflow as nf

LINE = nf.Box(-5, 5, 1)
TARGETS = np.array([-1.0, 2.0, 4.0])
PULLS = [nf.Game.affine([[1.0]], [-target], LINE) for target in TARGETS]


def played(online, steps=None, record="x"):
    """With step 1, each round's strategy is the target of the round before."""
    run = nf.play(online, nf.OMoD(1.0), steps, record=record)
    return run, [*run.history["x"][1:, 0], run.x[0]]


def test_a_recorded_sequence_is_played_in_order():
    assert played(nf.Online(PULLS))[1] == [-1, 2, 4]
    assert played(nf.Online(PULLS, [2, 2, 0, 1]))[1] == [4, 4, -1, 2]


def test_games_of_unlike_form_share_a_sequence():
    written = nf.Game.from_costs([lambda x: (x[0] - 3) ** 2 / 2], [LINE])
    assert played(nf.Online([PULLS[0], written, PULLS[2]]))[1] == [-1, 3, 4]


def test_a_few_large_games_are_played_as_listed():
    rng, order = np.random.default_rng(0), np.array([2, 0, 0, 1, 2])
    matrices, x = rng.normal(size=(3, 130, 130)) / 130, np.zeros(130)
    games = [nf.Game.affine(matrix, 1.0, nf.Box(-1, 1)) for matrix in matrices]
    online = nf.Online(games, order)
    assert online.games.is_few_and_large
    run = nf.play(online, nf.OMoD(0.1), record={"corner": lambda game, x: game.matrix[0, 0]})
    for k in order:
        x = x - 0.1 * (matrices[k] @ x + 1)
    np.testing.assert_allclose(run.x, x, atol=1e-14)
    np.testing.assert_array_equal(run.history["corner"], matrices[order, 0, 0])
    straying = nf.Online(games, lambda t, x: 3 * t - 4)
    for t in 1, 3:  # before the list and past it
        assert np.isnan(straying.stand_in_at(t, x)(x)).all()


def test_a_function_of_time():
    online = nf.Online(lambda t, x: nf.Game.affine([[1.0]], -t / 2, LINE))
    assert played(online, 4)[1] == [0.5, 1, 1.5, 2]


def test_an_adversary_sees_the_play_and_can_be_replayed():
    online = nf.Online(PULLS, lambda t, x: jnp.argmax(jnp.abs(TARGETS - x[0])))
    run, targets = played(online, 4, ("x", "game", "loss"))
    assert targets == [4, -1, 4, -1]
    assert list(run.history["game"]) == [2, 0, 2, 0]
    replayed = jax.vmap(lambda t, x: run.game_at(t, x)(x))(run.history["step"], run.history["x"])
    np.testing.assert_array_equal(replayed, run.history["loss"])


def test_an_adversary_may_build_its_game_from_the_play():
    online = nf.Online(lambda t, x: nf.Game.affine([[1.0]], x[0] - 1, LINE), space=LINE)
    assert played(online, 3)[1] == [1, 0, 1]


def test_a_choice_outside_the_list_stops_the_run():
    with pytest.raises(nf.NotConverged, match="at step 3"):
        played(nf.Online(PULLS, lambda t, x: t), 5)


def test_firms_leave_and_join_a_market():
    market = nf.games.cournot(intercept=10, slope=1, marginal_costs=[1, 2, 3])
    present = np.repeat([[1, 1, 1], [1, 1, 0], [1, 1, 1]], 300, axis=0)
    run = nf.play(nf.Online(market, present=present), nf.OMoD(0.2), record="x", at=300)
    # The absent firm keeps its strategy, while the other two settle into their duopoly.
    expected = [[3, 2, 1], [10 / 3, 7 / 3, 1], [3, 2, 1]]
    np.testing.assert_allclose(run.history["x"], expected, atol=1e-9)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: nf.Online([]), "one or more games"),
        (lambda: nf.Online([PULLS[0], nf.Game.affine([[1.0]], 0)]), "Game 1 has another set"),
        (lambda: nf.Online(PULLS, [0, 3]), "from 0 to 2"),
        (lambda: nf.Online(PULLS, lambda t, x: x), "one integer"),
        (lambda: nf.Online(lambda t: PULLS[0]), r"rule\(t, x\)"),
        (lambda: nf.Online(lambda t, x: 3), "must return a Game"),
        (lambda: nf.Online(lambda t, x: PULLS[0] if t > 1 else PULLS[1]), "cannot trace"),
        (lambda: nf.Online(PULLS[0], present=np.ones((4, 2))), "there are 1 players"),
        (lambda: played(nf.Online(PULLS), 4), "only 3 rounds"),
        (lambda: played(PULLS, 3), "wrap games that change in Online"),
    ],
)
def test_a_bad_protocol_is_refused(make, message):
    with pytest.raises(nf.InputError, match=message):
        make()


def drive(live, game, rounds):
    for _ in range(rounds):
        live.tell(game(live.ask()))
    return live


@pytest.mark.parametrize("learner", [nf.Hedge(), [nf.Extragradient(), nf.OMoD(0.5, decay=0.5)]])
def test_live_play_equals_play_across_a_save(rps, learner, tmp_path):
    sets, path = [nf.Simplex(3)] * 2, tmp_path / "state"
    drive(nf.Live(sets, learner), rps, 11).save(path)
    live = drive(nf.Live(sets, learner).load(path), rps, 9)
    run = nf.play(rps, learner, 20)
    assert live.steps == 20
    np.testing.assert_allclose([live.ask(), live.average], [run.x, run.average], atol=1e-12)
    with np.load(path, allow_pickle=False) as saved:
        assert dict(saved)["version"] == 2


def test_live_play_refuses_a_bad_loss_and_goes_on():
    live = nf.Live(nf.Reals(2), nf.OMoD(1e300))
    for loss, error in [
        ([1, np.nan], nf.InputError),
        ([1], nf.InputError),
        ([1e300, 0], nf.NotConverged),
    ]:
        with pytest.raises(error, match=r"`loss`|step 1"):
            live.tell(loss)
    assert (live.steps, list(live.ask())) == (0, [0, 0])


def test_a_saved_state_loads_only_where_it_belongs(tmp_path):
    path = tmp_path / "state.npz"
    nf.Live(LINE, nf.OMoD(0.1)).save(path)
    for space, learner in [
        (LINE, nf.OMoD(0.2)),
        (LINE, nf.OMoMD(0.1)),
        (nf.Reals(1), nf.OMoD(0.1)),
    ]:
        with pytest.raises(nf.InputError, match="another set, learner or start"):
            nf.Live(space, learner).load(path)
    live, whole = nf.Live(LINE, nf.OMoD(0.1)), path.read_bytes()
    for content in (whole[:200], b"", b"text"):
        path.write_bytes(content)
        with pytest.raises(nf.InputError, match="not a saved nashflow state"):
            live.load(path)
    np.savez(path, version=99)
    with pytest.raises(nf.InputError, match="has format 99"):
        live.load(path)
    np.savez(path, version=1, payload=np.array([{}]))
    with pytest.raises(nf.InputError, match="not a saved nashflow state"):
        live.load(path)
