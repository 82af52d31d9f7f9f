"""Draws how users move. They are fast, so that a short run takes them in and out of each other's range."""

from tests.laws.case import PLACES, TRACE
from tests.laws.drawing.choices import SPOTS, keys

DRIFT = "own_code.py:Drift"
THROUGHOUT = (0, 0.4, 2)
"""The times of a track, as shares of the run. It outlasts the run, so that a law may play on."""
COMING_AND_GOING = [(0.13, 0.5, 2), (0, 0.81), (0.25, 0.4, 0.75)]
SKIPPED = 0.1


def add_mobility(choose, case):
    kinds = []
    if case.get("topology.kind") == "trace" or case.get("topology.path") == PLACES:
        kinds += [_trace, _trace]
    if case.get("topology.kind") != "trace":
        kinds += choose.if_seeded(_walk, _waypoint, _drift)
    mobility = choose.one_of(*kinds)(choose, case)
    if choose.is_radio and case.get("topology.kind") != "trace":  # which has no places for the transmitters
        mobility |= keys(moves=choose.sometimes("receivers"))
    case.tables["mobility"] = mobility


def _speed(choose, case):
    """Enough for about 60 m in the run, or a stroll."""
    fast = round(60 / case.seconds, 3)
    return choose.one_of(fast, [fast / 4, fast * 2], 1.5)


def _waypoint(choose, case):
    return keys(model="waypoint", speed=_speed(choose, case), side=choose.sometimes(3000, 90))


def _walk(choose, case):
    turn_seconds = choose.sometimes(case.seconds / 7)
    return keys(model="walk", speed=_speed(choose, case), side=choose.sometimes(3000), turn_seconds=turn_seconds)


def _drift(choose, case):
    return {"model": DRIFT, "metres": choose.one_of(9, 2)}


def _trace(choose, case):
    """User 0 is always on the air. Beside a file of places, another may have no track and stand still."""
    for number, user in enumerate(case.users):
        if number and user.place and choose.rarely(True):
            continue
        shares = choose.one_of(THROUGHOUT, *COMING_AND_GOING) if number else THROUGHOUT
        user.track = [(round(share * case.seconds, 6), *choose.one_of(*SPOTS)) for share in shares]
    skip_seconds = choose.rarely(round(SKIPPED * case.seconds, 6))
    return keys(path=TRACE, max_speed=10_000, stay=choose.rarely(True), skip_seconds=skip_seconds)
