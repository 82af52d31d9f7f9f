"""benchmarks/interference_prices.py holds the rule against WMMSE on many layouts."""

from collections import defaultdict

import numpy as np
import pytest

from bandshare_agents.prices import MOST_NAMED, HeardPrices, price_numbers
from bandshare_experiment.in_memory.engine import MemoryEngine
from bandshare_protocol.wire.actions import Announcement
from benchmarks.interference_prices import against_wmmse
from tests.playing import experiment_of, whole_run

RULE = "interference-prices"
RANGE = {"low": -20, "high": 38}


def cells(settings=None, **keys):
    group = {"count": 20, "rule": RULE, "power_dbm": RANGE} | keys
    return experiment_of("cells", {"rounds": 80, "groups.0": group} | (settings or {}))


def rules_after_the_run(experiment):
    engine = MemoryEngine(experiment)
    list(engine.blocks())
    return [station.rule for station in engine.stations.all]


def test_it_comes_near_wmmse_with_few_announcements():
    share, _, announcements = against_wmmse(3)
    assert share > 0.9 and announcements < 0.12


@pytest.mark.parametrize("links", [{"loss": 0.3}, {"delay": 2}])
def test_it_bears_poor_links(links):
    poor, perfect = (whole_run(cells({"peer_links": each})).throughput.mean() for each in (links, {}))
    assert 0.75 * perfect < poor < perfect


def test_a_late_copy_of_an_announcement_gives_the_cross_gain_of_the_round_that_was_measured():
    prices = HeardPrices(user=3, overlap=[[1.0]])
    numbers = tuple(price_numbers(price=100.0, round_=1, levels=[(2, -50.0), (3, -70.0)]))
    for round_, power_dbm in enumerate([0.0, 10.0, 20.0, 30.0]):
        prices.hear(round_, power_dbm, [])
    prices.hear(4, 30.0, [Announcement(sender=5, round=4, band=0, values=numbers)])
    assert prices.cost(0) == pytest.approx(100 * 1e-8)


def test_other_rules_numbers_are_no_prices():
    groups = [{"count": 2, "rule": rule} for rule in (RULE, "anneal", "pool", "proportional-imitation")]
    first, *_ = rules_after_the_run(experiment_of("office", {"rounds": 20, "groups": groups, "topology.side": 20}))
    assert list(first.prices.by_sender) == [1]


def test_more_neighbours_than_fit_in_an_announcement_take_turns():
    rules = rules_after_the_run(cells({"rounds": 40}, count=MOST_NAMED + 10, power_dbm=38, threshold_db=0))
    knowing = defaultdict(int)
    for rule in rules:
        for sender, heard in rule.prices.by_sender.items():
            knowing[sender] += heard.cross_gain > 0
    assert min(knowing.values()) > MOST_NAMED


def test_the_price_of_a_neighbour_who_has_left_is_dropped_at_once():
    stays = {"count": 3, "rule": RULE, "power_dbm": RANGE}
    first, *_ = rules_after_the_run(cells({"rounds": 12, "groups": [stays, stays | {"leave": 10}]}))
    assert sorted(first.prices.by_sender) == [1, 2]


def test_a_price_that_is_not_renewed_lapses():
    prices = HeardPrices(user=0, overlap=[[1.0]])
    prices.hear(7, 0.0, [Announcement(1, 7, 0, tuple(price_numbers(1.0, 6, [(0, -30.0)])))])
    prices.forget_before(7)
    assert prices.cost(0) > 0
    prices.forget_before(8)
    assert prices.cost(0) == 0


def test_on_several_bands_it_spreads_out_and_beats_random_hopping():
    settings = {"rounds": 60, "payoff.model": "sinr", "spectrum.bands": "wifi-2.4-1-6-11"}
    ours, random = (whole_run(experiment_of("office", settings | {"groups.0.rule": rule})) for rule in (RULE, "random"))
    assert len(np.unique(ours.band[-1])) == 3
    assert ours.throughput[30:].mean() > 1.15 * random.throughput.mean()


def test_with_one_power_the_most_harmful_links_fall_silent():
    ours, always_on = (
        whole_run(experiment_of("d2d", {"rounds": 60, "groups.0.rule": rule})) for rule in (RULE, "random")
    )
    assert ours.columns["silent"][-1].any()
    assert ours.throughput[-1].sum() > 1.3 * always_on.throughput[-1].sum()
