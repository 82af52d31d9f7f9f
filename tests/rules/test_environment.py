import subprocess
import sys

import numpy as np
import pytest
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test
from pettingzoo.utils import parallel_to_aec

import bandshare
from tests.playing import experiment_of, whole_run

SMALL = {"rounds": 30, "groups.0.count": 12, "topology.side": 3}
COMING_AND_GOING = SMALL | {
    "groups.1": {"rule": "external", "count": 2, "join": 3, "leave": 8, "announce": "change", "at_degree": 3},
    "groups.2": {"rule": "external", "count": 2, "join": 12, "sensing": True},
    "groups.3": {"rule": "external", "count": 1, "join": 15, "leave": 20},
    "peer_links": {"loss": 0.2, "delay": 1},
}
CASES = {
    "all learn": ("network2", {"rounds": 30}),
    "all talk": ("graphical", SMALL),
    "coming and going": ("graphical", COMING_AND_GOING),
    "stop rule": ("graphical", SMALL | {"stop.beta": 100}),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_pettingzoos_api_and_seed_tests_pass(case):
    parallel_api_test(bandshare.parallel_env(*case))
    parallel_seed_test(lambda: bandshare.parallel_env(*case))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_it_converts_to_a_turn_based_environment():
    api_test(parallel_to_aec(bandshare.parallel_env("network2", {"rounds": 10})))


@pytest.mark.parametrize("delay", [0, 2])
def test_learners_who_act_as_a_rule_did_get_its_run_among_neighbours_who_hear_them(delay):
    common = SMALL | {"seed": 5, "spectrum.feedback": "measured", "peer_links": {"loss": 0.2, "delay": delay}}
    group = {"count": 4, "announce": "change", "join": 2, "leave": 25}
    run = whole_run(experiment_of("graphical", common | {"groups.1": group | {"rule": "exponential"}}))
    env = bandshare.parallel_env("graphical", common | {"groups.1": group | {"rule": "external"}})
    env.reset()
    for round_ in range(2, 25):
        seen, rewards, terminated, truncated, _ = env.step(dict(zip(env.agents, run.band[round_, 12:], strict=True)))
        assert list(rewards.values()) == run.throughput[round_, 12:].tolist()
        assert all(env.observation_space(agent).contains(seen[agent]) for agent in seen)
    assert all(terminated.values()) and not any(truncated.values()) and not env.agents


@pytest.mark.parametrize(
    ("settings", "first", "second"),
    [
        ({}, [0, 0], [0, 0]),
        ({"groups.0.sensing": True}, [0, 2], [2, 0]),
        ({"groups.0.announce": "change"}, [0, 2], [2, 0]),
        ({"groups.0.announce": "change", "peer_links.delay": 1}, [0, 0], [0, 2]),
        ({"groups.0.announce": "change", "peer_links.loss": 1}, [0, 0], [0, 0]),
    ],
    ids=["silent", "sensing", "talking", "late", "lost"],
)
def test_a_learner_sees_its_neighbours_only_as_the_scenario_allows(settings, first, second):
    env = bandshare.parallel_env("network2", {"groups.0": {"rule": "external", "count": 3}} | settings)
    env.reset()
    for bands, expected in (([0, 1, 1], first), ([1, 0, 0], second)):
        seen = env.step(dict(zip(env.agents, bands, strict=True)))[0]["learner_0"]
        assert seen["neighbours"].tolist() == expected
        assert seen["band"].tolist() == np.eye(2)[bands[0]].tolist()


def test_the_reward_is_net_of_prices_and_the_last_round_truncates():
    settings = {"rounds": 2, "groups.0.count": 1, "spectrum.feedback": "expected", "prices.switch": 2500}
    env = bandshare.parallel_env("network2", settings)
    env.reset()
    env.step({"learner_0": 0})
    seen, rewards, terminated, truncated, _ = env.step({"learner_0": 1})
    assert (rewards["learner_0"], seen["learner_0"]["throughput"][0]) == pytest.approx((0.6, 0.8))
    assert (terminated, truncated) == ({"learner_0": False}, {"learner_0": True})


def test_each_episode_differs_unless_it_is_seeded():
    env = bandshare.parallel_env("network2")

    def first_rewards(seed=None):
        env.reset(seed)
        return env.step({agent: index % 2 for index, agent in enumerate(env.agents)})[1]

    assert first_rewards(3) != first_rewards() != first_rewards()
    assert first_rewards(3) == first_rewards(3)


@pytest.mark.parametrize("action", [2, -1, 0.5, None, "0", 2**70, np.array([0, 1])], ids=repr)
def test_a_bad_action_is_refused_and_the_round_is_not_played(action):
    env = bandshare.parallel_env("network2")
    with pytest.raises(bandshare.InputError, match="reset"):
        env.step({})
    env.reset()
    with pytest.raises(bandshare.InputError, match=r"learner_4.*from 0 to 1"):
        env.step(dict.fromkeys(env.agents, 0) | {"learner_4": action})
    assert env.step(dict.fromkeys(env.agents, 0))[4]["learner_0"] == {"user": "0", "round": 1}


def test_without_the_extra_the_error_says_how_to_install_it():
    code = "import sys; sys.modules['pettingzoo'] = None; import bandshare; bandshare.parallel_env('network1')"
    assert (
        "bandshare[pettingzoo]" in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )
