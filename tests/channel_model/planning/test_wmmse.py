"""WMMSE's steps, and the powers that it gives a scenario's users."""

import numpy as np
import pytest

from bandshare_channel.planning.wmmse import wmmse
from benchmarks.central import gaussian_sum_rate, wmmse_on_cells
from tests.playing import experiment_of, whole_run

GAINS = np.random.RandomState(1).standard_exponential((30, 6, 6)) * 10
ONES = np.ones((30, 6))


def test_it_gives_the_published_sum_rate_of_gaussian_links():
    assert gaussian_sum_rate(10, 1000) == pytest.approx(2.81, abs=0.08)


def test_on_cells_it_gives_the_reference_and_less_a_round_late():
    fresh, late = (wmmse_on_cells(100, age) for age in (0, 1))
    assert fresh == pytest.approx(2.300, abs=0.15)
    assert fresh - late == pytest.approx(2.300 - 2.176, abs=0.06)


def test_a_run_gets_the_same_bits_alone_as_beside_others():
    alone = [wmmse(GAINS[[run]], 0 * ONES[:1], ONES[:1], ONES[:1])[0] for run in range(len(GAINS))]
    assert np.array_equal(alone, wmmse(GAINS, 0 * ONES, ONES, ONES))


def test_it_keeps_within_each_links_bounds():
    least = ONES * [0, 0, 0.25, 0.25, 1, 0]
    most = ONES * [1, 1, 1, 1, 1, 0]
    powers = wmmse(GAINS, least, most, ONES)
    assert np.array_equal(powers.min(axis=0)[2:], least[0, 2:])
    assert np.array_equal(powers.max(axis=0), most[0])


def test_the_weaker_of_two_links_yields_unless_the_other_does_not_count():
    gains = np.array([[[100.0, 50], [50, 10]]])
    bounds = np.zeros((1, 2)), np.ones((1, 2))
    assert wmmse(gains, *bounds, np.array([[1, 1]]))[0] == pytest.approx([1, 0], abs=1e-3)
    assert wmmse(gains, *bounds, np.array([[0, 1]]))[0] == pytest.approx([0, 1], abs=1e-3)


def played(**group):
    return whole_run(experiment_of("cells", {"rounds": 5, "groups": [{"count": 20, "rule": "wmmse", **group}]}))


def test_it_uses_a_range_between_its_levels():
    block = played(power_dbm={"low": 0, "high": 38, "levels": 2})
    powers = block.columns["power_dbm"]
    assert (powers.min(), powers.max()) == (0, 38)
    assert len(np.unique(powers)) > 10


def test_it_keeps_to_a_list_and_is_silent_only_where_that_is_allowed():
    assert played(power_dbm=[10, 38]).columns["silent"].any()
    block = played(power_dbm=[10, 38], silent=False)
    assert not block.columns["silent"].any()
    assert set(np.unique(block.columns["power_dbm"])) == {10, 38}
