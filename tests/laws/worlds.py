"""Puts a case into the simulator's terms.

From the product it takes only the users' choices, and what the seed alone decides: drawn places and ways, and all that
seeded.py gives.
"""

from dataclasses import replace
from itertools import pairwise, product
from math import ceil, dist, inf, sqrt

import numpy as np

from tests.laws import path_loss, seeded, tracks
from tests.laws.case import EDGES
from tests.laws.playing import ABSENT
from tests.laws.simulator import Link, Primary, Spectrum, World


def worlds_of(case, played):
    """One for each round. It is the same object while nothing changes."""
    ends = _ends(case, played)
    world = World(
        model=case.model,
        slots=case.get("spectrum.slots"),
        primaries=_placed_primaries(case, _first_places(case, played)) + _primaries_of_table(case),
        false_alarm=case.get("spectrum.false_alarm", 0),
        demands=[group.get("demand_mbps", inf) for group in played.groups],
    )
    if case.model != "sinr":
        world.mac = case.get("payoff.mac", "equal")
        return _with_each(world, "weights", [_weights(case, places) for places, _ in ends])
    world.edges = case.edges
    world.noise_dbm = [path_loss.noise_dbm(case.get("propagation", {}), band) for band in case.edges]
    world.gap_db = case.get("payoff.gap_db", 0)
    world.max_sinr_db = case.get("payoff.max_sinr_db", inf)
    world.rate = case.get("payoff.rate", "shannon")
    world.fades = case.get("propagation.fading") == "rayleigh" and not case.fading_has_memory
    return _with_each(world, "gains_db", _gains_db(case, ends))


def _with_each(world, field, values):
    worlds = []
    for value in values:
        if value != getattr(world, field):
            world = replace(world, **{field: value})
        worlds.append(world)
    return worlds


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
    if case.states:
        return _spectra_of_chain(case)
    rounds = range(case.get("rounds"))
    availabilities = [tuple(_availability(case, round_)) for round_ in rounds]
    if case.get("recording.use") == "replay":
        return [Spectrum(availabilities[round_], _replayed(case, round_)) for round_ in rounds]
    if case.has_bursts:
        return list(map(Spectrum, availabilities, seeded.free_shares(case)))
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


def _spectra_of_chain(case):
    count = len(case.states)
    moving_on = case.get("spectrum.chain.advance", 0)
    usual_steps = (1 - moving_on) * np.eye(count) + moving_on * np.roll(np.eye(count), 1, axis=1)
    steps = np.array(case.get("spectrum.chain.transitions", usual_steps))
    stationary = np.linalg.matrix_power((steps + np.eye(count)) / 2, 1000)[0]  # resting ends any period
    met = seeded.free_shares(case)
    possible = {(tuple(case.states[one]), tuple(case.states[other])) for one, other in np.argwhere(steps)}
    assert set(pairwise(met)) <= possible, "the chain took a step that it does not have"
    return [Spectrum(availability, usual=tuple(stationary @ case.states)) for availability in met]


def _first_places(case, played):
    kind = case.get("topology.kind")
    if kind in ("random", "cells", "trace"):
        return played.run.topology.positions.tolist()
    if kind == "lattice":
        columns = case.get("topology.columns", ceil(sqrt(len(case.users))))
        spacing = case.get("topology.spacing", 20) if case.model == "sinr" else 1
        return [(spacing * (user % columns), spacing * (user // columns)) for user in range(len(case.users))]
    return [user.place for user in case.users]


def _ends(case, played):
    """For each round, the places of the users and those of their receivers."""
    if case.get("mobility.model"):
        positions = np.nan_to_num(played.positions)  # one who is off the air may be anywhere
        return [(each[:, :2], each[:, 2:]) for each in positions]
    places = _first_places(case, played)
    receivers = [user.receiver for user in case.users]
    if case.model == "sinr" and case.has_positions and None in receivers:
        receivers = played.run.topology.receivers.tolist()
    if case.get("mobility.path"):
        return _traced_ends(case, places, receivers)
    return [(places, receivers)] * case.get("rounds")


def _traced_ends(case, first_places, first_receivers):
    offsets = np.subtract(first_receivers, first_places) if case.model == "sinr" else 0
    places = np.tile(np.array(first_places, float), (case.get("rounds"), 1, 1))
    receivers = places + offsets
    traced = places if case.transmitters_move else receivers
    for number, user in enumerate(case.users):
        if user.track:
            traced[:, number] = tracks.points_of(case, user)
    return list(zip(places, places + offsets if case.transmitters_move else receivers, strict=True))


def _weights(case, places):
    if case.get("topology.path") == EDGES:
        return case.pairs
    users = range(len(case.users))
    if case.get("topology.kind", "complete") == "complete":
        return [[one != other for other in users] for one in users]
    radius = case.get("topology.radius", 1)
    return [[one != other and dist(places[one], places[other]) <= radius for other in users] for one in users]


def _gains_db(case, ends):
    """By [round][band][receiver][transmitter]."""
    propagation = case.get("propagation", {})
    if case.fading_has_memory or propagation.get("shadowing_db") or propagation.get("model") == "umi":
        return seeded.drawn_gains_db(case).tolist()
    if case.survey:
        return [[surveyed_gains(case, round_, band) for band in range(case.bands)] for round_ in range(len(ends))]
    return [[case.pairs or path_loss.gains_db(propagation, case.edges, *each)] * case.bands for each in ends]


def surveyed_gains(case, round_, band):
    """A value holds until the next, and the first holds from the start. Without any, no signal passes."""
    now = round_ * case.get("round_ms", 0) / 1000 + tracks.INSTANT
    squares = [(seconds or 0, square) for (seconds, on), square in case.survey.items() if on in (band, None)]
    users = range(len(case.users))
    gains = [[-inf for _ in users] for _ in users]
    for receiver, sender in product(users, users):
        for seconds, square in squares:
            if square[receiver][sender] is not None and (seconds <= now or gains[receiver][sender] == -inf):
                gains[receiver][sender] = square[receiver][sender]
    return gains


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
