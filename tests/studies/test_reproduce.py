"""Table 1 is tested with `classify`, which shares its compiled programs."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import nashflow as nf
from nashflow.cli._app import run


def test_figure_4(tmp_path):
    assert run(["reproduce", "figure-4", "--out", str(tmp_path)]) == 0
    table = pd.read_csv(tmp_path / "figure-4.csv").set_index("round")
    for column in ("one_step", "two_step"):
        early, middle, late = table[column][[100, 1000, 10_000]]
        assert early > 2.5 * middle > 2.5**2 * late > 0
    assert ((table.two_step - table.one_step).abs() <= table.tight_bound + 1e-9).all()
    assert (table.tight_bound <= table.stokes_bound).all()
    summary = json.loads((tmp_path / "figure-4.json").read_text())
    assert_allclose(summary["average one-step regret"][-1], table.one_step[10_000])
    assert (tmp_path / "figure-4.png").read_bytes().startswith(b"\x89PNG")


def test_the_paper_s_comparator_gives_negative_regret(tmp_path):
    figures = nf.studies.reproduce("figure-4", tmp_path, comparator="average").figures
    assert figures["average one-step regret"][-1] < 0


def test_the_frequency_weighted_comparator_gives_falling_regret(tmp_path):
    figures = nf.studies.reproduce("figure-4", tmp_path, comparator="frequency").figures
    early, middle, late = figures["average one-step regret"]
    assert early > 2.5 * middle > 2.5**2 * late > 0


def test_figures_1_to_3(tmp_path):
    one, two, three = (nf.studies.reproduce(f"figure-{k}", tmp_path).figures for k in (1, 2, 3))
    assert_allclose(list(one.values()), [1 - 0.65, 1 - 0.65, -1.6, 1.4])
    # The curl of the map is -6 r, and the square's area 0.36.
    assert_allclose(two["player 1 first"] - two["player 0 first"], 6 * 0.5 * 0.36)
    assert_allclose(two["both at once"], (0.8**3 - 0.2**3) * 5 / 3)
    assert_allclose(three["two-step regret"] - three["one-step regret"], three["circulation"])
    assert abs(three["circulation"]) < three["tight bound"] < three["Stokes bound"]


def test_welfare(tmp_path):
    figures = nf.studies.reproduce("welfare", tmp_path).figures
    assert_allclose(figures["bids of most welfare"], 0.01)
    assert_allclose(figures["bids of most auto-welfare"], [0.3, 0.2])
    users = np.array(figures["users"])
    assert_allclose(figures["each user's bid"], (users - 1) / users**2, atol=1e-8)


def test_gtd_and_gan(tmp_path):
    figures = nf.studies.reproduce("gtd", tmp_path).figures
    assert (
        figures["Projected Bellman error, GTD2"]
        < 1e-3
        < 1e9
        < figures["Projected Bellman error, TD"]
    )
    figures = nf.studies.reproduce("gan", tmp_path).figures
    assert_allclose(figures["distance, OMoD"][:2], [2, 3.72204474715], atol=1e-9)
    assert (np.diff(figures["distance, optimistic"]) < 0).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["figure-9"], "There is no experiment 'figure-9'. Choose from figure-1,"),
        (["gan", "--comparator", "best"], "--comparator does not apply to gan"),
        (["figure-4", "--comparator", "worst"], "Choose from best, average, frequency"),
    ],
)
def test_bad_input(arguments, message, tmp_path, capsys):
    assert run(["reproduce", *arguments, "--out", str(tmp_path)]) == 2
    assert message in capsys.readouterr().err


def test_the_list(capsys):
    assert run(["reproduce", "--list"]) == 0
    assert "table-1" in capsys.readouterr().out
