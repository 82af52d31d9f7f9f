"""Schlag's double imitation, whose mean drift is the aggregate monotone dynamics.

Source: K. H. Schlag, "Which One Should I Imitate?", Journal of Mathematical Economics 31(4), pp. 493–522, 1999. S.
Iellamo, L. Chen and M. Coupechoux, "Proportional and Double Imitation Rules for Spectrum Access in Cognitive Radio
Networks", Computer Networks 57(8), pp. 1863–1879, 2013.
"""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from bandshare_agents.rules.imitation import Imitation, Result
from bandshare_agents.tuning import Tuned
from bandshare_protocol.wire.actions import Announcement


class DoubleImitation(Imitation):
    """Samples two neighbours, and may copy the band of either, by how much more they earned."""

    class Parameters(Imitation.Parameters):
        q_intercept: Annotated[float, Tuned(1, 3)] = Field(
            2.0, ge=1, description="Payoff gaps are weighted by Q(u) = q_intercept − u."
        )

    parameters: Parameters

    def imitate(self, own: Result, heard: Sequence[Announcement]) -> int:
        worse, better = self.draw(own, heard), self.draw(own, heard)
        if worse.payoff > better.payoff:
            worse, better = better, worse
        u, u1, u2 = self.on_one_scale((own.payoff, worse.payoff, better.payoff))
        scale = max(1.0, u, u2)  # Q takes payoffs up to 1, which anti-coordination exceeds on the fixed scale
        u, u1, u2 = u / scale, u1 / scale, u2 / scale
        q = self.parameters.q_intercept
        half_sigma = self.parameters.sigma / 2
        mark = self.rng.random()
        if mark >= half_sigma * ((q - u1) * (u2 - u) + (q - u2) * (u1 - u)):
            return own.band
        return worse.band if mark < half_sigma * ((q - u) * (u1 - u2) + (q - u2) * (u1 - u)) else better.band
