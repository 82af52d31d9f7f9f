"""Where a trace has its users, and when, from the manual. Like the simulator, it imports nothing of bandshare."""

import numpy as np

INSTANT = 1e-9


def seconds_in_the_trace(case):
    """At the start of each round."""
    return case.get("mobility.skip_seconds", 0) + np.arange(case.get("rounds")) * case.get("round_ms") / 1000


def points_of(case, user):
    """By [round, axis]. It goes straight from row to row, and stands at the ends of its track."""
    times, *axes = np.transpose(user.track)
    return np.transpose([np.interp(seconds_in_the_trace(case), times, axis) for axis in axes])


def is_on_air(case, user, group):
    """By round. Both its group and its track must have it."""
    rounds = np.arange(case.get("rounds"))
    on_air = (rounds >= group.get("join", 0)) & (rounds < group.get("leave", np.inf))
    if user.track and not case.get("mobility.stay"):
        seconds = seconds_in_the_trace(case)
        on_air &= (seconds >= user.track[0][0] - INSTANT) & (seconds <= user.track[-1][0] + INSTANT)
    return on_air
