"""The experiment: reads the scenario, seats the agents and records the rounds.

It knows the whole scenario and sees every finished round, but never picks a band.
"""
