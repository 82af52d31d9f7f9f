"""A breakpoint stops in a rule in memory, and elsewhere says so."""

import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest

RULE = """
from bandshare import Rule

class Mine(Rule):
    def choose(self, seen):
        if self.user == 1 and seen.round == 3:
            {stop}
        return seen.band
"""
COMMAND = [sys.executable, "-m", "bandshare"]
STOPS = ["breakpoint()", "import pdb; pdb.set_trace()"]


@pytest.fixture(autouse=True)
def _with_a_scenario(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONBREAKPOINT", raising=False)
    groups = 'groups = [{ rule = "mine.py:Mine", count = 2 }]'
    (tmp_path / "my.toml").write_text(f"rounds = 6\nspectrum.availability = [0.3, 0.8]\n{groups}")
    (tmp_path / ".pdbrc").write_text("alias pl p locals()")


@pytest.mark.parametrize(
    ("command", "stop"),
    [
        ("run my.toml", STOPS[0]),
        ("run my.toml", STOPS[1]),
        ("sweep my.toml --runs 2 --workers 1", STOPS[0]),
        ("check-rule mine.py:Mine", STOPS[0]),
    ],
)
def test_a_breakpoint_without_a_terminal_points_to_the_memory_engine(tmp_path, command, stop):
    (tmp_path / "mine.py").write_text(RULE.format(stop=stop))
    ended = subprocess.run([*COMMAND, *command.split()], capture_output=True, text=True)
    said = ended.stdout + ended.stderr
    assert ended.returncode == 1 and "--on memory" in said and 'mine.py", line 7' in said
    assert "patience" not in said and "(Pdb)" not in said


@pytest.mark.parametrize(("stop", "last", "status"), [(STOPS[0], b"c", 0), (STOPS[1], b"q", 1)])
def test_pdb_works_in_a_terminal_in_memory(tmp_path, stop, last, status):
    (tmp_path / "mine.py").write_text(RULE.format(stop=stop))
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen([*COMMAND, "run", "my.toml", "--on", "memory"], env=environment, **streams) as process:
        os.close(theirs)
        os.write(ours, b"p 'at', self.user, seen.round\nlist\n" + last + b"\n")
        shown = b""
        with suppress(OSError):  # how Linux says that the other end has closed
            while more := os.read(ours, 4096):
                shown += more
        os.close(ours)
    assert process.returncode == status, shown
    session = shown[shown.index(b"(Pdb) ") : shown.rindex(b"(Pdb) ")]
    assert b"('at', 1, 3)" in session and b"return seen.band" in session
    assert shown.index(b"\x1b[?25h") < shown.index(b"(Pdb) ")  # the progress bar has given the cursor back
    assert (b"The debugger was quit" in shown) == bool(status)
