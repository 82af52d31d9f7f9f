import json
import math
import shutil

import numpy as np
import pytest
from scipy import stats

import bandshare
from bandshare import InputError
from bandshare.metrics.crossings import Lead, is_geometric
from bandshare.report import page_of
from bandshare.results.sweeps.break_even_tables import MOST_ROWS, key_tables
from bandshare.results.sweeps.key_leads import BY_KEY, KeyLead

LOSS = "peer_links.loss"
SCENARIO = {
    "rounds": 30,
    "metrics": {"optimum": False},
    "spectrum": {"availability": [0.2, 0.3, 0.5], "slots": 1000},
    "payoff": {"model": "anti-coordination"},
    "topology": {"kind": "random", "side": 4},
    "groups": [{"rule": "lastra", "count": 20}],
}


def made_up(means, noise=(-0.1, 0, 0.1), sure=None):
    """Entries for a lead with these means at 0, 1, 2 and so on. The usual noise gives an interval of ± 0.248."""
    sure = np.sign(means) if sure is None else sure
    lead = Lead.interpolated(np.arange(len(means), dtype=float), np.add.outer(means, noise), sure)
    return KeyLead("x", {}, "a", "b", "welfare", lead, False, None).break_evens()


def test_the_interval_covers_a_known_crossing():
    random, grid, crossing, trials = np.random.default_rng(1), np.linspace(0, 1, 4), 0.55, 200
    covered = 0
    for _ in range(trials):
        luck = 2 * random.normal(size=6)  # each seed's own, at every point
        leads = 10 * (crossing - grid)[:, None] + random.normal(size=(4, 6)) + luck
        ends = [
            (tie.low or 0, tie.high or 1) for tie in Lead.interpolated(grid, leads, np.sign(crossing - grid)).ties()
        ]
        covered += any(low <= crossing <= high for low, high in ends)
    assert 0.91 <= covered / trials <= 0.985


@pytest.mark.parametrize(
    ("means", "expected"),
    [
        ([3, 1, -1], [["a below, b above", "1.5", "1.38 to 1.62"]]),
        ([-1, 1, -3], [["b below, a above", "0.5", "0.376 to 0.624"], ["a below, b above", "1.25", "1.19 to 1.31"]]),
        ([1, 0.1, -0.1, 0.1, -1], [["a below, b above", "1.5", "0.835 to 3.32"]]),
        ([3, 2, 1], [["a throughout", "not reached"]]),
        ([-1, -0.1], [["b below", "not reached", "0.835 to ≥ 1"]]),
        ([-0.1, 0.9], [["a above", "0.1", "≤ 0 to 0.348"]]),
        ([1, 0.1, 1], [["a on both sides", "not reached", "0.835 to 1.16"]]),
        ([0.1, -0.1], [["no clear lead anywhere"]]),
    ],
    ids=["once", "twice", "wavering", "never", "fades", "from the start", "dips", "unclear"],
)
def test_each_course_of_a_lead_is_told_as_it_is(means, expected):
    [table] = key_tables(made_up(means), runs=3)
    assert [row[1:] for row in table.rows] == expected


def test_exact_zeros_and_single_runs():
    assert [each["finding"] for each in made_up([0, 0], (0, 0))] == ["equal"]
    assert [(each["value"], each["low"], each["high"]) for each in made_up([0, 0, 2], (0, 0))] == [(1, None, 1)]
    [table] = key_tables(made_up([1, -3], (0,)), runs=1)
    assert table.rows == [["a", "no clear lead anywhere"]]
    assert "not clear in 1 run" in table.note


def test_a_lead_that_only_its_own_interval_shows_is_no_finding():
    assert [each["finding"] for each in made_up([0.3, 0, -0.3], sure=[0, 0, 0])] == ["unclear"]
    assert [each["finding"] for each in made_up([3, 0.3, -0.3], sure=[1, 0, 0])] == ["fades"]


def test_of_two_crossings_the_one_beside_the_sure_lead_is_the_break_even():
    [entry] = made_up([-0.3, 0.1, -0.9], sure=[0, 0, -1])
    assert (entry["higher_above"], entry["value"]) == ("b", pytest.approx(1.1))


def test_a_long_table_keeps_the_leads_that_reverse():
    [table] = key_tables(made_up([2, 1]) * 30 + made_up([1, -1]), runs=3)
    assert (len(table.rows), table.rows[-1][2]) == (MOST_ROWS, "0.5")
    assert "of 31 rows" in table.note


def test_geometric_values_are_interpolated_by_their_ratios():
    grids = [1, 2, 5, 10], [0.001, 0.1, 10], [1, 2, 3], [0, 1, 10, 100], [1, 100]
    assert [is_geometric(np.array(grid)) for grid in grids] == [True, True, False, False, False]
    [tie] = Lead.interpolated(
        np.array([1.0, 100, 10_000]), np.array([[1.0], [-1], [-3]]).repeat(2, 1), [1, -1, -1], True
    ).ties()
    assert tie.value == pytest.approx(10)


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    vary = {"prices.air_bit": [0, 100], LOSS: [1, 0, 0.5], "spectrum.feedback": ["expected"]}
    out = tmp_path_factory.mktemp("by-key")
    return bandshare.compare(SCENARIO, "random,best-response,dla", 15, vary=vary, out=out, workers=1)


def test_the_lead_ties_at_the_break_even_and_is_just_significant_at_its_ends(compared):
    [row] = compared.break_even_of(LOSS).query("contender == 'best-response' and `prices.air_bit` == 0").iloc
    assert (row["finding"], row["higher_below"], row["higher_above"]) == ("reverses", "best-response", "random")
    nets = compared.runs.query("`prices.air_bit` == 0").pivot(index=LOSS, columns=["contender", "seed"])
    leads = nets["net_throughput"]["best-response"] - nets["net_throughput"]["random"]

    def paired_test(loss):
        return stats.ttest_1samp([np.interp(loss, leads.index, leads[seed]) for seed in leads], 0)

    assert paired_test(row["value"]).statistic == pytest.approx(0, abs=1e-5)
    assert paired_test(row["value_low"]).confidence_interval().low == pytest.approx(0, abs=1e-5)
    assert paired_test(row["value_high"]).confidence_interval().high == pytest.approx(0, abs=1e-5)

    stored = json.loads((compared.folder / "summary.json").read_text())[BY_KEY][0]
    assert (stored["key"], stored["value"], stored["low"]) == (LOSS, row["value"], row["value_low"])
    page = page_of(compared)
    assert [row["value"]] in [list(each.x) for each in page.figure("break-even").series if each.tips]
    assert "break-even-prices-air-bit" in page.figures
    assert f"{row['value']:.3g}" in [fact.value for fact in page.facts]
    assert "Break-even of message loss probability:" in (compared.folder / "table.tex").read_text()


def test_a_varied_price_gives_the_exact_price(tmp_path):
    vary = {"prices.air_bit": [0, 1000]}
    result = bandshare.compare(SCENARIO, "exponential,random", 12, vary=vary, out=tmp_path / "out", workers=1)
    [row], exact = result.break_even_of().iloc, result.break_even.iloc[0]
    assert 0 < exact["price_low"] < exact["price_high"] < 100  # a straight line from 0 to 1000 would be far off
    assert list(row[["value", "value_low", "value_high"]]) == list(exact[["price", "price_low", "price_high"]])
    assert row["method"] == "exact"


def test_another_metric_and_rival_can_be_chosen(compared):
    frame = compared.break_even_of("prices.air_bit", "peer_publishes", "dla")
    assert set(zip(frame["contender"], frame["finding"], strict=True)) == {
        ("random", "equal"),
        ("best-response", "holds"),
    }
    assert frame["value"].isna().all()
    assert set(frame.query("finding == 'equal'")["value_high"]) == {math.inf}
    assert (
        compared.plot_break_even(metric="starved_share", rival="dla").axes[0].get_ylabel()
        == "Starved users minus dla's (%)"
    )


@pytest.mark.parametrize("choice", [{"key": "spectrum.feedback"}, {"metric": "speed"}, {"rival": "nobody"}])
def test_a_wrong_choice_is_refused_with_the_right_ones(compared, choice):
    with pytest.raises(InputError, match=f"'{next(iter(choice.values()))}' is not one. Choose from"):
        compared.break_even_of(**choice)


def test_a_folder_whose_summary_has_no_break_evens_shows_the_same(compared):
    folder = shutil.copytree(compared.folder, compared.folder.with_name("older"))
    (folder / "summary.json").write_text(json.dumps({k: v for k, v in compared.summary.items() if k != BY_KEY}))
    assert bandshare.load(folder).tables() == compared.tables()


@pytest.mark.parametrize("sure", [[1, 0, 0], [0, 0, 0]])
def test_the_interval_is_fiellers_whether_or_not_the_leads_are_sure(sure):
    [entry] = made_up([3, 1, -1], sure=sure)
    assert key_tables([entry], runs=3)[0].rows[0][2:] == ["1.5", "1.38 to 1.62"]
    assert entry["higher_above"] is None


def test_with_too_few_runs_for_a_claim_the_price_still_has_its_interval():
    result = bandshare.compare(SCENARIO, "random,exponential", 5, vary={LOSS: [0, 0.05]}, workers=1)
    nets = result.runs.query(f"`{LOSS}` == 0").pivot(index="seed", columns="contender", values="net_throughput")
    assert stats.ttest_rel(nets["exponential"], nets["random"]).confidence_interval().low > 0
    assert result.break_even["price_low"][0] > 0
    prices, by_key = (table for table in result.tables() if table.title.startswith("Break-even"))
    assert prices.rows[0][-1] == by_key.rows[0][1] == "too few runs to tell"
    assert "Play at least 12 runs" in prices.note
    assert "Play at least 12 runs" in by_key.note


def test_with_enough_runs_free_talk_is_said_to_pay():
    result = bandshare.compare(SCENARIO, "random,exponential", 12, workers=1)
    [prices] = (table for table in result.tables() if table.title.startswith("Break-even"))
    assert (prices.header[-1], prices.rows[0][-1]) == ("Free talk pays", "yes")
