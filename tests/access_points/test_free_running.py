"""Three access points spread out with nobody in charge, while the broker, a hostapd and an agent are restarted."""

import re
from itertools import pairwise

import pyarrow.parquet as pq
import pytest

import bandshare
from tests.access_points.findings import play
from tests.access_points.inside.networks import FOREIGN_NAME, SEATS, address_of, frequency_of, station_of
from tests.access_points.scenarios import CHANNELS, FREE_CHANNELS, FREE_RUNNING, SWITCH_INTERVAL, office

pytestmark = [pytest.mark.access_points, pytest.mark.timeout(1200)]

GROUPS = {
    "least-congested": 'rule = "least-congested", move = 0.3',
    "anneal": 'rule = "anneal", cooling = 10',
}


@pytest.fixture(scope="module", params=GROUPS)
def rule(request):
    return request.param


@pytest.fixture(scope="module")
def found(guest, rule, tmp_path_factory):
    scenario = office(GROUPS[rule], "rounds = 1000", FREE_RUNNING)
    return play(guest, tmp_path_factory.mktemp(rule), "restarts", office=scenario)


def test_they_spread_out_and_avoid_the_foreign_one(found):
    assert found.channels("start") == [1, 1, 1]
    assert found.notes["spread"]["foreign"]["channel"] == 5
    assert sorted(found.channels("spread")) == FREE_CHANNELS
    for moment in ("spread", "after hostapd", "after agent"):
        print(f"{moment}: {found.notes[moment]['seconds']} s until the last switch")
    print("Switches:", [len(found.switches(seat)) for seat in SEATS])


def test_no_station_is_dropped_but_by_the_restart_of_its_hostapd(found):
    restart = found.notes["hostapd gone"]
    for seat in SEATS:
        if seat == restart["seat"]:
            assert found.disconnections(seat) == [pytest.approx(restart["time"], abs=1)] * 2  # both ends say so
        else:
            assert found.disconnections(seat) == []


def test_few_pings_are_lost(found):
    for seat in SEATS:
        answered, sent = found.pings(seat)
        print(f"Station {seat} lost {sent - answered} of {sent} pings.")
        if seat != found.notes["hostapd gone"]["seat"]:
            assert answered > 0.95 * sent


def test_they_play_on_while_the_broker_is_away(found):
    for before, after in zip(found.notes["broker gone"]["totals"], found.notes["broker back"]["totals"], strict=True):
        assert after["rounds"] >= before["rounds"] + 10


def test_announcements_flow_after_the_brokers_restart_if_the_rule_talks(found, rule):
    _, _, since_restart = found.log("broker").split(" starting\n")
    listeners = set(re.findall(r"Sending PUBLISH to (\S+) .*/peer/", since_restart))
    heard_before, heard_in_all = (
        [totals["heard"] for totals in found.notes[moment]["totals"]] for moment in ("broker back", "end")
    )
    if rule == "anneal":
        assert len(listeners) >= 2  # the one that moved told the others
        assert sum(heard_in_all) > sum(heard_before) > 0
    else:
        assert not listeners
        assert heard_in_all == [0, 0, 0]


def test_they_spread_out_again_after_a_hostapd_comes_back_on_a_taken_channel(found):
    seat = found.notes["hostapd gone"]["seat"]
    assert found.channels("spread")[seat] != 1
    assert found.log(f"ap{seat}").count("AP-ENABLED") == 2
    times = [switch.time for other in SEATS for switch in found.switches(other)]
    assert any(found.notes["hostapd gone"]["time"] < time < found.notes["after hostapd"]["time"] for time in times)
    assert sorted(found.channels("after hostapd")) == FREE_CHANNELS


def test_a_killed_agent_leaves_its_access_point_serving(found):
    pings = found.notes["agent killed"]["pings"]
    assert len(pings) >= 50
    assert pings == list(range(pings[0], pings[-1] + 1))


def test_a_restarted_agent_goes_on_and_leaves_the_foreign_channel(found):
    killed = found.notes["agent killed"]
    seat = killed["seat"]
    assert [switch for switch in found.switches(seat) if switch.time < killed["time"]][-1].frequency == frequency_of(5)
    assert sorted(found.channels("end")) == FREE_CHANNELS
    totals = found.notes["end"]["totals"][seat]
    assert totals["starts"] == 2
    assert totals["rounds"] > killed["totals"]["rounds"] > 0


def test_the_least_time_between_switches_holds(found):
    for seat in SEATS:
        for earlier, later in pairwise(found.switches(seat)):
            assert later.time - earlier.time >= SWITCH_INTERVAL


def test_switches_keep_802_11n(found):
    end = found.notes["end"]
    assert all(radio["ht"] for radio in end["access_points"] + end["stations"])


def test_on_sigterm_the_agents_end_well_and_the_coordinator_sums_up(found):
    assert found.notes["exits"] == [0, 0, 0]
    assert (found.folder / "office/run/summary.json").exists()


def test_the_recorded_run_marks_the_gap_and_ends_where_the_radios_are(found):
    run = bandshare.load(found.folder / "office/run")
    assert run.summary["rounds"] > 30
    rounds = run.rounds
    for seat in SEATS:
        own = rounds[rounds["user"] == seat]
        marks = "".join("-" if unheard else "h" for unheard in own["unheard"])
        assert re.search("h-{4,}h", marks)
        assert set(own[own["unheard"]]["band"]) == {-1}
        assert CHANNELS[own[~own["unheard"]]["band"].iloc[-1]] == found.channels("end")[seat]
    unheard_by_all = "".join("-" if unheard else "h" for unheard in rounds.groupby("round")["unheard"].all())
    assert re.search("h-{3,}h", unheard_by_all)


def test_no_network_name_or_stations_address_is_kept(found):
    files = [*found.folder.glob("office/run/**/*"), *found.folder.glob("devices/**/*")]
    files += [*found.folder.glob("logs/agent*"), found.folder / "logs/coordinator.log"]
    addresses = [address_of(station_of(seat)) for seat in SEATS]
    assert addresses[0] in found.log("ap0")
    secrets = [FOREIGN_NAME[:5], *addresses, *(address.replace(":", "") for address in addresses)]
    for file in filter(lambda path: path.is_file(), files):
        text = str(pq.read_table(file).to_pydict()) if file.suffix == ".parquet" else file.read_text("latin-1")
        assert [secret for secret in secrets if secret in text] == [], file
