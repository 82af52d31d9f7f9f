"""The same access points, with a coordinator and a channel model that keep them in step."""

import pytest

import bandshare
from tests.access_points.findings import play
from tests.access_points.inside.networks import SEATS
from tests.access_points.scenarios import CHANNELS, FREE_CHANNELS, office

pytestmark = [pytest.mark.access_points, pytest.mark.timeout(1200)]


def test_they_spread_out_in_lock_step_and_the_run_says_where(guest, tmp_path):
    scenario = office('rule = "least-congested", move = 0.3', "rounds = 40", "radio.dwell = 2")
    found = play(guest, tmp_path, "lock_step", office=scenario)
    assert found.notes["exits"] == [0] * 5, found.ends_of_logs()
    assert found.channels("start") == [1, 1, 1]
    assert sorted(found.channels("end")) == FREE_CHANNELS
    assert [found.disconnections(seat) for seat in SEATS] == [[], [], []]

    run = bandshare.load(tmp_path / "office/run")
    assert run.summary["complete"]
    assert [CHANNELS[band] for band in run.rounds.groupby("user")["band"].last()] == found.channels("end")
