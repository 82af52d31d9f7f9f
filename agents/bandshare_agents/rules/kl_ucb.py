"""Selfish kl-UCB.

Source: L. Besson and E. Kaufmann, "Multi-Player Bandits Revisited", Algorithmic Learning Theory, PMLR 83, pp. 56–92,
2018. The index is that of A. Garivier and O. Cappé, "The KL-UCB Algorithm for Bounded Stochastic Bandits and Beyond",
COLT, PMLR 19, pp. 359–376, 2011.
"""

from bandshare_agents.indices import KlUcbRule, draw_best
from bandshare_agents.rewards import Scale, reward_range
from bandshare_agents.rule import Observation


class KlUcb(KlUcbRule):
    """Plays the band with the highest upper confidence bound on what it earned, as if alone. Sends nothing."""

    class Parameters(KlUcbRule.Parameters):
        scale: Scale = "seen"

    parameters: Parameters
    needs = ()
    plays_arms = True
    assumes = ("steady-spectrum",)

    def start(self) -> int:
        self.rewards = reward_range(self.parameters.scale, self.max_throughput)
        return super().start()

    def choose(self, seen: Observation) -> int:
        self.learn(seen.band, self.rewards.reward(seen.throughput))
        return draw_best(self.rng, self.indices)
