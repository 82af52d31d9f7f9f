"""A run outlasts any pause that is shorter than `patience`, and any slowness while it makes progress."""

import pytest

from bandshare.launch.brokers.main import Supervisor
from bandshare.results.runs.run import Run
from bandshare_protocol.wire.messages import Join
from tests.playing import digest_of, experiment_of
from tests.protocol.roles.network import BROKER, Network, SlowNetwork, played_until

SMALL = {"rounds": 12, "groups.0.count": 3}
EVERYONE = [BROKER, "supervisor", "coordinator", "channel", *"012"]


def just_before_a_beat(experiment, folder):
    """The worst moment for a pause, as everyone has then been without a beat for the longest."""
    network = Network(experiment, folder)
    network.start("supervisor", Supervisor(network.topics, False, 120, network.now))
    network.run(until=lambda: "channel" in network.roles and network.roles["channel"].medium.round == 3)
    moment = network.coordinator.beat_due - 0.01
    if not experiment.world.pacing:
        network.pause(["channel"], moment - network.now)  # or the run would be over by then
    network.run_to(moment)
    return network


def assert_undisturbed(network, folder):
    summary = Run(folder, network.experiment).summary
    assert (summary["reason"], summary["departures"]) == (None, [])
    assert {name: role.failure for name, role in network.ended.items() if role.failure} == {}
    if not network.experiment.world.pacing:
        assert summary["digest"] == digest_of(network.experiment)


@pytest.mark.parametrize("paced", [False, True])
@pytest.mark.parametrize("patience", [0.5, 10, 60])
@pytest.mark.parametrize("paused", [*([name] for name in EVERYONE[:5]), EVERYONE], ids="+".join)
def test_a_pause_just_short_of_patience_is_survived(tmp_path, paused, patience, paced):
    pacing = {"pacing.round_ms": 1000 * patience / 8} if paced else {}
    network = just_before_a_beat(experiment_of("lattice", SMALL | {"patience": patience} | pacing), tmp_path)
    network.pause(paused, 0.999 * patience)
    network.run()
    assert_undisturbed(network, tmp_path)


@pytest.mark.parametrize("patience", [0.5, 10, 60])
def test_a_broker_that_loses_everything_for_just_short_of_patience_is_survived(tmp_path, patience):
    network = just_before_a_beat(experiment_of("lattice", SMALL | {"patience": patience}), tmp_path)
    back = network.now + 0.999 * patience + 0.5  # the longest wait between attempts to connect
    network.blocked = lambda *_: True
    network.run_to(back)
    network.blocked = lambda receiver, *_: receiver != "coordinator"  # it is back first, so its beat is missed
    network.publish(network.coordinator.connected(network.now))
    network.run_to(back + 0.01)
    network.blocked = lambda *_: False
    for name in ("channel", *"012"):
        network.publish(network.roles[name].connected(network.now))
    network.run()
    assert_undisturbed(network, tmp_path)


def test_a_machine_that_slept_for_an_hour_plays_on(tmp_path):
    network = just_before_a_beat(experiment_of("lattice", SMALL), tmp_path)
    network.pause(EVERYONE, 3600)
    network.run()
    assert_undisturbed(network, tmp_path)


def test_a_foreign_agent_is_told_a_patience_that_covers_the_gaps_between_beats(tmp_path):
    network = Network(experiment_of("network2", {"groups.0": {"rule": "external", "count": 1}}), tmp_path)
    join = Join(version=1, token=network.plan.roles["0"].token).encode()
    ((_, answer, _),) = network.coordinator.receive(network.topics.join("c"), join, 0)
    assert b'"patience":15.0' in answer


@pytest.fixture
def dense(monkeypatch):
    """24 users, whose round costs the broker 18 s. The signs of life are scaled down with it."""
    monkeypatch.setattr("bandshare_channel.role.service.DELIVERIES_BETWEEN_SIGNS", 50)
    settings = {"rounds": 4, "groups.0": {"rule": "exponential", "count": 24}, "topology": {"kind": "complete"}}
    return experiment_of("lattice", settings)


def test_a_round_may_keep_the_broker_busy_for_longer_than_patience(tmp_path, dense):
    network = SlowNetwork(dense, tmp_path, delivery_seconds=0.03)
    network.run()
    assert_undisturbed(network, tmp_path)


def test_a_dense_world_allows_the_broker_time_for_a_rounds_announcements(tmp_path, dense, monkeypatch):
    monkeypatch.setattr("bandshare_coordinator.service.DELIVERIES_FOR_A_SECOND_OF_PATIENCE", 24)
    network = played_until(dense, tmp_path, 1)
    network.pause([BROKER], 10 + 24)
    network.run()
    assert_undisturbed(network, tmp_path)


def test_a_death_on_a_busy_broker_is_blamed_on_the_dead(tmp_path, dense):
    network = SlowNetwork(dense, tmp_path, delivery_seconds=0.03)
    network.run(until=lambda: "channel" in network.roles and network.roles["channel"].medium.round == 2)
    network.kill("9")
    network.run()
    assert "waiting for user 9." in Run(tmp_path, dense).summary["reason"]


def test_the_resends_after_a_pause_are_not_called_stale(tmp_path):
    experiment = experiment_of("lattice", {"rounds": 12, "groups.0.count": 9})
    network = played_until(experiment, tmp_path, 5)
    network.pause(["4"], 5)
    network.run()
    assert "stale" not in Run(tmp_path, experiment).summary["dropped"]
