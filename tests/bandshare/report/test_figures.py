"""What the figures show, held against the data frames."""

import itertools
import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bandshare
from bandshare.display.bins import Bins
from bandshare.display.drawing import draw
from bandshare.report import network, page_of, plot
from tests.bandshare.report.worlds import HOSTILE, scenario


def lines(figure):
    return {line.get_label(): line.get_ydata() for line in figure.axes[0].lines}


def conflicts_by_brute_force(run, round_):
    rows = run.rounds[run.rounds["round"] == round_].set_index("user")
    held = {user: set(row.dropna()) for user, row in rows[["band", "second_band"]].iterrows()}
    return {tuple(sorted(edge)) for edge in run.graph.edges if held.get(edge[0], set()) & held.get(edge[1], set())}


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.integers(1, 90), min_size=1, max_size=8), st.integers(1, 20))
def test_thinning_keeps_every_mean_and_extreme_however_the_rounds_arrive(sizes, most):
    values, bins = np.random.default_rng(0).normal(size=(sum(sizes), 2)), Bins(2, most)
    for part in np.split(values, np.cumsum(sizes)[:-1]):
        bins.add(part)
    groups = [values[first : first + bins.width] for first in range(0, len(values), bins.width)]
    assert len(groups) <= most
    for kept, reduce in ((bins.mean, np.mean), (bins.low, np.min), (bins.high, np.max)):
        assert np.allclose(kept, [reduce(group, axis=0) for group in groups])


def test_a_runs_lines_are_its_metrics(network1):
    drawn, metrics = lines(network1.plot()), network1.metrics
    for band in range(3):
        assert np.array_equal(drawn.pop(f"Band {band}"), metrics[f"band_{band}"])
    assert [set(line) for line in drawn.values()] == [{9}, {16}, {25}]
    assert np.allclose(lines(network1.plot("fairness"))["Jain index"], metrics["jain"])
    assert np.array_equal(lines(network1.plot("switching"))["Band switches per round"], metrics["switches"])
    assert list(lines(network1.plot("throughput"))) == ["Gross"]


def test_net_throughput_stands_beside_gross_when_priced(play):
    run = play(scenario(prices={"switch": 2000}))
    drawn = lines(run.plot("throughput"))
    assert np.allclose(drawn["Net"], run.metrics["net_throughput"])
    assert drawn["Net"].sum() < drawn["Gross"].sum()


def test_messages_are_those_recorded(cheater):
    recorded, drawn = cheater.messages.groupby("round")[["publishes", "deliveries"]].sum(), cheater.plot("messages")
    assert np.array_equal(lines(drawn)["Announcements sent"], recorded["publishes"])
    assert np.array_equal(lines(drawn)["Announcements delivered"], recorded["deliveries"])


def test_the_equilibrium_follows_changes_and_arrivals(play):
    groups = [{"rule": "lastra", "count": 4}, {"rule": "lastra", "count": 4, "join": 10}]
    changes = [{"round": 5, "availability": [0.75, 0.25]}]
    chart = page_of(play(scenario(bands=(0.25, 0.75), groups=groups, changes=changes))).figure("bands")
    dashed = np.array([series.y for series in chart.series if series.reference])
    assert dashed.T[[0, 4, 5, 9, 10, 19]].tolist() == [[1, 3], [1, 3], [3, 1], [3, 1], [6, 2], [6, 2]]


@pytest.mark.parametrize("kind", ["lattice", "complete"])
def test_conflicts_count_second_bands_and_leave_out_users_off_the_air(play, kind):
    groups = [
        {"rule": "random", "count": 6},
        {"rule": "cheater", "count": 4},
        {"rule": "random", "count": 2, "leave": 3},
    ]
    run = play(scenario(rounds=6, groups=groups, topology={"kind": kind}, payoff={"model": "anti-coordination"}))
    graph = page_of(run).figure("graph")
    assert len(graph.frames) == 6
    assert len(graph.frames[-1].second_bands) == 4
    for frame in graph.frames:
        expected = conflicts_by_brute_force(run, frame.round)
        marked = graph.edges[np.unpackbits(frame.conflicts, count=len(graph.edges)).astype(bool)]
        assert set(map(tuple, marked.tolist())) == expected
        assert f": {len(expected)} conflict" in frame.caption
    assert graph.frames[-1].caption.endswith("2 off the air")


def test_a_long_run_is_thinned_and_says_so_yet_any_round_can_be_drawn(play):
    run = play(scenario(users=3, rounds=100_000))
    figures = page_of(run).figures
    assert all(" 128 rounds" in figure.note for name, figure in figures.items() if name not in ("users", "graph"))
    assert "then 1 in 256" in figures["graph"].note
    stops = [frame.round for frame in figures["graph"].frames]
    assert stops[:3] == [0, 1, 2]
    assert stops[-1] == 99_999
    assert 777 not in stops
    assert (run.folder / "report.html").stat().st_size < 600_000
    assert plot(run, round=777).axes[0].get_xlabel().startswith("Round 777:")


def test_a_large_graph_is_drawn_in_part_and_counted_whole(play, monkeypatch, tmp_path):
    monkeypatch.setattr(network, "MOST_USERS", 12)
    monkeypatch.setattr(network, "MOST_EDGES", 10)
    edges = (f"u{one},u{other}\n" for one, other in itertools.combinations(range(40), 2) if other - one < 4)
    (tmp_path / "edges.csv").write_text("source,target\n" + "".join(edges))
    run = play(scenario(users=40, topology={"kind": "file", "path": str(tmp_path / "edges.csv")}))
    graph = page_of(run).figure("graph")
    assert (len(graph.places), len(graph.edges)) == (12, 10)
    assert "12 of 40 users" in graph.note
    assert "a random 10 of their 30 edges" in graph.note
    assert f"{len(conflicts_by_brute_force(run, 19))} conflicts on 114 edges" in graph.frames[-1].caption


def test_a_sweeps_curves_carry_their_intervals(sweep):
    curves = sweep.curves[sweep.curves["setting"] == 3]
    series = page_of(sweep).figure("fairness").series[3]
    assert series.label == "epsilon = 0.1, mac = aloha"
    assert np.allclose([series.y, series.low, series.high], curves[["jain", "jain_low", "jain_high"]].T)


def test_a_comparison_shows_paired_intervals_and_overhead(comparison):
    page, rows = page_of(comparison), comparison.table[comparison.table["contender"] == HOSTILE]
    talker, overhead = page.figure("tradeoff").series[-1], page.figure("overhead").series[-1]
    columns = ["peer_publishes", *(f"second_half_welfare_diff{end}" for end in ("", "_low", "_high"))]
    assert np.allclose([talker.x, talker.y, talker.low, talker.high], rows[columns].T)
    assert (overhead.x.tolist(), overhead.y.tolist()) == ([9, 16], [9 * 20, 16 * 20])


def test_labels_stay_text_in_a_saved_figure(comparison, tmp_path):
    before = dict(dict.items(matplotlib.rcParams))
    saved = draw(page_of(comparison).figure("tradeoff"), 12).save(tmp_path / "figure.svg")
    assert HOSTILE in ElementTree.parse(saved).getroot().itertext()
    assert dict(dict.items(matplotlib.rcParams)) == before


def test_an_unknown_figure_or_round_is_refused_with_the_choices(network1):
    with pytest.raises(bandshare.InputError, match="Choose from: bands, graph, fairness"):
        network1.plot("fair")
    with pytest.raises(bandshare.InputError, match="no round 60"):
        plot(network1, "graph", round=60)


def test_a_report_loads_no_slow_library_and_a_plot_shows_without_pyplot(network1):
    code = f"""
import sys
from bandshare.report import plot, write_report
write_report({str(network1.folder)!r})
assert not {{"matplotlib", "pandas", "networkx", "scipy"}} & set(sys.modules)
assert plot({str(network1.folder)!r})._repr_png_().startswith(b"\\x89PNG")
assert "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
