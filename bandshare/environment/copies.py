"""Copies of a scenario, each in an episode, as arrays with a row for each learner in each copy."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
from gymnasium import spaces

from bandshare.environment.episodes import Chosen, Episodes
from bandshare.environment.layouts import layout_for
from bandshare.environment.learners import WithLearners
from bandshare.environment.rewards import ON_AIR, arguments_of, rewards_of
from bandshare.environment.spaces import observation_space, observations_of
from bandshare.environment.task import Task
from bandshare_agents.learning.layout import BAND, KNOWN_IN_ADVANCE, MAX_THROUGHPUT, MESSAGE, Layout
from bandshare_agents.learning.moves import Moves
from bandshare_agents.learning.observer import Observer
from bandshare_channel.arrays import OFF_AIR, Bools, Floats, Ints, Numbers
from bandshare_channel.medium.live_judge import Judging
from bandshare_channel.medium.side_by_side import side_by_side
from bandshare_experiment.scenario.file import ScenarioFile
from bandshare_protocol.errors import InputError
from bandshare_protocol.seeds import derive_seed
from bandshare_protocol.user_code.context import code_context

MAX_CELLS = 250_000_000
"""In all observations of one step."""


@dataclass
class Cohort:
    """Learners who observe and choose alike."""

    layout: Layout
    rows: Ints | slice
    moves: Moves
    observer: Observer

    def part_of(self, values: Mapping[str, Numbers]) -> dict[str, Numbers]:
        return {name: each[self.rows] for name, each in values.items()}


class Copies:
    """Row c · `learners` + i is learner i of copy c."""

    def __init__(self, file: ScenarioFile, task: Task, count: int) -> None:
        self.task = task
        self.count = count
        self.experiment = experiment = WithLearners.for_an_environment(file, task)
        self.groups: list[int] = experiment.group_of[experiment.learners].tolist()
        """Of each learner. If they differ from seed to seed, their cohorts do not."""
        self.learners = len(self.groups)
        self.rows = count * self.learners
        self._by_group = {group: layout_for(experiment, group, task) for group in dict.fromkeys(self.groups)}
        self.layouts = [self._by_group[group] for group in self.groups]
        if (cells := count * sum(layout.inputs for layout in self.layouts)) > MAX_CELLS:
            raise InputError(
                f"A step's observations would have {cells:,} numbers, and the limit is {MAX_CELLS:,}. "
                "Use fewer copies, or a shorter history."
            )
        self.cohorts = self._cohorts()
        features = self.layouts[0].features
        names = {feature.name for feature in features}
        self._of_actions = names & {BAND, MESSAGE, *experiment.network.controls}
        self._measured = [each for each in features if each.name not in (*KNOWN_IN_ADVANCE, *self._of_actions)]
        self._observes = names | {MAX_THROUGHPUT for feature in features if feature.is_relative}
        self._of_rewards = arguments_of(task)
        self.next_seeds = self.seeds_from(experiment.world.seed)
        self._under_way: list[tuple[slice, Episodes]] = []
        """The rows that share a medium, in order."""
        self.names = np.empty(self.rows, object)
        """Those of the learners' users."""
        self._facts = {name: np.zeros((self.rows, 1)) for name in ("user", MAX_THROUGHPUT)}
        self.usual = {name: np.zeros(self.rows) for name in experiment.network.controls}
        """Each control's value where an action gives none."""

    @property
    def has_begun(self) -> bool:
        return bool(self._under_way)

    def seeds_from(self, first: int) -> list[int]:
        return [(first + copy) % 2**63 for copy in range(self.count)]

    def reset(self) -> None:
        self.close()
        self._under_way = self._begin(slice(0, self.rows))
        self._observe(None, np.zeros(self.rows, np.bool_))

    def close(self) -> None:
        for _, episodes in self._under_way:
            episodes.medium.game.close()

    def step(self, chosen: Chosen) -> tuple[Floats, Bools, Bools]:
        """Copies whose episode is over begin the next. Returns rewards, and which rows ran out of rounds or ended."""
        acted = self.on_air
        chosen = {**self.usual, **chosen, BAND: np.where(acted, chosen.get(BAND, 0), OFF_AIR).astype(np.int64)}
        out_of_rounds, ended = np.zeros((2, self.rows), np.bool_)
        under_way = []
        self._stepped: list[tuple[slice, Episodes]] = []
        with code_context.inside(self._under_way[0][1].medium.game.code):  # entering it once spares each copy the cost
            for rows, episodes in self._under_way:
                if episodes.over:
                    under_way += self._next_after(episodes, rows)
                    continue
                episodes.step({name: values[rows] for name, values in chosen.items()})
                under_way.append((rows, episodes))
                self._stepped.append((rows, episodes))
                if episodes.over:
                    ended[rows] = True
                    out_of_rounds[rows] = episodes.out_of_rounds
        self._under_way = under_way
        if not self._stepped:
            self._observe(None, acted)
            return np.zeros(self.rows), out_of_rounds, ended
        values = {name: chosen[name][:, None] for name in self._of_actions}
        for feature in self._measured:
            values[feature.name] = self._gathered(Episodes.told, feature.name).reshape(self.rows, -1)
        self._observe(values, acted)
        return self._rewards(chosen, acted), out_of_rounds, ended

    def begin_next_episodes(self) -> None:
        """In the copies whose episode is over. The others keep their observations."""
        begins = np.zeros(self.rows, np.bool_)
        under_way = []
        for rows, episodes in self._under_way:
            begins[rows] = episodes.over
            under_way += self._next_after(episodes, rows) if episodes.over else [(rows, episodes)]
        self._under_way = under_way
        values = self._known_in_advance()
        for cohort in self.cohorts:
            cohort.observer.begin(cohort.part_of(values), np.flatnonzero(begins[cohort.rows]))

    def observations(self, cohort: Cohort) -> Any:
        return observations_of(cohort.observer, cohort.layout, self.task.flat)

    def state(self) -> Numbers:
        """[copy, value]: all learners' flat observations, who is on the air, and the share of rounds played."""
        if not self.has_begun:
            raise InputError("No episode is under way. Call reset() first.")
        parts = [cohort.observer.flat() for cohort in self.cohorts]
        parts += [self.on_air, self.rounds[:: self.learners] / self.experiment.world.rounds]
        return np.concatenate([part.reshape(self.count, -1) for part in parts], axis=1, dtype=np.float32)

    def state_space(self) -> spaces.Box:
        boxes: list[Any] = [observation_space(cohort.layout, flat=True) for cohort in self.cohorts]
        counts = [len(np.arange(self.rows)[cohort.rows]) // self.count for cohort in self.cohorts]
        shares = np.ones(self.learners + 1, np.float32)
        low = [np.tile(box.low, count) for box, count in zip(boxes, counts, strict=True)]
        high = [np.tile(box.high, count) for box, count in zip(boxes, counts, strict=True)]
        return spaces.Box(np.concatenate([*low, 0 * shares]), np.concatenate([*high, shares]))

    def _cohorts(self) -> list[Cohort]:
        """Each has consecutive learners."""
        cohorts = []
        numbered = np.arange(self.rows).reshape(self.count, self.learners)
        for _, alike in groupby(enumerate(self.layouts), lambda each: (each[1].features, each[1].action)):
            learners, layouts = zip(*alike, strict=True)
            rows = numbered[:, learners].ravel()
            every = slice(None) if len(rows) == self.rows else rows
            cohorts.append(Cohort(layouts[0], every, Moves(layouts[0]), Observer(layouts[0], len(rows))))
        return cohorts

    def _next_after(self, episodes: Episodes, rows: slice) -> list[tuple[slice, Episodes]]:
        episodes.medium.game.close()  # its learners may have left before the last round
        return self._begin(rows)

    def _begin(self, rows: slice) -> list[tuple[slice, Episodes]]:
        copies = range(rows.start // self.learners, rows.stop // self.learners)
        runs = [self.experiment.with_seed(self.next_seeds[copy]) for copy in copies]
        for copy in copies:
            self.next_seeds[copy] = derive_seed(self.next_seeds[copy], "episode")
        self._seat(rows, runs)
        if len(runs) > 1 and (medium := side_by_side([(run.network, run.roster) for run in runs], Judging.NONE)):
            return [(rows, Episodes(runs, medium, self._by_group))]
        each = (slice(copy * self.learners, (copy + 1) * self.learners) for copy in copies)
        return [
            (its_rows, Episodes([run], run.medium(Judging.NONE), self._by_group))
            for its_rows, run in zip(each, runs, strict=True)
        ]

    def _seat(self, rows: slice, runs: Sequence[WithLearners]) -> None:
        """Notes what holds for the learners of these runs throughout. Arrays that were handed out stay as they are."""
        self.names = self.names.copy()
        self.names[rows] = [run.graph.name(user) for run in runs for user in run.learners.tolist()]
        self.names.flags.writeable = False
        self._facts["user"][rows, 0] = np.concatenate([run.learners for run in runs])
        if MAX_THROUGHPUT in self._observes:
            most = [np.take(run.max_throughputs, run.learners) for run in runs]
            self._facts[MAX_THROUGHPUT][rows, 0] = np.concatenate(most)
        self.usual = {name: values.copy() for name, values in self.usual.items()}
        for name, values in self.usual.items():
            values[rows] = np.concatenate([run.network.controls[name][run.learners, 0] for run in runs])

    def _gathered(self, read: Callable[[Episodes, str], Numbers], name: str) -> Numbers:
        """For all rows. Those that did not play have 0."""
        parts = [read(episodes, name) for _, episodes in self._stepped]
        if len(parts) == len(self._under_way):
            return _joined(parts)
        values = np.zeros((self.rows, *parts[0].shape[1:]), parts[0].dtype)
        for (rows, _), part in zip(self._stepped, parts, strict=True):
            values[rows] = part
        return values

    def _observe(self, of_the_last_round: dict[str, Numbers] | None, acted: Bools) -> None:
        values = self._known_in_advance()
        for cohort in self.cohorts:
            if of_the_last_round is not None:
                cohort.observer.add(cohort.part_of(values | of_the_last_round))
            if len(newcomers := np.flatnonzero(~acted[cohort.rows])):
                cohort.observer.begin(cohort.part_of(values), newcomers)

    def _known_in_advance(self) -> dict[str, Numbers]:
        """Also sets `on_air` and `rounds`, which are of the coming step too."""
        media = [episodes for _, episodes in self._under_way]
        self.on_air: Bools = _joined([each.on_air for each in media])
        self.rounds: Ints = np.array([each.medium.round for each in media]).repeat([len(each.users) for each in media])
        values: dict[str, Numbers] = dict(self._facts)
        if "round" in self._observes:
            values["round"] = self.rounds[:, None] / self.experiment.world.rounds
        if "users" in self._observes:
            values["users"] = np.full((self.rows, 1), self.experiment.users)
        if "quality" in self._observes:
            values["quality"] = _joined([each.quality for each in media])
        return values

    def _rewards(self, chosen: Chosen, acted: Bools) -> Floats:
        shape = self.count, self.learners
        known = {**chosen, ON_AIR: acted}
        arguments = {}
        for name in self._of_rewards:
            values = known[name] if name in known else self._gathered(Episodes.result, name)
            arguments[name] = values.reshape(*shape, *values.shape[1:])
        return rewards_of(self.task, arguments, acted.reshape(shape)).ravel()


def _joined(parts: list[Numbers]) -> Numbers:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
