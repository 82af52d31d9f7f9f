"""ρ-RAND, with the kl-UCB index.

Source: A. Anandkumar, N. Michael, A. K. Tang and A. Swami, "Distributed Algorithms for Learning and Cognitive Medium
Access with Logarithmic Regret", IEEE Journal on Selected Areas in Communications 29(4), pp. 731–745, 2011.
"""

from bandshare_agents.assumptions import MULTI_PLAYER_BANDIT
from bandshare_agents.indices import KlUcbRule, sort_by_score
from bandshare_agents.rule import Observation


class RhoRand(KlUcbRule):
    """Plays the band with the r-th highest index, and draws a new rank r after a collision. Sends nothing."""

    needs = ("users", "free", "collided")
    assumes = MULTI_PLAYER_BANDIT

    def start(self) -> int:
        self.order = list(range(self.bands))
        self.top = min(self.users, self.bands)
        self.rank = self.rng.randrange(self.top)
        return super().start()

    def choose(self, seen: Observation) -> int:
        self.learn(seen.band, seen.free)
        if seen.collided:
            self.rank = self.rng.randrange(self.top)
        sort_by_score(self.rng, self.order, self.indices)
        return self.order[self.rank]
