"""Scales what users know into observations, and keeps those of the last rounds."""

from collections.abc import Iterable, Mapping
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bandshare_agents.learning.layout import KNOWN_IN_ADVANCE, MAX_THROUGHPUT, Feature, Layout

Array = NDArray[Any]
Values = Mapping[str, Any]
"""For each feature, [user, value] or what broadcasts to that. Relative ones also need MAX_THROUGHPUT."""

LEAST_DIVISOR = 1e-30


class Columns(NamedTuple):
    """Those of one feature in a frame."""

    feature: Feature
    place: slice
    choices: Array


class Observer:
    """A frame has the features of one round. An observation has each feature's last frames, the newest first."""

    def __init__(self, layout: Layout, users: int) -> None:
        features = layout.features
        sizes = [feature.size for feature in features]
        self._columns = [
            Columns(feature, slice(*ends), np.array(feature.choices))
            for feature, ends in zip(features, pairwise(accumulate(sizes, initial=0)), strict=True)
        ]
        self._low, self._high, self._blank, self._centre, self._spread = (
            np.repeat([getattr(feature, name) for feature in features], sizes)
            for name in ("low", "high", "blank", "centre", "spread")
        )
        self._logarithmic = np.flatnonzero(np.repeat([feature.is_logarithmic for feature in features], sizes))
        self._is_measured = np.repeat([feature.name not in KNOWN_IN_ADVANCE for feature in features], sizes)
        self._raw = np.zeros((users, sum(sizes)))
        self._frames = np.zeros((users, layout.history, sum(sizes)), np.float32)
        cells = np.arange(layout.inputs).reshape(layout.history, -1)
        self._flat_order = np.concatenate([cells[:, each.place].ravel() for each in self._columns])

    def begin(self, values: Values, users: Array) -> None:
        """These users did not play the last round. They have only what is known in advance, and no past."""
        raw = self._filled(values, [each for each in self._columns if each.feature.name in KNOWN_IN_ADVANCE])
        self._frames[users] = self._scaled(np.where(self._is_measured, self._blank, raw[users]))[:, None]

    def add(self, values: Values) -> None:
        """Takes a round that all users played."""
        frames = self._frames
        if frames.shape[1] > 1:
            frames[:, 1:] = frames[:, :-1]
        frames[:, 0] = self._scaled(self._filled(values, self._columns))

    def flat(self) -> Array:
        """[user, input]."""
        return self._frames.reshape(len(self._frames), -1).take(self._flat_order, axis=1)

    def by_name(self) -> dict[str, Array]:
        """Each is [user, round, value]."""
        return {feature.name: self._frames[:, :, place].copy() for feature, place, _ in self._columns}

    def bounds(self) -> dict[str, Array]:
        """Each feature's [low or high, value] in a frame."""
        ends = self._scaled(np.array([self._low, self._high])).astype(np.float32)
        return {feature.name: ends[:, place] for feature, place, _ in self._columns}

    def _filled(self, values: Values, columns: Iterable[Columns]) -> Array:
        for feature, place, choices in columns:
            value = values[feature.name]
            if feature.choices:
                value = (np.asarray(value)[..., None] == choices).reshape(-1, feature.size)
            elif feature.is_relative:
                value = value / np.maximum(values[MAX_THROUGHPUT], LEAST_DIVISOR)
            self._raw[:, place] = value
        return self._raw

    def _scaled(self, raw: Array) -> Array:
        scaled: Array = (np.minimum(np.maximum(raw, self._low), self._high) - self._centre) / self._spread
        if len(self._logarithmic):
            values = scaled[:, self._logarithmic]
            scaled[:, self._logarithmic] = np.copysign(np.log1p(np.abs(values)), values)
        return scaled
