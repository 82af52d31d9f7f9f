"""Turning throughputs of any size and sign into rewards from 0 to 1, which the constants of most learners assume."""

from math import inf
from typing import Annotated, Literal

from pydantic import Field

from bandshare_agents.rule import Rule
from bandshare_agents.tuning import Tuned

Scale = Annotated[
    Literal["seen", "fixed"],
    Field(title="Reward scale", description="Whether rewards go by the throughputs seen, or are those of the source."),
]
GameScale = Annotated[
    Literal["seen", "fixed"] | None,
    Tuned(among=("seen", "fixed")),
    Field(title="Reward scale", description='By default "fixed" under the two graph games, and otherwise "seen".'),
]
"""For a rule whose constants already suit the payoffs of those games."""
_GRAPH_GAMES = ("congestion", "anti-coordination")
WIDEST = 2.0
"""Rewards span at most this many times the spread of the throughputs, so that a large offset hides no difference."""


class SeenRange:
    """The largest throughput so far is worth 1, and a throughput of 0 is worth 0.

    That floor is raised if all throughputs lie far above it, and lowered to the least of them if any is negative.
    """

    def __init__(self) -> None:
        self.least = inf
        self.largest = -inf
        self.floor = 0.0
        self.width = 0.0

    def reward(self, throughput: float) -> float:
        """Takes note of a throughput, and returns its worth from 0 to 1."""
        if not self.least <= throughput <= self.largest:
            self.widen(throughput)
        if self.width > 0:
            return (throughput - self.floor) / self.width
        return 1.0 if throughput else 0.0

    def widen(self, throughput: float) -> None:
        self.least = min(self.least, throughput)
        self.largest = max(self.largest, throughput)
        raised = self.largest - WIDEST * (self.largest - self.least)
        self.floor = min(self.least, max(0.0, raised))
        self.width = self.largest - self.floor


class FixedRange:
    """Rewards as the bandit papers have them: a share of the most that a round can pay."""

    def __init__(self, most: float) -> None:
        self.most = most

    def reward(self, throughput: float) -> float:
        return min(max(throughput / self.most, 0.0), 1.0) if self.most > 0 else 0.0


def reward_range(scale: str, most: float) -> SeenRange | FixedRange:
    return SeenRange() if scale == "seen" else FixedRange(most)


def seen_range(scale: str | None, rule: Rule) -> SeenRange | None:
    """None if the rule is to divide by `payoff_scale` instead."""
    if scale == "fixed" or (scale is None and rule.payoff.model in _GRAPH_GAMES):
        return None
    return SeenRange()


def payoff_scale(rule: Rule) -> float:
    """What to divide a throughput by, for a rule whose constants suit the payoffs of the two source papers."""
    if rule.payoff.model in _GRAPH_GAMES:
        return 1.0
    return rule.max_throughput or 1.0
