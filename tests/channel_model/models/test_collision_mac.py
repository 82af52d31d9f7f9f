"""Two users on a band both get nothing. The property tests of the theory draw this MAC too, among the others."""

from itertools import product

import networkx as nx
import numpy as np
import pytest

from bandshare import theory
from bandshare.theory.judging.observer import Observer
from bandshare_channel.actions import Actions
from bandshare_channel.block import Block
from bandshare_channel.planning.annealing import anneal
from bandshare_channel.planning.bounds import welfare_bound
from tests.channel_model.formulas import Case, complete_case
from tests.playing import experiment_of, metrics_of, whole_run

CASES = {
    "room to spare": complete_case(2, [2, 5, 9], mac="collision"),
    "a crowd": complete_case(5, [2, 5, 9], mac="collision"),
    "a crowd and a dead band": complete_case(4, [0, 5, 5], mac="collision"),
    "one band": complete_case(3, [7], mac="collision"),
    "a wheel": Case(5, dict.fromkeys(nx.wheel_graph(5).edges, 1), [1, 6, 7], mac="collision"),
    "a star": Case(6, dict.fromkeys(nx.star_graph(5).edges, 1), [3, 8], mac="collision"),
    "an odd ring": Case(7, dict.fromkeys(nx.cycle_graph(7).edges, 1), [4, 9], mac="collision"),
}
SPARSE = {"payoff.model": "congestion", "payoff.mac": "collision"}


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_the_theory_agrees_with_every_choice_of_bands_worked_out_in_fractions(case):
    every = np.array(list(product(range(len(case.tenths)), repeat=case.users)))
    profiles = [[(band,) for band in bands] for bands in every.tolist()]
    welfare = np.array([float(sum(case.payoffs(profile))) for profile in profiles])
    nash = [case.is_nash(profile) for profile in profiles]
    judged = Observer(case.network).judge(Block(0, every, np.zeros(every.shape)))
    assert judged.welfare == pytest.approx(welfare) and judged.nash.tolist() == nash
    best = theory.optimum(case.networkx, **case.values)
    assert best.exact and best.welfare == pytest.approx(welfare.max())
    assert welfare_bound(case.game, case.availability, 1000) >= welfare.max() - 1e-9
    if case.complete:
        assert theory.equilibria(case.users, **case.values) == sorted(set(map(tuple, judged.occupancy[nash].tolist())))


def test_annealing_comes_close_to_the_exact_optimum():
    run = experiment_of("graphical", SPARSE)
    game, availability = run.network.game.model, np.array(run.world.spectrum.availability)
    found = game.expected(availability, Actions(anneal(game, availability, work=1e8))).sum()
    best = theory.optimum("graphical", settings=SPARSE)
    assert best.exact and 0.97 * best.welfare < found <= best.welfare + 1e-9


@pytest.mark.parametrize("topology", [{"kind": "complete"}, {"kind": "lattice"}], ids=str)
def test_a_user_earns_its_bands_one_draw_exactly_when_it_is_alone(topology):
    run = experiment_of("nine-bands", {"groups.0.rule": "random", "rounds": 2000, "topology": topology})
    block, availability = whole_run(run), np.array(run.world.spectrum.availability)
    alone = np.column_stack(
        [(block.band[:, run.graph.neighbours(user)] != block.band[:, [user]]).all(axis=1) for user in range(6)]
    )
    assert set(block.throughput[alone]) == {0, 1} and not block.throughput[~alone].any()
    earned = [block.throughput[alone & (block.band == band)].mean() for band in range(9)]
    assert earned == pytest.approx(availability, abs=0.06)


@pytest.mark.parametrize(("rule", "users", "tenths"), [("best-response", 6, 39), ("anneal", 6, 39), ("anneal", 14, 44)])
def test_rules_that_plan_with_the_mac_reach_the_optimum(rule, users, tenths):
    settings = {"groups.0": {"rule": rule, "count": users}, "spectrum.known": True, "rounds": 150}
    assert metrics_of(experiment_of("nine-bands", settings)).welfare[-1] == pytest.approx(tenths / 10)
