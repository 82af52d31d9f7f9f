import errno
import logging
import os
import subprocess
import sys

import pytest

from bandshare_agents.radios import Radio
from bandshare_agents.radios.hostapd import Hostapd, access_point
from bandshare_agents.radios.hostapd.iw import Iw, IwError
from bandshare_protocol.errors import InputError
from tests.agents.radios.hostapd.fakes import STATION, captured, station


@pytest.mark.parametrize(
    ("address", "said"),
    [
        *((name, "no interface's name") for name in ("", "-h", "../wlan0", "wlan0\n", "a" * 16)),
        *((f"wlan0?{option}", "only option is ctrl") for option in ("", "ctrl=", "x=1", "ctrl=/a&b=1", "ctrl=\0")),
        ("wlan0?ctrl=/" + "a" * 110, "too long"),
        ("wlan7", "no Wi-Fi interface wlan7"),
    ],
)
def test_a_bad_address_is_explained(ap, address, said):
    with pytest.raises(InputError, match=said):
        Hostapd(address)


def test_it_needs_linux_and_iw(ap, monkeypatch):
    monkeypatch.setattr(access_point.shutil, "which", lambda name, path=None: None)
    with pytest.raises(InputError, match="apt install iw"):
        Hostapd(ap.address)
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(InputError, match="needs Linux"):
        Hostapd(ap.address)


@pytest.mark.parametrize(("kind", "said"), [("AP", "no control socket .*ctrl=FOLDER"), ("managed", "not an access")])
def test_a_missing_socket_is_explained(ap, kind, said):
    ap.stop()
    ap.type = kind
    with pytest.raises(InputError, match=said):
        Hostapd(ap.address)


def test_a_stations_control_socket_is_no_access_point(ap):
    ap.status = "wpa_state=COMPLETED\n"
    with pytest.raises(InputError, match="not an access point"):
        Hostapd(ap.address)


def test_a_forbidden_socket_is_explained(ap, monkeypatch):
    def forbidden(path, command):
        raise PermissionError

    monkeypatch.setattr(access_point, "ask", forbidden)
    with pytest.raises(InputError, match="ctrl_interface_group"):
        Hostapd(ap.address)


def test_a_forbidden_scan_is_explained(ap, seated):
    ap.failures["scan"] = errno.EPERM
    with pytest.raises(InputError, match="CAP_NET_ADMIN"):
        seated(needs=["load"]).measure()


def test_it_waits_for_a_hostapd_that_is_just_starting(ap, clock, seated):
    ap.stop()
    clock.sleep = lambda seconds: ap.path.exists() or ap.start()
    assert seated().tuned_to()["frequency"] == 5180e6


def test_one_agent_at_a_time_and_closing_changes_nothing(ap, seated):
    first = seated()
    with pytest.raises(InputError, match="another agent"):
        Hostapd(ap.address)
    first.close()
    seated().close()
    assert ap.changes == []


def test_a_killed_agent_leaves_no_lock_and_no_file(ap, tmp_path):
    program = tmp_path / "iw"
    program.write_text(f"#!/bin/sh\nprintf 'Interface wlan0\\n\\ttype AP\\n\\twiphy {os.getpid()}\\n'\n")
    program.chmod(0o755)
    code = f"from bandshare_agents.radios.hostapd import *; r = Hostapd({ap.address!r}); print(flush=True); input()"
    env = os.environ | {"PATH": str(tmp_path), "TMPDIR": str(tmp_path)}
    with subprocess.Popen(
        [sys.executable, "-c", code], env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as agent:
        assert agent.stdout.readline()
        with pytest.raises(InputError, match="another agent"):
            Hostapd(ap.address)
        agent.kill()
    Hostapd(ap.address).close()
    assert list(tmp_path.iterdir()) == [program]
    assert list(ap.path.parent.iterdir()) == [ap.path]


@pytest.mark.parametrize(
    ("script", "said"), [(f"echo {STATION}; echo {STATION} >&2; exit 240", "busy"), ("exec sleep 60", "in time")]
)
def test_a_real_process_that_fails_or_hangs_is_not_quoted(script, said):
    iw = Iw("/bin/sh")
    with pytest.raises(IwError, match=said) as raised:
        iw("-c", script, spare=iw.seconds_left - (0.05 if "sleep" in script else 3))
    assert STATION not in str(raised.value).rpartition("`")[2]


@pytest.mark.parametrize(
    ("scenario", "said"),
    [
        ({"max_mbps": None}, "Add radio.max_mbps"),
        ({"centres": [5180, 915]}, "915 MHz is no Wi-Fi channel"),
        ({"centres": [2412, 5260]}, "none of the scenario's channels.*hw_mode"),
        ({"needs": ["sensed"], "neighbours": {4: None}}, "user 4 has no valid BSSID"),
        ({"needs": ["neighbour_rx_dbm"], "neighbours": {4: "02:00:00"}}, "user 4 has no valid BSSID"),
    ],
)
def test_a_scenario_that_it_cannot_play_is_explained(seated, scenario, said):
    with pytest.raises(InputError, match=said):
        seated(**scenario)


def test_each_unused_channel_is_logged_once(seated, caplog):
    radio = seated([5180, 5260, 5280, 2412], neighbours={1: None})
    radio.measure()
    first, second = caplog.get_records("call")
    assert "channel 52, channel 56: it is a radar channel" in first.message
    assert "channel 1: it is in another frequency band" in second.message
    assert (first.name, first.levelno) == ("bandshare", logging.WARNING)


def test_the_channels_are_checked_once_a_late_hostapd_is_there(ap, seated):
    ap.kill()
    radio = seated([2412])
    ap.start()
    with pytest.raises(InputError, match="none of the scenario's channels"):
        radio.measure()


@pytest.mark.parametrize("outage", ["kill", "stop", "DFS", "ACS", "DISABLED"])
def test_it_is_busy_in_an_outage_and_then_counts_afresh(ap, seated, outage):
    ap.stations["wlan0"] = station(rx=0)
    radio = seated()
    if outage.islower():
        getattr(ap, outage)()
    else:
        ap.set_status(state=outage)
    for method in (radio.tuned_to, radio.measure, lambda: radio.tune(5200e6)):
        with pytest.raises(Radio.Busy):
            method()
    ap.stop()
    ap.status = captured("status_he80")
    ap.start()
    ap.stations["wlan0"] = station(rx=10**6)
    assert radio.measure()["mbps"] == 0
    assert ap.changes == []


def test_a_restart_between_two_calls_is_noticed(ap, seated):
    ap.stations["wlan0"] = station(rx=0)
    radio = seated()
    radio.transmit(1)
    ap.stop()
    ap.start()
    ap.stations["wlan0"] = station(rx=10**6)
    assert radio.measure()["mbps"] == 0


@pytest.mark.parametrize("word", ["info", "channels", "station", "scan", "survey"])
def test_a_hanging_iw_keeps_no_call_longer_than_four_seconds(ap, clock, seated, word):
    radio = seated(needs=["load"])
    ap.failures[word] = None
    started = clock.now
    try:
        assert "mbps" in radio.measure()
    except Radio.Busy:
        assert word not in ("scan", "survey")
    assert clock.now - started < 4
