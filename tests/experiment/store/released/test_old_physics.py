"""A folder whose physics has changed since it was written. `old-physics/` is as 0.2.0 wrote it, less the pages."""

import json
import shutil
from pathlib import Path

import pytest

import bandshare
from bandshare.report.rebuild import rebuild
from bandshare_experiment.store import migrations

RELEASED = Path(__file__).with_name("old-physics") / "run"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(RELEASED, tmp_path / "run")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name[0] != "."}


def edit(path, **values):
    path.write_text(json.dumps(json.loads(path.read_text()) | values))


def test_it_keeps_its_rounds_summary_and_page(folder):
    (folder / "report.html").write_text("the released page")
    before = contents(folder)
    page, _ = rebuild(folder)
    assert bandshare.resume(folder).summary["collisions"] == 12
    assert contents(folder) == before
    assert "the physics of local primaries has changed" in page.alert


def test_what_needs_the_old_model_is_null_with_the_reason(folder):
    run = bandshare.load(folder)
    metrics = run.metrics
    assert metrics["throughput"].mean() == pytest.approx(run.summary["throughput"]) == run.summary["welfare"]
    assert metrics[["welfare", "nash", "optimum", "system_regret", "collisions"]].isna().all(axis=None)
    assert run.plan()["expected_mbps"].isna().all()
    assert "local primaries" in metrics.attrs["not_judged"]
    for ask in (lambda: run.plan("best"), lambda: run.plot("welfare")):
        with pytest.raises(bandshare.InputError, match="local primaries has changed"):
            ask()


def test_a_killed_one_is_not_resumed_and_gets_no_figures_of_todays_model(folder):
    (folder / "summary.json").unlink()
    edit(folder / "record.json", phase="running", complete=False, planned_rounds=9)
    (folder / "scenario.toml").write_text((RELEASED / "scenario.toml").read_text().replace("rounds = 6", "rounds = 9"))
    before = contents(folder)
    with pytest.raises(bandshare.InputError, match=r"cannot be resumed.*local primaries.*bandshare 0\.2\.0"):
        bandshare.resume(folder)
    assert contents(folder) == before
    run = bandshare.load(folder)
    assert (run.summary["rounds"], run.summary["welfare"], run.summary["collisions"]) == (6, None, None)
    assert "local primaries" in run.summary["not_judged"] and "--resume" not in run.failure


def test_a_replay_says_that_it_uses_todays_physics(folder, tmp_path, capsys):
    again = bandshare.run(folder, on="memory", out=tmp_path / "again")
    assert "uses today's physics" in capsys.readouterr().err
    assert again.summary["collisions"] == 0 and again.summary["welfare"] > bandshare.load(folder).summary["welfare"]
    bandshare.run(again.folder, on="memory", out=tmp_path / "once more")
    assert "physics" not in capsys.readouterr().err


def test_a_folder_of_today_keeps_every_figure_when_the_physics_changes_again(tmp_path, monkeypatch):
    run = bandshare.run("office", settings={"rounds": 10, "groups.0.count": 3}, on="memory", out=tmp_path / "run")
    before, metrics = contents(run.folder), run.metrics
    monkeypatch.setattr(migrations, "PHYSICS", migrations.PHYSICS + 1)
    monkeypatch.setattr("bandshare_channel.models.wifi.Wifi.at_once", None)
    page, _ = rebuild(run.folder)
    assert bandshare.load(run.folder).metrics.equals(metrics) and "welfare" in page.figures
    assert contents(run.folder) == before


def test_a_token_leaves_the_summary_and_the_page_all_the_same(folder):
    for name in ("summary.json", "record.json"):
        edit(folder / name, broker="wss://example.org/mqtt?token=hush", engine="processes", link="standard")
    (folder / "report.html").write_text("token=hush")
    rebuild(folder)
    assert not any(b"hush" in text for text in contents(folder).values())
    assert bandshare.load(folder).summary["collisions"] == 12 and (folder / "report.html").exists()


def test_collisions_that_were_counted_otherwise_stay_in_the_summary_and_are_null_by_round(tmp_path):
    groups = [{"rule": "fixed", "band": 0, "count": 1}, {"rule": "fixed", "band": 0, "count": 1, "silent": 1}]
    settings = {"rounds": 5, "groups": groups, "payoff.model": "sinr"}
    run = bandshare.run("office", settings=settings, on="memory", out=tmp_path / "run")
    (run.folder / "judged.parquet").unlink()
    edit(run.folder / "record.json", physics=1)
    edit(run.folder / "summary.json", collisions=5)
    before = contents(run.folder)
    rebuild(run.folder)
    metrics = bandshare.load(run.folder).metrics
    assert contents(run.folder) == before
    assert metrics["collisions"].isna().all() and "silent" in metrics.attrs["not_judged"]
    assert metrics["welfare"].iloc[-1] == pytest.approx(run.summary["welfare"])


def test_a_released_run_of_wifi_keeps_its_figures_and_is_not_judged_again(tmp_path):
    folder = shutil.copytree(RELEASED.with_name("wifi"), tmp_path / "run")
    stored = json.loads((folder / "summary.json").read_text())
    (folder / "report.html").write_text("the released page")
    before = contents(folder)
    page, _ = rebuild(folder)
    run = bandshare.load(folder)
    assert contents(folder) == before and "the model wifi has changed" in page.alert
    assert (run.summary["welfare"], run.summary["optimum"]) == (stored["welfare"], stored["optimum"])
    assert run.metrics["welfare"].isna().all() and run.metrics["throughput"].notna().all()
    assert run.plan()["power_dbm"].tolist() == [20] * 3
