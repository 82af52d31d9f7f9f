"""A user's own model must not remember earlier rounds in `expected`, and says for itself who collided."""

from functools import partial

import pytest

import bandshare

MODELS = """
import numpy as np
from bandshare import Model, outcome

class Battery(Model):
    def start(self):
        self.charge = np.full(self.users, 6.0)

    def expected(self, availability, actions):
        return np.minimum(self.charge, 1) * actions.on_air

    def measured(self, availability, free_slots, actions, rng):
        got = self.expected(availability, actions)
        self.charge = self.charge - got
        return got

class WornByFriends(Model):
    "Only a round in which all are on the last band wears it, which no random trial comes upon."
    wear = 0

    def expected(self, availability, actions):
        return np.full(self.users, 1 / (1 + self.wear))

    def measured(self, availability, free_slots, actions, rng):
        self.wear += (actions.band == self.bands - 1).all()
        return self.expected(availability, actions)

class Cached(Model):
    step = 0.5  # a number, which is no method

    def start(self):
        self.known = {}

    def expected(self, availability, actions):
        return self.known.setdefault(actions.band.tobytes(), 1.0 + actions.band)

class Capped(Model):
    def expected(self, availability, actions):
        return np.minimum(availability[actions.band], 0.4)

class Grumpy(Cached):
    @outcome()
    def collided(self, availability, actions):
        return np.arange(self.users) < 2
"""


@pytest.fixture
def scenario_of(tmp_path):
    (tmp_path / "models.py").write_text(MODELS)

    def scenario_of(model, users=3, **spectrum):
        return {
            "rounds": 30,
            "spectrum": {"availability": [1, 1], **spectrum},
            "payoff": {"model": f"{tmp_path / 'models.py'}:{model}"},
            "groups": [{"rule": "fixed", "band": 1, "count": users}],
        }

    return scenario_of


@pytest.mark.parametrize("feedback", ["measured", "expected"])
def test_a_model_that_runs_down_is_refused_before_a_folder_is_made(scenario_of, feedback, tmp_path):
    for start in (bandshare.run, partial(bandshare.sweep, runs=2)):
        with pytest.raises(bandshare.BandshareError, match=r"Battery remembers earlier rounds.*only in step\("):
            start(scenario_of("Battery", feedback=feedback), out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_state_that_only_the_real_rounds_bring_out_stops_the_run(scenario_of, tmp_path):
    with pytest.raises(bandshare.BandshareError, match="WornByFriends remembers earlier rounds"):
        bandshare.run(scenario_of("WornByFriends", users=25), on="memory", out=tmp_path / "run")


@pytest.mark.parametrize(("model", "collisions"), [("Cached", None), ("Grumpy", 60)])
def test_a_cache_is_allowed_and_collisions_are_those_that_the_model_names(scenario_of, model, collisions, tmp_path):
    run = bandshare.run(scenario_of(model), on="memory", out=tmp_path / "run")
    assert (run.summary["welfare"], run.summary["collisions"]) == (6, collisions)
    assert bandshare.load(run.folder).metrics["collisions"].iloc[-1] == collisions


def test_a_model_is_refused_where_the_mean_of_its_rounds_is_not_its_welfare(scenario_of, tmp_path):
    with pytest.raises(bandshare.BandshareError, match=r"welfare of 1\.2, and users would get 0\.[56]\d* on average"):
        bandshare.run(scenario_of("Capped", availability=[0.5, 0.5], slots=1), on="memory", out=tmp_path / "short")
    summary = bandshare.run(scenario_of("Capped", availability=[0.5, 0.4]), on="memory", out=tmp_path / "long").summary
    assert summary["throughput"] == pytest.approx(summary["welfare"], rel=0.01)
