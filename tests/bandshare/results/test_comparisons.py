"""What heads a comparison, and the optimum that its contenders are held against."""

import networkx as nx
import pytest

import bandshare
from bandshare import theory
from bandshare.report import page_of

DENSE = {
    "rounds": 60,
    "spectrum": {"availability": [0.6, 0.75, 0.9]},
    "topology": {"kind": "random", "side": 4},
    "groups": [{"count": 80, "rule": "exponential"}],
}


def test_welfare_does_not_head_contenders_that_it_cannot_tell_apart(tmp_path):
    comparison = bandshare.compare("network1", "lastra,random", 16, settings={"rounds": 200}, out=tmp_path)
    page = page_of(comparison)
    assert page.headline == (
        "Welfare over rounds 100 to 199 does not tell the contenders apart. "
        "lastra has more time at equilibrium over rounds 100 to 199 than random."
    )
    assert page.figure("tradeoff").title == "Time at equilibrium by contender"
    assert page.headline in comparison.to_latex()


def test_both_rankings_show_where_isolated_users_decide(tmp_path):
    graph = nx.grid_2d_graph(6, 6)
    graph.add_nodes_from(range(200))
    nx.write_graphml(nx.convert_node_labels_to_integers(graph), tmp_path / "town.graphml")
    town = {
        "rounds": 300,
        "spectrum": {"availability": [0.6, 0.75, 0.9]},
        "topology": {"kind": "file", "path": str(tmp_path / "town.graphml")},
        "groups": [{"rule": "lastra"}],
    }
    comparison = bandshare.compare(town, "lastra,exponential", 12, out=tmp_path / "out")
    assert comparison.headline == (
        "Among users with a neighbour: lastra has lower welfare over rounds 150 to 299 than exponential. "
        "exponential is outside its rule's assumptions, so no win over it is claimed."
    )
    assert "tradeoff-connected" in page_of(comparison).figures
    assert "Welfare of users with a neighbour" in comparison.tables()[0].header


def test_a_gap_to_an_unproven_optimum_is_marked_wherever_it_shows(play, tmp_path):
    comparison, run = bandshare.compare(DENSE, "exponential,anneal", 2, out=tmp_path / "out"), play(DENSE)
    assert not comparison.runs["optimum_exact"].any()
    assert (comparison.runs["gap"] < comparison.runs["gap_bound"]).all()
    for table in comparison.tables()[:2]:
        assert {"Gap to best found (%)", "Gap to bound (%)"} <= set(table.header)
        assert "Gap (%)" not in table.header
    page, bound = page_of(run), f"{run.summary['optimum_bound']:.4g}"
    assert f"at most {run.summary['gap_bound']:.1%} below the optimum" in page.headline
    assert bound in repr(run)
    assert [series.label for series in page.figure("welfare").series][1:] == ["Best found", "Bound on the optimum"]


def test_a_run_that_beats_the_search_raises_the_optimum_for_all(tmp_path):
    """Three bands colour a triangular lattice perfectly, which the search does not find."""
    side = 40
    graph = nx.grid_2d_graph(side, side)
    graph.add_edges_from(((row, at), (row + 1, at + 1)) for row in range(side - 1) for at in range(side - 1))
    nx.write_graphml(nx.convert_node_labels_to_integers(graph), tmp_path / "cells.graphml")
    (tmp_path / "planned.py").write_text(
        "from bandshare import Rule\n"
        "class Planned(Rule):\n"
        f"    def choose(self, seen): return sum(divmod(self.user, {side})) % 3\n"
    )
    cells = {
        "rounds": 3,
        "spectrum": {"availability": [0.5] * 3},
        "topology": {"kind": "file", "path": str(tmp_path / "cells.graphml")},
        "groups": [{"rule": "random"}],
    }
    assert theory.optimum(cells).welfare < 800
    runs = bandshare.compare(cells, ["random", f"{tmp_path}/planned.py:Planned"], 2, out=tmp_path / "out").runs
    assert list(runs["optimum"]) == [800] * 4
    assert list(runs["gap"]) == pytest.approx(list(1 - runs["welfare"] / 800))


def test_a_lattice_has_a_proven_optimum_under_congestion():
    best = theory.optimum(nx.grid_2d_graph(30, 30), availability=[0.6, 0.75, 0.9])
    assert (best.welfare, best.exact) == (pytest.approx(450 * (0.75 + 0.9)), True)


@pytest.mark.parametrize("seed", range(3))
def test_more_effort_never_gives_a_worse_optimum(seed):
    found = [theory.optimum(DENSE, seed=seed, effort=effort) for effort in (0.02, 0.1, 0.5, 1, 1.5, 2)]
    assert [each.welfare for each in found] == sorted(each.welfare for each in found)
    assert [each.bound for each in found] == sorted((each.bound for each in found), reverse=True)


def test_each_contenders_own_optimum_is_named_in_the_legend(tmp_path):
    contenders = [{"rule": "random", "label": "loud"}, {"rule": "random", "label": "quiet", "power_dbm": 0}]
    settings = {"rounds": 4, "groups.0.count": 2, "payoff.model": "sinr", "contenders": contenders}
    result = bandshare.compare("office", runs=2, settings=settings, workers=1, out=tmp_path / "out", progress=False)
    lines = [each for each in page_of(result).figure("welfare").legend if each.reference]
    assert [each.label for each in lines] == ["Optimum, loud", "Optimum, quiet"]
    assert lines[0].dash != lines[1].dash
