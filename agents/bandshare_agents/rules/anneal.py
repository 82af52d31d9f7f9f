"""Annealed best response on each user's contribution to welfare."""

from math import log

from pydantic import Field

from bandshare_agents.neighbourhood import Neighbourhood
from bandshare_agents.rule import Observation, Rule
from bandshare_protocol.settings import Announcing, Probability


class Anneal(Rule):
    """Takes the band that adds most to welfare, with noise that cools to nothing. Announces only its moves."""

    class Parameters(Rule.Parameters):
        temperature: float = Field(0.15, ge=0, description="The noise at the start.")
        cooling: int = Field(90, ge=1, description="Rounds until the noise is gone.")
        move: Probability = Field(0.5, description="The largest chance to move in a round.")

    parameters: Parameters
    talks = True
    announcing = Announcing.model_construct(on="change")

    def start(self) -> int:
        self.around = Neighbourhood(self.neighbours, self.weights, self.bands)
        return self.rng.choices(range(self.bands), self.quality)[0]

    def choose(self, seen: Observation) -> int:
        self.around.observe(seen)
        if self.rng.random() >= min(self.parameters.move, 1.5 / (1 + self.around.counts[seen.band])):
            return seen.band
        worth = self.around.payoffs(self.quality, self.payoff)
        if self.payoff.model == "anti-coordination":
            worth = [2 * own - y * sum(self.weights) for own, y in zip(worth, self.quality, strict=True)]
            heat = self.parameters.temperature * max(0, 1 - (seen.round - self.joined) / self.parameters.cooling)
            worth[seen.band] += heat * log(1 - self.rng.random())
        best = worth.index(max(worth))
        return best if worth[best] > worth[seen.band] + 1e-12 else seen.band
