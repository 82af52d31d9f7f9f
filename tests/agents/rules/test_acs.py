"""hostapd's choice of channel: what it makes of a survey, when it surveys, and how it fares under `wifi`."""

import numpy as np
import pytest

from bandshare.compiler.check import verdict_on
from bandshare_agents.rules.acs import Acs
from bandshare_agents.station import Station
from bandshare_protocol.wire.seating import Place, Public
from bandshare_protocol.world.bands import PLANS, WIFI_CHANNELS
from bandshare_protocol.world.settings import Payoff
from tests.playing import experiment_of, whole_run

AT_2_4_GHZ = list(PLANS["wifi-2.4"])
AT_5_GHZ = list(PLANS["wifi-5-no-dfs"])
UNKNOWN = None


class AccessPoint:
    """One user with the rule, in channel numbers. It moves as it asks, unless it `refuses`."""

    def __init__(self, channels, on=None, width=20, seed=1, rounds=1000, tells_floors=True, **parameters):
        self.channels = channels
        self.tells_floors = tells_floors
        self.refuses = False
        self.round = 0
        place = Place(0, "0", seed, "acs", {}, (), (), 0, rounds, None, controls={"width_mhz": (float(width),)})
        payoff = Payoff.model_validate({"model": "wifi", "standard": "802.11ax"})
        public = Public(1, len(channels), rounds, payoff, band_edges=[WIFI_CHANNELS[each] for each in channels])
        self.station = Station(place, public, Acs, Acs.Parameters(**{"scans": 1, "start_within": 0} | parameters))
        self.station.start(())
        self.put_on(on or channels[0])

    def put_on(self, channel):
        self.station.keep(self.channels.index(channel))

    def asks_for(self, busy, floors=None, otherwise=0.0):
        """After a round with these busy shares and noise floors, by channel."""
        shares = [busy.get(channel, otherwise) for channel in self.channels]
        told = {"busy": [1.0 if share is UNKNOWN else share for share in shares]}
        if self.tells_floors:
            levels = [(floors or {}).get(channel, -95.0) for channel in self.channels]
            told["noise_dbm"] = [0.0 if each is UNKNOWN else level for each, level in zip(shares, levels, strict=True)]
        before = self.station.band
        band = self.station.step(self.round, 0.0, (), told)
        self.round += 1
        if self.refuses:
            self.station.keep(before)
        return self.channels[band]

    def rounds_until_it_leaves(self, channel):
        return next(count for count in range(1, 1000) if self.asks_for({channel: 0.5}) != channel)


def test_the_example_in_hostapds_source_gives_channel_11():
    """These are its mean factors. It names channel 13, from before the weights and the bias."""
    means = [0.0557, 0.0508, 0.0149, 0.0161, 0.2322, 0.2323, 0.1950, 0.0866, 0.0099, 0.0136, 0.0272, 0.0149, 0.0260]
    busy = dict(enumerate(means, 1))
    assert AccessPoint(list(busy)).asks_for(busy) == 11


@pytest.mark.parametrize(("neighbour", "weight"), [(4, 0.85), (5, 0.55), (6, 0)])
def test_a_neighbour_counts_by_its_distance(neighbour, weight):
    mean = (0.1 + weight * 0.9) / (1 + weight)
    for far, expected in ((mean + 0.001, 3), (mean - 0.001, 13)):
        assert AccessPoint([3, neighbour, 13], bias=1).asks_for({3: 0.1, neighbour: 0.9, 13: far}) == expected


@pytest.mark.parametrize("common", [1, 6, 11])
def test_channels_1_6_and_11_win_unless_another_is_a_fifth_better(common):
    assert AccessPoint([common, 14]).asks_for({common: 0.5, 14: 0.41}) == common
    assert AccessPoint([common, 14]).asks_for({common: 0.5, 14: 0.39}) == 14


def test_channels_at_5_ghz_do_not_overlap():
    assert AccessPoint(AT_5_GHZ).asks_for({36: 1, 40: 0.1, 44: 1}, otherwise=0.2) == 40


@pytest.mark.parametrize("busy", [0, 0.5])
def test_the_noise_floor_decides_only_among_equally_busy_channels(busy):
    assert AccessPoint(AT_5_GHZ).asks_for({}, {153: -96}, otherwise=busy) == 153
    assert AccessPoint(AT_5_GHZ).asks_for({153: busy + 0.001}, {153: -110, 44: -96}, otherwise=busy) == 44


def test_it_chooses_by_the_mean_of_its_scans():
    point = AccessPoint([36, 40, 44], scans=3)
    scans = [{36: 0.9, 40: 0.2, 44: 0}, {36: 0.9, 40: 0.2, 44: 0.7}, {36: 0, 40: 0.2, 44: 0}]
    assert [point.asks_for(scan) for scan in scans] == [36, 36, 40]


@pytest.mark.parametrize(("width", "expected"), [(20, 165), (40, 44), (80, 149)])
@pytest.mark.parametrize("channels", [AT_5_GHZ, AT_5_GHZ[::-1]], ids=["rising", "falling"])
def test_a_wide_user_takes_the_lowest_channel_of_the_best_whole_block(channels, width, expected):
    busy = {36: 0.1, 40: 0.9, 44: 0.3, 48: 0.1, 165: 0}
    assert AccessPoint(channels, width=width).asks_for(busy, otherwise=0.3) == expected


@pytest.mark.parametrize("tells_floors", [True, False])
def test_ties_are_drawn_or_go_to_the_lowest_channel(tells_floors):
    def choices(on, **parameters):
        keys = {"on": on, "tells_floors": tells_floors} | parameters
        return {AccessPoint(AT_2_4_GHZ[::-1], seed=seed, **keys).asks_for({}) for seed in range(20)}

    assert choices(on=3) == {1, 6, 11}
    assert choices(on=6) == {6}
    assert choices(on=6, ties="lowest") == {1}


def test_a_channel_that_was_not_measured_is_neither_taken_nor_held_against_its_neighbours():
    assert AccessPoint([1, 2, 11], on=11).asks_for({1: 0.1, 2: UNKNOWN, 11: 0.2}) == 1
    assert AccessPoint([1, 2, 11]).asks_for({1: UNKNOWN, 2: 0.1, 11: 0.2}) == 2
    assert AccessPoint(AT_5_GHZ, width=80).asks_for({36: 0, 40: UNKNOWN, 44: 0, 48: 0}, otherwise=0.9) == 149
    assert AccessPoint(AT_5_GHZ, on=44, width=80).asks_for({40: UNKNOWN, 161: UNKNOWN}) == 44


def test_a_scan_that_missed_a_channel_is_left_out_of_its_mean():
    point = AccessPoint([36, 40], scans=2)
    point.asks_for({36: 0.2, 40: UNKNOWN})
    assert point.asks_for({36: 0.2, 40: 0.1}) == 40


@pytest.mark.parametrize("tells_floors", [True, False])
def test_it_stays_while_nothing_is_known_and_chooses_later(tells_floors):
    point = AccessPoint(AT_2_4_GHZ, on=3, tells_floors=tells_floors)
    assert {point.asks_for({}, otherwise=UNKNOWN) for _ in range(30)} == {3}
    assert point.asks_for({11: 0}, otherwise=0.5) == 11


def test_users_who_waited_for_a_first_reading_do_not_survey_together():
    waits = set()
    for seed in range(10):
        point = AccessPoint([36, 40], seed=seed, start_within=20)
        for _ in range(50):
            point.asks_for({}, otherwise=UNKNOWN)
        waits.add(point.rounds_until_it_leaves(36))
    assert len(waits) > 4


@pytest.mark.parametrize(("rounds", "start_within", "longest"), [(50, None, 10), (10**6, None, 100), (50, 3, 3)])
@pytest.mark.parametrize("first_round", [0, 5000])
def test_it_waits_at_random_from_its_first_round(rounds, start_within, longest, first_round):
    waits = set()
    for seed in range(500):
        point = AccessPoint([36, 40], seed=seed, rounds=rounds, start_within=start_within)
        point.round = first_round
        waits.add(point.rounds_until_it_leaves(36) - 1)
    assert (min(waits), max(waits)) == (0, longest)


def test_it_chooses_once_unless_it_is_told_to_survey_again():
    once, again = AccessPoint([36, 40], scans=2), AccessPoint([36, 40], scans=2, again_after=10)
    assert once.rounds_until_it_leaves(36) == again.rounds_until_it_leaves(36) == 2
    assert {once.asks_for({40: 0.9}) for _ in range(300)} == {40}
    assert again.rounds_until_it_leaves(40) == 10 + 2
    assert Acs.assumes_with(once.station.rule.parameters) and not Acs.assumes_with(again.station.rule.parameters)


def test_rounds_that_jump_neither_skip_a_survey_nor_shorten_it():
    point = AccessPoint([36, 40], scans=3, again_after=10)
    asked = []
    for round_, crowded in [(0, 36), (7, 36), (90, 36), (95, 40), (500, 40), (501, 40), (900, 40)]:
        point.round = round_
        asked.append(point.asks_for({crowded: 0.5}))
    assert asked == [36, 36, 40, 40, 40, 40, 36]


def test_it_asks_until_it_is_there_and_then_stays_where_radar_puts_it():
    point = AccessPoint([36, 52, 149])
    point.refuses = True
    assert point.asks_for({52: 0}, otherwise=0.5) == 52
    assert {point.asks_for({52: 0.9}) for _ in range(50)} == {52}
    point.refuses = False
    assert [point.asks_for({}), point.asks_for({})] == [52, 52]
    point.put_on(149)
    assert {point.asks_for({149: 0.9}) for _ in range(50)} == {149}


def test_it_surveys_again_if_its_choice_is_barred_before_it_is_there():
    point = AccessPoint([36, 52, 149])
    point.refuses = True
    assert point.asks_for({36: 0.9, 149: 0.1}) == 52
    assert [point.asks_for({149: 0.1}, otherwise=UNKNOWN) for _ in range(2)] == [52, 149]


def test_without_band_edges_it_takes_the_band_that_is_most_often_free():
    settings = {"rounds": 30, "groups.0": {"rule": "acs", "count": 1}}
    assert {whole_run(experiment_of("network2", settings | {"seed": seed})).band[-1, 0] for seed in range(5)} == {1}


@pytest.mark.parametrize("period", [1, 4])
@pytest.mark.parametrize("plan", ["wifi-2.4", "wifi-2.4-1-6-11"])
def test_under_wifi_it_takes_the_channel_that_its_neighbours_leave(plan, period):
    fixed = [{"rule": "fixed", "count": 1, "channel": channel} for channel in (1, 6)]
    groups = [{"rule": "acs", "count": 1, "period": period}, *fixed]
    settings = {"rounds": 60, "groups": groups, "spectrum.bands": plan, "payoff.other_channel_dbm": -62}
    room = {"topology.side": 20, "topology.link_distance": 3}
    for seed in range(3):
        band = whole_run(experiment_of("office", settings | room | {"seed": seed})).band[-1, 0]
        assert list(PLANS[plan])[band] == 11


def test_it_beats_chance_and_gains_from_starts_that_are_spread():
    def welfare(**group):
        experiment = experiment_of("office", {"rounds": 200, "groups.0": {"count": 12} | group})
        return np.mean([whole_run(experiment.with_seed(seed)).throughput[-20:].sum() for seed in range(5)])

    usual = welfare(rule="acs")
    assert usual > 1.15 * welfare(rule="random")
    assert usual > 1.1 * welfare(rule="acs", start_within=0)


@pytest.mark.parametrize(("plan", "width"), [("wifi-2.4", 20), ("wifi-5-no-dfs", 40)])
def test_machine_code_chooses_as_it_does(plan, width):
    group = {"rule": "acs", "count": 6, "again_after": 8, "width_mhz": width}
    settings = {"rounds": 40, "groups.0": group, "spectrum.bands": plan, "payoff.standard": "802.11ax"}
    assert verdict_on(experiment_of("office", settings), [1, 2], 40).reason == ""
