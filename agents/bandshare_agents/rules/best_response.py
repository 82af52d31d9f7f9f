"""Selfish best response with inertia: the usual baseline for a potential game.

Source: common practice.
"""

from typing import Annotated

from pydantic import Field

from bandshare_agents.forgetting import ForgetsNeighbours
from bandshare_agents.neighbourhood import Neighbourhood
from bandshare_agents.rule import Observation
from bandshare_agents.tuning import Tuned
from bandshare_protocol.world.fields import Probability
from bandshare_protocol.world.settings import Announcing

ROUNDING = 1e-12
"""Payoffs this near, relative to the best, are equal on paper."""


class BestResponse(ForgetsNeighbours):
    """Now and then moves to the band that pays it most against its neighbours' bands, and announces each move."""

    class Parameters(ForgetsNeighbours.Parameters):
        move: Annotated[Probability, Tuned(0.02, 1, log=True)] = Field(
            0.5,
            title="Revision probability",
            description="The chance to reconsider in a round. Lower it on dense graphs.",
        )

    parameters: Parameters
    needs = ("quality",)
    payoff_models = ("congestion", "anti-coordination")
    quality_is_optional = True
    assumes = ("steady-neighbours",)
    talks = True
    announcing = Announcing.model_construct(on="change")

    def start(self) -> int:
        memory = self.parameters.memory
        self.neighbourhood = Neighbourhood(self.neighbours, self.weights, self.bands, self.band_edges, memory)
        return self.rng.choices(range(self.bands), self.quality)[0]

    def choose(self, seen: Observation) -> int:
        self.neighbourhood.observe(seen)
        if self.rng.random() >= self.parameters.move:
            return seen.band
        payoffs = self.neighbourhood.payoffs(self.quality, self.payoff)
        enough = max(payoffs) - ROUNDING * abs(max(payoffs))
        if payoffs[seen.band] >= enough:
            return seen.band
        return self.rng.choice([band for band, payoff in enumerate(payoffs) if payoff >= enough])
