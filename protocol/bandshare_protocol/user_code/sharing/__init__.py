"""Keeps the users and runs of one process from sharing state through a user's code. `shared_state` says how."""
