"""What users know of their neighbours and stations, brought to the fixed sizes that a network needs."""

from collections.abc import Mapping, Sequence

import numpy as np

from bandshare_agents.learning.layout import HEARD, HEARD_MESSAGE, NEIGHBOURS, SENSED, Feature
from bandshare_agents.learning.observer import Array

NOTHING = -1
"""In place of a band or a message."""


def message_in(values: Sequence[float]) -> float:
    """Of an announcement. Another rule's numbers match none of a learner's messages, unless it sends just one."""
    return values[0] if len(values) == 1 else NOTHING


def is_about_others(feature: Feature) -> bool:
    return feature.listed_by is not None or feature.name in (NEIGHBOURS, SENSED)


class Surroundings:
    """A link joins a listener to one of its neighbours. A user's links follow each other, as its neighbours do."""

    def __init__(self, features: Sequence[Feature], bands: int, listeners: Array, senses: Array) -> None:
        """`listeners` has an entry for each link. `senses` has each user's `Layout.senses`."""
        self._bands = bands
        self._users = len(senses)
        self._listeners = listeners
        sensing_links = {NEIGHBOURS: senses[listeners], SENSED: np.ones(len(listeners), np.bool_)}
        self._counted = {each.name: sensing_links[each.name] for each in features if each.name in sensing_links}
        self._by_neighbour = [feature for feature in features if feature.listed_by == "neighbour"]
        self._by_station = [feature for feature in features if feature.listed_by == "station"]
        self._last = {HEARD: np.full(len(listeners), NOTHING), HEARD_MESSAGE: np.full(len(listeners), float(NOTHING))}
        """What each link's listener last heard."""

    def hear(self, links: Array, bands: Array, messages: Array) -> None:
        """If a link comes twice, the later announcement holds."""
        self._last[HEARD][links] = bands
        self._last[HEARD_MESSAGE][links] = messages

    def values(self, told: Mapping[str, Array], station_owners: Array) -> dict[str, Array]:
        """[user, value], from the round's lists. SENSED is [link, 2], as a neighbour may be on two bands."""
        values = {name: self._counts(told.get(SENSED), senses) for name, senses in self._counted.items()}
        if self._by_neighbour:
            levels = [told[feature.name] for feature in self._by_neighbour if feature.name not in self._last]
            rank = levels[0] if levels else self._last[HEARD] != NOTHING
            values |= self._sorted(self._by_neighbour, {**told, **self._last}, self._listeners, rank)
        if self._by_station:
            values |= self._sorted(self._by_station, told, station_owners, told[self._by_station[0].name])
        return values

    def _counts(self, sensed: Array | None, senses: Array) -> Array:
        """The neighbours on each band: as sensed along these links, and as last heard along the others."""
        first_cells = self._listeners * (self._bands + 1) + 1
        cells = first_cells + self._last[HEARD]
        if sensed is not None:
            cells = np.concatenate((cells[~senses], (first_cells[senses, None] + sensed[senses]).ravel()))
        return np.bincount(cells, None, self._users * (self._bands + 1)).reshape(self._users, -1)[:, 1:]

    def _sorted(
        self, features: Sequence[Feature], lists: Mapping[str, Array], owners: Array, rank: Array
    ) -> dict[str, Array]:
        """The highest ranks come first, in all lists alike. So a place stands for one neighbour throughout."""
        length = features[0].length
        counts = np.bincount(owners, minlength=self._users)
        width = max(length, counts.max())
        cells = np.arange(len(owners)) + (width * np.arange(self._users) - (counts.cumsum() - counts))[owners]

        def in_rows(values: Array, filler: float) -> Array:
            table = np.full(self._users * width, filler, np.float64)
            table[cells] = values
            return table.reshape(self._users, width)

        order = np.argsort(-in_rows(rank, -np.inf), axis=1, kind="stable")[:, :length]
        return {
            each.name: np.take_along_axis(in_rows(lists[each.name], NOTHING if each.choices else each.blank), order, 1)
            for each in features
        }
