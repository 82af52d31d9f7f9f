"""Puts a case into the simulator's terms.

From the product's run it takes only the users' choices, and what the seed alone decides: drawn places, shadowing,
line of sight, and the free slots that bursty primaries left.
"""

from math import ceil, dist, inf, sqrt

import numpy as np

from tests.laws import path_loss
from tests.laws.case import EDGES, Case, User
from tests.laws.playing import ABSENT, play
from tests.laws.simulator import Link, Primary, Spectrum, World


def world_of(case, played):
    places = _places(case, played)
    world = World(
        model=case.model,
        slots=case.get("spectrum.slots"),
        primaries=_placed_primaries(case, places) + _primaries_of_table(case),
        false_alarm=case.get("spectrum.false_alarm", 0),
        demands=[group.get("demand_mbps", inf) for group in played.groups],
    )
    if case.model == "sinr":
        world.edges = case.edges
        world.gains_db = _gains_db(case, played, places)
        world.noise_dbm = [path_loss.noise_dbm(case.get("propagation", {}), band) for band in case.edges]
        world.gap_db = case.get("payoff.gap_db", 0)
        world.fades = case.get("propagation.fading") == "rayleigh"
    else:
        world.mac = case.get("payoff.mac", "equal")
        world.weights = _weights(case, places)
    return world


def links_in(played, round_):
    columns = played.columns
    links = []
    for user in range(len(played.groups)):
        if "silent" in columns and columns["silent"][round_, user]:
            continue
        power = columns["power_dbm"][round_, user] if "power_dbm" in columns else 0
        bands = (columns["band"][round_, user], columns["second_band"][round_, user])
        links += [Link(user, band, power) for band in bands if band != ABSENT]
    return tuple(links)


def spectra_of(case):
    """One for each round."""
    rounds = range(case.get("rounds"))
    availabilities = [tuple(_availability(case, round_)) for round_ in rounds]
    if case.get("recording.use") == "replay":
        return [Spectrum(availabilities[round_], _replayed(case, round_)) for round_ in rounds]
    if case.has_bursts:
        return list(map(Spectrum, availabilities, _witnessed(case)))
    return list(map(Spectrum, availabilities))


def _availability(case, round_):
    if case.scans:
        return np.mean(case.scans, axis=0)
    if case.users[0].availability:
        return _best_availability(case)
    for earlier in range(round_, -1, -1):
        for change in reversed(case.get("changes", [])):
            if earlier in range(change["round"], round_ + 1, change.get("every", round_ + 1)):
                return change["availability"]
    return case.get("spectrum.availability")


def _best_availability(case):
    return np.max([user.availability for user in case.users], axis=0)


def _replayed(case, round_):
    count = case.get("recording.sweeps_per_round", 1)
    scans = [case.scans[scan % len(case.scans)] for scan in range(round_ * count, (round_ + 1) * count)]
    return tuple(np.mean(scans, axis=0))


def _witnessed(case):
    """One seed gives one world, so a user who has a band to itself earns just its free share of each round."""
    tables = {key: case.get(key) for key in ("rounds", "seed", "changes", "recording") if case.get(key) is not None}
    spectrum = case.get("spectrum")
    tables["spectrum"] = {key: spectrum[key] for key in ("availability", "burst", "slots") if key in spectrum}
    tables["metrics"] = {"optimum": False}
    witnesses = [User({"rule": "fixed", "band": band}) for band in range(case.bands)]
    return map(tuple, play(Case(tables, witnesses, scans=case.scans)).throughput)


def _places(case, played):
    kind = case.get("topology.kind")
    if kind == "random":
        return played.run.topology.positions.tolist()
    if kind == "lattice":
        columns = case.get("topology.columns", ceil(sqrt(len(case.users))))
        spacing = case.get("topology.spacing", 20) if case.model == "sinr" else 1
        return [(spacing * (user % columns), spacing * (user // columns)) for user in range(len(case.users))]
    return [user.place for user in case.users]


def _weights(case, places):
    if case.get("topology.path") == EDGES:
        return case.pairs
    users = range(len(case.users))
    if case.get("topology.kind", "complete") == "complete":
        return [[one != other for other in users] for one in users]
    radius = case.get("topology.radius", 1)
    return [[one != other and dist(places[one], places[other]) <= radius for other in users] for one in users]


def _gains_db(case, played, places):
    if case.pairs:
        return case.pairs
    if case.get("propagation.shadowing_db") or case.get("propagation.model") == "umi":
        return 10 * np.log10(played.run.network.gains.matrix())
    receivers = [user.receiver for user in case.users]
    if None in receivers:
        receivers = played.run.topology.receivers.tolist()
    return path_loss.gains_db(case.get("propagation", {}), case.edges, places, receivers)


def _placed_primaries(case, places):
    primaries = []
    for table in case.get("primaries", []):
        spot = (table["x"], table["y"])
        users = [user for user, place in enumerate(places) if dist(place, spot) <= table["reach"]]
        bands = [band for band in range(case.bands) if case.overlap(band, table["band"])]
        primaries.append(Primary(table["activity"], users, bands))
    return primaries


def _primaries_of_table(case):
    """A band's best value in spectrum.by_user is common to all. A primary of the user's own takes the rest."""
    primaries = []
    for number, user in enumerate(case.users):
        for band, free in enumerate(user.availability or []):
            best = _best_availability(case)[band]
            if free < best:
                primaries.append(Primary(1 - free / best, [number], [band]))
    return primaries
