"""Starts a run on one of the engines, and sees it to its end."""
