"""Theory in a run's summary, and the figures of a whole run."""

import json
import math

import networkx as nx
import numpy as np
import pytest

from bandshare import theory
from bandshare.metrics.definitions import BUILT_IN
from bandshare.metrics.metric import Condition
from bandshare.metrics.summary import Summarizer
from bandshare.theory.games.regrets import Regret
from bandshare_channel.block import Block
from bandshare_channel.network import Network
from bandshare_channel.world.graph import Graph
from bandshare_protocol.world.settings import World
from tests.channel_model.formulas import world_of
from tests.playing import experiment_of, whole_run

THEORY_FIELDS = [metric.name for metric in BUILT_IN if metric.needs not in (None, Condition.COLLISIONS)]
ANTI = {"model": "anti-coordination"}


def figures_of(world, graph, band, second=None):
    summarizer, band = Summarizer(Network(world, graph), BUILT_IN), np.array(band, np.int16)
    summarizer.add(
        Block(0, band, np.zeros(band.shape), second_band=None if second is None else np.array(second, np.int16)), {}
    )
    return json.loads(json.dumps(summarizer.figures(), allow_nan=False))


def test_a_summary_of_the_graphical_game_agrees_with_the_functions():
    run = experiment_of("graphical")
    band = whole_run(run).band
    figures, regret = figures_of(run.world, run.graph, band), theory.regret("graphical")
    wanted = {
        "optimum": theory.optimum("graphical").welfare,
        "optimum_exact": True,
        "gap": theory.gap("graphical", band[-1]),
        "price_of_anarchy": theory.price_of_anarchy("graphical", band[-1]),
        "equilibria": None,
        "potential": theory.potential("graphical", band[-1]),
        "normalized_payoff": theory.payoffs("graphical", band[-1]).sum() / run.graph.degrees.sum(),
        "regret": regret.regret.max(),
        "regret_bound": regret.bound[regret.worst],
        "volatility": theory.volatility(band),
    }
    assert {key: figures[key] for key in wanted} == pytest.approx(wanted)
    assert theory.volatility("graphical") == theory.volatility(band)


def test_a_summary_judges_the_last_rounds_spectrum_and_users():
    world = world_of([0.2, 0.8], changes=[{"round": 1, "availability": [0.6, 0.3]}])
    figures = figures_of(world, Graph(5), [[0, 1, 1, 1, 1], [0, 0, 0, -1, -1]])
    assert (figures["equilibria"], figures["equilibria_all_listed"]) == ([[2, 1]], True)
    assert [figures[key] for key in ("optimum", "gap", "price_of_anarchy")] == pytest.approx([0.9, 1 / 3, 1.5])
    assert figures["potential"] == pytest.approx(0.6 * (1 + 1 / 2 + 1 / 3))
    assert figures["regret"] is None


def test_one_graphs_answers_are_not_given_for_another():
    world, edges = world_of([0.5, 0.5], payoff=ANTI), np.array([[0, 1], [1, 2]])
    graphs = Graph(3, edges), Graph(3, edges, np.array([1.0, 4.0])), Graph(3, edges[:1])
    assert [figures_of(world, graph, [[0, 0, 0]])["optimum"] for graph in graphs] == [2, 5, 1]


def test_a_summary_lists_only_some_of_very_many_equilibria():
    figures = figures_of(world_of([0.5] * 30), Graph(15), [range(15)])
    assert (len(figures["equilibria"]), figures["equilibria_all_listed"]) == (20, False)


def test_figures_that_have_no_value_are_null():
    unknown = figures_of(World.model_validate({"radio": {"frequencies": [1e9, 2e9]}}), Graph(2), [[0, 1]])
    assert [unknown[key] for key in THEORY_FIELDS] == [None] * len(THEORY_FIELDS)
    world = world_of([0.5, 0.5], payoff=ANTI)
    assert figures_of(world, Graph(2), [[-1, -1]])["optimum"] is None
    assert figures_of(world, Graph(2), [[0, 0]])["price_of_anarchy"] is None
    assert figures_of(world, Graph(1), [[0]])["normalized_payoff"] is None
    assert figures_of(world, Graph(2), [[0, 0]], second=[[1, -1]])["potential"] is None


def test_rounding_does_not_choose_the_worst_user():
    bounds = np.array([9.0, 5.0, 1.0])
    assert Regret(np.array([0.1 + 0.2, 0.3, 0.29]), bounds, bounds, 0.05).worst == 1


def test_both_regret_bounds_follow_their_formulas():
    regret = theory.regret(nx.star_graph(3), [[0, 0, 0, 1]] * 50, availability=[0.25, 0.75], delta=0.1, **ANTI)
    luck = math.sqrt(50 * math.log(10) / 2)
    assert regret.regret[0] == pytest.approx(50 * (0.75 * 2 - 0.25))
    assert regret.bound[0] == pytest.approx(0.75 * 3 * (math.sqrt(50 * math.log(2) / 2) + luck))
    assert regret.printed_bound[0] == pytest.approx(math.sqrt(25 * math.log(3)) + luck)


def test_of_equal_regrets_the_worst_has_the_tightest_bound():
    """Users 0, 1 and 4 would each gain one clear link. Only user 0 has three neighbours."""
    graph, bands = nx.Graph([(0, 1), (0, 2), (0, 3), (4, 5)]), [[0, 0, 0, 1, 0, 0]] * 7
    regret = theory.regret(graph, bands, availability=[0.1, 0.1], **ANTI)
    assert regret.regret[[0, 1, 4]] == pytest.approx(regret.regret.max())
    assert regret.bound[regret.worst] == regret.bound[1] < regret.bound[0]
    figures = figures_of(world_of([0.1, 0.1], payoff=ANTI), Graph(6, np.array(graph.edges)), bands)
    assert figures["regret_bound"] == pytest.approx(regret.bound[1])


def test_the_printed_regret_bound_holds_on_the_papers_graph_and_fails_on_a_complete_one():
    rate = {"groups.0.gamma": "proposition-1"}
    sparse = theory.regret("graphical", settings=rate)
    dense = theory.regret("graphical", settings={**rate, "topology": {"kind": "complete"}, "rounds": 30})
    assert sparse.share_within_printed_bound == sparse.share_within_bound == dense.share_within_bound == 1
    assert dense.share_within_printed_bound < 0.5


@pytest.mark.parametrize(
    ("on_target", "settled"),
    [
        ([1] * 30, 9),
        ([0] * 20 + [1] * 20, 28),
        ([1] * 20 + [0, 0] + [1] * 20, 30),
        ([1] * 20 + [0, 0], None),
        ([1], None),
    ],
)
def test_the_settling_round_is_where_the_trailing_mean_stays_high(on_target, settled):
    assert theory.settling_round(on_target) == settled
