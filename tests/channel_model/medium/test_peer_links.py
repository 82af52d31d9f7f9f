"""Who neighbours whom, and which announcements get through."""

import math
from itertools import combinations, groupby
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest

from bandshare_channel.actions import Actions, Announcements
from bandshare_channel.caches import NoCaches
from bandshare_channel.medium.peer_links import PeerLinks
from bandshare_channel.network import Network
from bandshare_channel.world.graph import Graph
from bandshare_channel.world.layouts import lattice, random_graph
from bandshare_channel.world.timeline import Timeline
from bandshare_protocol.errors import InputError
from tests.channel_model.formulas import world_of

BOTH, FIRST, NEITHER = np.array([[True, True], [True, False], [False, False]])


def air_of(graph, **peer_links):
    network = Network(world_of([1.0], peer_links=peer_links), graph)
    links = PeerLinks(network.game, np.ones(graph.size, bool), NoCaches())
    now = Timeline(network, None).advance()

    def carry(announcing, listening):
        actions, row = Actions(np.where(listening, 0, -1)), {}
        heard, _ = links.carry(network.game, now, actions, Announcements(20 * announcing, 0 * announcing), row)
        listeners, senders = graph.links[0][heard], graph.links[1][heard]
        return [senders[listeners == user].tolist() for user in range(graph.size)], row["heard"]

    return SimpleNamespace(carry=carry)


def test_repeated_edges_count_once_and_isolated_users_stay():
    graph = Graph(4, np.array([[2, 0], [0, 2], [1, 1], [0, 1]]), np.array([3.0, 3.0, 9.0, 0.5]))
    assert graph.degrees.tolist() == [2, 1, 1, 0]
    assert [graph.neighbours(user) for user in range(4)] == [(1, 2), (0,), (0,), ()]
    assert [graph.neighbour_weights(user) for user in range(4)] == [(0.5, 3), (0.5,), (3,), ()]


@pytest.mark.parametrize(
    ("users", "columns", "width"), [(100, None, 10), (10, None, 4), (7, 3, 3), (4, 1, 1), (1, None, 1)]
)
def test_a_lattice_is_a_grid_filled_row_by_row(users, columns, width):
    grid = nx.relabel_nodes(nx.grid_2d_graph(users, width), lambda cell: cell[0] * width + cell[1])
    assert lattice(users, columns).edges.tolist() == sorted(map(sorted, grid.subgraph(range(users)).edges))


def test_a_random_graph_joins_exactly_the_users_within_the_radius():
    graph = random_graph(150, 10, 1.2, seed=4)
    near = [[a, b] for a, b in combinations(range(150), 2) if math.dist(*graph.positions[[a, b]]) <= 1.2]
    assert graph.edges.tolist() == near
    assert 0 <= graph.positions.min() < 0.2 and 9.8 < graph.positions.max() <= 10
    assert random_graph(150, 10, 1.2, seed=4).edges.tolist() == near != random_graph(150, 10, 1.2, 5).edges.tolist()


def test_a_graph_with_too_many_edges_is_refused():
    with pytest.raises(InputError, match=r"topology\.radius"):
        random_graph(10_000, 1, 2, seed=1)


def test_an_announcement_reaches_the_listening_neighbours_only():
    air = air_of(lattice(4, columns=4))
    heard, reached = air.carry(np.array([True, True, True, False]), np.array([False, True, True, True]))
    assert (heard, reached.tolist()) == ([[], [0, 2], [1], [2]], [1, 1, 2, 0])


def test_a_delayed_announcement_comes_that_many_rounds_later_to_those_still_listening():
    air = air_of(Graph(2), delay=2)
    rounds = [(BOTH, BOTH), (BOTH, BOTH), (NEITHER, BOTH), (NEITHER, FIRST), (NEITHER, BOTH)]
    assert [air.carry(*round_)[0] for round_ in rounds] == [[[], []], [[], []], [[1], [0]], [[1], []], [[], []]]


@pytest.mark.parametrize(("burst", "rounds_down"), [(None, 1 / 0.8), (5.0, 5)])
def test_links_lose_the_share_asked_for_in_bursts_of_the_length_asked_for(burst, rounds_down):
    air, everyone = air_of(Graph(60, np.arange(60).reshape(-1, 2)), loss=0.2, burst=burst), np.ones(60, bool)
    lost = np.array([air.carry(everyone, everyone)[1] == 0 for _ in range(2000)])
    assert lost.mean() == pytest.approx(0.2, abs=0.012)
    outages = [len(list(run)) for link in lost.T.tolist() for down, run in groupby(link) if down]
    assert np.mean(outages) == pytest.approx(rounds_down, rel=0.05)
    assert abs(np.corrcoef(lost[:, ::2].ravel(), lost[:, 1::2].ravel())[0, 1]) < 0.04


def test_two_rules_on_one_seed_meet_the_same_losses():
    chatty, quiet = air_of(Graph(2), loss=0.5), air_of(Graph(2), loss=0.5)
    always = [chatty.carry(BOTH, BOTH)[0] for _ in range(60)]
    seldom = [quiet.carry(NEITHER if round_ % 3 else BOTH, BOTH)[0] for round_ in range(60)]
    assert always[::3] == seldom[::3]
