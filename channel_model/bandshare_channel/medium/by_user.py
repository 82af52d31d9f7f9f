"""The medium as stations meet it: Python's own values for each user, in place of arrays."""

import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from bandshare_channel.actions import Actions, Announcements
from bandshare_channel.arrays import OFF_AIR, Floats, Ints, Numbers
from bandshare_channel.block import Row
from bandshare_channel.medium.outcomes import SENSED
from bandshare_channel.medium.round import Medium, Played
from bandshare_protocol.wire.actions import Action, Choice

Choices = list[Choice]
"""For each user. One who is off the air has OFF_AIR."""
Announced = Mapping[int, tuple[int, int]]
"""For each user who announced, the bytes of the payload and the count of numbers in it."""


@dataclass(slots=True)
class UserOutcomes:
    """Users are counted by their place among those that `ByUser` serves."""

    played: Played
    throughputs: Sequence[float]
    """A view and not a list, since in a settled run few users look at theirs."""
    heard: list[list[int]] | None
    """For each user, the neighbours whose announcement of `delay` rounds ago reached it. None if nobody talks."""
    told: dict[int, dict[str, Any]]
    """For each user who needs further fields of the outcome, their values."""


class ByUser:
    def __init__(self, medium: Medium, users: Ints | None = None) -> None:
        """It serves these rising `users`, or all."""
        self.medium = medium
        self._graph = medium.network.graph
        self._some = users
        self.users = np.arange(self._graph.size) if users is None else users
        self._usual_controls = {name: values[self.users] for name, values in medium.network.usual_controls().items()}
        self._needing = {
            name: [(place, int(self.users[place])) for place in np.flatnonzero(needed[self.users]).tolist()]
            for name, needed in medium.roster.needs.items()
            if needed[self.users].any()
        }
        self._silence = Announcements.none(self._graph.size)
        self.actions = medium.caches.while_equal(self._actions_of)
        self.announcements = medium.caches.while_equal(self._announcements_of)
        self._sensed = medium.caches.last(self._sensed_by_link)
        self._senders = medium.caches.last(self._senders_along)

    def play(self, choices: Choices, announced: Announced, measured: Row | None = None) -> UserOutcomes:
        """A round of all the medium's users."""
        announcements = self.announcements(announced) if announced else self._silence
        return self.outcomes(self.medium.play(self.actions(choices), announcements, measured))

    def outcomes(self, played: Played) -> UserOutcomes:
        throughputs = played.told_throughputs
        if self._some is not None:
            throughputs = throughputs.take(self._some)
        heard = None if played.heard is None else self._senders(played.heard)
        return UserOutcomes(played, throughputs.data, heard, self._told(played.told) if self._needing else {})

    def _actions_of(self, choices: Choices) -> Actions:
        try:
            bands = np.frombuffer(struct.pack(f"{len(choices)}q", *choices), np.int64)
        except struct.error:  # somebody chose more than a band
            return _with_controls(choices, self._usual_controls)
        return Actions(bands, None, self._usual_controls)

    def _announcements_of(self, announced: Announced) -> Announcements:
        announcements = Announcements.none(self._graph.size)
        if announced:
            users = list(announced)
            announcements.sizes[users], announcements.counts[users] = zip(*announced.values(), strict=True)
        return announcements

    def _senders_along(self, links: Ints) -> list[list[int]]:
        listeners, senders, _ = self._graph.links
        if self._some is not None:
            links = links[np.isin(listeners.take(links), self._some, kind="table")]
        flat = senders.take(links).tolist()
        firsts = links.searchsorted(self._graph.first_links[self.users]).tolist()
        return [flat[first:last] for first, last in pairwise([*firsts, len(flat)])]

    def _told(self, arrays: Mapping[str, Numbers]) -> dict[int, dict[str, Any]]:
        told: dict[int, dict[str, Any]] = {}
        for name, users in self._needing.items():
            for (place, _), value in zip(users, self._values(name, arrays[name], users), strict=True):
                told.setdefault(place, {})[name] = value
        return told

    def _values(self, name: str, array: Numbers, users: list[tuple[int, int]]) -> list[Any]:
        if name == SENSED:
            neighbours, used, first = self._sensed(array)
            entries = [slice(first[user], first[user + 1]) for _, user in users]
            return [dict(zip(neighbours[each], used[each], strict=True)) for each in entries]
        values = array.tolist()
        declared = self.medium.game.outcomes[name]
        if declared.per_neighbour or declared.per_station:
            first = self._graph.first_link if declared.per_neighbour else self._graph.first_stations.tolist()
            return [values[first[user] : first[user + 1]] for _, user in users]
        return [values[user] for _, user in users]

    def _sensed_by_link(self, bands: Ints) -> tuple[list[int], list[tuple[int, ...]], list[int]]:
        """Of the links along which a neighbour sent: its number in their run, its bands, and each user's first link."""
        graph = self._graph
        sent = np.flatnonzero(bands[:, 0] != OFF_AIR)
        neighbours = graph.links[1].take(sent) % (graph.size // graph.runs)
        used: list[tuple[int, ...]] = list(zip(bands[sent, 0].tolist(), strict=True))
        for entry in np.flatnonzero(bands[sent, 1] != OFF_AIR).tolist():
            used[entry] += (int(bands[sent[entry], 1]),)
        return neighbours.tolist(), used, sent.searchsorted(graph.first_links).tolist()


def _with_controls(choices: Choices, usual_controls: Mapping[str, Floats]) -> Actions:
    controls = {name: values.copy() for name, values in usual_controls.items()}
    band: list[Any] = choices.copy()
    second = None
    for user, choice in enumerate(choices):
        if isinstance(choice, Action):
            band[user] = choice.band
            for name, value in choice.controls.items():
                controls[name][user] = value
        if isinstance(band[user], tuple):
            if second is None:
                second = np.full(len(choices), OFF_AIR)
            band[user], second[user] = band[user]
    return Actions(np.array(band), second, controls)
