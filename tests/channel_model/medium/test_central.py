"""The central baselines in a round: what they know, whom they move, and that every engine plays them alike."""

import pickle

import numpy as np
import pytest

import bandshare
from bandshare_channel.medium.side_by_side import side_by_side
from bandshare_channel.planning import renewal
from bandshare_experiment.in_memory.engine import MemoryEngine
from bandshare_protocol.errors import InputError
from benchmarks.central import central_on_cells
from tests.playing import assert_same_rounds, digest_of, experiment_of, interrupted, plainly_played, whole_run

POWERS = {"power_dbm": {"low": -20, "high": 38}}
RULES = ("wmmse", "central")
OWN_CODE = """
from bandshare import Model
from bandshare_agents.rules.wmmse import Wmmse

class Mine(Wmmse):
    pass

class OnlySteps(Model):
    def step(self, round, availability, actions):
        return availability[actions.band]

class Apart(Model):
    def expected(self, availability, actions):
        return 1.0 * ((actions.band[:, None] == actions.band).sum(axis=1) == 1)
"""


@pytest.fixture(autouse=True)
def among_own_code(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.py").write_text(OWN_CODE)


def in_cells(*groups, rounds=12):
    return {"rounds": rounds, "groups": [{"count": 8} | POWERS | group for group in groups]}


def powers_in(*groups):
    block = whole_run(experiment_of("cells", in_cells(*groups)))
    return np.where(block.columns["silent"], -np.inf, block.columns["power_dbm"])


def in_one_cell(availability, *groups, **keys):
    spectrum = {"availability": availability, "feedback": "expected"}
    return {"rounds": 12, "spectrum": spectrum, "groups": list(groups), **keys}


@pytest.mark.parametrize("rule", RULES)
def test_older_knowledge_gives_the_same_plans_later_and_none_before(rule):
    fresh = powers_in({"rule": rule})
    late = powers_in({"rule": rule, "age": 3})
    assert np.array_equal(late[3:], fresh[:-3])
    assert not np.array_equal(late[3:], fresh[3:])
    assert (late[:3] == 20).all()


def test_a_period_holds_each_plan_until_the_next():
    fresh = powers_in({"rule": "wmmse"})
    held = powers_in({"rule": "wmmse", "period": 5, "phase": 2})
    assert np.array_equal(held, fresh[[0, 0, 2, 2, 2, 2, 2, 7, 7, 7, 7, 7]])


@pytest.mark.parametrize("objective", ["sum", "proportional", "worst"])
@pytest.mark.parametrize("scenario", ["network1", "graphical"])
def test_in_a_still_world_it_plays_the_optimum_of_the_objective(play, scenario, objective):
    settings = {"rounds": 4, "groups": [{"rule": "central", "count": 9}], "metrics.objective": objective}
    summary = play(scenario, settings).summary
    assert summary["gap"] == summary["system_regret"] == summary["switches_per_user"] == 0


def test_a_still_world_is_planned_for_once(monkeypatch):
    plans = []
    plan = renewal.RenewingPlanner.plan
    monkeypatch.setattr(renewal.RenewingPlanner, "plan", lambda *given: plans.append(given) or plan(*given))
    whole_run(experiment_of("d2d", {"rounds": 50, "groups.0": {"rule": "central", "count": 5}}))
    assert len(plans) == 1


def test_it_stays_near_the_full_search_while_the_world_changes():
    share, _, _ = central_on_cells(layouts=2, rounds=21, sampled_every=10)
    assert share > 0.95


def test_groups_of_one_rule_share_a_plan_as_they_come_and_go():
    groups = {"rule": "central", "count": 1, "leave": 8}, {"rule": "central", "count": 1, "join": 4}
    band = whole_run(experiment_of(in_one_cell([0.5, 0.9], *groups))).band
    assert band[3].tolist() == [1, -1]
    assert sorted(band[4]) == [0, 1]
    assert band[8].tolist() == [-1, 1]


@pytest.mark.parametrize("counted", [True, False])
def test_it_knows_only_the_last_choice_of_another_rule_and_never_moves_it(counted):
    hopper = {"rule": "random", "count": 1}
    band = whole_run(
        experiment_of(in_one_cell([0.5, 0.5], {"rule": "central", "count": 1}, hopper | {"counted": counted}))
    ).band
    beside_its_like = whole_run(experiment_of(in_one_cell([0.5, 0.5], hopper, hopper))).band
    assert np.array_equal(band[:, 1], beside_its_like[:, 1])
    assert np.array_equal(band[1:, 0], 1 - band[:-1, 1])


def test_under_a_chain_it_is_the_genie():
    assert (whole_run(experiment_of("hopping", {"rounds": 99, "groups.0.rule": "central"})).throughput == 1).all()


def test_in_a_graph_game_it_silences_those_who_would_only_collide():
    table = in_one_cell([1, 1], {"rule": "central", "count": 5, "silent": True}, payoff={"mac": "collision"})
    assert (whole_run(experiment_of(table)).throughput.sum(axis=1) == 2).all()


def test_it_avoids_a_fixed_user_from_the_first_round():
    groups = {"rule": "central", "count": 1}, {"rule": "fixed", "count": 1, "band": 1}
    assert (whole_run(experiment_of(in_one_cell([0.6, 0.9], *groups))).band == [0, 1]).all()


def test_the_full_search_beside_other_users_has_the_rounds_own_gains(monkeypatch):
    asked = []
    search = renewal.optimum_of
    monkeypatch.setattr(renewal, "optimum_of", lambda network, *rest: asked.append(network) or search(network, *rest))
    engine = MemoryEngine(experiment_of("cells", in_cells({"rule": "central", "count": 3}, {"rule": "random"})))
    list(engine.blocks(until=2))
    assert asked[-1].fixed.tolist() == [-1] * 3 + [0] * 8
    assert np.array_equal(asked[-1].gains.matrix(), engine.medium.game.model.network.gains.matrix())


def test_it_knows_which_band_a_bursty_primary_leaves_free(play):
    table = in_one_cell([0.5, 0.5, 0.5], {"rule": "central", "count": 1}, rounds=60)
    table["spectrum"] |= {"feedback": "measured", "slots": 1, "burst": [4, 4, 4]}
    assert play(table).summary["system_regret"] == 0
    assert play(table, {"groups.0.age": 1}).summary["system_regret"] > 0


def test_it_plans_under_a_users_own_model():
    table = in_one_cell([0.5] * 4, {"rule": "central", "count": 4}, payoff={"model": "own.py:Apart"})
    assert (whole_run(experiment_of(table)).throughput == 1).all()


@pytest.mark.parametrize("rule", RULES)
def test_every_engine_plays_the_same_rounds(rule):
    others = {"rule": "random", "count": 2, "join": 2}, {"rule": rule, "count": 2, "leave": 7}
    settings = in_cells({"rule": rule, "count": 3, "age": 2}, *others, rounds=9)
    experiment = experiment_of("cells", settings)
    assert_same_rounds(whole_run(experiment), plainly_played(experiment))
    engine = MemoryEngine(experiment)
    list(engine.blocks(until=4))
    (rest,) = pickle.loads(pickle.dumps(engine)).blocks()
    assert np.array_equal(rest.throughput, whole_run(experiment).throughput[4:])
    runs = [experiment.with_seed(seed) for seed in (1, 2, 3)]
    assert bool(side_by_side([(run.network, run.roster) for run in runs])) == (rule == "wmmse")
    sweep = bandshare.sweep("cells", 3, settings=settings, out="sweep", compiled=True, workers=1)
    assert sweep.summary["played"][0]["compiled"] == 3
    assert sweep.runs.sort_values("seed")["digest"].tolist() == list(map(digest_of, runs))


def test_processes_play_them_as_memory_does_also_after_a_resume():
    central = {"rule": "wmmse", "count": 2, "age": 2}, {"rule": "central", "count": 2, "period": 2}
    settings = in_cells(*central, {"rule": "fixed", "count": 3, "power_dbm": 38})
    experiment = experiment_of("cells", settings)
    assert bandshare.run("cells", settings=settings, on="processes", out="whole").summary["digest"] == digest_of(
        experiment
    )
    assert bandshare.resume(interrupted(experiment), on="processes").summary["digest"] == digest_of(experiment)


def test_a_search_after_pickling_has_the_same_objective():
    groups = {"rule": "central", "count": 2}, {"rule": "lastra", "count": 1}
    experiment = experiment_of(in_one_cell([0.2, 0], *groups, changes=[{"round": 6, "availability": [0, 0.2]}]))
    engine = MemoryEngine(experiment)
    list(engine.blocks(until=4))
    (rest,) = pickle.loads(pickle.dumps(engine)).blocks()
    assert np.array_equal(rest.band, whole_run(experiment).band[4:])


def test_each_seed_has_its_own_clocks():
    table = in_one_cell([0.5, 0.9], {"rule": "central", "count": 9, "period": 5, "phase": "random"})
    other = experiment_of(table).with_seed(7)
    assert np.array_equal(other.roster.central[0].phases, other.clocks[1])


def test_nobody_plans_for_a_learner_who_replaces_a_central_rule():
    env = bandshare.parallel_env(in_one_cell([0.2, 0.9], {"rule": "central", "count": 1}))
    env.reset(seed=1)
    rewards = env.step(dict.fromkeys(env.agents, 0))[1]
    assert list(rewards.values()) == [pytest.approx(0.2)]


@pytest.mark.parametrize(
    ("scenario", "settings", "message"),
    [
        ("cells", {"groups.0.rule": "own.py:Mine"}, "groups.0.rule: .*Mine extends a central rule"),
        ("network1", {"groups.0": {"rule": "wmmse", "count": 2}}, 'needs a model with gains.*rule = "central"'),
        ("office", {"groups": [{"rule": "wmmse", "count": 2}]}, 'on one band.*rule = "central"'),
        ("cells", {"groups.0.rule": "central", "groups.0.age": 400}, "groups.0.age: no plan would arrive"),
        ("cells", in_cells({"rule": "random"}, {"rule": "wmmse", "counted": False}), "groups.1.counted"),
        ("d2d", {"groups.0.rule": "wmmse", "groups.0.count": 61}, "up to 60 links"),
        (in_one_cell([1], {"rule": "central", "count": 2}), {"radio.frequencies": [2.4e9]}, "real radios"),
        ("d2d", {"groups.0.rule": "central", "groups.0.age": 1, "stop": {"beta": 0}}, "the stop rule"),
        (in_one_cell([1], {"rule": "central", "count": 2}), {"payoff.model": "own.py:OnlySteps"}, "method expected"),
    ],
)
def test_it_is_refused_where_it_cannot_plan(scenario, settings, message, monkeypatch):
    monkeypatch.setattr("bandshare_experiment.scenario.central.MAX_LINKS", 60)
    with pytest.raises(InputError, match=message):
        experiment_of(scenario, settings)
