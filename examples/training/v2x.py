"""Trains one policy for four vehicles on the team's reward, deploys it as processes, and compares it on fresh drops."""

from pathlib import Path

import torch
from stable_baselines3 import PPO

import bandshare

scenario = Path(__file__).parents[1] / "v2x" / "v2x.toml"
observe = ["user", "band", "power_dbm", "throughput", "payload_left"]
envs = bandshare.vector_env(scenario, copies=16, flat=True, observe=observe, reward="team")
steps = {"learning_rate": 1e-3, "n_steps": 50, "batch_size": 800, "n_epochs": 4}
model = PPO("MlpPolicy", envs.for_stable_baselines(), gamma=0.9, seed=1, **steps)
model.learn(500_000)

scores = torch.nn.Sequential(model.policy.mlp_extractor.policy_net, model.policy.action_net).eval()
torch.onnx.export(scores, (torch.zeros(1, *envs.single_observation_space.shape),), "net.onnx", verbose=False)
bandshare.save_policy(envs, "net.onnx", "v2x.onnx")

policy = {"rule": "policy", "network": "v2x.onnx", "greedy": False}  # it has learnt to hop at random
fresh = {"seed": 1000}  # the training saw none of these drops
run = bandshare.run(scenario, settings=fresh | {"groups.0": policy | {"count": 4, "power_dbm": [23, 15, 5, -100]}})
print(f"As processes, {run.summary['delivered']:.0%} of the vehicles deliver their payload.")

full_power = {"label": "full power", "rule": "random", "power_dbm": 23}
contenders = [policy, {"rule": "random"}, full_power, {"rule": "thompson"}]
bandshare.compare(scenario, runs=500, settings=fresh | {"contenders": contenders}).show(["delivered", "uplink_mbps"])
