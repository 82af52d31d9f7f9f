"""A model, a field of an action and a field of an outcome, each added from outside with no change to bandshare."""

import shutil
from itertools import product

import numpy as np
import pytest

import bandshare
from bandshare import theory
from bandshare.report import page_of
from tests import ROOT

EXAMPLE = ROOT / "examples/my_model.toml"
RADIO = """
import numpy as np
from bandshare import Action, Control, Model, Rule, outcome

class Shouting(Model):
    controls = {"volume": Control(default=1, low=0, high=9)}

    def expected(self, availability, actions):
        return availability[actions.band] * actions.controls["volume"] / (1 + self.din(availability, actions))

    @outcome()
    def din(self, availability, actions):
        return self.dins(availability, actions)[np.arange(self.users), actions.band]

    @outcome(per_band=True)
    def dins(self, availability, actions):
        each = (actions.band[:, None] == np.arange(self.bands)) * actions.controls["volume"][:, None]
        return each.sum(axis=0) - each

class Shouter(Rule):
    needs = ("din", "dins")

    def choose(self, seen):
        assert seen.din == seen.dins[seen.band]
        band = seen.dins.index(min(seen.dins)) if self.rng.random() < 0.3 else seen.band
        return Action(band, volume=max(self.controls["volume"])) if seen.din > 1 else band
"""


@pytest.fixture
def shouting(tmp_path):
    (tmp_path / "radio.py").write_text(RADIO)
    (tmp_path / "shouting.toml").write_text(
        'rounds = 25\nspectrum.availability = [0.5, 0.9]\npayoff.model = "radio.py:Shouting"\n'
        'groups = [{count = 4, rule = "radio.py:Shouter", volume = [1, 3]}, {count = 1, rule = "lastra", join = 5}]'
    )
    return tmp_path / "shouting.toml"


def congestion_from_outside(folder, body="availability[band] / (band[:, None] == band).sum(axis=1)"):
    (folder / "own.py").write_text(
        "import numpy as np\nfrom bandshare import Model\nclass Own(Model):\n"
        f"    def expected(self, availability, actions):\n        band = actions.band\n        return {body}\n"
    )
    return {"payoff.model": f"{folder}/own.py:Own", "rounds": 40, "spectrum.feedback": "expected"}


def test_general_code_gives_a_model_of_one_method_what_exact_theory_gives_the_same_game(tmp_path):
    own = congestion_from_outside(tmp_path)
    outside = bandshare.run("network2", on="memory", settings=own, out=tmp_path / "own")
    built_in = bandshare.run("network2", on="memory", settings=own | {"payoff.model": "congestion"}, out=tmp_path / "b")
    assert outside.rounds["band"].equals(built_in.rounds["band"])
    assert outside.metrics["nash"].equals(built_in.metrics["nash"]) and outside.metrics["nash"].any()
    for figure in ("welfare", "jain", "optimum", "optimum_exact", "nash_share"):
        assert outside.summary[figure] == pytest.approx(built_in.summary[figure])


def test_an_optimum_that_was_searched_for_is_marked(tmp_path):
    found = theory.optimum("network1", settings=congestion_from_outside(tmp_path))
    assert (found.welfare, found.exact, found.bound) == (pytest.approx(1.6), False, None)


def test_the_example_has_the_optimum_of_brute_force():
    every = (theory.payoffs(EXAMPLE, bands, users=3).sum() for bands in product(range(4), repeat=3))
    assert theory.optimum(EXAMPLE, users=3).welfare == pytest.approx(max(every))


def test_new_fields_reach_the_wire_the_record_and_the_rule_on_every_engine(shouting, tmp_path):
    run = bandshare.run(shouting, on="memory", out=tmp_path / "memory")
    swept = bandshare.sweep(shouting, 1, out=tmp_path / "sweep").runs["digest"][0]
    (tmp_path / "radio.py").unlink()
    again = bandshare.run(run.folder, out=tmp_path / "processes")
    assert run.summary["digest"] == again.summary["digest"] == swept
    rounds = again.rounds
    assert set(rounds.query("user < 4")["volume"]) == {1, 3} and set(rounds.query("user == 4")["volume"]) == {1}
    others = rounds.groupby(["round", "band"])["volume"].transform("sum") - rounds["volume"]
    assert np.allclose(rounds["din"], others)


def test_a_field_that_a_run_does_not_use_is_not_there(shouting, tmp_path):
    run = bandshare.run(shouting, on="memory", settings={"groups.0.rule": "lastra"}, out=tmp_path / "run")
    assert "din" not in run.rounds


def test_a_folder_is_opened_and_drawn_without_running_its_model(shouting, tmp_path):
    played = bandshare.run(shouting, on="memory", out=tmp_path / "run")
    shutil.rmtree(played.folder / "inputs")
    opened = bandshare.load(played.folder)
    assert opened.metrics.equals(played.metrics)
    assert page_of(opened).figure("welfare")


@pytest.mark.parametrize("on", ["memory", "processes"])
@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("np.full(self.users, np.nan)", r"expected\(\) returned nan for user 0"),
        ("availability", r"Return a number for each user, in the shape \(10,\)"),
        ("1 / 0", r"(?s)The model .* failed:.*own.py.*ZeroDivisionError"),
    ],
)
def test_a_models_mistake_is_named(tmp_path, on, body, complaint):
    with pytest.raises(bandshare.RunError, match=complaint):
        bandshare.run("network2", on=on, settings=congestion_from_outside(tmp_path, body), out=tmp_path / "run")


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"groups.0.volume": 10}, "groups.0.volume: 10 is not allowed. Give a number from 0 to 9"),
        ({"payoff.lek": 1}, "payoff.lek: unknown key"),
        ({"payoff.model": "radio.py:Shouter"}, "subclass of bandshare.Model"),
        ({"payoff.model": "congestoin"}, "Did you mean 'congestion'"),
        ({"payoff.model": "congestion"}, "needs to know 'din', which the model congestion does not"),
    ],
)
def test_what_does_not_fit_the_model_is_refused(shouting, tmp_path, changes, complaint):
    with pytest.raises(bandshare.InputError, match=complaint):
        bandshare.run(shouting, on="memory", settings=changes, out=tmp_path / "run")
