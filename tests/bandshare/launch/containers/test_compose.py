import json
import signal
import urllib.request
from contextlib import suppress

import pytest

import bandshare
from bandshare.launch.brokers import free_port
from tests.bandshare.launch.containers.engine import (
    ENDLESS,
    NEEDS_DOCKER,
    USER,
    docker,
    documented,
    in_memory,
    inspect,
    install_rule,
    last_summary,
    wait_for,
    wait_for_rounds,
    write_native,
)
from tests.policies import save_random_policy
from tests.protocol.user_code.trained import write_trained

pytestmark = NEEDS_DOCKER

OWN_SCENARIO = """
rounds = 20
recording = { path = "busy.csv" }
topology = { kind = "file", path = "my links.csv" }
groups = [{ rule = "policy.py:Policy", count = 1 }, { rule = "native.py:Native", count = 1 }, { rule = "mine" }]
"""
BROKEN_RULE = """
from bandshare import Rule

class Broken(Rule):
    def choose(self, seen):
        return 1 // (seen.round < 5)
"""
POLICY_SCENARIO = """
rounds = 20
spectrum.availability = [0.3, 0.5, 0.8]
groups = [{ rule = "policy", network = "talk.onnx", count = 3 }]
"""


def test_a_bare_up_plays_network1_and_a_second_needs_no_cleaning(any_compose):
    project = any_compose
    output = project.up()
    summary, (folder,) = last_summary(project.runs), project.runs.iterdir()
    assert (summary["complete"], summary["isolation"], summary["digest"]) == (True, True, in_memory("network1"))
    assert [container["State"]["ExitCode"] for container in project.containers()] == [0] * 54
    assert {(path.stat().st_uid, path.stat().st_gid) for path in (project.runs, *project.runs.rglob("*"))} == {USER}
    said = [line for line in output.splitlines() if " | " in line]
    assert not [line for line in said if not line.lstrip("\x1b[K").startswith(("prepare", "coordinator"))]
    assert f"Files: runs/{folder.name} " in [line for line in output.splitlines() if line][-2]

    assignments = 'spectrum.availability=[0.2, 0.4, 0.6, 0.9] rounds = 30; groups.0.announce={ on = "change" }'
    project.up(SCENARIO="graphical", AGENTS="4", SET=f"{assignments} topology.side=2")
    settings = {"spectrum.availability": [0.2, 0.4, 0.6, 0.9], "rounds": 30, "groups.0.announce": {"on": "change"}}
    settings |= {"topology.side": 2, "groups.0.count": 4}
    assert last_summary(project.runs)["digest"] == in_memory("graphical", settings)
    assert len(project.containers("agent")) == 4


def test_graphical_has_the_digest_of_memory(project):
    project.up(SCENARIO="graphical", AGENTS="100")
    assert last_summary(project.runs)["digest"] == in_memory("graphical")


def test_office_has_the_digest_of_memory(project):
    project.up(SCENARIO="office", AGENTS="4", SET="rounds=30 topology.side=40")
    summary, settings = last_summary(project.runs), {"rounds": 30, "topology.side": 40, "groups.0.count": 4}
    assert (summary["complete"], summary["digest"]) == (True, in_memory("office", settings))


def test_a_bad_scenario_ends_up_with_its_message(any_compose):
    output = any_compose.up(AGENTS="2", SET="spectrum.slotz=5")
    assert output.count("spectrum.slotz: unknown key") == 1
    assert "Traceback" not in output
    assert not list(any_compose.runs.iterdir())


def test_the_documented_command_gives_the_runs_exit_status(any_compose):
    """In one project, so that an earlier run's containers are there to mislead it."""
    project = any_compose
    (project.folder / "broken.py").write_text(BROKEN_RULE)
    for assignments, succeeds, said in (
        ("rounds=20", True, "Files: runs/"),
        ("spectrum.slotz=5", False, "spectrum.slotz: unknown key"),
        ('groups=[{rule="broken.py:Broken", count=2}]', False, "ZeroDivisionError"),
        ("rounds=20", True, "Files: runs/"),
    ):
        script = project.start_script(documented("docker wait"), AGENTS="2", SET=assignments)
        assert said in project.output()
        assert (script.returncode == 0) == succeeds
    summaries = [json.loads(path.read_bytes()) for path in sorted(project.runs.glob("*/summary.json"))]
    assert [summary["complete"] for summary in summaries] == [True, False, True]


def test_own_rules_and_files_need_no_rebuild_and_can_be_played_again(project, monkeypatch):
    folder = project.folder / "my work"
    folder.mkdir()
    (folder / "mine.toml").write_text(OWN_SCENARIO)
    (folder / "my links.csv").write_text("source,target\na,b\nb,c\n")
    (folder / "busy.csv").write_text("one,two\n" + "busy,free\nfree,free\nfree,busy\n" * 10)
    write_trained(folder, 0.5)
    write_native(folder)
    install_rule(project.folder / "packages")
    monkeypatch.syspath_prepend(project.folder / "packages")
    for runs in (1, 2):
        output = project.up(SCENARIO="my work/mine.toml", AGENTS="3")
        assert len(list(project.runs.glob("*/summary.json"))) == runs, output
        assert last_summary(project.runs)["digest"] == in_memory(folder / "mine.toml")


def test_a_policy_that_talks_plays_as_in_memory(project):
    (folder := project.folder / "trained").mkdir()
    scenario = folder / "talk.toml"
    scenario.write_text(POLICY_SCENARIO)
    learners = {"groups": [{"rule": "external", "count": 3}]}
    env = bandshare.parallel_env(scenario, learners, observe=["throughput", "user", "heard"], messages=4)
    save_random_policy(env, folder / "talk.onnx")
    output = project.up(SCENARIO="trained/talk.toml", AGENTS="3")
    assert last_summary(project.runs)["digest"] == in_memory(scenario), output
    assert last_summary(project.runs)["messages"]["peer"]["publishes"] == 3 * 20


def test_roles_are_confined_and_small_until_ctrl_c_ends_them(any_compose):
    project = any_compose
    up = project.start(AGENTS="3", SET=ENDLESS)
    wait_for_rounds(project.runs)
    for role in ("broker", "coordinator", "channel", "agent"):
        container = project.containers(role)[0]
        users = {int(line.split()[0]) for line in docker("top", container["Id"], "-o", "uid,pid").splitlines()[1:]}
        assert users == {USER[0] if role == "coordinator" else 10001}
        mounts = {mount["Destination"] for mount in container["Mounts"]} - {"/common"}
        assert mounts == {f"/credentials/{role}", *(["/runs", "/owner"] if role == "coordinator" else [])}
        assert not container["HostConfig"]["PortBindings"]
        assert [network["Internal"] for network in inspect(*container["NetworkSettings"]["Networks"])] == [True]
    status = docker("exec", project.containers("agent")[0]["Id"], "grep", "RssAnon", "/proc/1/status")
    assert 0 < int(status.split()[1]) * 1024 <= 30e6

    up.send_signal(signal.SIGINT)
    project.output()
    summary = last_summary(project.runs)
    assert (summary["complete"], summary["reason"]) == (False, "The run was interrupted.")
    assert summary["rounds"] > 0


@pytest.mark.parametrize(
    ("service", "cause"),
    [("agent", "waiting for user"), ("channel", "channel model"), ("broker", "broker"), ("coordinator", "coordinator")],
)
def test_a_killed_container_ends_everything_with_the_cause(project, service, cause):
    project.start(AGENTS="2", SET=f"{ENDLESS} patience=4")
    wait_for_rounds(project.runs)
    docker("kill", project.containers(service)[0]["Id"])
    complaints = [line.partition("bandshare: ")[2] for line in project.output().splitlines() if "bandshare: " in line]
    assert cause in complaints[-1]
    assert len(complaints) <= 3  # none from the agents


def test_too_few_containers_are_refused_with_the_command_that_works(project):
    assert "AGENTS=2 docker compose up" in project.up("--scale", "agent=2")


def test_the_live_page_is_on_loopback_and_ends_by_itself(project):
    port = free_port()
    project.start("--profile", "watch", "up", AGENTS="2", SET="rounds=50", WATCH_PORT=str(port), WATCH_SECONDS="5")

    def page():
        with suppress(OSError):
            return urllib.request.urlopen(f"http://127.0.0.1:{port}/", timeout=10).read()

    assert b"<html" in wait_for(page)
    (watch,) = project.containers("watch")
    assert [bound["HostIp"] for ports in watch["HostConfig"]["PortBindings"].values() for bound in ports] == [
        "127.0.0.1"
    ]
    assert not any(mount["RW"] or "credentials" in mount["Destination"] for mount in watch["Mounts"])
    project.output()
    assert last_summary(project.runs)["complete"]
    assert project.containers("watch")[0]["State"]["ExitCode"] == 0
