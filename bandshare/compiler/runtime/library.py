"""All that the runtime implements. A module's marks take effect when it is imported here."""

from typing import Any

from bandshare.compiler.runtime import (  # noqa: F401
    accessors,
    deques,
    dicts,
    iterators,
    lists,
    numbers,
    ordering,
    reductions,
    sequences,
    sets,
    twister,
)
from bandshare.compiler.runtime.marks import IMPLEMENTATIONS


def implementation_of(function: Any) -> Any:
    """The runtime's version of a function or a class, or else that itself."""
    return IMPLEMENTATIONS.get(function, function)
