"""Controls: what a user chooses beside its band, such as a transmit power."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bandshare_channel.arrays import Floats, Ints


@dataclass(frozen=True)
class Control:
    """A field of an action beside the band, such as a power. A scenario's group lists the values that it may take."""

    default: float
    low: float = -np.inf
    high: float = np.inf
    choices: tuple[float, ...] = ()
    """If given, the only values that it takes. A rule may then choose any of them, unless its group lists fewer."""


def control_tables(
    allowed: Sequence[Mapping[str, Sequence[float]]], group_of: Ints, controls: Mapping[str, Control]
) -> dict[str, Floats]:
    """`Site.controls`, from each group's values and the model's `controls`. A short row is filled up with its first.

    A row does not keep the scenario's order, so that the search for the optimum does not depend on it.
    """
    tables: dict[str, Floats] = {}
    for name in allowed[0]:
        rows = [_usual_first(group[name], controls.get(name)) for group in allowed]
        width = max(map(len, rows))
        tables[name] = np.array([row + row[:1] * (width - len(row)) for row in rows], np.float64)[group_of]
    return tables


def _usual_first(values: Sequence[float], control: Control | None) -> list[float]:
    """The model's default if it is among the values, and then the others from the highest down."""
    default = control.default if control else None
    return sorted(values, key=lambda value: (value != default, -value))
