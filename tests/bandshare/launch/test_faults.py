"""Faults in real processes. Each ends in the undisturbed digest, or in an error that names its cause."""

import json
import os
import signal
import subprocess
import time
import tomllib
from contextlib import ExitStack, contextmanager

import pytest
import tomli_w

import bandshare
from bandshare.launch.brokers import find_mosquitto, free_port, is_listening
from bandshare_protocol.links.endpoint import Endpoint
from bandshare_protocol.roles.runner import connect, new_client_id
from bandshare_protocol.wire.topics import Topics
from tests.brokers import Lab, alive, cli, descendants, needs_mosquitto, recorded_rounds, started, wait_for
from tests.playing import digest_of, experiment_of
from tests.relay import Relay

pytestmark = needs_mosquitto

# Nobody gets past round 20 until the test has made its fault and opened the gate.
GATED = """
import os, time
from bandshare_agents.rules.exponential import Exponential

class Gated(Exponential):
    def choose(self, seen):
        if seen.round >= 20 and not os.path.exists({gate!r}):
            time.sleep(0.05)
        return super().choose(seen)
"""
ROUNDS = 1500


class World:
    def __init__(self, folder):
        self.gate, self.out, self.file = folder / "gate", folder / "run", folder / "gated.toml"
        (folder / "gated.py").write_text(GATED.format(gate=str(self.gate)))
        self.file.write_text(
            f"rounds = {ROUNDS}\npatience = 60\nspectrum.availability = [0.3, 0.5, 0.8]\n"
            'peer_links = { loss = 0.1, delay = 2 }\n[[groups]]\ncount = 4\nrule = "gated.py:Gated"\ngamma = 0.001\n'
        )

    def undisturbed(self, rounds=ROUNDS):
        self.gate.touch()
        return digest_of(experiment_of(self.file, {"rounds": rounds}))

    @contextmanager
    def launched(self, *arguments):
        with started("run", self.file, "--out", self.out, *arguments) as launcher:
            wait_for(lambda: recorded_rounds(self.out) >= 20)
            yield launcher, {process.name(): process for process in descendants(launcher)}

    @contextmanager
    def in_a_lab(self, link="direct"):
        with Lab(experiment_of(self.file), self.out.parent) as lab, Relay(lab.port) as relay:
            lab.relay = relay
            # The broker starts last, to show that the order does not matter.
            lab.members = [lab.role(name, "--link", link, url=relay.url) for name in ["agent"] * 4 + ["channel"]]
            coordinator = lab.role("coordinator", url=relay.url)
            lab.first_broker = lab.broker()
            wait_for(lambda: recorded_rounds(self.out) >= 20)
            yield lab
            self.gate.touch()
            assert coordinator.wait() == 0, coordinator.stderr.read()
        assert lab.summary()["digest"] == self.undisturbed()


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


@pytest.mark.parametrize(
    ("victim", "how", "cause"),
    [
        ("launcher", signal.SIGINT, "The run was interrupted."),
        ("agent-2", signal.SIGKILL, "The agent of user 2 was killed by SIGKILL"),
        ("channel", signal.SIGKILL, "The channel model was killed by SIGKILL"),
        ("coordinator", signal.SIGKILL, "The coordinator was killed by SIGKILL"),
        ("mosquitto", signal.SIGKILL, "Mosquitto, was killed by SIGKILL"),
        ("broker", signal.SIGKILL, "The broker was killed by SIGKILL"),
    ],
)
def test_any_death_ends_the_run_with_its_cause_and_keeps_the_finished_rounds(world, victim, how, cause):
    with world.launched() as (launcher, family):
        os.kill(launcher.pid if victim == "launcher" else family[victim].pid, how)
        _, errors = launcher.communicate(timeout=45)  # well short of `patience`
    assert (launcher.returncode, alive(family.values())) == (1, [])
    assert cause in errors
    assert "Traceback" not in errors
    summary = bandshare.load(world.out).summary
    assert not summary["complete"]
    assert cause in summary["reason"]
    assert summary["digest"] == world.undisturbed(summary["rounds"])


@pytest.mark.parametrize("on", ["processes", "memory"])
def test_a_killed_launcher_leaves_no_orphan_and_its_run_resumes(world, on):
    with world.launched("--on", on) as (launcher, family):
        assert "being written" in cli("run", "--resume", world.out).stderr
        launcher.kill()
        wait_for(lambda: not alive(family.values()))
    kept = bandshare.load(world.out).summary
    assert not kept["complete"]
    assert kept["digest"] == world.undisturbed(kept["rounds"])
    summary = json.loads(cli("run", "--resume", world.out, "--json").stdout)
    assert (summary["complete"], summary["engine"], summary["resumed_at"]) == (True, on, [kept["rounds"]])
    assert summary["digest"] == world.undisturbed()
    assert summary["messages"]["peer"]["publishes"] == 4 * ROUNDS


def test_a_run_whose_scenario_was_edited_is_not_resumed(world):
    with world.launched("--on", "memory") as (launcher, _):
        launcher.kill()
    world.gate.touch()
    saved = world.out / "scenario.toml"
    saved.write_text(saved.read_text().replace("seed = 1", "seed = 2"))
    with pytest.raises(bandshare.InputError, match="no longer gives the recorded rounds"):
        bandshare.resume(world.out)


def test_a_scenario_may_take_a_death_as_leaving(world):
    with world.launched("--set", "on_death=leave", "--set", "patience=4") as (launcher, family):
        family["agent-3"].kill()
        world.gate.touch()
        assert "user 3 in round" in launcher.communicate()[0]
    run = bandshare.load(world.out)
    (gone,) = run.summary["departures"]
    assert run.summary["complete"]
    assert run.rounds.query("user == 3")["round"].max() == gone["round"] - 1


@pytest.mark.parametrize("link", ["direct", "aiomqtt"])
def test_a_restarted_broker_cut_connections_and_a_paused_agent_change_nothing(world, link):
    def goes_on():
        before = recorded_rounds(world.out)
        wait_for(lambda: recorded_rounds(world.out) > before + 8)

    first_seen = {}

    def stands_still():
        return time.monotonic() - first_seen.setdefault(recorded_rounds(world.out), time.monotonic()) > 2

    with world.in_a_lab(link) as lab:
        lab.first_broker.kill()
        wait_for(lambda: not is_listening(Endpoint(lab.url)))
        lab.broker()
        goes_on()
        lab.relay.cut()
        goes_on()
        lab.members[0].send_signal(signal.SIGSTOP)
        wait_for(stands_still, seconds=30)  # the record may lag by many rounds
        assert recorded_rounds(world.out) < ROUNDS
        lab.members[0].send_signal(signal.SIGCONT)
    assert lab.summary()["messages"]["medium"]["resends"] > 0


def test_a_seat_that_floods_all_its_topics_harms_nobody(world):
    with Lab(experiment_of(world.file), world.out.parent) as lab:
        lab.broker()
        roles = [lab.role(name, "--link", "direct") for name in ["coordinator", "channel"] + ["agent"] * 4]
        wait_for(lambda: recorded_rounds(world.out) >= 20)
        client, topics = new_client_id(), Topics(lab.roles["1"].run)
        link = connect(Endpoint(lab.url, "direct"), lab.roles["1"].login, client)
        own = topics.transmission(1), topics.announcement(1), topics.status(1), topics.join(client)
        for _ in range(50):
            link.send([(topic, b"junk", 0) for topic in own] * 1000)
        link.close(cleanly=True)
        world.gate.touch()
        assert roles[0].wait() == 0, roles[0].stderr.read()
    assert lab.summary()["digest"] == world.undisturbed()
    assert lab.summary()["dropped"]["malformed"] >= 4 * 50_000


def test_two_runs_on_one_open_broker_do_not_meet_and_say_that_nothing_was_enforced(tmp_path):
    port = free_port()
    with ExitStack() as stack:
        broker = stack.enter_context(subprocess.Popen([find_mosquitto(), "-p", str(port)], stderr=subprocess.DEVNULL))
        stack.callback(broker.kill)
        url = f"mqtt://127.0.0.1:{port}"
        wait_for(lambda: is_listening(Endpoint(url)))
        options = "--broker", url, "--json", "--rounds", 40, "--set", "groups.0.count=4", "--set", "patience=60"
        runs = [
            stack.enter_context(started("run", "lattice", *options, "--seed", seed, cwd=tmp_path)) for seed in (1, 2)
        ]
        summaries = [json.loads(run.communicate()[0]) for run in runs]
    for seed, summary in enumerate(summaries, 1):
        assert summary["digest"] == digest_of(
            experiment_of("lattice", {"rounds": 40, "groups.0.count": 4, "seed": seed})
        )
        assert summary["isolation"] is False


@pytest.mark.parametrize("on", ["processes", "memory"])
def test_a_rules_exception_reaches_the_user_with_its_traceback_user_and_round(tmp_path, on):
    (tmp_path / "bad.py").write_text(
        "from bandshare import Rule\nclass Bad(Rule):\n    def choose(self, seen):\n"
        "        return 0 // ((self.user, seen.round) != (2, 7))\n"
    )
    result = cli("run", "network2", "--on", on, "--set", "groups.0.rule=bad.py:Bad", "--out", "run", cwd=tmp_path)
    assert result.returncode == 1
    for part in ("failed for user 2 in round 7", 'bad.py", line 4, in choose', "ZeroDivisionError", "Mend the rule"):
        assert part in result.stderr
    assert result.stdout == ""
    assert bandshare.load(tmp_path / "run").summary["rounds"] == 8


@pytest.mark.parametrize("as_json", [False, True])
def test_a_coordinator_whose_run_failed_shows_the_error_and_a_summary_only_as_json(tmp_path, as_json):
    with Lab(experiment_of("network2"), tmp_path) as lab:
        coordinator = lab.role("coordinator", "--wait", 0.1, *["--json"] * as_json)
        output, errors = coordinator.communicate()
    assert coordinator.returncode == 1
    assert "The run did not start" in errors
    assert json.loads(output) == lab.summary() if as_json else output == ""


def test_a_pause_of_every_process_for_nearly_patience_changes_nothing(world):
    with world.launched("--set", "patience=2", "--json") as (launcher, family):
        for process in family.values():
            process.suspend()
        time.sleep(1.95)
        world.gate.touch()
        for process in family.values():
            process.resume()
        output, errors = launcher.communicate()
    assert launcher.returncode == 0, errors
    assert json.loads(output)["digest"] == world.undisturbed()


@pytest.mark.parametrize("on", ["processes", "memory"])
def test_a_full_disk_is_a_clear_error_and_the_folder_opens(tmp_path, on):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=100k", "tmpfs", tmp_path], check=False).returncode:
        pytest.skip("only root can make a small disk")
    try:
        settings = "--rounds", 100_000_000, "--set", "groups.0.count=3"
        result = cli("run", "network2", "--on", on, *settings, "--out", tmp_path / "run")
        assert result.returncode == 1
        assert "No space left on device" in result.stderr
        assert "Traceback" not in result.stderr
        assert not bandshare.load(tmp_path / "run").summary["complete"]
    finally:
        subprocess.run(["umount", tmp_path], check=True)


def test_a_run_resumes_across_users_who_left_died_or_are_yet_to_join(world):
    # At the kill, the leaver's last announcements are still on their way.
    groups = [
        {"rule": "gated.py:Gated", "count": 3, "gamma": 0.001},
        {"rule": "exponential", "count": 1, "leave": 19},
        {"rule": "anneal", "count": 1, "join": 300},
    ]
    table = tomllib.loads(world.file.read_text()) | {"groups": groups, "rounds": 400, "peer_links": {"delay": 150}}
    world.file.write_text(tomli_w.dumps(table | {"on_death": "leave", "patience": 4}))
    with world.launched() as (launcher, family):
        family["agent-0"].kill()
        wait_for(lambda: json.loads((world.out / "record.json").read_text())["departures"])
        launcher.send_signal(signal.SIGINT)
        launcher.wait()
    world.gate.touch()
    summary = bandshare.resume(world.out).summary
    (gone,) = summary["departures"]
    assert "stale" not in summary["dropped"]
    as_planned = [groups[0] | {"count": 1, "leave": gone["round"]}, groups[0] | {"count": 2}, *groups[1:]]
    assert summary["digest"] == digest_of(experiment_of(world.file, {"groups": as_planned}))
