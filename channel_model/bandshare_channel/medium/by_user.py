"""Turns the stations' choices into the medium's arrays, and its arrays into what each station is told."""

import struct
from collections.abc import Mapping
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from bandshare_channel.arrays import OFF_AIR, Bools, Floats, Ints, Numbers
from bandshare_channel.block import Actions
from bandshare_channel.models.model import Model
from bandshare_protocol.wire.actions import Action, Choice, bands_of

Choices = list[Choice]
"""For each user. One who is off the air has OFF_AIR."""


def actions_of(choices: Choices, usual_controls: Mapping[str, Floats]) -> Actions:
    try:
        return Actions(np.frombuffer(struct.pack(f"{len(choices)}q", *choices), np.int64), None, usual_controls)
    except struct.error:  # somebody chose more than a band
        band, second = np.array([(*bands_of(choice), OFF_AIR)[:2] for choice in choices]).T
    controls = {name: values.copy() for name, values in usual_controls.items()}
    for user, choice in enumerate(choices):
        for name, value in choice.controls.items() if isinstance(choice, Action) else ():
            controls[name][user] = value
    return Actions(band, second, controls)


class Teller:
    """Hands out a round's outcome. `needs` says, for each further field of it, who is told that."""

    def __init__(self, model: Model, needs: Mapping[str, Bools]) -> None:
        self.model, self.graph, self.needs = model, model.graph, needs

    def senders(self, links: Ints) -> list[list[int]]:
        """For each user, those whom it hears along these links."""
        flat, bounds = self.graph.links[1].take(links).tolist(), links.searchsorted(self.graph.first_links)
        return [flat[first:last] for first, last in pairwise(bounds.tolist())]

    def told(self, arrays: Mapping[str, Numbers], actions: Actions) -> dict[int, dict[str, Any]]:
        """For each user who needs further fields, their values."""
        told: dict[int, dict[str, Any]] = {}
        for name, users in self._users.items():
            values: Any = self._sensed(actions) if name == "sensed" else arrays[name].tolist()
            if name != "sensed" and getattr(self.model, name).per_neighbour:
                values = [values[first:last] for first, last in pairwise(self.graph.first_link)]
            for user in users:
                told.setdefault(user, {})[name] = values[user]
        return told

    @cached_property
    def _users(self) -> dict[str, list[int]]:
        return {name: np.flatnonzero(users).tolist() for name, users in self.needs.items() if users.any()}

    @cached_property
    def _neighbours(self) -> dict[int, list[tuple[int, int]]]:
        """Of each user who senses: their numbers in the graph, and in their own run."""
        size = self.graph.size // self.graph.runs
        return {
            user: [(other, other % size) for other in self.graph.neighbours(user)] for user in self._users["sensed"]
        }

    def _sensed(self, actions: Actions) -> dict[int, dict[int, tuple[int, ...]]]:
        sent = actions.as_sensed()
        used: list[tuple[int, ...]] = [() if band == OFF_AIR else (band,) for band in sent.band.tolist()]
        if sent.second_band is not None:
            for user in np.flatnonzero(sent.second_band != OFF_AIR).tolist():
                used[user] += (int(sent.second_band[user]),)
        return {
            user: {number: bands for other, number in around if (bands := used[other])}
            for user, around in self._neighbours.items()
        }
