"""Tells apart the copies of inlined code."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager


class Context:
    """Numbers each path of calls, syntax nodes and cases. A path has the same number in every pass.

    Allocation sites, scopes and loops are named by these numbers. So code that allocates twice for one syntax node
    must do each `within` a step of its own, or both objects would get one place on the stack.
    """

    def __init__(self) -> None:
        self.path = 0
        """The number of the path that led to the code that is being translated."""
        self._numbers: dict[tuple[int, Hashable], int] = {}

    def after(self, step: Hashable) -> int:
        """The number of the current path with one more step. It is above 0."""
        return self._numbers.setdefault((self.path, step), len(self._numbers) + 1)

    @contextmanager
    def within(self, step: Hashable) -> Iterator[None]:
        outer = self.path
        self.path = self.after(step)
        try:
            yield
        finally:
            self.path = outer
