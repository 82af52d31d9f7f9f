"""Traces of movement: a reader for each format gives `Fixes`, and `trace` checks that they are plausible."""
