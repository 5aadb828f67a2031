"""The slides' simulations against figures computed independently, and the races."""

import json

import numpy as np
import pytest

import nashflow as nf
from nashflow.studies.reproductions._slides import populations, seven_node

EQUILIBRIUM = [0, 0.293227102687, 0.706772897313, 0.512708575210, 0.268215862531, 0.219075562259]


@pytest.fixture(scope="module")
def game():
    return seven_node()


def slopes(curve):
    windows = (10, 100), (100, 1000), (1000, 100_000)
    return [nf.fit_rate(curve, *window).slope for window in windows if window[1] <= curve.step[-1]]


def at(curve, *rounds):
    return curve.mean[np.searchsorted(curve.step, rounds)]


def test_the_equilibrium_of_the_seven_node_network(game):
    x = nf.solve(game, tol=1e-12).x
    np.testing.assert_allclose(x, EQUILIBRIUM, atol=1e-11)
    np.testing.assert_allclose(
        game(x), [1.75, *[1.080377884] * 2, *[1.05889600265] * 3], atol=1e-10
    )
    assert game.potential(x) == pytest.approx(1.12323704937, abs=1e-11)
    assert game.potential(game.space.default_point()) == pytest.approx(1.48317901235, abs=1e-11)
    assert x @ game(x) == pytest.approx(2.13927388665, abs=1e-10)


def test_without_noise(game):
    run = nf.play(game, populations("entropy"), 1000, record=("x", "average", "regret"))
    excess, regret = nf.measure(run, "excess_potential"), nf.measure(run, "average_regret")
    np.testing.assert_allclose(at(excess, 100, 1000), [5.53e-5, 2.56e-8], rtol=3e-3)
    np.testing.assert_allclose(slopes(excess), [-2.2, -3.2], atol=0.1)
    assert nf.fit_rate(regret, 300).slope == pytest.approx(-1, abs=0.01)
    assert (excess.values <= nf.measure(run, "gap").values).all()
    assert (nf.measure(run, "excess_potential", average=True).values <= regret.values).all()


def test_with_little_noise(game):
    run = nf.play(game, populations("entropy"), 100_000, noise=0.05, runs=200, record="x", at="log")
    excess = nf.measure(run, "excess_potential")
    # A mean of 200 runs has a standard error near 10%, here and in the reference.
    np.testing.assert_allclose(at(excess, 100, 1000, 100_000), [5.8e-4, 3.2e-4, 1.7e-4], rtol=0.3)
    np.testing.assert_allclose(slopes(excess), [-1.18, -0.24, -0.12], atol=0.1)
    for curve, slope in (excess, -0.12), (nf.measure(run, "squared_distance"), -0.135):
        low, high = nf.fit_rate(curve, 1000).interval
        assert low < slope < high < low + 0.06


def test_the_noisy_simulation_is_reproduced(tmp_path):
    table = nf.studies.reproduce("slides-dsmd", tmp_path).table
    excess = nf.Curve("excess", table["round"], table["excess potential"])
    np.testing.assert_allclose(at(excess, 100, 1000, 100_000), [5.1e-2, 2.9e-2, 1.7e-2], rtol=0.3)
    np.testing.assert_allclose(slopes(excess)[:2], [-0.26, -0.20], atol=0.1)
    assert slopes(excess)[2] == pytest.approx(-0.12, abs=0.03)
    assert "No finite bound" in json.loads((tmp_path / "slides-dsmd.json").read_text())["bound"]


def test_the_noiseless_simulation_is_reproduced(tmp_path):
    table = nf.studies.reproduce("slides-md", tmp_path).table
    for name in "smoothed entropy", "Euclidean":
        assert (table[f"{name} average regret"] <= table[f"{name} regret bound"]).all()
        assert abs(table[f"{name} excess potential"][-1]) < 1e-12
    assert "Hedge regret bound" not in table


def test_only_looking_ahead_settles_a_bilinear_game(tmp_path):
    table = nf.studies.reproduce("race-bilinear", tmp_path).table
    assert max(table["optimistic last"][-1], table["extragradient last"][-1]) < 1e-2
    assert table["hedge last"][-20:].mean() > 0.1 > table["hedge average"][-20:].max()
    np.testing.assert_allclose(table["hedge average"], table["dual-averaging average"], rtol=0.05)


def test_the_race_on_roads_says_where_it_was_run(tmp_path, monkeypatch):
    monkeypatch.setattr("nashflow.studies.reproductions._races._ENTRANTS", ["hedge"])
    figures = nf.studies.reproduce("race-roads", tmp_path).figures
    assert "built in" in figures["network"] and figures["hedge: last relative gap"] < 1e-4
    with pytest.raises(nf.InputError, match="nowhere"):
        nf.studies.reproduce("race-roads", tmp_path, network=tmp_path / "nowhere")
