"""Functions that have no Python body, for which the translator writes the code itself."""

from collections.abc import Callable
from typing import Any, NamedTuple

from bandshare.compiler.analysis.values import Value


class Intrinsic(NamedTuple):
    translate: Callable[..., Value | None]
    """Takes the arguments of the call. If it returns nothing, the call's result is None."""
    argument_counts: tuple[int, ...] = (1,)
    per_shape: bool = True
    """Whether it is called for each combination of the arguments' shapes, and so sees one shape of each."""


Intrinsics = dict[Any, Intrinsic]
"""By the function that is called."""
