"""What the roles do when one of them goes silent."""

import pytest

from bandshare.results.runs.run import Run
from tests.playing import digest_of, experiment_of
from tests.protocol.roles.network import BROKER, Network, played_until

SMALL = {"rounds": 30, "groups.0.count": 6}


@pytest.mark.parametrize("scenario", ["network2", "lattice"])
def test_a_dead_agent_fails_the_run_and_is_named_with_its_round(tmp_path, scenario):
    experiment = experiment_of(scenario, SMALL)
    network = played_until(experiment, tmp_path, 7)
    network.kill("4")
    network.run()
    assert network.now < 15
    summary = Run(tmp_path, experiment).summary
    assert not summary["complete"]
    assert "Round 7 stalled for 10 s, waiting for user 4." in summary["reason"]
    assert summary["digest"] == digest_of(experiment_of(scenario, SMALL | {"rounds": 7}))


@pytest.mark.parametrize("scenario", ["network2", "lattice"])
def test_a_death_can_count_as_leaving(tmp_path, scenario):
    experiment = experiment_of(scenario, SMALL | {"on_death": "leave"})
    network = played_until(experiment, tmp_path, 7)
    network.kill("5")
    network.run()
    summary = Run(tmp_path, experiment).summary
    assert summary["complete"]
    assert summary["departures"] == [{"user": 5, "name": "5", "round": 7}]
    leaver = {"groups.0.count": 5, "groups.1": {"count": 1, "rule": experiment.scenario.groups[0].rule, "leave": 7}}
    assert summary["digest"] == digest_of(experiment_of(scenario, SMALL | leaver))


@pytest.mark.parametrize("on_death", ["fail", "leave"])
def test_a_seat_that_withholds_an_announcement_is_blamed_and_not_its_neighbours(tmp_path, on_death):
    experiment = experiment_of("lattice", SMALL | {"on_death": on_death})
    network = played_until(experiment, tmp_path, 7)
    network.blocked = lambda _, topic, __: topic.endswith("/peer/1")
    network.run()
    summary = Run(tmp_path, experiment).summary
    if on_death == "fail":
        assert "waiting for user 1." in summary["reason"]
    else:
        assert summary["complete"]
        assert [gone["user"] for gone in summary["departures"]] == [1]


def test_a_dead_channel_model_is_named(tmp_path):
    experiment = experiment_of("network2", SMALL)
    network = played_until(experiment, tmp_path, 7)
    network.kill("channel")
    network.run()
    assert "channel model" in Run(tmp_path, experiment).summary["reason"]
    assert network.now < 14


@pytest.mark.parametrize("pacing", [{}, {"pacing.round_ms": 500}])
@pytest.mark.parametrize("seconds", [12, 13, 14, 15, 16, 60])
def test_a_stuck_broker_is_blamed_and_no_user_counts_as_dead(tmp_path, seconds, pacing):
    experiment = experiment_of("lattice", SMALL | {"on_death": "leave"} | pacing)
    network = played_until(experiment, tmp_path, 7)
    network.pause([BROKER], seconds)
    network.run()
    summary = Run(tmp_path, experiment).summary
    assert not summary["departures"]
    assert summary["reason"].startswith("The broker") if not summary["complete"] else seconds < 14


def test_an_agent_that_answers_every_repeat_with_an_old_round_is_named(tmp_path):
    experiment = experiment_of("lattice", SMALL)
    network = played_until(experiment, tmp_path, 7)
    stuck = network.roles["4"]
    stuck._hear_outcome = lambda _: stuck._resend()
    network.run()
    assert "waiting for user 4." in Run(tmp_path, experiment).summary["reason"]
    assert network.now < 15


def test_everyone_gives_up_after_patience_without_the_coordinator(tmp_path):
    network = played_until(experiment_of("network2", SMALL), tmp_path, 7)
    del network.roles["coordinator"]
    died = network.now
    network.run()
    assert network.now <= died + 15
    assert all("coordinator" in network.ended[name].failure for name in ("channel", *"012345"))


def test_the_channel_model_pauses_while_the_coordinator_writes_nothing(tmp_path):
    experiment = experiment_of("network2", {"rounds": 2500, "groups.0.count": 1, "patience": 1000})
    network = played_until(experiment, tmp_path, 1, jitter=0.05)
    network.blocked = lambda _, topic, __: topic.endswith("/batch")
    network.run(until=lambda: network.now > 100)
    assert network.roles["channel"].medium.round < 500
    network.blocked, network.jitter = lambda *_: False, 0
    network.run()
    assert Run(tmp_path, experiment).summary["digest"] == digest_of(experiment)


def test_a_run_that_never_fills_names_who_is_missing(tmp_path):
    experiment = experiment_of("network2", SMALL)
    network = Network(experiment, tmp_path)
    network.blocked = lambda receiver, *_: receiver == "lobby-6"
    network.run()
    assert "still lacked user 5." in Run(tmp_path, experiment).summary["reason"]


def test_under_pacing_a_late_agent_keeps_its_band_and_the_miss_is_recorded(tmp_path):
    experiment = experiment_of("lattice", SMALL | {"groups.0.rule": "exponential", "pacing.round_ms": 10})
    network = played_until(experiment, tmp_path, 7)
    began = network.now - 0.07
    network.blocked = lambda receiver, *_: receiver == "2" and network.roles["channel"].medium.round < 12
    network.run(until=lambda: network.roles["channel"].medium.finished)
    assert network.now - began == pytest.approx(0.3)
    network.blocked = lambda *_: False
    network.run()
    run = Run(tmp_path, experiment)
    late = run.rounds[run.rounds["late"]]
    assert (set(late["user"]), list(late["round"])) == ({2}, [7, 8, 9, 10, 11])
    assert run.rounds.query("user == 2 and 6 <= round <= 11")["band"].nunique() == 1
    assert run.summary["missed_share"] == pytest.approx(5 / 180)
