"""Folders as each released format wrote them. They are never regenerated: every later release must open them."""

import json
import shutil
from pathlib import Path

import pytest

import bandshare
from bandshare.api import resume_sweep
from bandshare.report import write_report
from bandshare.results.runs.run_summary import summarize

FORMATS = sorted(Path(__file__).parent.glob("[0-9]*"))


@pytest.mark.parametrize("released", FORMATS, ids=lambda path: path.name)
def test_a_run_opens_whole(released, tmp_path):
    run = bandshare.load(shutil.copytree(released / "run", tmp_path / "run"))
    saved, afresh = json.loads((run.folder / "summary.json").read_text()), summarize(run)
    for key in ("complete", "digest", "messages", "occupancy", "welfare", "net_throughput"):
        assert afresh[key] == saved[key]
    assert (len(run.rounds), len(run.users), len(run.metrics), len(run.graph.edges)) == (32, 4, 8, 4)
    assert run.messages["publishes"].sum() == sum(plane["publishes"] for plane in saved["messages"].values())
    assert write_report(run).stat().st_size


@pytest.mark.parametrize("released", FORMATS, ids=lambda path: path.name)
def test_a_comparison_opens_whole(released, tmp_path):
    comparison = bandshare.load(shutil.copytree(released / "comparison", tmp_path / "comparison"))
    assert list(comparison.table["peer_publishes"]) == [0, 32]
    assert (len(comparison.runs), len(comparison.curves)) == (4, 16)
    assert write_report(comparison).stat().st_size


@pytest.mark.parametrize("on", ["memory", "processes"])
@pytest.mark.parametrize("released", FORMATS, ids=lambda path: path.name)
def test_a_killed_run_resumes(released, on, tmp_path):
    folder = shutil.copytree(released / "killed-run", tmp_path / "run")
    assert len(bandshare.load(folder).rounds) == 20 * 4
    assert bandshare.resume(folder, on=on).summary["digest"].startswith("2a8c1a9dd1dc91b1")


@pytest.mark.parametrize("released", FORMATS, ids=lambda path: path.name)
def test_a_killed_sweep_with_older_definitions_is_refused_and_keeps_its_runs(released, tmp_path):
    folder = shutil.copytree(released / "killed-sweep", tmp_path / "sweep")
    with pytest.raises(bandshare.InputError, match=r"Finish it with the versions that began it \(bandshare = 0\.1\.0"):
        resume_sweep(folder)
    for name in ("unfinished.sqlite", "summary.json"):
        assert (folder / name).read_bytes() == (released / "killed-sweep" / name).read_bytes()
    runs = bandshare.sweep(folder / "scenario.toml", 4, out=tmp_path / "anew", workers=1).runs
    assert [digest[:8] for digest in runs["digest"]] == ["2a8c1a9d", "64befd21", "fc48acd9", "85a8ca3c"]


GUESSED = Path(__file__).parent / "guessed-files"
"""Written by 0.2.0 for a rule that declares nothing. It reads files beside itself, by relative names and by
parameters of the types str and Path."""


@pytest.mark.parametrize("on", ["memory", "processes"])
def test_a_rule_still_finds_the_files_that_were_guessed_for_it(on, tmp_path):
    folder = shutil.copytree(GUESSED / "killed-run", tmp_path / "run")
    run = bandshare.resume(folder, on=on)
    assert run.summary["digest"].startswith("839a78ae2c3f4670")
    assert write_report(run).stat().st_size
    again = bandshare.run(folder / "scenario.toml", on="memory", out=tmp_path / "again")
    assert again.summary["digest"] == run.summary["digest"]


def test_a_run_opens_although_its_rules_parameters_have_since_become_keys_of_every_group(tmp_path):
    folder = shutil.copytree(FORMATS[-1] / "run", tmp_path / "run")
    scenario = folder / "scenario.toml"
    scenario.write_text(scenario.read_text().replace("[[groups]]\n", "[[groups]]\ntraffic = 0.5\ncounted = false\n"))
    assert "traffic" in scenario.read_text()
    run = bandshare.load(folder)
    assert summarize(run)["welfare"] == json.loads((folder / "summary.json").read_text())["welfare"]
