"""The store of routes, against explicit lists and matrices."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nashflow as nf
from nashflow._errors import InputError
from nashflow.roads._network import Turns
from nashflow.roads.routes import _chains, _products
from nashflow.roads.routes._forest import stack
from nashflow.roads.routes._growth import DROPPED, of_links, union
from nashflow.roads.routes._walks import spelled_out

LINKS = 5


def _forest(trees):
    """Each tree is a set of link sequences. The last link stands for the destination."""
    entries = [(LINKS * t + r[-1], r) for t, tree in enumerate(trees) for r in sorted(tree)]
    entries.sort(key=lambda entry: entry[0])
    first = np.cumsum([0, *(len(route) for _, route in entries)])
    links = np.array([link for _, route in entries for link in route], int)
    pairs = np.array([pair for pair, _ in entries], int)
    return of_links(first, links, pairs, np.cumsum([0, *map(len, trees)]), LINKS)[0], entries


def _entries(forest):
    first, links = spelled_out(forest)
    routes = (tuple(links[first[r] : first[r + 1]].tolist()) for r in range(forest.n_routes))
    return list(zip(forest.pair[: forest.n_routes].tolist(), routes, strict=True))


routes = st.lists(st.integers(0, LINKS - 1), min_size=1, max_size=6).map(tuple)
three_trees = st.lists(st.sets(routes, max_size=8), min_size=3, max_size=3)


@given(three_trees)
def test_a_forest_holds_each_prefix_once(trees):
    forest, entries = _forest(trees)
    assert _entries(forest) == entries
    prefixes = [{r[:n] for r in tree for n in range(1, len(r) + 1)} for tree in trees]
    assert np.diff(forest.first_node).tolist() == [len(p) + 1 for p in prefixes]


@given(three_trees, three_trees, st.randoms())
def test_a_union_keeps_what_is_asked_for_once(old, new, random):
    (a, first), (b, second) = _forest(old), _forest(new)
    keep = np.array([random.random() < 0.7 for _ in first + second], bool)
    merged, position = union([a, b], keep, LINKS)
    found = _entries(merged)
    assert sorted(found) == sorted({e for e, k in zip(first + second, keep, strict=True) if k})
    assert np.all(np.diff(merged.pair) >= 0)
    for entry, kept, number in zip(first + second, keep, position, strict=True):
        assert found[number] == entry if kept else number == DROPPED


@given(three_trees, st.sampled_from([1, 4, 10**6]))
def test_products_are_those_of_the_matrix_on_any_number_of_threads(trees, nodes_per_share):
    forest, entries = _forest(trees)
    forest = stack([forest], 200, 30)
    matrix = np.zeros((30, LINKS))
    for row, (_, route) in zip(matrix, entries, strict=False):
        np.add.at(row, list(route), 1)
    rng, results = np.random.default_rng(0), []
    x, cost = rng.random((2, 30)), rng.random((2, LINKS))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_chains, "_NODES_PER_SHARE", nodes_per_share)
        patch.setattr(_products, "_WORTH_THREADS", 0)
        for threads in (1, 3):
            condensed = _chains.condense(forest, LINKS, threads)
            flows, costs = np.full((2, LINKS), np.nan), np.full((2, 30), np.nan)
            _products.onto_links(condensed, x, flows, threads)
            _products.along_routes(condensed, cost, costs, threads)
            results.append(np.hstack([flows, costs]))
    np.testing.assert_allclose(results[0], np.hstack([x @ matrix, cost @ matrix.T]), rtol=1e-13)
    np.testing.assert_array_equal(*results)


@pytest.mark.parametrize("seed", range(5))
def test_all_routes_are_the_simple_paths_of_networkx(tangle, seed):
    network = tangle(seed)
    graph, trips, expected = nx.MultiDiGraph(), network.classes[0].trips, set()
    graph.add_edges_from(zip(network.tail, network.head, range(network.n_links), strict=True))
    for ends in zip(trips.origin, trips.destination, strict=True):
        for path in nx.all_simple_edge_paths(graph, *ends):
            if all(network.through[tail] for tail, _, _ in path[1:]):
                expected.add(tuple(link for _, _, link in path))
    listed = nf.games.routing(network, "all").route_links()
    assert sorted(tuple(links.tolist()) for links in listed) == sorted(expected)


def test_listed_routes_obey_turn_rules():
    network = nf.roads.read("braess")
    link = {name: k for k, name in enumerate(network.link_ids)}
    inbound, outbound = [link["s-a"], link["s-b"]], [link["a-b"], link["b-t"]]
    turns = Turns(np.array(inbound), np.array(outbound), np.array([np.inf, 7.0]))
    game = nf.games.routing(replace(network, turns=turns), "all")
    costs = dict(zip(game.route_nodes(), game.fixed_cost.tolist(), strict=True))
    assert costs == {("s", "a", "t"): 0, ("s", "b", "t"): 7}


def test_given_routes_by_node_and_by_link():
    routes = [["s", "b", "t"], {"links": ["s-a", "a-t"]}, ["s", "b", "t"]]
    game = nf.games.routing(nf.roads.read("braess"), routes)
    assert game.route_nodes() == [("s", "b", "t"), ("s", "a", "t")]


@pytest.mark.parametrize(
    ("name", "routes", "message"),
    [
        ("braess", "some", 'give "all", or a list'),
        ("braess", [], "no route for the trips s -> t"),
        ("braess", [["s", "t"]], "needs a link from 's' to 't'"),
        ("braess", [["s"]], "has no link"),
        ("braess", [3], "not a list of node ids"),
        ("braess", [["s", "a", "t"], ["s", "a"]], "Route number 2 serves nobody"),
        ("braess", [{"links": ["s-a", "b-t"]}], "breaks off after link s-a"),
        ("braess", [{"links": ["bridge"]}], "names link 'bridge'"),
        ("braess", [{"nodes": ["s"]}], "not of the form"),
        ("pigou", [["s", "t"]], "several links lead"),
        ("city:links=300", "all", "too many routes to list"),
    ],
)
def test_bad_routes_are_named(name, routes, message):
    with pytest.raises(InputError, match=message):
        nf.games.routing(nf.roads.read(name), routes)
