"""The users for whom the channel model plans, since their rule is a central baseline."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bandshare_channel.arrays import Bools, Ints, Numbers

WMMSE = "wmmse"
_BY_USER = ("users", "periods", "phases")


class Planning(NamedTuple):
    """A central rule with its parameters."""

    rule: str
    objective: str
    age: int
    effort: float = 1.0


@dataclass(frozen=True)
class CentralGroup:
    """All users with one `planning`, whichever of the scenario's groups they are in. Each array is [user]."""

    planning: Planning
    users: Bools
    periods: Ints
    phases: Ints

    @property
    def plays_side_by_side(self) -> bool:
        """A search treats a network as one game, so it would mix up the runs."""
        return self.planning.rule == WMMSE

    def deciding_in(self, round_: int) -> Bools:
        return np.asarray(self.users & (round_ % self.periods == self.phases))


def groups_side_by_side(runs: Sequence[Sequence[CentralGroup]]) -> tuple[CentralGroup, ...]:
    joined = []
    for alike in zip(*runs, strict=True):
        arrays = {name: np.concatenate([getattr(group, name) for group in alike]) for name in _BY_USER}
        joined.append(replace(alike[0], **arrays))
    return tuple(joined)


def arrays_of_groups(groups: Sequence[CentralGroup]) -> dict[str, Numbers]:
    """Their form inside the channel model's orders."""
    if not groups:
        return {}
    arrays = {f"central.{name}": np.array([getattr(group, name) for group in groups]) for name in _BY_USER}
    return arrays | {"central.plannings": np.array([json.dumps(group.planning) for group in groups])}


def groups_of_arrays(arrays: Mapping[str, Numbers]) -> tuple[CentralGroup, ...]:
    return tuple(
        CentralGroup(Planning(*json.loads(text)), *(arrays[f"central.{name}"][index] for name in _BY_USER))
        for index, text in enumerate(arrays.get("central.plannings", ()))
    )
