"""The schedule of availability, and the three kinds of primaries."""

from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bandshare_channel.world.primaries import Schedule, primaries_of
from tests.channel_model.formulas import examples, world_of


def free_slots(availability, rounds, **spectrum):
    return primaries_of(world_of(availability, spectrum), None).free_slots(0, np.tile(availability, (rounds, 1)))


@examples(150)
@given(st.lists(st.tuples(st.integers(0, 20), st.none() | st.integers(1, 9)), max_size=4), st.integers(0, 40))
def test_the_latest_change_holds_in_each_round(changes, first):
    tables = [{"round": at, "every": every, "availability": [i / 10]} for i, (at, every) in enumerate(changes)]
    wanted, now = [], 1.0
    for round_ in range(first + 25):
        for index, (at, every) in enumerate(changes):
            if round_ == at or (every and round_ > at and (round_ - at) % every == 0):
                now = index / 10
        wanted.append([now])
    assert Schedule(world_of([1.0], changes=tables)).availability(first, 25).tolist() == wanted[first:]


def test_independent_primaries_leave_a_binomial_number_of_slots():
    free = free_slots([0.3, 0.8, 0.0, 1.0], 20_000, slots=100)
    assert free.mean(axis=0).tolist() == pytest.approx([30, 80, 0, 100], abs=0.15)
    assert free.var(axis=0).tolist() == pytest.approx([21, 16, 0, 0], rel=0.05)
    assert abs(np.corrcoef(free[:, 0], free[:, 1])[0, 1]) < 0.03


def test_a_burst_lasts_as_long_as_asked_and_runs_on_across_rounds():
    slots = free_slots([0.6], 15_000, slots=1, burst=[4.0])[:, 0]
    stays = [(free, len(list(run))) for free, run in groupby(slots.tolist())]
    assert np.mean([length for free, length in stays if not free]) == pytest.approx(4, rel=0.08)
    assert np.mean([length for free, length in stays if free]) == pytest.approx(6, rel=0.08)


@pytest.mark.parametrize(("availability", "burst"), [(0.3, 5.0), (0.8, 40.0), (0.5, 1.25)])
def test_bursty_rounds_have_the_mean_and_variance_of_the_two_state_chain(availability, burst):
    slots, rounds, memory = 200, 3000, 1 - 1 / burst / availability
    lags = np.abs(np.subtract.outer(range(slots), range(slots)))
    variance = availability * (1 - availability) * (memory**lags).sum()
    free = free_slots([availability], rounds, slots=slots, burst=[burst])
    assert free.mean() == pytest.approx(availability * slots, abs=4.5 * (variance / rounds) ** 0.5)
    assert free.var() == pytest.approx(variance, rel=0.12)


def test_bursty_bands_may_be_always_or_never_free():
    assert free_slots([0.0, 1.0], 3, slots=7, burst=[2.0, 2.0]).tolist() == [[0, 7]] * 3


def test_a_recording_is_replayed_in_a_loop():
    primaries = primaries_of(world_of([0.5], {"slots": 10}), np.array([[0.1], [0.5], [0.9]]))
    assert primaries.free_slots(2, np.zeros((5, 1)))[:, 0].tolist() == [9, 1, 5, 9, 1]
