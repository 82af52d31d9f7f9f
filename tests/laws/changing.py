"""Draws scenarios in which users move, or the model keeps state, or both."""

from hypothesis import strategies as st

from tests.laws.case import MODELS, OWN_MODEL, PLACES
from tests.laws.strategy import cases

STEPPED_MODEL = "own_code.py:SteppedShouting"
MODEL_WITH_STATE = "own_code.py:Hoarse"


def movable_cases(models=MODELS, kinds=("random", PLACES), **options):
    """With positions that decide who are neighbours, and nothing that must stand still."""

    def has_positions(case):
        return case.get("topology.path", case.get("topology.kind")) in kinds

    def freed(case):
        return case.changed({"stop": None, "primaries": None, "round_ms": 20})

    return cases(models, **options).filter(has_positions).map(freed)


def drifting(case, metres):
    return case.changed({"mobility": {"model": "own_code.py:Drift", "metres": metres}})


def with_state(case):
    return case.changed({"stop": None, "payoff.model": MODEL_WITH_STATE})


def moving_cases(models=MODELS):
    return st.builds(drifting, movable_cases(models), st.sampled_from([9, 2]))


def changing_cases():
    return moving_cases() | (cases([OWN_MODEL]) | moving_cases([OWN_MODEL])).map(with_state)
