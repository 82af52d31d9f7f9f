"""Draws small valid scenarios from all the keys. The first of any choices is the plainest: failures shrink to it."""

from itertools import combinations, product

from hypothesis import strategies as st

from tests.laws.case import (
    CONGESTION,
    EDGES,
    GAINS,
    GRAPH_GAMES,
    MODELS,
    OWN_MODEL,
    PLACES,
    PLAN,
    RADIO_MODELS,
    SCANS,
    Case,
    User,
)

SCRIPTED = "own_code.py:Scripted"
TALKER = "own_code.py:Talker"
RESTLESS = "own_code.py:Restless"

APART = [[2402e6, 2422e6], [2427e6, 2447e6], [2452e6, 2492e6]]
OVERLAPPING = [[2402e6, 2422e6], [2412e6, 2432e6], [2402e6, 2442e6]]
NESTED = [[5170e6, 5250e6], [5170e6, 5190e6], [5250e6, 5260e6]]
SPOTS = list(product([1, 9, 33, 74], [2, 13]))
"""In metres, from links that drown each other to links that hardly meet."""
RANGE = {"low": 2, "high": 23}
MACS = ["equal", "contention", "aloha", "csma", "collision"]
PATH_LOSSES = ["log-distance", "free-space", "enterprise", "p1411", "umi-los", "umi-nlos"]


@st.composite
def cases(draw, models=MODELS, rounds=24, learning=True, seeded_users=True, least_bands=1):
    """Without `learning`, no user's choice depends on what it got.

    Without `seeded_users`, nothing about a user goes by its number: no drawn place, shadowing or clock.
    """
    return _Drawing(draw, draw(st.sampled_from(models)), rounds, learning, seeded_users, least_bands).case()


def _given(**table):
    return {key: value for key, value in table.items() if value is not None and value != {}}


class _Drawing:
    def __init__(self, draw, model, rounds, learning, seeded_users, least_bands):
        self.draw = draw
        self.model = model
        self.rounds = rounds
        self.learning = learning
        self.seeded_users = seeded_users
        self.is_radio = model in RADIO_MODELS
        self.users = self.one_of(2, 3, 4)
        self.bands = self.one_of(*range(least_bands, 4))

    def one_of(self, *choices):
        return self.draw(st.sampled_from(choices))

    def several(self, count, *choices):
        return [self.one_of(*choices) for _ in range(count)]

    def sometimes(self, *choices):
        """None in two draws of three."""
        return self.one_of(*choices) if self.one_of(False, False, True) else None

    def if_seeded(self, *choices):
        return choices if self.seeded_users else ()

    def case(self):
        tables = _given(
            rounds=self.rounds,
            seed=self.draw(st.integers(0, 999)),
            payoff=self.payoff(),
            spectrum=self.spectrum(),
            round_ms=self.sometimes(20),
            prices=_given(air_bit=self.sometimes(0.001), switch=self.sometimes(0.5)),
            stop=self.sometimes({"beta": 0.0}, {"beta": 0.1}) if self.one_of(False, True) else None,
            metrics={
                "optimum": self.one_of(False, False, False, True),
                "objective": self.one_of("sum", "sum", "proportional", "worst"),
            },
        )
        case = Case(tables, [User({}) for _ in range(self.users)])
        self.add_common_primaries(case)
        self.add_topology(case)
        self.add_placed_primaries(case)
        if self.is_radio:
            tables["propagation"] = self.propagation(case)
        for number, user in enumerate(case.users):
            user.group = self.group(case, number)
        if case.get("topology.path") == PLACES:
            case.lists_fixed_users = self.one_of(False, True)
        if any("announce" in user.group for user in case.users):
            tables["peer_links"] = self.peer_links(case)
        return case

    def payoff(self):
        payoff = {"model": self.model}
        if self.model == CONGESTION:
            payoff["mac"] = self.one_of(*MACS)
        if self.model == "sinr":
            payoff |= _given(gap_db=self.sometimes(6))
        if self.model == "wifi":
            payoff |= _given(carrier_sense_dbm=self.sometimes(-62), sensitivity_dbm=self.sometimes(-70))
        return payoff

    def spectrum(self):
        plans = [APART, OVERLAPPING, NESTED] if self.is_radio else [None, APART]
        choices = [edges and edges[: self.bands] for edges in plans]
        if self.bands == 3:
            choices.append(PLAN)
        return _given(
            bands=self.one_of(*choices),
            slots=self.one_of(1, 2, 4, 30, 10_000),
            feedback=self.one_of("measured", "expected"),
            known=self.sometimes(False),
            false_alarm=self.sometimes(0.3, 0.6),
            missed_detection=self.sometimes(0.4),
        )

    def availability(self):
        values = self.several(self.bands, 1.0, 0.5, 0.8, 0.3, 0.0)
        if not any(values):
            values[0] = 1.0
        return values

    def add_common_primaries(self, case):
        kind = self.one_of("independent", "by_user", "burst", "recording", "independent")
        spectrum = case.tables["spectrum"]
        if kind == "by_user":
            for user in case.users:
                user.availability = self.availability()
            return
        if kind != "independent":
            spectrum["feedback"] = "measured"
        if kind == "recording":
            self.add_recording(case)
            return
        spectrum["availability"] = self.availability()
        if kind == "burst":
            spectrum["burst"] = self.several(self.bands, 3 + spectrum["slots"], 50 * spectrum["slots"])
        if self.sometimes(True):
            every = self.sometimes(self.rounds // 2)
            change = _given(round=self.rounds // 4, availability=self.availability(), every=every)
            back = _given(round=self.rounds // 2, availability=spectrum["availability"], every=every)
            case.tables["changes"] = self.one_of([change], [change, back])

    def add_recording(self, case):
        case.scans = [[1] * self.bands, *(self.several(self.bands, 1, 0) for _ in range(3))]
        use = self.one_of("replay", "fit")
        case.tables["recording"] = {"path": SCANS, "use": use, "ones": self.one_of("free", "busy")}
        if use == "replay" and case.tables["spectrum"]["slots"] > 1:  # one slot cannot hold half of a round
            case.tables["recording"]["sweeps_per_round"] = self.one_of(1, 2)

    def add_topology(self, case):
        if self.is_radio:
            kind = self.one_of(PLACES, GAINS, PLACES, *self.if_seeded("random", "lattice"))
        else:
            kind = self.one_of("complete", PLACES, EDGES, *self.if_seeded("random", "lattice"))
        topology = {"kind": kind}
        if kind == PLACES:
            topology = self.places(case)
        if kind == EDGES:
            topology = self.edge_list(case)
        if kind == GAINS:
            topology = self.gains(case)
        if kind == "random":
            topology |= {"side": 60, "radius": self.one_of(40, 25)}
        if kind == "lattice":
            topology |= _given(columns=self.sometimes(1, 3), spacing=self.sometimes(45) if self.is_radio else None)
        if kind in ("random", "lattice") and self.is_radio:
            topology |= _given(link_distance=self.sometimes(12, [2, 20]))
        case.tables["topology"] = topology

    def places(self, case):
        spots = self.draw(st.permutations(SPOTS))
        for user, (x, y) in zip(case.users, spots, strict=False):
            user.place = (x, y)
            if self.is_radio:
                east, north = self.one_of((3, 4), (-14, 5), (0.5, 0), (2, 27))
                user.receiver = (x + east, y + north)
        radius = self.sometimes(30) if self.is_radio else self.one_of(100, 30, 12)
        return _given(kind="file", path=PLACES, radius=radius)

    def edge_list(self, case):
        case.pairs = [[0] * self.users for _ in range(self.users)]
        for one, other in combinations(range(self.users), 2):
            weights = [1] if (one, other) == (0, 1) else [1, 0]
            if self.model == "anti-coordination":
                weights.append(2.5)
            case.pairs[one][other] = case.pairs[other][one] = self.one_of(*weights)
        return {"kind": "file", "path": EDGES}

    def gains(self, case):
        case.pairs = [self.several(self.users, -75, -96, -108, -135) for _ in range(self.users)]
        for user in range(self.users):
            case.pairs[user][user] = self.one_of(-65, -90)
        key = self.one_of("gains", "losses")
        return {"kind": "file", key: GAINS, "rows": self.one_of("receivers", "transmitters")}

    def add_placed_primaries(self, case):
        """Each stands where a user does, or may do."""
        places = [user.place for user in case.users if user.place]
        if case.get("topology.kind") in ("random", "lattice"):
            places = [(0, 0)]
        count = self.one_of(0, 1, 2) if places else 0
        for _ in range(count):
            x, y = self.one_of(*places)
            primary = {
                "band": self.one_of(*range(self.bands)),
                "activity": self.one_of(1.0, 0.6, 0.3),
                "reach": self.one_of(0.5, 1.2, 26, 50),
            }
            case.tables.setdefault("primaries", []).append(primary | {"x": x, "y": y})

    def propagation(self, case):
        table = _given(fading=self.sometimes("rayleigh"))
        table |= self.one_of({}, {"noise_dbm": -88}, {"noise_figure_db": 11})
        if case.get("topology.rows"):
            return table
        model = self.one_of("log-distance", *PATH_LOSSES, *self.if_seeded("umi"))
        table |= _given(model=model, antenna_gain_db=self.sometimes(2.5))
        if model == "log-distance":
            table |= _given(exponent=self.sometimes(2.8), reference_db=self.sometimes(50))
        if "reference_db" not in table:
            table |= _given(frequency=self.sometimes(3.5e9))
        if model == "enterprise":
            table |= self.one_of({}, {"wall_spacing": 10.3}, {"wall_spacing": 10.3, "wall_db": 4})
        if model == "p1411" or model.startswith("umi"):
            table |= _given(heights=self.sometimes([3, 1.2]))
        if self.seeded_users:
            table |= _given(shadowing_db=self.sometimes("standard" if model.startswith("umi") else 6))
        return table

    def group(self, case, number):
        """User 0 is never fixed, so that the metrics count somebody."""
        rules = [SCRIPTED, TALKER]
        if number:
            rules.append("fixed")
        if self.learning:
            rules += [RESTLESS, "lastra", "random"]
            if case.get("spectrum.known", True):
                rules.append("exponential")
        rule = self.one_of(*rules)
        group = _given(rule=rule, join=self.sometimes(self.rounds // 4), leave=self.sometimes(self.rounds * 3 // 4))
        if self.is_radio:
            group |= _given(demand_mbps=self.sometimes(8, 60))
        if self.model == OWN_MODEL:
            group |= self.one_of({}, {"effort": 3}, {"effort": [4, 2]})
        if rule == "fixed":
            group["band"] = self.one_of(*range(self.bands))
            if self.is_radio:
                group |= self.one_of({}, {"power_dbm": 10}, {"power_dbm": 23}, {"silent": 1})
            return group
        if rule in ("lastra", "random") and self.is_radio:
            group |= self.one_of({}, {"silent": True}, {"power_dbm": [5, 20]}, {"power_dbm": RANGE | {"levels": 3}})
        if rule in (SCRIPTED, TALKER):
            group |= self.script() | _given(sensing=self.sometimes(True))
        if rule in (TALKER, "exponential"):
            group["announce"] = self.one_of({"on": "every-round"}, {"on": "change"}, {"repeats": 1, "heartbeat": 5})
        if self.one_of(False, False, False, True):
            group |= self.clock()
        if self.seeded_users and number == 1:
            group |= _given(at_degree=self.sometimes(1))
        return group

    def script(self):
        bands = self.several(self.one_of(1, 2), *range(self.bands))
        script = {"bands": bands}
        if self.bands > 1 and self.model != OWN_MODEL and self.one_of(False, False, False, True):
            script["second_bands"] = [self.one_of((band + 1) % self.bands, -1) for band in bands]
        if self.model not in GRAPH_GAMES and self.one_of(False, True):
            script["powers"] = self.one_of([20], [5], [5, 20], [23, 12])
            script |= self.one_of(
                {"power_dbm": script["powers"]}, {"controls": {"power_dbm": script["powers"]}}, {"power_dbm": RANGE}
            )
            if self.is_radio:
                script |= self.one_of({}, {"silences": [0, 1]}, {"silences": [1, 0]}, {"silent": False})
        return script

    def clock(self):
        period = self.one_of(2, 3, *self.if_seeded([2, 4]))
        return _given(period=period, phase=self.sometimes(1, *self.if_seeded("random")))

    def peer_links(self, case):
        table = _given(delay=self.sometimes(1, 2))
        table |= self.one_of({}, {"loss": 0.3}, {"loss": 0.3, "burst": 3})
        table |= self.one_of({"frame": "bare"}, {"frame": "802.11", "rate_mbps": 12}, {"frame": "802.15.4"})
        if self.is_radio and case.get("round_ms"):
            table["physical"] = self.one_of(False, True)
        return table
