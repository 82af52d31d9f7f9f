"""Exponential learning: Azarafrooz and Chandramouli, "Distributed Learning in Secondary Spectrum Sharing
Graphical Game", Algorithm 1 and equations 2, 5 and 6."""

from pydantic import Field

from bandshare_agents.rule import Observation, Rule
from bandshare_agents.softmax import draw_softmax


class Exponential(Rule):
    """Announces its band, scores every band against its neighbours', and draws from the softmax of the scores."""

    class Parameters(Rule.Parameters):
        gamma: float = Field(1.0, ge=0, description="The learning rate Γ.")

    parameters: Parameters
    talks = True

    def start(self) -> int:
        self.scores = [0.0] * self.bands
        self.weight_of = dict(zip(self.neighbours, self.weights, strict=True))
        self.band_of: dict[int, int] = {}
        return self.rng.choices(range(self.bands), self.quality)[0]

    def choose(self, seen: Observation) -> int:
        for announcement in seen.heard:
            self.band_of[announcement.sender] = announcement.band
        clear = [sum(self.weights)] * self.bands
        for neighbour, band in self.band_of.items():
            clear[band] -= self.weight_of[neighbour]
        self.scores = [score + y * links for score, y, links in zip(self.scores, self.quality, clear, strict=True)]
        return draw_softmax(self.rng, self.scores, self.parameters.gamma)
