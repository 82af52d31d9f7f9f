"""A trained policy as a rule. It needs only weights.json, which train.py writes, and no NumPy."""

import json
import math
from pathlib import Path

from bandshare import Observation, Rule


def state_of(band: int, throughput: float) -> int:
    """All that the policy looks at: the band just used, and whether it paid anything."""
    return 2 * band + (throughput > 0)


class Policy(Rule):
    """Draws the next band from a softmax over one row of a table of weights."""

    files = ("weights.json",)

    def start(self) -> int:
        self.table = json.loads((Path(__file__).parent / "weights.json").read_text())
        if len(self.table[0]) != self.bands:
            raise ValueError(f"weights.json is for {len(self.table[0])} bands. Run train.py again")
        return self.rng.randrange(self.bands)

    def choose(self, seen: Observation) -> int:
        odds = [math.exp(weight) for weight in self.table[state_of(seen.band, seen.throughput)]]
        self.record_value("chance of the likeliest band", max(odds) / sum(odds))
        return self.rng.choices(range(self.bands), odds)[0]
