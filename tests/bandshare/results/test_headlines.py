"""A headline over many contenders."""

import numpy as np
import pytest

import bandshare
from bandshare.results.comparisons.verdict import Verdict

RUNS = 30


def headline_of(levels, metric):
    """Each contender has its level in every metric, plus noise that all share."""
    values = np.array(list(levels.values()), float)[:, None] + np.linspace(0, 0.1, RUNS)
    figures = {name: {"mean": 1.0, "runs": RUNS} for name in (metric, "throughput", "net_throughput")}
    settings = [{"labels": {"contender": name}, "rounds": 10, "figures": figures} for name in levels]
    summary = {"kind": "comparison", "runs": RUNS, "judged_by": metric, "settings": settings, "contenders": [*levels]}
    return Verdict(summary, lambda _: values).text


def test_a_tie_and_a_loss_are_named_after_many_wins():
    levels = {"ours": 5} | {f"weak{at}": 1 for at in range(9)} | {"twin": 5, "strong": 9}
    assert headline_of(levels, "second_half_welfare") == (
        "ours has higher welfare over rounds 5 to 9 than weak0, weak1, weak2, weak3, weak4, weak5 and 3 others, "
        "and lower welfare over rounds 5 to 9 than strong. It cannot be told apart from twin."
    )


@pytest.mark.parametrize(("metric", "level"), [("second_half_welfare", 9), ("system_regret", 1), ("system_regret", 5)])
def test_every_loss_and_every_tie_is_named_however_many(metric, level):
    rivals = {f"rival{letter}": level for letter in "ABCDEFGHIJ"}
    headline = headline_of({"ours": 5} | rivals, metric)
    assert [name for name in rivals if name not in headline] == []


def test_settings_that_differ_in_the_world_have_no_best():
    def headline(key, values):
        settings = {"rounds": 30, "groups.0.rule": "aloha"}
        return bandshare.sweep("network2", 10, vary={key: values}, settings=settings, workers=1).headline

    of_the_world = headline("groups.0.count", [1, 10])
    assert of_the_world.startswith("The settings differ in the world (groups.0.count), so none is a best choice.")
    assert of_the_world.endswith("Every other setting is clearly lower.")
    assert headline("groups.0.q", [0.1, 1]).startswith("Best setting: ")
