"""Silence in the graph games. The reference is the same game with the silent users off the air."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import bandshare
from bandshare.theory.judging.observer import Observer
from bandshare.theory.judging.yardsticks import potential_of
from bandshare_channel.actions import Actions
from bandshare_channel.block import Block
from bandshare_channel.planning.objectives import OBJECTIVES
from bandshare_channel.planning.optimum import optimum_of
from bandshare_channel.world.graph import Graph
from bandshare_protocol.errors import InputError
from tests.playing import assert_same_rounds, experiment_of, plainly_played, whole_run

FREE = np.array([0.9, 0.4])
EDGES = np.array([[0, 1], [1, 2], [2, 3], [0, 2]])
LOCAL = {"by_user": [[0.9, 0.4], [0.5, 0.0], [0.9, 0.3], [0.2, 0.4]]}
GAMES = {
    "one cell": ({"mac": "collision"}, None, None),
    "csma": ({"mac": "csma"}, None, None),
    "graph": ({}, Graph(4, EDGES), None),
    "local": ({"mac": "collision"}, Graph(4, EDGES), LOCAL),
    "links": ({"model": "anti-coordination"}, Graph(4, EDGES), None),
    "negative": ({"model": "anti-coordination"}, Graph(4, EDGES, np.array([1.0, -2, -3, -1])), None),
}
WHO = {"all": (True, True), "some": (False, True), "held": ([1], True)}
SOMETIMES = """
from bandshare import Action, Rule

class Sometimes(Rule):
    needs_silence = True
    needs = ("free", "collided", "load")

    def choose(self, seen):
        return Action(self.rng.randrange(self.bands), silent=int(self.rng.random() < 0.6))
"""


def network_of(game, who):
    payoff, graph, spectrum = GAMES[game]
    groups = [{"rule": "random", "count": count, "silent": each} for count, each in zip((3, 1), WHO[who], strict=True)]
    groups = groups[::-1] if who == "some" else [groups[0] | {"count": 1}, groups[1] | {"count": 3}]
    scenario = {"spectrum": spectrum or {"availability": FREE}, "payoff": payoff, "groups": groups}
    network = experiment_of(scenario).network
    return replace(network, graph=graph) if graph else network


def all_plans(network):
    """Each with its payoffs in the game without silence. −1 stands for silent."""
    plain = replace(network, controls={}).game
    options = [network.options("silent", user) for user in range(4)]
    moves = [([0, 1] if 0 in each else []) + ([-1] if 1 in each else []) for each in options]
    return {plan: plain.expected(FREE, Actions(np.array(plan))) for plan in product(*moves)}


def as_actions(plans):
    plans = np.array(plans)
    return Actions(np.maximum(plans, 0), None, {"silent": 1.0 * (plans < 0)})


def differ_only_in(user, plan, other):
    return plan[:user] + plan[user + 1 :] == other[:user] + other[user + 1 :]


@pytest.mark.parametrize(("game", "who"), list(product(GAMES, WHO)))
def test_every_plan_is_judged_as_with_the_silent_users_off_the_air(game, who):
    network = network_of(game, who)
    paid = all_plans(network)
    actions = as_actions(list(paid))
    for at, payoffs in enumerate(paid.values()):
        assert network.game.expected(FREE, actions[at]) == pytest.approx(payoffs)
    judged = Observer(network).judge(Block(0, actions.band, np.zeros(actions.band.shape), **actions.controls))
    plain = Observer(replace(network, controls={})).judge(Block(0, np.array(list(paid)), np.zeros(actions.band.shape)))
    assert judged.welfare == pytest.approx(plain.welfare)
    assert judged.collisions.tolist() == plain.collisions.tolist()

    def is_nash(plan):
        moves = ((user, other) for user in range(4) for other in paid if differ_only_in(user, plan, other))
        return all(paid[other][user] <= paid[plan][user] + 1e-9 for user, other in moves)

    assert judged.nash.tolist() == [is_nash(plan) for plan in paid]
    best = optimum_of(network, FREE, np.ones(4, bool))
    assert best.exact and best.welfare == pytest.approx(max(map(sum, paid.values())))
    plan = tuple(np.where(best.controls["silent"], -1, best.bands).tolist())
    assert paid[plan].sum() == pytest.approx(best.welfare)


@pytest.mark.parametrize("game", ["graph", "links", "csma"])
def test_the_fairest_plan_leaves_out_a_user_who_is_held_silent(game):
    network = network_of(game, "held")
    best = optimum_of(network, FREE, np.ones(4, bool), objective=OBJECTIVES["worst"])
    assert best.value == pytest.approx(max(payoffs[1:].min() for payoffs in all_plans(network).values()))
    assert best.controls["silent"].tolist() == [1, 0, 0, 0]


def test_the_potential_follows_a_user_who_falls_silent_under_congestion_and_is_null_under_anti_coordination():
    network = network_of("csma", "all")
    paid = all_plans(network)
    before, after = (0, 0, 1, -1), (-1, 0, 1, -1)
    change = potential_of(network, FREE, as_actions(before)) - potential_of(network, FREE, as_actions(after))
    assert change == pytest.approx(paid[before][0])
    assert potential_of(network_of("links", "all"), FREE, as_actions(before)) is None


def test_a_large_crowd_under_collisions_has_a_proven_optimum():
    scenario = {"spectrum": {"availability": FREE}, "payoff": {"mac": "collision"}}
    best = bandshare.theory.optimum(scenario | {"groups": [{"rule": "random", "count": 500, "silent": True}]})
    assert best.exact and best.welfare == pytest.approx(1.3) and best.controls["silent"].sum() == 498


@pytest.fixture
def sometimes(tmp_path):
    (tmp_path / "sometimes.py").write_text(SOMETIMES)
    return {"rule": f"{tmp_path}/sometimes.py:Sometimes", "count": 4}


@pytest.mark.parametrize(
    "keys",
    [
        {"payoff": {"mac": "contention"}},
        {"payoff": {"mac": "aloha"}, "topology": {"kind": "lattice"}, "spectrum": {"availability": FREE, "slots": 1}},
        {"payoff": {"mac": "csma"}, "spectrum": {"availability": FREE, "false_alarm": 0.2}},
        {"payoff": {"model": "anti-coordination"}, "topology": {"kind": "lattice"}},
        {"spectrum": LOCAL},
    ],
)
def test_a_silent_user_earns_nothing_and_still_listens(sometimes, keys):
    experiment = experiment_of({"rounds": 400, "spectrum": {"availability": FREE}, "groups": [sometimes]} | keys)
    block = whole_run(experiment)
    silent = block.columns["silent"] == 1
    assert silent.all(axis=1).any() and not block.throughput[silent].any() and not block.collided[silent].any()
    assert block.free[silent].mean() == pytest.approx(block.free[~silent].mean(), abs=0.07)
    welfare = Observer(experiment.network).judge(block).welfare
    assert block.throughput.sum(axis=1).mean() == pytest.approx(welfare.mean(), rel=0.1)
    assert_same_rounds(block, plainly_played(experiment))


def test_only_groups_that_ask_may_stay_silent(sometimes):
    groups = [{"rule": "thompson", "count": 1}, sometimes, {"rule": "thompson", "count": 1, "silent": True}]
    experiment = experiment_of("nine-bands", {"groups": groups})
    assert [rule.controls["silent"] for rule in experiment.rules] == [(0,), (0, 1), (0, 1)]
    assert [experiment.station(user).own_rule.bands for user in (0, 5)] == [9, 10]
    assert not experiment_of("nine-bands").network.controls
    with pytest.raises(InputError, match=r"groups\.0\.silent: .* chooses for itself"):
        experiment_of("nine-bands", {"groups": [sometimes | {"silent": False}]})


def test_engines_folders_and_sweeps_agree(sometimes, tmp_path):
    settings = {"rounds": 30, "groups": [sometimes], "payoff.mac": "contention", "spectrum.false_alarm": 0.1}
    run = bandshare.run("nine-bands", settings=settings, on="memory", out=tmp_path / "run")
    assert 0.4 < run.summary["silent_share"] < 0.8
    assert bandshare.load(tmp_path / "run").metrics.equals(run.metrics)
    assert (
        bandshare.run(tmp_path / "run", on="memory", out=tmp_path / "again").summary["digest"] == run.summary["digest"]
    )
    sweep = bandshare.sweep("nine-bands", settings=settings, runs=3, workers=1, compiled=True, out=tmp_path / "sweep")
    assert sweep.runs.digest[0] == run.summary["digest"]


def test_a_saved_plan_keeps_its_silent_users(tmp_path):
    (tmp_path / "plan.csv").write_text("name,x,y,band,silent\na,0,0,0,0\nb,0.1,0,0,1\n")
    settings = {"topology": {"kind": "file", "path": str(tmp_path / "plan.csv"), "radius": 1}, "rounds": 3}
    settings |= {"groups": [{"rule": "fixed"}], "spectrum.feedback": "expected"}
    run = bandshare.run("nine-bands", settings=settings, on="memory", out=tmp_path / "run")
    assert run.summary["throughput"] == pytest.approx(0.1)
    assert bandshare.load(tmp_path / "run").plan().expected_throughput.tolist() == [0.1, 0]


def test_a_run_gives_the_potential_of_those_who_send(tmp_path):
    groups = [{"rule": "random", "count": 1}, {"rule": "random", "count": 3, "silent": [1]}]
    scenario = {"rounds": 3, "spectrum": {"availability": [0.6]}, "groups": groups}
    assert bandshare.run(scenario, on="memory", out=tmp_path / "run").summary["potential"] == pytest.approx(0.6)
