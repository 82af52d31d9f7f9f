"""Least congested channel search, the usual heuristic of Wi-Fi access points.

Source: common practice.
"""

from typing import Annotated

from pydantic import Field

from bandshare_agents.indices import draw_best
from bandshare_agents.rule import Observation, Rule
from bandshare_agents.tuning import Tuned
from bandshare_agents.wide_channels import bonded_bands
from bandshare_protocol.world.fields import Probability


class LeastCongested(Rule):
    """Now and then scans every band, and moves to the one with the least load. Sends nothing."""

    class Parameters(Rule.Parameters):
        move: Annotated[Probability, Tuned(0.005, 1, log=True)] = Field(
            0.1,
            title="Scan probability",
            description="The chance to scan in a round. Users who scan together overshoot.",
        )

    parameters: Parameters
    needs = ("load",)

    def choose(self, seen: Observation) -> int:
        if self.rng.random() >= self.parameters.move:
            return seen.band
        # A wide user is narrower on channel 165, which is worth it only if the others are crowded.
        blocks = bonded_bands(self)
        shares = [len(blocks[band]) / (1 + seen.load[band]) for band in range(self.bands)]
        return seen.band if shares[seen.band] >= max(shares) else draw_best(self.rng, shares)
