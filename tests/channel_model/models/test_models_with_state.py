"""A user's own model that has `step`: it may keep state, and gives one result on every engine."""

import numpy as np
import pytest

import bandshare
from bandshare_experiment.in_memory.engine import MemoryEngine
from tests.playing import digest_of, experiment_of, interrupted, whole_run

MODELS = """
import numpy as np
from bandshare import Action, Control, Model, Rule, outcome

class Battery(Model):
    files = ("costs.txt",)
    controls = {"power": Control(1, 0, 3)}

    def start(self):
        self.charge = np.full(self.users, 7.0)
        self.costs = np.loadtxt(__file__.replace("models.py", "costs.txt"))
        self.rounds_stepped = []

    def step(self, round, availability, actions):
        self.rounds_stepped.append(round)
        power = actions.controls["power"]
        power[self.charge < 1] = 0
        self.charge -= self.costs[actions.band] * power * self.rng.random_sample(self.users) * actions.on_air
        return availability[actions.band] * power / 3

    @outcome(metric="last")
    def charge_left(self, availability, actions):
        return self.charge

class Payload(Model):
    def start(self):
        self.left = np.full(self.users, 5.0)

    def step(self, round, availability, actions):
        sent = np.minimum(self.left, 1) * actions.on_air
        self.left -= sent
        return sent

class Fading(Model):
    calls = 0

    def expected(self, availability, actions):
        self.calls += 1
        crowd = np.bincount(actions.band[actions.on_air], minlength=self.bands)
        return (availability / np.maximum(crowd, 1))[actions.band]

    def step(self, round, availability, actions):
        return Fading.expected(self, availability, actions) * self.rng.standard_exponential(self.users)

class Foretold(Payload):
    def expected(self, availability, actions):
        return np.minimum(self.left, 1)

class Redundant(Payload):
    def measured(self, availability, free_slots, actions, rng):
        return self.left

class Aimless(Payload):
    def welfare_bound(self, availability, on_air):
        return 5

class Empty(Model):
    pass

class Fragile(Payload):
    def step(self, round, availability, actions):
        return np.full(self.users, 1 / (3 - round))

class Lazy(Payload):
    def start(self):
        super().start()
        self.source = (number for number in range(3))

class Thrifty(Rule):
    needs = ("charge_left",)

    def choose(self, seen):
        return Action(self.rng.randrange(self.bands), power=3 if seen.charge_left > 4 else 1)
"""
THRIFTY = {"rule": "models.py:Thrifty", "count": 2, "power": [1, 3]}


@pytest.fixture(autouse=True)
def among_its_files(tmp_path, monkeypatch):
    (tmp_path / "models.py").write_text(MODELS)
    (tmp_path / "costs.txt").write_text("0.1 0.3\n")
    monkeypatch.chdir(tmp_path)


def scenario(model, *groups, **spectrum):
    return {
        "rounds": 40,
        "spectrum": {"availability": [0.6, 0.9], **spectrum},
        "payoff": {"model": f"models.py:{model}"},
        "groups": list(groups or [{"rule": "fixed", "band": 0, "count": 1}, {"rule": "lastra", "count": 2}]),
    }


@pytest.mark.parametrize("feedback", ["measured", "expected"])
def test_it_is_stepped_once_in_each_round_also_while_all_users_rest(feedback):
    engine = MemoryEngine(experiment_of(scenario("Battery", feedback=feedback)))
    list(engine.blocks())
    assert engine.medium.game.model.rounds_stepped == list(range(40))


@pytest.mark.parametrize("feedback", ["measured", "expected"])
def test_a_payload_is_delivered_once_and_welfare_is_what_users_got(feedback, play):
    run = play(scenario("Payload", {"rule": "random", "count": 2}, feedback=feedback))
    assert run.rounds["throughput"].sum() == 10
    assert bandshare.load(run.folder).metrics["welfare"].tolist() == [2] * 5 + [0] * 35


def test_one_digest_in_memory_in_a_sweep_as_processes_and_after_a_resume(tmp_path):
    world = scenario("Battery", THRIFTY, {"rule": "thompson", "count": 2, "power": [1, 2], "join": 3})
    experiment = experiment_of(world)
    digests = [bandshare.run(world, on=on, out=on).summary["digest"] for on in ("memory", "processes")]
    for on in ("memory", "processes"):
        folder = interrupted(experiment, tmp_path / f"resumed-{on}", rounds=17)
        digests.append(bandshare.resume(folder, on=on).summary["digest"])
    assert digests == [digest_of(experiment)] * 4
    by_seed = [digest_of(experiment.with_seed(seed)) for seed in (1, 2, 3)]
    assert len(set(by_seed)) == 3
    for compiled in (False, True):
        sweep = bandshare.sweep(world, 3, out=f"sweep-{compiled}", compiled=compiled)
        assert sweep.runs.sort_values("seed")["digest"].tolist() == by_seed


def test_what_it_writes_into_its_arguments_is_not_recorded_as_the_users_choice():
    block = whole_run(experiment_of(scenario("Battery", {"rule": "lastra", "count": 2, "power": 3})))
    assert (block.throughput[-1] == 0).all() and (block.power == 3).all()


def test_with_expected_too_rounds_are_judged_by_that(play):
    run = play(scenario("Fading", {"rule": "random", "count": 3}, feedback="expected"))
    bands = run.rounds["band"].to_numpy().reshape(40, 3)
    welfare = 0.6 * (bands == 0).any(axis=1) + 0.9 * (bands == 1).any(axis=1)
    assert run.metrics["welfare"].tolist() == pytest.approx(welfare)
    assert run.metrics["nash"].tolist() == (bands.sum(axis=1) == 2).tolist()
    assert run.summary["optimum"] == pytest.approx(1.5)
    assert not np.allclose(run.metrics["throughput"], welfare)


def test_a_sweep_asks_expected_a_few_times_a_round_and_gets_the_verdicts_of_all_moves():
    world = scenario("Fading", {"rule": "random", "count": 8}, availability=[0.5, 0.6, 0.7, 0.8]) | {"rounds": 400}
    (in_a_folder,) = MemoryEngine(experiment_of(world), for_a_folder=True).blocks()
    engine = MemoryEngine(experiment_of(world))
    (block,) = engine.blocks()
    nobody_gains = (in_a_folder.best_alternative <= in_a_folder.expected * (1 + 1e-9)).all(axis=1)
    assert block.at_equilibrium[:, 0].tolist() == nobody_gains.tolist() and nobody_gains.any()
    assert engine.medium.game.model.calls < 8 * 400  # there are 32 moves


@pytest.mark.parametrize(
    ("model", "settings", "words"),
    [
        ("Foretold", {}, r"remembers earlier rounds.*only in step\("),
        ("Redundant", {}, r"measured\(\) would never be called"),
        ("Aimless", {}, r"welfare_bound\(\), which is used only together with expected"),
        ("Empty", {}, "gives no throughputs"),
        ("Payload", {"stop.beta": 0}, "stop: models.py:Payload keeps state"),
        ("Payload", {"spectrum.false_alarm": 0.1}, "false_alarm: .*availability_by_user = True"),
    ],
)
def test_what_would_give_wrong_figures_is_refused_with_the_cure(model, settings, words, play):
    with pytest.raises(bandshare.BandshareError, match=words):
        play(scenario(model), settings)


@pytest.mark.parametrize("on", ["memory", "processes"])
def test_the_rounds_before_its_failure_are_kept(on):
    with pytest.raises(bandshare.RunError, match=r"(?s)The model \S*models.py:Fragile failed.*ZeroDivisionError"):
        bandshare.run(scenario("Fragile"), on=on, out="run")
    assert bandshare.load("run").rounds["round"].unique().tolist() == [0, 1, 2]


def test_state_that_cannot_travel_is_resumed_only_in_memory():
    experiment = experiment_of(scenario("Lazy"))
    with pytest.raises(bandshare.BandshareError, match=r"Lazy cannot be handed.*--on memory"):
        bandshare.resume(interrupted(experiment), on="processes")
    assert bandshare.resume("run", on="memory").summary["digest"] == digest_of(experiment)
