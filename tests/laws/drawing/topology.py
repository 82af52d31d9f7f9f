"""Draws where users and local primaries stand, and what lies between them."""

from itertools import combinations

from hypothesis import strategies as st

from tests.laws.case import ANTI_COORDINATION, EDGES, GAINS, PLACES, SURVEY
from tests.laws.drawing.choices import CHANGING_GAINS, MOVEMENT, SPOTS, keys

PATH_LOSSES = ["log-distance", "free-space", "enterprise", "p1411", "umi-los", "umi-nlos"]
OWN_GAINS = (-65, -90)
CROSS_GAINS = (-75, -96, -108, -135)
SURVEY_TIMES = (0, 0.27, 0.5, 1, 2)
"""As shares of the run. They outlast it, so that a law may play on."""


def add_topology(choose, case):
    if MOVEMENT in choose.features:
        kinds = [_places, *choose.if_seeded(_random, _trace)]
        kinds += choose.if_seeded(_lattice, _cells) if choose.is_radio else ()
    elif not choose.is_radio:
        kinds = [_complete, _places, _edge_list, *choose.if_seeded(_random, _lattice)]
    elif CHANGING_GAINS in choose.features and not choose.seeded_users:
        kinds = [_survey]
    else:
        kinds = [_places, _gains, _survey, _places, _survey, *choose.if_seeded(_random, _lattice, _cells)]
    case.tables["topology"] = choose.one_of(*kinds)(choose, case)


def _complete(choose, case):
    return {"kind": "complete"}


def _random(choose, case):
    return keys(kind="random", side=60, radius=choose.one_of(40, 25), link_distance=_link_distance(choose))


def _lattice(choose, case):
    spacing = choose.sometimes(45) if choose.is_radio else None
    return keys(kind="lattice", columns=choose.sometimes(1, 3), spacing=spacing, link_distance=_link_distance(choose))


def _cells(choose, case):
    size = choose.one_of({}, {"spacing": 60, "least_distance": 4})
    return keys(kind="cells", cells=choose.sometimes(1, 3)) | size


def _trace(choose, case):
    return keys(kind="trace", radius=_radius(choose), link_distance=_link_distance(choose))


def _link_distance(choose):
    return choose.sometimes(12, [2, 20]) if choose.is_radio else None


def _radius(choose):
    return choose.sometimes(30) if choose.is_radio else choose.one_of(100, 30, 12)


def _places(choose, case):
    spots = choose.draw(st.permutations(SPOTS))
    for user, (x, y) in zip(case.users, spots, strict=False):
        user.place = (x, y)
        if choose.is_radio:
            east, north = choose.one_of((3, 4), (-14, 5), (0.5, 0), (2, 27))
            user.receiver = (x + east, y + north)
    return keys(kind="file", path=PLACES, radius=_radius(choose))


def _edge_list(choose, case):
    case.pairs = [[0] * choose.users for _ in range(choose.users)]
    for one, other in combinations(range(choose.users), 2):
        weights = [1] if (one, other) == (0, 1) else [1, 0]
        if choose.model == ANTI_COORDINATION:
            weights.append(2.5)
        case.pairs[one][other] = case.pairs[other][one] = choose.one_of(*weights)
    return {"kind": "file", "path": EDGES}


def _square_of_gains(choose, cross_gains):
    square = [choose.several(choose.users, *cross_gains) for _ in range(choose.users)]
    for user in range(choose.users):
        square[user][user] = choose.one_of(*OWN_GAINS)
    return square


def _gains(choose, case):
    case.pairs = _square_of_gains(choose, CROSS_GAINS)
    return {"kind": "file", choose.one_of("gains", "losses"): GAINS, "rows": choose.one_of("receivers", "transmitters")}


def _survey(choose, case):
    """A few squares are dealt out among the bands and the times, which takes far fewer draws."""
    squares = [_square_of_gains(choose, (*CROSS_GAINS, None)) for _ in range(3)]
    bands = choose.one_of(range(choose.bands), [None])
    times = [None]
    if CHANGING_GAINS in choose.features:
        times = [round(share * case.seconds, 6) for share in SURVEY_TIMES]
    case.survey = {(seconds, band): choose.one_of(*squares) for seconds in times for band in bands}
    topology = {"kind": "file", "gains": SURVEY, "mutual": False}
    if choose.one_of(False, True):
        topology["pairs"] = True
    return topology


def add_stations(choose, case):
    """Where the receivers are drawn, and move only with their transmitters."""
    are_drawn = case.get("topology.kind") in ("random", "lattice", "cells", "trace")
    if choose.model == "wifi" and are_drawn and case.get("mobility.moves") != "receivers":
        case.tables["topology"] |= keys(stations=choose.one_of(None, 2, [1, 3]))


def add_placed_primaries(choose, case):
    """Each stands where a user does, or may do."""
    places = [user.place for user in case.users if user.place]
    if case.get("topology.kind") in ("random", "lattice", "cells"):
        places = [(0, 0)]
    count = choose.one_of(0, 1, 2) if places and not case.transmitters_move else 0
    for _ in range(count):
        x, y = choose.one_of(*places)
        primary = {
            "band": choose.one_of(*range(choose.bands)),
            "activity": choose.one_of(1.0, 0.6, 0.3),
            "reach": choose.one_of(0.5, 1.2, 26, 50),
        }
        if case.get("topology.kind") == "cells":
            primary["reach"] = 900 if "spacing" not in case.get("topology") else 70  # some site must be in reach
        case.tables.setdefault("primaries", []).append(primary | {"x": x, "y": y})


def add_propagation(choose, case):
    table = _fading(choose, case) | choose.one_of({}, {"noise_dbm": -88}, {"noise_figure_db": 11})
    if not (case.pairs or case.survey):
        table |= _path_loss(choose)
    if "shadowing_db" in table and MOVEMENT in choose.features:
        table |= keys(shadowing_distance=choose.sometimes(3))
    case.tables["propagation"] = table


def _fading(choose, case):
    """With memory, which movement gives it too, a path's fade goes by its users' numbers."""
    if CHANGING_GAINS in choose.features and choose.seeded_users and (not case.survey or choose.sometimes(True)):
        return {"fading": "rayleigh", "doppler_hz": choose.one_of(10, 0.5, 0)}
    if MOVEMENT in choose.features and not choose.seeded_users:
        return {}
    return keys(fading=choose.sometimes("rayleigh"))


def _path_loss(choose):
    model = choose.one_of("log-distance", *PATH_LOSSES, *choose.if_seeded("umi"))
    table = keys(model=model, antenna_gain_db=choose.sometimes(2.5))
    if model == "log-distance":
        table |= keys(exponent=choose.sometimes(2.8), reference_db=choose.sometimes(50))
    if "reference_db" not in table:
        table |= keys(frequency=choose.sometimes(3.5e9))
    if model == "enterprise":
        table |= choose.one_of({}, {"wall_spacing": 10.3}, {"wall_spacing": 10.3, "wall_db": 4})
    if model == "p1411" or model.startswith("umi"):
        table |= keys(heights=choose.sometimes([3, 1.2]))
    if choose.seeded_users:
        table |= keys(shadowing_db=choose.sometimes("standard" if model.startswith("umi") else 6))
    return table
