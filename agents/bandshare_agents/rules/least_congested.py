"""Least congested channel search, the usual heuristic of Wi-Fi access points.

Source: common practice.
"""

from typing import Annotated

from pydantic import Field

from bandshare_agents.indices import draw_best
from bandshare_agents.rule import Observation, Rule
from bandshare_agents.tuning import Tuned
from bandshare_agents.wide_channels import bonded_bands, full_width_bands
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

    def start(self) -> int:
        bands = full_width_bands(bonded_bands(self))
        return bands[self.rng.randrange(len(bands))]

    def choose(self, seen: Observation) -> int:
        if self.rng.random() >= self.parameters.move:
            return seen.band
        bands = full_width_bands(bonded_bands(self))
        loads = [seen.load[band] for band in bands]
        if seen.load[seen.band] <= min(loads):
            return seen.band
        return bands[draw_best(self.rng, [-load for load in loads])]
