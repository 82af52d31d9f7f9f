"""MCTopM.

Source: L. Besson and E. Kaufmann, "Multi-Player Bandits Revisited", Algorithmic Learning Theory, PMLR 83, pp. 56–92,
2018.

The steps were checked against Besson's SMPyBandits.
"""

from bandshare_agents.assumptions import MULTI_PLAYER_BANDIT
from bandshare_agents.indices import KlUcbRule, draw_best, sort_by_score
from bandshare_agents.rule import Observation


class McTopM(KlUcbRule):
    """Settles on one of the M bands of highest index, and stays while the band is among them. Sends nothing."""

    needs = ("users", "free", "collided")
    assumes = MULTI_PLAYER_BANDIT

    def start(self) -> int:
        self.order = list(range(self.bands))
        self.seated = False
        return super().start()

    def choose(self, seen: Observation) -> int:
        before = self.indices.copy()
        self.learn(seen.band, seen.free)
        if self.observations < self.bands:  # each band once, in random order
            return draw_best(self.rng, self.indices)
        sort_by_score(self.rng, self.order, self.indices)
        top = self.order[: self.users]
        if seen.collided and not self.seated:
            return top[self.rng.randrange(len(top))]
        if seen.band not in top:
            self.seated = False
            risen = [band for band in top if before[band] <= before[seen.band]]
            choices = risen if risen else top
            return choices[self.rng.randrange(len(choices))]
        self.seated = True
        return seen.band
