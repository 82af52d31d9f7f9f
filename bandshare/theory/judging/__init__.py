"""Judges the rounds of a run, block by block."""
