"""Sweeps and comparisons under models with state and metrics, and of users who move."""

from pathlib import Path

import numpy as np
import pytest

import bandshare
from bandshare.api import resume_sweep
from bandshare.report import page_of
from bandshare.sweeps import aggregates
from tests.bandshare.changing_worlds import (
    CODE,
    COMING_AND_GOING,
    DOCSTRING,
    STILL,
    code_file,
    moving,
    outcomes_of,
    under,
)
from tests.bandshare.sweeps.own_files import assert_same_results, start

COUNTS = {"groups.0.count": [3, 6]}


@pytest.mark.parametrize("compiled", [False, True])
def test_rows_means_and_curves_are_those_of_the_runs(play, compiled):
    world = under("Battery", ".", groups=COMING_AND_GOING)
    sweep = bandshare.sweep(world, 3, workers=1, compiled=compiled)
    runs = [play(world | {"seed": int(seed)}) for seed in sweep.runs["seed"]]
    for name in ("charge_left", "on_top", "energy"):
        values = [outcomes_of(run)[name] for run in runs]
        assert list(sweep.runs[name]) == pytest.approx(values)
        half = 4.30265 * np.std(values, ddof=1) / 3**0.5
        ends = sweep.table.loc[0, [f"{name}_low", name, f"{name}_high"]]
        assert list(ends) == pytest.approx(np.mean(values) + np.array([-half, 0, half]), rel=1e-4)
        assert np.allclose(sweep.curves[name], np.mean([run.metrics[name] for run in runs], axis=0), equal_nan=True)


def test_the_best_setting_needs_to_be_told_which_end_is_best():
    sweep = bandshare.sweep(under("Battery", "."), 8, vary={"rounds": [5, 30]}, workers=1)
    with pytest.raises(bandshare.InputError, match="highest:energy or lowest:energy"):
        sweep.best("energy")
    assert [sweep.best(f"{end}:energy").labels["rounds"] for end in ("lowest", "highest")] == [5, 30]
    assert "rounds = 5 has the lowest energy over all rounds" in sweep.best("lowest:energy").text
    with pytest.raises(bandshare.InputError, match="no expected"):
        sweep.best("gap")


def test_settings_with_different_models_share_one_table():
    own = code_file(".")
    sweep = bandshare.sweep(STILL, 3, vary={"payoff.model": ["congestion", f"{own}:Steady", f"{own}:Battery"]})
    has = {"energy": [False, True, True], "charge_left": [False, False, True], "nash": [True, True, False]}
    for name, wanted in has.items():
        assert list(sweep.table[name].notna()) == wanted
        assert [name not in each["null_reasons"] for each in sweep.summary["settings"]] == wanted
        for frame, column in ((sweep.runs, name), (sweep.curves, name), (sweep.curves, f"{name}_high")):
            assert list(frame.groupby("setting")[column].count() > 0) == wanted
    page = page_of(sweep)
    assert [len(page.figure(name).series) for name in ("energy", "charge_left", "equilibrium")] == [2, 1, 2]
    assert "without expected(), what they really got" in page.figure("welfare").note
    assert "In 1 of the 3 settings, equilibrium, optimum" in sweep.tables()[0].note
    assert sweep.tables("on_target_from")[0].rows[2][-1] == "–"
    assert page.figure("charge_left-by-setting").y.label == "Charge left"


def test_one_name_cannot_have_two_folds():
    own = code_file(".")
    Path("other.py").write_text(CODE.replace('metric="total"', 'metric="mean"'))
    with pytest.raises(bandshare.InputError, match="One column cannot hold both"):
        bandshare.sweep(STILL, 2, vary={"payoff.model": [f"{own}:Steady", "other.py:Steady"]})


def test_an_interrupted_sweep_is_finished_from_its_folder(monkeypatch):
    world = under("Battery", ".")
    whole = bandshare.sweep(world, 3, vary=COUNTS, workers=1)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(aggregates, "finish", lambda *_: 1 / 0)
        bandshare.sweep(world, 3, vary=COUNTS, workers=1, out="out")
    Path("own.py").unlink()
    resumed = resume_sweep(Path("out"), workers=1)
    assert_same_results(whole, resumed)
    assert resumed.runs["energy"].notna().all()


def test_the_command_takes_a_models_metric_as_a_column_and_refuses_others_before_it_plays():
    given = "network2", "--runs", 2, "--rounds", 5, "--workers", 1, "--set", f"payoff.model='{code_file('.')}:Battery'"
    output, errors = start("sweep", *given, "--columns", "enery", "--out", "out").communicate()
    assert "There is no column 'enery'" in errors and "energy" in errors
    assert not Path("out").exists()
    output, errors = start("sweep", *given, "--columns", "energy", "--out", "out").communicate()
    assert "Energy" in output, errors


@pytest.mark.parametrize("objective", ["sum", "proportional"])
@pytest.mark.parametrize("kind", ["step", "moving"])
def test_a_tuned_comparison_with_break_evens_claims_nothing_about_null_figures(kind, objective):
    more = {"spectrum": STILL["spectrum"] | {"known": False}, "metrics": {"objective": objective}}
    world = under("Battery", ".", **more) if kind == "step" else moving(".", **more)
    comparison = bandshare.compare(world, "q-learning,exponential", 3, vary=COUNTS, tune=2, workers=1)
    wanted = {
        ("step", "sum"): "throughput",
        ("step", "proportional"): "second_half_objective_of_means",
        ("moving", "sum"): "second_half_welfare",
        ("moving", "proportional"): "second_half_objective_value",
    }[kind, objective]
    assert comparison.summary["tuning"]["judged_by"] == comparison.verdict.criterion == wanted
    assert len(comparison.break_even) == 2 and len(comparison.break_even_of()) >= 1
    nulls = ["optimum", "system_regret", "settled", "settling_round_share", "on_target_from", "potential"]
    assert comparison.table[nulls].isna().all(axis=None)
    assert comparison.curves[["on_target", "on_target_high", "system_regret"]].isna().all(axis=None)
    reason = comparison.summary["settings"][0]["null_reasons"]["system_regret"]
    for text in (comparison.to_latex(), (comparison.folder / "report.html").read_text()):
        assert text.count(reason) == 1
        assert "Settles in" not in text
    with pytest.raises(bandshare.InputError) as refusal:
        comparison.tables("system_regret")
    assert reason in str(refusal.value)


def test_a_comparison_has_the_differences_and_the_docstring_stays_text():
    comparison = bandshare.compare(under("Battery", "."), "random,dla", 4, vary=COUNTS, workers=1)
    energy = comparison.runs.groupby("setting")["energy"].mean()
    assert comparison.table["energy_diff"][1] == pytest.approx(energy[1] - energy[0])
    assert comparison.tables("energy_diff")[0].header[-1] == "Energy minus random's"
    assert set(comparison.break_even_of(metric="energy")["metric"]) == {"energy"}
    with_it = [line for line in comparison.to_latex().splitlines() if DOCSTRING in line]
    assert with_it and all(line.startswith("%") for line in with_it)
    html = (comparison.folder / "report.html").read_text()
    assert "in &lt;b&gt;%&lt;/b&gt;" in html and "<b>%</b>" not in html


PAYLOAD = """
import numpy as np
from bandshare import Model

class Payload(Model):
    def start(self):
        self.left = np.full(self.users, 12.0)

    def step(self, round, availability, actions):
        sent = np.minimum(self.left, actions.band == 0)
        self.left -= sent
        return sent
"""


def test_a_rule_that_finishes_its_payload_early_is_not_called_worse():
    Path("payload.py").write_text(PAYLOAD)
    world = {"rounds": 24, "spectrum": {"availability": [1, 1, 1]}, "payoff": {"model": "payload.py:Payload"}}
    comparison = bandshare.compare(world | {"groups": [{"rule": "random", "count": 2}]}, "thompson,random", 20)
    learner, hopper = comparison.table["second_half_welfare"]
    assert learner < hopper
    assert comparison.headline.startswith("thompson has higher throughput over rounds 0 to 23")
    footnotes = (comparison.folder / "report.html").read_text()
    assert "From the last round: welfare." in footnotes and "mean: Jain index." in footnotes
