"""Games that add actions."""

import numpy as np
import pytest

import nashflow as nf

EQUILIBRIUM = np.array([7, 10, 13]) / 30


@pytest.mark.parametrize(
    "spec",
    ["optimistic", "dual-averaging", "arep", "regret-matching", "optax:name=rmsprop,rate=1e-3"],
)
def test_state_follows_new_actions(parallel, spec):
    run = nf.play(parallel, nf.parse_learner(spec), 2000)
    assert list(run.game.links) == [2, 1, 0]
    np.testing.assert_allclose(run.x, EQUILIBRIUM, atol=0.01)


def test_records_and_sums_end_up_in_the_last_coordinates(parallel):
    run = nf.play(parallel, nf.Hedge(1.0), 95, record=("x", "regret"))
    x = run.history["x"]
    np.testing.assert_array_equal(x[0], [0, 0.5, 0.5])
    np.testing.assert_allclose(run.average, x.mean(0), atol=1e-12)
    loss = x + np.array([[0.2, 0.1, 0]])
    since_known = np.where(x > 0, (x * loss).sum(1, keepdims=True) - loss, 0).sum(0)
    assert run.history["regret"][-1] == pytest.approx(since_known.max())
    assert list(run.measures["step"]) == [*range(0, 100, 10), 95]
    assert run.measures["mean_cost"][-1] == pytest.approx(13 / 30)
