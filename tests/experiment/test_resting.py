"""Rounds in which every user rests are not played one by one."""

import numpy as np
import pytest

from bandshare_experiment.memory_engine import MemoryEngine
from tests.playing import experiment_of

CHANGE = {"round": 130, "every": 201, "availability": [0.9, 0.1, 0.4]}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "settings",
    [{}, {"changes": [CHANGE]}, {"groups.1": {"rule": "lastra", "count": 2, "join": 50, "leave": 333}}],
    ids=["steady", "changes", "visitors"],
)
def test_skipping_them_changes_nothing(seed, settings):
    settings = {"rounds": 700, "seed": seed, "groups.0.count": 5, "spectrum.feedback": "expected"} | settings
    skipping, plodding = (MemoryEngine(experiment_of("network1", settings)) for _ in range(2))
    plodding.medium.repeats, play, played = False, skipping.medium.play, []
    skipping.medium.play = lambda *arguments: played.append(1) or play(*arguments)
    for one, other in zip(skipping.blocks(cells=1000), plodding.blocks(cells=1000), strict=True):
        assert np.array_equal([one.band, one.throughput], [other.band, other.throughput])
    assert len(played) < 600
