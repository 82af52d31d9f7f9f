"""Drawing a band in proportion to exp(score)."""

from collections.abc import Sequence
from math import exp
from random import Random


def draw_softmax(rng: Random, scores: Sequence[float], sharpness: float) -> int:
    """Band b, with probability in proportion to exp(sharpness · scores[b])."""
    best = max(scores)
    weights = [exp(sharpness * (score - best)) for score in scores]
    mark = rng.random() * sum(weights)
    for band, weight in enumerate(weights):
        mark -= weight
        if mark < 0:
            return band
    return scores.index(best)
