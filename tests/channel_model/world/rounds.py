"""The world alone, round by round."""

import numpy as np

from bandshare_channel.world.timeline import Timeline

LINKS = {
    "round_ms": 20,
    "spectrum": {"bands": "wifi-2.4-1-6-11"},
    "payoff": {"model": "sinr"},
    "topology": {"kind": "random", "side": 100},
    "groups": [{"rule": "random", "count": 30}],
}


def sites_of(network):
    timeline = Timeline(network, network.mobility_code)
    return [timeline.advance().layout.site for _ in range(network.world.rounds)]


def positions_of(network, end="positions"):
    """[round, user, 2]."""
    return np.array([getattr(site.graph, end) for site in sites_of(network)])


def gains_of(network):
    """[round, band, receiver, sender]."""
    bands = range(network.world.bands)
    return np.array([[site.gains.matrix(band=band) for band in bands] for site in sites_of(network)])
