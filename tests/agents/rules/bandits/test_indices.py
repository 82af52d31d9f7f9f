"""What the bandit rules share."""

from collections import Counter
from itertools import product
from math import inf, log
from random import Random

import pytest
from scipy import stats
from scipy.optimize import brentq
from scipy.special import rel_entr

from bandshare_agents.indices import TOLERANCE, draw_best, draw_weighted, kl_bound, sort_by_score
from bandshare_agents.rewards import FixedRange
from bandshare_agents.rules.thompson import draw_beta
from tests.agents.rules.driving import started


def true_bound(mean, divergence):
    def excess(q):
        return rel_entr(mean, q) + rel_entr(1 - mean, 1 - q) - divergence

    return 1.0 if excess(1 - 1e-15) <= 0 else brentq(excess, mean, 1 - 1e-15, xtol=1e-12)


def test_the_bound_is_the_root_of_the_divergence():
    means = [0, 1e-300, 1e-9, 1e-4, 0.01, 0.1, 0.37, 0.5, 0.9, 0.999, 1 - 1e-9, 1 - 2**-53, 1]
    for mean, divergence in product(means, [1e-20, 1e-12, 1e-8, 1e-5, 1e-3, 0.1, 1, 5, 21, 1000]):
        truth = 1 if mean > 1 - 1e-12 else true_bound(mean, divergence)
        assert kl_bound(mean, divergence) == pytest.approx(truth, abs=TOLERANCE / 10)


def test_an_index_that_is_not_worked_out_again_stays_within_the_tolerance():
    rule, rng, chances = started("kl-ucb", quality=[0.2] * 5).rule, Random(1), [0, 0.1, 0.5, 0.9, 1]
    assert rule.indices == [inf] * 5
    for t in range(1, 4000):
        band = t % 5 if t < 60 else 3
        rule.learn(band, float(rng.random() < chances[band]))
        if t % 37 == 0:
            truth = [true_bound(total / n, log(t) / n) for total, n in zip(rule.sums, rule.counts, strict=True)]
            assert rule.indices == pytest.approx(truth, abs=TOLERANCE)


def test_ties_break_uniformly_whatever_the_order_before():
    rng, scores, orders = Random(1), [inf, 0.2, inf, 0.1, 0.2, inf], Counter()
    for _ in range(2400):
        sort_by_score(rng, order := [3, 0, 4, 5, 1, 2], scores)
        orders[tuple(order)] += 1
    assert all([scores[band] for band in order] == sorted(scores, reverse=True) for order in orders)
    assert len(orders) == 12 and stats.chisquare(list(orders.values())).pvalue > 0.01
    best = Counter(draw_best(rng, scores) for _ in range(900))
    assert sorted(best) == [0, 2, 5] and stats.chisquare(list(best.values())).pvalue > 0.01


def test_a_weighted_draw_follows_the_weights():
    rng = Random(1)
    drawn = Counter(draw_weighted(rng, [1, 0, 3, 0], 4) for _ in range(2000))
    assert sorted(drawn) == [0, 2] and drawn[2] == pytest.approx(1500, abs=60)


@pytest.mark.parametrize(("a", "b"), [(1, 1), (1, 40), (300, 1), (2, 3), (4000, 900)])
def test_posterior_draws_are_beta(a, b):
    rng = Random(a + b)
    assert stats.kstest([draw_beta(rng, a, b) for _ in range(3000)], stats.beta(a, b).cdf).pvalue > 0.01


def test_a_reward_lies_between_0_and_1():
    assert [FixedRange(most).reward(u) for u, most in [(27, 54), (-2, 4), (5, 4), (0, 0)]] == [0.5, 0, 1, 0]
