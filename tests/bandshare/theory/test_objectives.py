"""Proportional fairness and the worst user: their optimum, and the figures that follow it."""

import json
from itertools import product
from random import Random
from statistics import geometric_mean

import networkx as nx
import numpy as np
import pytest

import bandshare
from bandshare import theory
from bandshare.theory.judging import yardsticks
from bandshare_channel.actions import Actions
from bandshare_channel.planning.fairness import optimum as fair_search
from bandshare_protocol.errors import InputError
from tests.playing import experiment_of

FAIR = ("proportional", "worst")
OWN_MODEL = """
import numpy as np
from bandshare import Model
from bandshare_channel.actions import Actions

class Toll(Model):
    def expected(self, availability, actions):
        crowds = (actions.band[:, None] == actions.band).sum(axis=1)
        return availability[actions.band] / crowds - TOLL

    def optimum(self, availability, on_air):
        return Actions(np.array([0, 1, 1]))
"""


def by_formula(objective, payoffs):
    if objective == "worst":
        return min(payoffs)
    return geometric_mean(payoffs) if min(payoffs) > 0 else 0.0


def by_brute_force(objective, scenario):
    """Whoever earns nothing under every plan is left out."""
    network = experiment_of(scenario).network
    game, availability = network.game, network.schedule.availability(0, 1)[0]
    moves = [
        list(
            product(
                range(network.world.bands) if counted else [network.fixed[user]], game.model.network.settings_of(user)
            )
        )
        for user, counted in enumerate(network.counted)
    ]
    payoffs = []
    for plan in product(*moves):
        controls = {name: np.array([own[name] for _, own in plan]) for name in network.controls}
        payoffs.append(game.expected(availability, Actions(np.array([band for band, _ in plan]), None, controls)))
    judged = network.counted & (np.max(payoffs, axis=0) > 0)
    return max(by_formula(objective, each[judged].tolist()) for each in payoffs) if judged.any() else 0.0


def random_world(seed):
    rng = Random(seed)
    model = ("congestion", "anti-coordination", "congestion", "anti-coordination", "sinr", "wifi")[seed % 6]
    if model in ("sinr", "wifi"):
        return {
            "seed": seed,
            "spectrum": {"bands": [[2402e6, 2422e6], [2412e6, 2432e6]]},
            "payoff": {"model": model},
            "topology": {"kind": "random", "side": 50, "link_distance": [3, 20]},
            "groups": [{"count": 3, "rule": "random", "power_dbm": [5, 20]}],
        }
    users, bands = rng.randint(3, 5), rng.randint(2, 3)
    world = {
        "seed": seed,
        "spectrum": {"availability": [rng.randint(1, 10) / 10 for _ in range(bands)]},
        "payoff": {"model": model},
        "groups": [{"count": users, "rule": "random"}],
    }
    if model == "congestion":
        world["payoff"]["mac"] = rng.choice(["equal", "aloha", "csma", "collision"])
        world["spectrum"]["false_alarm"] = rng.choice([0, 0.2])
    if rng.random() < 0.6:
        world["topology"] = {"kind": "random", "side": 100, "radius": 55}
    if rng.random() < 0.3:
        del world["spectrum"]["availability"]
        world["spectrum"]["by_user"] = [[rng.choice([0.3, 0.7, 1]) for _ in range(bands)] for _ in range(users)]
    elif rng.random() < 0.3:
        world["groups"].append({"count": 1, "rule": "fixed", "band": 0})
    return world


def played(folder, scenario, objective, **settings):
    settings = {"metrics.objective": objective, **settings}
    return bandshare.run(scenario, on="memory", settings=settings, out=folder / objective, progress=False)


def cell(users, availability, mac="equal", **spectrum):
    return {
        "rounds": 40,
        "spectrum": {"availability": availability, **spectrum},
        "payoff": {"mac": mac},
        "groups": [{"count": users, "rule": "random"}],
    }


@pytest.mark.parametrize("objective", FAIR)
def test_the_optimum_is_that_of_brute_force_with_or_without_a_proof(objective, monkeypatch):
    for seed in range(12):
        world = random_world(seed)
        best = by_brute_force(objective, world)
        found = theory.optimum(world, objective=objective)
        assert found.exact and found.value == pytest.approx(best, rel=1e-6), world
        with monkeypatch.context() as patch:
            patch.setattr(fair_search, "few_enough", lambda *_: False)
            patch.setattr(fair_search._Search, "_solved", lambda *_: None)
            searched = theory.optimum(world, objective=objective, effort=0.02)
        assert searched.value == pytest.approx(best, rel=1e-6), world
        assert searched.bound >= best * (1 - 1e-6), world


@pytest.mark.parametrize("objective", FAIR)
def test_weights_count_and_an_isolated_user_does_not(objective):
    graph = nx.cycle_graph(5)
    nx.set_edge_attributes(graph, dict(zip(graph.edges, (1, 0.2, 3, 0.5, 2), strict=True)), "weight")
    graph.add_node(5)
    values = {"availability": [0.3, 0.9], "model": "anti-coordination"}
    best = max(by_formula(objective, theory.payoffs(graph, plan, **values)[:5]) for plan in product((0, 1), repeat=6))
    found = theory.optimum(graph, objective=objective, **values)
    assert found.value == pytest.approx(best) and best > 0
    assert found.welfare == pytest.approx(theory.payoffs(graph, found.bands, **values).sum())
    assert theory.gap(graph, found.bands, objective=objective, **values) == 0


def test_a_large_cell_is_shared_in_proportion_to_availability():
    found = theory.optimum(6000, availability=[0.2, 0.4, 0.6], objective="proportional")
    assert found.exact and np.bincount(found.bands).tolist() == [1000, 2000, 3000]


def test_the_fair_plans_of_an_office_starve_nobody():
    network = experiment_of("office").network
    least = {}
    for objective in ("sum", *FAIR):
        found = theory.optimum("office", objective=objective, effort=0.3)
        payoffs = network.game.expected(np.ones(11), Actions(found.bands, None, found.controls))
        least[objective] = payoffs.min() / payoffs.mean()
    assert least["sum"] < 0.1 < least["proportional"] <= least["worst"]


@pytest.mark.parametrize("objective", FAIR)
def test_a_runs_figures_follow_the_objective(tmp_path, objective):
    world = cell(4, [0.3, 0.9], feedback="expected")
    run = played(tmp_path, world, objective)
    got = run.rounds.pivot(index="round", columns="user", values="throughput").to_numpy()
    values = np.array([by_formula(objective, each) for each in got])
    summary = run.summary
    assert summary["optimum"] == pytest.approx(0.3)
    assert summary["welfare"] == pytest.approx(got[-1].sum())
    assert summary["gap"] == pytest.approx(1 - values[-1] / 0.3)
    assert summary["system_regret"] == pytest.approx((0.3 - values).sum())
    assert summary["second_half_objective_of_means"] == pytest.approx(by_formula(objective, got[20:].mean(axis=0)))
    reopened = bandshare.load(run.folder)
    assert reopened.metrics["objective_value"].to_numpy() == pytest.approx(values)
    assert reopened.metrics["system_regret"].to_numpy() == pytest.approx((0.3 - values).cumsum())
    assert sorted(reopened.plan("best")["band"]) == [0, 1, 1, 1]
    label = {"proportional": "Proportional-fair", "worst": "Worst-user"}[objective]
    assert f"{label} system regret" in repr(run)
    assert f"{label} optimum" in (run.folder / "report.html").read_text()


def test_under_bursts_each_round_has_the_optimum_of_its_free_bands(tmp_path):
    metrics = played(tmp_path, cell(2, [0.5, 0.5], burst=[5, 5], slots=1), "worst").metrics
    assert set(metrics["optimum"]) == {0, 0.5, 1}
    assert (metrics["objective_value"] <= metrics["optimum"]).all()


def test_where_every_plan_leaves_somebody_out_the_figures_are_null_with_the_reason(tmp_path):
    world = cell(3, [1, 1], "collision")
    run = played(tmp_path, world, "proportional")
    assert [run.summary[name] for name in ("gap", "price_of_anarchy", "system_regret")] == [None] * 3
    assert "every user something" in run.summary["no_system_regret"]
    assert run.summary["second_half_objective_of_means"] > 0
    with pytest.raises(InputError, match="every user something"):
        run.plan("best")
    with pytest.raises(InputError, match="every user something"):
        theory.gap(world, [0, 0, 0], objective="worst")


@pytest.mark.parametrize(("toll", "optimum"), [(0, 0.3), (1, -0.7)])
def test_a_models_own_optimum_is_not_used_and_its_payoffs_may_be_negative(tmp_path, toll, optimum):
    (tmp_path / "toll.py").write_text(OWN_MODEL.replace("TOLL", str(toll)))
    world = cell(3, [0.9, 0.3]) | {"payoff": {"model": f"{tmp_path / 'toll.py'}:Toll"}}
    run = played(tmp_path, world, "worst")
    assert run.summary["optimum"] == pytest.approx(optimum)
    assert run.summary["system_regret"] > 0
    assert (run.summary["gap"] is None) == (optimum < 0)
    assert bandshare.load(run.folder).metrics["objective_value"].max() == pytest.approx(optimum)


def test_the_default_objective_leaves_no_trace_in_a_folder(tmp_path):
    run = played(tmp_path, cell(3, [0.5, 1]), "sum")
    assert "objective" not in (run.folder / "scenario.toml").read_text()
    assert not {"objective", "controls"} & json.loads((run.folder / "summary.json").read_text()).keys()
    assert run.summary["objective_value"] is run.summary["mean_power_dbm"] is None


def compared(folder, world, objective):
    settings = {"metrics.objective": objective}
    return bandshare.compare(world, "lastra,random", 8, settings=settings, out=folder, workers=1, progress=False)


def test_a_verdict_goes_by_the_objective(tmp_path):
    result = compared(tmp_path / "out", cell(4, [0.3, 0.9], feedback="expected") | {"rounds": 200}, "worst")
    assert "lastra has higher worst user's payoff over rounds 100 to 199 than random" in result.headline
    runs = result.runs
    assert runs["gap"].to_numpy() == pytest.approx(1 - runs["objective_value"].to_numpy() / 0.3)


def test_a_verdict_lets_users_take_turns_where_no_plan_serves_all(tmp_path):
    result = compared(tmp_path / "out", cell(3, [1, 1], "collision"), "worst")
    assert result.runs["second_half_objective_value"].isna().all()
    assert "worst user's payoff (from each user's mean over rounds 20 to 39)" in result.headline.lower()


def test_a_round_that_beats_the_search_becomes_the_optimum_and_the_best_plan(tmp_path, monkeypatch):
    monkeypatch.setattr(fair_search._Search, "optimum", lambda search: search._result(search.start, exact=False))
    monkeypatch.setattr(yardsticks, "_answers", {})
    world = cell(6, [0.5, 0.9]) | {"topology": {"kind": "random", "side": 100, "radius": 50}}
    run = played(tmp_path, world, "proportional")
    best = run.metrics["objective_value"].max()
    assert run.summary["optimum"] == pytest.approx(best)
    assert run.summary["system_regret"] == pytest.approx((best - run.metrics["objective_value"]).sum())
    assert geometric_mean(run.plan("best")["expected_throughput"]) == pytest.approx(best, rel=1e-4)
