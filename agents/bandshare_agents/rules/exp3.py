"""Exp3 on losses, with no horizon.

Source: S. Bubeck and N. Cesa-Bianchi, "Regret Analysis of Stochastic and Nonstochastic Multi-armed Bandit Problems",
Foundations and Trends in Machine Learning 5(1), pp. 1–122, 2012.
"""

from math import exp, log, sqrt
from typing import Annotated

from pydantic import Field

from bandshare_agents.forgetting import Forgetful, discount, retention
from bandshare_agents.indices import draw_weighted
from bandshare_agents.rewards import Scale, reward_range
from bandshare_agents.rule import Observation
from bandshare_agents.tuning import Tuned

GRADED_RATE = 4.0
"""The source's rate is for the worst case, in which a round pays all or nothing. Graded rewards bear a higher one."""


class Exp3(Forgetful):
    """Draws bands with weights that fall exponentially with their estimated losses. Sends nothing."""

    class Parameters(Forgetful.Parameters):
        rate: Annotated[float | None, Tuned(0.3, 100, log=True)] = Field(
            None,
            ge=0,
            le=1e6,
            title="Learning-rate factor",
            description="The learning rate is this times √(ln bands / (t · bands)). By default it is the source's 1 "
            f"while every reward has been 0 or 1, and otherwise {GRADED_RATE:g}.",
        )
        scale: Scale = "seen"

    parameters: Parameters
    needs = ()
    plays_arms = True

    def start(self) -> int:
        self.rewards = reward_range(self.parameters.scale, self.max_throughput)
        self.losses = [0.0] * self.bands
        self.weights_of_bands = [1.0] * self.bands
        self.rate = 1.0 if self.parameters.rate is None else self.parameters.rate
        self.chance = 1 / self.bands
        self.retained = retention(self.parameters.memory)
        self.t = 0.0
        return self.rng.randrange(self.bands)

    def choose(self, seen: Observation) -> int:
        if self.retained < 1:
            self.t *= self.retained
            discount(self.losses, self.retained)
        self.t += 1
        reward = self.rewards.reward(seen.throughput)
        self.losses[seen.band] += (1 - reward) / self.chance
        if self.parameters.rate is None and 0 < reward < 1:
            self.rate = GRADED_RATE
        eta = self.rate * sqrt(log(self.bands) / (self.t * self.bands))
        weights = self.weights_of_bands
        least = min(self.losses)
        total = 0.0
        for band in range(self.bands):
            weights[band] = exp(eta * (least - self.losses[band]))
            total += weights[band]
        band = draw_weighted(self.rng, weights, total)
        self.chance = weights[band] / total
        return band
