"""What a radio measures and sets, and how a rule fares when the radio does not do as it is told."""

import logging
import random
from itertools import pairwise

import pytest

from bandshare import Radio
from bandshare_agents.registry import BUILT_IN
from bandshare_protocol.errors import InputError, RunError
from bandshare_protocol.wire.actions import Announcement
from tests.agents.radios.seated import on_radio, play_round
from tests.agents.radios.wayward import CHANNELS, LEGAL_DBM, Obliging, Wayward

WITNESS = """
from bandshare import Action, Rule

class Witness(Rule):
    needs = {needs}
    optional_needs = {optional}

    def start(self):
        self.seen = []
        return {choice}

    def choose(self, seen):
        self.seen.append(seen)
        return {choice}
"""
ARMS = """
from bandshare import Rule

class Arms(Rule):
    needs = ()
    plays_arms = True

    def start(self):
        self.arms = []
        return 0

    def choose(self, seen):
        self.arms.append(seen.band)
        return self.bands - 1
"""


def office(group, **radio):
    radio = {"max_mbps": 100} | radio
    return {"rounds": 200, "spectrum": {"bands": "wifi-5-unii-1"}, "radio": radio, "groups": [{"count": 3} | group]}


@pytest.fixture
def witness(tmp_path):
    def write(choice=0, needs=(), optional=(), **keys):
        (tmp_path / "witness.py").write_text(WITNESS.format(choice=choice, needs=needs, optional=optional))
        return {"rule": f"{tmp_path}/witness.py:Witness", **keys}

    return write


def test_a_radio_starts_where_it_is_and_keeps_the_least_time_between_switches(witness, caplog):
    caplog.set_level(logging.INFO)
    device = Obliging()
    with on_radio(office(witness(0, power_dbm=14), switch_interval=3), device) as radio:
        played = []
        for round_ in range(5):
            radio.tuner.clock = lambda round_=round_: round_
            played.append(play_round(radio, round_))
        assert [seen.band for seen in radio.station.own_rule.seen] == [2, 2, 2, 0, 0]
    assert [each["bands"] for each in played] == [[2], [2], [2], [0], [0]]
    assert [each["controls"]["power_dbm"] for each in played] == [10, 14, 14, 14, 14]
    assert ["measured" in each for each in played] == [False, True, True, False, False]
    assert device.tunings == [(CHANNELS[2], {"power_dbm": 14}), (CHANNELS[0], {"power_dbm": 14})]
    assert sum("must pass between two switches" in line for line in caplog.messages) == 1


def test_a_rule_is_told_what_an_idle_radio_could_carry_and_the_worst_for_what_is_unknown(witness):
    device = Obliging(mbps=0.0, service_rate=250.0, busy=[0.1, None, float("nan"), 0.3], temperature="warm")
    needs = "busy", "load", "neighbour_dbm", "temperature", "service_rate"
    with on_radio(office(witness(needs=needs), addresses={"2": "far"}), device) as radio:
        assert play_round(radio, 0) == {"round": 0, "bands": [2], "throughput": 0, "measured": {"service_rate": 250}}
        (seen,) = radio.station.own_rule.seen
    assert (seen.throughput, seen.service_rate, seen.temperature) == (100, 250, "warm")
    assert (seen.busy, seen.load, seen.neighbour_dbm) == ([0.1, 1, 1, 0.3], [1000] * 4, [-200] * 2)
    assert device.seat.neighbours == {1: None, 2: "far"}


def test_a_legal_limit_is_recorded_and_the_arm_that_was_asked_for_counts_as_tried(tmp_path):
    (tmp_path / "arms.py").write_text(ARMS)
    device = Obliging()
    with on_radio(office({"rule": f"{tmp_path}/arms.py:Arms", "power_dbm": [0, 10, 30]}), device) as radio:
        played = [play_round(radio, round_) for round_ in range(3)]
        assert radio.station.own_rule.arms == [4 + 2, 11, 11]
    assert [each["controls"]["power_dbm"] for each in played] == [10, LEGAL_DBM, LEGAL_DBM]
    assert len(device.tunings) == 1


@pytest.mark.parametrize("widths", [{}, {"width_mhz": [20, 40]}])
def test_anneal_leaves_a_network_that_is_none_of_its_neighbours(widths):
    levels = [-200, -200]
    device = Obliging(signal_dbm=-50, gain_db=[-70] * 4, neighbour_dbm=levels, neighbour_rx_dbm=levels)
    device.measured["interference_dbm"] = [-95, -95, -55, -55]
    with on_radio(office({"rule": "anneal", "temperature": 0} | widths), device) as radio:
        for round_ in range(20):
            play_round(radio, round_)
    assert device.place["frequency"] in CHANNELS[:2]
    assert device.place["width_mhz"] == max(widths.get("width_mhz", [20]))


def test_what_was_said_while_the_rule_sat_out_reaches_it_afterwards(witness):
    def is_down():
        raise Radio.Busy

    device = Obliging()
    said = [[Announcement(2, 0, 1), Announcement(1, 0, 1)], [Announcement(2, 1, 3)], [Announcement(1, 2, 0)], []]
    with on_radio(office(witness()), device) as radio:
        for round_, heard in enumerate(said):
            device.tuned_to = is_down if round_ < 2 else lambda: device.place
            play_round(radio, round_, heard)
        assert [list(seen.heard) for seen in radio.station.own_rule.seen] == [[said[2][0], said[1][0]], []]


def test_anneal_repeats_its_report_although_its_levels_are_steady():
    levels = [-60, -70]
    device = Obliging(signal_dbm=-50, gain_db=[-70] * 4, neighbour_dbm=levels, neighbour_rx_dbm=levels)
    device.measured["interference_dbm"] = [-95, -55, -55, -55]
    with on_radio(office({"rule": "anneal", "temperature": 0}), device) as radio:
        for round_ in range(40):
            play_round(radio, round_)
        assert device.place["frequency"] == CHANNELS[0]
        assert len(radio.station.last_said[1]) == 7


def test_after_a_restart_a_radio_that_cannot_tell_its_place_starts_on_its_last_band(witness):
    device = Obliging()
    device.tuned_to = lambda: None
    with on_radio(office(witness(0), switch_interval=1000), device) as radio:
        radio.go_on_from(3)
        assert [play_round(radio, round_)["bands"] for round_ in range(2)] == [[3], [3]]


def test_optional_needs_are_given_all_or_not_at_all(witness):
    for optional, given in ((("load", "busy"), True), (("load", "backlog"), False)):
        with on_radio(office(witness(optional=optional)), Obliging()) as radio:
            play_round(radio, 0)
            assert hasattr(radio.station.own_rule.seen[0], "load") == given


def test_what_a_radio_cannot_do_is_refused_before_the_first_round(witness):
    plain = Obliging()
    plain.can_measure = plain.can_set = ()
    plain.tuned_to = lambda: None
    for group, advice_only, cure in (
        ({"rule": "least-congested"}, False, "needs to know 'load', which .* does not measure"),
        ({"rule": "anneal"}, False, "needs to know 'signal_dbm'"),
        ({"rule": "lastra", "sensing": True}, False, "needs to know 'sensed'"),
        ({"rule": "lastra", "power_dbm": [0, 10]}, False, "sets power_dbm, which .* cannot"),
        ({"rule": "lastra"}, True, "cannot tell where it is"),
    ):
        with pytest.raises(InputError, match=cure), on_radio(office(group), plain, advice_only):
            pass


@pytest.mark.parametrize(
    ("measured", "cure"),
    [
        ({"load": [1, 2]}, "a list with a number for each band"),
        ({"load": 3}, "a list with a number for each band"),
        ({"load": "none"}, "a list with a number for each band"),
        ({"load": [-2, 1, 0, 0]}, "Give numbers from 0 to inf"),
        ({"servicerate": 1}, "Did you mean 'service_rate'"),
        ({"mbps": 3e7}, "Give the Mbit/s as a number"),
        ({"mbps": -1}, "Give the Mbit/s as a number"),
        ({"service_rate": None}, "Give the Mbit/s as a number"),
    ],
)
def test_a_measurement_of_the_wrong_shape_is_named(measured, cure):
    table = office({"rule": "least-congested"})
    with on_radio(table, Obliging(**measured)) as radio, pytest.raises(RunError, match=cure):
        play_round(radio, 0)


def test_a_share_is_never_taken_for_mbit_s_or_the_other_way():
    table = office({"rule": "lastra"})
    share = Obliging()
    share.measure = lambda: 0.5
    with on_radio(table, share) as radio, pytest.raises(RunError, match="the scenario counts in Mbit/s"):
        play_round(radio, 0)
    with on_radio(table | {"radio": {}}, Obliging()) as radio, pytest.raises(RunError, match=r"Add radio\.max_mbps"):
        play_round(radio, 0)


NOT_ON_RADIOS = {"aloha", "best-response", "central", "cheater", "wmmse"}


@pytest.mark.parametrize("rule", sorted(BUILT_IN.keys() - NOT_ON_RADIOS))
@pytest.mark.parametrize("seed", range(3))
def test_every_rule_learns_from_where_a_wayward_radio_really_was(rule, seed):
    rng = random.Random(f"{rule} {seed}")
    group = {"rule": rule}
    if rule == "fixed":
        group["band"] = 1
    else:
        group |= rng.choice(
            [{}, {"power_dbm": [5, 30]}, {"power_dbm": {"low": 0, "high": 20}}, {"width_mhz": [20, 40]}]
        )
        group |= rng.choice([{}, {"period": 3}])
    if rule == "interference-prices":
        group.setdefault("power_dbm", 15)
    interval = rng.choice([0, 4])
    advice_only = rng.random() < 0.15
    table = office(group, switch_interval=interval) | rng.choice(
        [{}, {"pacing": {"round_ms": 500, "free_running": True}}]
    )
    table["spectrum"]["availability"] = [0.9, 0.5, 0.7, 0.6]
    device = Wayward(rng)
    with on_radio(table, device, advice_only) as radio:
        radio.tuner.clock = lambda: device.now
        learnt = 0
        for device.now in range(100):
            radio.tune()
            said = radio.announcement(device.now)
            assert said is None or not radio.sits_out
            radio.transmit()
            transmission = radio.measure(device.now)
            if not radio.sits_out:
                learnt += 1
                assert CHANNELS[radio.station.band] == device.place["frequency"] == CHANNELS[transmission["bands"][0]]
                assert transmission.get("controls", {}).items() <= device.place.items()
            assert radio.sits_out == ("out_of_service" in transmission.get("measured", {}))
            radio.step(device.now, ())
    assert learnt > 10
    assert all(later - earlier >= interval for earlier, later in pairwise(device.switched_at))
    assert not (advice_only and device.tunings)
    assert {frequency for frequency, _ in device.tunings} <= set(CHANNELS)
