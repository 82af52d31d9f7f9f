"""A device that has only the agent, installed as docs/testbed.md says."""

import re
import shutil
import subprocess
import sys

import pytest

from tests import ROOT
from tests.lab import ended
from tests.playing import digest_of
from tests.protocol.user_code.trained import SMALL, write_trained


def test_the_agents_pins_are_those_that_are_tested():
    _, *pins = (ROOT / "agent-requirements.txt").read_text().splitlines()
    assert pins
    assert set(pins) <= set((ROOT / "constraints.txt").read_text().splitlines())


@pytest.mark.installs
@pytest.mark.timeout(600)
def test_a_small_install_plays_a_seat_on_either_link_and_names_what_else_to_install(lab, tmp_path):
    device = tmp_path / "device"
    subprocess.run([sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", device, ROOT], check=True)
    shutil.copy(ROOT / "agent-requirements.txt", device)
    (documented,) = re.findall(r"'python3 (-m venv .*)'", (ROOT / "docs/testbed.md").read_text())
    subprocess.run(f"{sys.executable} {documented}", shell=True, cwd=device, check=True)
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "empty"], check=True)  # it holds pip
    whole, empty = (
        sum(file.lstat().st_size for file in venv.rglob("*")) for venv in (device / "venv", tmp_path / "empty")
    )
    print(f"The agent takes {(whole - empty) / 1e6:.1f} MB, and its whole virtual environment {whole / 1e6:.1f} MB.")
    assert 0 < whole - empty < 20e6

    command = device / "venv/bin/bandshare"
    lab.prepare(SMALL | {"groups": [{"count": 2, "rule": write_trained(tmp_path / "rule", 0.5)}]})
    coordinator = lab.services()
    agents = [
        lab.popen(command, "agent", "--link", link, cwd=device, env=lab.env, stderr=subprocess.PIPE, text=True)
        for link in ("aiomqtt", "direct")
    ]
    for process in (*agents, coordinator):
        ended(process)
    assert lab.summary()["digest"] == digest_of(lab.experiment)

    for other in ([], ["--help"], ["run", "network1"], ["broker"], ["coordinator"], ["channel"]):
        refused = subprocess.run([command, *other], cwd=device, capture_output=True, text=True)
        assert (refused.returncode, len(refused.stderr.splitlines())) == (2, 1)
        assert "pip install" in refused.stderr
