"""The laws of the physics, each for one case."""

import networkx as nx
import numpy as np

from tests.laws.case import OWN_MODEL
from tests.laws.law import RARE_EVENTS, STANDARD_ERRORS, assert_near, product_error, show
from tests.laws.playing import play
from tests.laws.strategy import SCRIPTED
from tests.laws.variants import with_last_user

MORE_SEEDS = 24


def assert_equal_means(what, case, both_series):
    """`both_series` gives two figures for each round of a run, which have one mean given all earlier rounds.

    Their differences are then uncorrelated, even if users learn and primaries stay. One run clears most cases. A case
    in doubt is judged on many more.
    """

    def measured(seeds):
        runs = [both_series(play(case.changed({"seed": case.get("seed") + seed}))) for seed in seeds]
        got, wanted = np.concatenate(runs, axis=1)
        standard_error = np.std(got - wanted) / np.sqrt(len(got))
        return got, wanted, standard_error

    got, wanted, standard_error = measured([0])
    if abs(got.mean() - wanted.mean()) <= 2 * standard_error + product_error(case) * wanted.mean():
        return
    got, wanted, standard_error = measured(range(1, 1 + MORE_SEEDS))
    tolerance = STANDARD_ERRORS * standard_error + product_error(case) * wanted.mean()
    if not case.tells_expected:
        tolerance += RARE_EVENTS * max(got.max(), 1) / len(got)
    assert_near(what, got.mean(), wanted.mean(), tolerance)


def assert_same_payoffs(case, played, other, users=slice(None), rounds=slice(None)):
    """`users` picks the other run's users in the order of the first's. Each run may have its own sample's error."""
    share = 2 * product_error(case)
    assert_near("welfare", played.welfare[rounds], other.welfare[rounds], share * played.welfare[rounds])
    if case.tells_expected:
        tolerance = share * played.throughput[rounds].sum(axis=1, keepdims=True)
        assert_near("expected throughput", played.throughput[rounds], other.throughput[rounds, users], tolerance)
    if case.model != OWN_MODEL:
        assert_near("collisions", played.collisions[rounds], other.collisions[rounds], 0)


def check_mean_throughput_is_welfare(case):
    case = case.changed({"peer_links.physical": None})  # its airtime lowers throughput, and by definition not welfare
    show(case)
    assert_equal_means("mean throughput", case, lambda played: (played.metrics["throughput"], played.welfare))


def check_last_user_is_as_if_absent(case):
    """A user must join before the run ends, so the absent one does in the last round, which is not compared."""
    case = case.changed({"peer_links.physical": None})  # whoever is there may still announce
    show(case)
    absent = with_last_user(case, {"rule": SCRIPTED, "bands": [0], "join": case.get("rounds") - 1})
    assert_same_payoffs(case, play(case), play(absent), rounds=slice(-1))


def check_one_winner(case):
    """With one slot in a round, a user's throughput is its share of that slot."""
    case = case.changed({"spectrum.slots": 1, "spectrum.feedback": "measured"})
    for user in case.users:
        user.group.pop("second_bands", None)  # the run has only the sum of what a user got on both
    show(case)
    played = play(case)
    for users in nx.find_cliques(played.graph):
        for band in range(case.bands):
            on_band = played.columns["band"][:, users] == band
            won = (played.throughput[:, users] * on_band).sum(axis=1)
            assert_near(f"the shares of one slot among users {sorted(users)}", np.maximum(won, 1), 1, 0)
