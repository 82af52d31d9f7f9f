"""A user's own scenario, rule and input files, and ways to look at what a sweep did with them."""

import os
import subprocess
import sys
import time
from pathlib import Path

from pandas.testing import assert_frame_equal

RULE = """
import os, time
from bandshare import Rule

class Fickle(Rule):
    class Parameters(Rule.Parameters):
        stay: float = 0.8
        fail: float = 0.0

    def start(self):
        # A test holds the sweep up here, some way into it.
        if self.user == 0 and self.rng.random() < 0.1 and (gate := os.environ.get("GATE")):
            open(gate, "w").close()
            time.sleep(600)
        if self.user == 0 and self.rng.random() < self.parameters.fail:
            return 1 // 0
        return 0

    def choose(self, seen):
        return seen.band if self.rng.random() < self.parameters.stay else self.rng.randrange(self.bands)
"""
SCENARIO = """
rounds = 20
[spectrum]
availability = [0.3, 0.8]
[topology]
kind = "file"
path = "data/ring.csv"
[[groups]]
rule = "fickle.py:Fickle"
"""


def write_own_files(folder=Path("mine")):
    (folder / "data").mkdir(parents=True)
    (folder / "fickle.py").write_text(RULE)
    (folder / "data/ring.csv").write_text("source,target\na,b\nb,c\nc,d\nd,a\n")
    (folder / "data/line.csv").write_text("source,target\na,b\nb,c\n")
    (folder / "mine.toml").write_text(SCENARIO)
    return folder / "mine.toml"


def start(*arguments, **environment):
    return subprocess.Popen(
        [sys.executable, "-m", "bandshare", *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | environment,
    )


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def assert_same_results(one, other):
    for name in ("runs", "curves", "table"):
        assert_frame_equal(getattr(one, name), getattr(other, name), check_exact=True)
