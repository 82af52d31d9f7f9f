import numpy as np
import pytest
from gymnasium import spaces
from pettingzoo.test import parallel_api_test

import bandshare
from bandshare import Action

POWERS = {"rounds": 6, "groups.0.count": 4, "topology.side": 40, "groups.0.power_dbm": [20, 5, 12]}
PLAN = """
from bandshare import Action, Rule

class Plan(Rule):
    needs = ("sinr_db", "interference_dbm")

    def start(self):
        return Action(self.user, power_dbm=[5, 12, 20, 20][self.user], silent=self.user == 3)

    def choose(self, seen):
        print(self.user, seen.throughput, seen.sinr_db, *seen.interference_dbm)
        return self.start()
"""


def test_a_learner_does_and_sees_what_a_rule_would(tmp_path, capsys):
    (tmp_path / "plan.py").write_text(PLAN)
    settings = POWERS | {"rounds": 2, "groups.0.rule": f"{tmp_path / 'plan.py'}:Plan"}
    bandshare.run("office", on="memory", settings=settings, out=tmp_path / "run", progress=False)
    printed = capsys.readouterr()
    told = np.loadtxt((printed.out + printed.err).splitlines()[:4])
    env = bandshare.parallel_env("office", POWERS)
    assert env.action_space("learner_0") == spaces.MultiDiscrete([11, 3, 2])
    for actions in (
        [[0, 1, 0], [1, 2, 0], [2, 0, 0], [3, 0, 1]],
        [Action(0, power_dbm=5), (1, 2, 0), 2, Action(3, silent=True)],
    ):
        env.reset(seed=1)
        observations, rewards, *_ = env.step(dict(zip(env.agents, actions, strict=True)))
        seen = [[*each["throughput"], *each["sinr_db"], *each["interference_dbm"]] for each in observations.values()]
        assert np.array(seen) == pytest.approx(told[:, 1:], rel=1e-6)
        assert rewards["learner_3"] == 0 < rewards["learner_2"]


@pytest.mark.parametrize("action", [[0, 3, 0], [0, 0], 11, Action(0, power_dbm=7), Action(0, gain=1), "0", None])
def test_an_action_outside_the_space_is_refused(action):
    env = bandshare.parallel_env("office", POWERS)
    env.reset()
    with pytest.raises(bandshare.InputError, match="action of learner_0"):
        env.step(dict.fromkeys(env.agents, action))


@pytest.mark.parametrize("model", ["wifi", "sinr"])
def test_no_seed_reaches_past_the_bounds(model):
    settings = {"payoff.model": model, "propagation.shadowing_db": 8, "topology.link_distance": [1, 15]}
    env = bandshare.parallel_env("office", POWERS | settings)
    space = env.observation_space("learner_0")
    for seed in range(40):
        first, _ = env.reset(seed=seed)
        observations, rewards, *_ = env.step({agent: [seed % 2, 2, 0] for agent in env.agents})
        assert all(space.contains(each) for each in (*first.values(), *observations.values()))
        assert max(rewards.values()) <= space["throughput"].high
        for name in ("sinr_db", "interference_dbm"):
            assert all((each[name] < space[name].high).all() for each in observations.values())


def test_the_space_is_a_band_where_there_is_nothing_else_to_choose():
    assert bandshare.parallel_env("office", {"groups.0.silent": False}).action_space("learner_0") == spaces.Discrete(11)


def test_pettingzoo_accepts_a_radio_world():
    parallel_api_test(bandshare.parallel_env("office", POWERS, flat=True), num_cycles=10)
