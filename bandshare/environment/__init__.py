"""Scenarios as environments for reinforcement learning, in which some users' actions are chosen outside.

`episodes` plays the rounds in arrays. `parallel` gives one copy PettingZoo's interface, and `vector` gives many
copies Gymnasium's.
"""
