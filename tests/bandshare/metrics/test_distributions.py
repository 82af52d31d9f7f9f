"""Figures over users and over runs, and curves of long runs."""

from functools import partial

import numpy as np
import pytest

import bandshare
from bandshare.metrics import series
from bandshare.metrics.distributions import Sample, starved_share, two_modes
from bandshare.metrics.intervals import Moments
from bandshare.report import page_of
from bandshare.sweeps import batches
from bandshare.sweeps.interpreting import interpreted
from bandshare_experiment.in_memory.engine import MemoryEngine
from tests.playing import experiment_of

STAYING = "from bandshare import Rule\nclass Stay(Rule):\n    choose = lambda _, seen: seen.band\n"


def test_a_sweep_keeps_each_users_throughput_and_owns_up_to_two_modes(play, tmp_path):
    """Two users draw a band and stay. They collide for good in half of the runs."""
    (tmp_path / "stay.py").write_text(STAYING)
    groups = [{"count": 1, "rule": f"{tmp_path}/stay.py:Stay", "join": join} for join in (0, 2)]
    scenario = {
        "rounds": 40,
        "spectrum": {"availability": [0.8, 0.8]},
        "payoff": {"mac": "collision"},
        "groups": groups,
    }
    sweep, run = bandshare.sweep(scenario, 30, out=tmp_path / "out", workers=1), play(scenario)
    users = sweep.users.groupby("seed")["throughput"]
    assert list(users.get_group(run.summary["seed"])) == pytest.approx(
        list(run.rounds.groupby("user")["throughput"].mean())
    )
    assert list(sweep.runs["throughput_p5"]) == pytest.approx(list(users.quantile(0.05)))
    assert sweep.table["pooled_throughput_p5"][0] == sweep.users["throughput"].quantile(0.05)
    locked = sweep.runs["collisions"] > 0
    assert list(sweep.runs["starved_share"]) == list(locked / 2)  # the first had two rounds alone
    means, modes = sweep.tables()
    assert means.rows[0][means.header.index("System regret")].endswith("†")
    assert ["System regret", f"{locked.mean():.0%} near 60.8"] in [row[::3] for row in modes.rows]
    assert "system_regret" in sweep.table["two_modes"][0].split()
    page = page_of(sweep)
    spread, of_users = (page.figure(name).series[0] for name in ("system-regret-spread", "users"))
    assert spread.y[spread.x < 30].max() == pytest.approx(1 - locked.mean())
    assert list(of_users.x[::2]) == sorted(sweep.users["throughput"])


@pytest.mark.parametrize("unit", [1e-3, 1, 54e6])
def test_starving_has_no_unit(unit):
    assert starved_share(unit * np.array([0, 0.04, 0.06, 1, 1.4])) == 0.4
    assert starved_share(unit * np.zeros(3)) == 1
    assert starved_share(unit * np.array([0.01, 0.01, 3]), unit * np.array([0.01, 1, np.inf])) == 1 / 3


@pytest.mark.parametrize("runs", [20, 100, 1000])
def test_one_mode_is_seldom_taken_for_two(runs):
    rng = np.random.RandomState(runs)
    draws = (lambda: rng.normal(5, 2, runs), lambda: rng.rand(runs), lambda: rng.gamma(3, size=runs))
    assert sum(two_modes(draw()) is not None for draw in draws for _ in range(100)) <= 3


@pytest.mark.parametrize("share", [0.01, 0.3, 0.5, 0.9])
def test_two_modes_are_found(share):
    values = np.random.RandomState(1).normal(30, 8, 200) + 7000 * (np.arange(200) < 200 * share)
    assert two_modes(values)["high_share"] == pytest.approx(share)


def test_a_sample_is_bounded_and_even():
    sample = Sample(2000)
    for first in range(0, 100_000, 700):
        sample.add(np.arange(first, first + 700.0))
    assert (len(sample.rows), np.median(sample.rows)) == (2000, pytest.approx(50_000, rel=0.06))


def test_replacing_a_sample_gives_the_moments_of_the_new_ones():
    values = np.random.RandomState(2).rand(5, 3)
    changed, wanted = Moments.of(values).replaced(values[0], values[0] + 3), Moments.of(values + 3 * np.eye(5, 1))
    assert np.allclose([changed.mean, changed.squares], [wanted.mean, wanted.squares])


@pytest.mark.parametrize("more", [{}, {"stop": {"beta": 0}}], ids=["to the end", "stopped"])
def test_a_long_curve_has_the_means_of_its_rounds_and_the_totals_at_their_ends(monkeypatch, more):
    experiment = experiment_of(
        "network2", {"rounds": 100, "groups.0.epsilon": 0.2, "spectrum.missed_detection": 0.1} | more
    )
    fold_of = partial(batches.RunFold, added=[], priced=False)
    whole = batches.PlayedBatch.of([interpreted(fold_of, experiment)])
    monkeypatch.setattr(batches, "MOST_SINGLE_ROUNDS", 50)
    monkeypatch.setattr(batches, "ROWS_OF_A_LONG_CURVE", 15)
    monkeypatch.setattr(MemoryEngine.blocks, "__defaults__", (None, 11 * experiment.users, np.inf))
    binned, names = (
        batches.PlayedBatch.of([interpreted(fold_of, experiment)]),
        batches.curves_of(batches.BUILT_IN, experiment.world.bands),
    )
    for metric, rounds, rows in zip(names.values(), whole.curves.mean, binned.curves.mean, strict=True):
        stretches = np.split(rounds, range(7, 100, 7))
        wanted = [each[-1] if metric.cumulative else each.mean() for each in stretches]
        assert list(rows) == pytest.approx(wanted, nan_ok=metric.name in ("usual_welfare", "objective_value"))


@pytest.mark.parametrize("scenario", ["network1", "graphical"])
def test_a_run_that_is_kept_in_bins_has_the_same_figures(play, monkeypatch, scenario):
    settings = {"rounds": 600, "groups.0.count": 20, "metrics.optimum": False}
    plain = play(scenario, settings).summary
    monkeypatch.setattr(series, "PLAIN_ROUNDS", 2 * max(plain["settling_round"], 20) + 10)
    monkeypatch.setattr(series, "COURSE_BINS", 200)
    binned = play(scenario, settings).summary
    names = ("settling_round", "nash_share", "fair_share", "first_nash_round", "publishes_until_settling")
    assert series.PLAIN_ROUNDS < 600
    assert [binned[name] for name in names] == [plain[name] for name in names]


def test_a_run_that_settles_late_is_found_in_the_bins():
    log, rounds = series.CourseLog(0, by_equilibrium=True), np.arange(300_000)
    for part in np.split(rounds, 10):
        log.add(part >= 100_000, np.ones(len(part)), np.zeros(len(part)))
    assert log.settling(stopped=False) == (pytest.approx(100_000, abs=32), True)
