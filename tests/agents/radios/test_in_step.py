"""Radios with only `tune`, `transmit` and `measure`, in step under a channel model. None of them is hardware."""

import shutil
import subprocess
from contextlib import suppress
from xmlrpc.client import Fault, ServerProxy

import pandas as pd
import pytest

from bandshare.launch.brokers import free_port
from bandshare_agents.radios.driver import Driver
from bandshare_protocol.errors import InputError, RunError
from tests import ROOT
from tests.agents.radios.seated import on_radio, play_round
from tests.brokers import wait_for
from tests.lab import ended, scenario

FREQUENCIES = [905e6, 915e6, 925e6]
RADIOS = """
import pathlib, sys, threading
from bandshare import Radio

class Good(Radio):
    calls = []
    def tune(self, frequency):
        self.tuned_to = frequency
        self.calls.append(frequency)
    def transmit(self, seconds): self.calls.append(seconds)
    def measure(self): return 0.5
    def close(self): pathlib.Path(__file__).with_name("closed").touch()

class Hangs(Good):
    def transmit(self, seconds): threading.Event().wait()

class Raises(Good):
    def tune(self, frequency): raise OSError("the PLL did not lock")

class Exits(Good):
    def measure(self): sys.exit(3)

class Megabits(Good):
    def measure(self): return 54.0

class Silent(Good):
    def measure(self): pass

class Absent(Good):
    def __init__(self): raise OSError("no device found")

class Half(Radio):
    def tune(self, frequency): pass
"""
HOPPER = """
from bandshare import Rule

class Hopper(Rule):
    def start(self):
        return 1

    def choose(self, seen):
        return [1, 0, (0, 1)][seen.round]
"""
SCOUT = """
from bandshare import Rule

class Scout(Rule):
    '''User 0 tries each band thrice, and keeps the best. The others know of it only from its announcements.'''
    talks = True

    def start(self):
        self.totals = [0.0] * self.bands
        return 0

    def choose(self, seen):
        if self.user:
            return seen.heard[0].band
        if seen.round < 3 * self.bands:
            self.totals[seen.band] += seen.throughput
            return (seen.band + 1) % self.bands
        return self.totals.index(max(self.totals))
"""


@pytest.fixture
def radios(tmp_path):
    (tmp_path / "radios.py").write_text(RADIOS)
    return tmp_path / "radios.py"


def on_radios(*groups, dwell=0.01, **keys):
    return scenario(*groups, spectrum={}, radio={"frequencies": FREQUENCIES, "dwell": dwell}, **keys)


def is_serving(url):
    with suppress(OSError, Fault):
        ServerProxy(url).set_transmitting(0)
        return True


@pytest.mark.skipif(not shutil.which("grcc"), reason="GNU Radio is not installed")
def test_users_find_the_best_band_of_a_real_flowgraph(lab):
    at_home = {"cwd": lab.scratch, "env": {"HOME": str(lab.scratch), "PATH": "/usr/bin:/bin"}}
    subprocess.run([shutil.which("grcc"), ROOT / "examples/gnuradio/simulated_link.grc"], check=True, **at_home)
    urls = [f"http://127.0.0.1:{free_port()}" for _ in range(2)]
    for url in urls:
        lab.popen("./simulated_link.py", "--port", url.rpartition(":")[2], stderr=subprocess.DEVNULL, **at_home)
    (lab.scratch / "scout.py").write_text(SCOUT)
    lab.prepare(on_radios({"count": 2, "rule": f"{lab.scratch}/scout.py:Scout"}, dwell=0.2, rounds=16))
    wait_for(lambda: all(map(is_serving, urls)))
    with pytest.raises(InputError, match=r"has no variable 'freq'.*\?frequency=NAME"):
        Driver(f"{urls[0]}?frequency=freq")
    agents = [lab.start("agent", "--seat", user, "--radio", url) for user, url in enumerate(urls)]
    for member in (lab.services(), *agents):
        ended(member)

    rounds, summary = pd.read_parquet(lab.folder / "rounds.parquet"), lab.summary()
    # A frame of 50 bits survives 5, 7 and 10 dB with a chance of 0.15, 0.53 and 0.96.
    assert rounds.groupby("band")["throughput"].median().tolist() == pytest.approx([0.15, 0.53, 0.96], abs=0.2)
    assert summary["occupancy"] == [0, 0, 2]
    assert summary["messages"]["peer"]["deliveries"] == 2 * 16
    assert [summary[key] for key in ("nash", "nash_share", "optimum")] == [None] * 3
    assert [ServerProxy(url).get_transmitting() for url in urls] == [0, 0]


def test_a_seat_without_its_radio_is_freed_and_a_failing_radio_ends_the_run_by_name(lab, radios):
    lab.prepare(on_radios({"count": 1, "rule": "lastra"}))
    coordinator = lab.services()
    assert "Give --radio" in ended(lab.start("agent", "--seat", 0), 2)
    assert "Give --seat NAME" in ended(lab.start("agent"), 1)
    ended(lab.start("agent", "--seat", 0, BANDSHARE_RADIO="radios.py:Raises"), 1)
    complaint = ended(coordinator, 1)
    assert "The radio of user 0 (radios.py:Raises) failed in tune()" in complaint
    assert "the PLL did not lock" in complaint
    assert (lab.scratch / "closed").exists()


def test_a_radio_is_refused_in_an_emulated_run(lab, radios):
    lab.prepare(scenario())
    lab.services()
    assert "Add [radio] to its scenario" in ended(lab.start("agent", "--seat", 0, "--radio", f"{radios}:Good"), 2)


def test_a_dwell_that_outlasts_a_paced_round_is_refused(lab):
    with pytest.raises(InputError, match=r"radio\.dwell"):
        lab.prepare(on_radios({"count": 1, "rule": "lastra"}, dwell=0.1, pacing={"round_ms": 100}))


def test_a_released_radio_is_tuned_only_when_the_band_changes(radios):
    (radios.parent / "hopper.py").write_text(HOPPER)
    table = on_radios({"count": 1, "rule": f"{radios.parent}/hopper.py:Hopper"})
    table["radio"]["frequencies"] = [914.999e6, 915e6]
    with on_radio(table, f"{radios}:Good") as radio:
        played = [play_round(radio, round_) for round_ in range(3)]
        assert played == [{"round": at, "bands": [band], "throughput": 0.5} for at, band in enumerate((1, 1, 0))]
        assert radio.driver.radio.calls == [915e6, 0.01, 0.01, 914.999e6, 0.01]
        with pytest.raises(RunError, match="two bands at once"):
            play_round(radio, 3)


@pytest.mark.parametrize(
    ("name", "patience", "complaint"),
    [
        ("Hangs", 1, r"hung in transmit\(\)"),
        ("Exits", 120, r"failed in measure\(\)"),
        ("Megabits", 120, "measured 54.0. Give a number from 0 to 1"),
        ("Silent", 120, "measured None"),
    ],
)
def test_a_faulty_radio_is_named_and_closed(radios, name, patience, complaint):
    table = on_radios({"count": 1, "rule": "lastra"}, patience=patience)
    with on_radio(table, f"{radios}:{name}") as radio, pytest.raises(RunError, match=f"user 0 .*{complaint}"):
        play_round(radio, 0)
    assert radios.with_name("closed").exists()


def test_a_radio_that_does_not_open_is_bad_input(radios):
    for name, cure in (
        (f"{radios}:Absent", "no device found"),
        (f"{radios}:Half", "measure"),
        (f"{radios}:Other", "Define class Other"),
        ("missing.py:Radio", "there is no file"),
        ("usrp", "file.py:Class"),
        (f"http://127.0.0.1:{free_port()}", "Start the flowgraph first"),
        (f"http://127.0.0.1:{free_port()}?frequncy=f", "Did you mean 'frequency'"),
    ):
        with pytest.raises(InputError, match=cure):
            Driver(name)
