"""What several rules share: the kl-UCB index, and choosing by a score with ties at random."""

from math import exp, inf, log, sqrt
from random import Random

from bandshare_agents.forgetting import Forgetful, discount, retention
from bandshare_protocol.arithmetic import sum_in_order

TOLERANCE = 1e-4
"""No index is further than this from its true value."""
FORGOTTEN = 1e-6
"""A band whose observations together weigh less than this is as good as untried."""


def kl_bound(mean: float, divergence: float) -> float:
    """The largest q with kl(mean, q) ≤ divergence, by Newton's method from above."""
    if divergence <= 0 or mean >= 1:
        return mean
    if mean <= 0:
        return 1 - exp(-divergence)
    rest = 1 - mean
    target = divergence - mean * log(mean) - rest * log(rest)
    q = min(mean + sqrt(divergence / 2), 1 - exp(-target / rest))  # Pinsker's bound, and one that is tight near 1
    step = 1.0
    while step > TOLERANCE / 100 and mean < q < 1:
        step = (-mean * log(q) - rest * log(1 - q) - target) * q * (1 - q) / (q - mean)
        q -= step
    return q


def draw_best(rng: Random, scores: list[float]) -> int:
    """The band with the highest score."""
    highest = max(scores)
    band = scores.index(highest)
    ties = scores.count(highest)
    for _ in range(rng.randrange(ties) if ties > 1 else 0):
        band = scores.index(highest, band + 1)
    return band


def draw_weighted(rng: Random, weights: list[float], total: float) -> int:
    """Band b, with probability weights[b] / total."""
    mark = rng.random() * total
    for band in range(len(weights)):
        mark -= weights[band]
        if mark < 0:
            return band
    return weights.index(max(weights))  # rounding errors left the mark just above 0


def sort_by_score(rng: Random, order: list[int], scores: list[float]) -> None:
    """Puts the bands in `order` from the highest score down. It is quick when they nearly are already."""
    for last in range(1, len(order)):
        band = order[last]
        score = scores[band]
        if scores[order[last - 1]] > score:
            continue
        place = last
        while place and scores[order[place - 1]] < score:
            order[place] = order[place - 1]
            place -= 1
        order[place] = band
        if place and scores[order[place - 1]] == score:
            first = place - 1
            while first and scores[order[first - 1]] == score:
                first -= 1
            other = first + rng.randrange(place - first + 1)
            order[place], order[other] = order[other], band


class KlUcbRule(Forgetful):
    """A rule that keeps each band's kl-UCB index: the largest q with n · kl(mean, q) ≤ ln t, or infinity if untried.

    The index is that of Garivier and Cappé (2011). With a memory, n, the mean and t
    are discounted.
    """

    def start(self) -> int:
        self.observations = 0
        self.retained = retention(self.parameters.memory)
        self.counts = [0.0] * self.bands
        self.sums = [0.0] * self.bands
        self.indices = [inf] * self.bands
        self.fresh_until = [inf] * self.bands
        """The ln t up to which each index is within the tolerance. That spares most of the work."""
        return self.rng.randrange(self.bands)

    def learn(self, played: int, value: float) -> None:
        self.observations += 1
        if self.retained < 1:
            self._learn_and_forget(played, value)
            return
        self.counts[played] += 1
        self.sums[played] += value
        self.fresh_until[played] = -inf
        log_t = log(self.observations)
        for band in range(self.bands):
            if log_t > self.fresh_until[band]:
                count = self.counts[band]
                mean = self.sums[band] / count
                self.indices[band] = q = kl_bound(mean, log_t / count)
                # The index is concave in ln t, so it rises no faster than it does now.
                self.fresh_until[band] = log_t + TOLERANCE * count * (q - mean) / (q * (1 - q) + 1e-9) / 2

    def _learn_and_forget(self, played: int, value: float) -> None:
        discount(self.counts, self.retained)
        discount(self.sums, self.retained)
        self.counts[played] += 1
        self.sums[played] += value
        log_t = log(sum_in_order(self.counts))
        for band, count in enumerate(self.counts):
            self.indices[band] = kl_bound(self.sums[band] / count, log_t / count) if count > FORGOTTEN else inf
