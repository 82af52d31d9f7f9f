"""Worlds of links at given places, and the references that the radio models are held against."""

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.network import Network
from bandshare_channel.world.graph import Graph
from bandshare_protocol.world.settings import World
from tests.playing import experiment_of

AS_IN_NS3 = {"reference_db": 46.68, "noise_dbm": -93.97}


def links_at(transmitters, receivers=None, payoff="wifi", bands="wifi-2.4-1-6-11", demand=None, **propagation):
    payoff = {"model": payoff} if isinstance(payoff, str) else payoff
    places = np.array(transmitters, float)
    receivers = np.add(places, [0, 5]) if receivers is None else np.array(receivers, float)
    world = World.model_validate({"spectrum": {"bands": bands}, "payoff": payoff, "propagation": propagation})
    graph = Graph(len(places), positions=places).having({"receivers": receivers})
    controls = {"power_dbm": np.full((len(places), 1), 20.0), "silent": np.zeros((len(places), 1))}
    return Network(world, graph, controls=controls, demand=None if demand is None else np.array(demand, float))


def on(network, bands=0, **controls):
    return Actions(np.full(network.graph.size, bands), None, network.usual_controls() | controls)


def payoffs(network, bands=0, **controls):
    return network.game.expected(np.ones(network.world.bands), on(network, bands, **controls))


def fplinq(gains, noise):
    """Who is on under Shen and Yu's scheduler. `gains` is [receiver, transmitter], with the gap in its diagonal."""
    own, share = np.diag(gains), np.ones(len(gains))
    for _ in range(100):
        received = gains @ share + noise
        useful = own * received / (received - own * share)
        weights = np.sqrt(useful * share) / received
        share = np.minimum(1, (weights * np.sqrt(useful) / (weights**2 @ gains)) ** 2)
    return np.sqrt(share) > 0.5


def d2d_sums(layouts):
    """[layout, way]: with everyone on, with a random half, and under FPLinQ."""
    experiment, rng, sums = experiment_of("d2d"), np.random.RandomState(0), []
    for seed in range(layouts):
        network = experiment.with_seed(seed).network
        scheduled = fplinq(network.gains.matrix() * np.where(np.eye(50), 10**-0.6, 1) * 1e4, 10**-10.201)
        ways = np.ones(50, bool), rng.permutation(50) < 25, scheduled
        sums.append([payoffs(network, silent=1.0 - sending).sum() for sending in ways])
    return np.array(sums)
