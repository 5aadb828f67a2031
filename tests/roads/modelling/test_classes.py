from dataclasses import replace

import numpy as np
import pytest

import nashflow as nf
from nashflow.roads import Polynomial, Trips, VehicleClass, assign
from nashflow.roads._network import Turns

# From AequilibraE 2.0.0, on the two-class Sioux Falls with a toll of 1 on links 1, 4, 7, ...: BPR,
# "bfw", centroids open to through traffic, `fixed_cost_multiplier` 2.6765 and 4.6222, `vot` 1.
# After 4,000 iterations its gap was 4.4e-7. These are `PCE_tot`, and the tolls each class paid.
PEER_FLOWS = [
    3600.0, 8016.8, 4710.2, 4583.2, 6906.6, 15115.8, 9358.7, 13958.7, 18433.6, 5483.6, 17983.6,
    9526.0, 14950.1, 5693.4, 8186.4, 12354.0, 12135.4, 16398.2, 12124.6, 12501.0, 7329.8,
    8537.7, 15839.7, 7584.8, 20143.4, 21387.9, 17791.5, 21931.5, 11636.7, 8229.4, 4876.6,
    18374.0, 8959.7, 9545.3, 9405.6, 9018.7, 12218.5, 12424.4, 11218.4, 9561.8, 9262.7, 8927.0,
    22904.1, 9288.5, 18951.7, 16742.4, 8419.0, 11355.5, 11260.6, 15335.9, 8100.0, 10788.2,
    10262.1, 16032.5, 15408.4, 20142.8, 18717.5, 9660.3, 9376.5, 19749.6, 8540.5, 7153.4,
    7358.7, 5789.5, 10068.1, 10903.1, 17875.1, 7393.4, 9305.4, 9252.6, 8917.7, 9657.2, 6452.8,
    11324.3, 10301.9, 6848.1,
]  # fmt: skip
PEER_TOLLS = [167007.3, 123784.1]


def test_two_tolled_classes_agree_with_aequilibrae(data):
    folder = data / "tntp/SiouxFalls-two-classes"
    network = nf.roads.read(folder / "SiouxFalls_net.txt", sorted(folder.glob("*class?.txt")))
    assert [vehicles.toll_factor for vehicles in network.classes] == [2.6765, 4.6222]
    toll = 1.0 * (np.arange(76) % 3 == 0)
    result = assign(replace(network, toll=toll), 1e-10)
    assert result.relative_gap <= 1e-10
    np.testing.assert_allclose(result.flow, PEER_FLOWS, rtol=5e-4)
    np.testing.assert_allclose(result.class_flows @ toll, PEER_TOLLS, rtol=1e-4)


def test_those_who_mind_a_toll_least_pay_it():
    """Wide takes 1. Narrow takes flow and a toll of 0.5, worth 0.1 to cars and 0.4 to trucks."""
    pigou = nf.roads.read("pigou")
    trips = pigou.classes[0].trips
    cars = VehicleClass(replace(trips, volume=np.array([0.3])), "car", 1, 0.2)
    trucks = VehicleClass(trips, "truck", 2, 0.8)
    result = assign(replace(pigou, toll=np.array([0, 0.5]), classes=(cars, trucks)), 1e-13)
    frame = result.to_frame()
    assert frame["flow"].tolist() == pytest.approx([1.7, 0.6])
    assert frame["flow_car"].tolist() == pytest.approx([0, 0.3])
    assert frame["flow_truck"].tolist() == pytest.approx([0.85, 0.15])
    assert result.objective == pytest.approx(1.7 + 0.6**2 / 2 + 0.3 * 0.1 + 0.3 * 0.4)


def test_splitting_trips_into_classes_changes_nothing(city, solved):
    cars = city.classes[0]
    origin, destination, volume = vars(cars.trips).values()
    share = np.random.default_rng(0).integers(3, size=volume.size) / 2
    classes = (
        replace(cars, trips=Trips.of(origin, destination, volume * share)),
        replace(cars, trips=Trips.of(origin, destination, volume * (1 - share) / 3), pce=3),
    )
    result = assign(replace(city, classes=classes), 1e-12)
    assert result.objective == pytest.approx(solved.objective, rel=1e-11)


def test_a_preload_is_a_shift_of_the_costs():
    braess, preload = nf.roads.read("braess"), np.array([0.5, 2, 0, 0.1, 1])
    constant, slope = braess.cost.coefficients.T
    shifted = Polynomial(np.column_stack([constant + slope * preload, slope]))
    ours, same = (
        assign(replace(braess, **k), 1e-13) for k in ({"preload": preload}, {"cost": shifted})
    )
    assert ours.flow == pytest.approx(same.flow)
    assert ours.objective == pytest.approx(same.objective)
    assert ours.total_travel_time == pytest.approx(same.total_travel_time)


@pytest.mark.parametrize(("penalty", "crossing", "time"), [(6.5, 1, 87.5), (np.inf, 0, 83)])
def test_a_turn_rule_on_braess(penalty, crossing, time):
    turns = Turns(np.array([0]), np.array([4]), np.array([penalty]))
    result = assign(replace(nf.roads.read("braess"), turns=turns), 1e-13)
    assert result.flow[4] == pytest.approx(crossing)
    assert result.total_travel_time == pytest.approx(6 * time)
