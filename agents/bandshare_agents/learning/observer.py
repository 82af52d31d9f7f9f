"""Scales what users know into observations, and keeps those of the last rounds."""

from collections.abc import Iterable, Mapping
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bandshare_agents.learning.layout import KNOWN_IN_ADVANCE, MAX_THROUGHPUT, Feature, Layout

Array = NDArray[Any]
Values = Mapping[str, Any]
"""For each feature, [user, value], or whatever has as many numbers. Relative ones also need MAX_THROUGHPUT."""

LEAST_DIVISOR = 1e-30


class Part(NamedTuple):
    """A feature's rows in a frame."""

    feature: Feature
    rows: slice
    choices: Array


class Observer:
    """A frame has the features of one round. An observation has each feature's last frames, the newest first.

    A frame is [value, user], since NumPy is slow along a short last axis.
    """

    def __init__(self, layout: Layout, users: int) -> None:
        features = layout.features
        sizes = [feature.size for feature in features]
        self._users = users
        self._parts = [
            Part(feature, slice(*ends), np.array(feature.choices)[:, None])
            for feature, ends in zip(features, pairwise(accumulate(sizes, initial=0)), strict=True)
        ]
        self._low, self._high, self._blank, self._centre, self._spread = (
            np.repeat([getattr(feature, name) for feature in features], sizes)[:, None].astype(np.float32)
            for name in ("low", "high", "blank", "centre", "spread")
        )
        self._is_measured = np.repeat([feature.name not in KNOWN_IN_ADVANCE for feature in features], sizes)[:, None]
        self._logarithmic = np.flatnonzero(np.repeat([feature.is_logarithmic for feature in features], sizes))
        self._is_shifted = any(feature.centre or feature.spread != 1 for feature in features)
        self._raw = np.zeros((sum(sizes), users), np.float32)
        self._frames = np.zeros((layout.history, sum(sizes), users), np.float32)
        cells = np.arange(layout.inputs).reshape(layout.history, -1)
        self._flat_order = np.concatenate([cells[:, part.rows].ravel() for part in self._parts])

    def begin(self, values: Values, users: Array) -> None:
        """These users did not play the last round. They have only what is known in advance, and no past."""
        raw = self._filled(values, [part for part in self._parts if part.feature.name in KNOWN_IN_ADVANCE])
        self._frames[:, :, users] = self._scaled(np.where(self._is_measured, self._blank, raw[:, users]))

    def add(self, values: Values) -> None:
        """Takes a round that all users played."""
        frames = self._frames
        if len(frames) > 1:
            frames[1:] = frames[:-1]
        frames[0] = self._scaled(self._filled(values, self._parts))

    def flat(self) -> Array:
        """[user, input]."""
        inputs = self._frames.reshape(-1, self._users)
        return (inputs if len(self._frames) == 1 else inputs.take(self._flat_order, axis=0)).T.copy()

    def by_name(self) -> dict[str, Array]:
        """Each is [user, round, value]."""
        return {feature.name: self._frames[:, rows].transpose(2, 0, 1).copy() for feature, rows, _ in self._parts}

    def bounds(self) -> dict[str, Array]:
        """Each feature's [low or high, value] in a frame."""
        ends = self._scaled(np.hstack((self._low, self._high)))
        return {feature.name: ends[rows].T for feature, rows, _ in self._parts}

    def _filled(self, values: Values, parts: Iterable[Part]) -> Array:
        for feature, rows, choices in parts:
            value = np.asarray(values[feature.name]).reshape(self._users, -1)
            if feature.is_relative:
                value = value / np.maximum(values[MAX_THROUGHPUT], LEAST_DIVISOR)
            self._raw[rows] = (value.T[:, None] == choices).reshape(-1, self._users) if len(choices) else value.T
        return self._raw

    def _scaled(self, raw: Array) -> Array:
        """It works in place."""
        np.minimum(np.maximum(raw, self._low, out=raw), self._high, out=raw)
        if self._is_shifted:
            raw -= self._centre
            raw /= self._spread
        if len(self._logarithmic):
            values = raw[self._logarithmic].astype(np.float64)  # in float32, processors differ in the last bit
            raw[self._logarithmic] = np.copysign(np.log1p(np.abs(values)), values)
        return raw
