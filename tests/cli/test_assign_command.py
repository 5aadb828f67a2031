import json
import signal
from pathlib import Path

import pandas as pd
import pytest

import nashflow as nf
from nashflow.cli._solving import Solving

OUT = Path("nashflow-results")
LINKS = "id,from,to,free_time,capacity,b,power,toll\nfast,a,b,1,10,1,1,2\nslow,a,b,2,10,0,1,0\n"


def summary():
    return json.loads((OUT / "summary.json").read_text())


def table(name="links.csv"):
    return pd.read_csv(OUT / name)


@pytest.fixture
def town(nashflow):
    """Thirty trips over a road of time 1 + flow / 10 with a toll of 2, and one of time 2."""
    Path("town").mkdir()
    Path("town/links.csv").write_text(LINKS)
    Path("town/demand.csv").write_text("origin,destination,volume\na,b,30\n")
    return "town"


def test_braess_gives_the_usual_files(nashflow):
    code, out, _ = nashflow("assign", "braess")
    assert code == 0
    names = {path.name for path in OUT.glob("[!.]*")}
    assert names == {"links.csv", "summary.json", "history.csv", "report.html"}
    found, links = summary(), table()
    assert found["converged"]
    assert found["total_travel_time"] == pytest.approx(6 * 92)
    assert (links["flow"] * links["cost"]).sum() == pytest.approx(6 * 92)
    assert {"load", "read", "solve"} <= found["seconds"].keys()
    assert len(table("history.csv")) == found["iterations"]
    assert "Total travel time  552" in out


def test_sioux_falls_gives_the_published_objective(nashflow, data):
    assert nashflow("assign", data / "tntp/SiouxFalls", "--gap", "1e-12").code == 0
    assert summary()["objective"] == pytest.approx(4231335.28710744, rel=1e-10)


def test_the_notes_are_shown_everywhere(nashflow, town):
    (note,) = (n for n in nf.roads.read(town, demand_scale=2).notes if "multiplied" in n)
    assert f"Note: {note}" in nashflow("assign", town, "--demand-scale", 2).out
    assert note in summary()["notes"]
    assert note in (OUT / "report.html").read_text()


def test_a_missed_gap_exits_3_and_keeps_the_flows(nashflow):
    code, out, err = nashflow("assign", "city:links=500", "--max-iterations", 2)
    assert (code, summary()["converged"], summary()["iterations"]) == (3, False, 2)
    assert "short of 1e-08" in err
    assert "Not converged" in out
    assert "Not converged" in (OUT / "report.html").read_text()


@pytest.mark.parametrize("command", ["assign", "compare --growth 2"])
def test_ctrl_c_exits_130_and_keeps_what_was_reached(nashflow, monkeypatch, command):
    def press(iteration, gap):
        if iteration == 2:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Solving, "_bar", lambda self, show: press)
    assert nashflow(*command.split(), "city:links=500").code == 130
    found = summary().get("before", summary())
    assert (found["status"], found["converged"]) == ("interrupted", False)
    assert found["relative_gap"] > 1e-8
    assert "interrupted" in (OUT / "report.html").read_text()


@pytest.mark.parametrize("out", ["town", "town/../town", "alias"])
def test_an_input_is_never_overwritten(nashflow, town, out):
    Path("alias").symlink_to(town)
    code, _, err = nashflow("assign", town, "--out", out)
    assert (code, Path("town/links.csv").read_text()) == (2, LINKS)
    assert "would overwrite the input" in err


def test_an_unusable_folder_is_named(nashflow):
    Path("taken").touch()
    code, _, err = nashflow("assign", "braess", "--out", "taken/results")
    assert code == 2
    assert "Cannot write to the folder taken/results" in err


def test_trips_without_a_route_are_refused_or_dropped(nashflow, town):
    Path("town/demand.csv").write_text("origin,destination,volume\na,b,30\nb,a,7\n")
    code, _, err = nashflow("assign", town)
    assert code == 2
    assert "--drop-unreachable" in err
    assert nashflow("assign", town, "--drop-unreachable").code == 0
    assert table()["flow"].tolist() == pytest.approx([10, 20])


def test_classes_weigh_tolls_apart(nashflow, town):
    cars, trucks = "town/demand.csv:name=car,toll_factor=1", "town/demand.csv:name=truck,pce=2"
    assert nashflow("assign", town, "--demand", cars, "--demand", trucks).code == 0
    links = table()
    assert links["flow"].tolist() == pytest.approx([10, 80])
    assert links["flow_car"].tolist() == pytest.approx([0, 30])
    assert links["flow_truck"].tolist() == pytest.approx([5, 25])


def test_a_name_stays_text_in_every_table(nashflow, town):
    Path("town/links.csv").write_text(LINKS.replace("fast", "=1+1").replace("slow", "<script>"))
    assert (
        nashflow("assign", town, "--routes", "--marginal-tolls", "--select-link", "=1+1").code == 0
    )
    assert table()["id"].tolist() == ["'=1+1", "<script>"]
    for path in OUT.glob("*.csv"):
        assert not pd.read_csv(path).map(lambda cell: str(cell).startswith("=")).any(axis=None)
    assert "<script>" not in (OUT / "report.html").read_text()


def test_other_formats(nashflow):
    assert nashflow("assign", "city:links=500", "--tntp", "--geojson", "--no-report").code == 0
    flow = table()["flow"].tolist()
    assert pd.read_csv(OUT / "flows.tntp", sep="\t")["Volume"].tolist() == flow
    features = json.loads((OUT / "links.geojson").read_text())["features"]
    assert [feature["properties"]["flow"] for feature in features] == pytest.approx(flow)
    assert not (OUT / "report.html").exists()


@pytest.mark.parametrize(("objective", "time"), [("user", 1), ("system", 0.75)])
def test_pigou_has_anarchy_four_thirds_and_a_toll_of_a_half(nashflow, objective, time):
    extras = ["--price-of-anarchy", "--marginal-tolls"]
    code, out, _ = nashflow("assign", "pigou", "--objective", objective, *extras)
    assert (code, summary()["total_travel_time"]) == (0, pytest.approx(time))
    assert summary()["price_of_anarchy"] == pytest.approx(4 / 3)
    assert "1.33333" in out
    assert sorted(table("tolls.csv")["delay"]) == pytest.approx([0, 0.5])


def test_skims_routes_and_a_selected_link_on_braess(nashflow):
    code, out, _ = nashflow(
        "assign", "braess", "--skims", "csv", "--routes", "--select-link", "a->b"
    )
    assert code == 0
    skims = table("skims.csv").set_index(["origin", "destination"])
    assert skims.loc[("s", "t"), "cost"] == pytest.approx(92)
    assert table("routes.csv")["flow"].tolist() == pytest.approx([2, 2, 2])
    assert sorted(table("selected-links.csv")["flow"])[-3:] == pytest.approx([2, 2, 2])
    assert "unique" in out


def test_openmatrix_reads_the_skims(nashflow):
    openmatrix = pytest.importorskip("openmatrix")
    assert nashflow("assign", "braess", "--skims", "omx").code == 0
    with openmatrix.open_file(str(OUT / "skims.omx")) as skims:
        assert skims["cost"][0, 1] == pytest.approx(92)


def test_closing_the_braess_link_helps(nashflow):
    code, out, _ = nashflow("compare", "braess", "--close", "a-b", "--geojson", "--tntp")
    assert code == 0
    times = [summary()[case]["total_travel_time"] for case in ("before", "after")]
    assert times == pytest.approx([6 * 92, 6 * 83])
    assert table().set_index("id").loc["a-b", "flow_before"] == pytest.approx(2)
    assert "-54 (-9.78%)" in out
    assert "Largest changes" in (OUT / "report.html").read_text()


def test_a_scenario_file_and_options_mean_the_same(nashflow, town):
    Path("plan.toml").write_text("demand_scale = 2\n[tolls]\nfast = 0.5\n")
    for plan in ("--scenario plan.toml", "--toll fast=0.5 --growth 2"):
        assert nashflow("assign", town, "--toll-factor", 1, *plan.split()).code == 0
        assert table()["flow"].tolist() == pytest.approx([5, 55])


@pytest.mark.parametrize(
    ("options", "message"),
    [("", "Say what changes"), ("--close x", "'x'"), ("--scenario a --growth 2", "not both")],
)
def test_a_bad_scenario_is_refused(nashflow, options, message):
    code, _, err = nashflow("compare", "braess", *options.split())
    assert code == 2
    assert message in err


def test_check_tells_good_poor_and_infeasible_flows_apart(nashflow, town):
    def check(fast, slow, *options):
        Path("flows.csv").write_text(f"id,theirs\nfast,{fast}\nslow,{slow}\n")
        return nashflow("check", town, "flows.csv", "--flow-column", "theirs", *options)

    assert check(10, 20, "--gap", 1e-12).code == 0
    assert check(30, 0, "--out", OUT).code == 0
    assert json.loads((OUT / "check.json").read_text())["relative_gap"] == pytest.approx(0.5)
    assert check(30, 0, "--gap", 0.1).code == 3
    assert "wrong pairs may pass" in check(10, 20, "--no-solve")[1]
    assert "wrong pairs may pass" not in check(10, 20)[1]
    code, _, err = check(10, 10)
    assert code == 3
    assert "infeasible" in err
