"""Cases that differ from a given one in a way whose effect a law knows."""

import copy

import numpy as np

from tests.laws.case import CENTRAL_RULES, EDGES, PLAN
from tests.laws.drawing.groups import RESTLESS

MODEL_WITH_STATE = "own_code.py:Hoarse"
OF_ANY_RULE = ("join", "leave", "counted", "at_degree", "period", "phase", "demand_mbps", "traffic")
CONTROLS = ("controls", "power_dbm", "silent", "effort", "width_mhz", "carrier_sense_dbm")


def with_rule(case, number, rule):
    """That user keeps the keys which are not its old rule's."""
    other = case.changed()
    group = other.users[number].group
    kept = {*OF_ANY_RULE, *CONTROLS} - ({"effort"} if group["rule"] == "central" else set())
    other.users[number].group = {key: value for key, value in group.items() if key in kept} | {"rule": rule}
    return other


def without_rules(case, rules):
    for number, user in enumerate(case.users):
        if user.group["rule"] in rules:
            case = with_rule(case, number, RESTLESS)
    return case


def with_state(case):
    """For a case of the user's own model. No plan can be made without `expected`."""
    return without_rules(case, CENTRAL_RULES).changed({"stop": None, "payoff.model": MODEL_WITH_STATE})


def with_users_in_order(case, order):
    """User i of the new case is user order[i] of the old one."""
    other = case.changed()
    other.users = [copy.deepcopy(case.users[user]) for user in order]

    def reordered(square):
        return square and [[square[receiver][sender] for sender in order] for receiver in order]

    other.pairs = reordered(case.pairs)
    other.survey = {key: reordered(square) for key, square in case.survey.items()}
    return other


def with_a_twin(case):
    """A further user is in every way like user 0: in its place, its rivals, its primaries and its choices."""
    other = with_users_in_order(case, [*range(len(case.users)), 0])
    if case.get("topology.path") == EDGES:
        other.pairs[0][-1] = other.pairs[-1][0] = 1
    return other


def with_last_user(case, group):
    other = case.changed()
    other.users[-1].group = group
    return other


def without_bonding(case):
    """Wide channels are not played together with primaries."""
    other = case.changed()
    for user in other.users:
        user.group = {key: value for key, value in user.group.items() if key not in ("width_mhz", "widths")}
    return other


def with_last_user_off_the_plan(case, channel):
    """For a case with three bands and a file of places, which then has this user's channel."""
    kept = {key: value for key, value in case.users[-1].group.items() if key in ("traffic", "carrier_sense_dbm")}
    other = with_last_user(without_bonding(case), kept | {"rule": "fixed", "channel": channel})
    other.lists_fixed_users = True
    return other.changed({"spectrum.bands": PLAN})


def with_last_user_blocked(case):
    """Primaries that are always busy stand at its place. If it has none, its row of spectrum.by_user is 0."""
    case = without_bonding(case)
    last = case.users[-1]
    if last.place and not last.availability and not case.transmitters_move and not last.track:
        x, y = last.place
        blockers = [{"band": band, "activity": 1, "reach": 0.1, "x": x, "y": y} for band in range(case.bands)]
        return case.changed({"primaries": case.get("primaries", []) + blockers})
    usual = case.get("spectrum.availability", [0.5] * case.bands)
    replaced = ["spectrum.availability", "spectrum.burst", "spectrum.chain", "changes", "recording"]
    other = case.changed(dict.fromkeys(replaced))
    other.scans = []
    for user in other.users:
        user.availability = user.availability or usual
    other.users[-1].availability = [0.0] * case.bands
    # A band's best value is common to all. If that were 0, the user would have no primary of its own there.
    other.users[0].availability = [free or 0.3 for free in other.users[0].availability]
    return other


def with_bands_in_order(case, order):
    """Band i of the new case is band order[i] of the old one."""
    new_number = dict(enumerate(np.argsort(order).tolist())) | {-1: -1}

    def reordered(values):
        return values and [values[band] for band in order]

    other = case.changed({"spectrum.bands": reordered(case.edges)})
    other.scans = [reordered(scan) for scan in case.scans]
    other.survey = {(seconds, new_number.get(band)): square for (seconds, band), square in case.survey.items()}
    if case.states:
        states = [reordered(state) for state in case.states]
        other = other.changed({"spectrum.chain.one_free_of": None, "spectrum.chain.states": states})
    for table in [other.tables["spectrum"], *other.get("changes", [])]:
        for key in table.keys() & {"availability", "burst"}:
            table[key] = reordered(table[key])
    for user in other.users:
        user.availability = reordered(user.availability)
        for key in user.group.keys() & {"bands", "second_bands"}:
            user.group[key] = [new_number[band] for band in user.group[key]]
    for table in [*(user.group for user in other.users), *other.get("primaries", [])]:
        if "band" in table:
            table["band"] = new_number[table["band"]]
    return other
