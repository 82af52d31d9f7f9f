"""What a learner observes, chooses and is rewarded with, as its user asks."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test
from pettingzoo.test.state_test import test_parallel_env as check_state
from pettingzoo.utils import parallel_to_aec

import bandshare
from bandshare import Action
from tests import ROOT

V2X = ROOT / "examples/v2x/v2x.toml"
OFFICE = {"rounds": 8, "groups.0": {"rule": "external", "count": 4, "power_dbm": [20, 5, 12]}, "topology.side": 40}
PAIR = {"rounds": 6, "spectrum": {"availability": [1, 0.5], "feedback": "expected"}}
PAIR["groups"] = [{"rule": "external", "count": 2}]
LEVELS = ["signal_dbm", "sinr_db", "gain_db", "interference_dbm", "neighbour_dbm", "station_dbm", "position_x"]
TASKS = {
    "own outcomes": (V2X, {"rounds": 8}, {"observe": ["payload_left", "power_dbm", "round", "user"], "history": 3}),
    "levels": ("office", OFFICE | {"topology.stations": [1, 3]}, {"observe": LEVELS, "reward": "team"}),
    "a range": ("cells", {"rounds": 8}, {"observe": ["power_dbm", "sinr_db"], "continuous": True}),
    "talk": ("office", OFFICE, {"observe": ["heard", "message", "neighbours"], "messages": 3, "list_length": 2}),
    "unscaled": ("office", OFFICE, {"history": 2, "messages": 2, "reward": lambda throughput: throughput.min()}),
}


class FirstRow(gymnasium.Env):
    """Gymnasium checks only single environments."""

    def __init__(self, envs):
        self.envs = envs
        self.observation_space = envs.single_observation_space
        self.action_space = envs.single_action_space

    def first(self, rows):
        return {name: values[0] for name, values in rows.items()} if isinstance(rows, dict) else rows[0]

    def reset(self, *, seed=None, options=None):
        observations, _ = self.envs.reset(seed=seed, options=options)
        self.np_random = self.envs.np_random
        return self.first(observations), {}

    def step(self, action):
        observations, rewards, terminated, truncated, _ = self.envs.step(np.array([action] * self.envs.num_envs))
        return self.first(observations), rewards[0], bool(terminated[0]), bool(truncated[0]), {}


def stepped(env, *actions):
    return env.step(dict(zip(env.agents, actions, strict=True)))


@pytest.mark.filterwarnings("ignore:.*(Observation|Action space|NumPy array)")  # advice that every dict or list gets
@pytest.mark.parametrize("flat", [False, True])
@pytest.mark.parametrize(("scenario", "settings", "task"), TASKS.values(), ids=TASKS)
def test_the_libraries_own_checks_pass(scenario, settings, task, flat):
    def new():
        return bandshare.parallel_env(scenario, settings, flat=flat, **task)

    parallel_api_test(new(), num_cycles=10)
    parallel_seed_test(new, num_cycles=10)
    api_test(parallel_to_aec(new()), num_cycles=10)
    check_state(new())
    check_env(FirstRow(bandshare.vector_env(scenario, settings, copies=2, flat=flat, **task)), skip_render_check=True)


def test_reset_seeds_np_random():
    envs, env = bandshare.vector_env(PAIR, copies=2), bandshare.parallel_env(PAIR)
    for each in (envs, env):
        draws = [each.reset(seed=seed) and each.np_random.random() for seed in (3, 4, 3)]
        assert draws[0] == draws[2] != draws[1]
    assert envs.np_random_seed == 3


def test_history_has_the_newest_round_first_and_starts_blank():
    env = bandshare.parallel_env(PAIR, observe=["band", "throughput", "round"], history=3)
    first, _ = env.reset()
    assert not any(values.any() for values in first["learner_0"].values())
    stepped(env, 0, 0)
    seen = stepped(env, 1, 0)[0]["learner_0"]
    assert seen["band"].tolist() == [[0, 1], [1, 0], [0, 0]]
    assert seen["throughput"].ravel().tolist() == [0.5, 0.5, 0]
    assert seen["round"].ravel() == pytest.approx([2 / 6, 1 / 6, 0])


@pytest.mark.parametrize(("scenario", "settings"), [("office", OFFICE), ("cells", {})])
def test_scaled_values_are_near_1_in_size_and_vary(scenario, settings):
    names = [name for name in (*LEVELS, "throughput") if name != "station_dbm"]
    envs = bandshare.vector_env(scenario, settings, copies=16, observe=names)
    envs.reset(seed=1)
    envs.action_space.seed(1)
    for name, values in envs.step(envs.action_space.sample())[0].items():
        assert np.abs(values).max() < 6 and values.std() > 0.05, name


def test_a_models_own_outcome_reaches_the_learner():
    env = bandshare.parallel_env(V2X, observe=["payload_left"])
    env.reset(seed=1)
    observations, rewards, *_ = stepped(env, *[[band, 0] for band in range(4)])
    left = [1 - reward * 1000 / (2 * 1060 * 8) for reward in rewards.values()]
    assert [each["payload_left"][0] for each in observations.values()] == pytest.approx(np.log1p(left), abs=1e-6)


def test_lists_have_the_loudest_neighbour_first_and_its_message_in_the_same_place(tmp_path):
    (tmp_path / "row.csv").write_text("x,y\n0,0\n20,0\n5,0\n10,0\n")
    settings = {"groups.0": {"rule": "external"}, "topology": {"kind": "file", "path": str(tmp_path / "row.csv")}}
    env = bandshare.parallel_env("office", settings, observe=["neighbour_dbm", "heard"], messages=4, list_length=2)
    env.reset()
    seen = stepped(env, *(Action(user + 1, message=user) for user in range(4)))[0]["learner_0"]
    assert seen["neighbour_dbm"][0] - seen["neighbour_dbm"][1] == pytest.approx(35 * np.log10(2) / 20, abs=0.01)
    assert seen["heard"].reshape(2, -1).argmax(axis=1).tolist() == [3, 4]
    assert seen["heard_message"].reshape(2, -1).argmax(axis=1).tolist() == [2, 3]


def test_rewards_are_the_learners_own_the_teams_or_a_functions():
    def rewards(reward):
        envs = bandshare.vector_env(PAIR, copies=2, reward=reward)
        envs.reset()
        return envs.step([0, 1, 0, 0])[1].tolist()

    assert rewards("own") == [1, 0.5, 0.5, 0.5]
    assert rewards("team") == [1.5, 1.5, 1, 1]
    assert rewards(lambda throughput: throughput.sum()) == rewards("team")
    assert rewards(lambda band, collided, cost=3: band - cost * collided) == [0, 1, -3, -3]


def test_a_reward_may_use_an_outcome_that_the_learner_does_not_see():
    env = bandshare.parallel_env(V2X, observe=["band"], reward=lambda uplink_mbps: uplink_mbps)
    env.reset(seed=1)
    observations, rewards, *_ = stepped(env, 0, 1, 2, 3)
    assert list(observations["learner_0"]) == ["band"] and 0 < rewards["learner_0"] == rewards["learner_3"]


def test_a_learner_pays_only_for_messages_that_change():
    settings = {"groups.0.announce": "change"}
    env = bandshare.parallel_env(PAIR, settings, messages=2, reward=lambda air_bits: air_bits)
    env.reset()
    bits = [list(stepped(env, [0, 0], [1, message])[1].values()) for message in (0, 0, 1)]
    assert bits[0][0] > 0 and bits == [bits[0], [0, 0], [0, bits[0][0]]]


@pytest.mark.parametrize(
    ("observe", "group", "talks"),
    [
        (None, {}, True),
        (["band"], {}, False),
        (["band"], {"announce": "change"}, True),
        (["heard"], {"rule": "external"}, True),
        (["neighbours"], {}, True),
        (["neighbours"], {"sensing": True}, False),
    ],
)
def test_a_learner_talks_only_if_it_listens_or_is_told_to(observe, group, talks):
    settings = {"groups.0": {"rule": "exponential", "count": 2} | group}
    env = bandshare.parallel_env(PAIR, settings, observe=observe, reward=lambda air_bits: air_bits)
    env.reset()
    assert (stepped(env, 0, 1)[1]["learner_0"] > 0) == talks


def test_what_was_sensed_and_what_was_heard_stay_apart():
    env = bandshare.parallel_env(PAIR, {"peer_links.loss": 1}, observe=["neighbours", "sensed"])
    env.reset()
    seen = stepped(env, 0, 1)[0]["learner_0"]
    assert not seen["neighbours"].any() and seen["sensed"] == pytest.approx(np.log1p([0, 1]))


def test_with_traffic_the_unscaled_throughput_is_what_was_sent():
    env = bandshare.parallel_env("office", {"round_ms": 20, "groups.0.count": 2, "groups.0.traffic": {"mbps": 3}})
    env.reset(seed=1)
    observations, rewards, *_ = stepped(env, 0, 10)
    assert observations["learner_0"]["throughput"][0] == pytest.approx(rewards["learner_0"])
    assert rewards["learner_0"] < 9


def test_a_continuous_action_spans_a_range_and_picks_the_highest_score():
    def powers(action):
        task = {"continuous": True, "reward": lambda power_dbm, silent: power_dbm - 100 * silent}
        envs = bandshare.vector_env("cells", copies=1, **task)
        assert envs.single_action_space == spaces.Box(-1, 1, (3,))
        envs.reset()
        return set(envs.step(np.tile(action, (20, 1)))[1].tolist())

    assert [powers(each) for each in ([-1, 1, 0], [0.5, 1, 0], [7, 0, 1])] == [{-20}, {23.5}, {38 - 100}]


def test_the_state_has_every_learners_observation():
    env = bandshare.parallel_env(PAIR, observe=["band"])
    envs = bandshare.vector_env(PAIR, observe=["band"], copies=2)
    with pytest.raises(bandshare.InputError, match="reset"):
        env.state()
    env.reset()
    envs.reset()
    stepped(env, 0, 1)
    envs.step([1, 1, 0, 1])
    assert env.state() == pytest.approx([1, 0, 0, 1, 1, 1, 1 / 6]) and env.state_space.contains(env.state())
    assert envs.state()[1].tolist() == env.state().tolist() != envs.state()[0].tolist()


def test_groups_with_other_powers_keep_their_own_in_every_copy():
    groups = [{"rule": "external", "count": 2, "power_dbm": powers} for powers in ([0, 10], [20, 5])]
    task = {"observe": ["power_dbm", "user"], "reward": lambda power_dbm: power_dbm}
    envs = bandshare.vector_env("office", {"groups": groups}, copies=2, **task)
    envs.reset()
    observations, rewards, *_ = envs.step([[0, row % 2, 0] for row in range(8)])
    assert rewards.tolist() == [0, 10, 20, 5] * 2 and observations["user"].argmax(axis=1).tolist() == [0, 1, 2, 3] * 2


@pytest.mark.parametrize(
    ("settings", "task", "message"),
    [
        ({}, {"observe": ["thruput"]}, "Did you mean 'throughput'"),
        ({}, {"observe": ["sinr_db"]}, "no rule can be told 'sinr_db' here"),
        ({}, {"observe": ["backlog"]}, "Add traffic"),
        ({}, {"observe": ["position_x"]}, "needs users with positions"),
        ({}, {"observe": ["band", "band"]}, "named twice"),
        ({}, {"observe": {"band", "load"}}, "Give a list"),
        ({}, {"observe": []}, "observe"),
        ({}, {"observe": ["heard_message"]}, "comes with 'heard'"),
        ({}, {"observe": ["message"]}, "Give messages"),
        ({}, {"observe": ["band"], "messages": 2}, "Add 'heard'"),
        ({"spectrum.known": False}, {"observe": ["quality"]}, "hidden"),
        ({}, {"history": 0}, "history: 0 is not allowed"),
        ({}, {"list_length": 3}, "nothing that is observed lists"),
        ({}, {"reward": "sum"}, '"team" or a function'),
        ({}, {"reward": lambda rewards: 0}, "there is no 'rewards' here"),
        ({}, {"hystory": 2}, "Did you mean 'history'"),
        ({"groups.0.count": 5000}, {"observe": ["user"]}, "Use fewer copies"),
    ],
)
def test_what_cannot_be_given_is_refused(settings, task, message):
    with pytest.raises(bandshare.InputError, match=message):
        bandshare.vector_env(PAIR, settings, **task)


@pytest.mark.parametrize("answer", [None, "1", [1, 2, 3], np.nan])
def test_a_reward_that_is_no_number_is_refused(answer):
    env = bandshare.parallel_env(PAIR, reward=lambda: answer)
    env.reset()
    with pytest.raises(bandshare.InputError, match="one for each of the 2 learners"):
        stepped(env, 0, 1)
