"""Stateless Q-learning.

Source: F. Wilhelmi, B. Bellalta, C. Cano and A. Jonsson, "Implications of Decentralized Q-learning Resource Allocation
in Wireless Networks", IEEE PIMRC, 2017.
"""

from math import sqrt
from typing import Annotated

from pydantic import Field

from bandshare_agents.forgetting import Forgetful, retention
from bandshare_agents.indices import draw_best
from bandshare_agents.rewards import Scale, reward_range
from bandshare_agents.rule import Observation
from bandshare_agents.tuning import Tuned
from bandshare_protocol.world.fields import Probability


class QLearning(Forgetful):
    """Keeps a value Q for each band, and plays the highest unless it explores. Sends nothing."""

    class Parameters(Forgetful.Parameters):
        alpha: Annotated[Probability, Tuned(0.01, 1, log=True)] = Field(
            0.1, title="Learning rate α", description="The learning rate."
        )
        discount: Annotated[float, Tuned(0, 0.95)] = Field(
            0.0, ge=0, lt=1, title="Discount factor", description="The discount factor."
        )
        epsilon: Annotated[Probability, Tuned(0.05, 1, log=True)] = Field(
            1.0, title="Exploration factor ε", description="After round t it explores with chance epsilon / √t."
        )
        scale: Scale = "seen"

    parameters: Parameters
    needs = ()
    plays_arms = True

    def start(self) -> int:
        self.rewards = reward_range(self.parameters.scale, self.max_throughput)
        self.q = [0.0] * self.bands
        self.retained = retention(self.parameters.memory)
        self.played_in = [self.joined - 1] * self.bands
        self.t = 0.0
        return self.rng.randrange(self.bands)

    def choose(self, seen: Observation) -> int:
        alpha = self.parameters.alpha
        if self.retained < 1:
            self.t *= self.retained
            # A value that has lain unused for a while counts for less against the new reward.
            alpha = 1 - (1 - alpha) * self.retained ** (seen.round - 1 - self.played_in[seen.band])
            self.played_in[seen.band] = seen.round
        self.t += 1
        target = self.rewards.reward(seen.throughput) + self.parameters.discount * max(self.q)
        self.q[seen.band] += alpha * (target - self.q[seen.band])
        if self.rng.random() < self.parameters.epsilon / sqrt(self.t):
            return self.rng.randrange(self.bands)
        return draw_best(self.rng, self.q)
