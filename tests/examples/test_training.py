"""The examples that train with Stable-Baselines3. Only they need PyTorch."""

import subprocess
import sys

import numpy as np
import pytest

import bandshare
from tests import ROOT

EXAMPLES = ROOT / "examples" / "training"


def results_of(example, folder):
    """Its run as processes, and its comparison's runs by contender."""
    subprocess.run([sys.executable, EXAMPLES / example], cwd=folder, check=True)
    results = {type(each): each for each in map(bandshare.load, (folder / "runs").iterdir())}
    run, runs = results[bandshare.Run], results[bandshare.Comparison].runs
    assert runs.query("contender == 'policy' and seed == 1000")["digest"].tolist() == [run.summary["digest"]]
    return runs.groupby("contender", observed=True)


@pytest.mark.parametrize("example", ["hopping.py", "v2x.py"])
def test_an_example_is_short(example):
    assert len((EXAMPLES / example).read_text().splitlines()) <= 30


@pytest.mark.training
@pytest.mark.timeout(900)
def test_a_policy_learns_to_follow_the_free_band(tmp_path):
    assert results_of("hopping.py", tmp_path)["throughput"].mean()["policy"] > 0.85


@pytest.mark.training
@pytest.mark.timeout(900)
def test_vehicles_that_share_a_policy_beat_random_actions(tmp_path):
    delivered = results_of("v2x.py", tmp_path)["delivered"].mean()
    assert delivered["policy"] > delivered["random"] + 0.1


@pytest.mark.training
def test_stable_baselines_gets_each_episode_whole_and_the_next_at_once():
    settings = {"rounds": 40, "groups.0.count": 2, "topology.side": 1, "stop.beta": 0}
    task = {"observe": ["band", "throughput", "round"], "history": 2, "copies": 3, "flat": True}
    envs = bandshare.vector_env("graphical", settings, **task).for_stable_baselines()
    envs.seed(5)
    first = envs.reset()
    assert np.array_equal(first, bandshare.vector_env("graphical", settings, **task).reset(seed=5)[0])
    rng = np.random.default_rng(0)
    partial_ends = 0
    for _ in range(200):
        observations, _, ended, infos = envs.step(rng.integers(envs.action_space.n, size=envs.num_envs))
        partial_ends += 0 < ended.sum() < len(ended)
        assert np.array_equal(observations[ended], first[ended]) and observations[~ended].any(axis=1).all()
        assert [bool(info) and info["terminal_observation"].any() for info in infos] == ended.tolist()
    assert partial_ends
