"""What the seed alone decides of a case's world, which the simulator cannot draw for itself."""

import numpy as np

from bandshare_channel.world.arrivals import Packets, arrivals_of
from bandshare_channel.world.timeline import Timeline
from tests.laws.case import Case, User
from tests.laws.playing import play, written
from tests.playing import experiment_of


def drawn_gains_db(case):
    """By [round][band][receiver][transmitter], with shadowing, line of sight, and fading that has memory."""
    with written(case) as path:
        network = experiment_of(path).network
        timeline = Timeline(network, network.mobility_code)
        sites = [timeline.advance().layout.site for _ in range(case.get("rounds"))]
    gains = [[site.gains.matrix(band=band) for band in range(case.bands)] for site in sites]
    with np.errstate(divide="ignore"):
        return 10 * np.log10(gains)


def arrivals(case):
    """For each user, when its packets come in milliseconds, whether it is on the air or not."""
    with written(case) as path:
        source = arrivals_of(experiment_of(path).network)
    packets = Packets.joined([source.advance() for _ in range(case.get("rounds"))])
    return [packets.times[packets.users == user] for user in range(len(case.users))]


def free_shares(case):
    """By [round][band]: what bursty primaries left, or the availability in the chain's state.

    One seed gives one world, so a user who has a band to itself earns just that.
    """
    tables = {key: case.get(key) for key in ("rounds", "seed", "changes", "recording") if case.get(key) is not None}
    spectrum = case.get("spectrum")
    tables["spectrum"] = {key: spectrum[key] for key in ("availability", "burst", "slots", "chain") if key in spectrum}
    tables["spectrum"]["feedback"] = "expected" if case.states else "measured"
    tables["metrics"] = {"optimum": False}
    witnesses = [User({"rule": "fixed", "band": band}) for band in range(case.bands)]
    return list(map(tuple, play(Case(tables, witnesses, scans=case.scans)).throughput))
