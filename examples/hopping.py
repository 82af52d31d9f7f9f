"""The best rule for one user of the scenario `hopping`.

bandshare run hopping --set groups.0.rule=examples/hopping.py:Follower
"""

from bandshare import Observation, Rule


class Follower(Rule):
    """Moves on after a success. After a failure it waits, since the free band is still to come."""

    def choose(self, seen: Observation) -> int:
        return (seen.band + 1) % self.bands if seen.throughput > 0 else seen.band
