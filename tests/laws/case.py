"""A small scenario with its input files, kept user by user so that a law can add, change or renumber users."""

import copy
from dataclasses import dataclass, field
from itertools import combinations, groupby

CONGESTION = "congestion"
ANTI_COORDINATION = "anti-coordination"
OWN_MODEL = "own_code.py:Shouting"
GRAPH_GAMES = (CONGESTION, ANTI_COORDINATION)
RADIO_MODELS = ("sinr", "wifi")
MODELS = (*GRAPH_GAMES, *RADIO_MODELS, OWN_MODEL)

PLAN = "wifi-2.4-1-6-11"
PLAN_CHANNELS = [1, 6, 11]
PLAN_EDGES = [[2402e6, 2422e6], [2427e6, 2447e6], [2452e6, 2472e6]]

PLACES = "places.csv"
EDGES = "edges.csv"
GAINS = "gains.csv"
SCANS = "scans.csv"
FIXED_COLUMNS = ("band", "channel", "power_dbm", "silent")


@dataclass
class User:
    group: dict
    """The keys of its group, without `count`."""
    place: tuple | None = None
    receiver: tuple | None = None
    availability: list | None = None
    """Its row of spectrum.by_user."""


@dataclass
class Case:
    tables: dict
    """The scenario, without what `users` holds. Bands go by their index, also in a channel plan."""
    users: list[User]
    pairs: list = field(default_factory=list)
    """By [receiver][transmitter]: the edges' weights with 0 for none, or the gains in dB."""
    scans: list = field(default_factory=list)
    """The recording, by [scan][band], with 1 for free."""
    lists_fixed_users: bool = False
    """Whether the file of places, and not their groups, has the fixed users' bands, powers and silence."""

    @property
    def model(self):
        return self.get("payoff.model", CONGESTION)

    @property
    def edges(self):
        """Each band's [low, high] in hertz, or None."""
        bands = self.get("spectrum.bands")
        return PLAN_EDGES if bands == PLAN else bands

    @property
    def bands(self):
        for by_band in (self.edges, self.get("spectrum.availability"), self.users[0].availability):
            if by_band:
                return len(by_band)
        return len(self.scans[0])

    @property
    def has_bursts(self):
        return bool(self.get("spectrum.burst")) or self.get("recording.use") == "fit"

    @property
    def has_local_primaries(self):
        return bool(self.get("primaries") or self.users[0].availability)

    @property
    def tells_expected(self):
        return self.get("spectrum.feedback") == "expected"

    def overlap(self, band, other):
        if not self.edges:
            return band == other
        lows, highs = zip(self.edges[band], self.edges[other], strict=True)
        return max(lows) < min(highs)

    def get(self, key, default=None):
        """By a dotted key."""
        value = self.tables
        for part in key.split("."):
            if part not in value:
                return default
            value = value[part]
        return value

    def changed(self, settings=None):
        """A copy, with values set by dotted keys. None removes a key."""
        other = copy.deepcopy(self)
        for key, value in (settings or {}).items():
            *names, last = key.split(".")
            table = other.tables
            for name in names:
                table = table.get(name, {}) if value is None else table.setdefault(name, {})
            if value is None:
                table.pop(last, None)
            else:
                table[last] = value
        return other

    def scenario(self):
        """The tables of its TOML file. Users in a row who are alike share a group."""
        scenario = copy.deepcopy(self.tables)
        groups = [self._split_group(user)[0] for user in self.users]
        scenario["groups"] = [group | {"count": len(list(alike))} for group, alike in groupby(groups)]
        if self.users[0].availability:
            scenario["spectrum"]["by_user"] = [user.availability for user in self.users]
        if self.get("spectrum.bands") == PLAN:
            for primary in scenario.get("primaries", []):
                primary["channel"] = PLAN_CHANNELS[primary.pop("band")]
        return scenario

    def files(self):
        """The text of each input file, by name."""
        tables = {}
        if self.get("topology.path") == PLACES:
            tables[PLACES] = self._places()
        if self.get("topology.path") == EDGES:
            tables[EDGES] = self._edge_list()
        if self.get("topology.gains") or self.get("topology.losses"):
            tables[GAINS] = self._gains()
        if self.get("recording"):
            tables[SCANS] = self._scans()
        return {name: "".join(",".join(map(str, row)) + "\n" for row in rows) for name, rows in tables.items()}

    def _split_group(self, user):
        """The keys of its group that the scenario has, and those that the file of places has."""
        group = dict(user.group)
        if "band" in group and self.get("spectrum.bands") == PLAN:
            group["channel"] = PLAN_CHANNELS[group.pop("band")]
        listed = FIXED_COLUMNS if self.lists_fixed_users and group["rule"] == "fixed" else ()
        cells = {key: group.pop(key) for key in listed if key in group}
        return group, cells

    def _places(self):
        rows = []
        for number, user in enumerate(self.users):
            row = {"name": number, "x": user.place[0], "y": user.place[1]}
            if user.receiver:
                row |= {"rx_x": user.receiver[0], "rx_y": user.receiver[1]}
            rows.append(row | self._split_group(user)[1])
        headings = list(dict.fromkeys(heading for row in rows for heading in row))
        return [headings, *([row.get(heading, "") for heading in headings] for row in rows)]

    def _edge_list(self):
        rows = [["source", "target", "weight"]]
        for one, other in combinations(range(len(self.users)), 2):
            if weight := self.pairs[one][other]:
                rows.append([one, other, weight])
        return rows + [[user, "", ""] for user, weights in enumerate(self.pairs) if not any(weights)]

    def _gains(self):
        sign = -1 if self.get("topology.losses") else 1
        square = self.pairs
        if self.get("topology.rows") == "transmitters":
            square = zip(*square, strict=True)
        names = [f"link{user}" for user in range(len(self.users))]
        rows = [[name, *(sign * gain for gain in gains)] for name, gains in zip(names, square, strict=True)]
        return [["", *names], *rows]

    def _scans(self):
        headings = [f"band_{band}" for band in range(self.bands)]
        if self.get("recording.ones") == "free":
            return [headings, *self.scans]
        return [headings, *([1 - free for free in scan] for scan in self.scans)]
