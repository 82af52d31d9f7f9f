"""Windows is not tested. These take away what it lacks, and see that the rest works."""

import json
import os
import socket

import pytest

from bandshare_protocol.links import direct
from tests.brokers import Lab, cli, needs_mosquitto, someones_mosquitto
from tests.playing import digest_of, experiment_of
from tests.protocol.links.test_limited_brokers import linked
from tests.protocol.links.test_links import collect

LACKS = """
import os, sys
import subprocess, asyncio, filelock, psutil  # they choose their own ways by sys.platform
sys.modules.update(resource=None, fcntl=None)
for name in ("fork", "killpg", "O_NOFOLLOW", "sched_getaffinity", "nice"):
    delattr(os, name)

def symlink(*_, **__):
    raise OSError("A required privilege is not held by the client")

os.symlink = symlink
"""
LOGGING_RULE = """
from bandshare import Rule

class Diarist(Rule):
    def start(self):
        return 0

    def choose(self, seen):
        with open("diary.txt", "a") as diary:
            diary.write("x")
        return 0
"""


@pytest.fixture
def windows(tmp_path):
    """The environment of such a Python, whose output goes to a pipe in a western code page."""
    (site := tmp_path / "site").mkdir()
    (site / "sitecustomize.py").write_text(LACKS)
    return {"PYTHONPATH": str(site), "PYTHONIOENCODING": "cp1252"}


def test_a_run_in_memory_with_a_rule_that_writes_a_file(tmp_path, windows):
    (tmp_path / "diarist.py").write_text(LOGGING_RULE)
    groups = 'groups=[{ rule = "diarist.py:Diarist", count = 2 }]'
    played = cli("run", "network2", "--on", "memory", "--rounds", 6, "--set", groups, cwd=tmp_path, env=windows)
    assert played.returncode == 0, played.stderr
    assert (tmp_path / "diary.txt").read_text() == "x" * 2 * 5


def test_a_sweep(tmp_path, windows):
    swept = cli("sweep", "network2", "--runs", 2, "--rounds", 5, "--workers", 1, "--json", cwd=tmp_path, env=windows)
    assert swept.returncode == 0, swept.stderr
    assert json.loads(swept.stdout)


def test_letters_outside_the_code_page_are_printed(tmp_path, windows):
    prepared = cli("prepare", "network2", "--out", "Γ", cwd=tmp_path, env=windows)
    assert "Prepared \\u0393" in prepared.stdout, prepared.stderr


def test_the_usual_engine_advises_one_that_works(tmp_path, windows):
    refused = cli("run", "network2", cwd=tmp_path, env=windows)
    assert refused.returncode == 2
    assert "--on memory" in refused.stderr
    assert "docker" not in refused.stderr


@needs_mosquitto
def test_a_lone_agent_and_a_surplus_one(tmp_path, windows, monkeypatch):
    experiment = experiment_of("network2", {"rounds": 5, "groups.0.count": 1})
    with Lab(experiment, tmp_path) as lab:
        lab.broker()
        coordinator = lab.role("coordinator")
        with monkeypatch.context() as patch:
            patch.setattr(os, "environ", os.environ | windows)
            agents = [lab.role("agent"), lab.role("agent")]
        lab.role("channel")
        assert coordinator.wait(60) == 0
        said = sorted(agent.communicate(timeout=60)[1] for agent in agents)
        assert [agent.returncode for agent in agents] == [0, 0]
        assert said[0] == ""
        assert "This agent is not needed" in said[1]
        assert lab.summary()["digest"] == digest_of(experiment)


@needs_mosquitto
def test_the_direct_link_sets_no_time_out_of_the_sockets_own(tmp_path, monkeypatch):
    with someones_mosquitto(tmp_path) as (url, _):
        monkeypatch.setattr(direct.sys, "platform", "win32")
        link = linked(url, "direct", "a")
        monkeypatch.undo()
        assert not any(link.socket.getsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, 16))
        assert link.receive(direct.LONGEST_WAIT) == []
        link.send([("a", b"echo", 1)])
        assert collect(link, 1) == [("a", b"echo")]
        link.close(cleanly=True)
