"""What the two source papers' models share: users interfere along the edges of a graph, and only on the same band."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import Bools, Floats, Ints, Numbers, cells_of, in_cells, on_own_band
from bandshare_channel.controls import Control
from bandshare_channel.models.model import Model, outcome
from bandshare_channel.world.graph import Graph
from bandshare_protocol.wire.controls import SILENT


def without_silent(actions: Actions) -> Actions:
    """The silent users are off the air."""
    if SILENT not in actions.controls:
        return actions
    sent = actions.among(actions.transmitting)
    return Actions(sent.band, sent.second_band, blocked=actions.blocked)


class GraphGame(Model):
    """A payoff is a band's level times a user's reach. Exact theory rests on that form.

    A silent user still listens. To everybody else it is off the air.
    """

    controls: ClassVar[dict[str, Control]] = {SILENT: Control(0, 0, 1, choices=(0, 1), optional=True)}

    keeps_form = True
    """False where local primaries make some neighbours count for less than others."""
    weights: Floats | None = None
    """Of the graph's edges, if the game counts them and they are not all 1."""
    grid: float | Floats
    """Payoffs are rounded to multiples of its inverse. Runs side by side may differ in it, and it is then [user]."""
    _counted: tuple[bytes, Ints, Ints] | None = None

    @cached_property
    def may_send(self) -> Bools:
        return (self._values_of_silent == 0).any(axis=1)  # type: ignore[no-any-return]

    @cached_property
    def may_fall_silent(self) -> Bools:
        return (self._values_of_silent == 1).any(axis=1)  # type: ignore[no-any-return]

    @property
    def _values_of_silent(self) -> Floats:
        return self.network.controls.get(SILENT, np.zeros((self.users, 1)))

    def levels(self, availability: Floats) -> Floats:
        """The level of each band. The bands are the last axis."""
        raise NotImplementedError

    def reach(self, rivals: Numbers, neighbours: Numbers | int) -> Numbers:
        """The reach of a user with `neighbours` on the air, of whom `rivals` are on its band."""
        raise NotImplementedError

    def levels_for_users(self, availability: Floats) -> Floats:
        """In one round: [band], or with local primaries [user, band]."""
        levels = self.levels(availability)
        return levels if self.local is None else levels * self.local

    def own_levels(self, availability: Floats) -> Floats:
        """[user, band] in one round."""
        return np.broadcast_to(self.levels_for_users(availability), (self.users, self.bands))

    def on(self, graph: Graph, users: Numbers | None = None) -> Self:
        """The game on another graph. `users` picks those that its users stand for, and brings their own primaries.

        Those lower a user's own level, but all its neighbours count in full, so that the game keeps its form.
        Nobody in it is silent.
        """
        game = type(self)(replace(self.network, graph=graph, local=None, controls={}), self.parameters)
        game.local = None if self.local is None or users is None else self.local[users]
        return game

    def rounded(self, payoffs: Floats) -> Floats:
        """Drops the last digits, so that payoffs that are equal on paper, like 0.3/9 and 0.5/15, compare equal."""
        return np.rint(payoffs * self.grid) / self.grid  # type: ignore[no-any-return]

    def connected(self) -> Bools:
        return self.graph.degrees > 0

    def alternatives(self, availability: Floats, actions: Actions) -> Floats:
        """For one round, or for many at once, with the rounds as a first axis."""
        return self.or_silent(self.if_sending(availability, actions))

    def if_sending(self, availability: Floats, actions: Actions) -> Floats:
        """What each user would expect if it alone moved, and sent on each band. It is 0 for one who may not send."""
        if availability.ndim == 1:
            return self.if_sending(availability[None], actions[None])[0]  # type: ignore[no-any-return]
        payoffs = self._on_each_band(availability, without_silent(actions))
        return payoffs * self.may_send[:, None] if SILENT in actions.controls else payoffs

    def or_silent(self, payoffs: Floats) -> Floats:
        """The better of these payoffs, [..., user, band], and of silence for those who may choose it."""
        if self.weights is None or SILENT not in self.network.controls:  # only a weight makes a payoff negative
            return payoffs
        return np.where(self.may_fall_silent[:, None], np.maximum(payoffs, 0), payoffs)

    def _on_each_band(self, availability: Floats, actions: Actions) -> Floats:
        """[round, user, band], where nobody is silent."""
        rivals = self.rivals(actions.band, self.weights is not None)
        neighbours = rivals.sum(axis=-1, keepdims=True)
        if actions.second_band is not None:
            rivals = rivals + self.rivals(actions.second_band, self.weights is not None)
        levels = self.levels(availability)[:, None, :]
        return self.rounded((levels if self.local is None else levels * self.local) * self.reach(rivals, neighbours))

    @outcome(per_band=True, over_period="last")
    def load(self, availability: Floats, actions: Actions) -> Numbers:
        """The neighbours on each band."""
        actions = without_silent(actions)
        both = (bands for bands in (actions.unblocked_band, actions.second_band) if bands is not None)
        return np.asarray(sum(self.rivals(bands[None])[0] for bands in both))

    @outcome(per_band=True)
    def busy(self, availability: Floats, actions: Actions) -> Floats:
        """The share of the round in which a primary or a neighbour held each band.

        A neighbour that sends on a band holds all that the primaries leave of it.
        """
        rows = np.atleast_2d(availability)  # one for all users, for each run, or for each user
        free = rows.repeat(self.users // len(rows), axis=0)
        return np.where(self.load(availability, actions) > 0, 1.0, 1 - free)

    @outcome()
    def collided(self, availability: Floats, actions: Actions) -> Bools:
        """Whether a neighbour was on the user's band, busy or not."""
        sent = without_silent(actions)
        crowded = self.crowds(sent.unblocked_band, sent.second_band) > 1
        if sent is not actions:
            crowded &= sent.on_air
        return crowded if actions.blocked is None else crowded & ~actions.blocked

    def crowds(self, band: Ints, second: Ints | None = None) -> Ints:
        """For each user, how many are on `band[user]` among itself and its neighbours."""
        if second is not None:
            rivals = self.rivals(band[None])[0] + self.rivals(second[None])[0]
            return rivals[np.arange(len(band)), band] + 1  # type: ignore[no-any-return]
        if self.graph.complete:
            cells, crowds = self._cells(band)
            return crowds.take(cells)
        return self.on_the_same_band(band) + 1

    def on_the_same_band(self, band: Ints) -> Ints:
        """How many of each user's neighbours are on its band, counted along the list of edges."""
        low, high = self.graph.ends
        same = self.graph.edges.compress(band.take(low) == band.take(high), axis=0)
        return np.bincount(same.ravel(), None, len(band))

    def by_crowd(self, payoff: Callable[[Numbers, Ints], Floats], values: Numbers, band: Ints) -> Floats:
        """For each user, the payoff of its band's value and its crowd. The values are as `on_own_band` takes them.

        Where all users on a band get the same, that is worked out once, and also for bands with a crowd of 0.
        """
        if self.graph.complete and values.size <= self.graph.runs * self.bands:
            cells, crowds = self._cells(band)
            return payoff(in_cells(values), crowds).take(cells)
        return payoff(on_own_band(values, band), self.crowds(band))

    def _cells(self, band: Ints) -> tuple[Ints, Ints]:
        """On a complete graph: each user's cell, and the users in each cell, as `in_cells` has them."""
        counted = self._counted
        key = band.tobytes()
        if counted is None or counted[0] != key:
            runs = self.graph.runs
            cells = cells_of(band, self.graph.runs, self.bands)
            crowds = np.bincount(cells, None, runs * (self.bands + 1))
            counted = self._counted = key, cells, crowds.reshape(runs, -1) if runs > 1 else crowds
        return counted[1:]

    def rivals(self, band: Ints, weighted: bool = False) -> Numbers:
        """The neighbours that each user has on each band: [round, user, band] from [round, user]."""
        if self.graph.complete:
            by_run = band.reshape(-1, band.shape[1] // self.graph.runs)
            others = Actions(by_run).occupancy(self.bands)[:, None, :] - (by_run[:, :, None] == np.arange(self.bands))
            return np.reshape(others, (*band.shape, self.bands))
        rounds, size = band.shape
        width = self.bands + 1
        users, neighbours, weights = self.graph.links
        # The bands are outermost in memory, which makes sums over them quick.
        cells = (band[:, neighbours] + np.intp(1)) * band.size + users + np.arange(0, band.size, size)[:, None]
        counted = np.tile(weights, rounds) if weighted and weights is not None else None
        return (
            np.bincount(cells.ravel(), counted, width * band.size).reshape(width, rounds, size)[1:].transpose(1, 2, 0)
        )
