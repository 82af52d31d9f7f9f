"""One seed gives one result: on every engine, in both environments, and for a rule under either of two labels."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import bandshare
from bandshare.compiler.check import cells_of
from bandshare.scenarios import open_scenario
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.in_memory.engine import MemoryEngine
from bandshare_experiment.in_memory.side_by_side import InterpretedEngine, joined_medium
from tests.laws.case import ANTI_COORDINATION, CENTRAL_RULES, GRAPH_GAMES, MODELS, OWN_MODEL, RADIO_MODELS
from tests.laws.checks import assert_row_is_the_run
from tests.laws.drawing.groups import PRICES, RESTLESS, SURVEYING
from tests.laws.law import law, show
from tests.laws.playing import ABSENT, play, written
from tests.laws.strategy import cases, changing_cases, still_cases
from tests.laws.variants import with_rule, without_rules

SEEDS = 2
WORLDS = {"still": still_cases, "changing": changing_cases}

still_and_changing = pytest.mark.parametrize("worlds", WORLDS)


def on_each_seed(case, seeds=SEEDS):
    return [play(case.changed({"seed": case.get("seed") + seed})) for seed in range(seeds)]


@pytest.mark.filterwarnings("ignore:.*too large")
@pytest.mark.parametrize("compiled", [False, True], ids=["interpreted", "compiled"])
@still_and_changing
@law(examples=2)
@given(data=st.data())
def test_a_sweep_plays_each_seed_as_a_run_does(compiled, worlds, data):
    """It plays the seeds side by side, but for the first of an interpreted sweep."""
    seeds = SEEDS if compiled else 1 + SEEDS
    case = data.draw(WORLDS[worlds]()).changed()
    if compiled and case.model != ANTI_COORDINATION:
        case = without_rules(case, SURVEYING)  # their formulas for the other models are interpreted
    if compiled:
        for user in case.users:
            user.group.pop("period", None)  # clocks are always interpreted
            user.group.pop("phase", None)
    show(case)
    with written(case) as path:
        sweep = bandshare.sweep(path, seeds, out=path.with_name("sweep"), workers=1, compiled=compiled, progress=False)
        rows = sweep.runs.sort_values("seed").to_dict("records")
        (way,) = sweep.summary["played"]
    assume("too large" not in (way["reason"] or ""))  # several long rules are, when they play together
    assert way["compiled"] == (SEEDS if compiled else 0), way["reason"]
    for row, played in zip(rows, on_each_seed(case, seeds), strict=True):
        assert_row_is_the_run(row, played)


@law(examples=10)
@given(still_cases())
def test_interpreted_runs_side_by_side_have_every_cell_of_lone_runs(case):
    """Of the changing cases, too few can be joined to draw them here."""
    show(case)
    with written(case) as path:
        experiment = Experiment.build(open_scenario(path))
    seeds = range(case.get("seed"), case.get("seed") + 3)
    runs = [experiment.with_seed(seed) for seed in seeds]
    medium = joined_medium(runs)
    assume(medium)
    together = [list(map(cells_of, blocks)) for blocks in InterpretedEngine(runs, medium).blocks()]
    alone = [map(cells_of, MemoryEngine(experiment.with_seed(seed)).blocks()) for seed in seeds]
    assert together == list(map(list, zip(*alone, strict=True)))


@still_and_changing
@law(examples=2)
@given(data=st.data())
def test_processes_play_as_memory_does(worlds, data):
    case = data.draw(WORLDS[worlds]())
    show(case)
    assert_row_is_the_run(play(case, on="processes").summary, play(case))


@law(examples=3)
@given(cases([OWN_MODEL, *RADIO_MODELS, *GRAPH_GAMES]))
def test_twin_contenders_get_equal_results(case):
    """Each inherits the first group's clock, demand and controls, so both also equal the scenario itself."""
    case = with_rule(case, 0, RESTLESS)
    show(case)
    with written(case) as path:
        twins = [f"{path.parent / RESTLESS}", f"{path.parent / RESTLESS}Twin"]
        comparison = bandshare.compare(path, twins, runs=2, out=path.with_name("twins"), workers=1, progress=False)
        rows = comparison.runs.query(f"seed == {case.get('seed')}").to_dict("records")
    played = play(case)
    assert len(rows) == len(twins)
    for row in rows:
        assert_row_is_the_run(row, played)


def with_a_learner(case):
    """The case, with user 0 limited to what an environment's action can say; and the same with a learner for it."""
    is_beyond_its_actions = case.users[0].group["rule"] in (*CENTRAL_RULES, *SURVEYING, PRICES, "aloha")
    case = with_rule(case, 0, "random") if is_beyond_its_actions else case.changed()
    group = case.users[0].group
    for key in ("period", "phase", "second_bands"):
        group.pop(key, None)
    if isinstance(group.get("power_dbm"), dict):  # of a range, an action has only the levels
        group["power_dbm"] = group.get("powers", [5, 20])
    case.users[0].group = group | {"sensing": False}  # a group of its own, even if user 1 is like it
    learning = with_rule(case, 0, "external")
    if "announce" in group:
        learning.users[0].group["announce"] = group["announce"]
    return case, learning


def recorded_action(played, round_, controls):
    """What the first group's user did, as a member of the action space."""
    user = played.first_user
    band = played.columns["band"][round_, user]
    if all(len(values) == 1 for values in controls.values()):
        return max(band, 0)
    if band == ABSENT:
        return [0] * (1 + len(controls))
    return [band, *(list(values).index(played.columns[name][round_, user]) for name, values in controls.items())]


def recorded_rewards(played):
    """By round, for those in which the first group's user was on the air."""
    user = played.first_user
    rewards = played.columns.get("net_throughput", played.throughput)[:, user]
    return {round_: rewards[round_] for round_ in np.flatnonzero(played.columns["band"][:, user] != ABSENT).tolist()}


def parallel_rewards(env, played):
    rewards = {}
    _, infos = env.reset(seed=played.summary["seed"])
    while env.agents:
        round_ = infos["learner_0"]["round"]
        action = recorded_action(played, round_, env.controls["learner_0"])
        _, earned, _, _, infos = env.step({"learner_0": action})
        rewards[round_] = earned["learner_0"]
    return rewards


def vector_rewards(envs, runs, controls):
    """Those of each copy's first episode."""
    rewards = [{} for _ in runs]
    _, infos = envs.reset(seed=runs[0].summary["seed"])
    playing = np.ones(len(runs), bool)
    while playing.any():
        rounds = np.where(playing, infos["round"], 0).tolist()
        acting = playing & infos["on_air"]
        actions = [recorded_action(played, round_, controls) for played, round_ in zip(runs, rounds, strict=True)]
        _, earned, terminated, truncated, infos = envs.step(np.array(actions))
        for copy in np.flatnonzero(acting):
            rewards[copy][rounds[copy]] = earned[copy]
        playing &= ~(terminated | truncated)
    return rewards


@pytest.mark.parametrize("model", [*MODELS, "changing"])
@law(examples=3)
@given(data=st.data())
def test_the_environments_reward_a_learner_as_a_run_pays_its_rule(model, data):
    """The vector environment plays its copies side by side."""
    case, learning = with_a_learner(data.draw(changing_cases() if model == "changing" else cases([model])))
    show(case)
    runs = on_each_seed(case)
    wanted = [recorded_rewards(played) for played in runs]
    with written(learning) as path:
        env = bandshare.parallel_env(path)
        assert [parallel_rewards(env, played) for played in runs] == wanted
        envs = bandshare.vector_env(path, copies=SEEDS)
        assert vector_rewards(envs, runs, env.controls["learner_0"]) == wanted
