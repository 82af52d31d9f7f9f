"""Exp3 on losses, with no horizon.

Source: S. Bubeck and N. Cesa-Bianchi, "Regret Analysis of Stochastic and Nonstochastic Multi-armed Bandit Problems",
Foundations and Trends in Machine Learning 5(1), pp. 1–122, 2012.

That survey was not at hand.
"""

from math import exp, log, sqrt

from pydantic import Field

from bandshare_agents.indices import draw_weighted, reward
from bandshare_agents.rule import Observation, Rule


class Exp3(Rule):
    """Draws bands with weights that fall exponentially with their estimated losses. Sends nothing."""

    class Parameters(Rule.Parameters):
        rate: float = Field(
            1.0,
            ge=0,
            le=1e6,
            title="Learning-rate factor",
            description="The learning rate is this times √(ln bands / (t · bands)).",
        )

    parameters: Parameters
    needs = ()

    def start(self) -> int:
        self.losses, self.weights_of_bands = [0.0] * self.bands, [1.0] * self.bands
        self.chance, self.t = 1 / self.bands, 0
        return self.rng.randrange(self.bands)

    def choose(self, seen: Observation) -> int:
        self.t += 1
        self.losses[seen.band] += (1 - reward(seen.throughput, self.max_throughput)) / self.chance
        eta = self.parameters.rate * sqrt(log(self.bands) / (self.t * self.bands))
        weights, least, total = self.weights_of_bands, min(self.losses), 0.0
        for band in range(self.bands):
            weights[band] = exp(eta * (least - self.losses[band]))
            total += weights[band]
        band = draw_weighted(self.rng, weights, total)
        self.chance = weights[band] / total
        return band
