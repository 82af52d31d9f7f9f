from pydantic import Field

from bandshare import Observation, Rule


class MyRule(Rule):
    """Stays while its band pays enough, and otherwise sometimes hops, favouring the better bands."""

    class Parameters(Rule.Parameters):
        enough: float = Field(0.03, ge=0, description="The throughput that satisfies a user.")
        hop: float = Field(0.1, ge=0, le=1, description="The chance that an unsatisfied user hops.")

    def choose(self, seen: Observation) -> int:
        if seen.throughput < self.parameters.enough and self.rng.random() < self.parameters.hop:
            return self.rng.choices(range(self.bands), self.quality)[0]
        return seen.band
