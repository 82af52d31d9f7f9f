"""The optimum, and the bound that stands in for it."""

from itertools import product

import networkx as nx
import numpy as np
import pytest
from hypothesis import given

from bandshare import InputError, theory
from bandshare_channel.actions import Actions
from bandshare_channel.models.congestion import slot_shares
from bandshare_channel.planning.annealing import anneal
from bandshare_channel.planning.bounds import welfare_bound
from bandshare_channel.planning.elimination import Component, upper_bound
from tests.channel_model.formulas import MACS, MODELS, cases, examples, game_on
from tests.playing import experiment_of


def brute_force(game, availability):
    """Tries every choice of bands. The payoffs have their own tests."""
    every = np.array(list(product(range(game.bands), repeat=game.graph.size)))
    options = game.alternatives(np.tile(availability, (len(every), 1)), Actions(every))
    return np.take_along_axis(options, every[:, :, None], axis=2).sum(axis=(1, 2)).max()


@examples(200)
@given(cases(most_users=7))
def test_the_optimum_is_that_of_brute_force_and_the_bound_is_above_it(case):
    best, truth = theory.optimum(case.networkx, **case.values), brute_force(case.game, case.availability)
    assert best.exact
    assert best.welfare == best.bound == pytest.approx(truth, abs=1e-9)
    assert float(sum(case.payoffs([(band,) for band in best.bands]))) == pytest.approx(truth, abs=1e-9)
    for work in (4, 1000):
        assert welfare_bound(case.game, case.availability, work) >= truth - 1e-9


@examples(100)
@given(cases(most_users=7, kinds=["plain", "weighted"]).filter(lambda case: case.weights and len(case.tenths) > 1))
def test_splitting_tables_gives_a_bound_and_not_splitting_the_optimum(case):
    game, edges = case.game, list(map(list, case.weights))
    levels = game.own_levels(case.availability)
    part = Component(
        game, levels, np.arange(case.users), edges, [1 if game.weights is None else w for w in case.weights.values()]
    )
    split, whole = (upper_bound(part.tables(), part.choices, range(case.users), cells) for cells in (20, 10**6))
    assert split + 1e-9 >= whole == pytest.approx(brute_force(game, case.availability), abs=1e-9)


@pytest.mark.parametrize(("model", "seed"), list(product(MODELS, range(4))))
def test_the_optimum_of_a_graph_in_several_parts_is_that_of_brute_force(model, seed):
    run = experiment_of("graphical", settings := {"groups.0.count": 10, "topology.side": 3.5, "seed": seed})
    game = game_on(run.graph, 3, model=model)
    truth = brute_force(game, np.array(run.world.spectrum.availability))
    assert theory.optimum("graphical", model=model, settings=settings).welfare == pytest.approx(truth)


@pytest.mark.parametrize("mac", MACS)
def test_a_bands_total_is_convex_and_falling_as_the_optimum_of_counts_assumes(mac):
    steps = np.diff(np.arange(1, 5001) * slot_shares(mac, 5000)[1:])
    assert steps.max() < 1e-11 and np.diff(steps).min() > -1e-11


def test_no_lone_move_improves_the_optimum_of_a_large_complete_graph():
    y, users = np.array([0.2, 0.3, 0.5]), 100_000
    best = theory.optimum(users, availability=y, model="anti-coordination")
    counts = np.bincount(best.bands)
    moved = [counts + one - other for one, other in product(np.eye(3, dtype=int), repeat=2)]
    assert best.welfare == pytest.approx(max(y @ (n * (users - n)) for n in moved), abs=1e-4)


@pytest.mark.parametrize("model", MODELS)
def test_past_the_cap_the_optimum_is_marked_and_lies_between_the_value_and_the_bound(model):
    truth, rough = (theory.optimum("graphical", model=model, effort=effort) for effort in (1, 0.003))
    assert truth.exact and not rough.exact
    assert 0.9 * truth.welfare < rough.welfare <= truth.welfare + 1e-9 < rough.bound < 1.25 * truth.welfare
    assert theory.payoffs("graphical", rough.bands, model=model).sum() == pytest.approx(rough.welfare)
    assert theory.optimum("graphical", model=model, effort=0.003) == rough
    with pytest.raises(InputError, match="only known to lie between"):
        theory.gap("graphical", rough.bands, model=model, effort=0.003)


@pytest.mark.parametrize("model", MODELS)
def test_annealing_comes_close_to_the_exact_optimum(model):
    run = experiment_of("graphical", {"payoff.model": model})
    game, availability = run.network.game.model, np.array(run.world.spectrum.availability)
    found = game.expected(availability, Actions(anneal(game, availability, work=1e8))).sum()
    assert found > 0.985 * theory.optimum("graphical", model=model).welfare


def test_a_lattice_of_any_size_is_solved_exactly():
    best = theory.optimum("lattice", users=10_000, availability=[0.2, 0.3, 0.5])
    assert best.exact and best.welfare == pytest.approx(2 * 100 * 99 * 0.8)


def test_the_gap_and_the_price_of_anarchy_compare_with_the_optimum():
    path, values = nx.path_graph("abc"), {"availability": [0.25, 0.75], "model": "anti-coordination"}
    assert theory.gap(path, {"c": 0, "b": 0, "a": 1}, **values) == 0.5
    assert theory.price_of_anarchy(path, [1, 0, 0], **values) == 2
    assert theory.price_of_anarchy(path, [0, 0, 0], **values) == float("inf")
    assert theory.gap(path, [1, 0, -1], **values) == 0
