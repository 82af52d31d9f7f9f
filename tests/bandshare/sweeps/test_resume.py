import shutil
import signal
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest

import bandshare
from bandshare import InputError, RunError, Sweep
from bandshare.api import resume_sweep
from tests.bandshare.sweeps.own_files import assert_same_results, start, wait_until, write_own_files

RUNS = 70
VARY = {"groups.0.stay": [0.5, 0.9]}


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    return bandshare.sweep(write_own_files(folder), RUNS, vary=VARY, out=folder / "out", workers=1)


@pytest.fixture
def held_up():
    """A sweep whose worker is stuck inside a rule, after some runs were saved."""
    arguments = "--runs", RUNS, "--vary", "groups.0.stay=[0.5, 0.9]", "--out", "out", "--workers", 1
    with start("sweep", write_own_files(), *arguments, GATE=str(Path("gate").absolute())) as process:
        try:
            wait_until(lambda: Path("gate").exists() or process.poll() is not None)
            assert process.poll() is None, process.stderr.read()
            wait_until(lambda: b'"digest"' in Path("out/unfinished.sqlite").read_bytes() and not saving())
            yield process
        finally:
            process.kill()


def saving():
    """SQLite's rollback journal starts with zeros between commits."""
    return any(Path("out/unfinished.sqlite-journal").read_bytes()[:8])


def saved_runs():
    with closing(sqlite3.connect("out/unfinished.sqlite")) as database:
        return database.execute("SELECT count(*) FROM runs").fetchone()[0]


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def stop(process, how):
    (worker,) = psutil.Process(process.pid).children()
    process.send_signal(how)
    wait_until(lambda: is_gone(worker))
    return process.communicate()[1]


def test_after_ctrl_c_the_same_call_finishes_but_never_with_edited_files(held_up, undisturbed):
    with pytest.raises(InputError, match="another process"):
        resume_sweep(Path("out"))
    assert "bandshare sweep --resume out" in stop(held_up, signal.SIGINT)
    assert held_up.returncode == 130
    assert 0 < saved_runs() < RUNS
    with pytest.raises(InputError, match="--resume out"):
        Sweep("out")
    for file, more in ((Path("mine/fickle.py"), "Fickle.extra = 1\n"), (Path("mine/data/ring.csv"), "a,c\n")):
        original = file.read_text()
        file.write_text(original + more)
        with pytest.raises(InputError, match="a rule's code or an input file"):
            bandshare.sweep("mine/mine.toml", RUNS, vary=VARY, out="out")
        file.write_text(original)
    assert_same_results(undisturbed, bandshare.sweep("mine/mine.toml", RUNS, vary=VARY, out="out", workers=2))
    assert not list(Path("out").glob("unfinished*"))


def test_after_kill_9_the_folder_alone_is_enough_to_finish(held_up, undisturbed):
    stop(held_up, signal.SIGKILL)
    assert 0 < (saved := saved_runs()) < RUNS
    shutil.rmtree("mine")
    Path("out").rename("moved")
    process = start("sweep", "--resume", "moved", "--workers", 1)
    output, errors = process.communicate()
    assert process.returncode == 0, errors
    assert f"Resuming: {saved} of {2 * RUNS} runs were already played." in errors
    assert "bandshare run moved/scenario.toml --seed 70 --set groups.0.stay=0.9" in output
    assert_same_results(undisturbed, Sweep("moved"))


def test_a_worker_that_dies_ends_the_sweep_with_its_seeds():
    Path("fatal.py").write_text("import os, bandshare\nclass Fatal(bandshare.Rule):\n    start = lambda _: os._exit(7)")
    with pytest.raises(RunError, match="died with status 7 in seeds 1 to 1"):
        bandshare.sweep("network2", 1, settings={"groups.0": {"rule": "fatal.py:Fatal", "count": 2}})
