"""What the fold keeps of single rounds, in memory that does not follow the length of a run."""

import math
import zlib
from collections.abc import Iterator

import numpy as np

from bandshare.display.bins import Bins
from bandshare.theory.judging.settling import Course
from bandshare_channel.arrays import Ints, Numbers

PLAIN_ROUNDS = 1 << 16
"""So many rounds are kept as they are."""
COURSE_BINS = 1 << 14


class KeptSeries:
    """A value for every round, exactly. Past PLAIN_ROUNDS it is compressed, so a steady one takes almost no room."""

    def __init__(self) -> None:
        self.rounds = 0
        self._plain: list[Numbers] = []
        self._packed: list[tuple[np.dtype[np.generic], tuple[int, ...], bytes]] = []

    def add(self, values: Numbers) -> None:
        self.rounds += len(values)
        if self.rounds <= PLAIN_ROUNDS:
            self._plain.append(values.copy())
        else:
            self._packed.append((values.dtype, values.shape, zlib.compress(values.tobytes())))

    def __iter__(self) -> Iterator[tuple[int, Numbers]]:
        """Stretches of rounds, each with its first."""
        first = 0
        unpacked = (np.frombuffer(zlib.decompress(data), kind).reshape(shape) for kind, shape, data in self._packed)
        for stretches in (self._plain, unpacked):
            for values in stretches:
                yield first, values
                first += len(values)

    def sum(self, first: int, end: int) -> float:
        return float(sum(values[max(0, first - start) : max(0, end - start)].sum() for start, values in self))

    def first_true(self) -> int | None:
        return next((first + int(values.argmax()) for first, values in self if values.any()), None)


class CourseLog:
    """The rounds from `since`, as settling needs them: the first PLAIN_ROUNDS one by one, and a longer run in bins."""

    def __init__(self, since: int, by_equilibrium: bool, periods: Ints | None = None) -> None:
        """`periods` are those of the users who count, if they have their own clocks."""
        self.since = since
        self._by_equilibrium = by_equilibrium
        self._period = 1 if periods is None else int(periods.max())
        self._deciding = 1.0 if periods is None else float((1 / periods).mean())
        self._head = np.empty((0, 3))
        self._bins: Bins | None = None
        self._rounds = self._last_off_target = 0

    def add(self, nash: Numbers, welfare: Numbers, switching: Numbers) -> None:
        values = np.column_stack((nash, welfare, switching))
        room = PLAIN_ROUNDS - len(self._head)
        if len(off := (~np.logical_and(nash, welfare > 0)).nonzero()[0]):
            self._last_off_target = self._rounds + int(off[-1]) + 1
        self._rounds += len(values)
        if self._bins is None and len(values) > room:
            self._bins = Bins(3, COURSE_BINS)
            self._bins.add(np.concatenate((self._head, values)))
        elif self._bins:
            self._bins.add(values)
        if room:
            self._head = np.concatenate((self._head, values[:room]))

    def settling(self, stopped: bool) -> tuple[int | None, bool]:
        """The round from which the run was steady, and whether it then stayed so."""
        head = whole = self._course(self._head)
        first = head.steady_from()
        width = 1
        if self._bins:
            whole = self._course(self._bins.mean, self._bins.width)
            width = self._bins.width
            if first is None and (late := whole.steady_from()) is not None:
                first = late * width
        holds = first is not None and whole.stays_steady(math.ceil(first / width))
        if stopped and not holds and self._last_off_target < self._rounds:
            first = self._last_off_target
            holds = True
        return None if first is None else self.since + first, holds

    def _course(self, values: Numbers, width: int = 1) -> Course:
        nash, welfare, switching = values.T
        period = math.ceil(self._period / width)
        return Course(nash, welfare, switching, self._by_equilibrium, period, self._deciding)
