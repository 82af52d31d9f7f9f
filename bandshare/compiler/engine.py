"""The compiled engine: the stations of many seeds as machine code, and one medium for them all."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from bandshare.compiler import stations as desk
from bandshare.compiler.given import split
from bandshare.compiler.groups import given_to, groups_of, type_of
from bandshare.compiler.native.machine import Machine
from bandshare.compiler.program import CannotCompileError, Obstacle, Program
from bandshare.compiler.sheet import Sheet
from bandshare.compiler.stations import choose_everyone, seat_everyone
from bandshare_channel.arrays import OFF_AIR, Ints
from bandshare_channel.block import Actions, Block, rounds_in_a_block
from bandshare_channel.medium.round import Medium, RoundArrays
from bandshare_experiment.experiment import Experiment
from bandshare_protocol.seeds import derive_seed
from bandshare_protocol.wire.actions import BYTES_AROUND_VALUES, MAX_VALUES, Announcement, bytes_of_value


def engines_for(runs: Sequence[Experiment], program: Program) -> Iterator["CompiledEngine"]:
    """One for all these seeds of an experiment, or one for each if their media cannot be joined."""
    given = given_to(runs[0], program.outcomes)
    if len(runs) > 1 and (medium := Medium.side_by_side([(run.network, run.roster) for run in runs])):
        yield CompiledEngine(runs, medium, program, given)
    else:
        yield from (CompiledEngine([run], run.medium(), program, given) for run in runs)


class CompiledEngine:
    """Its methods raise CannotCompileError where the machine code gives up."""

    def __init__(self, runs: Sequence[Experiment], medium: Medium, program: Program, given: Any) -> None:
        self.runs, self.medium, world, roster = runs, medium, medium.world, medium.roster
        groups, outcome_names, self._control_names = given
        users, self._ring = medium.graph.size, world.peer_links.delay + 2
        self._machine, self._desk = Machine(program, users), np.zeros(desk.OUTCOMES + 1, np.int64)
        self._arrays: dict[int, Any] = {}
        self._address = self._desk.ctypes.data
        self._desk[[desk.USERS, desk.USERS_OF_A_RUN, desk.DELAY]] = users, runs[0].users, world.peer_links.delay
        split(given, numbers := bytearray())
        self._lay(desk.GIVEN, np.frombuffer(numbers, np.int64))
        self._lay(desk.GROUP, np.concatenate([groups_of(run) for run in runs]))
        self._lay(desk.SEED, [derive_seed(run.world.seed, "user", user) for run in runs for user in range(run.users)])
        self._lay(desk.MAX_THROUGHPUT, np.concatenate([run.max_throughputs for run in runs]), np.float64)
        self._lay(desk.DUE, roster.join.copy())
        self._lay(desk.THROUGHPUT, np.zeros(users), np.float64)
        self._band, self._second = (self._lay(at, np.full(users, OFF_AIR)) for at in (desk.BAND, desk.SECOND_BAND))
        usual = medium.network.usual_controls()
        usual_rows = self._lay(desk.USUAL_CONTROLS, [usual[name] for name in self._control_names], np.float64)
        self._controls = self._lay(desk.CONTROLS, usual_rows.copy(), np.float64)
        by_user = np.arange(users) if medium.network.local else roster.knows_quality
        _, self._told_alike, rows = np.unique(by_user, return_index=True, return_inverse=True)
        self._lay(desk.QUALITY_ROW, rows)
        if any(group.neighbours != "unknown" for group in groups):
            _, neighbours, weights = medium.graph.links
            self._lay(desk.FIRST_LINK, medium.graph.first_link)
            self._lay(desk.NEIGHBOUR, neighbours)
            self._lay(desk.WEIGHT, np.ones(len(neighbours)) if weights is None else weights, np.float64)
        self._talks, self._senses = roster.talks.any(), "sensed" in roster.needs
        if self._talks:
            self._lay(desk.SAID_SIZE, np.zeros(users))
            self._lay(desk.SAID_BAND, np.full((self._ring, users), OFF_AIR))
            self._lay(desk.SAID_COUNT, np.zeros((self._ring, users), np.int64))
            self._lay(desk.SAID_VALUES, np.zeros((self._ring, users, MAX_VALUES)), np.float64)
        self._types = {name: type_ for group in groups for name, type_, _ in group.outcomes}
        self._outcomes: dict[str, Any] = dict.fromkeys(outcome_names)
        self._lay(desk.OUTCOMES, [0] * len(outcome_names))
        self._links: Ints | None = None
        self._said: tuple[Ints | None, Ints | None] = None, None
        self._more_digits_in = 0
        self._actions = Actions(self._band.copy())
        self._machine.call(seat_everyone.__name__, self._address)
        self._choose(new_quality=True)

    def blocks(self, until: int | None = None) -> Iterator[list[Block]]:
        """A block of each run, as MemoryEngine cuts them. Their arrays are written over by the next ones."""
        medium, users = self.medium, self.runs[0].users
        last = min(until or medium.world.rounds, medium.world.rounds)
        sheet = Sheet(len(self.runs), min(rounds_in_a_block(users), last), users)
        while not medium.finished and medium.round < last:
            first = medium.round
            end = min(first + sheet.rounds, last)
            while medium.round < end and not medium.finished:
                played = medium.play_arrays(self._actions, *self._said)
                sheet.write(medium.round - 1 - first, played.row)
                if not medium.finished:
                    self._hand_over(played)
                    self._choose(played.new_quality)
                    if medium.repeats and (idle := min(int(self._desk[desk.NEXT_DUE]) - 1, end) - medium.round) > 0:
                        medium.repeat(self._actions, idle)
            yield sheet.blocks(first, medium.round - first)

    def _lay(self, place: int, values: Any, dtype: type = np.int64) -> Any:
        array = self._arrays[place] = np.ascontiguousarray(values, dtype)
        self._desk[place] = array.ctypes.data
        return array

    def _choose(self, new_quality: bool) -> None:
        medium = self.medium
        self._desk[desk.COMING], self._desk[desk.QUALITIES] = medium.round, new_quality and len(self._told_alike)
        if new_quality:
            self._lay(desk.QUALITY, [medium.quality_for(user) for user in self._told_alike.tolist()], np.float64)
        if self._talks and medium.round >= self._more_digits_in:
            self._lay_bare_sizes(medium.round)
        self._machine.call(choose_everyone.__name__, self._address)
        if self._talks and self._desk[desk.SIZES_MAY_DIFFER]:
            self._said = self._announced()
        if self._desk[desk.HAS_CHANGED]:
            second = self._second.copy() if self._desk[desk.HAS_SECOND] else None
            controls = dict(zip(self._control_names, self._controls.copy(), strict=True)) if self._control_names else {}
            self._actions = Actions(self._band.copy(), second, controls)

    def _hand_over(self, played: RoundArrays) -> None:
        self._arrays[desk.THROUGHPUT][:] = played.row["throughput"]
        for index, (name, laid) in enumerate(self._outcomes.items()):
            values = played.told[name]
            if type_of(values) is not self._types[name]:
                raise CannotCompileError(Obstacle("", 0, f"the type of the outcome {name} changes from round to round"))
            if laid is None:
                laid = self._outcomes[name] = np.empty(values.shape)
                self._arrays[desk.OUTCOMES][index] = laid.ctypes.data
            laid[:] = values
        if played.links is not self._links:
            listeners, senders, _ = self.medium.graph.links
            self._links = played.links
            self._lay(desk.SENDER, senders[played.links])
            self._lay(desk.FIRST_HEARD, np.searchsorted(listeners[played.links], np.arange(len(self._band) + 1)))
        if self._senses:
            sent = played.actions.as_sensed()
            second = np.full_like(sent.band, OFF_AIR) if sent.second_band is None else sent.second_band
            self._lay(desk.SENT_ON, (sent.band, second))

    def _lay_bare_sizes(self, round_: int) -> None:
        """The bytes of an announcement without numbers depend on its band, and on the digits of its round."""
        sizes = (len(Announcement(0, round_, band).encode()) for band in range(self.medium.world.bands))
        self._lay(desk.BARE_SIZES, list(sizes))
        self._more_digits_in = 10 ** len(str(round_))

    def _announced(self) -> tuple[Ints, Ints]:
        """The bytes of what each user says in the coming round, and the numbers in it."""
        counts, values = (
            self._arrays[at][self.medium.round % self._ring] for at in (desk.SAID_COUNT, desk.SAID_VALUES)
        )
        sizes = self._arrays[desk.SAID_SIZE].copy()
        if most := counts.max():
            distinct, which = np.unique(values[:, :most].view(np.int64), return_inverse=True)
            lengths = np.array(list(map(bytes_of_value, distinct.view(np.float64).tolist())))
            sizes += (lengths[which].reshape(-1, most) * (np.arange(most) < counts[:, None])).sum(axis=1)
            sizes += (counts > 0) * BYTES_AROUND_VALUES
        return sizes, counts.copy()
