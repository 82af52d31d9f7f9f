"""The marks by which the runtime tells the translator what it implements."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

Marked = TypeVar("Marked", bound=Callable[..., Any])
Iterated = Annotated[Any, "iterated"]
"""Marks a generator's parameter whose iterator is made in the call, as Python makes it, and not at the first item."""

IMPLEMENTATIONS: dict[Any, Any] = {}
"""By the function or class of Python that each implements."""


def implements(original: Any) -> Callable[[Marked], Marked]:
    """A call of the original is translated as a call of this. The objects of a class pass for the original's."""

    def mark(implementation: Marked) -> Marked:
        IMPLEMENTATIONS[original] = implementation
        if isinstance(implementation, type):
            implementation._python_type = original  # type: ignore[attr-defined]
        return implementation

    return mark


class Omitted:
    """In place of an argument that was not given."""
