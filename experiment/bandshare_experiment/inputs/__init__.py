"""Readers of users' own files: `topologies` give a graph, `spectra` the primaries, and `traces` movement.

They know a file and the scenario's keys for it (`settings`), and nothing of experiments or of a run's folder.
"""
