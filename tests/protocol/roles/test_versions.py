"""A run records what each role ran on, and says when they differ."""

import json
import platform
import subprocess
import sys
from importlib.metadata import version

import pytest

from bandshare.cli.run import conclude
from bandshare.results.runs.run import Run
from bandshare_experiment.store.record import MOST_KINDS_OF_AGENT, Record
from bandshare_protocol.versions import RELEASE
from tests.playing import experiment_of
from tests.protocol.roles.network import Network

HERE = {"bandshare": RELEASE, "python": platform.python_version(), "numpy": version("numpy")}


def played(folder, reports):
    """`reports` holds what some members say of their versions, in place of the truth."""
    experiment = experiment_of("network2", {"rounds": 3, "groups.0.count": 4})
    network = Network(experiment, folder)
    network.coordinator.record.versions = dict.fromkeys(HERE, "the launcher's")
    claims, receive = {network.topics.status(name): said for name, said in reports.items()}, network.coordinator.receive

    def receive_claim(topic, payload, now):
        if topic in claims:
            payload = json.dumps(json.loads(payload) | {"versions": claims[topic]}).encode()
        return receive(topic, payload, now)

    network.coordinator.receive = receive_claim
    network.run()
    return Run(folder, experiment)


def test_roles_that_agree_are_recorded_once_each(tmp_path):
    summary = played(tmp_path, {}).summary
    assert (summary["versions"], summary["version_differences"]) == (HERE, [])
    roles = [(entry["role"], entry["count"], entry["versions"]) for entry in summary["role_versions"]]
    assert roles == [("coordinator", 1, HERE), ("channel", 1, HERE), ("agent", 4, HERE)]


def test_the_summary_names_the_channel_models_versions_and_who_had_others(tmp_path, capsys):
    older = {"python": "3.9.1"}
    run = played(tmp_path, {"channel": HERE | {"numpy": "1.0"}, "0": {"c-agent": "2"}, "1": older, "2": {}, "3": older})
    assert run.summary["versions"] == HERE | {"numpy": "1.0"}
    differences = [f"the coordinator: numpy {HERE['numpy']}", "user 1 and 1 more: python 3.9.1"]
    assert run.summary["version_differences"] == differences
    conclude(run, as_json=False)
    assert "; ".join(differences) in capsys.readouterr().out


@pytest.mark.parametrize(
    "unfit", [None, "1.0", {"a": 1}, {"a": "9" * 41}, {"a": "\x1b[2J"}, {"<b>": "1"}, dict.fromkeys("abcdefghi", "1")]
)
def test_a_seat_with_unfit_versions_or_none_plays_and_is_recorded_without(tmp_path, unfit):
    summary = played(tmp_path, {"2": unfit}).summary
    assert summary["complete"]
    assert (summary["role_versions"][-1]["first_user"], summary["role_versions"][-1]["versions"]) == (2, {})


def test_many_different_agents_do_not_swell_the_record():
    record = Record(name="", versions=HERE, engine="services", users=1000, planned_rounds=1)
    record.note_versions(0, HERE, {user: {"build": str(user)} for user in range(1000)})
    agents = [entry for entry in record.role_versions if entry.role == "agent"]
    assert (len(agents), sum(entry.count for entry in agents)) == (MOST_KINDS_OF_AGENT + 1, 1000)


def test_a_resumed_run_keeps_the_versions_of_its_earlier_rounds():
    record = Record(name="", versions=HERE | {"numpy": "1.0"}, engine="memory", users=1, planned_rounds=9, rounds=5)
    record.reopen()
    record.note_versions(5, HERE, {0: HERE})
    assert (record.versions, record.version_differences()) == (HERE, ["the run from round 0: numpy 1.0"])


def test_an_agent_finds_its_versions_without_loading_numpy_or_package_metadata():
    code = (
        "import sys; from bandshare_protocol.versions import loaded_versions as v; "
        "print(*v(), *{'numpy', 'importlib.metadata'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "bandshare python\n"
