"""Thompson sampling for rewards from 0 to 1.

Source: S. Agrawal and N. Goyal, "Analysis of Thompson Sampling for the Multi-armed Bandit Problem", COLT, pp.
39.1–39.26, 2012.
"""

from math import exp, log, sqrt
from random import Random

from bandshare_agents.forgetting import Forgetful, discount, retention
from bandshare_agents.indices import draw_best
from bandshare_agents.rewards import Scale, reward_range
from bandshare_agents.rule import Observation


class Thompson(Forgetful):
    """Draws each band's mean from its Beta posterior, and plays the highest draw. Sends nothing."""

    class Parameters(Forgetful.Parameters):
        scale: Scale = "seen"

    parameters: Parameters
    needs = ()
    plays_arms = True
    assumes = ("steady-spectrum",)

    def start(self) -> int:
        self.rewards = reward_range(self.parameters.scale, self.max_throughput)
        self.retained = retention(self.parameters.memory)
        self.successes = [0.0] * self.bands
        self.failures = [0.0] * self.bands
        self.draws = [0.0] * self.bands
        return self.rng.randrange(self.bands)

    def choose(self, seen: Observation) -> int:
        if self.retained < 1:
            discount(self.successes, self.retained)
            discount(self.failures, self.retained)
        if self.rng.random() < self.rewards.reward(seen.throughput):
            self.successes[seen.band] += 1
        else:
            self.failures[seen.band] += 1
        for band in range(self.bands):
            self.draws[band] = draw_beta(self.rng, 1 + self.successes[band], 1 + self.failures[band])
        return draw_best(self.rng, self.draws)


def draw_beta(rng: Random, a: float, b: float) -> float:
    """By Cheng's rejection from a log-logistic. Python does not promise that `betavariate` keeps its draws."""
    total = a + b
    spread = 1.0 if a == 1 or b == 1 else sqrt((total - 2) / (2 * a * b - total))
    while True:
        u = rng.random()
        accept = 1 - rng.random()
        if u > 0:
            v = spread * log(u / (1 - u))
            w = a * exp(v)
            if total * log(total / (b + w)) + (a + 1 / spread) * v >= log(4 * u * u * accept):
                return w / (b + w)
