"""How a field of a rule's `Parameters` says which of its values are worth trying, when a comparison tunes the rule.

    rate: Annotated[float, Tuned(0.01, 10, log=True)] = 1.0
    sample: Annotated[str, Tuned(among=("all", "near"))] = "all"
    verbose: Annotated[bool, NOT_TUNED] = False

A field without a mark gets a range from its type, its bounds and its default. A mark never limits what a scenario sets.
"""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any


@dataclass(frozen=True)
class Tuned:
    """Numbers from `low` to `high`, or else the values `among`, written as a scenario would write them."""

    low: float | None = None
    high: float | None = None
    _: KW_ONLY
    log: bool = False
    """Spread the tries evenly over the orders of magnitude."""
    among: Sequence[Any] | None = None

    def __post_init__(self) -> None:
        if self.among is not None:
            if self.low is not None or self.high is not None or self.log:
                raise ValueError("Tuned takes a range or `among`, not both. Remove one of the two.")
            object.__setattr__(self, "among", tuple(self.among))
        elif self.low is None or self.high is None or not -math.inf < self.low < self.high < math.inf:
            raise ValueError("Tuned needs a finite range, as in Tuned(0.1, 0.9), or values, as in Tuned(among=[1, 5]).")
        elif self.log and self.low <= 0:
            raise ValueError("Tuned with log=True needs a range above 0. Raise its low end.")


NOT_TUNED = Tuned(among=())
"""For a field that is a fact about the world, or that would turn the rule into another."""
