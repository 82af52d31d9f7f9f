import os
import sys

import pytest

import bandshare
from tests.brokers import needs_mosquitto

pytestmark = [needs_mosquitto, pytest.mark.skipif(sys.platform != "linux", reason="only Linux has SCHED_BATCH")]

# Each agent plays the band that stands for its process's policy.
TELLS = """
import os
from bandshare import Rule

class Tells(Rule):
    talks = True

    def start(self):
        return int(os.sched_getscheduler(0) == os.SCHED_BATCH)

    def choose(self, seen):
        return seen.band
"""


@pytest.mark.parametrize(("users", "keys", "in_turns"), [(15, {}, 1), (5, {}, 0), (15, {"pacing.round_ms": 200}, 0)])
def test_only_the_agents_of_a_large_unpaced_run_wait_for_their_turns(tmp_path, users, keys, in_turns):
    (rule := tmp_path / "tells.py").write_text(TELLS)
    settings = {"groups.0": {"rule": f"{rule}:Tells", "count": users}} | keys
    run = bandshare.run("network2", rounds=3, settings=settings, out=tmp_path / "run", progress=False)
    assert run.summary["occupancy"][in_turns] == users
    assert os.sched_getscheduler(0) == os.SCHED_OTHER
