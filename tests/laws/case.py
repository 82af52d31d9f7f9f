"""A small scenario and its data, kept user by user so that a law can add, change or renumber users."""

import copy
from dataclasses import dataclass, field
from itertools import groupby

CONGESTION = "congestion"
ANTI_COORDINATION = "anti-coordination"
OWN_MODEL = "own_code.py:Shouting"
GRAPH_GAMES = (CONGESTION, ANTI_COORDINATION)
RADIO_MODELS = ("sinr", "wifi")
MODELS = (*GRAPH_GAMES, *RADIO_MODELS, OWN_MODEL)
CENTRAL_RULES = ("central", "wmmse")

PLAN = "wifi-2.4-1-6-11"
PLAN_CHANNELS = [1, 6, 11]
PLAN_EDGES = [[2402e6, 2422e6], [2427e6, 2447e6], [2452e6, 2472e6]]

PLACES = "places.csv"
EDGES = "edges.csv"
GAINS = "gains.csv"
SURVEY = "survey.csv"
SCANS = "scans.csv"
TRACE = "trace.csv"
FIXED_COLUMNS = ("band", "channel", "power_dbm", "silent")


@dataclass
class User:
    group: dict
    """The keys of its group, without `count`."""
    place: tuple | None = None
    receiver: tuple | None = None
    availability: list | None = None
    """Its row of spectrum.by_user."""
    track: list | None = None
    """Its rows of the trace: (seconds, x, y)."""


@dataclass
class Case:
    tables: dict
    """The scenario, without what `users` holds.

    Bands go by their index, also in a channel plan. `topology.pairs` is true if a survey is between nodes.
    """
    users: list[User]
    pairs: list = field(default_factory=list)
    """By [receiver][transmitter]: the edges' weights with 0 for none, or the gains in dB."""
    survey: dict = field(default_factory=dict)
    """Squares of gains like `pairs`, with None for no row, by (seconds, band). Either is None without its column."""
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
        return len((self.scans or self.states)[0])

    @property
    def states(self):
        """Those of the chain, if there is one."""
        if count := self.get("spectrum.chain.one_free_of"):
            return [[float(band == state) for band in range(count)] for state in range(count)]
        return self.get("spectrum.chain.states", [])

    @property
    def seconds(self):
        """Of the whole run."""
        return self.get("rounds") * self.get("round_ms") / 1000

    @property
    def has_positions(self):
        return self.get("topology.kind", "complete") != "complete" and not (self.pairs or self.survey)

    @property
    def transmitters_move(self):
        return bool(self.get("mobility")) and self.get("mobility.moves") != "receivers"

    @property
    def fading_has_memory(self):
        has_doppler = self.get("propagation.doppler_hz") is not None or bool(self.get("mobility"))
        return self.get("propagation.fading") == "rayleigh" and has_doppler

    @property
    def has_traffic(self):
        return any("traffic" in user.group for user in self.users)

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
        groups = [self.split_group(user)[0] for user in self.users]
        scenario["groups"] = [group | {"count": len(list(alike))} for group, alike in groupby(groups)]
        if self.users[0].availability:
            scenario["spectrum"]["by_user"] = [user.availability for user in self.users]
        if self.get("topology.pairs"):
            scenario["topology"]["pairs"] = [[f"tx{user}", f"rx{user}"] for user in range(len(self.users))]
        if self.get("spectrum.bands") == PLAN:
            for primary in scenario.get("primaries", []):
                primary["channel"] = PLAN_CHANNELS[primary.pop("band")]
        return scenario

    def split_group(self, user):
        """The keys of its group that the scenario has, and those that the file of places has."""
        group = dict(user.group)
        if "band" in group and self.get("spectrum.bands") == PLAN:
            group["channel"] = PLAN_CHANNELS[group.pop("band")]
        listed = FIXED_COLUMNS if self.lists_fixed_users and group["rule"] == "fixed" else ()
        cells = {key: group.pop(key) for key in listed if key in group}
        return group, cells
