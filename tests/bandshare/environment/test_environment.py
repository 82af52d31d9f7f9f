import copy
import subprocess
import sys

import numpy as np
import pytest
import supersuit as ss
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


@pytest.mark.parametrize("announce", ["change", "every-round", {"repeats": 1}, {"heartbeat": 3}], ids=str)
@pytest.mark.parametrize("delay", [0, 2])
def test_learners_who_act_as_a_rule_did_get_its_run_among_neighbours_who_hear_them(delay, announce):
    common = SMALL | {"seed": 5, "spectrum.feedback": "measured", "peer_links": {"loss": 0.2, "delay": delay}}
    common |= {"prices.air_bit": 1.0}
    group = {"count": 4, "announce": announce, "join": 2, "leave": 25}
    run = whole_run(experiment_of("graphical", common | {"groups.1": group | {"rule": "exponential"}}))
    env = bandshare.parallel_env("graphical", common | {"groups.1": group | {"rule": "external"}})
    env.reset()
    for round_ in range(2, 25):
        seen, rewards, terminated, truncated, _ = env.step(dict(zip(env.agents, run.band[round_, 12:], strict=True)))
        assert list(rewards.values()) == run.net_throughput[round_, 12:].tolist()
        assert all(env.observation_space(agent).contains(seen[agent]) for agent in seen)
    assert all(terminated.values()) and not any(truncated.values()) and not env.agents


@pytest.mark.parametrize("rule", ["lastra", "mc-top-m", "pool", "best-response", "cheater"])
def test_other_users_play_beside_a_learner_as_they_do_in_a_run(rule):
    others = {"rule": rule, "count": 2, "join": 1, "leave": 35, "sensing": rule in ("best-response", "cheater")}
    common = {"rounds": 40, "groups.0": others, "changes": [{"round": 20, "availability": [0.9, 0.1, 0.4]}]}
    run = whole_run(experiment_of("network1", common | {"groups.1": {"rule": "random", "count": 1}}))
    env = bandshare.parallel_env("network1", common | {"groups.1": {"rule": "external", "count": 1}})
    env.reset()
    assert [env.step({"learner_0": band})[1]["learner_0"] for band in run.band[:, 2]] == run.throughput[:, 2].tolist()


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
    with pytest.raises(bandshare.InputError, match="whole number"):
        env.reset(1.5)


@pytest.mark.parametrize("action", [2, -1, 0.5, None, "0", 2**70, np.array([0, 1])], ids=repr)
def test_a_bad_action_is_refused_and_the_round_is_not_played(action):
    env = bandshare.parallel_env("network2")
    with pytest.raises(bandshare.InputError, match="reset"):
        env.step({})
    env.reset()
    with pytest.raises(bandshare.InputError, match=r"learner_4.*from 0 to 1"):
        env.step(dict.fromkeys(env.agents, 0) | {"learner_4": action})
    assert env.step(dict.fromkeys(env.agents, 0))[4]["learner_0"] == {"user": "0", "round": 1}


WRAPPERS = {
    "flatten": ss.flatten_v0,
    "dtype": lambda env: ss.dtype_v0(env, np.float64),
    "normalize": ss.normalize_obs_v0,
    "reshape": lambda env: ss.reshape_v0(env, (1, 7)),
    "frame stack": lambda env: ss.frame_stack_v1(env, 3),
    "frame skip": lambda env: ss.frame_skip_v0(env, 4),
    "delay": lambda env: ss.delay_observations_v0(env, 2),
    "max": lambda env: ss.max_observation_v0(env, 2),
    "sticky": lambda env: ss.sticky_actions_v0(env, 0.3),
    "clip reward": ss.clip_reward_v0,
    "indicator": lambda env: ss.agent_indicator_v0(ss.normalize_obs_v0(env)),
    "pad observations": ss.pad_observations_v0,
    "pad actions": ss.pad_action_space_v0,
    "black death": ss.black_death_v3,
}


def copies_of(env, count=2, **options):
    return ss.concat_vec_envs_v1(ss.pettingzoo_env_to_vec_env_v1(env), count, **options)


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_supersuits_wrappers_take_the_flat_observation_through_several_episodes(wrap):
    copies, ends = copies_of(wrap(bandshare.parallel_env("network2", {"rounds": 6}, flat=True))), 0
    copies.reset(seed=1)
    for _ in range(15):
        seen, _, terminated, truncated, _ = copies.step(np.arange(20) % 2)
        assert all(map(copies.observation_space.contains, seen))
        ends += (terminated | truncated).all()
    assert ends >= 2


def test_learners_may_leave_a_vector_environment_under_black_death():
    groups = {"groups.0": {"rule": "external", "count": 1}, "groups.1": {"rule": "external", "count": 1, "leave": 2}}
    copies = copies_of(ss.black_death_v3(bandshare.parallel_env("network2", {"rounds": 4} | groups, flat=True)), 1)
    copies.reset()
    assert [np.count_nonzero(copies.step(np.arange(2))[1]) for _ in range(7)] == [2, 2, 1, 1, 0, 2, 2]


def test_the_flat_observation_is_the_dict_in_order_and_stays_within_its_bounds():
    rare = {"spectrum": {"availability": [0.1, 0.1], "slots": 1, "feedback": "measured"}, "rounds": 60}
    settings = rare | {"payoff.model": "anti-coordination", "groups.0.sensing": True}
    as_dict, flat = (bandshare.parallel_env("network2", settings, flat=flat) for flat in (False, True))
    as_dict.reset(), flat.reset()
    actions, most = dict.fromkeys(flat.agents, 1) | {"learner_0": 0}, 0
    while flat.agents:
        fields, vector = (env.step(actions)[0]["learner_0"] for env in (as_dict, flat))
        assert vector.tolist() == [x for key in ("band", "throughput", "quality", "neighbours") for x in fields[key]]
        assert flat.observation_space("learner_0").contains(vector)
        most = max(most, fields["throughput"][0])
    assert most == 9 / 0.2


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("processes", [0, 2])
def test_vector_copies_differ_and_repeat_only_when_seeded(processes):
    def rewards(seed):
        copies = copies_of(bandshare.parallel_env("network2", {"rounds": 4}), num_cpus=processes)
        copies.reset(seed=seed)
        paid = np.array([copies.step(np.zeros(20, int))[1].copy() for _ in range(12)])
        copies.close()
        for episode in np.split(paid, 3):
            assert episode[:, :10].tolist() != episode[:, 10:].tolist()
        return paid.tolist()

    assert rewards(None) != rewards(7) == rewards(7)


def test_copying_leaves_the_scenarios_seed_to_the_original_and_keeps_a_given_seed():
    def episode(env, seed=None):
        env.reset(seed)
        return [env.step(dict.fromkeys(env.agents, 0))[1] for _ in range(4)]

    env = bandshare.parallel_env("network2", {"seed": 11})
    assert episode(copy.deepcopy(env)) != episode(env) == episode(env, 11)
    assert episode(copy.deepcopy(env)) == episode(env)


def test_without_the_extra_the_error_says_how_to_install_it():
    code = "import sys; sys.modules['pettingzoo'] = None; import bandshare; bandshare.parallel_env('network1')"
    assert (
        "bandshare[pettingzoo]" in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )
