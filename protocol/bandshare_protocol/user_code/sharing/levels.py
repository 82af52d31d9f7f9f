"""How deep a value is shared, as an integer of `Levels`.

Bit 0 says that the value itself is shared and can be changed, bit 1 says so of its items or attributes, and so on. A
global list of numbers is 0b1, and a shallow copy of a global list of lists is 0b10.
"""

from collections import deque
from collections.abc import Iterable
from enum import Enum
from itertools import islice
from numbers import Number
from pathlib import PurePath
from types import NoneType

from bandshare_protocol.user_code.sharing.variables import DEFINITIONS, is_cache

Levels = int
ITSELF = 0b1
EVERY_LEVEL = 0b111111
_ITEMS_SAMPLED = 20
_LEVELS_SAMPLED = 3


def levels_of(value: object, depth: int = 0) -> Levels:
    """A long container is judged by its first items."""
    if isinstance(value, (NoneType, Number, str, bytes, range, Enum, PurePath, *DEFINITIONS)) or is_cache(value):
        return 0
    if type(value).__name__ == "ndarray" and getattr(value, "dtype", None) != "O":
        return (1 << max(1, getattr(value, "ndim", 1))) - 1 & EVERY_LEVEL
    items: Iterable[object]
    if isinstance(value, dict):
        items = value.values()
    elif isinstance(value, list | tuple | set | frozenset | deque):
        items = value
    elif hasattr(value, "__dict__") and not hasattr(type(value), "__getitem__"):
        items = vars(value).values()
    else:
        return EVERY_LEVEL
    if depth == _LEVELS_SAMPLED:
        return EVERY_LEVEL
    inner = union_of(levels_of(item, depth + 1) for item in islice(items, _ITEMS_SAMPLED))
    return holding(inner) | (0 if isinstance(value, tuple | frozenset) else ITSELF)


def holding(levels: Levels) -> Levels:
    """The levels of a new container of such a value."""
    return levels << 1 & EVERY_LEVEL


def union_of(levels: Iterable[Levels]) -> Levels:
    union = 0
    for each in levels:
        union |= each
    return union
