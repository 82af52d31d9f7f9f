"""The objectives other than the sum: whom they count, their value in each round, and their optimum.

The sum splits into bands and edges, which its own quicker searches rest on. These searches need each user's payoff.
"""
