"""Judging each distinct round once must give what judging every round does."""

from dataclasses import fields

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from bandshare.sweeps.batches import RunFold
from bandshare.theory.judging.observer import Observer, RoundMetrics
from bandshare.theory.judging.repeats import Repeats
from bandshare_channel.block import Block
from bandshare_experiment.in_memory.engine import MemoryEngine
from tests.playing import experiment_of

COMING_AND_GOING = [{"count": 20, "rule": "exponential"}, {"count": 10, "rule": "exponential", "join": 9, "leave": 70}]
WORLDS = {
    "one cell": ("network2", {"rounds": 90, "changes": [{"round": 50, "availability": [0.8, 0.3]}]}),
    "lone users, and some who leave": ("graphical", {"rounds": 90, "groups": COMING_AND_GOING}),
    "two bands at once": ("cheater", {"rounds": 20}),
}


@given(arrays(np.int16, (12, 2), elements=st.integers(-1, 1)), arrays(np.int64, 12, elements=st.integers(0, 1)))
def test_a_round_stands_for_exactly_those_that_equal_it(band, phases):
    rounds = np.column_stack((band, phases))
    in_a_row, anywhere = Repeats.in_a_row(band, None, phases), Repeats.anywhere(band, None, phases)
    for repeats in (in_a_row, anywhere):
        assert np.array_equal(repeats.spread(rounds[repeats.firsts]), rounds)
    assert np.diff(rounds[in_a_row.firsts], axis=0).any(axis=1).all()
    assert len(anywhere.firsts) == len(np.unique(rounds, axis=0))


@pytest.mark.parametrize("world", WORLDS)
def test_a_block_is_judged_as_its_rounds_are_one_by_one(world):
    experiment = experiment_of(*WORLDS[world])
    rounds, whole, single = list(MemoryEngine(experiment).blocks(cells=1)), *map(Observer, [experiment.network] * 2)
    judged, expected = whole.judge(Block.joined(rounds)), RoundMetrics.joined([single.judge(each) for each in rounds])
    for field in fields(RoundMetrics):
        assert getattr(judged, field.name) == pytest.approx(getattr(expected, field.name)), field.name
    assert np.array_equal([whole.switches, whole.chances_to_switch], [single.switches, single.chances_to_switch])
    if whole.regrets:
        assert whole.regrets.missed == pytest.approx(single.regrets.missed)


@pytest.mark.parametrize("world", WORLDS)
def test_a_fold_keeps_nothing_of_a_block_that_is_written_over(world):
    experiment = experiment_of(*WORLDS[world])
    kept, spoilt = (RunFold(experiment, [], priced=True) for _ in range(2))
    for block in MemoryEngine(experiment).blocks(cells=7 * experiment.users):
        kept.add(block)
        spoilt.add(copy := Block.joined([block]))
        for values in copy.columns.values():
            values[:] = 0
    np.testing.assert_equal(spoilt.result(), kept.result())
