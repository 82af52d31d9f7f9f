"""Equilibria, regret and LASTra's Markov chain."""
