"""Controls: what a user chooses beside its band, such as a transmit power."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import Floats, Ints
from bandshare_protocol.wire.controls import SILENT

Setting = Mapping[str, float]
"""One user's value of every control."""


@dataclass(frozen=True)
class Control:
    """A field of an action beside the band, such as a power. A scenario's group gives the values that it may take."""

    default: float
    low: float = -np.inf
    high: float = np.inf
    choices: tuple[float, ...] = ()
    """If given, the only values that it takes. A rule may then choose any of them, unless its group lists fewer."""
    optional: bool = False
    """Whether it is left out of a run in which no group names it. The actions then lack it, and so does the record.
    Where only some groups name it, the others keep its default."""


class Move(NamedTuple):
    """All that one user chooses."""

    band: int
    setting: Setting

    @property
    def is_silent(self) -> bool:
        return bool(self.setting.get(SILENT))


def stacked(moves: Sequence[Move]) -> Actions:
    """One user's moves as arrays, with an entry for each move."""
    controls = {name: np.array([move.setting[name] for move in moves]) for name in moves[0].setting}
    return Actions(np.array([move.band for move in moves]), None, controls)


def control_tables(
    allowed: Sequence[Mapping[str, Sequence[float]]],
    ranges: Sequence[Collection[str]],
    group_of: Ints,
    controls: Mapping[str, Control],
) -> dict[str, Floats]:
    """`Site.controls`, from each group's values, the names of those that are ranges, and the model's `controls`.

    A short row is filled up with its first value. A row does not keep the scenario's order, so that the search for the
    optimum does not depend on it.
    """
    tables: dict[str, Floats] = {}
    for name in allowed[0]:
        rows = [
            _usual_first(values[name], controls.get(name), is_range=name in ranged)
            for values, ranged in zip(allowed, ranges, strict=True)
        ]
        width = max(map(len, rows))
        tables[name] = np.array([row + row[:1] * (width - len(row)) for row in rows], np.float64)[group_of]
    return tables


def _usual_first(values: Sequence[float], control: Control | None, is_range: bool) -> list[float]:
    """The model's default if it is allowed, and then the others from the highest down."""
    falling = sorted(values, reverse=True)
    if control is None:
        return falling
    default = control.default
    if default in values or (is_range and falling[-1] < default < falling[0]):
        return [default, *(value for value in falling if value != default)]
    return falling


def level_tables(
    allowed: Sequence[Mapping[str, Sequence[float]]], ranges: Sequence[Collection[str]], group_of: Ints
) -> dict[str, Floats]:
    """`Site.range_levels`, from the same. A short row is filled up with its last level."""
    tables: dict[str, Floats] = {}
    for name in allowed[0]:
        rows = {group: allowed[group][name] for group, ranged in enumerate(ranges) if name in ranged}
        if rows:
            table = np.full((len(allowed), max(map(len, rows.values()))), np.nan)
            for group, levels in rows.items():
                table[group] = levels[-1]
                table[group, : len(levels)] = levels
            tables[name] = table[group_of]
    return tables


def nearest_levels(levels: Floats, values: Floats) -> Floats:
    """Rounds values, [user] or [round, user], to each user's `Site.range_levels`. A user with none keeps its value."""
    places = np.zeros(values.shape, np.intp)
    for midpoints in (levels[:, :-1] / 2 + levels[:, 1:] / 2).T:
        places += values > midpoints
    nearest = levels[np.arange(len(levels)), places]
    return np.where(np.isnan(nearest), values, nearest)
