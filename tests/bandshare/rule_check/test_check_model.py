import subprocess
import sys

import pytest

import bandshare
from bandshare.rule_check.model_worlds import try_model

MODELS = """
import itertools
import numpy as np
from bandshare import Action, Actions, Control, Model, Rule, outcome

class Share(Model):
    def expected(self, availability, actions):
        crowd = np.bincount(actions.band[actions.on_air], minlength=self.bands)
        return (availability / np.maximum(crowd, 1))[actions.band]

class Complete(Share):
    def alternatives(self, availability, actions):
        crowd = np.bincount(actions.band[actions.on_air], minlength=self.bands)
        return availability / np.maximum(crowd + (actions.band[:, None] != np.arange(self.bands)), 1)

    def optimum(self, availability, on_air):
        return Actions(np.where(on_air, np.argsort(-availability)[(on_air.cumsum() - 1) % self.bands], -1))

    def welfare_bound(self, availability, on_air):
        return availability.sum()

class Wraps(Model):
    def expected(self, availability, actions):
        crowd = np.zeros(self.bands)
        np.add.at(crowd, actions.band, 1)
        return availability[actions.band] / crowd[actions.band]

class Hums(Share):
    controls = {"power": Control(1, 0, 10)}

    def expected(self, availability, actions):
        return super().expected(availability, actions) / (1 + actions.controls["power"].sum())

    @outcome()
    def hum(self, availability, actions):
        return actions.controls["power"]

class Biased(Share):
    def measured(self, availability, free_slots, actions, rng):
        return 0.9 * super().measured(availability, free_slots, actions, rng)

class Rich(Share):
    def expected(self, availability, actions):
        return 5 * super().expected(availability, actions)

class Stays(Complete):
    def alternatives(self, availability, actions):
        return np.tile(availability, (self.users, 1))

class Huddles(Complete):
    def optimum(self, availability, on_air):
        return Actions(np.where(on_air, 0, -1))

class Tight(Complete):
    def welfare_bound(self, availability, on_air):
        return availability.max()

class Smug(Share):
    def anybody_gains(self, availability, actions, payoffs):
        return False

class Scribbles(Share):
    def expected(self, availability, actions):
        availability *= 0.5
        return super().expected(availability, actions)

class Remembers(Share):
    calls = itertools.count()

    def expected(self, availability, actions):
        return super().expected(availability, actions) * (1 - 1e-9 * next(self.calls))

class Short(Model):
    def expected(self, availability, actions):
        return availability[actions.band[actions.on_air]]

class Battery(Model):
    def start(self):
        self.charge = np.full(self.users, 70.0)

    def step(self, round, availability, actions):
        spent = np.minimum(self.charge, self.rng.random_sample(self.users)) * actions.on_air
        self.charge -= spent
        return spent

class Generous(Battery):
    def step(self, round, availability, actions):
        return super().step(round, availability, actions) * (1 + (round > 50))

class SteppedWraps(Model):
    def step(self, round, availability, actions):
        return Wraps.expected(self, availability, actions)

class Fading(Share):
    def step(self, round, availability, actions):
        return self.expected(availability, actions) * self.rng.uniform(0, 2, self.users)

    def max_throughput(self):
        return 2

class Optimistic(Fading):
    def step(self, round, availability, actions):
        return 0.7 * super().step(round, availability, actions)

class Foretold(Battery):
    def expected(self, availability, actions):
        return 0.5 * (self.charge > 1) * actions.on_air

class Punctual(Battery):
    def step(self, round, availability, actions):
        return np.full(self.users, __import__("time").time() % 1)

class Quietest(Rule):
    needs = ("interference_dbm", "sinr_db")

    def choose(self, seen):
        band = seen.interference_dbm.index(min(seen.interference_dbm))
        return Action(band, power_dbm=14) if seen.sinr_db > 20 else band

class Shy(Rule):
    def choose(self, seen):
        return Action(seen.band, silent=self.rng.random() < 0.5)

class Counting(Rule):
    rounds_seen = []

    def choose(self, seen):
        self.rounds_seen.append(seen.round)
        return Action(seen.band, power_dbm=min(self.controls["power_dbm"]))

class Listens(Rule):
    needs = ("hum",)

    def choose(self, seen):
        return Action(seen.band, power=self.controls["power"][-1])
"""


@pytest.fixture(autouse=True)
def models(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(MODELS)
    monkeypatch.chdir(tmp_path)


def failed(model):
    _, changed, checks = try_model({"model": model}, None, None)
    return changed + [check for check, faults in checks.items() if faults]


@pytest.mark.parametrize(
    ("model", "check"),
    [
        ("Wraps", "off the air"),
        ("Hums", "off the air"),
        ("Biased", "mean of measured()"),
        ("Rich", "max_throughput()"),
        ("Stays", "alternatives()"),
        ("Huddles", "optimum()"),
        ("Tight", "welfare_bound()"),
        ("Smug", "anybody_gains()"),
        ("Scribbles", "expected() changed"),
        ("Generous", "max_throughput()"),
        ("SteppedWraps", "off the air"),
        ("Optimistic", "mean of step()"),
        ("Foretold", "keeps no state"),
    ],
)
def test_each_fault_fails_its_own_check_alone(model, check):
    (found,) = failed(f"mine.py:{model}")
    assert check in found


@pytest.mark.parametrize("model", ["congestion", "anti-coordination", "sinr", "mine.py:Battery", "mine.py:Fading"])
def test_sound_models_pass(model):
    assert not failed(model)


def test_the_command_passes_a_sound_model():
    command = [sys.executable, "-m", "bandshare", "check-model", "mine.py:Complete"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["passed"] * 10


@pytest.mark.parametrize(
    ("model", "check"), [("Remembers", "the same result"), ("Punctual", "the same result"), ("Short", "shapes")]
)
def test_a_failure_raises_with_its_finding(model, check):
    with pytest.raises(bandshare.RunError, match=f"FAILED +{check}"):
        bandshare.check_model(f"mine.py:{model}")


@pytest.mark.parametrize(("rule", "model"), [("Quietest", None), ("Shy", None), ("Listens", "mine.py:Hums")])
def test_a_rule_is_checked_under_a_model_that_has_what_it_uses(rule, model):
    assert f"under {model or 'sinr and wifi'}" in bandshare.check_rule(f"mine.py:{rule}", model=model)[0].check


def test_shared_state_is_found_in_a_radio_rule():
    with pytest.raises(bandshare.RunError, match=r"Counting\.rounds_seen changed"):
        bandshare.check_rule("mine.py:Counting", {"power_dbm": [3.5, 20]})
