"""Trains a policy on the scenario `hopping`, deploys it as a process, and compares it with built-in rules."""

import torch
from stable_baselines3 import PPO

import bandshare

envs = bandshare.vector_env("hopping", {"rounds": 200}, copies=64, flat=True, observe=["band", "throughput"])
shape = {"net_arch": [128], "activation_fn": torch.nn.ReLU}
steps = {"learning_rate": 3e-3, "n_steps": 32, "batch_size": 512, "n_epochs": 4}
# With less entropy, it settles for a policy that often loses the free band.
model = PPO("MlpPolicy", envs.for_stable_baselines(), gamma=0, ent_coef=0.1, policy_kwargs=shape, seed=1, **steps)
model.learn(600_000)

scores = torch.nn.Sequential(model.policy.mlp_extractor.policy_net, model.policy.action_net).eval()
torch.onnx.export(scores, (torch.zeros(1, *envs.single_observation_space.shape),), "net.onnx", verbose=False)
bandshare.save_policy(envs, "net.onnx", "hopping.onnx")

policy = {"rule": "policy", "network": "hopping.onnx"}
fresh = {"seed": 1000}  # the training saw none of these seeds
run = bandshare.run("hopping", settings=fresh | {"groups.0": policy | {"count": 1}}, on="processes")
print(f"As a process it earns {run.summary['throughput']:.3f} of the best rule's 0.9.")

contenders = [policy, {"rule": "q-learning"}, {"rule": "thompson"}, {"rule": "random"}]
bandshare.compare("hopping", runs=20, settings=fresh | {"contenders": contenders}).show(["throughput"])
