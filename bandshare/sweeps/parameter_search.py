"""The search for one contender's best parameters. It plays nothing itself, and is the same for every rule.

Half of the budget explores: the defaults, and a Latin hypercube over the ranges. The rest tries values ever closer to
the best so far. All meet the same few seeds. The best few and the defaults then get more seeds, and the best of those
is chosen. Each step follows from the scores alone, so a search that is resumed takes the same course.
"""

from collections.abc import Callable, Iterator, Mapping
from random import Random
from typing import Any, NamedTuple

from bandshare.sweeps.parameter_ranges import Range

FIRST_SEEDS = 4
FINAL_SEEDS = 16
FINALISTS = 4
"""Beside the defaults."""
REACHES = (0.25, 0.1)
"""For each step of refining, how far it strays from a leader, as a share of each range."""
LEADERS = 2
DRAWS_FOR_A_CANDIDATE = 20
"""A draw is lost if it repeats a candidate, or the rule refuses it."""

Values = dict[str, Any]
"""By parameter. The defaults are the empty one."""


class Step(NamedTuple):
    candidates: list[Values]
    seeds: int


class Search:
    def __init__(
        self,
        ranges: Mapping[str, Range],
        defaults: Values,
        budget: int,
        accepts: Callable[[Values], bool],
        score: Callable[[Values, int], float | None],
    ) -> None:
        """`score` is a candidate's mean over so many seeds, where more is better, or None if the rule failed."""
        self._ranges = ranges
        self._defaults = defaults
        self._budget = budget
        self._accepts = accepts
        self._score = score
        self._random = Random(0)
        self._finalists: list[Values] = [{}]
        self.tried: list[Values] = [{}]

    def steps(self) -> Iterator[Step]:
        """Each must be played before the next is asked for."""
        if not self._ranges:
            return
        exploring = max(2, self._budget // 2)
        self._fill(exploring, self._hypercubes(exploring - 1))
        yield Step(list(self.tried), FIRST_SEEDS)
        for done, reach in enumerate(REACHES, 1):
            size = exploring + (self._budget - exploring) * done // len(REACHES)
            self._fill(size, self._near(self._ranked(self.tried, FIRST_SEEDS)[:LEADERS], reach))
            self._fill(size, self._hypercubes(size))  # among few values, the leaders' neighbours may be used up
            yield Step(list(self.tried), FIRST_SEEDS)
        self._finalists += self._ranked(self.tried[1:], FIRST_SEEDS)[:FINALISTS]
        yield Step(self._finalists, FINAL_SEEDS)

    @property
    def chosen(self) -> Values:
        """The defaults win a tie."""
        return self._ranked(self._finalists, FINAL_SEEDS)[0] if self._ranges else {}

    def _ranked(self, candidates: list[Values], seeds: int) -> list[Values]:
        scores = [(score, values) for values in candidates if (score := self._score(values, seeds)) is not None]
        return [values for _, values in sorted(scores, key=lambda pair: -pair[0])]

    def _fill(self, size: int, draws: Iterator[Values]) -> None:
        for _ in range(DRAWS_FOR_A_CANDIDATE * size):
            if len(self.tried) >= size:
                return
            values = {name: value for name, value in next(draws).items() if value != self._defaults.get(name)}
            if values not in self.tried and self._accepts(values):
                self.tried.append(values)

    def _hypercubes(self, size: int) -> Iterator[Values]:
        """In each `size` draws, every parameter comes once from each of `size` equal parts of its range."""
        draw = self._random.random  # the one method whose results Python keeps from version to version
        while True:
            parts = {name: sorted(range(size), key=lambda _: draw()) for name in self._ranges}
            for index in range(size):
                yield {name: own.at((parts[name][index] + draw()) / size) for name, own in self._ranges.items()}

    def _near(self, leaders: list[Values], reach: float) -> Iterator[Values]:
        draw = self._random.random
        while True:
            for leader in leaders:
                values = {}
                for name, own in self._ranges.items():
                    place = own.place_of(leader.get(name, self._defaults.get(name))) + reach * (2 * draw() - 1)
                    values[name] = own.at(min(max(place, 0), 1))
                yield values
