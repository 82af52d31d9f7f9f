"""Plays rules as the Python that they are: those of one run, or those of several that share a medium."""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from bandshare_channel.block import Row
from bandshare_channel.medium.by_user import ByUser
from bandshare_channel.medium.shortcuts import QuickMedium
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.in_memory.resting import RestingStations
from bandshare_protocol.user_code.context import code_context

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


class Interpreter:
    """Its stations are started, and its rounds played, inside `among_rules`."""

    def __init__(self, runs: Sequence[Experiment], medium: QuickMedium) -> None:
        self._medium = medium
        self._by_user = ByUser(medium)
        codes = [rule.code for rule in runs[0].rules] + [medium.game.code, runs[0].mobility_code]
        self._codes = [code for code in codes if code]
        self._fills_late = any(code.state.fills_late for code in self._codes)
        self.skipped_rounds = 0
        with self.among_rules():
            stations = [run.station(user) for run in runs for user in range(run.users)]
        for station, leave in zip(stations, medium.roster.leave.tolist(), strict=True):
            station.place.leave = leave  # earlier than planned, in the replay of a run whose agent died
        self.stations = RestingStations(stations, self._by_user)

    @contextmanager
    def among_rules(self) -> Iterator[None]:
        """Entering a user's code once for many rounds spares each station the cost."""
        young_objects = YOUNG_OBJECTS_FOR_A_USER * self._medium.network.graph.size
        with _collector_waiting_for(young_objects), code_context.inside(self._codes[0] if self._codes else None):
            yield

    def play_round(self, keep: Callable[[Row], None]) -> None:
        """`keep` gets the round before the rules choose again, so that it is not lost if one of them fails."""
        medium = self._medium
        stations = self.stations
        outcomes = self._by_user.play(stations.choices, stations.announced() if stations.talkers else {})
        keep(outcomes.played.row)
        if medium.finished:
            return
        stations.choose(outcomes)
        if self._fills_late and medium.round.bit_count() == 1:  # to see a table soon after it is loaded
            self.check_shared_state()

    def skip_rest(self, until: int) -> int:
        """Skips the rounds before `until` that would repeat the last while every rule rests. Returns how many."""
        medium = self._medium
        if medium.finished or not (at_rest := self.stations.rounds_at_rest()):
            return 0
        skipped = medium.repeat(self._by_user.actions(self.stations.choices), min(at_rest, until - medium.round))
        self.skipped_rounds += skipped
        return skipped

    def check_shared_state(self) -> None:
        for code in self._codes:
            code.check_unchanged()
