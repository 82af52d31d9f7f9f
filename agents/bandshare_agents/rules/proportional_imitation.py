"""Schlag's proportional imitation, whose mean drift is the replicator dynamics.

Source: K. H. Schlag, "Why Imitate, and if so, How? A Boundedly Rational Approach to Multi-Armed Bandits", Journal of
Economic Theory 78(1), pp. 130–156, 1998. S. Iellamo, L. Chen and M. Coupechoux, "Proportional and Double Imitation
Rules for Spectrum Access in Cognitive Radio Networks", Computer Networks 57(8), pp. 1863–1879, 2013.
"""

from collections.abc import Sequence

from bandshare_agents.rules.imitation import Imitation, Result
from bandshare_protocol.wire.actions import Announcement


class ProportionalImitation(Imitation):
    """Samples one neighbour, and copies its band with a chance in proportion to how much more it earned."""

    def imitate(self, own: Result, heard: Sequence[Announcement]) -> int:
        other = self.draw(own, heard)
        u, u1 = self.on_one_scale((own.payoff, other.payoff))
        return other.band if self.rng.random() < self.parameters.sigma * (u1 - u) else own.band
