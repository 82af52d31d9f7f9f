"""The in-memory engine: a short loop over the same stations and medium that the processes use."""

import gc
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from math import inf
from operator import itemgetter
from time import monotonic

from bandshare_channel.block import CELLS_IN_A_BLOCK, Block, Row, rounds_in_a_block
from bandshare_channel.medium.by_user import ByUser
from bandshare_channel.medium.live_judge import Judging
from bandshare_channel.medium.shortcuts import QuickMedium
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.in_memory.resting import RestingStations
from bandshare_protocol.user_code.context import UnrepeatableError, code_context
from bandshare_protocol.wire.recorded_values import Entry, Values

YOUNG_OBJECTS_FOR_A_USER = 8
"""More than a round makes and drops for each user, so that only a rule's own garbage starts a collection."""


@contextmanager
def _collector_waiting_for(objects: int) -> Iterator[None]:
    """At its usual threshold, the collector would go over every station again and again."""
    usual = gc.get_threshold()
    gc.set_threshold(max(objects, usual[0]), *usual[1:])
    try:
        yield
    finally:
        if objects > usual[0]:
            gc.set_threshold(*usual)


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
        self._by_user = ByUser(self.medium)
        codes = [rule.code for rule in experiment.rules] + [self.medium.game.code, experiment.mobility_code]
        self._codes = [code for code in codes if code]
        self._fills_late = any(code.state.fills_late for code in self._codes)
        self._young_objects = YOUNG_OBJECTS_FOR_A_USER * experiment.users
        self._rows: list[Row] = []
        self.recorded: list[Entry] = []
        self._values_by_user: dict[int, Values] = {}
        with self._among_rules():
            stations = [experiment.station(user) for user in range(experiment.users)]
            for user, round_ in (departures or {}).items():
                stations[user].place.leave = roster.leave[user] = round_
            if for_a_folder:
                for station in stations:
                    station.collect_values(self._values_by_user)
            self.stations = RestingStations(stations, self._by_user)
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
                with self._among_rules():
                    self._play(min(medium.round + at_once, until or medium.network.world.rounds), monotonic() + seconds)
                self._check_shared_state()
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

    def _check_shared_state(self) -> None:
        for code in self._codes:
            code.check_unchanged()

    def _file_values(self) -> None:
        self.recorded += [(self.medium.round, *each) for each in sorted(self._values_by_user.items())]
        self._values_by_user.clear()

    def _take(self) -> Block:
        rows = self._rows
        self._rows = []
        return Block.of_rows(self.medium.round - len(rows), rows)

    @contextmanager
    def _among_rules(self) -> Iterator[None]:
        """Entering a user's code once for many rounds spares each station the cost."""
        with _collector_waiting_for(self._young_objects), code_context.inside(self._codes[0] if self._codes else None):
            yield

    def _play(self, until: int, deadline: float) -> None:
        medium = self.medium
        by_user = self._by_user
        stations = self.stations
        while medium.round < until:
            outcomes = by_user.play(stations.choices, stations.announced() if stations.talkers else {})
            self._rows.append(outcomes.played.row)
            if medium.finished:
                return
            stations.choose(outcomes)
            if self._fills_late and medium.round.bit_count() == 1:  # to see a table soon after it is loaded
                self._check_shared_state()
            if self._values_by_user:
                self._file_values()
            if medium.may_repeat and (at_rest := stations.rounds_at_rest()):
                skipped = medium.repeat(by_user.actions(stations.choices), min(at_rest, until - medium.round))
                self._rows += [outcomes.played.row] * skipped
            if monotonic() > deadline:
                return
