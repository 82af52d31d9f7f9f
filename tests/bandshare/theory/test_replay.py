"""A replayed recording is judged on what was replayed in each round."""

import pytest

import bandshare
from bandshare import theory


@pytest.fixture
def night_falls(tmp_path):
    """Band 0 is free for 70 sweeps and band 1 for the last 30."""
    (tmp_path / "night.csv").write_text("busy a,busy b\n" + "0,1\n" * 70 + "1,0\n" * 30)
    groups = [{"count": 1, "rule": "best-response"}]
    return {"rounds": 100, "recording": {"path": str(tmp_path / "night.csv")}, "groups": groups}


def test_sitting_on_a_band_that_has_turned_busy_is_no_equilibrium(play, night_falls):
    run = play(night_falls)
    for summary in (run.summary, bandshare.sweep(night_falls, 1, out=run.folder.parent / "sweep").runs.iloc[0]):
        assert [summary[key] for key in ("welfare", "optimum", "gap", "nash", "nash_share")] == [0, 1, 1, False, 0.4]
    assert list(bandshare.load(run.folder).metrics["nash"][68:72]) == [True, True, False, False]
    assert [theory.is_nash(night_falls, [0], round=round_) for round_ in (69, 70)] == [True, False]


@pytest.mark.parametrize("model", ["congestion", "anti-coordination"])
def test_welfare_is_what_the_round_paid(play, night_falls, tmp_path, model):
    (tmp_path / "night.csv").write_text("busy a,busy b\n" + "0,1\n0,0\n1,1\n1,0\n0,0\n0,0\n" * 5)
    changes = {"payoff.model": model, "groups.0": {"rule": "random", "count": 5}, "recording.sweeps_per_round": 2}
    metrics = bandshare.load(play(night_falls, changes).folder).metrics
    assert list(metrics["welfare"]) == pytest.approx(list(metrics["throughput"]))


def test_a_comparison_in_a_changing_world_is_headed_by_a_stretch_of_rounds(night_falls, tmp_path):
    following = night_falls | {"groups": [{"count": 1, "rule": "lastra", "epsilon": 0.2}]}
    comparison = bandshare.compare(following, "lastra,best-response", 20, out=tmp_path / "out")
    assert comparison.headline == "lastra has higher welfare over rounds 50 to 99 than best-response."
