import numpy as np
import pytest

from tests.agents.rules.measuring import assert_agrees
from tests.playing import experiment_of, whole_run


def played(users, bands, **parameters):
    group = {"count": users, "rule": "aloha"} | parameters
    settings = {"rounds": 3000, "spectrum.availability": [1.0] * bands, "groups.0": group}
    return whole_run(experiment_of("nine-bands", settings))


@pytest.mark.parametrize(("users", "bands", "q"), [(5, 3, 0.3), (8, 1, 0.2), (4, 2, 0.9)])
def test_the_successes_in_a_round_follow_the_formula(users, bands, q):
    successes = played(users, bands, q=q).throughput.sum(axis=1)
    assert_agrees(successes, users * q * (1 - q / bands) ** (users - 1))


def test_by_default_it_sends_with_the_best_chance():
    block = played(5, 3)
    assert_agrees(block.throughput.sum(axis=1), 1.2288)
    assert_agrees(block.columns["silent"].mean(axis=1), 1 - 3 / 5)
    assert not played(2, 3).columns["silent"].any()


def test_falling_silent_is_no_band_switch():
    block = played(5, 3)
    switched = np.diff(block.band, axis=0) != 0
    assert switched.any() and not (switched & (block.columns["silent"][1:] == 1)).any()
