"""The example in C, beside Python agents. A twin of its rule in Python says what the digest must be."""

import shutil
import signal
import subprocess

import pandas as pd
import pytest

from bandshare.launch.brokers import is_listening
from bandshare_protocol.links.endpoint import Endpoint
from tests import ROOT
from tests.brokers import recorded_rounds, wait_for
from tests.lab import ended, scenario
from tests.playing import digest_of, experiment_of
from tests.relay import Relay

TWINS = """
from bandshare import Rule

class Silent(Rule):
    def start(self):
        self.last = [0.0] * self.bands
        return self.user % self.bands

    def choose(self, seen):
        self.last[seen.band] = seen.throughput
        if seen.round - self.joined + 1 < self.bands:
            return (seen.band + 1) % self.bands
        return self.last.index(max(self.last))

class Talker(Rule):
    talks = True

    def start(self):
        self.known = {}
        return self.user % self.bands

    def choose(self, seen):
        self.known |= {said.sender: said.band for said in seen.heard}
        shares = [y / (1 + list(self.known.values()).count(band)) for band, y in enumerate(self.quality)]
        return seen.band if (seen.round + self.user) % 2 else shares.index(max(shares))
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    headers = "#include <mosquitto.h>\n#include <cjson/cJSON.h>\n"
    if not (shutil.which("make") and shutil.which("cc")):
        pytest.skip("no C compiler is installed")
    if subprocess.run(["cc", "-E", "-"], input=headers, text=True, capture_output=True, check=False).returncode:
        pytest.skip("libmosquitto-dev or libcjson-dev is not installed")
    folder = shutil.copytree(ROOT / "examples/c_agent", tmp_path_factory.mktemp("build") / "source")
    subprocess.run(["make", "-B", "CFLAGS=-O2 -Wall -Wextra -Werror"], cwd=folder, check=True)
    return folder / "c_agent"


def start_c(lab, program, seat, *where):
    credentials = lab.credentials / f"seats/{seat}/credentials.json"
    return lab.popen(program, credentials, "127.0.0.1", *where, stderr=subprocess.PIPE, text=True)


def test_silent_and_talking_seats_play_exactly_through_loss_delay_and_cuts(lab, program):
    def world(silent, talker):
        return scenario(
            {"count": 2, "rule": "exponential"},
            {"count": 1, "rule": silent, "leave": 90},
            {"count": 1, "rule": talker, "announce": "every-round"},
            {"count": 1, "rule": talker, "announce": {"on": "change", "repeats": 1, "heartbeat": 5}, "join": 3},
            rounds=120,
            peer_links={"loss": 0.3, "delay": 2},
            changes=[{"round": 40, "availability": [0.9, 0.5, 0.4]}],
        )

    lab.prepare(world("external", "external"))
    with Relay(lab.port) as relay:
        members = [start_c(lab, program, seat, relay.url.rpartition(":")[2]) for seat in (2, 3, 4)]
        members += [lab.services(), lab.start("agent"), lab.start("agent")]
        for passed in (30, 120, 210):
            wait_for(lambda passed=passed: relay.counts["medium"]["publishes"] > passed, 150)
            relay.cut()
        for member in members:
            ended(member)
    (twins := lab.scratch / "twins.py").write_text(TWINS)
    assert lab.summary()["digest"] == digest_of(experiment_of(world(f"{twins}:Silent", f"{twins}:Talker")))
    assert lab.summary()["lost_connections"] >= 3
    assert lab.summary()["unreported"] == 0
    assert "malformed" not in lab.summary()["dropped"]


def test_a_paced_seat_over_tls_catches_up_after_a_pause(lab, program, tls):
    groups = {"count": 1, "rule": "external", "announce": "every-round"}, {"count": 1, "rule": "best-response"}
    lab.prepare(scenario(*groups, rounds=150, pacing={"round_ms": 20}))
    lab.env |= {"BANDSHARE_BROKER": f"mqtts://127.0.0.1:{lab.port}", "BANDSHARE_CA": str(tls / "ca.crt")}
    lab.start("broker", "--port", lab.port, "--cert", tls / "broker.crt", "--key", tls / "broker.key")
    wait_for(lambda: is_listening(Endpoint(lab.env["BANDSHARE_BROKER"])))
    foreigner = start_c(lab, program, 0, lab.port, tls / "ca.crt")
    members = [foreigner, *map(lab.start, ("agent", "channel", "coordinator"))]
    paused_in = wait_for(lambda: recorded_rounds(lab.folder), 150)
    foreigner.send_signal(signal.SIGSTOP)
    wait_for(lambda: recorded_rounds(lab.folder) > min(paused_in + 25, 149))
    foreigner.send_signal(signal.SIGCONT)
    for member in members:
        ended(member)
    late = pd.read_parquet(lab.folder / "rounds.parquet").query("user == 0")["late"].tolist()
    assert not all(late[late.index(True) :])
