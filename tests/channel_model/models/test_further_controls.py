"""One entry gives a built-in radio model a further control, and all general code then ranges over it."""

import sys
from itertools import product

import numpy as np
import pytest

import bandshare
from bandshare.theory.games.nash import nash_rounds
from bandshare_channel import models
from bandshare_channel.actions import Actions
from bandshare_channel.game.equilibrium import is_nash
from bandshare_channel.planning import link_search
from bandshare_channel.planning.objectives import OBJECTIVES, SUM
from bandshare_channel.planning.optimum import optimum_of
from bandshare_channel.planning.search import can_try_all
from tests.channel_model.models import further_controls
from tests.playing import digest_of, experiment_of, whole_run

FREE = np.ones(2)
SPEEDS = [1, 2]
POWERS = [20, 8]
MOVES = np.array(list(product(range(2), POWERS, SPEEDS)))


@pytest.fixture(params=["FastWifi", "FastSinr"])
def model(request, monkeypatch):
    """Its name, as a built-in model."""
    monkeypatch.setitem(sys.modules, f"{models.__name__}.further_controls", further_controls)
    monkeypatch.setitem(models.BUILT_IN, request.param, f"further_controls.{request.param}")
    return request.param


def scenario(model, users, seed=1, **group):
    return {
        "seed": seed,
        "rounds": 60,
        "spectrum": {"bands": [[2402e6, 2422e6], [2412e6, 2432e6]]},
        "payoff": {"model": model},
        "topology": {"kind": "random", "side": 90, "link_distance": [4, 35]},
        "groups": [{"count": users, "rule": "random", "power_dbm": POWERS, "silent": False} | group],
    }


def every_plan(network):
    """The actions of all plans, and their payoffs with an axis for each user's move."""
    users = network.graph.size
    band, power, speed = MOVES[np.indices([len(MOVES)] * users).reshape(users, -1)].T.astype(float)
    plans = Actions(band.astype(int), None, {"power_dbm": power, "silent": 0 * power, "speed": speed})
    payoffs = network.game.expected_in_rounds(np.tile(FREE, (len(band), 1)), plans)
    return plans, payoffs.reshape(*[len(MOVES)] * users, users)


@pytest.mark.parametrize("users", [3, 5])
def test_the_nash_check_agrees_with_brute_force(model, users):
    network = experiment_of(scenario(model, users, seed=4 if model == "FastWifi" else 2, speed=SPEEDS)).network
    plans, payoffs = every_plan(network)
    best = np.stack([payoffs[..., user].max(user, keepdims=True) + 0 * payoffs[..., user] for user in range(users)], -1)
    at_this_speed = payoffs.reshape(*[4, 2] * users, users)
    content_at_this_speed = [
        at_this_speed[..., user] >= at_this_speed[..., user].max(2 * user, keepdims=True) for user in range(users)
    ]
    payoffs, best = payoffs.reshape(-1, users), best.reshape(-1, users)
    nash = (payoffs >= best).all(axis=1)
    only_the_speed_gains = np.all(content_at_this_speed, axis=0).ravel() & ~nash
    assert nash.any() and only_the_speed_gains.any()

    asked = np.concatenate([np.flatnonzero(nash)[:20], np.flatnonzero(only_the_speed_gains)[:20], np.arange(20) * 23])
    verdicts = nash_rounds(network.game, np.tile(FREE, (len(asked), 1)), plans[asked], payoffs[asked])
    assert verdicts.tolist() == nash[asked].tolist()
    for plan in asked[::4]:
        assert is_nash(network.game, FREE, plans[plan], payoffs[plan]) == nash[plan]
        assert network.game.alternatives(FREE, plans[plan]).max(axis=1) == pytest.approx(best[plan], rel=1e-5)


@pytest.mark.parametrize(("users", "seed"), [(2, 1), (5, 1)])
def test_each_objectives_optimum_is_that_of_brute_force(model, users, seed):
    network = experiment_of(scenario(model, users, seed, speed=SPEEDS)).network
    plans, payoffs = every_plan(network)
    payoffs = payoffs.reshape(-1, users)
    everyone = np.ones(users, bool)
    is_small = can_try_all(network.game, everyone, 1)
    assert is_small == (users == 2)
    assert (payoffs.max(axis=0) <= network.game.model.max_throughput() * (1 + 1e-6)).all()

    at_the_usual_speed = (plans.controls["speed"] == 1).all(axis=1)
    assert payoffs[at_the_usual_speed].sum(axis=1).max() < 0.99 * payoffs.sum(axis=1).max()
    for objective in OBJECTIVES.values():
        truth = objective.value(payoffs, everyone).max()
        found = optimum_of(network, FREE, everyone, 1 if objective is SUM else 0.3, objective)
        assert found.value == pytest.approx(truth, rel=1e-5), objective.name
        assert found.bound >= truth * (1 - 1e-6)
        assert found.exact or not is_small


def test_the_search_sets_it_for_users_whom_polishing_does_not_reach(model, monkeypatch):
    monkeypatch.setattr(link_search, "POLISHED_PAIRS", 0)
    table = scenario(model, 20, speed=SPEEDS) | {"topology": {"kind": "random", "side": 2000, "link_distance": 2}}
    found = optimum_of(experiment_of(table).network, FREE, np.ones(20, bool), effort=0.1)
    assert (found.controls["speed"] == 2).all()


def test_learners_environments_the_record_and_the_plan_range_over_it(model, tmp_path):
    table = scenario(model, 2, speed=SPEEDS)
    assert experiment_of(table).station(0).own_rule.bands == len(MOVES)
    env = bandshare.parallel_env(table)
    env.reset()
    seen, rewards, *_ = env.step(dict.fromkeys(env.agents, (0, 0, 0, 1)))
    assert env.action_space("learner_0").nvec.tolist() == [2, 2, 1, 2]
    assert seen["learner_0"]["throughput"] == pytest.approx([rewards["learner_0"]])

    run = bandshare.load(bandshare.run(table, on="memory", out=tmp_path / "run", progress=False).folder)
    assert set(run.rounds["speed"]) == {1, 2}
    assert [value for value, _ in run.summary["controls"]["speed"]] == SPEEDS
    best = run.plan("best")
    assert best["speed"].max() == 2 and best["expected_mbps"].sum() == pytest.approx(run.summary["optimum"])


def test_an_optional_control_that_nobody_names_changes_no_run(model):
    plain = model.removeprefix("Fast").lower()
    assert "speed" not in whole_run(experiment_of(scenario(model, 3))).columns
    assert digest_of(experiment_of(scenario(model, 3))) == digest_of(experiment_of(scenario(plain, 3)))


@pytest.mark.parametrize("objective", OBJECTIVES.values(), ids=OBJECTIVES)
def test_its_levels_bound_nothing_if_it_is_a_range(model, objective):
    network = experiment_of(scenario(model, 1, speed={"low": 1, "high": 4, "levels": 2})).network
    found = optimum_of(network, FREE, np.ones(1, bool), objective=objective)
    assert not found.exact and found.bound is None
