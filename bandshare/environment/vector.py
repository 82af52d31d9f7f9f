"""Many copies of a scenario as one Gymnasium vector environment, with a row for each learner in each copy."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from bandshare.environment.episodes import Episodes
from bandshare.environment.learners import WithLearners, action_space, checked_seed, observation_space
from bandshare_channel.arrays import Floats, Ints
from bandshare_channel.medium.live_judge import Judging
from bandshare_channel.medium.side_by_side import side_by_side
from bandshare_experiment.scenario.file import ScenarioFile
from bandshare_protocol.errors import InputError
from bandshare_protocol.seeds import derive_seed

Infos = dict[str, Any]


class SpectrumVectorEnv(VectorEnv[Any, Any, Any]):
    """Row c · `learners` + i is learner_i of copy c. All rows of a copy end together, and the next step resets it."""

    def __init__(self, file: ScenarioFile, copies: int, flat: bool = False) -> None:
        if not hasattr(copies, "__index__") or copies < 1:
            raise InputError(f"copies is {copies!r:.60}. Give a whole number from 1 up.")
        self.metadata = {"name": "bandshare_v0", "render_modes": [], "autoreset_mode": AutoresetMode.NEXT_STEP}
        self._experiment = experiment = WithLearners.for_an_environment(file)
        self.copies = int(copies)
        self.learners = len(experiment.learners)
        self.num_envs = self.copies * self.learners
        groups = np.unique(experiment.group_of[experiment.learners]).tolist()
        self._controls = {group: experiment.controls_of(group) for group in groups}
        first, *others = (action_space(experiment.world.bands, controls) for controls in self._controls.values())
        for group, space in zip(groups[1:], others, strict=True):
            if space != first:
                raise InputError(
                    f"{file.source}: groups.{group}: its learners' actions are {space}, and other learners' "
                    f"are {first}. Give all of them equally many values of each control, or use parallel_env."
                )
        self._flat = flat
        self._fields = observation_space(experiment)
        self.single_action_space = first
        self.action_space = batch_space(first, self.num_envs)
        self.single_observation_space = spaces.flatten_space(self._fields) if flat else self._fields
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self._limits = first.nvec if isinstance(first, spaces.MultiDiscrete) else np.array(experiment.world.bands)
        self._values = {  # of each control that is chosen: [group, index]
            name: np.array([self._controls.get(group, {}).get(name, values) for group in range(len(experiment.rules))])
            for name, values in self._controls[groups[0]].items()
            if self._limits.ndim
        }
        self._next_seeds = self._in_turn(experiment.world.seed)
        self._under_way: dict[range, Episodes] = {}
        """For the copies that share a medium, in order."""
        self._names = np.empty(self.num_envs, object)

    def reset(
        self, *, seed: int | Sequence[int] | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Any, Infos]:
        """The copies get this seed and the next ones, or each its own from a list. Later episodes derive from them."""
        if options:
            raise InputError(f"reset() takes no options, and was given {', '.join(options)}. Leave them out.")
        if isinstance(seed, list | tuple | range | np.ndarray):
            if len(seed) != self.copies:
                raise InputError(f"seed lists {len(seed)} seeds for {self.copies} copies. Give one, or one for each.")
            self._next_seeds = [checked_seed(each) for each in seed]
        elif seed is not None:
            self._next_seeds = self._in_turn(checked_seed(seed))
        self.close_extras()
        self._under_way = self._begin(range(self.copies))
        return self._observations(), self._infos()

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Infos]:
        """The actions of rows that are off the air, or whose episode has just ended, are not used."""
        if not self._under_way:
            raise InputError("No episode is under way. Call reset() first.")
        chosen = self._checked(actions)
        under_way: dict[range, Episodes] = {}
        rewards = np.zeros(self.num_envs)
        terminated, truncated = np.zeros((2, self.num_envs), np.bool_)
        for copies, episodes in self._under_way.items():
            if episodes.over:
                episodes.medium.game.close()  # its learners may have left before the last round
                under_way |= self._begin(copies)
                continue
            under_way[copies] = episodes
            rows = self._rows(copies)
            rewards[rows] = episodes.step(*self._band_and_controls(chosen[rows], episodes.groups))
            if episodes.over:
                (truncated if episodes.out_of_rounds else terminated)[rows] = True
        self._under_way = under_way
        return self._observations(), rewards, terminated, truncated, self._infos()

    def close_extras(self, **_: Any) -> None:
        for episodes in self._under_way.values():
            episodes.medium.game.close()

    def _in_turn(self, seed: int) -> list[int]:
        return [(seed + copy) % 2**63 for copy in range(self.copies)]

    def _rows(self, copies: range) -> slice:
        return slice(copies.start * self.learners, copies.stop * self.learners)

    def _begin(self, copies: range) -> dict[range, Episodes]:
        runs = {copy: self._experiment.with_seed(self._next_seeds[copy]) for copy in copies}
        for copy in copies:
            self._next_seeds[copy] = derive_seed(self._next_seeds[copy], "episode")
        if medium := side_by_side([(run.network, run.roster) for run in runs.values()]):
            begun = {copies: Episodes(list(runs.values()), medium, self._fields)}
        else:
            begun = {
                range(copy, copy + 1): Episodes([run], run.medium(Judging.NONE), self._fields)
                for copy, run in runs.items()
            }
        self._names = self._names.copy()  # infos that were handed out stay as they are
        self._names[self._rows(copies)] = [name for episodes in begun.values() for name in episodes.names()]
        self._names.flags.writeable = False
        return begun

    def _checked(self, actions: Any) -> Ints:
        shape = (self.num_envs, *self._limits.shape)
        cure = f"Give whole numbers in the shape {shape}, with each row in {self.single_action_space}."
        try:
            chosen = np.asarray(actions)
        except ValueError:
            raise InputError(f"The actions have rows of different lengths. {cure}") from None
        if chosen.shape != shape or chosen.dtype.kind not in "iu":
            raise InputError(f"The actions are {chosen.dtype} in the shape {chosen.shape}. {cure}")
        if (outside := (chosen < 0) | (chosen >= self._limits)).any():
            row = int(np.argwhere(outside)[0, 0])
            copy, learner = divmod(row, self.learners)
            raise InputError(f"The action in row {row}, of learner_{learner} in copy {copy}, is {chosen[row]}. {cure}")
        return chosen.astype(np.int64, copy=False)

    def _band_and_controls(self, chosen: Ints, groups: Ints) -> tuple[Ints, dict[str, Floats]]:
        controls = {name: table[groups, chosen[:, 1 + at]] for at, (name, table) in enumerate(self._values.items())}
        return chosen[:, 0] if controls else chosen, controls

    def _observations(self) -> Any:
        parts: list[Any] = [episodes.observations(self._flat) for episodes in self._under_way.values()]
        if len(parts) == 1:
            return parts[0]
        return (
            np.vstack(parts) if self._flat else {name: np.vstack([part[name] for part in parts]) for name in parts[0]}
        )

    def _infos(self) -> Infos:
        each = self._under_way.values()
        infos = {
            "user": self._names,
            "round": np.repeat([part.medium.round for part in each], [len(part.users) for part in each]),
            "on_air": np.concatenate([part.on_air for part in each]),
        }
        return infos | {f"_{name}": np.ones(self.num_envs, np.bool_) for name in infos}  # Gymnasium's masks
