"""The built-in mobility models, against the steady state's known values."""

import numpy as np
import pytest

from bandshare_channel.world.graph import edges_within
from bandshare_channel.world.itinerary import Itinerary
from bandshare_channel.world.layouts import cell_sites
from tests.channel_model.world.rounds import LINKS, positions_of, sites_of
from tests.playing import experiment_of

CROWD = {
    "round_ms": 100,
    "spectrum": {"availability": [1]},
    "topology": {"kind": "random", "side": 80, "radius": 0.01},
    "groups": [{"rule": "random", "count": 4000}],
}
MODELS = [{"model": "waypoint", "speed": [5, 25]}, {"model": "walk", "speed": [5, 25], "turn_seconds": 0.7}]


def test_waypoint_starts_in_its_steady_state_and_stays_there():
    network = experiment_of(CROWD, {"rounds": 1, "mobility": {"model": "waypoint", "speed": [0.5, 2.5]}}).network
    model = Itinerary(network, None)._model
    for seconds in (0, 30, 600):
        here, soon = model.at(np.array([seconds, seconds + 1e-3]))
        assert np.hypot(*(soon - here).T).mean() * 1e3 == pytest.approx(2 / np.log(5), abs=0.03)
        # Along legs that are drawn by their length, a coordinate has this variance. Uniform would be 1/12.
        assert (here / 80).var() == pytest.approx(0.0534, abs=0.002)


def test_a_mean_leg_of_waypoint_is_0_5214_of_the_side():
    network = experiment_of(CROWD, {"rounds": 1, "mobility": {"model": "waypoint", "speed": 2}}).network
    model = Itinerary(network, None)._model
    model.at(np.array([2000.0]))
    assert 2 * 2000 / model._leg.mean() / 80 == pytest.approx(0.5214, abs=0.002)


def test_a_walk_starts_where_the_topology_says_and_stays_uniform():
    settings = {"rounds": 3, "round_ms": 60_000, "mobility": {"model": "walk", "speed": 3}}
    positions = positions_of(experiment_of(CROWD, settings).network)
    assert positions[0] == pytest.approx(experiment_of(CROWD).graph.positions, abs=1e-6)
    assert positions.min() >= 0 and positions.max() <= 80
    assert (positions[-1] / 80).var() == pytest.approx(1 / 12, abs=0.003)
    assert abs(np.corrcoef(positions[0].ravel(), positions[-1].ravel())[0, 1]) < 0.1


@pytest.mark.parametrize("mobility", MODELS)
def test_a_way_goes_by_the_time_and_not_by_the_rounds(mobility):
    fine, coarse = (
        positions_of(experiment_of(LINKS, {"mobility": mobility, "rounds": rounds, "round_ms": ms}).network)
        for rounds, ms in ((1200, 20), (24, 1000))
    )
    assert fine[::50] == pytest.approx(coarse, abs=2e-6)
    speeds = np.hypot(*np.diff(fine, axis=0).T) / 0.02
    assert speeds.max() <= 25.001 and np.quantile(speeds, 0.05) >= 5


@pytest.mark.parametrize("mobility", MODELS)
def test_neighbours_are_those_in_range_and_a_seat_gets_all_whom_it_ever_meets(mobility):
    network = experiment_of(LINKS, {"mobility": mobility, "rounds": 700, "topology.radius": 6}).network
    met = set()
    for site in sites_of(network):
        assert site.graph.edges.tolist() == edges_within(site.graph.positions, 6).tolist()
        met |= set(map(tuple, site.graph.edges.tolist()))
    assert sorted(met) == list(map(tuple, network.graph.edges.tolist()))
    assert 0 < len(met) < 30 * 29 / 2


@pytest.mark.parametrize("mobility", MODELS)
def test_a_receiver_moves_with_its_transmitter_or_alone(mobility):
    together = experiment_of(LINKS, {"mobility": mobility, "rounds": 20}).network
    lengths = np.hypot(*(positions_of(together, "receivers") - positions_of(together)).T)
    assert lengths == pytest.approx(5, abs=1e-5)
    alone = experiment_of(LINKS, {"mobility": mobility | {"moves": "receivers"}, "rounds": 20}).network
    assert (positions_of(alone) == experiment_of(LINKS).graph.positions).all()
    assert np.diff(positions_of(alone, "receivers"), axis=0).any(axis=2).all()


def test_cells_have_the_papers_sites_and_receivers_fill_their_hexagons():
    ring = [800 * np.exp(1j * np.pi / 3 * side) for side in range(6)]
    wanted = np.array([0, *ring, 1600, 1200 + 692.82j, 1200 - 692.82j])
    assert np.abs((800 * cell_sites(10) @ (1, 1j))[:, None] - wanted).min(axis=0) == pytest.approx(0, abs=0.01)
    graph = experiment_of("cells", {"groups.0": {"rule": "random", "count": 500}, "rounds": 1}).graph
    to_sites = np.abs((graph.receivers @ (1, 1j))[:, None] - wanted)
    own = np.hypot(*(graph.receivers - graph.positions).T)
    assert own == pytest.approx(to_sites.min(axis=1), abs=0.01) and own.min() >= 35
    assert own.mean() == pytest.approx(0.351 * 800, abs=12)  # the mean distance from a hexagon's centre
