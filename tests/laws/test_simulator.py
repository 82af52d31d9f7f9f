"""The graph games and sinr agree with a simulator that plays slot by slot."""

import ast
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.laws import packet_queue, path_loss, simulator, tracks
from tests.laws.agreement import check_against_the_simulator
from tests.laws.case import ANTI_COORDINATION, CONGESTION
from tests.laws.drawing.choices import CHANGING_GAINS, MOVEMENT, TRAFFIC
from tests.laws.law import law
from tests.laws.strategy import cases, still_cases


@pytest.mark.parametrize("model", [CONGESTION, ANTI_COORDINATION, "sinr"])
@law(examples=14)
@given(data=st.data())
def test_throughput_welfare_and_collisions_are_the_simulators(model, data):
    check_against_the_simulator(data.draw(still_cases([model], rounds=120, learning=False)))


@pytest.mark.parametrize(
    ("model", "feature"),
    [(CONGESTION, MOVEMENT), (ANTI_COORDINATION, MOVEMENT), ("sinr", MOVEMENT), ("sinr", CHANGING_GAINS)],
)
@law(examples=5)
@given(data=st.data())
def test_so_they_are_in_a_world_that_changes_and_so_is_what_rules_measure(model, feature, data):
    check_against_the_simulator(data.draw(cases([model], having=[feature], without=[TRAFFIC])))


@pytest.mark.parametrize("module", [simulator, path_loss, tracks, packet_queue])
def test_the_simulator_imports_nothing_of_the_product(module):
    imported = set()
    for node in ast.walk(ast.parse(Path(module.__file__).read_text())):
        if isinstance(node, ast.Import):
            imported |= {alias.name for alias in node.names}
        if isinstance(node, ast.ImportFrom):
            imported.add(node.module)
    assert imported <= {"dataclasses", "itertools", "math", "numpy", "typing"}
