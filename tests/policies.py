"""Networks with random weights. Any difference in an observation soon changes their moves."""

import numpy as np
import onnx
from gymnasium import spaces
from onnx import TensorProto, helper, numpy_helper

import bandshare
from bandshare_agents.learning.network import network_in

HIDDEN = 24


def write_network(path, inputs, scores, seed=0, weights=None):
    """With `weights`, it is a single product with those."""
    rng = np.random.default_rng(seed)
    tables = {"first": rng.normal(0, 9, (inputs, HIDDEN)), "second": rng.normal(0, 0.25, (HIDDEN, scores))}
    nodes = [
        helper.make_node("MatMul", ["seen", "first"], ["sums"]),
        helper.make_node("Cos", ["sums"], ["hidden"]),
        helper.make_node("MatMul", ["hidden", "second"], ["scores"]),
    ]
    if weights is not None:
        tables = {"first": np.asarray(weights)}
        nodes = [helper.make_node("MatMul", ["seen", "first"], ["scores"])]
    graph = helper.make_graph(
        nodes,
        "policy",
        [helper.make_tensor_value_info("seen", TensorProto.FLOAT, ["batch", inputs])],
        [helper.make_tensor_value_info("scores", TensorProto.FLOAT, ["batch", scores])],
        [numpy_helper.from_array(table.astype(np.float32), name) for name, table in tables.items()],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)
    return path


def sizes_of(space):
    """The choices of each field of an action."""
    if isinstance(space, spaces.Box):
        return [space.shape[0]]
    return space.nvec.tolist() if isinstance(space, spaces.MultiDiscrete) else [int(space.n)]


def save_random_policy(env, path, seed=0):
    """`env` is a parallel one. Returns a function from a flat observation to the network's action."""
    space = env.action_space("learner_0")
    sizes = sizes_of(space)
    plain = write_network(
        path.with_name("net.onnx"), spaces.flatdim(env.observation_space("learner_0")), sum(sizes), seed
    )
    network = network_in(bandshare.save_policy(env, plain, path, agent="learner_0").read_bytes())

    def act(observation):
        scores = network.scores(observation[None])[0]
        if isinstance(space, spaces.Box):
            return scores.clip(-1, 1)
        indices = [int(each.argmax()) for each in np.split(scores, np.cumsum(sizes)[:-1])]
        return indices if len(sizes) > 1 else indices[0]

    return act


def rewards_in(env, act, seed):
    """By round and user's name, in an episode of a parallel environment."""
    observations, infos = env.reset(seed=seed)
    rewards = {}
    while acting := env.agents:
        before = infos
        flat = {agent: spaces.flatten(env.observation_space(agent), observations[agent]) for agent in acting}
        assert all(env.observation_space(agent).contains(observations[agent]) for agent in acting)
        observations, earned, _, _, infos = env.step({agent: act(flat[agent].astype(np.float32)) for agent in acting})
        rewards |= {(before[agent]["round"], before[agent]["user"]): earned[agent] for agent in acting}
    return rewards


def rewards_in_copies(envs, act, seed):
    """The same for the first episode of each copy of a flat vector environment."""
    observations, infos = envs.reset(seed=seed)
    rewards = [{} for _ in range(envs.copies)]
    playing = np.ones(envs.num_envs, bool)
    while playing.any():
        before = infos
        observations, earned, terminated, truncated, infos = envs.step(np.array([act(row) for row in observations]))
        for row in np.flatnonzero(playing & before["on_air"]):
            rewards[row // envs.learners][before["round"][row], before["user"][row]] = earned[row]
        playing &= ~(terminated | truncated)
    return rewards


def rewards_of_run(run, group=0):
    """The same for a group of a run."""
    rounds = run.rounds[run.rounds["user"].isin(np.flatnonzero(run.users["group"] == group))]
    earned = rounds.get("net_throughput", rounds["throughput"])
    return dict(zip(zip(rounds["round"], rounds["name"], strict=True), earned, strict=True))
