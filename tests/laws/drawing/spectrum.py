"""Draws the bands, and the primaries that have no place."""

from tests.laws.case import PLAN, SCANS
from tests.laws.drawing.choices import keys

APART = [[2402e6, 2422e6], [2427e6, 2447e6], [2452e6, 2492e6]]
OVERLAPPING = [[2402e6, 2422e6], [2412e6, 2432e6], [2402e6, 2442e6]]
NESTED = [[5170e6, 5250e6], [5170e6, 5190e6], [5250e6, 5260e6]]
NARROW = [[2404e6, 2406e6], [2409e6, 2411e6], [2405e6, 2407e6]]
"""As wide as 802.15.4's channels."""
CHANNELS = {channel: [(4990 + 5 * channel) * 1e6, (5010 + 5 * channel) * 1e6] for channel in (36, 40, 44, 48, 165)}
SIDE_BY_SIDE = [CHANNELS[36], CHANNELS[40], CHANNELS[48]]
SHIFTED = [[2402e6, 2422e6], [2412e6, 2432e6], [2427e6, 2447e6]]
NEVER_BONDED = 165
BONDING = {2: (36, 40), 3: (36, NEVER_BONDED, 40), 4: (36, 40, 44, 48)}
"""By the number of bands."""


def add_spectrum(choose, case):
    spectrum = case.tables["spectrum"] = keys(
        bands=_bands(choose, case),
        slots=choose.one_of(1, 2, 4, 30, 10_000),
        feedback=choose.one_of("measured", "expected"),
        known=choose.sometimes(False),
    )
    if choose.widths:
        spectrum["availability"] = [1.0] * choose.bands
        return
    spectrum |= keys(false_alarm=choose.sometimes(0.3, 0.6), missed_detection=choose.sometimes(0.4))
    add_primaries = choose.one_of(_independent, _by_user, _bursts, _recording, _chain, _independent)
    add_primaries(choose, case)


def _bands(choose, case):
    if case.get("payoff.rate") == "802.15.4":
        return NARROW[: choose.bands]
    if choose.widths:
        return [CHANNELS[channel] for channel in BONDING[choose.bands]]
    plans = [APART, OVERLAPPING, NESTED] if choose.is_radio else [None, APART]
    if case.get("payoff.standard") == "802.11ax":
        plans = [SIDE_BY_SIDE, SHIFTED]
    choices = [edges and edges[: choose.bands] for edges in plans]
    if choose.bands == 3:
        choices.append(PLAN)
    return choose.one_of(*choices)


def _availability(choose):
    values = choose.several(choose.bands, 1.0, 0.5, 0.8, 0.3, 0.0)
    if not any(values):
        values[0] = 1.0
    return values


def _independent(choose, case):
    first = case.tables["spectrum"]["availability"] = _availability(choose)
    if choose.sometimes(True):
        every = choose.sometimes(choose.rounds // 2)
        change = keys(round=choose.rounds // 4, availability=_availability(choose), every=every)
        back = keys(round=choose.rounds // 2, availability=first, every=every)
        case.tables["changes"] = choose.one_of([change], [change, back])


def _by_user(choose, case):
    for user in case.users:
        user.availability = _availability(choose)


def _bursts(choose, case):
    _independent(choose, case)
    spectrum = case.tables["spectrum"]
    spectrum["feedback"] = "measured"
    spectrum["burst"] = choose.several(choose.bands, 3 + spectrum["slots"], 50 * spectrum["slots"])


def _recording(choose, case):
    spectrum = case.tables["spectrum"]
    spectrum["feedback"] = "measured"
    case.scans = [[1] * choose.bands, *(choose.several(choose.bands, 1, 0) for _ in range(3))]
    use = choose.one_of("replay", "fit")
    case.tables["recording"] = {"path": SCANS, "use": use, "ones": choose.one_of("free", "busy")}
    if use == "replay" and spectrum["slots"] > 1:  # one slot cannot hold half of a round
        case.tables["recording"]["sweeps_per_round"] = choose.one_of(1, 2)


def _chain(choose, case):
    if choose.bands > 1 and choose.sometimes(True):
        chain = {"one_free_of": choose.bands}
        count = choose.bands
    else:
        others = choose.one_of(1, 2)
        states = [_availability(choose), *(choose.several(choose.bands, 0.0, 1.0, 0.5) for _ in range(others))]
        chain = {"states": states}
        count = len(states)
    uneven = [0.25, 0.75] if count == 2 else [0.125, 0.25, 0.625]
    lingering = [[(chance + (state == other)) / 2 for other, chance in enumerate(uneven)] for state in range(count)]
    chain |= choose.one_of({"advance": 1}, {"advance": 0.4}, {"transitions": lingering})
    case.tables["spectrum"]["chain"] = chain
