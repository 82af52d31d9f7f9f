"""Plays rounds. Begin with `round`."""
