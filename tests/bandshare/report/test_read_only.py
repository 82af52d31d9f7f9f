"""Folders that their reader cannot write to."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

from tests.brokers import COMMAND, recorded_rounds, started, wait_for

# Root stays the owner of its files, so that it can reach Python, but gives up the right to ignore their modes.
AS_A_USER = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
pytestmark = pytest.mark.skipif(bool(AS_A_USER) and not shutil.which("setpriv"), reason="root needs setpriv")


def as_a_user(*command):
    return subprocess.run([*AS_A_USER, *map(str, command)], capture_output=True, text=True)


@pytest.fixture
def protect(tmp_path):
    def take_write_away(folder):
        subprocess.run(["chmod", "-R", "a-w", folder], check=True)
        assert "denied" in as_a_user("env", "LC_ALL=C", "touch", folder / "new").stderr
        return folder

    yield take_write_away
    subprocess.run(["chmod", "-R", "u+w", tmp_path], check=True)


@pytest.mark.parametrize("kind", ["network1", "sweep"])
def test_figures_are_saved_elsewhere(kind, request, protect, tmp_path):
    folder = protect(shutil.copytree(request.getfixturevalue(kind).folder, tmp_path / "kept"))
    done = as_a_user(*COMMAND, "report", folder, "--figures", "svg", "--only", "welfare", "--out", tmp_path / "paper")
    assert (done.returncode, done.stderr) == (0, "")
    assert "<svg" in (tmp_path / "paper" / "welfare.svg").read_text()
    assert "report.html" not in done.stdout


def test_without_a_place_to_write_the_error_gives_the_cure(network1, protect, tmp_path):
    folder = protect(shutil.copytree(network1.folder, tmp_path / "kept"))
    for options, cure in (([], "--figures svg --out DIR"), (["--figures", "pdf", "--out", folder], "another folder")):
        done = as_a_user(*COMMAND, "report", folder, *options)
        assert done.returncode == 2
        assert "is read-only" in done.stderr
        assert cure in done.stderr


def test_python_loads_and_plots_each_kind(network1, sweep, comparison, protect, tmp_path):
    folders = [protect(shutil.copytree(r.folder, tmp_path / r.folder.name)) for r in (network1, sweep, comparison)]
    code = (
        "import sys, bandshare; run, *sweeps = results = [bandshare.load(folder) for folder in sys.argv[1:]];"
        "print(len(run.metrics), *(len(each.runs) for each in sweeps), all(each.plot().axes for each in results))"
    )
    done = as_a_user(sys.executable, "-c", code, *folders)
    assert (done.stdout, done.stderr) == ("60 12 16 True\n", "")


def test_a_killed_run_is_told_from_a_silent_one(protect, tmp_path):
    folder = tmp_path / "run"
    export = [*COMMAND, "report", folder, "--figures", "svg", "--only", "bands", "--out", tmp_path / "paper"]
    with started("run", "network1", "--on", "memory", "--rounds", 10**8, "--out", folder) as process:
        wait_for(lambda: recorded_rounds(folder))
        process.send_signal(signal.SIGSTOP)
        os.utime(protect(folder) / "record.json", (0, 0))
        assert "still going" in as_a_user(*export).stdout
    done = as_a_user(*export)
    assert (done.returncode, done.stderr) == (0, "")
    assert "The run was killed." in done.stdout
