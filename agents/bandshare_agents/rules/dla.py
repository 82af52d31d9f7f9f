"""The distributed learning algorithm (DLA).

Source: X. Chen and J. Huang, "Spatial Spectrum Access Game: Nash Equilibria and Distributed Learning", MobiHoc, 2012.

A reconstruction: that paper was not at hand, so every constant is a parameter.
"""

from pydantic import Field

from bandshare_agents.indices import payoff_scale
from bandshare_agents.rule import Observation, Rule
from bandshare_agents.softmax import draw_softmax


class Dla(Rule):
    """Keeps a running perception of each band's payoff, and draws from their softmax. Sends nothing."""

    class Parameters(Rule.Parameters):
        gamma: float = Field(
            100.0,
            ge=0,
            title="Inverse temperature γ",
            description="Bands are drawn in proportion to exp(gamma · perception).",
        )
        power: float = Field(
            1.0,
            ge=0,
            le=16,
            title="Step-size exponent",
            description="Round t moves a perception by its error / (t + 1)^power.",
        )
        initial: float | None = Field(
            None, description="Every band's first perception. By default 1 / bands, or 1 under a radio model."
        )

    parameters: Parameters
    needs = ()
    assumes = ("steady-spectrum",)

    @classmethod
    def assumes_with(cls, parameters: Parameters) -> tuple[str, ...]:
        """With a constant step it never stops learning, and so follows a change."""
        return cls.assumes if parameters.power else ()

    def start(self) -> int:
        initial = self.parameters.initial
        self.scale = payoff_scale(self)
        usual = 1 / self.bands if self.scale == 1 else 1.0  # or it would keep the first band that pays anything
        self.perceptions = [usual if initial is None else initial] * self.bands
        self.gamma, self.power = self.parameters.gamma, self.parameters.power
        return self.rng.randrange(self.bands)

    def choose(self, seen: Observation) -> int:
        error = seen.throughput / self.scale - self.perceptions[seen.band]
        self.perceptions[seen.band] += error / (seen.round - self.joined + 1) ** self.power
        return draw_softmax(self.rng, self.perceptions, self.gamma)
