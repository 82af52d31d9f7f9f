"""The input files of a case, as people would write them."""

from itertools import combinations

from tests.laws.case import EDGES, GAINS, PLACES, PLAN, PLAN_CHANNELS, SCANS, SURVEY, TRACE


def files_of(case):
    """The text of each, by name."""
    writers = {PLACES: _places, EDGES: _edge_list, GAINS: _gains, SURVEY: _survey, SCANS: _scans, TRACE: _trace}
    keys = ("topology.path", "topology.gains", "topology.losses", "recording.path", "mobility.path")
    names = filter(None, map(case.get, keys))
    return {name: "".join(",".join(map(str, row)) + "\n" for row in writers[name](case)) for name in names}


def _table(rows):
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    return [headings, *([row.get(heading, "") for heading in headings] for row in rows)]


def _places(case):
    rows = []
    for number, user in enumerate(case.users):
        row = {"name": number, "x": user.place[0], "y": user.place[1]}
        if user.receiver:
            row |= {"rx_x": user.receiver[0], "rx_y": user.receiver[1]}
        rows.append(row | case.split_group(user)[1])
    return _table(rows)


def _edge_list(case):
    rows = [["source", "target", "weight"]]
    for one, other in combinations(range(len(case.users)), 2):
        if weight := case.pairs[one][other]:
            rows.append([one, other, weight])
    return rows + [[user, "", ""] for user, weights in enumerate(case.pairs) if not any(weights)]


def _gains(case):
    sign = -1 if case.get("topology.losses") else 1
    square = case.pairs
    if case.get("topology.rows") == "transmitters":
        square = zip(*square, strict=True)
    names = [f"link{user}" for user in range(len(case.users))]
    rows = [[name, *(sign * gain for gain in gains)] for name, gains in zip(names, square, strict=True)]
    return [["", *names], *rows]


def _survey(case):
    """Each link's own gain comes first, so that the file has the users in their order."""
    users = range(len(case.users))
    paths = [(user, user) for user in users] + [(one, other) for one in users for other in users if one != other]
    sending, receiving = ("tx", "rx") if case.get("topology.pairs") else ("link", "link")
    rows = []
    for (seconds, band), square in case.survey.items():
        when = {} if seconds is None else {"time": seconds}
        for receiver, sender in paths:
            if (gain := square[receiver][sender]) is not None:
                ends = {"tx": f"{sending}{sender}", "rx": f"{receiving}{receiver}"}
                rows.append(when | ends | _band_cell(case, band) | {"gain_db": gain})
    return _table(rows)


def _band_cell(case, band):
    if band is None:
        return {}
    return {"channel": PLAN_CHANNELS[band]} if case.get("spectrum.bands") == PLAN else {"band": band}


def _scans(case):
    headings = [f"band_{band}" for band in range(case.bands)]
    if case.get("recording.ones") == "free":
        return [headings, *case.scans]
    return [headings, *([1 - free for free in scan] for scan in case.scans)]


def _trace(case):
    rows = [[seconds, number, x, y] for number, user in enumerate(case.users) for seconds, x, y in user.track or ()]
    return [["time (s)", "id", "x (m)", "y (m)"], *rows]
