import gymnasium
import numpy as np
from numpy.testing import assert_allclose

import nashflow as nf

games = nf.games
FIRST = np.array([1, 1, 1, 1, 1, 1, 10, 1.0])
LIMIT = 22 / 13 * np.array([1, 1, 1, 1, 1, 1, 4, -2])


def test_reference_values():
    game = games.GTD([[1, 0.5], [-0.25, 2]], [1, -1], [[2, 0.5], [0.5, 1]])
    assert_allclose(game.value_weights(), [20 / 17, -6 / 17], atol=1e-12)
    limit = 0.280724613356
    matrix = np.array([game(e) - game(0 * e) for e in np.eye(4)]).T
    assert_allclose(np.abs(np.linalg.eigvals(np.eye(4) - limit * matrix)).max(), 1, atol=1e-9)
    below, above = (nf.play(game, nf.OMoD(f * limit), 2000).x for f in (0.9, 1.1))
    assert_allclose(below, [0, 0, 20 / 17, -6 / 17], atol=1e-9)
    assert np.linalg.norm(above) > 1e6


def test_td_diverges_on_baird_s_example():
    game = games.td(games.baird())
    weights = nf.play(game, nf.OMoD(0.01), 1000, start=FIRST).x
    assert_allclose(weights, [114.433716] * 6 + [6.85003, 335.001209], atol=1e-6)
    verdict = nf.classify(game).monotone
    assert verdict.status == "refuted"
    assert_allclose(verdict.modulus, -1.020579, atol=1e-6)


def test_gtd2_converges_on_baird_s_example():
    game = games.gtd2(games.baird())
    assert_allclose(game.objective(FIRST), 67.591543, atol=1e-6)
    # The slowest mode decays at the rate 2.4e-5, hence the long run.
    run = nf.play(game, nf.OMoD(0.1), 4_000_000, start=[np.zeros(8), FIRST])
    assert_allclose(game.split(run.x)[1], LIMIT, atol=1e-3)
    assert_allclose(game.value_weights(FIRST), LIMIT, atol=1e-9)
    assert_allclose(games.gtd(games.baird()).value_weights(FIRST), LIMIT, atol=1e-9)


def test_a_stream_is_the_textbook_update():
    random = np.random.default_rng(0)
    now, after = random.normal(size=(2, 20, 3))
    rewards, ratios, ends = random.normal(size=20), random.uniform(0, 2, 20), np.arange(20) % 5 == 4
    logged = games.Transitions(now, rewards, after, 0.9, importance=ratios, terminal=ends)
    helper, weights = np.zeros((2, 3))
    for k in np.arange(50) % 20:
        change = now[k] - 0.9 * (not ends[k]) * after[k]
        error, guess = ratios[k] * (rewards[k] - change @ weights), now[k] @ helper
        helper = helper + 0.05 * (error - guess) * now[k]
        weights = weights + 0.05 * ratios[k] * guess * change
    run = nf.play(logged.stream(games.gtd2), nf.OMoD(0.05), 50)
    assert_allclose(run.x, np.append(helper, weights), atol=1e-12)


def frozen_lake(slippery, steps):
    """Steps of a uniform policy, and the true values of one that prefers down and right."""
    lake = gymnasium.make("FrozenLake-v1", is_slippery=slippery).unwrapped
    target, random = np.array([0.1, 0.4, 0.4, 0.1]), np.random.default_rng(0)
    moves, gains = np.zeros((16, 16)), np.zeros(16)
    for state, action in np.ndindex(16, 4):
        for chance, successor, reward, ended in lake.P[state][action]:
            moves[state, successor] += target[action] * chance * (not ended)
            gains[state] += target[action] * chance * reward
    log, (state, _) = [], lake.reset(seed=0)
    for action in random.integers(4, size=steps):
        successor, reward, ended, *_ = lake.step(action)
        log.append((state, action, reward, successor, ended))
        state = lake.reset()[0] if ended else successor
    return (
        map(np.array, zip(*log, strict=True)),
        target,
        np.linalg.solve(np.eye(16) - 0.9 * moves, gains),
    )


def test_gtd2_recovers_the_exact_values_of_frozen_lake():
    (states, actions, rewards, successors, ends), target, values = frozen_lake(False, 20_000)
    counts = np.zeros((16, 4))
    np.add.at(counts, (states, actions), 1)
    # On firm ice, the logged frequencies of the actions leave no sampling error at all.
    ratios = target[actions] * counts.sum(1)[states] / counts[states, actions]
    logged = games.Transitions(
        np.eye(16)[states], rewards, np.eye(16)[successors], 0.9, importance=ratios, terminal=ends
    )
    game = games.gtd2(logged)
    assert_allclose(game.value_weights(), values, atol=1e-9)
    assert_allclose(game.split(nf.play(game, nf.OMoD(0.3), 400_000).x)[1], values, atol=1e-6)


def test_gtd2_estimates_the_values_of_a_slippery_lake():
    (states, actions, rewards, successors, ends), target, values = frozen_lake(True, 60_000)
    ratios = target[actions] / 0.25
    logged = games.Transitions(
        np.eye(16)[states], rewards, np.eye(16)[successors], 0.9, importance=ratios, terminal=ends
    )
    assert values.max() > 0.4
    assert_allclose(games.gtd2(logged).value_weights(), values, atol=0.05)
