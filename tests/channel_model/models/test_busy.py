"""The outcome `busy` in the graph games."""

import numpy as np
import pytest

from bandshare_channel.actions import Actions, Announcements
from bandshare_channel.medium.round import Medium
from tests.playing import experiment_of


def told(spectrum, **keys):
    """Three users in a row. The first two send on bands 0 and 1, and the last listens to band 2."""
    groups = [{"rule": "random", "count": 3, "silent": True}]
    experiment = experiment_of({"topology": {"kind": "lattice", "columns": 3}, "groups": groups} | keys, spectrum)
    experiment.roster.needs = dict.fromkeys(("busy", "free"), np.ones(3, bool))
    actions = Actions(np.arange(3), None, {"silent": np.array([0.0, 0, 1])})
    return Medium(experiment.network, experiment.roster).play(actions, Announcements.none(3)).told


@pytest.mark.parametrize("model", ["congestion", "anti-coordination"])
def test_primaries_and_sending_neighbours_make_a_band_busy(model):
    spectrum = {"spectrum": {"availability": [0.9, 0.8, 0.7], "feedback": "expected"}}
    busy = told(spectrum, payoff={"model": model})["busy"]
    assert busy == pytest.approx(np.array([[0.1, 1, 0.3], [1, 0.2, 0.3], [0.1, 1, 0.3]]))


def test_it_is_of_the_very_round_that_was_played():
    outcome = told({"spectrum": {"availability": [0.55, 0.55, 0.55], "slots": 10}})
    assert outcome["busy"].diagonal() == pytest.approx(1 - outcome["free"])
    assert outcome["busy"] * 10 == pytest.approx(np.rint(outcome["busy"] * 10))


@pytest.mark.parametrize("model", ["congestion", "anti-coordination"])
def test_each_user_hears_its_own_primaries_on_every_band(model):
    busy = told({"spectrum": {"by_user": [[1, 1, 0.5], [1, 1, 1], [0, 1, 1]]}}, payoff={"model": model})["busy"]
    assert busy == pytest.approx(np.array([[0, 1, 0.5], [1, 0, 0], [1, 1, 0]]), abs=0.02)
