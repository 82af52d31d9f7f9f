"""A user that breaks the etiquette of the graphical game's section III. The paper does not say how; this does.

Source: M. Azarafrooz and R. Chandramouli, "Distributed Learning in Secondary Spectrum Sharing Graphical Game", IEEE
GLOBECOM, 2011, DOI 10.1109/GLOCOM.2011.6134250, section III.
"""

from typing import Annotated

from pydantic import Field

from bandshare_agents.neighbourhood import Neighbourhood
from bandshare_agents.rule import Observation, Rule
from bandshare_agents.tuning import NOT_TUNED
from bandshare_protocol.wire.actions import Choice


class Cheater(Rule):
    """Transmits on the two best bands at once, and announces only one."""

    class Parameters(Rule.Parameters):
        adaptive: Annotated[bool, NOT_TUNED] = Field(
            False, description="Rank the bands by exponential learning's scores, and not by quality alone."
        )

    parameters: Parameters
    needs = ("quality",)
    quality_is_optional = True
    takes_two_bands = True
    talks = True

    def start(self) -> Choice:
        self.scores = [0.0] * self.bands
        self.neighbourhood = Neighbourhood(self.neighbours, self.weights, self.bands, self.band_edges)
        self.tie_order = self.rng.sample(range(self.bands), self.bands)
        return self._best_two()

    def choose(self, seen: Observation) -> Choice:
        if self.parameters.adaptive:
            self.neighbourhood.observe(seen)
            for band, links in enumerate(self.neighbourhood.clear):
                self.scores[band] += self.quality[band] * links
        return self._best_two()

    def _best_two(self) -> Choice:
        ranked = sorted(self.tie_order, key=lambda band: (-self.scores[band], -self.quality[band]))
        return (ranked[0], ranked[1]) if self.bands > 1 else 0
