"""When each user is on the air, and what its rule asks to be told."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bandshare_channel.arrays import Bools, Ints
from bandshare_channel.world.central_groups import CentralGroup, groups_side_by_side


@dataclass
class Roster:
    """For each user, the round it joins, the round it leaves, and what it is told."""

    join: Ints
    leave: Ints
    talks: Bools
    knows_quality: Bools
    needs: Mapping[str, Bools]
    """For each field of the outcome that anybody needs, who does."""
    central: Sequence[CentralGroup] = ()

    @property
    def arrays(self) -> dict[str, Any]:
        """The fields that have one value for each user."""
        return {key: value for key, value in vars(self).items() if key not in ("needs", "central")}

    @classmethod
    def side_by_side(cls, runs: Sequence["Roster"]) -> "Roster":
        arrays = {key: np.concatenate([vars(run)[key] for run in runs]) for key in runs[0].arrays}
        needs = {name: np.concatenate([run.needs[name] for run in runs]) for name in runs[0].needs}
        return cls(**arrays, needs=needs, central=groups_side_by_side([run.central for run in runs]))

    @property
    def knows_neighbours(self) -> Bools:
        return self.talks | self.needs.get("sensed", False)
