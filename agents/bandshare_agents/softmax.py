"""Drawing a band in proportion to exp(score)."""

from bisect import bisect
from collections.abc import Sequence
from math import exp
from random import Random


def draw_softmax(rng: Random, scores: Sequence[float], sharpness: float) -> int:
    """Band b, with probability in proportion to exp(sharpness · scores[b])."""
    best = max(scores)
    total = 0.0
    bounds = []
    for score in scores:
        total += exp(sharpness * (score - best))
        bounds.append(total)
    return bisect(bounds, rng.random() * total)
