"""The obstacles of a program, and the line that the next one is blamed on."""

from bandshare.compiler.program import NOWHERE, Obstacle


class Obstacles:
    def __init__(self) -> None:
        self.location = NOWHERE
        """The line that is being translated, or the one that called into a library."""
        self.library_function = ""
        """The function of a library that this line has called, if any."""
        self._numbers: dict[Obstacle, int] = {}

    def number_for(self, reason: str) -> int:
        """Of the obstacle at the current location. The first is 1."""
        if self.library_function:
            reason = f"inside {self.library_function}(), {reason}"
        return self._numbers.setdefault(Obstacle(*self.location, reason), len(self._numbers) + 1)

    def in_order(self) -> tuple[Obstacle, ...]:
        return tuple(self._numbers)
