"""The look that pages and matplotlib share."""

import math
from typing import Any

COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#4B2E83", "#000000")
"""Okabe and Ito's colours for the colour-blind, with a dark violet in place of their yellow, which white hides."""
RAMP = ("#FFFFFF", "#BDD7E7", "#6BAED6", "#2171B5", "#08204F")
"""From nothing to the most. Only its lightness matters."""
DASHES = ((), (5, 2.5), (1, 2), (6, 2, 1, 2), (10, 2.5), (2.5, 1.5), (5, 1.5, 1, 1.5, 1, 1.5), (1, 1, 1, 4))
"""Lengths on and off, in line widths."""
SHAPES = (
    (),
    ((-0.9, -0.9), (0.9, -0.9), (0.9, 0.9), (-0.9, 0.9)),
    ((-1.2, -0.85), (1.2, -0.85), (0, 1.25)),
    ((-1.25, 0), (0, -1.25), (1.25, 0), (0, 1.25)),
    ((-1.2, 0.85), (1.2, 0.85), (0, -1.25)),
    ((-1.1, -1.1), (0, -0.5), (1.1, -1.1), (0.5, 0), (1.1, 1.1), (0, 0.5), (-1.1, 1.1), (-0.5, 0)),
    ((-0.85, -1.2), (1.25, 0), (-0.85, 1.2)),
    ((0.85, -1.2), (-1.25, 0), (0.85, 1.2)),
)
"""The corners of each marker. The first is a circle."""
STAR = tuple(
    (round(size * math.sin(step * math.pi / 5), 3), round(size * math.cos(step * math.pi / 5), 3))
    for step, size in enumerate((1.4, 0.6) * 5)
)
MARKERS_ON_A_LINE = 7

INK = "#1B2430"
MUTED = "#5B6675"
GRID = "#E6E9EE"
CLEAR_EDGE = "#C3C9D2"
CONFLICT = "#A50F2D"
OFF_AIR_RING = "#8A94A3"
RANGE_OPACITY = 0.18
TRAIL_OPACITY = 0.35
DISTINCT_BANDS = len(COLOURS) * len(SHAPES)


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def second_look(index: int) -> int:
    """A shape or a dash to go with `colour`. It alone tells the first eight apart, and shifts as colours repeat."""
    return (index + index // len(COLOURS)) % len(SHAPES)


def marker(shape: int | tuple[tuple[float, float], ...]) -> Any:
    """For matplotlib."""
    corners = SHAPES[shape % len(SHAPES)] if isinstance(shape, int) else shape
    return [*corners, corners[0]] if corners else "o"


def as_json() -> dict[str, object]:
    return {name: value for name, value in globals().items() if name.isupper()}
