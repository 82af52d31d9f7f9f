"""The in-memory engine: a short loop over the same stations and medium that the processes use."""

import gc
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import repeat
from math import ceil, inf
from operator import itemgetter
from time import monotonic
from typing import Any

import numpy as np

from bandshare_agents.station import Station
from bandshare_channel.arrays import OFF_AIR
from bandshare_channel.block import CELLS_IN_A_BLOCK, Block, Row, rounds_in_a_block
from bandshare_channel.medium.by_user import Choices
from bandshare_channel.medium.round import PlayedRound
from bandshare_experiment.experiment import Experiment
from bandshare_protocol.user_code.loading import UnrepeatableError, code_context
from bandshare_protocol.wire.actions import Announcement, Choice
from bandshare_protocol.wire.recorded_values import Entry, Values
from bandshare_protocol.world.settings import MAX_ROUNDS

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
    """Between rounds, `choices` and `said[-1]` hold what every user is about to do.

    `departures` gives the round from which a user whose agent died was off the air, to replay a recorded run.
    With `keeps_values`, what the rules record is kept until `take_values` is called.
    """

    def __init__(
        self, experiment: Experiment, departures: Mapping[int, int] | None = None, keeps_values: bool = False
    ) -> None:
        self.medium = experiment.medium()
        self._codes = [code for code in (*(rule.code for rule in experiment.rules), self.medium.game.code) if code]
        self._fills_late = any(code.state.fills_late for code in self._codes)
        self._young_objects = YOUNG_OBJECTS_FOR_A_USER * experiment.users
        with self._among_rules():
            self.stations = [experiment.station(user) for user in range(experiment.users)]
        roster = self.medium.roster = replace(experiment.roster, leave=experiment.roster.leave.copy())
        for user, round_ in (departures or {}).items():
            self.stations[user].place.leave = roster.leave[user] = round_
        self.choices: Choices = []
        self.said: deque[dict[int, Announcement]] = deque(maxlen=experiment.world.peer_links.delay + 1)
        self._talkers = [self.stations[user] for user in np.flatnonzero(roster.talks).tolist()]
        self._last_join = int(roster.join.max())
        self._first_leave = int(roster.leave.min())
        self._played = PlayedRound(None, {}, False, {"throughput": np.zeros(experiment.users)})
        self._arrived: dict[int, Announcement] = {}
        self._rows: list[Row] = []
        self._calendar: defaultdict[int, list[int]] = defaultdict(list)
        self.recorded: list[Entry] = []
        self._values_by_user: dict[int, Values] = {}
        for station in self.stations if keeps_values else ():
            station.collect_values(self._values_by_user)
        with self._among_rules():
            self._choose()
        self._file_values()

    def blocks(self, until: int | None = None, cells: int = CELLS_IN_A_BLOCK, seconds: float = inf) -> Iterator[Block]:
        """Play to the end, or up to round `until`. The rounds before a rule's failure are still yielded."""
        medium = self.medium
        at_once = rounds_in_a_block(len(self.stations), cells)
        while not medium.finished and medium.round != until:
            try:
                with self._among_rules():
                    self._play(min(medium.round + at_once, until or medium.world.rounds), monotonic() + seconds)
                self._check_shared_state()
            except UnrepeatableError:  # it may have spoilt any of these rounds
                raise
            except Exception:
                if self._rows:
                    yield self._take()
                raise
            yield self._take()

    def outcomes(self) -> Iterator[tuple[float, tuple[Announcement, ...], dict[str, Any] | None]]:
        """Each user's in the last round, as Station.step takes it."""
        played, arrived = self._played, self._arrived.__getitem__
        heard = repeat(()) if played.heard is None else (tuple(map(arrived, senders)) for senders in played.heard)
        return zip(played.throughputs, heard, map(played.told.get, range(len(self.stations))), strict=False)

    def take_values(self) -> list[Entry]:
        """Those of the rounds that have been played. The coming round's stay in `recorded`."""
        played = bisect_left(self.recorded, self.medium.round, key=itemgetter(0))
        taken, self.recorded = self.recorded[:played], self.recorded[played:]
        return taken

    def _check_shared_state(self) -> None:
        for code in self._codes:
            code.check_unchanged()

    def _file_values(self) -> None:
        self.recorded += [(self.medium.round, *each) for each in sorted(self._values_by_user.items())]
        self._values_by_user.clear()

    def _take(self) -> Block:
        rows, self._rows = self._rows, []
        return Block.of_rows(self.medium.round - len(rows), rows)

    @contextmanager
    def _among_rules(self) -> Iterator[None]:
        """Entering a user's code once for many rounds spares each station the cost."""
        with _collector_waiting_for(self._young_objects), code_context.inside(self._codes[0] if self._codes else None):
            yield

    def _play(self, until: int, deadline: float) -> None:
        medium, calendar, sizes = self.medium, self._calendar, {}
        while medium.round < until:
            if self._talkers:
                sizes = {user: (len(said.encode()), len(said.values)) for user, said in self.said[-1].items()}
                self._arrived = self.said[0]
            self._played = medium.play(self.choices, sizes)
            self._rows.append(self._played.row)
            if medium.finished:
                return
            self._choose()
            if self._fills_late and medium.round.bit_count() == 1:  # to see a table soon after it is loaded
                self._check_shared_state()
            if self._values_by_user:
                self._file_values()
            if medium.repeats and calendar and medium.round not in calendar:  # everyone rests
                until_woken = min(min(calendar), until, self._first_leave - 1) - medium.round
                self._rows += [self._played.row] * medium.repeat(self.choices, until_woken)
            if monotonic() > deadline:
                return

    def _choose(self) -> None:
        medium, stations, played = self.medium, self.stations, self._played
        coming = medium.round
        if played.new_quality:
            for user, station in enumerate(stations):
                station.rule.quality = medium.quality_for(user)
        everyone_plays = self._last_join < coming < self._first_leave
        if everyone_plays and not self._talkers and not played.told:
            self._choose_unless_resting(coming, played.throughputs)
            return
        self.choices = [
            station.step(coming - 1, got, heard, told)
            if everyone_plays or station.place.join < coming < station.place.leave
            else self._join_or_wait(station)
            for station, (got, heard, told) in zip(stations, self.outcomes(), strict=True)
        ]
        on_air = (station for station in self._talkers if self.choices[station.place.user] != OFF_AIR)
        self.said.append({said.sender: said for station in on_air if (said := station.announcement(coming))})

    def _choose_unless_resting(self, coming: int, throughputs: Sequence[float]) -> None:
        """A resting station would only repeat its choice, so it is not even looked at."""
        stations, played, calendar = self.stations, coming - 1, self._calendar
        due = calendar.pop(played, ()) if calendar else range(len(stations))
        if due:
            self.choices = choices = self.choices.copy()
            for user in due:
                station = stations[user]
                choices[user] = station.step(played, throughputs[user])
                wakes = station.rule.rests_until
                calendar[ceil(min(wakes, MAX_ROUNDS)) if wakes > coming else coming].append(user)

    def _join_or_wait(self, station: Station) -> Choice:
        joins = station.place.join == self.medium.round < station.place.leave
        return station.start(self.medium.quality_for(station.place.user)) if joins else OFF_AIR
