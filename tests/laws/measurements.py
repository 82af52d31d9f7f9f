"""Holds what rules recorded of their outcomes against the simulator's world in the round that was just played."""

from math import prod

import numpy as np

from tests.laws import simulator
from tests.laws.law import assert_near
from tests.laws.simulator import Link

NO_SIGNAL_DBM = -200
ROUNDED_DB = 0.007
"""Levels have two decimals, and may leave out far links."""


def check_measurements(case, played, rounds):
    """`rounds` has the simulator's world, spectrum and links for each round."""
    for (next_round, user, label), values in played.values.groupby(["round", "user", "label"], observed=True)["value"]:
        if "period" in played.groups[user]:
            continue
        round_ = next_round - 1
        world, spectrum, links = rounds[round_]
        what = f"{label} of user {user} in round {round_}"
        if label == "position":
            place, receiver = played.positions[round_, user].reshape(2, 2)
            assert_near(what, values, receiver if case.get("mobility.moves") == "receivers" else place, 0.006)
        elif label == "busy":
            if case.tells_expected:
                assert_near(what, values, _busy(case, world, spectrum, links, user), 1e-6)
        elif label == "neighbour_rx_dbm":
            for neighbour, level in zip(sorted(played.graph[user]), values[1:], strict=True):
                if level > NO_SIGNAL_DBM:  # or else it may be out of range
                    assert played.on_air[round_, neighbour], what
                    _check_level(what, level, _from_neighbour(world, links, user, neighbour))
        else:
            _check_level(what, values, LEVELS[label](world, spectrum, links, user))


def _check_level(what, got_db, linear):
    """`linear` is None for a user who is silent, whose power the simulator does not know."""
    if linear is not None:
        assert_near(what, got_db, 10 * np.log10(np.maximum(linear, simulator.linear(NO_SIGNAL_DBM))), ROUNDED_DB)


def _from_neighbour(world, links, user, neighbour):
    """On the neighbour's first band."""
    sources = [link for link in links if link.user == neighbour]
    return simulator.milliwatts(world, sources[0]._replace(user=user), sources[0]) if sources else None


def _on_each_band(spectrum, user):
    return [Link(user, band, 0) for band in range(len(spectrum.availability))]


def _others(world, spectrum, links, user):
    return [link for link in simulator.usable(world, spectrum, links) if link.user != user]


def _gains(world, spectrum, links, user):
    return [simulator.milliwatts(world, link, link) for link in _on_each_band(spectrum, user)]


def _signal(world, spectrum, links, user):
    return next((simulator.milliwatts(world, link, link) for link in links if link.user == user), None)


def _interference(world, spectrum, links, user):
    others = _others(world, spectrum, links, user)
    return [
        simulator.linear(world.noise_dbm[link.band]) + sum(simulator.milliwatts(world, link, each) for each in others)
        for link in _on_each_band(spectrum, user)
    ]


def _busy(case, world, spectrum, links, user):
    """As the user senses it, with its errors."""
    others = _others(world, spectrum, links, user)
    shares = []
    for link in _on_each_band(spectrum, user):
        left = prod(1 - primary.activity for primary in world.primaries if simulator.reaches(primary, link))
        is_held = any(simulator.disturbs(world, other, link) for other in others)
        free = spectrum.availability[link.band] * left
        found_free = free * (1 - world.false_alarm) + (1 - free) * case.get("spectrum.missed_detection", 0)
        shares.append(1 if is_held else 1 - found_free)
    return shares


LEVELS = {"gain_db": _gains, "signal_dbm": _signal, "interference_dbm": _interference}
