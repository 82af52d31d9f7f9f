"""`bandshare report`, `bandshare.load`, and the report at the end of a run."""

import json
import os
import shutil
import signal
import time

import pytest

import bandshare
import bandshare.report
from bandshare.launch.preparation import prepare
from bandshare.report.rebuild import rebuild
from bandshare_experiment.store.record import Record
from tests.bandshare.report.worlds import scenario
from tests.brokers import cli, recorded_rounds, started, wait_for
from tests.playing import experiment_of


def test_load_opens_each_kind_of_folder(network1, sweep, comparison):
    kinds = [type(bandshare.load(str(result.folder))) for result in (network1, sweep, comparison)]
    assert kinds == [bandshare.Run, bandshare.Sweep, bandshare.Comparison]


def test_load_says_what_anything_else_is(network1, tmp_path):
    shutil.copytree(network1.folder, tmp_path / "runs" / "one")
    for path, words in {
        "nothing": "does not exist",
        "runs/one/summary.json": "is a file",
        "runs": "such as .*one",
        "runs/one/rounds.parquet": "has no record.json",
    }.items():
        with pytest.raises(bandshare.InputError, match=words):
            bandshare.load(tmp_path / path)


def test_a_failure_to_draw_loses_nothing(play, monkeypatch, capsys):
    monkeypatch.setattr(bandshare.report, "page_of", lambda _: 1 / 0)
    run = play(scenario())
    assert json.loads((run.folder / "summary.json").read_text())["complete"]
    assert "the results are saved, but report.html is not (ZeroDivisionError" in capsys.readouterr().err


def test_the_command_rebuilds_the_same_files_and_saves_figures(cheater, tmp_path):
    folder = shutil.copytree(cheater.folder, tmp_path / "copy")
    (folder / "report.html").unlink()
    (folder / "summary.json").write_text("{cut sho")
    done = cli("report", folder, "--figures", "svg,pdf", "--only", "graph", "--only", "welfare", "--round", 3)
    assert (done.returncode, done.stderr) == (0, "")
    for name in ("report.html", "summary.json"):
        assert (folder / name).read_text() == (cheater.folder / name).read_text()
    saved = {path.name: path.read_bytes() for path in (folder / "figures").iterdir()}
    assert set(saved) == {"graph-3.svg", "graph-3.pdf", "welfare.svg", "welfare.pdf"}
    assert b"Round 3:" in saved["graph-3.svg"]
    assert saved["welfare.pdf"].startswith(b"%PDF")
    assert b"/Type3" not in saved["welfare.pdf"]


def test_the_command_refuses_an_unknown_format(network1):
    done = cli("report", network1.folder, "--figures", "eps")
    assert done.returncode == 2
    assert "Use one of pdf, svg, png, csv" in done.stderr


@pytest.mark.parametrize(
    ("phase", "silent_seconds", "going"), [("prepared", 3600, True), ("running", 5, True), ("running", 3600, False)]
)
def test_a_run_under_compose_holds_no_lock_and_is_dead_only_after_a_silence(tmp_path, phase, silent_seconds, going):
    folder = prepare(experiment_of(scenario()), tmp_path / "run", tmp_path / "keys")
    Record.read(folder).model_copy(update={"engine": "docker", "phase": phase}).save()
    os.utime(folder / "record.json", (time.time() - silent_seconds,) * 2)
    assert rebuild(folder)[1] == going
    assert Record.read(folder).phase == (phase if going else "ended")


def test_a_run_is_left_alone_while_it_lives_and_summed_up_once_killed(tmp_path):
    folder = tmp_path / "run"
    with started("run", "network1", "--on", "memory", "--rounds", 10**8, "--out", folder) as process:
        wait_for(lambda: recorded_rounds(folder))
        process.send_signal(signal.SIGSTOP)  # silent, but alive
        record = (folder / "record.json").read_bytes()
        assert rebuild(folder)[1]
        assert "still going" in (folder / "report.html").read_text()
        assert not (folder / "summary.json").exists()
        assert json.loads((folder / "record.json").read_bytes())["phase"] == json.loads(record)["phase"] == "running"
    page, going = rebuild(folder)
    summary = json.loads((folder / "summary.json").read_text())
    assert not going
    assert not summary["complete"]
    assert summary["rounds"] > 0
    assert "was killed" in summary["reason"]
    assert summary["reason"] in page.alert
