"""The in-memory engine: a short loop over the same stations and medium that the processes use."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from math import inf
from operator import itemgetter
from time import monotonic

from bandshare_channel.block import CELLS_IN_A_BLOCK, Block, Row, rounds_in_a_block
from bandshare_channel.medium.live_judge import Judging
from bandshare_channel.medium.shortcuts import QuickMedium
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.in_memory.interpreter import Interpreter
from bandshare_protocol.user_code.context import UnrepeatableError
from bandshare_protocol.wire.recorded_values import Entry, Values


class MemoryEngine:
    """`departures` gives the round from which a user whose agent died was off the air, to replay a recorded run.

    `for_a_folder` adds what only a run's folder has. What the rules record is then kept until `take_values` is called.
    """

    def __init__(
        self, experiment: Experiment, departures: Mapping[int, int] | None = None, for_a_folder: bool = False
    ) -> None:
        roster = replace(experiment.roster, leave=experiment.roster.leave.copy())
        self.medium = QuickMedium(
            experiment.network, roster, Judging.FOR_A_FOLDER if for_a_folder else Judging.FOR_METRICS
        )
        for user, round_ in (departures or {}).items():
            roster.leave[user] = round_
        self._rows: list[Row] = []
        self.recorded: list[Entry] = []
        self._values_by_user: dict[int, Values] = {}
        self.interpreter = Interpreter([experiment], self.medium)
        self.stations = self.interpreter.stations
        if for_a_folder:
            for station in self.stations.all:
                station.collect_values(self._values_by_user)
        with self.interpreter.among_rules():
            self.stations.start()
        self._file_values()

    def blocks(self, until: int | None = None, cells: int = CELLS_IN_A_BLOCK, seconds: float = inf) -> Iterator[Block]:
        """Play to the end, or up to round `until`. The rounds before a rule's failure are still yielded."""
        with closing(self.medium.game):
            yield from self._blocks(until, cells, seconds)

    def _blocks(self, until: int | None, cells: int, seconds: float) -> Iterator[Block]:
        medium = self.medium
        at_once = rounds_in_a_block(len(self.stations.all), cells)
        while not medium.finished and medium.round != until:
            try:
                with self.interpreter.among_rules():
                    self._play(min(medium.round + at_once, until or medium.network.world.rounds), monotonic() + seconds)
                self.interpreter.check_shared_state()
            except UnrepeatableError:  # it may have spoilt any of these rounds
                raise
            except Exception:
                if self._rows:
                    yield self._take()
                raise
            yield self._take()

    def take_values(self) -> list[Entry]:
        """Those of the rounds that have been played. The coming round's stay in `recorded`."""
        played = bisect_left(self.recorded, self.medium.round, key=itemgetter(0))
        taken = self.recorded[:played]
        self.recorded = self.recorded[played:]
        return taken

    def _file_values(self) -> None:
        self.recorded += [(self.medium.round, *each) for each in sorted(self._values_by_user.items())]
        self._values_by_user.clear()

    def _take(self) -> Block:
        rows = self._rows
        self._rows = []
        return Block.of_rows(self.medium.round - len(rows), rows)

    def _play(self, until: int, deadline: float) -> None:
        medium = self.medium
        interpreter = self.interpreter
        rows = self._rows
        while medium.round < until and not medium.finished:
            interpreter.play_round(rows.append)
            if self._values_by_user:
                self._file_values()
            if medium.may_repeat and (skipped := interpreter.skip_rest(until)):
                rows += [rows[-1]] * skipped
            if monotonic() > deadline:
                return
