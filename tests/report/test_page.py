import dataclasses
import re
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nashflow as nf
from nashflow.report import Chart, LinkView, Series, write_page
from nashflow.report.page._chart import layout
from nashflow.report.page._links import _unit_square
from nashflow.roads._shapes import Shapes

MARKUP = "</script><script>document.title='ran'</script><img src=x>"


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if program is None:
        pytest.skip("needs chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture
def show(browser, tmp_path):
    """Open a page of links offline. It must raise no error and ask for no other file."""
    page = browser.new_page(offline=True, viewport={"width": 1200, "height": 1100})
    troubles, requests = [], []
    page.on("pageerror", lambda error: troubles.append(error))
    page.on("console", lambda message: troubles.append(message.text))
    page.on("request", lambda request: requests.append(request.url))
    path = tmp_path / "report.html"

    def open_page(links, title="Town", **parts):
        write_page(path, title, **{"figures": {"Gap": "1e-9"}} | parts, links=links)
        page.goto(path.as_uri())
        if page.locator("canvas").count():
            page.wait_for_selector("canvas[data-drawn]")
        return page

    yield open_page
    page.close()
    assert troubles == []
    assert requests == [path.as_uri()]


def crossroads(**changes):
    """A two-way street from west to east, and a one-way street north from its east end."""
    ones = np.ones(3)
    network = nf.roads.Network(
        name="crossroads",
        node_ids=np.array(["west", "east", "north"]),
        link_ids=np.array(["out", "back", "up"]),
        tail=np.array([0, 1, 1]),
        head=np.array([1, 0, 2]),
        cost=nf.roads.Polynomial(ones[:, None]),
        capacity=np.array([100.0, 100.0, 10.0]),
        length=ones,
        toll=ones,
        through=ones > 0,
        zones=np.arange(3),
        coordinates=np.array([[0.0, 0.0], [1000.0, 0.0], [1000.0, 1000.0]]),
    )
    return dataclasses.replace(network, **changes)


def loads(**changes):
    return LinkView.loads(crossroads(**changes), [90, 20, 16], [1, 2, 3])


def bottom_street(page):
    """The pixel in the middle of the two-way street."""
    box = page.locator("canvas").bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] * 0.96


def named_at(page, x, y):
    page.mouse.move(x, y)
    tip = page.locator("#tip")
    return tip.inner_text().splitlines() if tip.is_visible() else None


def test_the_pointer_names_each_direction_of_a_street(show):
    page = show(loads())
    x, y = bottom_street(page)
    assert named_at(page, x, y + 5) == [
        *("Link out", "west → east", "Flow: 90", "Time: 1"),
        *("Capacity: 100", "Volume / capacity: 0.9"),
    ]
    assert named_at(page, x, y - 4)[0] == "Link back"
    assert named_at(page, x, y - 100) is None


def test_a_link_is_drawn_along_its_bends(show):
    bend = Shapes.of(np.array([[0.0, 0], [500, 500], [1000, 0]]), [3, 0, 0])
    page = show(loads(geometry=bend))
    x, y = bottom_street(page)
    apex = y - 0.46 * page.locator("canvas").bounding_box()["height"]
    assert named_at(page, x, apex + 5)[0] == "Link out"
    assert named_at(page, x, y + 2)[0] == "Link back"


def test_the_page_lists_what_was_read_as_text(show, tmp_path):
    (tmp_path / "links.csv").write_text(f"from,to,T (s),capacity,{MARKUP}\n1,2,3,4,5\n")
    (tmp_path / "plan.pdf").touch()
    network = nf.roads.read(tmp_path, columns={"free_time": "T (s)"})
    rows = show(LinkView.loads(network, [1], [1])).locator("#account tbody tr").all_inner_texts()
    assert [row.strip().split("\t") for row in rows] == [
        ["links.csv", "links", "from, to, T (s) as free_time (s), capacity (per link)", MARKUP],
        ["plan.pdf", "unused"],
    ]


def test_links_are_painted_in_the_colour_of_their_load(show):
    page = show(loads())
    read = "c => [...c.getContext('2d').getImageData(c.width / 2, c.height * .96 + 5, 1, 1).data]"
    painted = "#{:02x}{:02x}{:02x}".format(*page.locator("canvas").evaluate(read))
    assert painted == dict(loads().legend)["0.8 to 1"]


def test_the_map_pans_zooms_and_fits_again(show):
    page = show(loads())
    x, y = bottom_street(page)
    page.mouse.move(x, y - 50)
    page.mouse.down()
    page.mouse.move(x, y - 250)
    page.mouse.up()
    assert named_at(page, x, y + 5) is None
    assert named_at(page, x, y - 195)[0] == "Link out"

    beyond = (x - 450, y - 195)
    assert named_at(page, *beyond) is None
    page.mouse.move(x, y - 200)
    page.mouse.wheel(0, -400)
    page.wait_for_selector("#tip", state="hidden")
    assert named_at(page, *beyond)[0] == "Link out"

    page.click("#whole")
    assert named_at(page, x, y + 5)[0] == "Link out"


def test_the_table_ranks_by_load_and_leads_to_the_map(show):
    page = show(loads())
    assert [c.strip() for c in page.locator("td:first-child").all_inner_texts()] == [
        *("up", "out", "back")
    ]
    page.click("tbody tr:first-child")
    assert page.inner_text("#tip").startswith("Link up\neast → north")


def test_every_text_stays_text(show):
    names = np.array([MARKUP, "=1+1", "{{ 7 * 7 }}"])
    page = show(
        loads(link_ids=names, node_ids=names, link_columns={"name": names}),
        title=MARKUP,
        subtitle=MARKUP,
        warning=MARKUP,
        figures={MARKUP: MARKUP},
        notes=[MARKUP],
        charts=[Chart(MARKUP, MARKUP, [Series(MARKUP, [1, 2], [1, 0.1])])],
    )
    x, y = bottom_street(page)
    assert named_at(page, x, y + 5)[:2] == [f"Link {MARKUP} {MARKUP}", f"{MARKUP} → =1+1"]
    assert page.title() == page.inner_text("h1") == page.inner_text("#notes li") == MARKUP
    assert "{{ 7 * 7 }}" in page.inner_text("table")
    assert (page.locator("script").count(), page.locator("img").count()) == (2, 0)


@pytest.mark.parametrize("coordinates", [None, np.full((3, 2), np.nan)])
def test_without_coordinates_there_is_no_map(show, coordinates):
    page = show(loads(coordinates=coordinates))
    assert page.locator("#map, script").count() == 0
    assert page.locator("tbody tr").count() == 3


def test_links_without_coordinates_are_counted(show):
    page = show(loads(coordinates=np.array([[0, 0], [1, 0], [np.nan, np.nan]])))
    assert page.get_attribute("canvas", "data-drawn") == "2"
    assert "lack of coordinates: 1." in page.inner_text("#map")


def test_nodes_all_in_one_place_draw_without_error(show):
    assert show(loads(coordinates=np.zeros((3, 2)))).get_attribute("canvas", "data-drawn") == "3"


def test_a_comparison_shows_changes_and_closures(show):
    view = LinkView.changes(crossroads(), [90, 20, 16], [130, 20, 0], [False, False, True])
    page = show(view)
    x, y = bottom_street(page)
    assert named_at(page, x, y + 5)[2:] == ["Flow before: 90", "Flow after: 130", "Change: 40"]
    assert [view.legend[k][0] for k in view.shade] == ["over 10", "-0.8 to 0.8", "closed"]


def test_chicago_regional_draws_every_link(show, data):
    network = nf.roads.read(data / "tntp/chicago-regional")
    flow = np.ones(network.n_links)
    page = show(LinkView.loads(network, flow, flow))
    assert page.get_attribute("canvas", "data-drawn") == "39018"


def test_load_counts_the_preload_and_falls_back_on_flow():
    assert loads(preload=np.array([0, 180, 0])).rank.tolist() == [0.9, 2, 1.6]
    assert loads(capacity=np.full(3, np.nan)).rank.tolist() == [90, 20, 16]


def test_only_a_link_banned_to_every_class_is_closed():
    trips = nf.roads.Trips.of([0], [1], [1.0])
    bans = np.array([[False, True, True], [False, False, True]])
    view = loads(classes=tuple(nf.roads.VehicleClass(trips, banned=row) for row in bans))
    assert [view.legend[k][0] for k in view.shade] == ["0.8 to 1", "under 0.3", "closed"]
    assert "closed" not in dict(loads().shades_used())


def test_degrees_are_drawn_to_scale_and_plane_coordinates_left_alone():
    assert _unit_square(np.array([[10, 59.95], [10.1, 60.05]]))[1] == pytest.approx([0.5, 1])
    assert _unit_square(np.array([[0.0, 0.0], [80, 80]]))[1] == pytest.approx([1, 1])


def coordinates(path):
    return np.array(re.findall(r"(\S+),(\S+)", path), float).reshape(-1, 2)


def test_a_point_sits_on_the_tick_of_its_value():
    drawn = layout(Chart("", "", [Series("", [0, 1, 2, 3], [1, 1e-3, 1e-4, 0])]))
    heights = {label: y for y, label in drawn["y_ticks"]}
    line = coordinates(drawn["lines"][0]["line"])
    assert line[1:, 1].tolist() == [heights["1"], heights["1e-3"], heights["1e-4"]]


def test_a_long_history_is_thinned():
    steps = np.arange(1, 10**6)
    drawn = layout(Chart("", "", [Series("", steps, 1 / steps)], log_x=True))
    assert 500 < len(coordinates(drawn["lines"][0]["line"])) <= 1001


@given(st.lists(st.floats()), st.booleans())
def test_any_values_stay_inside_the_frame(values, log):
    drawn = layout(Chart("", "", [Series("", np.arange(len(values)), values)], log_y=log))
    if drawn is None:
        assert not any(0 < value < 1e300 for value in values)
        return
    heights = coordinates(drawn["lines"][0]["line"])[:, 1]
    assert ((drawn["frame"]["top"] <= heights) & (heights <= drawn["frame"]["bottom"])).all()
    assert 2 <= len(drawn["y_ticks"]) <= 9
