"""Copies of an environment that are stepped at once."""

import gymnasium as gym
import numpy as np
import pytest

import bandshare
from tests.bandshare.environment.test_environment import COMING_AND_GOING, SMALL

EXTERNAL = {"rule": "external", "count": 2}
CHANGE = {"round": 4, "availability": [0.9, 0.1, 0.4]}
CASES = {
    "all learn": ("network1", {"rounds": 8, "groups.0.count": 4, "changes": [CHANGE], "prices.switch": 100}),
    "among bandits": ("nine-bands", {"rounds": 15, "groups.0.count": 3, "groups.1": EXTERNAL}),
    "all talk": ("graphical", SMALL | {"rounds": 8, "peer_links.loss": 0.3}),
    "coming and going": ("graphical", COMING_AND_GOING | {"groups.0.sensing": True}),
    "all leave": ("network2", {"groups.1": EXTERNAL | {"leave": 5}}),
    "stop rule": ("graphical", {"groups.0.count": 2, "topology.side": 2, "stop.beta": 0}),
    "powers": (
        "office",
        {
            "rounds": 5,
            "groups.0": EXTERNAL | {"power_dbm": [20, 10]},
            "groups.1": EXTERNAL | {"power_dbm": [0, 5], "join": 2},
            "groups.2": {"rule": "anneal", "count": 3},
        },
    ),
}


def assert_same_observation(row_of, seen):
    for name, values in seen.items() if isinstance(seen, dict) else [(None, seen)]:
        assert (row_of(name).tolist(), row_of(name).dtype) == (values.tolist(), values.dtype)


@pytest.mark.parametrize("flat", [False, True])
@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_each_copy_plays_the_episodes_of_a_lone_environment(case, flat):
    envs, alone = (
        bandshare.vector_env(*case, copies=3, flat=flat),
        [bandshare.parallel_env(*case, flat=flat) for _ in "abc"],
    )
    envs.action_space.seed(0)
    (seen, infos), ends = envs.reset(seed=7), 0
    each = [env.reset(seed=7 + copy) for copy, env in enumerate(alone)]
    rows = [
        {agent: copy * envs.learners + at for at, agent in enumerate(env.possible_agents)}
        for copy, env in enumerate(alone)
    ]
    while ends < 6:
        assert envs.observation_space.contains(seen)
        for env, (its_seen, *_, its_infos), row in zip(alone, each, rows, strict=True):
            assert [agent for agent in row if infos["on_air"][row[agent]]] == env.agents
            for agent, info in its_infos.items():
                assert info == {name: infos[name][row[agent]] for name in info}
                assert_same_observation(lambda name: (seen[name] if name else seen)[row[agent]], its_seen[agent])  # noqa: B023
        actions = envs.action_space.sample()
        seen, rewards, terminated, truncated, infos = envs.step(actions)
        for copy, (env, row) in enumerate(zip(alone, rows, strict=True)):
            paid, its_end = {}, (False, False)
            if env.agents:
                each[copy] = _, paid, left, out_of_rounds, _ = env.step({a: actions[row[a]] for a in env.agents})
                its_end = (not env.agents and all(left.values()), all(out_of_rounds.values()))
            else:
                each[copy] = env.reset()
            assert [rewards[at] for at in row.values()] == [paid.get(agent, 0) for agent in row]
            assert {(terminated[at], truncated[at]) for at in row.values()} == {its_end}
            ends += any(its_end)


def test_gymnasiums_wrappers_count_each_learners_episode():
    envs = bandshare.vector_env("network2", {"rounds": 4, "spectrum.feedback": "expected"}, copies=2, flat=True)
    envs = gym.wrappers.vector.DictInfoToList(gym.wrappers.vector.RecordEpisodeStatistics(envs))
    envs.reset(seed=[5, 3])
    steps = [envs.step(np.ones(20, np.uint8)) for _ in range(9)]
    for *_, infos in steps[3], steps[8]:
        assert [(info["episode"]["l"], info["episode"]["r"]) for info in infos] == [(4, pytest.approx(0.32))] * 20


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ([0] * 19, r"shape \(19,\).*shape \(20,\)"),
        (np.zeros(20), "float64"),
        ([0] * 19 + [[0, 1]], "different lengths"),
        ([0] * 13 + [2] * 7, "row 13, of learner_3 in copy 1, is 2"),
        ([-1] * 20, "row 0"),
    ],
)
def test_bad_actions_are_refused_and_no_round_is_played(actions, message):
    envs = bandshare.vector_env("network2", copies=2)
    with pytest.raises(bandshare.InputError, match="reset"):
        envs.step([0] * 20)
    envs.reset()
    with pytest.raises(bandshare.InputError, match=message):
        envs.step(actions)
    assert envs.step([0] * 20)[4]["round"].tolist() == [1] * 20


def test_what_cannot_be_heeded_is_refused():
    with pytest.raises(bandshare.InputError, match="copies is 0"):
        bandshare.vector_env(copies=0)
    with pytest.raises(bandshare.InputError, match=r"groups\.1.*parallel_env"):
        bandshare.vector_env("office", {"groups.0": EXTERNAL, "groups.1": EXTERNAL | {"power_dbm": [0, 5]}})
    envs = bandshare.vector_env(copies=2)
    for keys in {"seed": [1]}, {"seed": 0.5}, {"seed": [1, -1]}, {"options": {"reset_mask": None}}:
        with pytest.raises(bandshare.InputError, match=next(iter(keys))):
            envs.reset(**keys)
