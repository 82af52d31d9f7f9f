"""Takes the band with the best measured SINR. It is the silent rival of the rules that measure and also talk.

Source: common practice.
"""

from typing import Annotated

from pydantic import Field

from bandshare_agents.prices import from_db, in_db
from bandshare_agents.rule import Observation, Rule
from bandshare_agents.tuning import Tuned
from bandshare_agents.wide_channels import bonded_bands, usual_value
from bandshare_protocol.wire.controls import POWER, USUAL_POWER_DBM
from bandshare_protocol.world.fields import MAX_ROUNDS, Probability

LEAST_SINR = 1e-12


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
        self.widest = max(len(block) for block in self.blocks)
        return self.rng.randrange(self.bands)

    def choose(self, seen: Observation) -> int:
        self.rounds_seen += 1
        weight = 1 / min(self.rounds_seen, self.parameters.memory)
        for band in range(self.bands):
            latest_db = seen.gain_db[band] - seen.interference_dbm[band]
            if self.widest > 1:
                latest_db = self._bonded_sinr_db(seen, band)
            self.means_db[band] += weight * (latest_db - self.means_db[band])
        best = self.means_db.index(max(self.means_db))
        is_better = self.means_db[best] > self.means_db[seen.band] + self.parameters.margin_db
        return best if is_better and self.rng.random() < self.parameters.move else seen.band

    def _bonded_sinr_db(self, seen: Observation, band: int) -> float:
        """Over all the bands that it bonds. Where those are fewer, it is the SINR of the same rate at full width."""
        interference = 0.0
        for part in self.blocks[band]:
            interference += from_db(seen.interference_dbm[part])
        power_dbm = usual_value(self, POWER, USUAL_POWER_DBM)
        sinr = from_db(power_dbm + seen.gain_db[band]) / interference
        return in_db(max((1 + sinr) ** (len(self.blocks[band]) / self.widest) - 1, LEAST_SINR)) - power_dbm
