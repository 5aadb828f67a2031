"""Continuous time, the AREP diagnostic, and agreement with other libraries."""

import jax
import numpy as np
import pytest

import nashflow as nf
from nashflow.learners import replicator_field

RNG = np.random.default_rng(0)
ROW, COLUMN = RNG.normal(size=(2, 3, 4))
RECORD = ("x", "loss", "step_size")


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_replicator_agrees_with_nashpy():
    nashpy = pytest.importorskip("nashpy")
    x, y, times = RNG.dirichlet(np.ones(3)), RNG.dirichlet(np.ones(4)), np.linspace(0, 8, 30)
    theirs = nashpy.Game(ROW, COLUMN).asymmetric_replicator_dynamics(x, y, times)
    ours = nf.replicator(nf.games.normal_form([-ROW, -COLUMN]), times, start=[x, y])
    np.testing.assert_allclose(ours.x, np.hstack(theirs), atol=1e-6)


def test_exploitability_agrees_with_openspiel():
    pyspiel = pytest.importorskip("pyspiel")
    policies = pytest.importorskip("open_spiel.python.policy")
    exploitability = pytest.importorskip("open_spiel.python.algorithms.exploitability")
    theirs = pyspiel.convert_to_turn_based(pyspiel.create_matrix_game(-ROW, ROW))
    game = nf.games.zero_sum(ROW)
    run = nf.play(game, nf.RegretMatching(), 30, record=("x", "gap"), at=[1, 2, 5, 30])
    for x, gap in zip(run.history["x"], run.history["gap"], strict=True):
        policy = policies.TabularPolicy(theirs)
        policy.action_probability_array[:] = [[*x[:3], 0], x[3:]]
        assert gap == pytest.approx(exploitability.nash_conv(theirs, policy), abs=1e-12)


def test_the_potential_never_rises_along_the_replicator(slides):
    for seed in range(5):
        path = nf.replicator(slides, 300.0, start=slides.space.sample(jax.random.key(seed)))
        potential = np.asarray(jax.vmap(slides.potential)(path.x))
        assert np.diff(potential).max() < 1e-9
        assert potential[-1] == pytest.approx(1.12323704937, abs=1e-8)


def test_the_replicator_keeps_an_unused_route_unused(slides):
    path = nf.replicator(slides, 300.0, start=[0.5, 0.5, 0, 1, 0, 0])
    np.testing.assert_array_equal(path.x[:, 2:], np.tile([0, 1, 0, 0], (101, 1)))


def test_projected_dynamics_slide_along_a_wall():
    path = nf.projected_dynamics(
        nf.Game.affine(np.eye(2), [-3.0, -0.5], nf.Box(0, 1)), 4.0, start=[0, 0]
    )
    free = np.outer(1 - np.exp(-path.t), [3, 0.5])
    np.testing.assert_allclose(path.x, np.minimum(free, 1), atol=1e-6)


def test_projected_dynamics_follow_a_curved_boundary():
    game = nf.Game.affine([[-1.0, 1], [-1, -1]], 0, nf.Ball(2))
    path = nf.projected_dynamics(game, 6.0, start=[1, 0])
    np.testing.assert_allclose(path.x, np.c_[np.cos(path.t), np.sin(path.t)], atol=1e-6)


def test_a_flow_that_cannot_be_followed_says_so(slides):
    with pytest.raises(nf.NotConverged, match="did not get to time") as caught:
        nf.projected_dynamics(
            nf.Game.from_map(lambda x: -(x**2), nf.Reals(1)), 2.0, start=[1], max_steps=999
        )
    assert 0.9 < caught.value.result.t[-1] <= 1
    with pytest.raises(nf.InputError, match="must ascend"):
        nf.replicator(slides, [2, 1])
    with pytest.raises(nf.InputError, match="projected_dynamics"):
        nf.replicator(nf.Game.affine([[1.0]], 0), 1)


def test_hedges_perturbation_is_half_a_step_times_the_excess_variance(slides):
    run = nf.play(slides, nf.Hedge(1e-4, decay=0.5), 100, record=RECORD)
    x, loss = run.history["x"][0].reshape(2, 3), run.history["loss"][0].reshape(2, 3)
    square = (loss - (x * loss).sum(1, keepdims=True)) ** 2
    expected = 1e-4 / 2 * x * (square - (x * square).sum(1, keepdims=True))
    np.testing.assert_allclose(nf.perturbation(run).values[0], expected.ravel(), atol=1e-9)


@pytest.mark.parametrize(
    ("learner", "noise", "unmet"),
    [
        (nf.Hedge(1.0, decay=0.5), 0, set()),
        (nf.Hedge(1.0, decay=0.6), 0.3, set()),
        (nf.Hedge(0.5, decay=0), 0.3, {"steps fall", "perturbation vanishes"}),
        ([nf.Hedge(1.0, decay=0.4), nf.Hedge(1.0, decay=0.5)], 0, {"shared steps"}),
        (
            nf.AREP(1.0, decay=0.5, perturbation=lambda at: -replicator_field(*at[:3])),
            0,
            {"perturbation vanishes", "discounted regret vanishes"},
        ),
    ],
)
def test_the_diagnostic_names_the_conditions_that_fail(slides, learner, noise, unmet):
    report = nf.perturbation(nf.play(slides, learner, 5000, noise=noise, record=RECORD))
    assert {name for name, condition in report.conditions.items() if not condition.met} == unmet
    assert report.consistent == (not unmet)
    assert len(str(report).splitlines()) == 6


def test_the_diagnostic_is_the_same_in_blocks_of_any_length(slides, monkeypatch):
    learners = [nf.Hedge(1.0, decay=0.4), nf.Hedge(1.0, decay=0.5)]
    run = nf.play(slides, learners, 500, noise=0.3, record=RECORD)
    whole = nf.perturbation(run)
    monkeypatch.setattr("nashflow.dynamics._perturbation._BLOCK_NUMBERS", 3 * slides.size)
    blocks = nf.perturbation(run)
    np.testing.assert_allclose(blocks.values, whole.values, atol=1e-12)
    for name, condition in whole.conditions.items():
        assert blocks.conditions[name].value == pytest.approx(condition.value, abs=1e-12)


def test_the_diagnostic_says_what_to_record(slides):
    with pytest.raises(nf.InputError, match="record="):
        nf.perturbation(nf.play(slides, nf.Hedge(1.0, decay=0.5), 200, record=RECORD, at=2))
