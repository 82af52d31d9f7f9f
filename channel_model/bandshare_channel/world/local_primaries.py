"""Primaries that reach only some of the users, so that availability differs from user to user."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np

from bandshare_channel.arrays import Bools, Floats, Ints, Numbers, fold_by_owner, items_of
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
        users = runs[0].shape[0]
        firsts = np.cumsum([0, *(len(run.activity) for run in runs)])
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
        return self._idle_under(slice(None))

    @cached_property
    def blocks_for_good(self) -> bool:
        """Whether some user never finds some band free."""
        return not self.idle.all()

    @cached_property
    def privately_idle(self) -> Floats:
        """The same without the shared primaries."""
        return self._idle_under(~self._is_shared[self.primary])

    @cached_property
    def shared_activity(self) -> Floats:
        """Of the shared primaries: those that come and go, and silence several users or bands at once."""
        return self.activity[self._is_shared]

    def blocks(self, users: Ints, bands: Ints, busy: Bools) -> Bools:
        """Whether any shared primary is on each user's band: [round, user, slot] from [round, primary, slot]."""
        whose, primaries = self._shared_over(users, bands)
        return fold_by_owner(np.logical_or, whose, busy.swapaxes(0, 1)[primaries], len(users), False).swapaxes(0, 1)

    def reach_any(self, users: Ints, bands: Ints) -> Bools:
        """For each shared primary, whether it covers any of these users' bands."""
        return np.bincount(self._shared_over(users, bands)[1], minlength=len(self.shared_activity)) > 0

    def free_slots(self, rng: np.random.RandomState, slots: int, free_everywhere: Ints) -> Ints:
        """[user, band] for one round. All who are near a primary meet the same number of its busy slots."""
        busy = draw_binomial(rng, slots, self.activity)
        free = np.tile(free_everywhere, self.shape[0])
        for cells, primaries in self._layers:
            before = free[cells]
            taken = busy[primaries]
            lost = np.where(before == slots, taken, np.where(taken == slots, before, 0))
            if (mixed := (before % slots > 0) & (taken % slots > 0)).any():
                lost[mixed] = rng.hypergeometric(taken[mixed], slots - taken[mixed], before[mixed])
            free[cells] = before - lost
        return free.reshape(tuple(self.shape))

    def _idle_under(self, covers: Bools | slice) -> Floats:
        idle = np.ones(tuple(self.shape))
        np.multiply.at(idle, (self.user[covers], self.band[covers]), 1 - self.activity[self.primary[covers]])
        return idle

    @cached_property
    def _is_shared(self) -> Bools:
        covers = np.bincount(self.primary, minlength=len(self.activity))
        return np.asarray((covers > 1) & (self.activity > 0) & (self.activity < 1))

    def _shared_over(self, users: Ints, bands: Ints) -> tuple[Ints, Ints]:
        """Each cover of these by a shared primary: its place in `users`, and the primary's among the shared."""
        first, primaries = self._shared_by_cell
        whose, covers = items_of(first, users * self.shape[1] + bands)
        return whose, primaries[covers]

    @cached_property
    def _shared_by_cell(self) -> tuple[Ints, Ints]:
        kept = self._is_shared[self.primary]
        cells = (self.user * self.shape[1] + self.band)[kept]
        numbers = (self._is_shared.cumsum() - 1)[self.primary[kept]]
        first = np.append(0, np.bincount(cells, minlength=self.idle.size).cumsum())
        return first, numbers[np.argsort(cells, kind="stable")]

    @cached_property
    def _layers(self) -> list[tuple[Ints, Ints]]:
        """The covers as cells and their primaries, in sets that have no cell twice."""
        cells = self.user * self.shape[1] + self.band
        order = np.argsort(cells, kind="stable")
        depth = np.arange(len(order)) - np.searchsorted(cells[order], cells[order])
        layers = np.split(order[np.argsort(depth, kind="stable")], np.bincount(depth).cumsum()[:-1])
        return [(cells[covers], self.primary[covers]) for covers in layers]
