"""A rule plays only where it can be told, and can set, what it goes by."""

from pathlib import Path

import pytest

from bandshare import InputError
from bandshare_experiment.store.saved_scenario import save_scenario
from tests.playing import experiment_of

OWN = """
from bandshare import Model, Rule
from bandshare_channel.models.sinr import Sinr

class Flat(Model):
    def expected(self, availability, actions):
        return availability[actions.band]

class Shannon(Sinr):
    pass

class Scanner(Rule):
    needs = ("interference_dbm",)

class Informed(Rule):
    needs = ("quality",)

class Modest(Rule):
    needs = ()
    optional_needs = ("sinr_db",)
"""
WIFI = {"payoff.model": "wifi", "spectrum.bands": "wifi-2.4-1-6-11", "topology.kind": "random"}


@pytest.fixture(autouse=True)
def _own_code(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("own.py").write_text(OWN)


def on_radios(group, settings=None):
    table = {"radio": {"frequencies": [2412e6, 2437e6, 2462e6]}, "groups": [{"count": 3} | group]}
    return experiment_of(table, settings)


@pytest.mark.parametrize(
    ("group", "complaint"),
    [
        ({"rule": "own.py:Informed"}, "Give spectrum.availability"),
        ({"rule": "anneal"}, 'goes by the levels that they measure.* payoff.model = "real"'),
        ({"rule": "best-response"}, "a real radio pays otherwise"),
        ({"rule": "interference-prices"}, "sets power_dbm, which a real radio does not take here"),
        ({"rule": "lastra", "power_dbm": [10, 20]}, "power_dbm: .* a real radio sets only its frequency"),
        ({"rule": "external", "controls": {"power_dbm": 5}}, "power_dbm: .* a real radio sets only its frequency"),
    ],
)
def test_what_a_radio_lacks_under_an_emulated_model_is_refused(group, complaint):
    with pytest.raises(InputError, match=complaint):
        on_radios(group, WIFI)


def test_a_rule_on_a_radio_is_told_nothing_by_the_model():
    experiment = on_radios({"rule": "own.py:Scanner"}, WIFI)
    for each in (experiment, experiment_of(save_scenario(experiment, Path.cwd()))):
        place = each.place(0)
        assert (place.needs, place.controls, place.max_throughput) == (("interference_dbm",), None, 1)
        assert not each.roster.needs
    assert experiment_of("office", {"groups.0.rule": "own.py:Modest"}).place(0).needs == ("sinr_db",)


def test_a_rule_on_a_radio_may_know_the_quality_that_the_scenario_gives():
    experiment = on_radios({"rule": "own.py:Informed"}, {"spectrum.availability": [0.2, 0.5, 0.9]})
    assert experiment.roster.knows_quality.all()


@pytest.mark.parametrize(
    ("rule", "model"),
    [("best-response", "wifi"), ("best-response", "sinr"), ("best-response", "own.py:Flat"), ("anneal", "own.py:Flat")],
)
def test_a_rule_is_refused_under_a_model_whose_payoffs_it_cannot_work_out(rule, model):
    with pytest.raises(InputError, match=f"the model {model} pays otherwise. Use a rule that"):
        experiment_of("office", {"groups.0.rule": rule, "payoff.model": model})


def test_anneal_plays_under_any_model_that_tells_it_the_levels():
    experiment = experiment_of("office", {"groups.0.rule": "anneal", "payoff.model": "own.py:Shannon"})
    assert "neighbour_dbm" in experiment.place(0).needs
