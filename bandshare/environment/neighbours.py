"""Learners among their neighbours: when they announce, and what they know of the others' bands."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from bandshare_channel.arrays import OFF_AIR, Bools, Ints
from bandshare_channel.medium.outcomes import SENSED
from bandshare_channel.medium.round import Medium, Played
from bandshare_protocol.world.settings import Announcing


class LearnersTalk:
    """Learners announce their band, by their group's policy."""

    def __init__(self, policies: Sequence[Announcing | None], groups: Ints) -> None:
        self._policies = [
            (policy, groups == group) for group, policy in enumerate(policies) if policy and group in groups
        ]
        self._band: Ints = np.full(len(groups), OFF_AIR)
        self._changed_in = np.zeros(len(groups), np.int64)
        self._sent_in = np.zeros(len(groups), np.int64)

    def announcing(self, band: Ints, round_: int) -> Bools:
        self._changed_in[band != self._band] = round_
        self._band = band
        due = np.zeros(len(band), np.bool_)
        for policy, members in self._policies:
            due |= members & policy.is_due(round_ - self._changed_in, round_ - self._sent_in)
        self._sent_in[due] = round_
        return np.asarray(due & (band != OFF_AIR))


class NeighbourCounts:
    """Counts each learner's neighbours on each band: where it sensed them, or else where it last heard them."""

    def __init__(self, medium: Medium, users: Ints) -> None:
        world = medium.network.world
        self._users = users
        self._size = medium.network.graph.size
        self._width = world.bands + 1
        listeners, self._senders, _ = medium.network.graph.links
        self._first_cell = listeners * self._width + 1
        senses = medium.roster.needs.get(SENSED, np.zeros(self._size, np.bool_))
        self._sensing_links = np.flatnonzero(senses[listeners])
        self._band = np.full(len(listeners), OFF_AIR)
        """What the listener of each link believes."""
        self._cells_of_second_bands: Ints = np.empty(0, np.int64)
        self._on_the_way: deque[Ints] = deque(maxlen=world.peer_links.delay + 1)

    def observe(self, played: Played, announced_bands: Ints) -> None:
        if played.heard is not None:
            self._on_the_way.append(announced_bands)
            self._band[played.heard] = self._on_the_way[0].take(self._senders.take(played.heard))
        if len(links := self._sensing_links):
            sensed = played.told[SENSED].take(links, axis=0)
            self._band[links] = sensed[:, 0]
            on_two = np.flatnonzero(sensed[:, 1] != OFF_AIR)
            self._cells_of_second_bands = self._first_cell[links[on_two]] + sensed[on_two, 1]

    def counts(self) -> Ints:
        """[learner, band]."""
        cells = np.concatenate((self._first_cell + self._band, self._cells_of_second_bands))
        return np.bincount(cells, None, self._size * self._width).reshape(self._size, -1)[self._users, 1:]
