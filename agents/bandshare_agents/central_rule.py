"""What the central baselines have in common. They are the one exception to decentralization."""

from typing import Annotated

from pydantic import Field

from bandshare_agents.rule import Observation, Rule
from bandshare_agents.tuning import NOT_TUNED

CENTRAL_RULES = ("wmmse", "central")
"""Only a group that names one of these is planned for, so no other rule can come by central knowledge."""
MARK = " (central)"
MAX_AGE = 1000


def is_marked(name: str) -> bool:
    return name == "central" or MARK in name


def with_mark(name: str) -> str:
    """For a name or a label that stands for a central rule."""
    return name if is_marked(name) else name + MARK


def shown_rule(rule: str) -> str:
    """The name of any rule, as a reader is shown it."""
    return with_mark(rule) if rule in CENTRAL_RULES else rule


class CentralRule(Rule):
    """The channel model plans for its users. A user plays its own first choice only until a plan reaches it."""

    class Parameters(Rule.Parameters):
        age: Annotated[int, NOT_TUNED] = Field(
            0, ge=0, le=MAX_AGE, description="Rounds by which its knowledge is old. At 0 it knows the coming round."
        )

    needs = ()

    def start(self) -> int:
        self.rests_until = self.rounds
        return self.rng.randrange(self.bands)

    def choose(self, seen: Observation) -> int:
        return seen.band
