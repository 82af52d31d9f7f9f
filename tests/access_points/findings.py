"""Plays a trial in the guest, and reads what it left behind."""

import json
import re
from typing import NamedTuple

import pytest

from tests.brokers import cli

BOOT_SECONDS = 900
"""By the host's clock, and only for a guest that hangs. A trial's own limits are in the guest's seconds."""


class Switch(NamedTuple):
    time: float
    frequency: int


def play(guest, folder, trial, **scenarios):
    """Each scenario is prepared in a folder with its name."""
    for name, text in scenarios.items():
        setup = folder / name
        setup.mkdir(exist_ok=True)
        (setup / "scenario.toml").write_text(text)
        prepared = cli("prepare", "scenario.toml", "--out", "run", cwd=setup)
        assert prepared.returncode == 0, prepared.stderr
    command = ["env", "PYTHONPATH=/trials", "/venv/bin/python", "-m", "tests.access_points.inside", trial]
    console = guest.run(command, folder, BOOT_SECONDS)
    if not (folder / "notes.json").exists():
        pytest.fail(f"The guest left no notes:\n{console}", pytrace=False)
    findings = Findings(folder)
    if failure := findings.notes.get("failure"):
        pytest.fail(f"{failure}\n{console}\n{findings.ends_of_logs()}", pytrace=False)
    return findings


class Findings:
    def __init__(self, folder):
        self.folder = folder
        self.notes = json.loads((folder / "notes.json").read_text())

    def log(self, name):
        return (self.folder / f"logs/{name}.log").read_text(errors="replace")

    def ends_of_logs(self):
        lines = []
        for file in sorted(self.folder.glob("logs/*.log")):
            if not file.stem.startswith("ping"):
                lines += [f"--- {file}", *self.log(file.stem).splitlines()[-8:]]
        return "\n".join(lines)

    def channels(self, moment):
        """Where `iw` found our access points, once it is checked that it found their stations there too."""
        view = self.notes[moment]
        channels = [access_point["channel"] for access_point in view["access_points"]]
        assert [station["channel"] for station in view["stations"]] == channels
        return channels

    def switches(self, seat):
        """Those that hostapd began to announce."""
        found = re.findall(r"([\d.]+): \w+: CTRL-EVENT-STARTED-CHANNEL-SWITCH freq=(\d+)", self.log(f"ap{seat}"))
        return [Switch(float(time), int(frequency)) for time, frequency in found]

    def disconnections(self, seat):
        """When the station or its hostapd said so."""
        logs = self.log(f"station{seat}") + self.log(f"ap{seat}")
        return [float(time) for time in re.findall(r"([\d.]+): \w+: (?:CTRL-EVENT|AP-STA)-DISCONNECTED", logs)]

    def pings(self, seat):
        """How many were answered, and how many were sent up to the last of those."""
        numbers = {int(number) for number in re.findall(r"seq=(\d+)", self.log(f"ping{seat}"))}
        return len(numbers), max(numbers) + 1
