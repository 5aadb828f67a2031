import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

import nashflow as nf
from nashflow.roads import assign, examples, read


def test_pigou():
    selfish, best = (assign(examples.pigou(), objective=o) for o in ("user", "system"))
    assert selfish.total_travel_time / best.total_travel_time == pytest.approx(4 / 3)


def test_braess():
    assert assign(examples.braess(), gap=1e-12).total_travel_time == pytest.approx(6 * 92)
    without = read("braess", nf.roads.Demand({("s", "t"): 6}, banned=["a-b"]))
    assert assign(without, gap=1e-12).total_travel_time == pytest.approx(6 * 83)


def test_seven_node():
    result = assign(examples.seven_node(), gap=1e-12)
    assert result.objective == pytest.approx(1.12323704937, rel=1e-10)
    assert result.total_travel_time == pytest.approx(2.13927388665, rel=1e-8)


@pytest.mark.parametrize("links", [100, 137, 500, 2000, 9001])
@pytest.mark.parametrize("seed", [0, 1, 2])
def test_a_city_has_its_size_and_is_connected_without_its_zones(links, seed):
    city = examples.city(links, seed)
    assert city.n_links == pytest.approx(links, rel=0.02)
    assert np.isfinite(city.coordinates).all() and not city.through[city.zones].any()
    road = city.through[city.tail] & city.through[city.head]
    ends = city.tail[road], city.head[road]
    graph = csr_array((np.ones(road.sum()), ends), shape=(city.n_nodes, city.n_nodes))
    assert connected_components(graph, connection="strong")[0] == city.zones.size + 1


def test_the_seed_decides_the_city():
    first, again, other = read("city:links=500,seed=3"), examples.city(500, 3), examples.city(500)
    assert np.array_equal(first.classes[0].trips.volume, again.classes[0].trips.volume)
    assert np.array_equal(first.coordinates, again.coordinates)
    assert not np.array_equal(first.coordinates, other.coordinates)


@pytest.mark.parametrize("links", [1000, 8000])
def test_a_city_is_about_as_congested_as_real_ones(links):
    """Chicago Sketch has 12% of links over capacity and 12% delay; Austin has 23% and 86%."""
    city = examples.city(links, seed=4)
    result = assign(city, gap=1e-4)
    assert 0.08 < np.mean(result.flow > city.capacity) < 0.3
    assert 1.1 < result.total_travel_time / (city.cost.free_time @ result.flow) < 1.9


def test_options_apply_to_examples():
    (vehicles,) = read("braess", demand_scale=2, distance_factor=3).classes
    assert (vehicles.trips.volume, vehicles.distance_factor) == (12, 3)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("braes", "no such file, folder or example .* Did you mean 'braess'"),
        ("city:link=5000", "Unknown setting 'link'. Did you mean 'links'"),
        ("city:links=many", "links is 'many'. Use a whole number"),
        ("city:links=1000000000", "use 100 to 2,000,000 links"),
        ("city:zones=1", "use 2 to 166 zones"),
        ("pigou:seed=1", "has no settings"),
    ],
)
def test_bad_names(name, message):
    with pytest.raises(nf.InputError, match=message):
        read(name)
