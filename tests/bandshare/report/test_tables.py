"""Tables in the terminal and in LaTeX, and the best setting of a sweep."""

import io
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.console import Console
from scipy import stats

import bandshare
from bandshare.display.tables import MISSING, Table
from bandshare.report import page_of
from bandshare.results.comparisons.claims import chance_among_all
from bandshare.results.comparisons.knowledge import choices_in_words
from bandshare.results.sweeps.axis_words import key_in_words
from bandshare.results.sweeps.setting_metrics import estimate
from tests.bandshare.report.worlds import AMONG_PRIMARIES, HOSTILE, scenario
from tests.brokers import cli

TWO_COLUMNS_IN_POINTS = 516


def printed(table, width=100):
    console = Console(file=io.StringIO(), width=width)
    table.show(console)
    return console.file.getvalue()


def widths_under_tex(folder, tables):
    """Of each tabular, in points. It fails if pdflatex does."""
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    tabulars = re.findall(r"^\\begin\{tabular\}\{.*?^\\end\{tabular\}$", tables, re.DOTALL | re.MULTILINE)
    measured = "".join(rf"\sbox0{{{each}}}\typeout{{WIDTH \the\wd0}}" + "\n" for each in tabulars)
    (folder / "paper.tex").write_text(rf"\documentclass{{article}}\begin{{document}}{measured}{tables}\end{{document}}")
    done = subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], cwd=folder, capture_output=True, input=b"")
    log = done.stdout.decode(errors="replace")
    assert done.returncode == 0, log
    return [float(width) for width in re.findall(r"WIDTH ([\d.]+)pt", log)]


def test_the_latex_compiles_and_fits_its_page(seven, grid, comparison, tmp_path):
    usual = "\n".join((result.folder / "table.tex").read_text() for result in (seven, grid, comparison))
    *widths, picked = widths_under_tex(tmp_path, usual + seven.to_latex(["throughput", "sent_bps"]))
    assert len(widths) >= sum(len(result.tables()) for result in (seven, grid, comparison))
    assert max(widths) < TWO_COLUMNS_IN_POINTS
    assert picked < TWO_COLUMNS_IN_POINTS / 2


def test_any_label_compiles(tmp_path):
    letters = "".join(map(chr, [*range(32, 0x250), *range(0x370, 0x410), *range(0x2000, 0x2030), 0x4E2D, 0x1F4E1]))
    labels = [HOSTILE, "[1]", "*", *(letters[at : at + 20] for at in range(0, len(letters), 20))]
    table = Table(HOSTILE, [f"{HOSTILE} [x] *", "b"], [[label, "1"] for label in labels], 1, "two\n\\undefined lines")
    assert len(widths_under_tex(tmp_path, table.latex(whole=True))) == 1


def test_a_terminal_table_is_one_block_with_no_empty_or_repeated_column(seven, grid, comparison):
    for table in (table for result in (seven, grid, comparison) for table in result.tables()):
        lines = printed(table).splitlines()
        assert max(map(len, lines)) <= 100
        assert sum(line.startswith("──") for line in lines) == 1
        columns = list(zip(*table.rows, strict=True))[table.labels :]
        assert (MISSING,) * len(table.rows) not in columns
        assert len(table.rows) == 1 or len(set(columns)) == len(columns)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(1, 9), st.integers(1, 20), st.integers(1, 60), st.integers(60, 120))
def test_every_number_is_printed_whole_or_its_column_is_named(rows, columns, letters, width):
    names = [f"name{column}x" for column in range(columns)]
    cells = [[f"{row}{column:02},000 ± {column}1" for column in range(columns)] for row in range(rows)]
    header, labelled = ["Rule", *["A long heading (Mbit/s)"] * columns], [["r" * letters, *row] for row in cells]
    text = printed(Table("Title", header, labelled, 1, "", names, names[::-1]), width)
    assert max(map(len, text.splitlines())) <= width
    assert names[-1] not in text
    for column, name in enumerate(names):
        assert all(row[column] in text for row in cells) != (name in text)


def test_a_column_that_is_left_out_has_its_values_in_the_note():
    rows = [["a", "1", "1", "7", MISSING], ["b", "2", "2", "7", MISSING]]
    table = Table("", ["Rule", "Gross", "Net", "Bound", "Gap"], rows, 1).pruned(constants=True)
    assert (table.header, table.note) == (["Rule", "Gross"], "The same in every row: Bound: 7. Net equals Gross.")


def test_the_user_picks_the_columns_and_their_order(seven):
    [table] = seven.tables("sent_bps, throughput_diff,knew")
    assert table.header == [
        "Contender",
        "Signalling sent per user (bit/s)",
        "Throughput (Mbit/s) minus lastra's",
        "Knew",
    ]
    frame = pd.read_csv(io.StringIO(seven.to_csv(["jain", "throughput_diff"])))
    assert list(frame)[:5] == ["contender", "jain", "jain_low", "jain_high", "throughput_diff"]
    pd.testing.assert_frame_equal(frame, seven.table[list(frame)])


@pytest.mark.parametrize(
    ("columns", "complaint"),
    [("jian", "no column 'jian'"), ([], "no column"), ("jain,jain", "twice"), ("sent_bps", "empty.*round_ms")],
)
def test_a_column_that_cannot_be_had_is_refused(grid, columns, complaint):
    with pytest.raises(bandshare.InputError, match=complaint):
        grid.to_latex(columns)


def test_a_sweep_checks_its_columns_before_it_plays(tmp_path):
    done = cli("sweep", "network1", "--columns", "jian", "--out", tmp_path / "out")
    assert (done.returncode, (tmp_path / "out").exists()) == (2, False)


@pytest.mark.parametrize(("metric", "sign"), [("nash_share", 1), ("switches_per_user", -1)])
def test_the_best_setting_and_its_ties_are_those_of_paired_tests(grid, metric, sign):
    runs, best = sign * grid.runs.pivot(index="seed", columns="setting", values=metric), grid.best(metric)
    assert best.setting == runs.mean().idxmax()
    others = runs.drop(columns=best.setting)
    chances = {at: stats.ttest_rel(runs[best.setting], others[at]).pvalue for at in others}
    for at in others:
        if runs[best.setting].min() <= others[at].max():
            leads = runs[best.setting] - others[at]
            exact = stats.permutation_test([leads], np.mean, n_resamples=50_000, permutation_type="samples", rng=1)
            chances[at] = max(chances[at], exact.pvalue)
    assert set(best.tied) >= {
        at for at, chance in chances.items() if not chance < chance_among_all(grid.summary, metric)
    }
    assert len(best.tied) < len(chances)


def test_the_heat_map_follows_the_metric_that_is_asked_for(grid, tmp_path):
    options = ["--best", "jain", "--figures", "csv", "--only", "heat-map", "--out", tmp_path]
    command = [sys.executable, "-m", "bandshare", "report", grid.folder, *options]
    verdict, *wrote = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert verdict == str(grid.best("jain"))
    assert [Path(line).name for line in wrote] == ["report.html", "jain-heat-map.csv"]


def test_settings_that_differ_only_by_chance_have_no_best(tmp_path):
    vary = {"groups.0.epsilon": [0.5, 0.501, 0.502]}
    result = bandshare.sweep(scenario(), 5, vary=vary, workers=1, out=tmp_path)
    assert result.headline.startswith("No setting is clearly the best")


def test_a_heat_map_has_each_settings_mean_and_marks_the_best(grid, visit):
    data, best = grid.plot("heat-map").data, grid.best()
    assert list(data)[:2] == ["Exploration factor ε", "Learning rate α"]
    table = grid.table.sort_values(["groups.0.alpha", "groups.0.epsilon"])
    assert np.allclose(data.iloc[:, 2], table[best.metric])
    assert list(table["setting"][(data["mark"] == "Best").to_numpy()]) == [best.setting]
    page = visit(grid)
    assert best.text in page.text_content(".headline")
    assert set(page_of(grid).figure("heat-map").texts) <= set(page.locator("#heat-map text").all_text_contents())


def test_a_headline_says_who_harms_the_primaries(tmp_path):
    contenders = [{"rule": "fixed", "channel": channel, "label": f"on {channel}"} for channel in (1, 6)]
    world = AMONG_PRIMARIES | {"rounds": 2, "contenders": contenders, "metrics": {"optimum": False}}
    result = bandshare.compare(world, runs=14, workers=1, out=tmp_path)
    assert result.headline.endswith("Harm to primaries: on 1 has fewer collisions with them than on 6.")


@pytest.mark.parametrize(
    ("key", "words"),
    [
        ("groups.0.power_dbm", "Transmit power (dBm)"),
        ("groups.2.count", "Number of users, group 2"),
        ("groups.0.back_off_ms", "Back off (ms)"),
        ("topology.side", "Side of the area (m)"),
    ],
)
def test_a_key_is_given_in_words_and_units(key, words):
    assert key_in_words(key, in_metres=True) == words


def test_what_a_rule_could_choose_is_a_column_wherever_what_it_knew_is(seven, grid):
    for result in (seven, grid):
        [table] = result.tables("knew,chose")
        assert (table.header[-1], table.rows[0][-1]) == ("Could choose", "band")
        saved, picked = pd.read_csv(result.folder / "table.csv"), pd.read_csv(io.StringIO(result.to_csv("chose")))
        assert saved["chose"][0] == picked["chose"][0] == result.table["chose"][0] == "band"


@pytest.mark.parametrize(
    ("name", "ends", "is_difference", "shown"),
    [
        ("settled", (0, 0, 0.5218), False, "0 (0 to 53)"),
        ("settled", (1, 0.4782, 1), False, "100 (47 to 100)"),
        ("settled", (0.5, 0.272, 0.728), False, "50 ± 23"),
        ("nash_share", (0.02, 0, 0.0755), False, "0.020 (0.000 to 0.076)"),
        ("settled", (0.333, -1.1, 1.77), True, "+33 (−100 to 100)"),
        ("settled", (0.1, -0.2, 0.4), True, "+10 ± 30"),
    ],
)
def test_the_interval_of_a_share_holds_only_shares(name, ends, is_difference, shown):
    assert estimate(name, dict(zip(("mean", "low", "high"), ends, strict=True)), is_difference) == shown


def test_choices_are_in_words():
    choices = ["band", "width_mhz", "perhaps carrier_sense_dbm", "beam"]
    assert choices_in_words(choices) == "band, width, perhaps carrier sense, beam"
