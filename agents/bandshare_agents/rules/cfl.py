"""Communication-free learning.

Source: D. J. Leith and P. Clifford, "A Self-Managed Distributed Channel Selection Algorithm for WLANs", RAWNET (WiOpt),
2006.
"""

from typing import Annotated

from pydantic import Field

from bandshare_agents.indices import draw_weighted
from bandshare_agents.rule import Observation, Rule
from bandshare_agents.tuning import Tuned


class Cfl(Rule):
    """Stays while it is alone, and after a collision shifts its chances to the other bands. Sends nothing."""

    class Parameters(Rule.Parameters):
        b: Annotated[float, Tuned(0.01, 1, log=True)] = Field(
            0.1,
            gt=0,
            le=1,
            title="Learning parameter b",
            description="The share of probability that a collision moves to other bands.",
        )

    parameters: Parameters
    needs = ("collided",)
    assumes = ("colourable",)

    def start(self) -> int:
        self.p = [1 / self.bands] * self.bands
        return self.rng.randrange(self.bands)

    def choose(self, seen: Observation) -> int:
        if not seen.collided or self.bands == 1:
            self.p = [0.0] * self.bands
            self.p[seen.band] = 1.0
            return seen.band
        b = self.parameters.b
        for band in range(self.bands):
            self.p[band] = (1 - b) * self.p[band] + (0.0 if band == seen.band else b / (self.bands - 1))
        return draw_weighted(self.rng, self.p, 1.0)
