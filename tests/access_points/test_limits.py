"""What an agent may and may not do to an access point at 5 GHz. Each of the three has a scenario of its own."""

import re
from itertools import pairwise

import pytest

import bandshare
from bandshare_protocol.world.bands import PLANS
from tests.access_points.findings import play
from tests.access_points.inside.networks import frequency_of
from tests.access_points.scenarios import FREE_RUNNING, RADIO, SWITCH_INTERVAL

pytestmark = [pytest.mark.access_points, pytest.mark.timeout(1200)]

HOPPING, WIDE, RADAR = range(3)
RADAR_FREQUENCIES = range(frequency_of(52), frequency_of(144) + 1)
CHANNELS = list(PLANS["wifi-5"])
WANTS_52 = f"""
import sys
import time

from bandshare import Rule


class Wants52(Rule):
    needs = ()

    def choose(self, seen):
        print(time.time(), "is told band", seen.band, file=sys.stderr)
        return {CHANNELS.index(52)}
"""


def scenario(plan, group, *lines):
    groups = f"groups = [{{ count = 1, {group} }}]"
    return "\n".join(["rounds = 1000", f'spectrum.bands = "{plan}"', groups, FREE_RUNNING, RADIO, *lines])


@pytest.fixture(scope="module")
def found(guest, tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    (folder / "radar").mkdir()
    (folder / "radar/wants_52.py").write_text(WANTS_52)
    return play(
        guest,
        folder,
        "limits",
        hopping=scenario("wifi-5", 'rule = "random"'),
        narrow=scenario("wifi-5-unii-1", 'rule = "fixed", channel = 44, width_mhz = 20, power_dbm = 5'),
        wide=scenario("wifi-5-unii-1", 'rule = "fixed", channel = 36, width_mhz = 40, power_dbm = 15'),
        radar=scenario("wifi-5", 'rule = "wants_52.py:Wants52"', "radio.radar_channels = [52]"),
    )


def test_a_rule_that_hops_over_the_whole_plan_never_reaches_a_radar_channel(found):
    switches = found.switches(HOPPING)
    assert len(switches) >= 5
    assert re.search("does not go to .* is a radar channel", found.log(f"agent{HOPPING}"))  # so the rule did ask
    assert not [switch for switch in switches if switch.frequency in RADAR_FREQUENCIES]
    assert "DFS-CAC-START" not in found.log(f"ap{HOPPING}")
    assert found.disconnections(HOPPING) == []


def test_a_rule_that_always_wants_to_switch_is_held_to_the_least_time(found):
    gaps = [later.time - earlier.time for earlier, later in pairwise(found.switches(HOPPING))]
    assert min(gaps) >= SWITCH_INTERVAL


def test_advice_changes_nothing(found):
    start = found.notes["start"]
    advised = found.notes["advised"]
    assert "channel 44" in found.log("adviser")
    assert advised["access_point"] == start["access_points"][WIDE]
    assert advised["station"] == start["stations"][WIDE]
    assert not [switch for switch in found.switches(WIDE) if switch.time < advised["time"]]


def test_width_changes_at_both_ends(found):
    """Bit rates cannot show it. On these radios they stay at 20 MHz, even if hostapd starts at 40."""
    links = [found.notes[moment] for moment in ("advised", "narrow", "wide")]
    for end in ("access_point", "station"):
        assert [(link[end]["channel"], link[end]["width"]) for link in links] == [(36, 40), (44, 20), (36, 40)]
    assert found.disconnections(WIDE) == []


def test_power_really_changes(found):
    links = [found.notes[moment] for moment in ("advised", "narrow", "wide")]
    assert [link["access_point"]["power"] for link in links] == [23, 5, 15]
    signals = [link["station"]["signal"] for link in links]
    assert [signal - signals[0] for signal in signals] == [0, -18, -8]


def test_radar_is_reported_and_the_rule_is_told_where_it_really_is(found):
    assert "DFS-RADAR-DETECTED freq=5260" in found.log(f"ap{RADAR}")
    refuge = found.notes["end"]["access_points"][RADAR]["channel"]
    assert refuge != 52
    told = [CHANNELS[int(band)] for band in re.findall(r"is told band (\d+)", found.log(f"agent{RADAR}"))]
    assert 52 in told
    assert told[-5:] == [refuge] * 5

    rounds = bandshare.load(found.folder / "radar/run").rounds
    assert rounds["radar_moves"].sum() == 1
    assert CHANNELS[rounds[~rounds["unheard"]]["band"].iloc[-1]] == refuge


def test_it_does_not_go_back_to_where_radar_was_found(found):
    before, _, after = found.log(f"ap{RADAR}").partition("DFS-RADAR-DETECTED freq=5260")
    assert "DFS-CAC-START freq=5260" in before
    assert "freq=5260" not in after
    assert after.count("AP-DISABLED") <= 1  # hostapd's own flight may need one


def test_on_sigterm_the_agents_end_well(found):
    assert [found.notes[moment]["exit"] for moment in ("advised", "narrow", "wide")] == [0, 0, 0]
    assert found.notes["exits"] == [0, 0]
