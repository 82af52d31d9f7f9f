from dataclasses import replace

import numpy as np

from bandshare_channel.network import Network
from bandshare_channel.world.propagation import Gains
from tests.channel_model.world.rounds import LINKS
from tests.playing import experiment_of

SHADOWED = {"payoff.model": "wifi", "propagation.shadowing_db": 6, "propagation.antenna_gain_db": 3}


def network_of(counts, seed=0, **settings):
    """Its users have so many stations each, up to 30 m away."""
    settings |= SHADOWED | {"seed": seed, "groups.0.count": len(counts)}
    network = experiment_of(LINKS, settings).network
    owners = np.repeat(np.arange(len(counts)), counts)
    places = network.graph.positions[owners] + np.random.RandomState(seed).uniform(-20, 20, (len(owners), 2))
    return replace(network, graph=network.graph.with_stations(owners, places))


def at_all_stations(network):
    stations = np.arange(len(network.graph.station_owners))
    return network.gains.at_stations(stations[:, None], np.arange(network.graph.size))


def test_a_lone_station_is_its_users_receiver():
    network = network_of([1, 1, 1])
    assert not network.graph.has_stations
    assert network.graph.first_stations.tolist() == [0, 1, 2, 3]
    assert np.array_equal(at_all_stations(network), network.gains.matrix())


def test_a_users_receiver_is_its_farthest_station():
    network = network_of([3, 1, 4])
    graph = network.graph
    assert graph.first_stations.tolist() == [0, 3, 4, 8]
    metres = np.hypot(*(graph.station_places - graph.positions[graph.station_owners]).T)
    assert graph.farthest_stations.tolist() == [metres[:3].argmax(), 3, 4 + metres[4:].argmax()]
    assert np.array_equal(graph.receivers, graph.station_places[graph.farthest_stations])
    assert np.array_equal(network.gains.matrix(), at_all_stations(network)[graph.farthest_stations])


def test_stations_in_one_place_share_their_shadowing_and_only_their_own_user_has_antenna_gain():
    network = network_of([1, 1])
    graph = network.graph.with_stations(np.array([0, 0, 1]), np.array([[1.0, 2.0], [50.0, 50.0], [1.0, 2.0]]))
    gains_db = 10 * np.log10(at_all_stations(replace(network, graph=graph)))
    assert np.allclose(gains_db[0] - gains_db[2], [3, -3])


def test_stations_travel_with_the_link_arrays():
    network = network_of([3, 1, 4])
    arrived = network_of([1, 1, 1]).having(network.link_arrays())
    assert np.array_equal(at_all_stations(arrived), at_all_stations(network))


def test_runs_side_by_side_keep_their_own_stations():
    runs = [network_of(counts, seed) for seed, counts in enumerate([[1, 1], [2, 3], [4, 1]])]
    joined = Network.side_by_side(runs)
    owners = joined.graph.station_owners
    assert owners.tolist() == [0, 1, 2, 2, 3, 3, 3, 4, 4, 4, 4, 5]
    gains = joined.gains.at_stations(np.arange(12)[:, None], owners[:, None] // 2 * 2 + np.arange(2))
    assert np.array_equal(gains, np.concatenate([at_all_stations(run) for run in runs]))
    assert np.array_equal(gains[joined.graph.farthest_stations], np.concatenate([run.gains.matrix() for run in runs]))


def test_the_search_for_pairs_finds_whom_only_a_nearer_station_hears():
    network = network_of([1] * 300, **{"topology.side": 20_000})
    positions = network.graph.positions
    places = np.stack((np.roll(positions, 1, axis=0) + 1, positions + 30_000), axis=1).reshape(-1, 2)
    graph = network.graph.with_stations(np.arange(300).repeat(2), places)
    gains = Gains(network.world, graph.having({"receivers": positions}))
    users, others = gains.pairs(1e-8, lambda users, others: gains.at_stations(2 * users, others) >= 1e-8, 10**6)
    assert {(user, (user - 1) % 300) for user in range(300)} <= set(zip(users.tolist(), others.tolist(), strict=True))
