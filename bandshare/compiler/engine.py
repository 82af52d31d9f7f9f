"""The compiled engine: the stations of many seeds as machine code, and one medium for them all."""

import hashlib
import pickle
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import bandshare_agents
import bandshare_protocol
from bandshare.compiler import stations as desk
from bandshare.compiler.cache import cached
from bandshare.compiler.given import split
from bandshare.compiler.machine import Machine
from bandshare.compiler.program import CannotCompileError, Obstacle, Program
from bandshare.compiler.stations import Group, choose_everyone, seat_everyone
from bandshare_agents.registry import FIXED
from bandshare_agents.rule import PUBLIC_FACTS
from bandshare_channel.arrays import OFF_AIR, Ints, Numbers
from bandshare_channel.block import CELLS_IN_A_BLOCK, Actions, Block, Row, column_of
from bandshare_channel.medium import Medium, RoundArrays
from bandshare_experiment.experiment import Experiment
from bandshare_protocol.actions import MAX_VALUES, Announcement
from bandshare_protocol.seeds import derive_seed

_programs: dict[Any, Program] = {}
MOST_PROGRAMS = 64


def program_for(experiment: Experiment) -> Program:
    """It serves every seed. Most obstacles show only when a run meets them.

    A user's own code is translated in every command, since its constants may come from anywhere.
    """
    if experiment.clocks:
        raise CannotCompileError(Obstacle("", 0, "users on their own clocks are not compiled"))
    given = _given(experiment)
    if (form := split(given, bytearray())) not in _programs:
        if len(_programs) >= MOST_PROGRAMS:
            _programs.clear()
        if any(rule.code for rule in experiment.rules):
            _programs[form] = _in_users_terms(_translated(given), experiment)
        else:
            key = f"{form} {sys.version} {_own_text()}".encode()
            _programs[form] = pickle.loads(cached(key, lambda: pickle.dumps(_translated(given))))
    return _programs[form]


def _translated(given: Any) -> Program:
    from bandshare.compiler.translator import translate  # a worker that is handed a program needs none of this

    return translate([seat_everyone, choose_everyone], given)


def _in_users_terms(program: Program, experiment: Experiment) -> Program:
    """A user's file is named by its own path, and not by that of the copy that runs."""
    obstacles = program.obstacles
    for code in filter(None, (rule.code for rule in experiment.rules)):
        obstacles = tuple(each._replace(file=code.in_users_terms(each.file)) for each in obstacles)
    return program._replace(obstacles=obstacles)


@cache
def _own_text() -> str:
    """Stands for all of bandshare that a built-in rule may call."""
    text = hashlib.sha256()
    for module in (desk, bandshare_agents, bandshare_protocol):
        for file in sorted(Path(str(module.__file__)).parent.rglob("*.py")):
            text.update(bytes(file) + file.read_bytes())
    return text.hexdigest()


def _given(experiment: Experiment) -> tuple[tuple[Group, ...], tuple[str, ...], tuple[str, ...]]:
    """The groups, and the names of all outcomes and controls. A fixed group stands once for each band."""
    world, groups, forms = experiment.world, [], _forms_of_outcomes(experiment)
    for index, (group, rule) in enumerate(zip(experiment.scenario.groups, experiment.rules, strict=True)):
        assert rule.rule_class
        bands = range(world.bands) if rule.name == FIXED else ()
        for parameters in [rule.parameters.model_validate({"band": band}) for band in bands] or [rule.parameters]:
            groups.append(
                Group(
                    rule.rule_class,
                    parameters,
                    experiment.publics[index],
                    rule.announce,
                    rule.controls or None,
                    group.join,
                    min(group.leave or world.rounds, world.rounds),
                    tuple((name, *forms[name]) for name in rule.needs if name in forms),
                    "sensed" if "sensed" in rule.needs else "known" if rule.knows_neighbours else "unknown",
                )
            )
    return tuple(groups), tuple(forms), tuple(experiment.network.controls)


def _forms_of_outcomes(experiment: Experiment) -> dict[str, tuple[type, str]]:
    """The type of each one's numbers, which a model does not declare, and what it has a value for."""
    names = [name for rule in experiment.rules for name in rule.needs if name not in (*PUBLIC_FACTS, "sensed")]
    if not names:
        return {}
    medium = experiment.medium()
    told, model = medium.play_arrays(Actions(np.zeros(experiment.users, np.int64))).told, medium.game.model
    return {
        name: (
            _type_of(told[name]),
            "link" if getattr(model, name).per_neighbour else ("user", "band")[told[name].ndim - 1],
        )
        for name in names
    }


def _type_of(values: Numbers) -> type:
    return {"b": bool, "f": float}.get(values.dtype.kind, int)


def engines_for(runs: Sequence[Experiment], program: Program) -> Iterator["CompiledEngine"]:
    """One for all these seeds of an experiment, or one for each if their media cannot be joined."""
    given = _given(runs[0])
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
        self._machine, self._desk, self._arrays = (
            Machine(program, users),
            np.zeros(desk.OUTCOMES + 1, np.int64),
            dict[int, Any](),
        )
        self._address = self._desk.ctypes.data
        self._desk[[desk.USERS, desk.USERS_OF_A_RUN, desk.DELAY]] = users, runs[0].users, world.peer_links.delay
        split(given, numbers := bytearray())
        self._lay(desk.GIVEN, np.frombuffer(numbers, np.int64))
        self._lay(desk.GROUP, np.concatenate([_groups_of(run) for run in runs]))
        self._lay(desk.SEED, [derive_seed(run.world.seed, "user", user) for run in runs for user in range(run.users)])
        self._lay(desk.MAX_THROUGHPUT, np.concatenate([run.max_throughputs for run in runs]), np.float64)
        self._lay(desk.DUE, roster.join.copy())
        self._throughput = self._lay(desk.THROUGHPUT, np.zeros(users), np.float64)
        self._band, self._second = (self._lay(at, np.full(users, OFF_AIR)) for at in (desk.BAND, desk.SECOND_BAND))
        usual = medium.network.usual_controls()
        self._controls = self._lay(desk.CONTROLS, [usual[name] for name in self._control_names], np.float64)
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
            self._lay(desk.SAID_BAND, np.full((self._ring, users), OFF_AIR))
            self._lay(desk.SAID_COUNT, np.zeros((self._ring, users), np.int64))
            self._lay(desk.SAID_VALUES, np.zeros((self._ring, users, MAX_VALUES)), np.float64)
        self._types = {name: type_ for group in groups for name, type_, _ in group.outcomes}
        self._outcomes: dict[str, Any] = dict.fromkeys(outcome_names)
        self._lay(desk.OUTCOMES, [0] * len(outcome_names))
        self._links: Ints | None = None
        self._said: tuple[Any, Any] = None, None
        self._bare_sizes: tuple[int, Ints] = 0, np.zeros(0, np.int32)
        self._actions = Actions(self._band.copy())
        self._machine.call(seat_everyone.__name__, self._address)
        self._choose(new_quality=True)

    def blocks(self, until: int | None = None) -> Iterator[list[Block]]:
        """A block of each run, as MemoryEngine cuts them. Their arrays are written over by the next ones."""
        medium, users = self.medium, self.runs[0].users
        last = min(until or medium.world.rounds, medium.world.rounds)
        sheet = _Sheet(len(self.runs), min(max(1, CELLS_IN_A_BLOCK // users), last), users)
        while not medium.finished and medium.round < last:
            first = medium.round
            end = min(first + sheet.rounds, last)
            while medium.round < end and not medium.finished:
                played = medium.play_arrays(self._actions, *self._announced() if self._talks else ())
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
        self._machine.call(choose_everyone.__name__, self._address)
        if self._desk[desk.HAS_CHANGED]:
            second = self._second.copy() if self._desk[desk.HAS_SECOND] and self._second.max() != OFF_AIR else None
            controls = dict(zip(self._control_names, self._controls.copy(), strict=True)) if self._control_names else {}
            self._actions = Actions(self._band.copy(), second, controls)

    def _hand_over(self, played: RoundArrays) -> None:
        self._throughput[:] = played.row["throughput"]
        for index, (name, laid) in enumerate(self._outcomes.items()):
            values = played.told[name]
            if _type_of(values) is not self._types[name]:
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
            self._lay(desk.SENT_ON, np.where(self._actions.transmitting, (self._band, self._second), OFF_AIR))

    def _announced(self) -> tuple[Ints, Ints]:
        """The bytes of what each user says in the coming round, and the numbers in it."""
        coming = self.medium.round
        band, counts, values = (
            self._arrays[at][coming % self._ring] for at in (desk.SAID_BAND, desk.SAID_COUNT, desk.SAID_VALUES)
        )
        if (digits := len(str(coming))) != self._bare_sizes[0]:
            each = (len(Announcement(0, coming, band).encode()) for band in range(self.medium.world.bands))
            self._bare_sizes = digits, np.array([*each, 0], np.int32)
        sizes = self._bare_sizes[1][band]
        for user in np.flatnonzero(counts).tolist():
            sizes[user] = len(
                Announcement(0, coming, int(band[user]), tuple(values[user, : counts[user]].tolist())).encode()
            )
        if not (np.array_equal(sizes, self._said[0]) and np.array_equal(counts, self._said[1])):
            self._said = sizes, counts.copy()
        return self._said


def _groups_of(run: Experiment) -> Ints:
    """Each user's position among the groups of `_given`."""
    is_fixed = np.array([rule.name == FIXED for rule in run.rules])
    if not is_fixed.any():
        return run.group_of
    firsts = np.cumsum([0, *np.where(is_fixed, run.world.bands, 1)])
    return np.asarray(firsts[run.group_of] + np.where(is_fixed[run.group_of], run.fixed["band"], 0), np.int64)


class _Sheet:
    """Collects rounds as [run, round, user]. An array that stands in many rounds is written once for them all."""

    def __init__(self, runs: int, rounds: int, users: int) -> None:
        self.rounds, self._shape = rounds, (runs, rounds, users)
        self._columns: dict[str, Numbers] = {}
        self._open: dict[str, tuple[int, Any]] = {}
        """By column: the round since which it has been the same, and that array."""

    def write(self, round_: int, row: Row) -> None:
        for name in row.keys() | self._open.keys() if row.keys() != self._open.keys() else row:
            values, (since, before) = row.get(name), self._open.get(name, (0, None))
            if values is not before:
                self._fill(name, since, round_, before)
                self._open[name] = round_, values

    def _fill(self, name: str, first: int, end: int, values: Any) -> None:
        if name not in self._columns:
            self._columns[name] = np.empty(self._shape, column_of(name).dtype)
        self._columns[name][:, first:end] = (
            column_of(name).absent if values is None else values.reshape(self._shape[0], 1, -1)
        )

    def blocks(self, first: int, rounds: int) -> list[Block]:
        for name, (since, values) in self._open.items():
            self._fill(name, since, rounds, values)
        blocks = []
        for run in range(self._shape[0]):
            columns = {name: self._columns[name][run, :rounds] for name in self._open}
            if "second_band" in columns and columns["second_band"].max() == OFF_AIR:  # it is another run's
                del columns["second_band"]
            blocks.append(Block(first, **columns))
        self._open = {}
        return blocks
