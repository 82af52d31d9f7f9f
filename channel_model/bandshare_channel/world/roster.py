"""When each user is on the air, and what its rule asks to be told."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bandshare_channel.arrays import Bools, Ints


@dataclass
class Roster:
    """For each user, the round it joins, the round it leaves, and what it is told."""

    join: Ints
    leave: Ints
    talks: Bools
    knows_quality: Bools
    needs: Mapping[str, Bools]
    """For each field of the outcome that anybody needs, who does."""

    @classmethod
    def side_by_side(cls, runs: Sequence["Roster"]) -> "Roster":
        arrays = {key: np.concatenate([vars(run)[key] for run in runs]) for key in vars(runs[0]) if key != "needs"}
        return cls(**arrays, needs={name: np.concatenate([run.needs[name] for run in runs]) for name in runs[0].needs})

    @property
    def knows_neighbours(self) -> Bools:
        return self.talks | self.needs.get("sensed", False)
