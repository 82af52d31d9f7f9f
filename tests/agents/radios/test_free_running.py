"""Agents that play by their own clocks, as real processes on a real broker. Only the air is made up."""

import json
import signal

import pandas as pd
import pytest

import bandshare
from bandshare_experiment.store.record import Record
from tests import ROOT
from tests.agents.radios.mock_air import FULL_RATE, put
from tests.brokers import wait_for
from tests.lab import ended, listener

RADIO = f"{ROOT}/tests/agents/radios/mock_air.py:AccessPoint"
ONE, FIVE, NINE, THIRTEEN = 2412e6, 2432e6, 2452e6, 2472e6
COUNTER = """
from bandshare import Rule

class Counter(Rule):
    talks = True

    def start(self):
        self.choices = 0
        self.keepsake = {keepsake}
        return 0

    def choose(self, seen):
        self.choices += 1
        self.record_value("choices", self.choices)
        return seen.band
"""


class Office:
    """Three access points on channel 1, and a foreign one on channel 5."""

    def __init__(self, lab):
        self.lab = lab
        self.air = lab.scratch / "air"
        self.air.mkdir()
        for name, frequency in {0: ONE, 1: ONE, 2: ONE, "foreign": FIVE}.items():
            put(self.air / f"{name}.ap", frequency)

    def prepare(self, group, rounds=1_000_000, round_ms=50):
        self.lab.prepare(
            {
                "rounds": rounds,
                "spectrum": {"bands": "wifi-2.4-1-5-9-13"},
                "pacing": {"round_ms": round_ms, "free_running": True},
                "radio": {"max_mbps": FULL_RATE, "dwell": 0.001},
                "groups": [{"count": 3} | group],
            }
        )

    def broker(self):
        return self.lab.mosquitto(listener(self.lab.port))

    def agent(self, user, *options):
        file = str(self.air / f"{user}.ap")
        return self.lab.start("agent", "--seat", user, "--radio", RADIO, *options, MOCK_AIR=file)

    def frequencies(self):
        return sorted(float((self.air / f"{user}.ap").read_text()) for user in range(3))

    def has_spread_out(self):
        return self.frequencies() == [ONE, NINE, THIRTEEN]

    def counts(self, user):
        return json.loads((self.lab.credentials / f"seats/{user}/counts.json").read_text())

    def reported(self, key):
        """The least of the agents' totals, as the coordinator has them."""
        totals = Record.read(self.lab.folder).totals
        return min(getattr(totals[user], key) if user in totals else 0 for user in range(3))

    def await_more(self, key, more):
        target = max([getattr(each, key) for each in Record.read(self.lab.folder).totals.values()], default=0) + more
        wait_for(lambda: self.reported(key) >= target)


@pytest.fixture
def office(lab):
    return Office(lab)


def stopped(process, status=0):
    process.terminate()
    return ended(process, status)


def test_access_points_spread_out_with_no_broker_and_no_coordinator(office):
    office.prepare({"rule": "least-congested", "move": 0.3})
    agents = [office.agent(user) for user in range(3)]
    wait_for(office.has_spread_out)
    logs = [stopped(agent) for agent in agents]
    assert all("It starts on 2412 MHz (channel 1)" in log and log.count("plays on alone") == 1 for log in logs)
    switches = [office.counts(user)["totals"]["switches"] for user in range(3)]
    assert sum(log.count("It switched to") for log in logs) >= max(2, sum(switches))


def test_a_talking_rule_carries_on_through_every_restart_and_the_gaps_are_marked(office):
    lab = office.lab
    office.prepare({"rule": "anneal", "cooling": 10})
    broker = office.broker()
    coordinator = lab.start("coordinator")
    agents = [office.agent(user) for user in range(3)]
    wait_for(lambda: office.has_spread_out() and office.reported("heard"))

    broker.kill()
    broker.wait()
    for user in range(3):
        put(office.air / f"{user}.ap", FIVE)
    wait_for(lambda: FIVE not in office.frequencies())
    office.broker()
    office.await_more("heard", 2)

    assert "start `bandshare coordinator` again" in stopped(coordinator, 1)
    rounds_before = bandshare.load(lab.folder).summary["rounds"]
    stopped(agents[0])
    agents[0] = office.agent(0)
    coordinator = lab.start("coordinator")
    wait_for(lambda: Record.read(lab.folder).totals[0].starts == 2)
    coordinator.send_signal(signal.SIGKILL)
    coordinator.wait()
    coordinator = lab.start("coordinator")
    wait_for(office.has_spread_out)
    office.await_more("rounds", 40)
    stopped(coordinator, 1)

    run = bandshare.load(lab.folder)
    summary = run.summary
    rounds = run.rounds
    assert len(rounds) == 3 * summary["rounds"]
    assert summary["occupancy"] == [1, 0, 1, 1]
    assert (summary["unit"], summary["isolation"], summary["missed_share"]) == ("Mbit/s", True, None)
    unheard = rounds[rounds["unheard"]]
    assert (unheard["band"] == -1).all()
    assert unheard["throughput"].isna().all()
    assert summary["unheard_share"] == pytest.approx(len(unheard) / len(rounds))
    gaps = summary["free_running"]["gaps"]
    listed = {(round_, gap["user"]) for gap in gaps for round_ in range(gap["first"], gap["last"] + 1)}
    assert listed == set(zip(unheard["round"], unheard["user"], strict=True))
    assert {(rounds_before, user) for user in range(3)} <= listed
    assert summary["throughput"] == pytest.approx(3.0)  # each carried 1 Mbit/s whenever it was heard
    assert summary["starved_share"] == 0
    assert "It goes on in round" in stopped(agents[0])
    assert "were not heard" in (lab.folder / "report.html").read_text()


def test_a_run_that_is_heard_whole_counts_every_announcement_and_ends_by_itself(office):
    lab = office.lab
    (lab.scratch / "counter.py").write_text(COUNTER.format(keepsake=0))
    office.prepare({"rule": f"{lab.scratch}/counter.py:Counter"}, rounds=400, round_ms=100)
    lab.start("broker", "--port", lab.port)
    coordinator = lab.start("coordinator")
    assert "needs no channel model" in ended(lab.start("channel"), 2)
    assert "finds its seat in its own folder" in ended(lab.start("agent"), 1)  # so the coordinator listens by now
    for user in range(3):  # so that they finish long before the record is full
        counts = {"epoch": json.loads((lab.credentials / "coordinator/plan.json").read_text())["epoch"]}
        (lab.credentials / f"seats/{user}/counts.json").write_text(
            json.dumps(counts | {"next_round": 380, "totals": {}})
        )
    for process in (*[office.agent(user) for user in range(3)], coordinator):
        ended(process)

    run = bandshare.load(lab.folder)
    totals = pd.DataFrame(run.summary["free_running"]["totals"])
    peer = run.summary["messages"]["peer"]
    assert run.summary["complete"]
    assert totals["rounds"].tolist() == totals["announcements"].tolist()
    dropped = sum(run.summary["dropped"].values())  # only a machine that stalls drops any
    assert peer["publishes"] == totals["announcements"].sum() - dropped > 0
    assert dropped or [peer["payload_bytes"], peer["heard"]] == totals[["payload_bytes", "heard"]].sum().tolist()
    assert run.values.groupby("user")["value"].max().tolist() == (totals["rounds"] - 1).tolist()
    assert not run.rounds.groupby("user")["unheard"].last().any()
    assert "has played all 400 rounds" in ended(office.agent(0))
    assert "has all its rounds" in ended(lab.start("coordinator"), 2)


@pytest.mark.parametrize(("keepsake", "is_kept"), [("0", True), ("lambda: 0", False)])
def test_a_restart_keeps_what_the_rule_has_learnt_if_that_can_be_saved(office, keepsake, is_kept):
    lab = office.lab
    (lab.scratch / "counter.py").write_text(COUNTER.format(keepsake=keepsake))
    office.prepare({"rule": f"{lab.scratch}/counter.py:Counter"})
    office.broker()
    coordinator = lab.start("coordinator")

    def play(starts, rounds):
        agent = office.agent(0)
        wait_for(
            lambda: (own := Record.read(lab.folder).totals.get(0)) and own.starts == starts and own.rounds > rounds
        )
        return stopped(agent)

    first_log = play(1, 10)
    played = office.counts(0)["totals"]["rounds"]
    play(2, played + 20)
    stopped(coordinator, 1)
    run = bandshare.load(lab.folder)
    assert run.values["value"].is_monotonic_increasing == is_kept
    assert ("cannot be saved" in first_log) != is_kept
    assert run.summary["free_running"]["never_heard"] == ["1", "2"]


def test_advice_changes_nothing_and_a_new_scenario_starts_afresh(office):
    office.prepare({"rule": "least-congested", "move": 1}, rounds=6)
    assert "Advice only: the rule would go to 24" in ended(office.agent(0, "--advice-only"))
    assert office.frequencies() == [ONE] * 3
    office.prepare({"rule": "least-congested", "move": 1}, rounds=6)
    assert "It switched to" in ended(office.agent(0))
    assert office.counts(0)["totals"]["starts"] == 1
    assert "Give --radio" in ended(office.lab.start("agent", "--seat", 1), 2)


def test_an_agent_of_an_earlier_run_is_not_heard_and_a_seat_has_one_agent(office):
    lab = office.lab
    (lab.scratch / "counter.py").write_text(COUNTER.format(keepsake=0))
    group = {"rule": f"{lab.scratch}/counter.py:Counter"}
    office.prepare(group)
    office.broker()
    office.agent(0)
    wait_for((lab.credentials / "seats/0/counts.json").exists)
    assert "Another agent plays the seat" in ended(office.agent(0), 2)
    office.prepare(group)
    coordinator = lab.start("coordinator")
    agent = office.agent(1)
    wait_for(lambda: (own := Record.read(lab.folder).totals.get(1)) and own.rounds > 20)
    assert "User 0 plays another run" in stopped(agent)
    assert "Seat 0 plays another run" in stopped(coordinator, 1)
    assert office.counts(1)["totals"]["heard"] == 0


def test_the_same_scenario_plays_in_step_under_a_channel_model(office):
    lab = office.lab
    put(office.air / "2.ap", "down")
    radio = {"max_mbps": FULL_RATE, "dwell": 0.001}
    groups = [{"count": 3, "rule": "least-congested", "move": 0.3}]
    lab.prepare(
        {"rounds": 80, "patience": 120, "spectrum": {"bands": "wifi-2.4-1-5-9-13"}, "radio": radio, "groups": groups}
    )
    coordinator = lab.services()
    for process in (*[office.agent(user) for user in range(3)], coordinator):
        ended(process)
    last = bandshare.load(lab.folder).rounds.tail(3)
    assert last["service_rate"].tolist() == [FULL_RATE, FULL_RATE, 0]
    assert last["throughput"].tolist() == [1, 1, 0]
    assert last["out_of_service"].tolist() == [0, 0, 1]
    assert not last["in_collision"].any()
    assert bandshare.load(lab.folder).rounds.head(3)["in_collision"].tolist() == [True, True, False]
    assert lab.summary()["out_of_service"] == pytest.approx(1 / 3)
