"""The built-in rules under 802.11ax, where users have a width and a carrier-sense threshold."""

from pathlib import Path

import pytest

import bandshare
from bandshare.compiler.check import verdict_on
from bandshare.results.comparisons.knowledge import choices_of
from bandshare_agents.registry import BUILT_IN, open_rule
from tests.playing import experiment_of, whole_run

CHOICES = {"width_mhz": [20, 40, 80], "carrier_sense_dbm": [-82, -62]}
FLOOR = {"payoff.standard": "802.11ax", "spectrum.bands": "wifi-5-unii-1", "topology.side": 40}
ON_ARMS = [rule for rule in BUILT_IN if open_rule(rule, Path(), {}).rule_class.plays_arms]


def floor(rule, count=3, rounds=12, **group):
    return FLOOR | {"rounds": rounds, "groups": [{"rule": rule, "count": count} | group]}


def beside(rule, width, neighbours, **settings):
    """One user in a small room with fixed ones, given as (channel, width)."""
    fixed = [{"rule": "fixed", "count": 1, "channel": channel, "width_mhz": wide} for channel, wide in neighbours]
    room = {"spectrum.bands": "wifi-5-no-dfs", "topology.side": 10, "topology.link_distance": 3}
    groups = [{"rule": rule, "count": 1, "width_mhz": width}, *fixed]
    played = whole_run(experiment_of("office", FLOOR | room | {"rounds": 70, "groups": groups} | settings))
    return [36, 40, 44, 48, 149, 153, 157, 161, 165][played.band[-1, 0]], played.columns["width_mhz"][-1, 0]


@pytest.mark.parametrize("rule", [rule for rule in BUILT_IN if rule not in ("best-response", "wmmse", "fixed")])
def test_a_comparison_says_that_a_rule_chooses_just_what_it_does(rule):
    experiment = experiment_of("office", floor(rule, rounds=2 if rule == "central" else 12, **CHOICES))
    played = whole_run(experiment).columns
    moved = {name for name, values in CHOICES.items() if (played[name] != values[0]).any()}
    said = set(choices_of(experiment)) & CHOICES.keys()
    assert said == (set(CHOICES) if rule in (*ON_ARMS, "central") else {"width_mhz"} if rule == "anneal" else set())
    assert moved <= said and bool(moved) == bool(said)


def test_machine_code_chooses_as_the_rules_do():
    scanning = [{"rule": rule, "count": 2, "width_mhz": 80} for rule in ("least-congested", "best-sinr")]
    groups = [{"rule": "random", "count": 2} | CHOICES, *scanning]
    settings = FLOOR | {"groups": groups, "spectrum.bands": "wifi-5-no-dfs"}
    assert verdict_on(experiment_of("office", settings), [1, 2], 12).reason == ""


def test_widths_and_their_announcements_give_one_result_on_two_engines(tmp_path):
    groups = [{"rule": rule, "count": 2} | CHOICES for rule in ("anneal", "dla")]
    run = bandshare.run("office", settings=FLOOR | {"rounds": 20, "groups": groups}, on="memory", out=tmp_path / "a")
    assert bandshare.run(tmp_path / "a", on="processes", out=tmp_path / "b").summary["digest"] == run.summary["digest"]


@pytest.mark.parametrize("rule", ["anneal", "least-congested", "best-sinr", "acs"])
@pytest.mark.parametrize("seed", range(3))
def test_a_wide_user_takes_the_free_block_and_not_a_free_primary_or_channel_165(rule, seed):
    channel, _ = beside(rule, 80, [(36, 20)], seed=seed)
    assert 149 <= channel <= 161


def test_anneal_is_as_wide_as_its_link_can_be():
    assert beside("anneal", [20, 40, 80], [])[1] == 80
    assert beside("anneal", [20, 40, 80], [], **{"topology.link_distance": 36, "topology.side": 100})[1] == 20


def test_anneal_tells_its_neighbours_its_width():
    """Two users at 40 MHz share four channels, so each must know that the other's secondary channel is taken."""
    for seed in range(4):
        settings = floor("anneal", 2, 50, width_mhz=40) | {"seed": seed, "topology.side": 25}
        assert sorted(whole_run(experiment_of("office", settings)).band[-1] // 2) == [0, 1]
