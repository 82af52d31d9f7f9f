"""A sweep's finished runs are used again, or else left as they are."""

import json
import shutil
import sys
from importlib import import_module
from pathlib import Path

import pytest

import bandshare
from bandshare import InputError
from bandshare.api import resume_sweep
from bandshare.metrics.definitions import METRICS
from bandshare.sweeps.journal import Journal, open_journal
from bandshare_experiment.store.migrations import PHYSICS
from tests.bandshare.sweeps.own_files import assert_same_results

RUNS, FINISHED = 6, 4
SETTINGS = {"rounds": 20, "groups.0.count": 4}
METRIC = """
from bandshare.metrics.definitions import add_metric
from bandshare.metrics.summary import Metric

FLOOR = 0

def spread(rounds):
    return FLOOR + rounds.judged.occupancy.std(axis=1)

add_metric(Metric("spread", "Spread", "Of the users over the bands.", each_round=spread, over_rounds="mean"))
"""


def sweep(out, runs=RUNS, settings=SETTINGS):
    return bandshare.sweep("network2", runs, settings=settings, out=out, workers=1)


def interrupt(out, settings=SETTINGS):
    """Ctrl-C comes so soon that no save is due."""
    add = Journal.add

    def add_until_interrupted(journal, setting, batch):
        add(journal, setting, batch)
        if batch.rows[-1]["seed"] == FINISHED:
            raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Journal, "add", add_until_interrupted)
        sweep(out, settings=settings)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("interrupted") / "out"
    interrupt(folder)
    return folder


@pytest.fixture
def unfinished(original):
    return Path(shutil.copytree(original, "out"))


def rewrite_summary(folder, **keys):
    """A key that is given None is taken out."""
    summary = json.loads((folder / "summary.json").read_text()) | keys
    (folder / "summary.json").write_text(
        json.dumps({key: value for key, value in summary.items() if value is not None})
    )


def versions_with(folder, **versions):
    return json.loads((folder / "summary.json").read_text())["versions"] | versions


def assert_refused_and_left(folder, complaint, go_on):
    def files():
        return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    before = files()
    with pytest.raises(InputError, match=complaint):
        go_on(folder)
    assert files() == before


def test_ctrl_c_keeps_the_runs_since_the_last_save(unfinished):
    with open_journal(unfinished) as journal:
        assert journal.played() == {0: FINISHED}


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"runs": RUNS + 1}, "its runs: 6, not 7"),
        ({"runs": FINISHED - 1}, "its runs: 6, not 3"),
        ({"settings": SETTINGS | {"rounds": 21}}, "(?s)its scenario.*bandshare sweep --resume out"),
    ],
)
def test_another_sweep_is_refused(unfinished, change, complaint):
    assert_refused_and_left(unfinished, complaint, lambda out: sweep(out, **change))


@pytest.mark.parametrize("go_on", [resume_sweep, sweep])
def test_what_other_versions_began_is_refused(unfinished, go_on):
    rewrite_summary(unfinished, metrics=list(METRICS)[1:])
    assert_refused_and_left(unfinished, "other built-in metrics", go_on)
    rewrite_summary(unfinished, versions=versions_with(unfinished, numpy="1.0"))
    assert_refused_and_left(unfinished, "(?s)another version of numpy.*Finish it with", go_on)
    rewrite_summary(unfinished, definitions=None, metrics=None)  # as 0.1.0 wrote it
    assert_refused_and_left(unfinished, "(?s)defines otherwise.*Finish it with", go_on)


@pytest.mark.parametrize("go_on", [resume_sweep, sweep])
def test_what_another_release_began_is_refused(unfinished, go_on):
    rewrite_summary(unfinished, physics=None)
    assert_refused_and_left(unfinished, "(?s)another bandshare.*Finish it with", go_on)
    rewrite_summary(unfinished, physics=PHYSICS, versions=versions_with(unfinished, bandshare="0.1.9"))
    assert_refused_and_left(unfinished, "(?s)another bandshare.*Finish it with", go_on)


BURSTY = SETTINGS | {"spectrum.burst": [5, 5]}


def test_a_finished_sweep_keeps_its_figures_and_a_replay_names_todays_physics(capsys):
    def replay_says():
        bandshare.run("out/scenario.toml", on="memory", progress=False)
        return capsys.readouterr().err

    table = sweep("out", 2, BURSTY).table
    assert "physics" not in replay_says()
    rewrite_summary(Path("out"), physics=None)
    assert resume_sweep(Path("out")).table.equals(table)
    assert "This run uses today's physics" in replay_says()


@pytest.fixture
def added_metric(monkeypatch):
    Path("spread.py").write_text(METRIC)
    monkeypatch.syspath_prepend(Path.cwd())
    import_module("spread")
    yield METRICS["spread"]
    del METRICS["spread"], sys.modules["spread"]


def test_the_advice_after_an_interruption_keeps_an_added_metric(added_metric, capsys):
    out = Path("out")
    interrupt(out)
    advice = "in Python, add the same metrics (spread), and repeat the call of bandshare.sweep with out='out'"
    assert advice in capsys.readouterr().err
    with pytest.MonkeyPatch.context() as patch:
        patch.delitem(METRICS, "spread")
        assert_refused_and_left(out, r"(?s)other added metrics \(spread\).*in Python, add the same", resume_sweep)
    Path("spread.py").write_text(METRIC.replace(".std(", ".mean("))
    assert_refused_and_left(out, "the code of the metric 'spread'", sweep)
    Path("spread.py").write_text(METRIC.replace("FLOOR = 0", "FLOOR = 0.5"))
    assert_refused_and_left(out, "seed 4 gets another spread", sweep)
    Path("spread.py").write_text(METRIC)
    resumed = sweep(out)
    assert "Resuming: 4 of 6" in capsys.readouterr().err
    assert resumed.runs["spread"].notna().all()
    assert_same_results(resumed, sweep("undisturbed"))


def test_a_metric_added_since_is_refused(unfinished, added_metric):
    assert_refused_and_left(unfinished, "bandshare sweep --resume out", resume_sweep)
