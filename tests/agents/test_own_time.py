"""What a rule on its own clock is told, and when it is asked."""

import numpy as np
import pytest

import bandshare
from bandshare.theory.judging.settling import Course
from bandshare_agents.registry import BUILT_IN, FIXED
from bandshare_agents.rule import Rule
from bandshare_agents.rules.exponential import Suspicion
from bandshare_agents.station import Station
from bandshare_protocol.errors import CodeError
from bandshare_protocol.wire.actions import Action, Announcement
from bandshare_protocol.wire.seating import Place, Public
from bandshare_protocol.world.settings import Announcing, Payoff
from tests.agents.lastra_references import RUNS, SHARES, trial
from tests.playing import RADIO_RULES, assert_same_rounds, digest_of, experiment_of, plainly_played, whole_run

DECIDING = [rule for rule in BUILT_IN if rule not in (FIXED, *RADIO_RULES)]
SMALL_GRAPH = {"topology.side": 3}


class Noting(Rule):
    """Takes the bands in turn, and keeps all that it is told."""

    talks = True

    def start(self):
        self.told = []
        return 0

    def choose(self, seen):
        self.told.append(seen)
        return (seen.band + 1) % self.bands


def started(clock, join=0, rule=Noting, announce="every-round", **place):
    """A station in a run of 20 rounds, and its rule."""
    policy = Announcing.model_validate(announce)
    place = Place(0, "0", 1, "noting", {}, (1, 2), (1.0, 1.0), join, 20, policy, clock=clock, **place)
    station = Station(place, Public(3, 9, 20, Payoff()), rule, Rule.Parameters())
    station.start((1 / 9,) * 9)
    return station, station.clock.rule


@pytest.mark.parametrize(
    ("phase", "join", "moves", "joined", "rounds"),
    [(0, 0, [5, 10, 15], 0, 4), (2, 0, [2, 7, 12, 17], 0, 5), (2, 9, [12, 17], 2, 5), (2, 7, [12, 17], 2, 5)],
)
def test_it_moves_on_its_beat_and_counts_its_own_rounds(phase, join, moves, joined, rounds):
    station, rule = started((5, phase), join)
    bands = [0] + [station.step(round_, float(round_)) for round_ in range(join, 19)]
    assert (join + 1 + np.flatnonzero(np.diff(bands))).tolist() == moves
    assert (rule.joined, rule.rounds) == (joined, rounds)
    assert [seen.round for seen in rule.told] == list(range(joined, rounds - 1))
    firsts = [join, *moves]
    assert [seen.throughput for seen in rule.told] == [(a + b - 1) / 2 for a, b in zip(firsts, moves, strict=False)]


def test_each_field_is_folded_as_declared_or_else_in_its_own_type():
    declared = dict.fromkeys(("load", "sinr_db", "neighbour_dbm"), "last") | dict.fromkeys(("lost", "queues"), "mean")
    station, rule = started((3, 0), over_period=declared)
    fields = {
        "lost": ([True, False, False], 1 - 2 / 3),
        "queues": ([[1], [2], [6]], [3.0]),
        "noise_db": ([3.0, 8.0, 4.0], 5.0),
        "free": ([1.0, 0.0, 0.5], 0.5),
        "collided": ([False, True, False], True),
        "jammed": ([False, False, False], False),
        "load": ([[1.0, 0.0], [1.0, 0.0], [0.0, 1.0]], [0.0, 1.0]),
        "sinr_db": ([3.0, 9.0, 4.0], 4.0),
        "neighbour_dbm": ([[-50.0], [-60.0], [-90.0]], [-90.0]),
        "sensed": ([{1: (0,)}, {1: (0,)}, {2: (1,)}], {2: (1,)}),
        "rate_index": ([7, 1, 2], 2),
        "heat": ([[0.0, 3.0], [1.0, 3.0], [5.0, 3.0]], [2.0, 3.0]),
        "backlog": ([0, 1.5, 3], 1.5),
    }
    for round_ in range(3):
        station.step(round_, 0.1, (), {name: values[round_] for name, (values, _) in fields.items()})
    (seen,) = rule.told
    assert {name: repr(getattr(seen, name)) for name in fields} == {name: repr(fields[name][1]) for name in fields}
    assert seen.throughput == 0.1 != (0.1 + 0.1 + 0.1) / 3


def test_it_gets_every_announcement_by_sender_and_in_its_own_rounds():
    station, rule = started((4, 0))
    arrivals = {4: [Announcement(2, 2, 0)], 6: [Announcement(1, 4, 5), Announcement(2, 4, 1)]}
    for round_ in range(12):
        station.step(round_, 0.0, arrivals.get(round_, ()))
    assert [seen.heard for seen in rule.told] == [(), ((1, 1, 5, ()), (2, 0, 0, ()), (2, 1, 1, ())), ()]


class MovingOnce(Noting):
    def choose(self, seen):
        return 1


@pytest.mark.parametrize(
    ("announce", "rounds"),
    [
        ("every-round", [0, 1, 4, 7, 10, 13, 16, 19]),
        ("change", [0, 1]),
        ({"repeats": 2}, [0, 1, 4, 7]),
        ({"heartbeat": 3}, [0, 1, 10, 19]),
    ],
)
def test_an_announcing_policy_counts_decisions(announce, rounds):
    station, _ = started((3, 1), rule=MovingOnce, announce=announce)
    said = []
    for round_ in range(20):
        said.append(station.announcement(round_))
        station.step(round_, 0.0)
    assert [each.round for each in said if each] == rounds


class Resting(Noting):
    rest = 2.5

    def choose(self, seen):
        self.rests_until = seen.round + self.rest
        return Action(super().choose(seen), power_dbm=10)


def test_it_rests_in_its_own_rounds_and_keeps_its_controls():
    station, rule = started((2, 0), rule=Resting, controls={"power_dbm": (20.0, 10.0)})
    choices = [station.step(round_, float(round_)) for round_ in range(14)]
    assert [(seen.round, seen.throughput) for seen in rule.told] == [(0, 0.5), (3, 6.5), (6, 12.5)]
    assert choices[1:7] == [Action(1, power_dbm=10)] * 6


def test_a_failure_names_the_round_of_the_run_and_only_the_rules_frames():
    station, rule = started((2, 0), rule=Resting)
    rule.rest = None
    station.step(0, 0.0)
    with pytest.raises(CodeError, match="in round 1") as failure:
        station.step(1, 0.0)
    assert "own_clock" not in str(failure.value)


def test_a_late_user_moves_a_round_later_and_is_not_credited_with_its_old_band():
    station, rule = started((3, 0))
    assert [station.step(round_, 9.0) for round_ in range(3)] == [0, 0, 1]
    station.keep(0)
    assert [station.step(3, 9.0), station.step(4, 1.0), station.step(5, 2.0)] == [1, 1, 2]
    assert (rule.told[1].band, rule.told[1].throughput) == (1, 1.5)


def test_a_user_that_missed_its_turn_decides_at_once_and_then_keeps_its_beat():
    station, rule = started((4, 0))
    assert [station.step(round_, 0.0) for round_ in (0, 1, 9, 10, 11, 12)] == [0, 0, 1, 1, 2, 2]
    assert [seen.round for seen in rule.told] == [1, 2]


@pytest.mark.parametrize("rule", DECIDING)
def test_on_one_clock_a_rule_plays_the_same_run_slowly_for_the_same_messages(rule):
    def play(period):
        group = {"rule": rule, "period": period, "sensing": rule == "exponential"}
        groups = [group | {"count": 8}, group | {"count": 2, "join": 5 * period, "leave": 20 * period}]
        world = {"rounds": 30 * period, "groups": groups, "peer_links.delay": period}
        return whole_run(experiment_of("graphical", SMALL_GRAPH | world))

    plain, slow = play(1), play(3)
    assert np.array_equal(slow.band, plain.band.repeat(3, axis=0))
    assert plain.air_bits is None or slow.air_bits.sum() == plain.air_bits.sum() > 0


@pytest.mark.parametrize("scenario", ["graphical", "office"])
def test_under_random_phases_every_rule_moves_only_on_its_own_beat(scenario):
    rules = [rule for rule in DECIDING if (scenario, rule) != ("office", "best-response")]  # which is refused
    groups = [{"rule": rule, "count": 2, "period": [2, 5], "phase": "random"} for rule in rules]
    experiment = experiment_of(scenario, {"rounds": 80, "groups": groups, "peer_links": {"loss": 0.2, "delay": 2}})
    periods, phases = experiment.clocks
    rounds, users = np.nonzero(np.diff(whole_run(experiment).band, axis=0))
    assert set(periods) == {2, 3, 4, 5} and set(phases) >= {0, 1, 2, 3}
    assert len(set(users)) > len(DECIDING)
    assert ((rounds + 1) % periods[users] == phases[users]).all()


def test_exponential_accuses_only_the_cheater_when_some_announcements_come_a_round_later_than_others():
    suspicion = Suspicion(forgiveness=1)
    for round_ in range(1, 30):
        band, before = round_ % 2, (round_ - 1) % 2
        heard = [Announcement(1, round_ - 1, before), Announcement(2, round_, band), Announcement(3, round_, band)]
        suspicion.update(round_, heard, {1: (band,), 2: (band,), 3: (band, 2)})
    assert list(suspicion.scores) == [3]


def test_settling_counts_switches_and_the_proof_in_decisions():
    def steady_from(rounds, switching, **pace):
        return Course(np.ones(rounds), np.ones(rounds), np.full(rounds, switching), True, **pace).steady_from()

    slow = {"period": 10, "deciding": 0.1}
    assert steady_from(200, 0.04) == steady_from(200, 0.004, **slow) == 0
    assert steady_from(200, 0.04, **slow) is steady_from(199, 0.0, **slow) is None
    explored = np.where(np.arange(400) // 10 % 8 == 7, 3.0, 5.0)
    assert Course(explored, explored, np.zeros(400), False, **slow).steady_from() == 0


def test_skipping_resting_users_changes_nothing():
    experiment = experiment_of("network2", {"rounds": 600, "groups.0.period": [1, 7], "groups.0.phase": "random"})
    assert_same_rounds(whole_run(experiment), plainly_played(experiment))


@pytest.mark.parametrize("clock", [{"period": 1}, {"period": [1, 1], "phase": "random"}, {"phase": 0}])
def test_a_period_of_one_is_no_clock(clock):
    keys = {f"groups.0.{key}": value for key, value in clock.items()}
    assert digest_of(experiment_of("network2", keys)) == digest_of(experiment_of("network2"))


@pytest.mark.parametrize("case", [("0.5/t", "periods from 8 to 12"), ("0.01", "random phases")], ids=", ".join)
def test_lastra_is_at_equilibrium_as_often_as_in_the_reference(case):
    runs, (mean, error), chosen = 6, SHARES[case], trial(*case)
    shares = [chosen.one_run(seed)["share"] for seed in range(runs)]
    assert np.mean(shares) == pytest.approx(mean, abs=3 * error * (RUNS / runs) ** 0.5)


LEVELS = """
from bandshare import Model, Rule, outcome

class Ramp(Model):
    def expected(self, availability, actions):
        return availability[actions.band]

    @outcome()
    def plain_db(self, availability, actions):
        return availability[actions.band]

    @outcome(over_period="last")
    def latest(self, availability, actions):
        return availability[actions.band]

class Reader(Rule):
    needs = ("plain_db", "latest")

    def start(self):
        return 0

    def choose(self, seen):
        return {(0.5, 0.25): 1}.get((seen.plain_db, seen.latest), 0)
"""


@pytest.mark.parametrize("engine", ["memory", "processes"])
def test_an_outcome_is_carried_as_its_model_declares_whatever_its_name(tmp_path, engine):
    (tmp_path / "levels.py").write_text(LEVELS)
    scenario = {
        "rounds": 5,
        "spectrum": {"availability": [0.75, 1], "feedback": "expected"},
        "changes": [{"round": 2, "availability": [0.25, 1]}],
        "payoff": {"model": f"{tmp_path}/levels.py:Ramp"},
        "groups": [{"rule": f"{tmp_path}/levels.py:Reader", "count": 1, "period": 4}],
    }
    run = bandshare.run(scenario, on=engine, out=tmp_path / "run", progress=False)
    assert run.rounds["band"].tolist() == [0, 0, 0, 0, 1]


def test_an_unknown_way_over_a_period_is_refused():
    with pytest.raises(ValueError, match='Give "mean" or "last"'):
        bandshare.outcome(over_period="median")
