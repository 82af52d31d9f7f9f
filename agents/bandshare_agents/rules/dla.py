"""The distributed learning algorithm (DLA).

Source: X. Chen and J. Huang, "Spatial Spectrum Access Game: Nash Equilibria and Distributed Learning", MobiHoc, 2012.
"""

from typing import Annotated

from pydantic import Field

from bandshare_agents.rewards import Scale, payoff_scale, seen_range
from bandshare_agents.rule import Observation, Rule
from bandshare_agents.softmax import draw_softmax
from bandshare_agents.tuning import NOT_TUNED, Tuned


class Dla(Rule):
    """Keeps a running perception of each band's payoff, and draws from their softmax. Sends nothing."""

    class Parameters(Rule.Parameters):
        gamma: Annotated[float, Tuned(3, 10_000, log=True)] = Field(
            100.0,
            ge=0,
            title="Inverse temperature γ",
            description="Bands are drawn in proportion to exp(gamma · perception).",
        )
        power: Annotated[float, Tuned(0, 1)] = Field(
            0.5,
            ge=0,
            le=16,
            title="Step-size exponent",
            description="Round t moves a perception by its error / (t + 1)^power.",
        )
        initial: Annotated[float | None, NOT_TUNED] = Field(
            None, description="Every band's first perception. By default 1, or 1 / bands where payoffs are not scaled."
        )
        scale: Scale = "seen"

    parameters: Parameters
    needs = ()
    plays_arms = True
    assumes = ("steady-spectrum",)

    @classmethod
    def assumes_with(cls, parameters: Parameters) -> tuple[str, ...]:
        """With a constant step it never stops learning, and so follows a change."""
        return cls.assumes if parameters.power else ()

    def start(self) -> int:
        self.rewards = seen_range(self.parameters.scale, self)
        self.scale = payoff_scale(self)
        self.perceptions = [self._initial()] * self.bands
        self.gamma = self.parameters.gamma
        self.power = self.parameters.power
        return self.rng.randrange(self.bands)

    def choose(self, seen: Observation) -> int:
        payoff = seen.throughput / self.scale if self.rewards is None else self.rewards.reward(seen.throughput)
        error = payoff - self.perceptions[seen.band]
        self.perceptions[seen.band] += error / (seen.round - self.joined + 1) ** self.power
        return draw_softmax(self.rng, self.perceptions, self.gamma)

    def _initial(self) -> float:
        if self.parameters.initial is not None:
            return self.parameters.initial
        if self.rewards is None and self.scale == 1:
            return 1 / self.bands
        return 1.0  # with less, it would keep the first band that pays anything
