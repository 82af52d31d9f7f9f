"""The compiled engine: the stations of many seeds as machine code, and one medium for them all."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from bandshare.compiler.driver import stations as entry
from bandshare.compiler.driver.groups import Given, given_to, groups_of, type_of
from bandshare.compiler.driver.stations import choose_everyone, seat_everyone
from bandshare.compiler.given import split
from bandshare.compiler.native.machine import Machine
from bandshare.compiler.program import CannotCompileError, Obstacle, Program
from bandshare_channel.actions import Actions, Announcements
from bandshare_channel.arrays import OFF_AIR, Ints
from bandshare_channel.medium.outcomes import SENSED
from bandshare_channel.medium.round import Played
from bandshare_channel.medium.shortcuts import QuickMedium
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.in_memory.round_buffer import RoundBuffer
from bandshare_experiment.in_memory.side_by_side import SideBySideEngine, joined_medium
from bandshare_protocol.seeds import derive_seed
from bandshare_protocol.user_code.context import code_context
from bandshare_protocol.wire.actions import BYTES_AROUND_VALUES, MAX_VALUES, Announcement, bytes_of_value


def engines_for(runs: Sequence[Experiment], program: Program) -> Iterator["CompiledEngine"]:
    """One for all these seeds of an experiment, or one for each if their media cannot be joined."""
    given = given_to(runs[0], program.outcomes)
    if medium := joined_medium(runs):
        yield CompiledEngine(runs, medium, program, given)
    else:
        yield from (CompiledEngine([run], run.medium(), program, given) for run in runs)


class CompiledEngine(SideBySideEngine):
    """It meets the machine code in a table of numbers, and of the addresses of arrays that both sides use.

    Its methods raise CannotCompileError where the machine code gives up.
    """

    def __init__(self, runs: Sequence[Experiment], medium: QuickMedium, program: Program, given: Given) -> None:
        super().__init__(runs, medium)
        self._graph = medium.network.graph
        self._world = medium.network.world
        self._groups, outcome_names, self._control_names = given
        self._machine = Machine(program, self._graph.size)
        self._table = np.zeros(entry.OUTCOMES + 1, np.int64)
        self._address = self._table.ctypes.data
        self._arrays: dict[int, Any] = {}

        numbers = bytearray()
        split(given, numbers)
        self._share(entry.GIVEN, np.frombuffer(numbers, np.int64))
        self._share_users()
        self._share_choices()
        self._share_neighbours()
        self._types = {name: type_ for group in self._groups for name, type_, _ in group.outcomes}
        self._outcomes: dict[str, Any] = dict.fromkeys(outcome_names)
        self._share(entry.OUTCOMES, [0] * len(outcome_names))

        self._heard: Ints | None = None
        self._more_digits_in = 0
        self._announcements = Announcements.none(self._graph.size)
        self._actions = self._chosen_actions()
        self._machine.call(seat_everyone.__name__, self._address)
        self._choose(quality_changes=True)

    def _play(self, buffer: RoundBuffer, first: int, end: int) -> None:
        medium = self.medium
        with code_context.inside(medium.game.code):
            while medium.round < end:
                played = medium.play(self._actions, self._announcements)
                buffer.write(medium.round - 1 - first, played.row)
                if medium.finished:
                    return
                self._hand_over(played)
                self._choose(played.quality_changes)
                if medium.may_repeat:
                    first_needed = min(int(self._table[entry.NEXT_DUE]) - 1, end)
                    medium.repeat(self._actions, first_needed - medium.round)

    def _share(self, index: int, values: Any, dtype: type = np.int64) -> Any:
        array = self._arrays[index] = np.ascontiguousarray(values, dtype)
        self._table[index] = array.ctypes.data
        return array

    def _share_users(self) -> None:
        runs = self.runs
        users = self._graph.size
        roster = self.medium.roster
        self._table[entry.USERS] = users
        self._table[entry.USERS_OF_A_RUN] = runs[0].users
        self._share(entry.GROUP, np.concatenate([groups_of(run) for run in runs]))
        self._share(
            entry.SEED, [derive_seed(run.world.seed, "user", user) for run in runs for user in range(run.users)]
        )
        self._share(entry.MAX_THROUGHPUT, np.concatenate([run.max_throughputs for run in runs]), np.float64)
        self._share(entry.FIRST_STATION, self._graph.first_stations)
        self._share(entry.JOIN, roster.join)
        self._share(entry.LEAVE, roster.leave)
        self._share(entry.DUE, roster.join.copy())
        self._share(entry.THROUGHPUT, np.zeros(users), np.float64)
        kinds_of_quality = np.arange(users) if self.medium.network.local else roster.knows_quality
        _, self._one_of_each_quality, rows = np.unique(kinds_of_quality, return_index=True, return_inverse=True)
        self._share(entry.QUALITY_ROW, rows)

    def _share_choices(self) -> None:
        self._band = self._share(entry.BAND, np.full(self._graph.size, OFF_AIR))
        self._second_band = self._share(entry.SECOND_BAND, np.full(self._graph.size, OFF_AIR))
        usual = self.medium.network.usual_controls()
        usual_rows = self._share(entry.USUAL_CONTROLS, [usual[name] for name in self._control_names], np.float64)
        self._controls = self._share(entry.CONTROLS, usual_rows.copy(), np.float64)

    def _share_neighbours(self) -> None:
        users = self._graph.size
        if any(group.neighbours != "unknown" for group in self._groups):
            _, neighbours, weights = self._graph.links
            self._share(entry.FIRST_LINK, self._graph.first_link)
            self._share(entry.NEIGHBOUR, neighbours)
            self._share(entry.WEIGHT, np.ones(len(neighbours)) if weights is None else weights, np.float64)
        self._table[entry.DELAY] = self._world.peer_links.delay
        self._rounds_kept = self._world.peer_links.delay + 2
        self._talks = bool(self.medium.roster.talks.any())
        if self._talks:
            self._share(entry.SAID_SIZE, np.zeros(users))
            self._share(entry.SAID_BAND, np.full((self._rounds_kept, users), OFF_AIR))
            self._share(entry.SAID_COUNT, np.zeros((self._rounds_kept, users), np.int64))
            self._share(entry.SAID_VALUES, np.zeros((self._rounds_kept, users, MAX_VALUES)), np.float64)

    def _choose(self, quality_changes: bool) -> None:
        table = self._table
        coming = self.medium.round
        table[entry.COMING] = coming
        table[entry.QUALITIES] = len(self._one_of_each_quality) if quality_changes else 0
        if quality_changes:
            qualities = [self.medium.outcomes.quality_for(user) for user in self._one_of_each_quality.tolist()]
            self._share(entry.QUALITY, qualities, np.float64)
        if self._talks and coming >= self._more_digits_in:
            self._share_bare_sizes(coming)
        self._machine.call(choose_everyone.__name__, self._address)
        if self._talks and table[entry.SIZES_MAY_DIFFER]:
            self._announcements = self._announced()
        if table[entry.HAS_CHANGED]:
            self._actions = self._chosen_actions()

    def _chosen_actions(self) -> Actions:
        controls = dict(zip(self._control_names, self._controls.copy(), strict=True)) if self._control_names else {}
        if self._table[entry.HAS_SECOND]:
            return Actions.of(self._band.copy(), self._second_band.copy(), controls)
        return Actions(self._band.copy(), None, controls)

    def _hand_over(self, played: Played) -> None:
        self._arrays[entry.THROUGHPUT][:] = played.told_throughputs
        for index, (name, shared) in enumerate(self._outcomes.items()):
            values = played.told[name]
            if type_of(values) is not self._types[name]:
                raise CannotCompileError(Obstacle("", 0, f"the type of the outcome {name} changes from round to round"))
            if shared is None:
                shared = self._outcomes[name] = np.empty(values.shape)
                self._arrays[entry.OUTCOMES][index] = shared.ctypes.data
            shared[:] = values
        if played.heard is not self._heard:
            listeners, senders, _ = self._graph.links
            self._heard = played.heard
            self._share(entry.SENDER, senders[played.heard])
            self._share(entry.FIRST_HEARD, np.searchsorted(listeners[played.heard], np.arange(self._graph.size + 1)))
        if SENSED in played.told:
            self._share(entry.SENSED, played.told[SENSED])

    def _share_bare_sizes(self, round_: int) -> None:
        """The bytes of an announcement without numbers depend on its band, and on the digits of its round."""
        self._share(
            entry.BARE_SIZES, [len(Announcement(0, round_, band).encode()) for band in range(self._world.bands)]
        )
        self._more_digits_in = 10 ** len(str(round_))

    def _announced(self) -> Announcements:
        """The machine code cannot write a number as text, so the bytes of the numbers are added here."""
        row = self.medium.round % self._rounds_kept
        counts = self._arrays[entry.SAID_COUNT][row]
        values = self._arrays[entry.SAID_VALUES][row]
        sizes = self._arrays[entry.SAID_SIZE].copy()
        if most := counts.max():
            distinct, which = np.unique(values[:, :most].view(np.int64), return_inverse=True)
            lengths = np.array(list(map(bytes_of_value, distinct.view(np.float64).tolist())))
            sizes += (lengths[which].reshape(-1, most) * (np.arange(most) < counts[:, None])).sum(axis=1)
            sizes += (counts > 0) * BYTES_AROUND_VALUES
        return Announcements(sizes, counts.copy())
