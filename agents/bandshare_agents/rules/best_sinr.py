"""Takes the band with the best measured SINR. It is the silent rival of the rules that measure and also talk.

Source: common practice.
"""

from typing import Annotated

from pydantic import Field

from bandshare_agents.prices import from_db, in_db
from bandshare_agents.rule import Observation, Rule
from bandshare_agents.tuning import Tuned
from bandshare_agents.wide_channels import bonded_bands, full_width_bands
from bandshare_protocol.world.fields import MAX_ROUNDS, Probability


class BestSinr(Rule):
    """Measures its gain and the interference on every band, and moves to the best mean SINR."""

    class Parameters(Rule.Parameters):
        memory: Annotated[int, Tuned(1, 100, log=True)] = Field(
            10, ge=1, le=MAX_ROUNDS, title="Memory (rounds)", description="About how many past rounds it goes by."
        )
        margin_db: Annotated[float, Tuned(0, 6)] = Field(
            1.0, ge=0, title="Margin for a move (dB)", description="It moves only to a band that is better by more."
        )
        move: Annotated[Probability, Tuned(0.05, 1, log=True)] = Field(
            0.5, title="Move probability", description="The chance to move then. Users who move together overshoot."
        )

    parameters: Parameters
    needs = ("gain_db", "interference_dbm")

    def start(self) -> int:
        self.means_db = [0.0] * self.bands
        """Each band's SINR at a power of 0 dBm."""
        self.rounds_seen = 0
        self.blocks = bonded_bands(self)
        self.candidates = full_width_bands(self.blocks)
        return self.candidates[self.rng.randrange(len(self.candidates))]

    def choose(self, seen: Observation) -> int:
        self.rounds_seen += 1
        weight = 1 / min(self.rounds_seen, self.parameters.memory)
        for band in self.candidates:
            latest_db = seen.gain_db[band] - self._interference_dbm(seen, band)
            self.means_db[band] += weight * (latest_db - self.means_db[band])
        best = max(self.candidates, key=lambda band: self.means_db[band])
        is_better = self.means_db[best] > self.means_db[seen.band] + self.parameters.margin_db
        return best if is_better and self.rng.random() < self.parameters.move else seen.band

    def _interference_dbm(self, seen: Observation, band: int) -> float:
        """On all the bands that the user would bond."""
        if len(self.blocks[band]) == 1:
            return float(seen.interference_dbm[band])
        milliwatts = 0.0
        for part in self.blocks[band]:
            milliwatts += from_db(seen.interference_dbm[part])
        return in_db(milliwatts)
