from dataclasses import replace

import numpy as np
import pytest

import nashflow as nf
from nashflow._errors import InputError
from nashflow.roads import Polynomial, assign, marginal_tolls, price_of_anarchy, system_optimum


@pytest.mark.parametrize("degree", [1, 2, 4, 11])
def test_pigou_meets_the_worst_case_for_each_degree(degree):
    cost = Polynomial(np.eye(degree + 1)[[0, degree]])
    result = price_of_anarchy(replace(nf.roads.read("pigou"), cost=cost), 1e-13)
    assert result.ratio == pytest.approx(1 / (1 - degree * (degree + 1) ** (-1 - 1 / degree)))


def test_textbook_prices_and_tolls():
    assert price_of_anarchy(nf.roads.read("pigou")).ratio == pytest.approx(4 / 3)
    assert price_of_anarchy(nf.roads.read("braess")).ratio == pytest.approx(92 / 83)
    tolls = marginal_tolls(nf.roads.read("braess"))
    assert tolls.to_frame()["delay"].tolist() == pytest.approx([30, 3, 3, 30, 0])
    assert assign(tolls.tolled_network(), 1e-12).flow == pytest.approx([3, 3, 3, 3, 0])


def test_the_optimum_counts_the_delay_to_the_preload():
    pigou = replace(nf.roads.read("pigou"), preload=np.array([0, 0.2]))
    result = price_of_anarchy(pigou)
    assert result.equilibrium.flow == pytest.approx([0.2, 0.8])
    assert result.optimum.flow == pytest.approx([0.7, 0.3])
    assert result.optimum_cost == pytest.approx(0.7 + 0.5**2 - 0.2**2)
    assert marginal_tolls(result.optimum).delay == pytest.approx([0, 0.5])


def test_the_optimum_minimises_the_total_it_names(busy):
    result = price_of_anarchy(busy)
    assert result.equilibrium is busy
    assert result.ratio > 1.001
    assert result.optimum_cost == pytest.approx(result.optimum.objective, rel=1e-12)
    assert system_optimum(busy.network).objective == pytest.approx(result.optimum_cost, rel=1e-9)
    tolls = marginal_tolls(result.optimum)
    np.testing.assert_allclose(tolls.table()["toll_truck"], 5 * tolls.table()["toll_car"])
    with pytest.raises(InputError, match="different toll factors"):
        tolls.tolled_network()


def test_tolls_bring_classes_with_one_toll_factor_to_the_optimum(busy):
    tolls = marginal_tolls(nf.roads.Scenario(toll_factor=0.25).apply(busy.network), 1e-12)
    tolled = assign(tolls.tolled_network(), 1e-12)
    np.testing.assert_allclose(tolled.time, tolls.optimum.time, rtol=1e-5)


def test_tolls_bring_chicago_sketch_to_the_optimum(data):
    network = nf.roads.read(data / "tntp/Chicago-Sketch", toll_factor=0.02, distance_factor=0.04)
    tolls = marginal_tolls(network, 1e-13)
    tolled = assign(tolls.tolled_network(), 1e-13)
    np.testing.assert_allclose(tolled.flow, tolls.optimum.flow, atol=1e-2)
    assert abs(assign(network).flow - tolls.optimum.flow).max() > 1000
