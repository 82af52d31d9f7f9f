"""A model's outcomes as the metrics of a run."""

import json

import numpy as np
import pytest

import bandshare
from bandshare.metrics.definitions import BUILT_IN, METRICS, add_metric
from bandshare.metrics.metric import Metric
from bandshare.metrics.model_metrics import metrics_of_model
from bandshare.metrics.summary import Summarizer
from bandshare.report.rebuild import rebuild
from bandshare.results.metric_names import _owner_of
from bandshare_channel.block import Block
from bandshare_experiment.in_memory.engine import MemoryEngine
from tests.bandshare.changing_worlds import CODE, COMING_AND_GOING, STILL, counted_rows, outcomes_of, under


@pytest.mark.parametrize("groups", [STILL["groups"], COMING_AND_GOING], ids=["steady", "coming and going"])
def test_the_values_and_curves_follow_from_the_rounds(play, tmp_path, groups):
    run = play(under("Battery", tmp_path, groups=groups))
    wanted = outcomes_of(run)
    assert wanted["charge_left"] < 0
    assert {name: run.summary[name] for name in wanted} == pytest.approx(wanted)
    curves = counted_rows(run).groupby("round")[list(wanted)].mean().reindex(range(24))
    curves["energy"] = curves["energy"].fillna(0).cumsum()
    assert np.allclose(run.metrics[list(wanted)], curves, equal_nan=True)
    assert f"Charge left {wanted['charge_left']:.4g}: each user's last value" in " ".join(repr(run).split())


def test_the_cuts_between_blocks_change_nothing(play, tmp_path):
    run = play(under("Battery", tmp_path, groups=COMING_AND_GOING))
    whole = Block.joined(list(run.blocks()))
    fold = Summarizer(run.network, [*BUILT_IN, *metrics_of_model(run.network).values()])
    for first in range(0, 24, 2):
        fold.add(Block(first, **{name: values[first : first + 2] for name, values in whole.columns.items()}), {})
    wanted = outcomes_of(run)
    assert {name: fold.figures()[name] for name in wanted} == pytest.approx(wanted)


def test_an_opened_folder_has_them_without_the_models_code(play, tmp_path):
    run = play(under("Battery", tmp_path))
    for file in list(tmp_path.rglob("own.py")):
        file.write_text("raise SystemExit")
    (run.folder / "summary.json").unlink()
    page, _ = rebuild(run.folder)
    assert json.loads((run.folder / "summary.json").read_text()) == run.summary
    assert bandshare.load(run.folder).metrics.equals(run.metrics)
    assert list(page.figure("energy").series[0].y) == pytest.approx(list(run.metrics["energy"]))


def test_after_the_stop_rule_the_last_round_counts_on_in_a_total(play, tmp_path):
    groups = [{"rule": "dla", "count": 3}]
    world = under("Steady", tmp_path, groups=groups, rounds=200, stop={"beta": 0.5})
    run = play(world)
    by_user = run.rounds.groupby("user")["energy"]
    spared = 200 - run.summary["rounds"]
    assert spared > 0
    assert run.summary["energy"] == pytest.approx((by_user.sum() + spared * by_user.last()).mean())
    sweep = bandshare.sweep(world, 1, out=tmp_path / "sweep", workers=1)
    assert sweep.curves["energy"].iloc[-1] == pytest.approx(run.summary["energy"])


def test_a_resumed_run_has_those_of_an_undisturbed_one(play, tmp_path, monkeypatch):
    world = under("Battery", tmp_path)
    whole = play(world)
    blocks = MemoryEngine.blocks

    def interrupted(engine, *_, **__):
        yield next(blocks(engine, cells=10 * 5))
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(MemoryEngine, "blocks", interrupted)
        bandshare.run(world, on="memory", out=tmp_path / "cut")
    cut = bandshare.load(tmp_path / "cut")
    assert (cut.summary["rounds"], cut.summary["energy"]) == (10, pytest.approx(outcomes_of(cut)["energy"]))
    resumed = bandshare.resume(cut.folder)
    wanted = outcomes_of(whole)
    assert {name: resumed.summary[name] for name in wanted} == pytest.approx(wanted)


def test_they_do_not_reach_other_runs(play, tmp_path):
    before = list(METRICS)
    play(under("Battery", tmp_path))
    other = play(STILL)
    assert list(METRICS) == before
    assert "energy" not in {*other.summary, *other.metrics}


@pytest.mark.parametrize("name", ["welfare", "seed", "setting", "jain_low", "on_top_diff", "band_1", "fairness", "own"])
def test_a_name_that_is_taken_is_refused_before_anything_is_played(tmp_path, monkeypatch, name):
    monkeypatch.setitem(METRICS, "own", None)
    add_metric(Metric("own", "Own", "An added one."))
    world = under("Battery", tmp_path)
    (tmp_path / "own.py").write_text(CODE.replace("def charge_left", f"def {name}"))
    with pytest.raises(bandshare.InputError, match=f"outcome '{name}' a metric.*Rename the method"):
        bandshare.run(world, on="memory", out=tmp_path / "out")
    with pytest.raises(bandshare.InputError, match="Rename the method"):
        bandshare.sweep(world, 2, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_every_key_and_column_of_the_results_counts_as_taken(play, tmp_path):
    world = under("Steady", tmp_path, metrics={"objective": "worst"})
    run = play(world)
    comparison = bandshare.compare(world, "random,dla", 2, tune=2, out=tmp_path / "out", workers=1)
    names = {*run.summary, *run.metrics, *comparison.table, *comparison.runs, *comparison.curves}
    assert [name for name in names if not _owner_of(name, {"energy"})] == ["energy"]
