"""Rules that only these experiments need. They are loaded from this file, as a user's own would be."""

from math import sqrt

from bandshare_agents.rule import Observation, Rule
from bandshare_agents.rules.exponential import Exponential
from bandshare_protocol.wire.actions import Choice


class Mixed(Rule):
    """Draws its band with fixed chances in every round."""

    class Parameters(Rule.Parameters):
        chances: list[float]

    parameters: Parameters

    def start(self) -> int:
        return self.rng.choices(range(self.bands), self.parameters.chances)[0]

    def choose(self, seen: Observation) -> int:
        return self.start()


class PrintedRate(Exponential):
    """Exponential learning at the rate that Proposition 1 prints: Γ = √(8 d / T) / L."""

    def start(self) -> Choice:
        band = super().start()
        self.gamma = sqrt(8 * len(self.neighbours) / self.rounds) / max(self.quality)
        return band


class Invaded(Exponential):
    """Exponential learning, up to an invasion.

    A mutant's scores are then rotated, so that it prefers another band as firmly as it did its own.
    """

    class Parameters(Exponential.Parameters):
        invasion: int
        mutant: bool = False
        learns_on: bool = True

    parameters: Parameters

    def choose(self, seen: Observation) -> Choice:
        coming = seen.round + 1
        if coming == self.parameters.invasion and self.parameters.mutant:
            step = self.rng.randrange(1, self.bands)
            self.scores = self.scores[step:] + self.scores[:step]
        before = self.scores.copy()
        band = super().choose(seen)
        if coming >= self.parameters.invasion and not self.parameters.learns_on:
            self.scores = before
        return band
