import errno
import json

import pytest

from bandshare_agents.radios.hostapd import Hostapd
from tests.agents.radios.hostapd.fakes import STATION, station, surveyed

A, B, C = "0a:00:00:00:0a:00", "0a:00:00:00:0b:00", "0a:00:00:00:0c:00"
ABOVE = "\tHT operation:\n\t\t * secondary channel offset: above\n\t\t * STA channel width: any\n"


def after(radio, seconds):
    radio.transmit(seconds)
    return radio.measure()


def test_every_measurement_of_a_known_scene(ap, seated):
    ap.stations = {"wlan0": station(signal=-40), "wlan0_1": station("02:00:00:00:06:00", signal=-55)}
    ap.air = [(A, 5180, -70, ABOVE), (B, 5220, -85), ("02:00:00:00:00:01", 5180, -10)]
    neighbours = {1: A.upper().replace(":", "-"), 2: C, 5: B}
    radio = seated((5180, 5200, 5220, 5260), Hostapd.can_measure, neighbours=neighbours)
    found = after(radio, 1)
    assert found.pop("interference_dbm") == pytest.approx([-72.98, -72.98, -84.59, None], abs=0.01)
    assert found.pop("sinr_db") == pytest.approx(17.98, abs=0.01)
    assert found == {
        "mbps": 0,
        "sent_mbps": 0,
        "service_rate": 50,
        "load": [1, 1, 0, None],
        "collided": True,
        "busy": [None] * 4,
        "noise_dbm": [None] * 4,
        "signal_dbm": -55,
        "station_dbm": [-55, -40],
        "gain_db": [-78, -78, -78, None],
        "neighbour_dbm": [-70, -200, -85],
        "neighbour_rx_dbm": [-70, -200, -85],
        "sensed": {1: [0], 5: [2]},
    }
    assert ap.scans == [[5180, 5200, 5220]]


def test_no_address_reaches_a_result_or_the_log(ap, seated, caplog):
    caplog.set_level(0)
    ap.stations["wlan0"] = station()
    ap.air = [(A, 5180, -70)]
    radio = seated(needs=Hostapd.can_measure)
    results = [radio.measure(), radio.tuned_to()]
    ap.failures["scan"] = errno.EBUSY
    results.append(after(radio, 30))
    assert "cannot scan" in caplog.text
    assert all(address not in json.dumps(results) + caplog.text for address in (STATION, A))


def test_without_a_station_the_signal_is_the_usual_or_the_last(ap, seated):
    radio = seated(needs=["signal_dbm"])
    ap.stations["wlan0"] = station(signal=-90, authorized="no")
    assert radio.measure()["signal_dbm"] == -60
    ap.stations["wlan0"] = station(signal=-44)
    radio.measure()
    ap.stations["wlan0"] = ""
    assert radio.measure()["signal_dbm"] == -44


@pytest.mark.parametrize(
    ("stations", "expected"),
    [
        ("", 100),
        (station(rate=6.5, tx=900), 100),  # its rate control has had nothing to learn from
        (station(rate=100, tx=10**6), 65),
        (station(rate=900, tx=10**6), 100),
        (station(rate=100, tx=10**6) + station(A, rate=25, tx=10**6), 26),
    ],
)
def test_an_idle_access_point_is_not_starved(ap, seated, stations, expected):
    ap.stations["wlan0"] = stations
    assert after(seated(), 1) == {"mbps": 0, "service_rate": pytest.approx(expected)}


def test_sound_counters_give_the_share_of_the_air_with_no_scan(ap, seated):
    ap.survey = surveyed(5180, 50_000, 9000, 1000, in_use=True)
    ap.stations["wlan0"] = station(rate=900)
    radio = seated()
    ap.survey = surveyed(5180, 51_000, 9700, 1200, in_use=True)
    ap.stations["wlan0"] = station(rate=900, rx=10**6, tx=250_000, rx_us=100_000)
    assert after(radio, 1) == pytest.approx({"mbps": 10, "service_rate": 60}, rel=0.01)
    ap.survey = surveyed(5180, 52_000, 10_690, 1200, in_use=True)
    ap.stations["wlan0"] = station(rate=900, rx=2 * 10**6, tx=250_000, rx_us=100_000)
    assert after(radio, 1) == pytest.approx({"mbps": 8, "service_rate": 8}, rel=0.01)
    assert ap.scans == []


def test_counters_of_a_scan_give_busy_time_but_not_the_service_rate(ap, seated):
    ap.air = [(A, 5180, -60), (B, 5180, -60), (C, 5180, -60)]
    radio = seated(needs=["busy", "noise_dbm"])
    ap.survey = surveyed(5180, 112, 14) + surveyed(5200, 100, 50, noise=-88) + surveyed(5220, 0, 0, noise=0)
    found = radio.measure()
    assert found == {"mbps": 0, "service_rate": 25, "busy": [0.125, 0.5, None], "noise_dbm": [-92, -88, None]}


def test_a_pass_is_spread_over_rounds_and_waits_for_the_interval(ap, seated):
    ap.channel = (5745, 20, 5745)
    radio = seated((5180, 5200, 5220, 5240, 5260, 5745, 2412), ["load"])
    assert radio.measure()["load"] == [0, 0, None, None, None, 0, None]
    assert radio.measure()["load"] == [0, 0, 0, 0, None, 0, None]
    after(radio, 19)
    assert ap.scans == [[5745, 5180, 5200], [5220, 5240]]
    after(radio, 7)
    assert len(ap.scans) == 3


def test_a_missed_beacon_is_forgiven_and_a_move_is_followed(ap, seated):
    ap.air = [(A, 5180, -60), (B, 5200, -60)]
    radio = seated(needs=["load"], scan_interval=0)
    assert radio.measure()["load"] == [1, 1, 0]
    ap.air = [(B, 5220, -60)]
    assert [radio.measure()["load"] for _ in range(4)] == [[1, 0, 1]] * 3 + [[0, 0, 1]]


def test_results_age_into_none_while_scans_fail(ap, seated, caplog):
    ap.air = [(A, 5180, -60)]
    radio = seated(needs=["load", "collided", "neighbour_dbm"], neighbours={1: A})
    radio.measure()
    ap.failures["scan"] = errno.EBUSY
    assert after(radio, 30)["load"] == [1, 0, 0]
    found = after(radio, 40)
    assert (found["load"], found["collided"], found["neighbour_dbm"]) == ([None] * 3, None, [None])
    assert found["service_rate"] == 50
    ap.failures.clear()
    assert after(radio, 5)["load"] == [1, 0, 0]
    assert caplog.text.count("cannot scan") == 1


def test_a_band_counts_if_any_of_the_rules_widths_fits(seated):
    radio = seated((5180, 5200, 5220, 5745), ["gain_db"], {"width_mhz": (40.0, 80.0)})
    assert [gain is not None for gain in radio.measure()["gain_db"]] == [True, True, False, False]
