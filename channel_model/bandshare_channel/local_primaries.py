"""Primaries that reach only some of the users, so that availability differs from user to user."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np

from bandshare_channel.arrays import Floats, Ints, Numbers
from bandshare_channel.draws import draw_binomial


@dataclass(frozen=True)
class LocalPrimaries:
    """Each is busy in a slot with its activity, whatever all others do. A cover is a user's band that one occupies."""

    shape: Ints
    """The numbers of users and of bands."""
    activity: Floats
    """Of each primary."""
    primary: Ints
    user: Ints
    band: Ints
    """Of each cover."""

    @classmethod
    def of_arrays(cls, arrays: Mapping[str, Numbers]) -> Self | None:
        return cls(*(arrays[f"primaries.{each.name}"] for each in fields(cls))) if "primaries.shape" in arrays else None

    @classmethod
    def side_by_side(cls, runs: Sequence[Self]) -> Self:
        """Those of several runs, whose users follow each other."""
        users, firsts = runs[0].shape[0], np.cumsum([0, *(len(run.activity) for run in runs)])
        parts = [
            (run.activity, run.primary + firsts[index], run.user + index * users, run.band)
            for index, run in enumerate(runs)
        ]
        return cls(runs[0].shape * (len(runs), 1), *map(np.concatenate, zip(*parts, strict=True)))

    def arrays(self) -> dict[str, Numbers]:
        return {f"primaries.{each.name}": getattr(self, each.name) for each in fields(self)}

    @cached_property
    def idle(self) -> Floats:
        """[user, band]: the share of the slots that all of them leave free."""
        idle = np.ones(tuple(self.shape))
        np.multiply.at(idle, (self.user, self.band), 1 - self.activity[self.primary])
        return idle

    def free_slots(self, rng: np.random.RandomState, slots: int, free_everywhere: Ints) -> Ints:
        """[user, band] for one round. All who are near a primary meet the same number of its busy slots."""
        busy, free = draw_binomial(rng, slots, self.activity), np.tile(free_everywhere, self.shape[0])
        for cells, primaries in self._layers:
            before, taken = free[cells], busy[primaries]
            lost = np.where(before == slots, taken, np.where(taken == slots, before, 0))
            if (mixed := (before % slots > 0) & (taken % slots > 0)).any():
                lost[mixed] = rng.hypergeometric(taken[mixed], slots - taken[mixed], before[mixed])
            free[cells] = before - lost
        return free.reshape(tuple(self.shape))

    @cached_property
    def _layers(self) -> list[tuple[Ints, Ints]]:
        """The covers as cells and their primaries, in sets that have no cell twice."""
        cells = self.user * self.shape[1] + self.band
        order = np.argsort(cells, kind="stable")
        depth = np.arange(len(order)) - np.searchsorted(cells[order], cells[order])
        layers = np.split(order[np.argsort(depth, kind="stable")], np.bincount(depth).cumsum()[:-1])
        return [(cells[covers], self.primary[covers]) for covers in layers]
