import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from bandshare.metrics.intervals import Moments


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.lists(st.floats(-100, 100) | st.just(np.nan), min_size=1, max_size=5), min_size=1, max_size=5))
def test_merged_moments_are_those_of_all_the_samples(parts):
    merged = sum((Moments.of(np.array(part) + 1e6) for part in parts), Moments())
    present = np.array([value for part in parts for value in part if not np.isnan(value)])
    assert merged.count == len(present)
    if len(present):
        assert merged.mean - 1e6 == pytest.approx(present.mean(), abs=1e-6)
        assert merged.squares == pytest.approx(present.var() * len(present), abs=1e-4)


def test_two_samples_get_students_interval_and_one_gets_none():
    assert Moments.of(np.array([1.0, 3.0])).of_mean() == pytest.approx((2, 2 - 12.7062, 2 + 12.7062), abs=1e-4)
    assert Moments.of(np.array([1.0])).of_mean() == pytest.approx((1, np.nan, np.nan), nan_ok=True)
    assert np.isnan(Moments.of(np.array([np.nan])).of_share()).all()


@pytest.mark.parametrize("runs", [1, 3, 10, 100])
def test_the_interval_of_a_share_covers_every_true_share(runs):
    hits = np.arange(runs + 1)
    _, low, high = Moments(runs, hits / runs).of_share()
    for share in np.linspace(0.001, 0.999, 100):
        assert stats.binom.pmf(hits, runs, share)[(low <= share) & (share <= high)].sum() >= 0.95
