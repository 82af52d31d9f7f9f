"""Equilibria, the Nash check and the potential."""

from itertools import combinations_with_replacement

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bandshare import theory
from tests.channel_model.formulas import MACS, arrays_of, cases, examples, profiles


def test_the_slides_networks_have_one_equilibrium_each():
    assert theory.equilibria("network1") == [(9, 16, 25)]
    assert theory.equilibria("network1", mac="csma") == [(11, 16, 23)]
    assert theory.equilibria("network2") == [(2, 8)]


def test_ties_give_some_sizes_of_network_1_several_equilibria():
    assert [n for n in range(40, 70) if len(theory.equilibria("network1", users=n)) > 1] == [46, 47, 62, 63]


@examples(100)
@given(cases(kinds=["complete"]))
def test_the_equilibria_are_those_that_brute_force_finds(case):
    bands = range(len(case.tenths))
    spreads = combinations_with_replacement(bands, case.users)
    stable = [tuple(map(spread.count, bands)) for spread in spreads if case.is_nash([(band,) for band in spread])]
    assert theory.equilibria(case.users, **case.values) == sorted(stable)


@pytest.mark.parametrize("mac", MACS)
def test_a_hundred_thousand_users_on_many_bands_get_an_equilibrium(mac):
    values = {"availability": np.linspace(0.1, 0.9, 200), "mac": mac}
    counts = theory.equilibria(100_000, **values)[0]
    bands = np.repeat(range(200), counts)
    assert theory.is_nash(100_000, bands, **values)
    bands[:3] = bands[-1]
    assert not theory.is_nash(100_000, bands, **values)


def test_csma_has_its_equilibrium_even_where_the_payoffs_underflow():
    availability = np.array([0.3, 0.5, 0.8])
    (counts,) = theory.equilibria(100_000, availability=availability, mac="csma")
    log_payoffs = np.log(availability) + np.array(counts) * np.log(31 / 32)
    assert sum(counts) == 100_000 and np.ptp(log_payoffs) < np.log(32 / 31)


def test_a_list_that_is_cut_short_says_so():
    cut, whole = (theory.equilibria(users=5, availability=[0.5] * 10, limit=limit) for limit in (251, 252))
    assert (len(cut), cut.all_listed, len(set(whole)), whole.all_listed) == (251, False, 252, True)
    assert not theory.equilibria(512, availability=[0.5] * 1024, limit=5).all_listed


@examples(100)
@given(st.data(), cases())
def test_the_nash_check_agrees_with_trying_every_move(data, case):
    profile = data.draw(profiles(case, most=1))
    assert theory.is_nash(case.networkx, arrays_of(profile)[0], **case.values) == case.is_nash(profile)


@examples(150)
@given(st.data(), cases(models=["anti-coordination"]) | cases(kinds=["complete"]))
def test_a_lone_move_changes_the_potential_by_the_movers_gain(data, case):
    before, user = data.draw(profiles(case, most=1)), data.draw(st.integers(0, case.users - 1))
    after = list(before)
    before[user], after[user] = (0,), (len(case.tenths) - 1,)
    old, new = (theory.potential(case.networkx, arrays_of(profile)[0], **case.values) for profile in (before, after))
    assert new - old == pytest.approx(float(case.payoff(after, user) - case.payoff(before, user)), abs=1e-9)


def test_with_equal_bands_the_potential_is_the_potts_energy_up_to_sign_scale_and_a_constant():
    graph, rng = nx.gnp_random_graph(20, 0.3, seed=1), np.random.default_rng(1)
    nx.set_edge_attributes(graph, {edge: rng.uniform(0, 2) for edge in graph.edges}, "weight")
    values = {"availability": [0.5] * 3, "model": "anti-coordination"}
    for bands in rng.integers(3, size=(5, 20)):
        energy = sum(weight for one, other, weight in graph.edges(data="weight") if bands[one] == bands[other])
        assert theory.energy(graph, bands, **values) == pytest.approx(energy)
        assert theory.potential(graph, bands, **values) == pytest.approx((2 * graph.size("weight") - energy) / 3)


@pytest.mark.parametrize("model", ["sinr", "wifi"])
def test_a_user_who_must_stay_silent_cannot_gain_by_sending(model, play):
    groups = [{"rule": "lastra", "count": 1}, {"rule": "lastra", "count": 1, "silent": 1}]
    world = {"rounds": 5, "spectrum.bands": [[2402e6, 2422e6]], "payoff.model": model, "groups": groups}
    assert play("office", world).metrics["nash"].all()
