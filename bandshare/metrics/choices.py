"""The values that users gave their controls, such as power, over the second half of a run."""

import math
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import Floats
from bandshare_channel.block import Block
from bandshare_channel.controls import nearest_levels
from bandshare_channel.network import Network
from bandshare_protocol.wire.controls import POWER, SILENT

Shares = dict[str, list[list[float]]]
"""For each control, its values in rising order, each with its share of the user-rounds.

A value from a range counts for the nearest level. Such a control has a second entry, "mean NAME", with its exact mean.
"""
_MEAN = "mean "


@dataclass
class _Tally:
    """Of one control."""

    counts: Counter[float] = field(default_factory=Counter)
    """The user-rounds at each value."""
    total: float = 0.0
    """The sum of the values as they were chosen, if some are from a range. Powers are summed as milliwatts."""


class Choices:
    """A control counts only for users who have more than one value of it. A silent user has no other control."""

    def __init__(self, network: Network) -> None:
        self._first = network.world.halfway
        self._allowed = network.controls
        self._levels = {name: network.range_levels[name] for name in network.ranges_among(network.counted)}
        if network.world.radio:  # it may have had a value that is not listed, such as its legal limit
            self._levels = {name: np.sort(values) for name, values in self._allowed.items()}
        choosing = {name: (each != each[:, :1]).any(axis=1) & network.counted for name, each in self._allowed.items()}
        self._choosers = {name: users for name, users in choosing.items() if users.any()}
        self._tallies = {name: _Tally() for name in self._choosers}
        self._last: Actions | None = None

    def __contains__(self, control: str) -> bool:
        return control in self._choosers

    def add(self, block: Block) -> None:
        if not self._choosers:
            return
        actions = block.actions(self._allowed)
        self._last = actions[np.array([-1])]
        if block.end > self._first:
            self._count(self._tallies, actions[max(0, self._first - block.first) :], 1)

    def shares(self, spared: int) -> Shares:
        """The last round counts again for the `spared` rounds of the second half."""
        tallies = {name: _Tally(each.counts.copy(), each.total) for name, each in self._tallies.items()}
        if spared and self._last:
            self._count(tallies, self._last, spared)
        shares: Shares = {}
        for name, tally in tallies.items():
            user_rounds = tally.counts.total()
            if not user_rounds:
                continue
            shares[name] = [[value, count / user_rounds] for value, count in sorted(tally.counts.items()) if count]
            if name in self._levels:
                shares[_MEAN + name] = [[_rounded(_from_linear(name, tally.total / user_rounds)), 1.0]]
        return shares

    def _count(self, tallies: dict[str, _Tally], actions: Actions, times: int) -> None:
        for name, users in self._choosers.items():
            counted = (actions.on_air if name == SILENT else actions.transmitting) & users
            values = actions.controls[name]
            if name in self._levels:
                tallies[name].total += times * float(_linear(name, values[counted]).sum())
                values = nearest_levels(self._levels[name], values)
            for value in np.unique(self._allowed[name][users]).tolist():
                tallies[name].counts[value] += times * int(np.count_nonzero(counted & (values == value)))


def control_names(shares: Shares) -> list[str]:
    return [name for name in shares if not name.startswith(_MEAN)]


def is_by_levels(shares: Shares, control: str) -> bool:
    return _MEAN + control in shares


def mean_of(shares: Shares, control: str) -> float | None:
    pairs = shares.get(_MEAN + control, shares.get(control))
    if pairs is None:
        return None
    values, weights = np.transpose(pairs)
    return _rounded(_from_linear(control, float(_linear(control, values) @ weights)))


def _linear(control: str, values: Floats) -> Floats:
    """A mean of decibels would take a link that is nearly off for a great saving."""
    return 10 ** (values / 10) if control == POWER else values


def _from_linear(control: str, mean: float) -> float:
    return 10 * math.log10(mean) if control == POWER else mean


class PooledShares:
    """The mean of several runs' shares."""

    def __init__(self) -> None:
        self._sums: dict[str, dict[float, float]] = {}
        self._means: dict[str, tuple[float, int]] = {}
        """For each range, the sum of the runs' means, and their number."""

    def add(self, shares: Shares) -> None:
        for name in control_names(shares):
            sums = self._sums.setdefault(name, {})
            for value, share in shares[name]:
                sums[value] = sums.get(value, 0.0) + share
            if is_by_levels(shares, name):
                total, runs = self._means.get(name, (0.0, 0))
                self._means[name] = total + (mean_of(shares, name) or 0.0), runs + 1

    def shares(self) -> Shares:
        by_value = {
            name: [[value, round(sums[value] / sum(sums.values()), 10)] for value in sorted(sums)]
            for name, sums in self._sums.items()
        }
        return by_value | {_MEAN + name: [[_rounded(total / runs), 1.0]] for name, (total, runs) in self._means.items()}


def _rounded(mean: float) -> float:
    """Without the last digits, which depend on the order of a sum."""
    return float(f"{mean:.12g}")
