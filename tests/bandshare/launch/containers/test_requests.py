"""What SCENARIO, AGENTS and SET mean. These need no Docker."""

import re
import shlex

import pytest

from bandshare.launch.containers.compose_request import USUAL_AGENTS, USUAL_SCENARIO, Request, split_assignments
from bandshare_protocol.errors import InputError
from bandshare_protocol.versions import RELEASE
from tests import ROOT


@pytest.mark.parametrize(
    "assignments",
    [
        [],
        ["spectrum.availability=[0.2, 0.4, 0.6, 0.9]"],
        ["rounds = 5", "seed=2"],
        ["groups.0.epsilon={ start = 0.5, power = 1 }", "seed=2"],
        ['topology.path="a b=[c.csv"', "topology.kind='file'"],
        ["topology.path=Ann's links.csv", "seed=2"],
        ['groups.0.note = "x=1"', 'groups=[{rule = "lastra", count = 2}]'],
    ],
)
@pytest.mark.parametrize("separator", [" ", "; ", ";", ", ", "\n"])
def test_set_holds_several_assignments(assignments, separator):
    assert split_assignments(separator.join(assignments)) == assignments


def test_an_assignment_may_be_quoted_as_in_a_shell():
    assert split_assignments("""seed=2 'spectrum.availability=[0.2, 0.4]' "rounds=5" """) == [
        "seed=2",
        "spectrum.availability=[0.2, 0.4]",
        "rounds=5",
    ]


def test_agents_resizes_one_group_on_a_generated_topology():
    assert [Request(name, "20").experiment().users for name in ("network1", "graphical", "lattice")] == [20] * 3


@pytest.mark.parametrize(
    ("asked", "users"),
    [
        (Request("graphical"), 100),
        (Request("network2"), 10),
        (Request("cheater", "20"), 100),
        (Request(assignments="groups.0.count=7 payoff.mac='aloha'"), 7),
        (Request(agents="20", assignments="groups.0.count=7"), 7),
        (Request("my links.toml", "20"), 3),
    ],
)
def test_any_other_mismatch_is_refused_with_the_command_that_works(asked, users, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "links.csv").write_text("source,target\na,b\nb,c\n")
    (tmp_path / "my links.toml").write_text(
        'spectrum.availability = [0.5]\ntopology = {kind = "file", path = "links.csv"}\ngroups = [{rule = "lastra"}]'
    )
    with pytest.raises(InputError) as refusal:
        asked.experiment()
    *words, _, _, _ = shlex.split(str(refusal.value).splitlines()[-1])
    given = dict(word.split("=", 1) for word in words)
    assert Request(given.get("SCENARIO", "network1"), given["AGENTS"], given.get("SET", "")).experiment().users == users


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        (Request(agents="0"), "AGENTS: '0'"),
        (Request(agents="1001"), "limit of 1,000"),
        (Request(assignments="rounds"), "SET: 'rounds' is not KEY=VALUE"),
        (Request(assignments="spectrum.availability=[0.2 seed=2"), "Close its brackets"),
        (Request(assignments="groups=[{rule='external', count=50}]"), "agents that you start yourself"),
        (Request("../mine.toml"), "only the folder of docker-compose.yml"),
    ],
)
def test_a_bad_request_is_named(asked, message):
    with pytest.raises(InputError, match=message):
        asked.experiment()


def test_the_container_files_agree_with_the_package():
    files = {name: (ROOT / name).read_text() for name in ("Dockerfile", "docker-compose.yml", "docker-stack.yml")}
    for text in files.values():
        assert set(re.findall(r"(?:bandshare:|image\.version=)([\d.]+)", text)) == {RELEASE}
    assert f"${{SCENARIO:-{USUAL_SCENARIO}}}" in files["docker-compose.yml"]
    assert f"${{AGENTS:-{USUAL_AGENTS}}}" in files["docker-compose.yml"]
