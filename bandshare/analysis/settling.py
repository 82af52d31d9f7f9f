"""When a run, or a set of runs, has settled."""

import numpy as np

from bandshare_channel.arrays import Numbers
from bandshare_channel.graph import Graph

WINDOW = 10
SHARE = 0.9
STEADY_WELFARE = 0.01


def on_target(graph: Graph, nash: Numbers, welfare: Numbers) -> Numbers:
    """For each round of a run: at equilibrium on the complete graph, and otherwise near the final welfare."""
    return nash if graph.complete else (np.abs(welfare - welfare[-1]) <= STEADY_WELFARE * welfare[-1])


def settling_round(on_target: Numbers) -> int | None:
    """The first round from which the trailing mean over 10 rounds stays at 0.9 or more, or None if it ends below.

    `on_target` is each round's share of runs on target, or for one run whether it was. The answer depends on
    how many rounds there are, so state that too.
    """
    if len(on_target) < WINDOW:
        return None
    means = np.convolve(on_target, np.full(WINDOW, 1 / WINDOW), "valid")
    below = np.flatnonzero(means < SHARE - 1e-9)
    first = int(below[-1]) + 1 if len(below) else 0
    return first + WINDOW - 1 if first < len(means) else None
