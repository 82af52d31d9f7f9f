"""Interpreted runs are played side by side where that pays, with the results and the errors of lone runs."""

import sys
from functools import partial
from pathlib import Path
from types import ModuleType

import pytest

from bandshare import RunError
from bandshare.sweeps import interpreting, scouting
from bandshare.sweeps.packed_experiment import PackedExperiment
from bandshare.sweeps.play import Player, Seeds
from bandshare.sweeps.pool import each_seed
from bandshare_experiment.in_memory.side_by_side import InterpretedEngine
from tests.bandshare.sweeps.test_compiled import DigestFold, InThisProcess
from tests.playing import experiment_of

RULE = """import numpy as np
from bandshare import Action, Rule

COUNTS = [0]

class Own(Rule):
    {declared}

    def start(self):
        self.earned = np.zeros(self.bands)
        self.luck = self.rng.random()
        return self.rng.randrange(self.bands)

    def choose(self, seen):
        self.earned[seen.band] += seen.throughput - self.rng.random()
        band = np.argmax(self.earned)
        {line}
        return band
"""
SEEDS = range(12)


def with_own_rule(line="pass", declared="", scenario="network2", group=None, changes=None):
    Path("own.py").write_text(RULE.format(line=line, declared=declared))
    own = {"rule": "own.py:Own", "count": 3} | (group or {})
    return experiment_of(scenario, {"groups.0": own, "rounds": 60} | (changes or {}))


def swept(experiment, seeds=SEEDS, done=0):
    setting = Seeds(experiment, PackedExperiment.of(experiment), seeds, done)
    batches = Player(InThisProcess(), DigestFold, list, compiled=False).batches([setting])
    return [digest for *_, batch in batches for digest in batch]


def one_by_one(experiment, seeds=SEEDS):
    return list(each_seed(partial(interpreting.interpreted, DigestFold), experiment, seeds))


@pytest.fixture
def sizes(monkeypatch):
    """Of the groups of runs that were played side by side."""
    noted = []

    def engine(runs, medium):
        noted.append(len(runs))
        return InterpretedEngine(runs, medium)

    monkeypatch.setattr(interpreting, "InterpretedEngine", engine)
    return noted


HEARING = "for said in seen.heard: self.earned[said.band] -= said.sender"
KINDS = {
    "one user under a chain": {"scenario": "hopping", "group": {"count": 1}},
    "talking, with loss": {
        "line": HEARING,
        "declared": "talks = True",
        "changes": {"peer_links": {"loss": 0.3, "delay": 1}},
    },
    "on its own clock": {"group": {"period": 3}},
    "two bands in some runs": {"line": "if self.luck < 0.1: return 0, 1"},
    "resting at times": {
        "line": "self.rests_until = seen.round + self.rng.randrange(4)",
        "changes": {"spectrum.feedback": "expected"},
    },
    "outcomes and controls": {
        "line": "return Action(band, power_dbm=5 if seen.sinr_db > 20 else 20)",
        "declared": "needs = ('sinr_db',)",
        "scenario": "cells",
        "group": {"count": 10, "power_dbm": [5, 20]},
    },
    "several blocks": {
        "group": {"count": 250},
        "line": "self.rests_until = seen.round + 99",
        "changes": {"rounds": 600},
    },
}


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_each_seed_has_the_digest_of_its_lone_run(kind, sizes):
    experiment = with_own_rule(**kind)
    assert swept(experiment) == one_by_one(experiment)
    assert sizes


@pytest.mark.parametrize("done", [0, 9, 96, 99])
def test_batches_of_several_seeds_keep_their_order_also_after_a_resume(done):
    experiment = with_own_rule(changes={"rounds": 5})
    assert swept(experiment, range(100), done) == one_by_one(experiment, range(done, 100))


def test_an_error_is_that_of_the_first_seed_to_fail_although_later_seeds_fail_sooner(sizes):
    experiment = with_own_rule("assert self.luck > 0.2 or seen.round < 250 * self.luck", group={"count": 1})
    errors = {}
    for seed in range(40):
        try:
            one_by_one(experiment, [seed])
        except RunError as error:
            errors[seed] = str(error)
    rounds = {seed: int(text.partition("in round ")[2].partition(":")[0]) for seed, text in errors.items()}
    first = next(seed for seed in rounds if not {seed - 1, seed - 2, seed - 3} & rounds.keys() and seed > 2)
    assert min(rounds[seed] for seed in rounds if first < seed < first + 19) < rounds[first]
    with pytest.raises(RunError) as raised:
        swept(experiment, range(first - 3, first + 37))
    assert str(raised.value) == errors[first]
    assert sizes


def test_a_draw_from_a_global_generator_names_its_seed():
    experiment = with_own_rule("if self.luck < 0.05: np.random.random()")
    with pytest.raises(RunError, match="global generator") as alone:
        one_by_one(experiment, range(40))
    with pytest.raises(RunError) as together:
        list(interpreting.interpreted_together(DigestFold, experiment, range(40), 40))
    assert str(together.value) == str(alone.value)


def test_a_hidden_change_to_shared_state_is_refused_and_blames_no_single_seed():
    experiment = with_own_rule("if self.luck < 0.1: eval('COUNTS').append(1)")
    with pytest.raises(RunError, match=r"^One of the seeds 0 to 11: .* changed the module global COUNTS"):
        list(interpreting.interpreted_together(DigestFold, experiment, SEEDS, len(SEEDS)))


@pytest.mark.parametrize(
    "line",
    [
        "self.memory = np.empty(10 << 20, np.uint8)",
        "self.memory = {'view': np.empty(10 << 20, np.uint8)[:1]}",
        "table = np.empty(10 << 20, np.uint8); self.look_up = lambda: table",
    ],
)
def test_few_runs_of_a_rule_with_much_state_are_held_at_once(line, sizes):
    swept(with_own_rule(f"if seen.round == 50: {line}"), range(30))
    assert 1 < max(sizes) <= scouting.MOST_BYTES / (3 * 10 << 20)


def test_slow_runs_report_one_by_one(monkeypatch, sizes):
    monkeypatch.setattr(scouting, "process_time", partial(next, iter(range(0, 1000, scouting.MOST_SECONDS))))
    swept(with_own_rule())
    assert not sizes


def test_rules_that_mostly_rest_skip_their_rounds_alone(sizes):
    line = "self.rests_until = seen.round + self.rng.randrange(200)"
    swept(with_own_rule(line, changes={"spectrum.feedback": "expected", "rounds": 2000}))
    assert not sizes


def test_code_that_is_imported_for_each_user_plays_alone(sizes):
    swept(with_own_rule("COUNTS[0] += 1"))
    assert not sizes


def test_runs_never_share_the_global_generator_of_torch(monkeypatch, sizes):
    monkeypatch.setitem(sys.modules, "torch", ModuleType("torch"))
    swept(with_own_rule())
    assert not sizes
