"""Decides what a call does: it inlines a body, constructs an object, becomes instructions, or stays a real call."""
