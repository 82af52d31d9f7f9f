"""Stateless Q-learning.

Source: F. Wilhelmi, B. Bellalta, C. Cano and A. Jonsson, "Implications of Decentralized Q-learning Resource Allocation
in Wireless Networks", submitted to IEEE PIMRC, 2017.

A reconstruction: only the abstract was at hand, so every constant is a parameter.
"""

from math import sqrt

from pydantic import Field

from bandshare_agents.indices import draw_best, reward
from bandshare_agents.rule import Observation, Rule
from bandshare_protocol.settings import Probability


class QLearning(Rule):
    """Keeps a value Q for each band, and plays the highest unless it explores. Sends nothing."""

    class Parameters(Rule.Parameters):
        alpha: Probability = Field(0.1, title="Learning rate α", description="The learning rate.")
        discount: float = Field(0.0, ge=0, lt=1, title="Discount factor", description="The discount factor.")
        epsilon: Probability = Field(
            1.0, title="Exploration factor ε", description="After round t it explores with chance epsilon / √t."
        )

    parameters: Parameters
    needs = ()

    def start(self) -> int:
        self.q, self.t = [0.0] * self.bands, 0
        return self.rng.randrange(self.bands)

    def choose(self, seen: Observation) -> int:
        self.t += 1
        target = reward(seen.throughput, self.max_throughput) + self.parameters.discount * max(self.q)
        self.q[seen.band] += self.parameters.alpha * (target - self.q[seen.band])
        if self.rng.random() < self.parameters.epsilon / sqrt(self.t):
            return self.rng.randrange(self.bands)
        return draw_best(self.rng, self.q)
