"""Trains one policy for all users with REINFORCE through PettingZoo, and compares it with random hopping."""

import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pettingzoo import ParallelEnv
from policy import state_of

import bandshare

HERE = Path(__file__).parent
SCENARIO = HERE / "scenario.toml"
EPISODES, ROUNDS = 300, 16
LEARNING_RATE = 0.3
EXPLORATION = 0.05
"""The weight of the entropy bonus, without which all users may get stuck on the best band."""
TEST_SEED = 1000
"""The comparison starts here, so it plays no seed that the training saw."""

Table = NDArray[np.float64]
"""A row for each state, and a column for each band."""


def play_episode(env: ParallelEnv, chances: Table, seed: int) -> tuple[NDArray[np.int64], NDArray[np.int64], Table]:
    """The states, actions and rewards, each by round and user."""
    rng, states, actions, rewards = np.random.default_rng(seed), [], [], []
    bands = chances.shape[1]
    env.reset(seed=seed)
    # As in the rule, the first band is drawn at random.
    observations, *_ = env.step({agent: rng.integers(bands) for agent in env.agents})
    while agents := env.agents:
        seen = [observations[agent] for agent in agents]
        states.append([state_of(each["band"].argmax(), each["throughput"][0]) for each in seen])
        actions.append([rng.choice(bands, p=chances[state]) for state in states[-1]])
        observations, got, *_ = env.step(dict(zip(agents, actions[-1], strict=True)))
        rewards.append([got[agent] for agent in agents])
    return np.array(states), np.array(actions), np.array(rewards)


def train() -> Table:
    env = bandshare.parallel_env(SCENARIO, {"rounds": ROUNDS, "groups.0.rule": "external"})
    bands = env.observation_space("learner_0")["band"].n
    weights, usual = np.zeros((2 * bands, bands)), np.zeros(2 * bands)  # `usual` is each state's mean reward
    for episode in range(EPISODES):
        chances = np.exp(weights) / np.exp(weights).sum(axis=1, keepdims=True)
        states, actions, rewards = play_episode(env, chances, episode)
        rewards -= EXPLORATION * np.log(chances[states, actions])
        advantages = rewards - usual[states]
        np.add.at(usual, states, 0.01 * advantages)
        gradients = np.eye(bands)[actions] - chances[states]
        np.add.at(weights, states, LEARNING_RATE * advantages[..., None] * gradients)
    return weights


if __name__ == "__main__":
    (HERE / "weights.json").write_text(json.dumps(train().round(4).tolist()))
    result = bandshare.compare(SCENARIO, ["policy.py:Policy", "random"], runs=30, settings={"seed": TEST_SEED})
    print(result.table[["contender", "throughput", "collisions"]].round(2).to_string(index=False))
