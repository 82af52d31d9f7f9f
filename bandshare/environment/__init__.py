"""Scenarios as environments for reinforcement learning, in which some users' actions are chosen outside.

A `task` is what the user asks for. It makes some users `learners`, and gives each a `layout` of what it sees and does.
`episodes` plays one medium, and `copies` joins those into arrays of observations and `rewards`. `parallel` gives one
copy PettingZoo's interface, and `vector` gives many copies Gymnasium's. `saving` stores a layout with a network.
"""
