"""Learners from text, and what bad settings are told."""

import equinox as eqx
import jax.numpy as jnp
import numpy as np
import pytest

import nashflow as nf
from nashflow import learners
from nashflow.learners import LEARNERS


@pytest.mark.parametrize(
    ("spec", "learner"),
    [
        ("hedge", nf.Hedge()),
        (" Hedge : rate = 0.5, decay=0.5, ", nf.Hedge(0.5, decay=0.5)),
        ("omod:step_size=1e-2", nf.OMoD(0.01)),
        ("omod:rate=adaptive", nf.OMoD(nf.Adaptive())),
        ("dsmd:geometry=euclidean,rate=2,decay=0.3", nf.DSMD("euclidean", 2, 0.3)),
        ("dsmd:geometry=smoothed,epsilon=0.5", nf.DSMD(nf.SmoothedEntropy(0.5))),
        ("regret_matching:predictive=false", nf.RegretMatching(predictive=False)),
    ],
)
def test_text_names_a_learner(spec, learner):
    assert eqx.tree_equal(nf.parse_learner(spec), learner)


def test_text_reaches_every_learner():
    exported = [getattr(learners, name) for name in learners.__all__]
    kinds = {k for k in exported if isinstance(k, type) and issubclass(k, nf.AbstractLearner)}
    assert {type(nf.parse_learner(name)) for name in LEARNERS} == kinds - {nf.AbstractLearner}


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("hegde", "Did you mean 'hedge'. Choose from: hedge, omod, .*optax"),
        ("", "Choose from: hedge"),
        ("hedge:rat=1", "Did you mean 'rate'. Choose from: rate, decay"),
        ("hedge:0.5", "key=value"),
        ("hedge:rate=1,rate=2", "once"),
        ("hedge:rate=fast", r"`rate` is 'fast', but must be a number in \(0, inf\)"),
        ("hedge:rate=nan", "`rate` is nan"),
        ("hedge:rate=-1", r"in \(0, inf\)"),
        ("hedge:decay=0.5", "`decay` needs a number as `rate`"),
        ("hedge:rate=1,decay=2", r"`decay` is 2.0, but must be a number in \[0, 1\]"),
        ("dsmd:rate=1,decay=1", r"in \(0, 1\)"),
        ("dsmd:geometry=round", "euclidean, entropy, smoothed"),
        ("dsmd:epsilon=1", "goes with geometry=smoothed"),
        ("regret-matching:predictive=maybe", "true or false"),
        ("optax:name=adm", "Did you mean 'adam'"),
    ],
)
def test_bad_text_is_told_what_would_work(spec, message):
    with pytest.raises(nf.InputError, match=message):
        nf.parse_learner(spec)


@pytest.mark.parametrize(
    ("space", "learner", "message"),
    [
        (nf.Box(0, 1, 2), nf.Hedge(), "needs a simplex.*Box.*OMoD"),
        (nf.Box(0, 1, 2), nf.AREP(), "AREP needs a simplex"),
        (nf.Ball(2), nf.RegretMatching(), "RegretMatching needs a simplex"),
        (nf.Ball(2), nf.DSMD("smoothed"), "smoothed entropy geometry needs a simplex"),
        (nf.Ball(2), nf.DSMD(nf.Bregman(jnp.exp, jnp.log)), "needs simplices, a box"),
        (nf.Simplex(2), nf.DSMD(nf.Bregman(jnp.exp, jnp.exp), 1), "must invert the derivative"),
        (nf.Reals(2), nf.DSMD(nf.Bregman(jnp.exp, jnp.log)), "No step size follows"),
        (nf.Simplex(2), nf.AcceleratedHedge(), "potential.*use Hedge"),
        (nf.Simplex(2), nf.AREP(perturbation=lambda at: at.t), r"shape \(2,\)"),
        (nf.Simplex(2), nf.OMoMD(link=jnp.exp), r"link\(0\) is"),
        (nf.Reals(2), nf.OMoD(nf.Horizon(1.0)), "needs `radius`"),
        (nf.Box(0, 1, 2), [nf.OMoD()] * 3, "given for 3 players, but there are 2"),
        (nf.Box(0, 1, 2), nf.OMoD, "such as nf.Hedge()"),
        (nf.Box(0, 1, 2), "omod", "parse_learner"),
    ],
)
def test_an_unsuitable_learner_is_refused(space, learner, message):
    with pytest.raises(nf.InputError, match=message):
        nf.play(nf.Game.affine(np.array([[0, 1], [-1, 0]]), 0, space), learner, 1)
