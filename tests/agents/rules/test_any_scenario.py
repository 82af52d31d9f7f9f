import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bandshare_agents.registry import BUILT_IN, find_rule
from bandshare_experiment.in_memory.engine import MemoryEngine
from tests.playing import RADIO_RULES, experiment_of, whole_run

IN_GRAPH_GAMES = [rule for rule in BUILT_IN if rule not in RADIO_RULES]
ROUNDS = 40


@st.composite
def scenarios(draw, rule):
    bands = draw(st.integers(1, 4))
    availability = st.lists(st.sampled_from([0.0, 0.2, 0.5, 1.0]), min_size=bands, max_size=bands)
    groups = [
        {
            "rule": name,
            "count": draw(st.integers(1, 4)),
            "sensing": draw(st.booleans()),
            "join": draw(st.sampled_from([0, 7, 25])),
            "leave": draw(st.sampled_from([26, ROUNDS])),
        }
        for name in [rule, *draw(st.lists(st.sampled_from(IN_GRAPH_GAMES), max_size=3))]
    ]
    return {
        "rounds": ROUNDS,
        "spectrum": {
            "availability": draw(availability.filter(any)),
            "feedback": draw(st.sampled_from(["measured", "expected"])),
            "slots": 20,
        },
        "payoff": {
            "model": draw(st.sampled_from(["congestion", "anti-coordination"])),
            "mac": draw(st.sampled_from(["equal", "contention", "aloha", "csma", "collision"])),
        },
        "topology": draw(st.sampled_from([{"kind": "complete"}, {"kind": "random", "side": 3}])),
        "changes": [{"round": 25, "availability": draw(availability)}],
        "peer_links": {"loss": draw(st.sampled_from([0, 0.4, 1])), "delay": draw(st.integers(0, 3))},
        "groups": groups,
    }


@pytest.mark.parametrize("rule", IN_GRAPH_GAMES)
@given(data=st.data())
@settings(derandomize=True, deadline=None, max_examples=15)
def test_a_rule_runs_in_any_scenario_and_goes_on_alike_after_pickling(rule, data):
    experiment = experiment_of(data.draw(scenarios(rule)))
    engine = MemoryEngine(experiment)
    list(engine.blocks(until=20))
    (rest,) = pickle.loads(pickle.dumps(engine)).blocks()
    assert np.array_equal(rest.band, whole_run(experiment).band[20:])


@pytest.mark.parametrize("rule", BUILT_IN)
def test_a_rule_and_each_of_its_parameters_is_described(rule):
    rule_class = find_rule(rule, Path.cwd())
    assert rule_class.__doc__.partition("\n")[0].endswith(".")
    assert all(field.description for field in rule_class.Parameters.model_fields.values())
