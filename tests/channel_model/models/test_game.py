"""Payoffs and metrics against the formulas."""

from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bandshare.theory.judging.observer import Observer, RoundMetrics
from bandshare_channel.actions import Actions
from bandshare_channel.block import Block
from bandshare_channel.models.congestion import slot_shares
from bandshare_channel.world.graph import Graph
from tests.channel_model.formulas import MACS, Case, arrays_of, cases, complete_case, examples, game_on, profiles, share


def floats(values):
    return pytest.approx([float(value) for value in values], abs=1e-9)


def block_of(first, history):
    rows = [arrays_of(profile) for profile in history]
    band = np.array([band for band, _ in rows], np.int16)
    second = np.array([np.full(len(band), -1) if second is None else second for band, second in rows], np.int16)
    return Block(first, band, np.zeros(band.shape), second_band=second if (second >= 0).any() else None)


@pytest.mark.parametrize("mac", MACS)
def test_each_mac_shares_slots_by_its_formula(mac):
    assert slot_shares(mac, 80).tolist() == pytest.approx([0, *(float(share(mac, n)) for n in range(1, 81))], rel=1e-12)


@examples(200)
@given(st.data(), cases())
def test_payoffs_and_options_follow_the_formulas(data, case):
    profile, game = data.draw(profiles(case)), case.game
    actions = Actions(*arrays_of(profile))
    assert game.expected(case.availability, actions).tolist() == floats(case.payoffs(profile))
    options = game.alternatives(case.availability, actions)
    for user, row in enumerate(options.tolist()):
        assert row == floats(case.after_moving(profile, user, other) for other in range(game.bands))


def test_payoffs_that_are_equal_on_paper_compare_equal():
    assert (
        len(set(complete_case(24, [3, 5]).game.expected(np.array([0.3, 0.5]), Actions(np.repeat([0, 1], [9, 15])))))
        == 1
    )


def test_ties_hold_among_a_hundred_thousand_users():
    game, y = game_on(Graph(100_000), 2, model="anti-coordination"), np.array([0.3, 0.7])
    clear = np.arange(1, 14_000)
    assert (game.rounded(y[0] * (7 * clear)) == game.rounded(y[1] * (3 * clear))).all()


@pytest.mark.parametrize("unit", [1e-14, 1e9])
def test_the_unit_of_the_weights_does_not_matter(unit):
    case = Case(3, {(0, 1): 2 * unit, (1, 2): 3 * unit}, [3, 7], "anti-coordination")
    payoffs = case.game.expected(case.availability, Actions(np.array([0, 1, 0])))
    assert (payoffs / unit).tolist() == floats([0.6, 3.5, 0.9])


def test_a_large_csma_crowd_still_tells_bands_apart():
    game = game_on(Graph(4000), 2, mac="csma")
    payoffs = game.expected(np.array([0.3, 0.8]), Actions(np.repeat([0, 1], 2000)))
    assert payoffs[-1] / payoffs[0] == pytest.approx(8 / 3)


@examples(120)
@given(st.data(), cases(most_users=5, most_bands=3), st.integers(1, 2))
def test_the_observer_judges_each_round_by_the_definitions(data, case, most_bands):
    distinct = data.draw(st.lists(profiles(case, most=most_bands), min_size=2, max_size=3))
    history = [profile for profile in distinct for _ in range(data.draw(st.integers(1, 2)))]
    cut, observer = data.draw(st.integers(1, len(history) - 1)), Observer(case.network)
    parts = [observer.judge(block_of(0, history[:cut])), observer.judge(block_of(cut, history[cut:]))]
    metrics, bands = RoundMetrics.joined(parts), range(len(case.tenths))

    payoffs, users = [case.payoffs(profile) for profile in history], [sum(map(bool, profile)) for profile in history]
    assert metrics.users.tolist() == users
    assert metrics.occupancy.tolist() == [[sum(b in used for used in profile) for b in bands] for profile in history]
    assert metrics.nash.tolist() == [case.is_nash(profile) for profile in history]
    assert metrics.welfare.tolist() == floats(map(sum, payoffs))
    assert metrics.jain.tolist() == floats(
        sum(row) ** 2 / (count * sum(u * u for u in row)) if any(row) else 1
        for row, count in zip(payoffs, users, strict=True)
    )

    variances, regrets = [], []
    for user, own in enumerate(zip(*history, strict=True)):
        switched = [one[0] != other[0] for one, other in pairwise(own) if one and other]
        variances.append(np.var(switched or [0]))
        played = [profile for profile in history if profile[user]]
        fixed = max(sum(case.after_moving(profile, user, band) for profile in played) for band in bands)
        regrets.append(fixed - sum((case.payoff(profile, user) for profile in played), Fraction()))
    assert observer.volatility() == pytest.approx(np.mean(variances))
    if case.model == "anti-coordination":
        assert observer.regrets.result().regret.tolist() == floats(regrets)


def test_everyone_on_one_band_has_a_jain_of_one_but_is_not_fair():
    case = complete_case(4, [5, 5])
    metrics = Observer(case.network).judge(block_of(0, [[(0,)] * 4, [(0,), (0,), (1,), (1,)]]))
    assert metrics.jain.tolist() == floats([1, 1])
    assert metrics.fair.tolist() == [False, True]
