"""Small worlds for ns-3, and its processes."""

from dataclasses import replace
from time import monotonic, sleep

import numpy as np
import psutil

from bandshare_channel.actions import Actions
from tests.playing import experiment_of

SMALL = {"payoff.model": "ns3", "groups.0.count": 3, "topology.side": 30, "rounds": 4, "round_ms": 10}
"""Settings for `office`."""


class Floor:
    """Steps a model by hand. Each network is its access point's place, and then its stations'."""

    def __init__(self, *networks, bands="wifi-5", seed=1, round_ms=100, payoff=None, propagation=None, **group):
        at_one_metre = 46.68 if bands == "wifi-5" else 40.05
        scenario = {
            "seed": seed,
            "round_ms": round_ms,
            "spectrum": {"bands": bands},
            "payoff": {"model": "ns3", **(payoff or {})},
            "propagation": {"reference_db": at_one_metre, **(propagation or {})},
            "topology": {"kind": "random", "side": 10},
            "groups": [{"rule": "random", "count": len(networks), **group}],
        }
        network = experiment_of(scenario).network
        owners = np.repeat(np.arange(len(networks)), [len(places) - 1 for places in networks])
        graph = network.graph.having({"positions": np.array([places[0] for places in networks], float)})
        stations = np.array([place for places in networks for place in places[1:]], float)
        self.network = replace(network, graph=graph.with_stations(owners, stations))
        self.game = self.network.new_game()
        self.round = 0

    def actions(self, *channels, **controls):
        bands = np.array([self.network.world.spectrum.channels.index(channel) for channel in channels])
        given = {name: np.full(len(bands), values, float) for name, values in controls.items()}
        return Actions(bands, None, self.network.usual_controls() | given)

    def play(self, *channels, rounds=1, **controls):
        """Each user's mean throughput."""
        actions = self.actions(*channels, **controls)
        free = np.ones(self.network.world.bands)
        played = [self.game.step(self.round + each, free, actions) for each in range(rounds)]
        self.round += rounds
        return np.mean(played, axis=0)


def ns3_processes(parent=None):
    """Those under this process, also any that nobody has waited for."""
    found = []
    for child in psutil.Process(parent).children(recursive=True):
        try:
            if child.name().startswith("ns3-"):
                found.append(child)
        except psutil.NoSuchProcess:
            continue
    return found


def wait_for(condition, seconds=60):
    deadline = monotonic() + seconds
    while not (result := condition()):
        assert monotonic() < deadline
        sleep(0.01)
    return result


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
