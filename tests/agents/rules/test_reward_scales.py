"""A learner's defaults work whatever a model pays."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest

from bandshare_agents.rewards import SeenRange
from tests import ROOT
from tests.playing import digest_of, experiment_of, whole_run

MODEL = f"{Path(__file__).with_name('other_units.py')}:OtherUnits"
LEARNERS = ("kl-ucb", "thompson", "exp3", "q-learning", "dla", "trial-and-error", "lastra", "probe")


@pytest.mark.parametrize(
    ("throughputs", "rewards"),
    [
        ([0, 1, 0, 1], [0, 1, 0, 1]),
        ([1, 1, 0], [1, 1, 0]),
        ([2, 8, 4, 0], [1, 1, 0.5, 0]),
        ([-8, -4, -6, -12], [1, 1, 0.5, 0]),
        ([1004, 1000, 1002], [1, 0.5, 0.75]),
    ],
)
def test_rewards_go_by_what_was_seen(throughputs, rewards):
    assert list(map(SeenRange().reward, throughputs)) == rewards


def in_other_units(rule, factor, offset, rounds=300):
    world = {"rounds": rounds, "spectrum": {"availability": [0.1, 0.9, 0.2, 0.6], "feedback": "expected"}}
    payoff = {"model": MODEL, "factor": factor, "offset": offset}
    return experiment_of(world | {"payoff": payoff, "groups": [{"rule": rule, "count": 2}]})


@pytest.mark.parametrize("rule", [*LEARNERS, "proportional-imitation", "double-imitation"])
def test_tiny_and_huge_rewards_give_the_same_choices(rule):
    tiny, huge = (whole_run(in_other_units(rule, factor, 0, 60)).band for factor in (2.0**-30, 2.0**30))
    assert np.array_equal(tiny, huge)


@pytest.mark.parametrize("rule", LEARNERS)
def test_it_learns_from_negative_rewards(rule):
    throughput = whole_run(in_other_units(rule, 1000, -5000)).throughput[150:]
    welfare = ((throughput + 5000) / 1000).sum(axis=1).mean()
    assert welfare > 1.1  # random choices get 0.73, and the best plan 1.5


@cache
def late_welfare(scenario, users, rule):
    experiment = experiment_of(scenario, {"rounds": 1000, "seed": 31, "groups.0": {"rule": rule, "count": users}})
    return whole_run(experiment).throughput[500:].sum(axis=1).mean()


@pytest.mark.parametrize(("scenario", "users"), [("office", 12), ("graphical", 100)])
@pytest.mark.parametrize("rule", ["dla", "kl-ucb", "thompson", "exp3"])
def test_the_defaults_make_a_quarter_of_the_way_from_random_to_anneal(scenario, users, rule):
    chance, learnt, annealed = (late_welfare(scenario, users, each) for each in ("random", rule, "anneal"))
    assert learnt - chance > (annealed - chance) / 4 > 0


def test_a_scenario_that_0_2_0_saved_keeps_its_rules(tmp_path):
    saved = (ROOT / "tests/experiment/store/released/1/run/scenario.toml").read_text().partition("[[groups]]")[0]
    groups = 'rule = "thompson"\ncount = 6'
    (tmp_path / "scenario.toml").write_text(f"{saved}[[groups]]\n{groups}")
    (tmp_path / "mine.toml").write_text(f"{saved}[[groups]]\n{groups}")
    replayed = digest_of(experiment_of(tmp_path))
    assert replayed == digest_of(experiment_of(tmp_path / "mine.toml", {"groups.0.scale": "fixed"}))
    assert replayed != digest_of(experiment_of(tmp_path / "mine.toml"))
    assert replayed != digest_of(experiment_of(tmp_path, {"rule_defaults": 2}))
