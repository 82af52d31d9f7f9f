"""Many copies of a scenario as one Gymnasium vector environment, with a row for each learner in each copy."""

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from bandshare.environment.copies import Copies
from bandshare.environment.learners import checked_seed
from bandshare.environment.spaces import action_space, observation_space
from bandshare.environment.task import Task
from bandshare_channel.arrays import Numbers
from bandshare_experiment.scenario.file import ScenarioFile
from bandshare_protocol.errors import InputError

if TYPE_CHECKING:
    from bandshare.environment.stable_baselines import StableBaselinesEnv

Infos = dict[str, Any]


class SpectrumVectorEnv(VectorEnv[Any, Any, Any]):
    """Row c · `learners` + i is learner_i of copy c. All rows of a copy end together, and the next step resets it."""

    def __init__(self, file: ScenarioFile, task: Task, copies: int) -> None:
        if not hasattr(copies, "__index__") or copies < 1:
            raise InputError(f"copies is {copies!r:.60}. Give a whole number from 1 up.")
        self.metadata = {"name": "bandshare_v0", "render_modes": [], "autoreset_mode": AutoresetMode.NEXT_STEP}
        self.copies = int(copies)
        self._copies = Copies(file, task, self.copies)
        self.learners = self._copies.learners
        self.num_envs = self._copies.rows
        layouts = self._copies.layouts
        self.layouts = {f"learner_{index}": layout for index, layout in enumerate(layouts)}
        self.single_action_space = action_space(layouts[0])
        self.single_observation_space = observation_space(layouts[0], task.flat)
        for group, layout in dict(zip(self._copies.groups, layouts, strict=True)).items():
            for what, space, first in (
                ("actions", action_space(layout), self.single_action_space),
                ("observations", observation_space(layout, task.flat), self.single_observation_space),
            ):
                if space != first:
                    raise InputError(
                        f"{file.source}: groups.{group}: its learners' {what} are {space}, and other learners' "
                        f"are {first}. Give all of them equally many values of each control, or use parallel_env."
                    )
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.single_state_space = self._copies.state_space()
        self._sizes = np.array([len(field.values) for field in layouts[0].action])

    def reset(
        self, *, seed: int | Sequence[int] | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Any, Infos]:
        """The copies get this seed and the next ones, or each its own from a list. Later episodes derive from them."""
        if options:
            raise InputError(f"reset() takes no options, and was given {', '.join(options)}. Leave them out.")
        copies = self._copies
        if isinstance(seed, list | tuple | range | np.ndarray):
            if len(seed) != self.copies:
                raise InputError(f"seed lists {len(seed)} seeds for {self.copies} copies. Give one, or one for each.")
            copies.next_seeds = [checked_seed(each) for each in seed]
        elif seed is not None:
            copies.next_seeds = copies.seeds_from(checked_seed(seed))
        if seed is not None or not copies.has_begun:
            super().reset(seed=copies.next_seeds[0])
        copies.reset()
        return self._observations(), self._infos()

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Infos]:
        """The actions of rows that are off the air, or whose episode has just ended, are not used."""
        copies = self._copies
        if not copies.has_begun:
            raise InputError("No episode is under way. Call reset() first.")
        rewards, truncated, ended = copies.step(self._chosen(self._checked(actions)))
        return self._observations(), rewards, ended & ~truncated, truncated, self._infos()

    def state(self) -> Numbers:
        """For a central critic. It has a row for each copy, with the state of `parallel_env`."""
        return self._copies.state()

    def for_stable_baselines(self) -> "StableBaselinesEnv":
        """The same rows as a `VecEnv` of Stable-Baselines3."""
        if find_spec("stable_baselines3") is None:
            raise InputError("This needs Stable-Baselines3. Install it with: pip install stable-baselines3")
        from bandshare.environment.stable_baselines import StableBaselinesEnv

        return StableBaselinesEnv(self)

    def begin_next_episodes(self) -> Any:
        """Resets the copies that have ended, without a step for the others. Returns all observations."""
        self._copies.begin_next_episodes()
        return self._observations()

    def close_extras(self, **_: Any) -> None:
        self._copies.close()

    def _checked(self, actions: Any) -> Numbers:
        """[row, field], or [row, score]."""
        space = self.single_action_space
        is_continuous = isinstance(space, spaces.Box)
        shape = (self.num_envs, *(space.shape or ()))

        def refusal(fault: str) -> InputError:
            numbers = "numbers" if is_continuous else "whole numbers"
            return InputError(f"{fault}. Give {numbers} in the shape {shape}, with each row in {space}.")

        try:
            given = np.asarray(actions)
        except ValueError:
            raise refusal("The actions have rows of different lengths") from None
        if given.shape != shape or given.dtype.kind not in ("iuf" if is_continuous else "iu"):
            raise refusal(f"The actions are {given.dtype} in the shape {given.shape}")
        table = given.reshape(self.num_envs, -1)
        if (outside := np.isnan(table) if is_continuous else (table < 0) | (table >= self._sizes)).any():
            row = int(np.argwhere(outside)[0, 0])
            copy, learner = divmod(row, self.learners)
            raise refusal(f"The action in row {row}, of learner_{learner} in copy {copy}, is {given[row]}")
        return table

    def _chosen(self, actions: Numbers) -> dict[str, Numbers]:
        chosen: dict[str, Numbers] = {}
        for cohort in self._copies.cohorts:
            read = cohort.moves.by_scores if cohort.layout.is_continuous else cohort.moves.at_indices
            for name, values in read(actions[cohort.rows]).items():
                if name not in chosen:
                    chosen[name] = np.array(self._copies.usual.get(name, np.zeros(self.num_envs)))
                chosen[name][cohort.rows] = values
        return chosen

    def _observations(self) -> Any:
        cohorts = self._copies.cohorts
        parts = [self._copies.observations(cohort) for cohort in cohorts]
        if len(parts) == 1:
            return parts[0]
        order = np.argsort(np.concatenate([cohort.rows for cohort in cohorts]))
        if not isinstance(parts[0], dict):
            return np.concatenate(parts)[order]
        return {name: np.concatenate([part[name] for part in parts])[order] for name in parts[0]}

    def _infos(self) -> Infos:
        copies = self._copies
        infos = {"user": copies.names, "round": copies.rounds.copy(), "on_air": copies.on_air.copy()}
        return infos | {f"_{name}": np.ones(self.num_envs, np.bool_) for name in infos}  # Gymnasium's masks
