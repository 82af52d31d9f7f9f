"""The laws of the physics, each for one case."""

import networkx as nx
import numpy as np
import pytest

from tests.laws.case import OWN_MODEL
from tests.laws.drawing.groups import SCRIPTED
from tests.laws.law import RARE_EVENTS, STANDARD_ERRORS, assert_near, product_error, show
from tests.laws.playing import play
from tests.laws.variants import with_last_user

MORE_SEEDS = 24
FIGURES = ("welfare", "throughput", "net_throughput", "collisions", "jain", "nash_share", "peer_heard", "optimum")
FIGURES += ("delay_ms", "delay_ms_p95", "delivered_share")


def assert_equal_means(what, case, both_series):
    """`both_series` gives two figures for each round of a run, which have one mean given all earlier rounds.

    Under expected feedback they are those means. Otherwise their differences are uncorrelated, even if users learn and
    primaries stay. One run clears most cases, and a case in doubt is judged on many more.
    """
    played = play(case)
    got, wanted = both_series(played)
    share = product_error(case)
    if case.tells_expected:
        assert_near(what, got, wanted, 2 * share * played.throughput.sum(axis=1))
        return
    if abs(got.mean() - wanted.mean()) <= 2 * _standard_error(got - wanted) + share * wanted.mean():
        return
    seeds = range(case.get("seed") + 1, case.get("seed") + 1 + MORE_SEEDS)
    got, wanted = np.hstack([both_series(play(case.changed({"seed": seed}))) for seed in seeds])
    chance = STANDARD_ERRORS * _standard_error(got - wanted) + RARE_EVENTS * max(got.max(), 1) / len(got)
    assert_near(what, got.mean(), wanted.mean(), chance + share * wanted.mean())


def _standard_error(values):
    return np.std(values) / np.sqrt(len(values))


def assert_same_payoffs(case, played, other, users=slice(None), rounds=slice(None)):
    """`users` picks the other run's users in the order of the first's. Each run may have its own sample's error."""
    share = 2 * product_error(case)
    assert_near("welfare", played.welfare[rounds], other.welfare[rounds], share * played.welfare[rounds])
    if case.tells_expected:
        tolerance = share * played.throughput[rounds].sum(axis=1, keepdims=True)
        assert_near("expected throughput", played.throughput[rounds], other.throughput[rounds, users], tolerance)
    if case.model != OWN_MODEL:
        assert_near("collisions", played.collisions[rounds], other.collisions[rounds], 0)


def assert_row_is_the_run(row, played):
    assert row["digest"] == played.summary["digest"]
    for name in FIGURES:
        figures = np.array([row.get(name), played.summary.get(name)], float)  # null becomes NaN
        assert figures[0] == pytest.approx(figures[1], rel=1e-9, nan_ok=True), name


def check_mean_throughput_is_welfare(case):
    show(case)
    assert_equal_means("mean throughput", case, lambda played: (played.metrics["throughput"], played.welfare))


def check_last_user_is_as_if_absent(case):
    """A user must join before the run ends, so the absent one does in the last round, which is not compared."""
    case = case.changed({"peer_links.physical": None})  # whoever is there may still announce
    show(case)
    case.users[-1].track = None  # it might end before the absent one joins
    absent = with_last_user(case, {"rule": SCRIPTED, "bands": [0], "join": case.get("rounds") - 1})
    assert_same_payoffs(case, play(case), play(absent), rounds=slice(-1))


def check_one_winner(case):
    """With one slot in a round, a user's throughput is its share of that slot."""
    case = case.changed({"spectrum.slots": 1, "spectrum.feedback": "measured"})
    if case.get("recording.sweeps_per_round"):
        case = case.changed({"recording.sweeps_per_round": 1})
    for user in case.users:
        user.group.pop("second_bands", None)  # the run has only the sum of what a user got on both
    show(case)
    played = play(case)
    for users in nx.find_cliques(played.graph):
        for band in range(case.bands):
            on_band = played.columns["band"][:, users] == band
            won = (played.throughput[:, users] * on_band).sum(axis=1)
            assert_near(f"the shares of one slot among users {sorted(users)}", np.maximum(won, 1), 1, 0)
