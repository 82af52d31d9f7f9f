"""Figures for a paper: their sizes, their looks, their smoothing and their data."""

import csv
import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb

import bandshare
from bandshare.display.charts import Axis, Chart, Series
from bandshare.display.curves import moving_mean, readable
from bandshare.display.drawing import draw
from bandshare.report import page_of
from tests.bandshare.report.worlds import scenario
from tests.brokers import cli


def faults(figure):
    """Whatever is cut off or overlaps, by the boxes of what is drawn."""
    FigureCanvasAgg(figure).draw()
    boxes = [(f"legend {at}", legend.get_window_extent()) for at, legend in enumerate(figure.legends)]
    for axes in figure.axes:
        texts = [axes._left_title, axes.xaxis.label, axes.yaxis.label]
        for axis in (axes.xaxis, axes.yaxis):
            low, high = sorted(axis.get_view_interval())
            ticks = zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=False)
            texts += [label for place, label in ticks if low <= place <= high]
        texts = [text for text in texts if text.get_text() and text.get_visible()]
        boxes += [("axes", axes.get_window_extent())]
        boxes += [
            ("slanted" if text.get_rotation() % 90 else text.get_text(), text.get_window_extent()) for text in texts
        ]
    whole = figure.bbox.padded(0.5)
    found = [f"{name} is cut off" for name, box in boxes if not (whole.contains(*box.min) and whole.contains(*box.max))]
    for (one, box), (other, second) in itertools.combinations(boxes, 2):
        if box.padded(-0.5).overlaps(second.padded(-0.5)) and not one == other == "slanted":
            found.append(f"{one} overlaps {other}")
    return found + ["the axes are tiny"] * bool((figure.axes[0].get_position().size < 0.25).any())


def curves(*values, **keys):
    series = [Series(f"curve {at}", np.arange(len(each)), each) for at, each in enumerate(values)]
    return Chart("chart", "Title", Axis("Round"), Axis("Value", 0), series, **keys)


@pytest.mark.parametrize(
    ("name", "figures"),
    [
        ("seven", "tradeoff signalling equilibrium welfare regret users"),
        ("grid", "heat-map regret switching-by-setting"),
        ("among_primaries", "graph regret primaries"),
    ],
)
def test_nothing_is_cut_off_or_overlaps_after_a_resize(request, name, figures):
    page = page_of(request.getfixturevalue(name))
    for called in figures.split():
        figure = draw(page.figure(called))
        figure.set_size_inches(3.5, 2.6)
        assert faults(figure) == [], called


@pytest.mark.parametrize(("width", "inches"), [("column", 3.5), ("page", 7.16), (5, 5)])
def test_a_figure_for_a_paper_has_its_width_and_no_title(seven, width, inches):
    figure = seven.plot("regret", width=width)
    assert (figure.get_figwidth(), figure.axes[0].get_title("left"), faults(figure)) == (inches, "", [])
    assert "Mbit/s" in figure.axes[0].get_ylabel()


@settings(derandomize=True, deadline=None, max_examples=6)
@given(st.integers(2, 16), st.integers(1, 90), st.integers(-4, 9))
def test_any_legend_and_labels_fit_a_column(count, letters, power):
    text = ("Wide words in a label " * 5)[:letters].strip()
    series = [Series(f"{text} {at}", [0, 10.0**power], [at, -(10.0**power)]) for at in range(count)]
    figure = draw(Chart("chart", text[:60], Axis(text), Axis(text[:45]), series))
    figure.set_size_inches(3.5, 2.6)
    assert faults(figure) == []


def test_a_resize_keeps_what_the_user_changed_and_can_be_undone(seven):
    figure = seven.plot("regret")
    label = figure.axes[0].get_ylabel()
    figure.axes[0].set_xlabel("Time $t$")
    figure.legends[0].get_texts()[0].set_text("Ours")
    for size in ((3.5, 2.6), (7, 5)):
        figure.set_size_inches(size)
        assert faults(figure) == []
    assert (figure.axes[0].get_xlabel(), figure.axes[0].get_ylabel()) == ("Time $t$", label)
    assert [legend.get_texts()[0].get_text() for legend in figure.legends] == ["Ours"]


@pytest.mark.parametrize("name", ["throughput", "regret", "users"])
def test_seven_curves_differ_without_colour_and_fill_their_axes(seven, name):
    axes = seven.plot(name).axes[0]
    lines = [line for line in axes.lines if line.get_label() in seven.shown_summary["contenders"]]
    assert (
        len({str(line.get_marker()) for line in lines}) == len({line._unscaled_dash_pattern[1] for line in lines}) == 7
    )
    assert max(np.dot(to_rgb(line.get_color()), [0.299, 0.587, 0.114]) for line in lines) < 0.7
    assert np.ptp(np.concatenate([line.get_ydata() for line in lines])) > 0.5 * np.ptp(axes.get_ylim())


def test_only_a_noisy_curve_is_smoothed_and_it_says_so():
    trend = np.linspace(0, 1, 1000)
    noisy = trend + np.random.default_rng(0).normal(0, 0.1, 1000)
    smoothed = readable(curves(noisy, smoothable=True))
    assert smoothed.x.label == "Round (moving mean over 51 rounds)"
    assert np.std(smoothed.series[0].y - trend) < 0.025
    assert smoothed.series[0].y[500] == pytest.approx(noisy[475:526].mean())
    for chart, smooth in ((curves(np.round(trend), smoothable=True), None), (curves(noisy, smoothable=True), 0)):
        assert readable(chart, smooth) is chart


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(-1e3, 1e3) | st.just(np.nan), min_size=1, max_size=30), st.integers(0, 20))
def test_a_moving_mean_is_the_mean_of_its_window_and_keeps_gaps(values, reach):
    for at, mean in enumerate(moving_mean(np.array(values), reach)):
        window = values[at - min(at // 2, reach) : at + min(at // 2, reach) + 1]
        assert np.isnan(mean) if np.isnan(values[at]) else mean == pytest.approx(np.nanmean(window), abs=1e-9)


def test_opening_rounds_that_would_crowd_the_curves_are_left_outside_with_a_note():
    chart = readable(curves([0, *[90] * 99], [0, *[100] * 99], fitted=True))
    assert (chart.y.low, chart.y.high) == pytest.approx((89.4, 100.6))
    assert "first rounds lie outside" in chart.note


def test_the_saved_data_are_the_curves_and_what_they_were_smoothed_from(seven, tmp_path):
    figure = seven.plot("throughput", width="column", smooth=9)
    assert b"/Type3" not in figure.save(tmp_path / "throughput.pdf").read_bytes()
    _, *rows = csv.reader((tmp_path / "throughput.csv").read_text(encoding="utf-8").splitlines())
    drawn, raw = np.array([row[1:] for row in rows if row[0] == "random"], float).T[[1, 4]]
    assert raw == pytest.approx(seven.curves.query("contender == 'random'")["throughput"])
    assert drawn[20] == pytest.approx(raw[16:25].mean())
    assert "moving mean over 9 rounds" in figure.caption
    assert len(figure.data) == len(rows)


def test_signalling_is_drawn_in_bits_a_second(seven):
    data = seven.plot("signalling").data.set_index(["series", "Contender"])["Signalling per user (bit/s)"]
    assert list(data["Sent"]) == list(seven.table["sent_bps"])
    assert data["Heard", "exponential (outside assumptions)"] > 0


def test_no_interval_is_drawn_where_no_run_is_at_equilibrium(tmp_path):
    result = bandshare.sweep(scenario(groups=[{"rule": "fixed", "count": 4, "band": 0}]), 3, out=tmp_path, workers=1)
    figure = result.plot("equilibrium")
    assert not figure.axes[0].collections
    assert [text.get_text() for text in figure.axes[0].texts] == ["No run is ever at equilibrium"]
    assert f"up to {result.curves['nash_high'].max():.0%}" in figure.caption


def test_a_map_marks_fixed_users_primaries_and_channels(among_primaries, visit):
    graph = page_of(among_primaries).figure("graph")
    [primary] = graph.primaries
    assert graph.ground.in_metres(np.array(primary.place)) == pytest.approx([20, 30])
    assert (primary.reach * graph.ground.metres, primary.band) == (pytest.approx(35), 1)
    assert graph.fixed == list(among_primaries.users.query("rule == 'fixed'")["user"])
    page = visit(among_primaries)
    assert page.get_attribute("#graph .fixed", "d").count("M") == 2
    assert page.locator("#graph .reach").count() == 1
    assert "Channel 11" in page.text_content("#bands") and "Band 0" not in page.text_content("main")


def test_the_command_saves_figures_and_a_table_for_a_paper(seven, tmp_path):
    figures = "--figures", "svg,csv", "--only", "regret,jain-spread", "--width", "column", "--out", tmp_path
    done = cli("report", seven.folder, *figures, "--columns", "jain,sent_bps", "--table", tmp_path / "table.tex")
    assert (done.returncode, done.stderr) == (0, "")
    assert {path.stem for path in tmp_path.iterdir()} == {"regret", "jain-spread", "table"}
    assert 'width="252pt"' in (tmp_path / "regret.svg").read_text()
    assert (tmp_path / "table.tex").read_text() == seven.to_latex(["jain", "sent_bps"])
    assert "(bit/s)" in done.stdout


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"width": "wide"}, "Use column, page"),
        ({"name": "throughput", "smooth": -1}, "not a number of rounds"),
        ({"name": "users", "smooth": 5}, "no curve that can be smoothed"),
        ({"name": "jain-heat-map"}, "METRIC-by-setting and METRIC-spread"),
    ],
)
def test_a_wish_that_cannot_be_met_is_refused(seven, options, complaint):
    with pytest.raises(bandshare.InputError, match=complaint):
        seven.plot(**options)


def test_recorded_values_are_on_the_page_as_in_the_frame(play, tmp_path):
    (tmp_path / "noted.py").write_text(
        "from bandshare import Rule\n"
        "class Noted(Rule):\n"
        "    def choose(self, seen):\n"
        "        self.record_value('a draw', self.rng.random())\n"
        "        return 0\n"
    )
    run = play(scenario(groups=[{"rule": f"{tmp_path}/noted.py:Noted", "count": 9}]))
    [series], by_round = page_of(run).figure("values-a-draw").series, run.values.groupby("round")["value"]
    assert np.allclose([series.y, series.low, series.high], [by_round.mean(), by_round.min(), by_round.max()])
    assert 'id="values-a-draw"' in (run.folder / "report.html").read_text()
