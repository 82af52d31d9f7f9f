"""The three incumbents, each against one user on a band that is always free."""

from pathlib import Path

import numpy as np
import pytest

import bandshare
from bandshare_protocol.errors import InputError
from tests.playing import experiment_of, metrics_of, whole_run

EXAMPLES = Path(__file__).parents[2] / "examples"
ROUNDS = np.arange(60)
STAYS = {"rule": "fixed", "band": 0}
HOPS = {"rule": f"{EXAMPLES}/incumbents.py:Radar", "dwell": 1}
CASES = {
    "tdma": (STAYS, "Tdma", ROUNDS % 5 < 2),
    "radar": (STAYS, "Radar", ROUNDS % 12 < 4),
    "jammer": (STAYS, "Jammer", ROUNDS > 0),
    "jammer outrun": (HOPS, "Jammer", ROUNDS < 0),
}
"""The user, the incumbent, and the rounds in which they meet."""


def against(user, incumbent):
    groups = [user | {"count": 1}, {"rule": f"{EXAMPLES}/incumbents.py:{incumbent}", "count": 1, "counted": False}]
    return {"rounds": 60, "spectrum": {"bands": "wifi-2.4-1-6-11"}, "groups": groups}


@pytest.mark.parametrize("case", CASES)
def test_in_a_graph_game_the_user_loses_half_of_each_round_in_which_they_meet(case):
    user, incumbent, meet = CASES[case]
    judged = metrics_of(experiment_of(against(user, incumbent)))
    assert judged.welfare.tolist() == judged.throughput.tolist() == np.where(meet, 0.5, 1).tolist()
    assert judged.collisions.tolist() == meet.tolist() and judged.nash.tolist() == (~meet).tolist()


@pytest.mark.parametrize("case", CASES)
def test_under_sinr_the_user_gets_shannons_rate(case, tmp_path):
    user, incumbent, meet = CASES[case]
    (tmp_path / "gains.csv").write_text(",user,other\nuser,-90,-100\nother,-100,-90\n")
    settings = {
        "payoff.model": "sinr",
        "spectrum.bands": [[2400e6, 2410e6], [2420e6, 2430e6], [2440e6, 2450e6]],
        "propagation.noise_dbm": -90,
        "topology": {"kind": "file", "gains": str(tmp_path / "gains.csv")},
    }
    # At 20 dBm, the signal is 100 times the noise, and the incumbent 10 times.
    rates = 10 * np.log2(1 + 100 / np.where(meet, 11, 1))
    judged = metrics_of(experiment_of(against(user, incumbent), settings))
    assert judged.welfare == pytest.approx(rates) and judged.throughput == pytest.approx(rates)
    assert judged.nash.tolist() == (~meet).tolist()


def test_a_run_says_what_it_leaves_out_and_reopens_with_the_same_figures(tmp_path):
    settings = {"rounds": 40, "groups.4": {"rule": "fixed", "count": 2, "band": 5}}
    run = bandshare.run(EXAMPLES / "incumbents.toml", settings=settings, on="memory", out=tmp_path / "a")
    assert run.summary["throughput"] == pytest.approx(run.rounds.query("user < 3").throughput.sum() / 40)
    for name in "optimum", "system_regret", "regret", "settled":
        assert run.summary[name] is None and "not counted" in run.summary["null_reasons"][name]
    opened = bandshare.load(tmp_path / "a")
    assert opened.metrics.equals(run.metrics)
    assert "leave out 2 fixed users and 3 users with counted = false" in repr(opened)
    assert opened.plan().fixed.tolist() == [0] * 6 + [1] * 2
    with pytest.raises(InputError, match="has no best plan"):
        opened.plan("best")


def test_processes_judge_a_moving_world_without_the_incumbents_too(tmp_path):
    moving = {"round_ms": 100, "mobility": {"model": "walk", "speed": 0.1}, "topology": {"kind": "random", "side": 0.5}}
    scenario = against(STAYS, "Radar") | moving | {"rounds": 12}
    scenario["spectrum"]["availability"] = [1, 0.9, 0.5]  # the radar would always gain by moving
    memory, processes = (bandshare.run(scenario, on=on, out=tmp_path / on) for on in ("memory", "processes"))
    assert processes.metrics.nash.tolist() == memory.metrics.nash.tolist() == [False] * 4 + [True] * 8
    assert processes.summary["digest"] == memory.summary["digest"]


def test_a_comparison_keeps_the_incumbents_in_place(tmp_path):
    scenario = against({"rule": "random"}, "Tdma") | {"contenders": [STAYS, STAYS | {"band": 1}]}
    runs = bandshare.compare(scenario, runs=2, workers=1, compiled=True, out=tmp_path / "a").runs
    assert runs.throughput.tolist() == pytest.approx([0.8, 0.8, 1, 1])
    with pytest.raises(InputError, match="this group is not counted"):
        bandshare.compare(scenario | {"groups": scenario["groups"][::-1]}, out=tmp_path / "b")


def test_incumbents_do_not_become_learners():
    assert len(bandshare.parallel_env(EXAMPLES / "incumbents.toml").possible_agents) == 3


def test_a_fixed_group_can_be_counted_and_somebody_must_be():
    groups = [{"rule": "random", "count": 1}, STAYS | {"count": 1, "counted": True}, STAYS | {"count": 1}]
    assert experiment_of("network1", {"groups": groups}).network.counted.tolist() == [True, True, False]
    with pytest.raises(InputError, match="no group is counted"):
        experiment_of("network1", {"groups.0.counted": False})


def test_the_jammer_only_listens_while_nobody_sends():
    scenario = against({"rule": f"{EXAMPLES}/incumbents.py:Tdma"}, "Jammer")
    silent = whole_run(experiment_of(scenario)).columns["silent"]
    assert silent[1:, 1].tolist() == silent[:-1, 0].tolist()


def test_fairness_goes_by_the_users_means_where_the_world_never_stands_still(play):
    run = play(EXAMPLES / "incumbents.toml")
    means = run.rounds.groupby("user")["throughput"].mean()[run.network.counted]
    assert run.summary["jain"] == pytest.approx(means.sum() ** 2 / (len(means) * (means**2).sum()))
    assert "of the users' mean throughputs" in " ".join(repr(run).split())
