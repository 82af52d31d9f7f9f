"""Finished runs: summing a folder up, and opening it again."""
