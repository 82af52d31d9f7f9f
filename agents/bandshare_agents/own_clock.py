"""A rule that decides once in several rounds, and takes each of its periods for one round.

The station sees a rule that plays in the run's rounds, so a user without a clock pays nothing for this.
"""

from collections.abc import Mapping
from math import ceil, isnan
from numbers import Real
from operator import attrgetter
from typing import Any, NamedTuple

from bandshare_agents.rule import Observation, Rule
from bandshare_protocol.wire.actions import Announcement, Choice
from bandshare_protocol.wire.seating import OverPeriod
from bandshare_protocol.world.fields import MAX_ROUNDS


class OwnTime(NamedTuple):
    """A user's own rounds count from 0, and a new one begins wherever the run's round % period == phase."""

    period: int
    phase: int

    def at(self, round_: int) -> int:
        """The user's own round in this round of the run."""
        return (round_ - self.phase) // self.period + (self.phase > 0)

    def start_of(self, own_round: int) -> int:
        return max(0, (own_round - (self.phase > 0)) * self.period + self.phase)


class Mean:
    """The mean of a field over several rounds."""

    __slots__ = ("count", "excess", "first")

    def __init__(self, first: float) -> None:
        self.first = first
        self.count = 1
        self.excess = 0.0
        """The sum of the differences from the first value, so that the mean of equal values is exactly that value."""

    def add(self, value: float) -> None:
        self.count += 1
        if value != self.first:
            self.excess += value - self.first

    def result(self) -> float:
        return self.first + self.excess / self.count


class ByType(Mean):
    """Where the model declares nothing: a flag that was ever set, the latest whole number, or else the mean."""

    __slots__ = ("is_whole", "latest")

    def __init__(self, first: float) -> None:
        super().__init__(first)
        self.latest = first
        self.is_whole = isinstance(first, int)

    def add(self, value: float) -> None:
        super().add(value)
        self.latest = value
        if value != self.first:
            self.is_whole &= isinstance(value, int)

    def result(self) -> float:
        if isinstance(self.first, bool):
            return self.first or self.excess > 0
        return self.latest if self.is_whole else super().result()


class ListFold:
    """Folds a field that has a value for each band, neighbour or station."""

    def __init__(self, fold: type[Mean], first: list[float]) -> None:
        self.folds = [fold(value) for value in first]

    def add(self, values: list[float]) -> None:
        for fold, value in zip(self.folds, values, strict=True):
            fold.add(value)

    def result(self) -> list[float]:
        return [fold.result() for fold in self.folds]


class OnOwnClock(Rule):
    """Stands between the station and a rule. It keeps the rule's choice, and gathers outcomes for its next decision."""

    def __init__(self, rule: Rule, time: OwnTime, over_period: Mapping[str, OverPeriod]) -> None:
        self.rule = rule
        self.time = time
        self.over_period = over_period
        rule.joined = time.at(rule.joined)
        rule.rounds = time.at(rule.rounds - 1) + 1
        self.rests_until = self.next_choice_in = 0
        self.announced_in = -1
        self.band = -1
        self.folds: dict[str, Any] = {}
        """Each field's fold of the rounds since the last decision."""
        self.heard: list[Announcement] = []

    def start(self) -> Choice:
        self.rule.quality = self.quality
        self.choice = self.rule.start()
        self._rest_with_rule()
        return self.choice

    def choose(self, seen: Observation) -> Choice:
        self._gather(seen)
        if seen.round + 1 >= self.next_choice_in:  # later only if a paced agent missed rounds
            self._decide(seen)
        return self.choice

    def turn_to_announce(self, round_: int) -> int | None:
        """The user's own round, or None if the user has already had its turn to announce in that round."""
        before = self.announced_in
        self.announced_in = self.time.at(round_)
        return None if self.announced_in == before else self.announced_in

    def announce(self, band: int) -> Any:
        self.rule.quality = self.quality
        said = self.rule.announce(band)
        self._rest_with_rule()
        return said

    def _gather(self, seen: Observation) -> None:
        if self.rule.talks:
            self.heard += seen.heard
        if not self.folds:
            self.next_choice_in = self.time.start_of(self.time.at(seen.round) + 1)
        elif seen.band == self.band:  # if not, it was late under pacing, and those rounds paid for another band
            for name, fold in self.folds.items():
                fold.add(getattr(seen, name))
            return
        self.band = seen.band
        self.folds = {"throughput": Mean(seen.throughput)}
        for name, value in getattr(seen, "__dict__", {}).items():
            declared = self.over_period.get(name)
            if declared == "last" or name == "sensed":  # the last round's observation has that value already
                continue
            fold = Mean if declared == "mean" else ByType
            self.folds[name] = ListFold(fold, value) if isinstance(value, list) else fold(value)

    def _decide(self, seen: Observation) -> None:
        """Turns `seen`, the last round's observation, into that of the whole period, and asks the rule."""
        rule = self.rule
        at = self.time.at
        seen.round = now = at(seen.round + 1) - 1
        for name, fold in self.folds.items():
            setattr(seen, name, fold.result())
        self.heard.sort(key=attrgetter("sender"))
        seen.heard = tuple(said._replace(round=min(at(said.round), now)) for said in self.heard)
        self.folds = {}
        self.heard = []
        if rule.rests_until > now:  # the station woke it, as it was late
            rule.rests_until = 0
        rule.quality = self.quality
        self.choice = rule.choose(seen)
        self._rest_with_rule()

    def _rest_with_rule(self) -> None:
        """A value that is not a round's number is passed on unchanged, so that the station refuses it."""
        rest: Any = self.rule.rests_until
        is_round = type(rest) is int or (isinstance(rest, Real) and not isnan(rest))
        self.rests_until = self.time.start_of(ceil(min(max(rest, 0), MAX_ROUNDS))) if is_round else rest
