import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bandshare_agents.radios.hostapd.beacons import Beacon, one_for_each_radio, parse_scan
from bandshare_agents.radios.hostapd.channels import Channel
from bandshare_agents.radios.hostapd.control import Status
from bandshare_agents.radios.hostapd.iw import Interface, IwError
from tests.agents.radios.hostapd.fakes import captured, scan_entry

A, B, FORGED = "0a:00:00:00:0a:00", "0a:00:00:00:0b:00", "02:11:22:33:44:55"
HT = "\tHT operation:\n\t\t * secondary channel offset: above\n\t\t * STA channel width: any\n"


def vht(code, first, second=0):
    segments = f"\t\t * center freq segment 1: {first}\n\t\t * center freq segment 2: {second}\n"
    return f"\tVHT operation:\n\t\t * channel width: {code} (some MHz)\n{segments}"


def scanned(*entries):
    """Each entry has the arguments of `scan_entry`. They are printed twice, 30 ms apart."""
    first, second = (
        "".join(
            scan_entry(address, centre, dbm, age + later, elements) for address, centre, dbm, age, elements in entries
        )
        for later in (0, 30)
    )
    return parse_scan(first, second, 1)


def test_a_real_scan_is_read_without_the_entry_that_a_wps_name_forged():
    assert f"\nBSS {FORGED}(on wlan0)\n" in captured("scan_second")
    beacons = parse_scan(captured("scan_first"), captured("scan_second"), 1)
    assert {address[-5:]: beacon.channel for address, beacon in beacons.items()} == {
        "02:00": Channel(2437, 20, 2437),
        "03:00": Channel(2462, 20, 2462),
        "01:00": Channel(5745, 80, 5775),
        "01:01": Channel(5745, 80, 5775),
        "04:00": Channel(5805, 40, 5795),
    }
    assert len(one_for_each_radio(beacons.values(), ())) == 4


def test_its_own_hostile_name_changes_nothing():
    assert Interface.parse(captured("info_hostile")) == Interface(2, True, Channel(2437, 20, 2437), True, 20)
    status = Status.parse(captured("status_hostile"))
    assert (status.modes, status.interfaces, status.addresses) == (("ht",), ("wlan2",), {"02:00:00:00:02:00"})


PIECES = [
    *("\n", "\r", "\t", "\x1b[2J", "\xff", "\ufffd", "\x85", "\\x0a", "\n\tfreq: 2412", "\n\tsignal: -1.00 dBm"),
    *(f"\nBSS {FORGED}(on wlan0)", f"\nBSS {B}(on wlan0)", "\n\tlast seen: 5 ms ago", "\n\tlast seen: 35 ms ago"),
    *("\n" + HT, "\n" + vht(1, 42), "\n" + scan_entry(FORGED, 5180), "\n" + scan_entry(FORGED, 5180, age=30)),
]


@settings(derandomize=True, database=None, deadline=None, max_examples=100)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=10).map("".join))
def test_no_wps_name_changes_what_is_heard(name):
    wps = f"\tWPS:\t * Version: 1.0\n\t * Device name: {name}\n"
    assert scanned((A, 5180, -70, 200, wps), (B, 5200, -60, 100, "")) == {
        A: Beacon(A, Channel.narrow(5180), -70),
        B: Beacon(B, Channel.narrow(5200), -60),
    }


@pytest.mark.parametrize("order", [1, -1])
def test_the_freshest_entry_counts_and_an_old_one_does_not(order):
    entries = [(A, 5180, -50, 600, ""), (A, 5200, -50, 100, ""), (B, 5180, -50, 20_000, "")]
    assert scanned(*entries[::order]) == {A: Beacon(A, Channel.narrow(5200), -50)}


@pytest.mark.parametrize("second", ["", scan_entry(A, 5180), scan_entry(B, 5180, age=30)])
def test_results_that_cannot_be_confirmed_are_no_quiet_band(second):
    with pytest.raises(IwError):
        parse_scan(scan_entry(A, 5180), second, 1)


@pytest.mark.parametrize(
    ("elements", "width", "centre"),
    [
        (HT.replace("any", "20 MHz"), 20, 5180),
        (HT + vht(0, 0), 40, 5190),
        (HT + vht(1, 42), 80, 5210),
        (HT + vht(1, 42, 50), 160, 5250),
        (HT + vht(2, 50), 160, 5250),
        (HT + vht(1, 155), 40, 5190),
    ],
)
def test_a_neighbours_width_is_read(elements, width, centre):
    assert scanned((A, 5180, -50, 0, elements))[A].channel == Channel(5180, width, centre)


@pytest.mark.parametrize(
    ("address", "centre", "dbm", "distinct", "radios"),
    [
        ("0a:00:00:00:0a:01", 5180, -52, (), 1),
        ("0e:00:00:00:0a:00", 5180, -50, (A,), 1),
        ("0a:00:00:00:0a:01", 5180, -70, (), 2),
        ("0a:00:00:00:0a:01", 5200, -50, (), 2),
        ("0a:00:00:00:0a:01", 5180, -50, (A, "0a:00:00:00:0a:01"), 2),
        (B, 5180, -50, (), 2),
    ],
)
def test_one_radios_networks_count_once(address, centre, dbm, distinct, radios):
    beacons = [Beacon(address, Channel.narrow(centre), dbm), Beacon(A, Channel.narrow(5180), -50)]
    assert len(one_for_each_radio(beacons, distinct)) == radios
