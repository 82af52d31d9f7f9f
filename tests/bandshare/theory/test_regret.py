"""System regret and collisions, against sums worked out here from the recorded rounds."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

import bandshare
from bandshare.report import page_of
from bandshare.report.rebuild import rebuild
from bandshare.theory.judging import optima

FIRST, LATER = [0.2, 0.5, 0.9], [0.8, 0.3, 0.1]
MOVING = {
    "rounds": 40,
    "spectrum": {"availability": FIRST},
    "changes": [{"round": 25, "availability": LATER}],
    "groups": [{"count": 3, "rule": "random", "leave": 33}, {"count": 2, "rule": "random", "join": 10}],
}


def welfare_of(bands, graph, availability):
    crowds = {user: 1 + sum(bands.get(other) == band for other in graph[user]) for user, band in bands.items()}
    return sum(availability[band] / crowds[user] for user, band in bands.items()), sum(n > 1 for n in crowds.values())


@pytest.mark.parametrize("topology", [{"kind": "complete"}, {"kind": "random", "side": 2}], ids=str)
def test_the_optimum_follows_changes_joins_and_departures(play, topology):
    run, rows, best = play(MOVING | {"topology": topology}), [], {}
    for round_, played in run.rounds.groupby("round"):
        bands, free = dict(zip(played["user"], played["band"], strict=True)), FIRST if round_ < 25 else LATER
        if (world := (*bands, *free)) not in best:
            choices = (dict(zip(bands, each, strict=True)) for each in product(range(3), repeat=len(bands)))
            best[world] = max(welfare_of(each, run.graph, free)[0] for each in choices)
        rows.append((best[world], *welfare_of(bands, run.graph, free)))
    optimum, welfare, collided = np.transpose(rows)
    assert len(best) == 4
    metrics = bandshare.load(run.folder).metrics
    assert list(metrics["system_regret"]) == pytest.approx(np.cumsum(optimum - welfare))
    assert list(metrics["collisions"]) == list(collided.cumsum())
    assert run.summary["system_regret"] == pytest.approx((optimum - welfare).sum())
    assert run.summary["collisions"] == collided.sum() > 0
    for page in (page_of(run), page_of(bandshare.load(run.folder))):
        line = page.figure("welfare").series[1]
        assert (line.label, list(line.y)) == ("Optimum", pytest.approx(optimum))
        assert page.figure("regret").series[0].y[-1] == pytest.approx(run.summary["system_regret"])


@pytest.mark.parametrize("topology", [{"kind": "complete"}, {"kind": "lattice"}], ids=str)
def test_a_user_on_two_bands_collides_once(play, topology):
    groups = [{"count": 2, "rule": "cheater"}, {"count": 2, "rule": "random"}]
    spectrum, payoff = {"availability": [0.5] * 6}, {"model": "anti-coordination"}
    run = play({"rounds": 30, "spectrum": spectrum, "payoff": payoff, "topology": topology, "groups": groups})
    assert run.rounds["second_band"].notna().any()
    count = 0
    for _, played in run.rounds.fillna({"second_band": -1}).groupby("round"):
        used = {row.user: {row.band, row.second_band} - {-1} for row in played.itertuples()}
        count += sum(any(used[user] & used[other] for other in run.graph[user]) for user in used)
    assert run.summary["collisions"] == count > 0


def test_past_the_limit_of_worlds_regret_is_null_with_the_reason(play, monkeypatch):
    monkeypatch.setattr(optima, "MOST_SEARCHED", 3)
    run = play(MOVING | {"topology": {"kind": "lattice"}})
    assert (run.summary["system_regret"], run.summary["optimum"] > 0) == (None, True)
    assert "more than 3 different worlds" in " ".join(repr(run).split())
    assert run.metrics["system_regret"].isna().all()
    assert "regret" not in page_of(run).figures


def test_a_long_replay_has_a_regret_on_the_complete_graph_and_none_on_another(tmp_path):
    busy = np.random.RandomState(3).rand(60, 8) < 0.5
    lines = [",".join(f"busy_{band}" for band in range(8)), *(",".join(map(str, row.astype(int))) for row in busy)]
    (tmp_path / "air.csv").write_text("\n".join(lines))
    scenario = {
        "rounds": 60,
        "spectrum": {"slots": 1},
        "recording": {"path": str(tmp_path / "air.csv"), "use": "replay"},
        "groups": [{"count": 4, "rule": "random"}],
    }
    vary = {"topology.kind": ["complete", "lattice"]}
    sweep = bandshare.sweep(scenario, 2, vary=vary, out=tmp_path / "out", workers=1)
    complete, lattice = (sweep.curves.query(f"setting == {index}") for index in (0, 1))
    assert list(complete["optimum"]) == list(np.minimum((~busy).sum(axis=1), 4))
    assert complete["system_regret"].iloc[-1] == pytest.approx((complete["optimum"] - complete["welfare"]).sum())
    assert lattice["system_regret"].isna().all()
    assert list(sweep.runs["system_regret"].isna()) == [False, False, True, True]
    assert "different worlds" in sweep.tables()[0].note
    assert (sweep.folder / "report.html").exists()


def test_the_stop_rule_does_not_shrink_regret(play, tmp_path):
    (tmp_path / "stay.py").write_text(
        "from bandshare import Rule\nclass Stay(Rule):\n    start = lambda _: 0\n    choose = lambda _, seen: 0\n"
    )
    groups = [{"count": 2, "rule": f"{tmp_path}/stay.py:Stay"}]
    stopping = {"rounds": 50, "spectrum": {"availability": FIRST}, "stop": {"beta": 0}, "groups": groups}
    run, sweep = play(stopping), bandshare.sweep(stopping, 2, out=tmp_path / "out", workers=1)
    assert run.summary["rounds"] < 5
    assert (run.summary["system_regret"], run.summary["collisions"]) == (pytest.approx(50 * 1.2), 100)
    assert list(sweep.curves["system_regret"]) == pytest.approx(1.2 * np.arange(1, 51))
    assert (list(sweep.curves["optimum"]), sweep.curves["collisions"].iloc[-1]) == (pytest.approx([1.4] * 50), 100)


NEEDLE = """
from bandshare import Model, Rule


class Needle(Model):
    def expected(self, availability, actions):
        return availability[actions.band] * (1 + (actions.band == 0).all() * 9)


class Finder(Rule):
    def start(self):
        self.finds_in = self.rng.randrange(6)
        return 1

    def choose(self, seen):
        return int(not self.finds_in <= seen.round < 7)
"""


@pytest.fixture
def needle(tmp_path):
    """The search finds 30 × 0.5, and misses the 30 × 1 that all earn together on band 0."""
    (tmp_path / "needle.py").write_text(NEEDLE)
    return {
        "rounds": 10,
        "spectrum": {"availability": [0.1, 0.5]},
        "payoff": {"model": f"{tmp_path}/needle.py:Needle"},
        "groups": [{"count": 30, "rule": f"{tmp_path}/needle.py:Finder"}],
    }


def test_a_round_that_beats_the_search_raises_the_whole_runs_optimum(needle, play, monkeypatch):
    run = play(needle)
    assert run.reading.optima.last.found == pytest.approx(15)
    monkeypatch.setattr("bandshare_channel.network.find_model", lambda *_: pytest.fail("The model was loaded."))
    opened = bandshare.load(run.folder)
    wanted = np.cumsum(30 - opened.metrics["welfare"])
    assert list(opened.metrics["system_regret"]) == pytest.approx(list(wanted))
    for page in (page_of(run), page_of(opened), rebuild(run.folder)[0]):
        (line,) = page.figure("regret").series
        assert (line.label, list(line.y)) == ("Regret to best found", pytest.approx(list(wanted)))
    assert bandshare.load(run.folder).summary == run.summary
    assert (run.summary["optimum"], run.summary["system_regret"]) == pytest.approx((30, wanted.iloc[-1]))
    assert "against the best found" in " ".join(repr(opened).partition("System regret")[2].split())


def test_a_run_that_beats_the_search_raises_its_rivals_regret_and_curves(needle, play, tmp_path):
    comparison = bandshare.compare(needle, ["random", needle["groups"][0]["rule"]], 3, out=tmp_path / "out", workers=1)
    alone = [play(needle | {"seed": seed}, {"groups.0.rule": "random"}) for seed in comparison.runs["seed"][:3]]
    wanted, curves = np.array([np.cumsum(30 - run.metrics["welfare"]) for run in alone]), comparison.curves[:10]
    assert list(comparison.runs["system_regret"][:3]) == pytest.approx(wanted[:, -1])
    assert list(comparison.curves["optimum"]) == pytest.approx([30] * 20)
    assert list(curves["system_regret"]) == pytest.approx(wanted.mean(axis=0))
    assert curves["system_regret_high"].iloc[-1] == pytest.approx(
        stats.ttest_1samp(wanted[:, -1], 0).confidence_interval().high
    )
    assert "Regret to best found" in comparison.tables()[0].header
    page = page_of(comparison)
    assert (page.figure("regret").y.label, page.figure("welfare").series[-1].label) == (
        "Regret to best found",
        "Best found",
    )


def test_regret_heads_rules_that_must_learn_the_bands_and_each_says_what_it_knew(tmp_path):
    settings = {"rounds": 50}
    comparison = bandshare.compare(
        "nine-bands", "least-congested,random,double-imitation", 8, settings=settings, out=tmp_path, workers=1
    )
    assert comparison.headline.startswith("least-congested has lower system regret over rounds 0 to 49 than random")
    knew = ["load on every band", "own throughput only", "announcements"]
    assert [row[1] for row in comparison.tables()[-1].rows] == list(comparison.table["knew"]) == knew
    assert [each["knew"] for each in comparison.summary["settings"]] == [["load"], [], ["announcements"]]
    for name in ("table.csv", "table.tex", "report.html"):
        assert knew[0] in (tmp_path / name).read_text(encoding="utf-8")
    prices = comparison.tables()[2]
    assert ("Silent" in " ".join(prices.header), [row[1] for row in prices.rows]) == (
        False,
        ["least-congested (senses)", "random"],
    )
    assert list(comparison.break_even["silent_senses"]) == [True, False]
