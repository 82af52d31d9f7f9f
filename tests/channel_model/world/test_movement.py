"""A moving world, added from outside in one file: gains and neighbours follow it, and the access rules hold."""

import numpy as np
import pytest

import bandshare
from bandshare_protocol.wire.topics import Topics
from tests.brokers import BROKERS, Lab, needs_mosquitto
from tests.playing import digest_of, experiment_of, interrupted, whole_run
from tests.relay import Relay
from tests.visitor import Visitor

ONE_FILE = """
import numpy as np
from bandshare import Mobility, Model, Rule

class Ferry(Mobility):
    class Parameters(Mobility.Parameters):
        speed: float = 100

    def move(self, round):
        positions = self.first_positions.copy()
        positions[0, 0] += self.parameters.speed * self.round_seconds * round
        return positions

class Wander(Ferry):
    def start(self):
        self.gusts = (self.rng.normal(0, 3, (self.users, 2)) for _ in iter(int, 1))

    def move(self, round):
        return super().move(round) + next(self.gusts)

class Homing(Ferry):
    def move_receivers(self, round, positions):
        return positions + self.receiver_offsets / (1 + round / 5)

class Flat(Mobility):
    def move(self, round):
        return self.first_positions[:, 0]

class Sinking(Ferry):
    def move(self, round):
        return super().move(round) / (round < 3)

class Unseeded(Ferry):
    def move(self, round):
        return super().move(round) + np.random.default_rng().normal(0, 1e-3)

class Idle(Mobility):
    pass

class Listener(Rule):
    talks = True
    needs = ("sensed", "neighbour_dbm")

    def start(self):
        return 0

    def choose(self, seen):
        self.record_value("heard", [said.sender for said in seen.heard] + [-1])
        self.record_value("sensed", [*seen.sensed, -1])
        self.record_value("levels", [*seen.neighbour_dbm, 0])
        return 0

class Navigator(Rule):
    needs = ("position_x", "position_y")

    def start(self):
        return 0

    def choose(self, seen):
        return int(seen.position_x > 55) + int(seen.position_y > 100)

class Nearness(Model):
    propagates = True

    def start(self):
        self.gains = self.network.gains.matrix()

    def expected(self, availability, actions):
        return self.gains.sum(axis=1) / self.gains.diagonal()

class StaleGains(Nearness):
    def step(self, round, availability, actions):
        return self.expected(availability, actions)

class StaleGraph(Model):
    propagates = True

    def start(self):
        self.company = self.graph.degrees

    def step(self, round, availability, actions):
        return self.company

class Odometer(Model):
    propagates = True

    def start(self):
        self.rounds_with_company = np.zeros(self.users)

    def step(self, round, availability, actions):
        self.rounds_with_company += self.graph.degrees > 0
        return self.rounds_with_company
"""
# The ferry passes the pier in rounds 3 to 7 and the port in rounds 13 to 17. Nobody ever meets the hermit.
PLACES = "name,x,y,rx_x,rx_y\nferry,0,0,0,5\npier,50,0,50,5\nport,150,0,150,5\nhermit,100,300,100,305\n"
FERRY, PIER, PORT, HERMIT = range(4)
ROUNDS = 20
WORLD = {
    "rounds": ROUNDS,
    "round_ms": 100,
    "patience": 120,
    "spectrum": {"bands": [[2402e6, 2422e6]]},
    "payoff": {"model": "sinr"},
    "propagation": {"exponent": 3, "reference_db": 40, "noise_dbm": -90},
    "topology": {"kind": "file", "path": "places.csv", "radius": 25},
    "mobility": {"model": "world.py:Ferry"},
    "groups": [{"rule": "world.py:Listener"}],
}
TALKERS = {
    "spectrum.bands": "wifi-2.4-1-6-11",
    "mobility.model": "world.py:Wander",
    "peer_links": {"loss": 0.2, "delay": 1},
    "groups": [{"rule": "exponential", "count": 2, "sensing": True}, {"rule": "exponential"}],
}


@pytest.fixture(autouse=True)
def among_its_files(tmp_path, monkeypatch):
    (tmp_path / "world.py").write_text(ONE_FILE)
    (tmp_path / "places.csv").write_text(PLACES)
    monkeypatch.chdir(tmp_path)


def gains_in(round_):
    """[receiver, transmitter]."""
    senders = np.array([10 * round_, 50, 150, 100 + 300j])
    return 1e-4 / np.abs((senders + 5j)[:, None] - senders) ** 3


def in_range_of_the_ferry(round_):
    return [user for user, x in ((PIER, 50), (PORT, 150)) if abs(10 * round_ - x) <= 25]


def test_gains_follow_the_positions(play):
    run = play(WORLD)
    for round_, throughputs in enumerate(run.rounds["throughput"].to_numpy().reshape(ROUNDS, 4)):
        received = 100 * gains_in(round_)
        signal = received.diagonal()
        wanted = 20 * np.log2(1 + signal / (received.sum(axis=1) - signal + 1e-9))
        assert throughputs == pytest.approx(wanted, rel=1e-4)
        assert run.metrics["welfare"][round_] == pytest.approx(wanted.sum(), rel=1e-4)


@pytest.mark.parametrize("on", ["memory", "processes"])
def test_a_neighbour_out_of_range_reads_like_one_who_is_off_the_air(on):
    assert experiment_of(WORLD).place(FERRY).neighbours == (PIER, PORT)
    values = bandshare.run(WORLD, on=on, out="run").values.query("user == 0")
    told = values.groupby(["round", "label"], observed=True)["value"].apply(lambda each: each.tolist()[:-1])
    for round_ in range(ROUNDS - 1):
        near = in_range_of_the_ferry(round_)
        assert told[round_ + 1, "heard"] == told[round_ + 1, "sensed"] == near
        assert [level > -200 for level in told[round_ + 1, "levels"]] == [PIER in near, PORT in near]


def test_one_digest_on_every_engine(tmp_path):
    experiment = experiment_of(WORLD, TALKERS)
    digests = [
        bandshare.run(WORLD, settings=TALKERS, on=on, out=on).summary["digest"] for on in ("memory", "processes")
    ]
    digests.append(bandshare.resume(interrupted(experiment), on="processes").summary["digest"])
    assert digests == [digest_of(experiment)] * 3
    by_seed = [digest_of(experiment.with_seed(seed)) for seed in (1, 2)]
    for compiled in (False, True):
        sweep = bandshare.sweep(WORLD, 2, settings=TALKERS, out=f"sweep-{compiled}", compiled=compiled)
        assert sweep.runs.sort_values("seed")["digest"].tolist() == by_seed
        assert sweep.summary["played"][0]["compiled"] == 2 * compiled
    (tmp_path / "world.py").unlink()
    assert bandshare.run("memory/scenario.toml", on="memory", out="again").summary["digest"] == digests[0]


def test_two_rules_on_one_seed_meet_the_same_movement():
    neighbours_in_range = [
        whole_run(experiment_of(WORLD, TALKERS | {"groups": [{"rule": rule}]})).listeners_in_range.tolist()
        for rule in ("exponential", "world.py:Listener")
    ]
    assert neighbours_in_range[0] == neighbours_in_range[1]


@pytest.mark.parametrize("broker", BROKERS)
def test_a_seat_reads_only_those_who_are_ever_its_neighbours(broker, tmp_path):
    with Lab(experiment_of(WORLD), tmp_path) as lab:
        lab.broker(broker)
        topics = Topics(lab.roles["agent"].run)
        listeners = [Visitor(lab, str(user), listens=True) for user in range(4)]
        for user in range(4):
            Visitor(lab, str(user)).say(topics.announcement(user))
        Visitor(lab, "channel").say(*map(topics.outcome, range(4)), text="end")
        heard = [[int(topic.rpartition("/")[2]) for topic in each.topics_until("end")] for each in listeners]
    assert heard == [[PIER, PORT], [FERRY], [FERRY], []]


@needs_mosquitto
def test_copies_for_those_out_of_range_count_as_the_emulators_traffic(tmp_path):
    # A resend is counted apart and without its bytes, and a crowded machine can cause one. Then try again.
    for attempt in range(5):
        with Lab(experiment_of(WORLD), tmp_path / str(attempt)) as lab, Relay(lab.port) as relay:
            lab.broker()
            roles = [lab.role("coordinator"), *(lab.role(name, url=relay.url) for name in ["channel"] + ["agent"] * 4)]
            assert [role.wait() for role in roles] == [0] * 6
        counted = lab.summary()["messages"]
        if not any(plane["resends"] for plane in counted.values()):
            break
    in_range = 2 * sum(len(in_range_of_the_ferry(round_)) for round_ in range(ROUNDS))
    assert counted["peer"]["deliveries"] == lab.summary()["peer_heard"] == in_range < relay.counts["peer"]["deliveries"]
    for name in ("publishes", "deliveries", "wire_bytes"):
        assert sum(counted[plane][name] - relay.counts[plane][name] for plane in ("peer", "medium")) == 0


def test_prices_apply_only_to_the_frames_of_those_in_range():
    block = whole_run(experiment_of(WORLD, {"prices.air_bit": 10}))
    lost_frames = (1 - block.net_throughput / block.throughput)[:, FERRY] * 10_000 / (10 * block.air_bits[0, 0])
    assert lost_frames == pytest.approx([1 + len(in_range_of_the_ferry(round_)) for round_ in range(ROUNDS)])


def test_a_model_without_state_is_started_anew_and_one_with_state_is_kept():
    def ferrys(model):
        settings = {"payoff.model": f"world.py:{model}", "groups.0.rule": "random"}
        return whole_run(experiment_of(WORLD, settings)).throughput[:, FERRY]

    wanted = [gains_in(round_)[FERRY].sum() / gains_in(round_)[FERRY, FERRY] for round_ in range(ROUNDS)]
    assert ferrys("Nearness") == pytest.approx(wanted, rel=1e-6)
    assert ferrys("Odometer").tolist() == np.cumsum([bool(in_range_of_the_ferry(at)) for at in range(ROUNDS)]).tolist()


def test_no_round_pays_more_than_a_rule_is_told_although_links_grow_shorter():
    experiment = experiment_of(WORLD, {"mobility.model": "world.py:Homing"})
    paid = whole_run(experiment).throughput[:, HERMIT]
    assert experiment_of(WORLD).max_throughputs[HERMIT] < paid.max() <= experiment.max_throughputs[HERMIT]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"mobility.model": "drift"}, "mobility.model: There is no mobility model 'drift'"),
        ({"mobility.model": "world.py:Listener"}, "subclass of bandshare.Mobility"),
        ({"mobility.sped": 3}, "mobility.sped: unknown key.*speed"),
        ({"mobility.model": "world.py:Flat"}, r"move\(\) returned .* in round 0.*\(4, 2\)"),
        ({"mobility.model": "world.py:Sinking"}, "in round 3, .* Return a finite x and y"),
        ({"mobility.model": "world.py:Unseeded"}, "other positions for round 0 each time"),
        ({"mobility.model": "world.py:Idle"}, "Idle moves nobody"),
        ({"payoff.model": "world.py:StaleGains", "groups.0.rule": "random"}, r"start\(\) reads self.network.gains"),
        ({"payoff.model": "world.py:StaleGraph", "groups.0.rule": "random"}, r"start\(\) reads who are neighbours"),
        ({"mobility": {"model": "waypoint", "speed": [0, 2]}}, "mobility.speed: .*no steady state"),
        ({"mobility": {"model": "walk", "speed": [2, 1]}}, "mobility.speed: the least speed comes first"),
        ({"mobility": {"model": "walk"}}, "mobility.speed: .*required"),
        ({"mobility": {"model": "walk", "speed": 1, "side": 50}}, "mobility.side: .*at least 300"),
        ({"mobility": {"model": "walk", "speed": 1, "turn_seconds": 1e-4}}, "turn 1,000 times in a round"),
        ({"mobility": {"speed": 1}}, "mobility.model: this key is required"),
        ({"mobility.model": "world.py:Homing", "mobility.moves": "receivers"}, "moves the receivers itself"),
        ({"propagation.doppler_hz": 5}, "doppler_hz: there is no fading"),
        ({"propagation.shadowing_distance": 5}, "shadowing_distance: it needs shadowing_db"),
        ({"stop.beta": 0}, "stop: a world in which users move never stands still"),
        ({"primaries": [{"x": 0, "y": 0, "band": 0, "reach": 9, "activity": 1}]}, "primaries: their reach"),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_bad_moving_world_is_refused_before_a_folder_is_made(settings, words, tmp_path):
    with pytest.raises(bandshare.BandshareError, match=words):
        bandshare.run(WORLD, settings=settings, on="memory", out="run")
    assert not (tmp_path / "run").exists()


def test_neighbours_that_do_not_follow_from_positions_cannot_move(tmp_path):
    (tmp_path / "edges.csv").write_text("source,target\na,b\n")
    moving = {"round_ms": 100, "mobility.model": "world.py:Ferry"}
    edge_list = {"topology": {"kind": "file", "path": "edges.csv"}, "groups.0.count": 2}
    for name, settings in (("network1", {}), ("lattice", {}), ("network1", edge_list)):
        with pytest.raises(bandshare.InputError, match="positions"):
            experiment_of(name, moving | settings)


def test_a_rule_that_remembers_its_neighbours_is_marked_in_a_comparison():
    contenders = [{"rule": "anneal", "label": "forgets"}, {"rule": "best-response"}]
    graph_game = {key: WORLD[key] for key in ("rounds", "round_ms", "spectrum", "topology", "mobility")}
    settings = {"groups": [{"rule": "random"}], "contenders": contenders, "topology.ignore": ["rx_x", "rx_y"]}
    headline = bandshare.compare(graph_game, runs=2, settings=settings, out="out").headline
    assert "best-response is outside its rule's assumptions" in headline and "forgets is outside" not in headline


@pytest.mark.parametrize("compiled", [False, True])
def test_a_rule_is_told_where_it_was_in_the_round_just_played(compiled):
    settings = {"groups.0.rule": "world.py:Navigator", "spectrum.bands": "wifi-2.4-1-6-11"}
    assert whole_run(experiment_of(WORLD, settings)).band[:, FERRY].tolist() == [0] * 7 + [1] * (ROUNDS - 7)
    for world in (WORLD, {key: value for key, value in WORLD.items() if key != "mobility"}):
        sweep = bandshare.sweep(world, 2, settings=settings, out=f"sweep-{len(world)}", compiled=compiled, workers=1)
        assert sweep.runs["digest"][0] == digest_of(experiment_of(world, settings))
        assert sweep.summary["played"][0]["compiled"] == 2 * compiled
    with pytest.raises(bandshare.InputError, match="needs its position"):
        experiment_of("network1", {"groups.0": {"rule": "world.py:Navigator", "count": 2}})


def test_theory_does_not_answer_from_the_first_positions():
    with pytest.raises(bandshare.InputError, match=r"theory needs one game\. The users move"):
        bandshare.theory.payoffs(WORLD, [0] * 4)
    assert bandshare.theory.volatility(WORLD) == 0
