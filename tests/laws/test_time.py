"""A world goes by its seed and by its past: not by what users do, by the rounds to come, or by an interruption."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bandshare
from tests.laws.checks import assert_row_is_the_run
from tests.laws.drawing.groups import FORGETFUL, PRICES, RESTLESS, WITNESS
from tests.laws.law import law, show
from tests.laws.playing import play, written
from tests.laws.strategy import cases, changing_cases
from tests.laws.variants import with_rule, without_rules
from tests.playing import experiment_of, interrupted

KNOW_THE_WHOLE_RUN = ("lastra", "exponential", "acs", PRICES, *FORGETFUL)
"""They go by `rounds`, or by `max_throughput` or `neighbours`, which are those of all rounds."""
MORE_ROUNDS = 9


def to_the_end(case):
    return case.changed({"stop": None, "metrics.optimum": False})


@law(examples=10)
@given(changing_cases().map(to_the_end))
def test_two_rules_on_one_seed_meet_the_same_world(case):
    """That leaves out what is drawn within a round: sensing errors, and the slots of local primaries."""
    case = case.changed(dict.fromkeys(["spectrum.false_alarm", "spectrum.missed_detection", "primaries"]))
    if case.has_local_primaries:
        case = case.changed({"spectrum.feedback": "expected"})
    case = with_rule(case, 0, WITNESS)
    other = case
    for number, user in enumerate(case.users[1:], start=1):
        if user.group["rule"] != "fixed":
            other = with_rule(other, number, "random" if user.group["rule"] == RESTLESS else RESTLESS)
    show(case)
    show(other)
    played, other_played = play(case), play(other)
    assert np.array_equal(played.positions, other_played.positions, equal_nan=True)
    assert np.array_equal(played.on_air, other_played.on_air)
    witnessed, other_witnessed = (each.recorded(each.first_user) for each in (played, other_played))
    assert witnessed == other_witnessed


@law(examples=10)
@given(changing_cases().map(to_the_end))
def test_a_shorter_run_is_the_start_of_a_longer_one(case):
    """So nothing that a rule is told of a round comes from a later one."""
    case = without_rules(case, KNOW_THE_WHOLE_RUN)
    if case.get("mobility") or case.survey:  # who ever meets whom decides these
        case = case.changed({"peer_links.loss": None, "peer_links.burst": None})
        for user in case.users:
            user.group.pop("at_degree", None)
    show(case)
    rounds = case.get("rounds")
    short, long = play(case), play(case.changed({"rounds": rounds + MORE_ROUNDS}))
    for name, values in short.columns.items():
        assert values == pytest.approx(long.columns[name][:rounds], rel=1e-9), name
    for user in range(len(case.users)):
        told = short.recorded(user)
        assert told == long.recorded(user)[: len(told)]


@pytest.mark.parametrize(("engine", "examples"), [("memory", 8), ("processes", 1)])
def test_a_resumed_run_equals_an_unbroken_one(engine, examples):
    @law(examples)
    @given(changing_cases() | cases(), st.sampled_from([7, 1, 19]))
    def resumed_runs(case, rounds):
        case = case.changed({"stop": None})
        show(case)
        with written(case) as path:
            folder = interrupted(experiment_of(path), path.with_name("run"), rounds)
            summary = bandshare.resume(folder, on=engine, progress=False).summary
        assert summary["resumed_at"] == [rounds]
        assert_row_is_the_run(summary, play(case))

    resumed_runs()
