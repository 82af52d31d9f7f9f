"""The baseline that learns nothing."""

from bandshare_agents.rule import Observation, Rule


class RandomHopping(Rule):
    """Draws a band uniformly in every round. Sends nothing."""

    needs = ()
    plays_arms = True

    def choose(self, seen: Observation) -> int:
        return self.rng.randrange(self.bands)
