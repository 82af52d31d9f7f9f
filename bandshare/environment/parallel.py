"""A scenario as a PettingZoo parallel environment."""

import secrets
from collections.abc import Mapping
from itertools import compress
from numbers import Real
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from bandshare.environment.copies import Copies
from bandshare.environment.learners import checked_seed
from bandshare.environment.spaces import action_space, observation_space
from bandshare.environment.task import Task
from bandshare_agents.learning.layout import BAND, MESSAGE
from bandshare_channel.arrays import Numbers
from bandshare_experiment.scenario.file import ScenarioFile
from bandshare_protocol.errors import InputError
from bandshare_protocol.seeds import derive_seed
from bandshare_protocol.wire.actions import Action

Observations = dict[str, Any]
Infos = dict[str, dict[str, Any]]


class SpectrumEnv(ParallelEnv):  # type: ignore[misc]
    """An episode is a run, a step is a round, and an action is a band with any controls."""

    def __init__(self, file: ScenarioFile, task: Task) -> None:
        self.metadata = {"name": "bandshare_v0", "render_modes": [], "is_parallelizable": True}
        self.render_mode = None
        self._copies = copies = Copies(file, task, 1)
        # A seed may move a group on the graph, so learners are counted and not named for their users.
        self.possible_agents = agents = [f"learner_{index}" for index in range(copies.learners)]
        self.agents: list[str] = []
        self.layouts = dict(zip(agents, copies.layouts, strict=True))
        rules = {agent: copies.experiment.rules[group] for agent, group in zip(agents, copies.groups, strict=True)}
        self.controls = {
            agent: {name: list(values) for name, values in rule.controls.items()} for agent, rule in rules.items()
        }
        """For each learner and control of the model, the values to which an action's indices point."""
        self.control_ranges = {agent: rule.offered_ends for agent, rule in rules.items()}
        """For each learner, the ends of the controls that an Action may set to any number between."""
        self.action_spaces = {agent: action_space(layout) for agent, layout in self.layouts.items()}
        self.observation_spaces = {agent: observation_space(each, task.flat) for agent, each in self.layouts.items()}
        self.state_space = copies.state_space()
        self._rows = {agent: row for row, agent in enumerate(agents)}
        self._seats = {
            agent: (index, place)
            for index, cohort in enumerate(copies.cohorts)
            for place, agent in enumerate(np.array(agents, object)[cohort.rows])
        }
        """Each learner's cohort, and its place there."""
        self._bands = spaces.Discrete(copies.experiment.world.bands)
        self._seeded = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Vector environments are made of copies, often in other processes, and each needs episodes of its own."""
        self.__dict__ = dict(state)
        if not self._seeded:
            self._copies.next_seeds = [secrets.randbits(53)]

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> tuple[Observations, Infos]:
        """Begin the run with this seed. Left out, it is first the scenario's, and then derives from the last."""
        copies = self._copies
        if seed is not None:
            copies.next_seeds = [checked_seed(seed)]
            self._seeded = True
        self.np_random = np.random.default_rng(derive_seed(copies.next_seeds[0], "wrappers"))
        copies.reset()
        self.agents = self._on_air()
        return self._observations(self.agents), self._infos(self.agents)

    def close(self) -> None:
        self._copies.close()

    def state(self) -> Numbers:
        """For a central critic: all learners' flat observations, whether each is on the air, and the episode's age."""
        state: Numbers = self._copies.state()[0]
        return state

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[Observations, dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        copies = self._copies
        if not self.agents:
            if copies.has_begun and not actions:  # SuperSuit's black_death finds an episode's end by this step
                return {}, {}, {}, {}, {}
            raise InputError("No episode is under way. Call reset() first.")
        chosen = {name: usual.copy() for name, usual in copies.usual.items()}
        chosen |= {name: np.zeros(copies.rows) for name in ((BAND, MESSAGE) if copies.task.messages else (BAND,))}
        for agent in self.agents:
            for name, value in self._choice(agent, actions.get(agent)).items():
                chosen[name][self._rows[agent]] = value
        earned, out_of_rounds, _ = copies.step(chosen)
        rewards = earned.tolist()
        truncated = bool(out_of_rounds[0])
        acted = self.agents
        self.agents = self._on_air()
        told = list(dict.fromkeys([*acted, *self.agents]))
        on_air = set(self.agents)
        return (
            self._observations(told),
            {agent: rewards[self._rows[agent]] for agent in told},
            {agent: agent not in on_air and not truncated for agent in told},
            dict.fromkeys(told, truncated),
            self._infos(told),
        )

    def _choice(self, agent: str, action: Any) -> Mapping[str, float]:
        """What is in a member of the action space, or in a band or an Action as a rule gives them."""
        if isinstance(action, int | np.integer) and 0 <= action < self._bands.n:
            return {BAND: int(action)}
        space = self.action_spaces[agent]
        if not isinstance(space, spaces.Discrete) and isinstance(action, list | tuple | np.ndarray):
            given = np.array(action, object)
            numbers = np.asarray(action) if all(isinstance(each, Real) for each in given.flat) else given
            moves = self._copies.cohorts[self._seats[agent][0]].moves
            if isinstance(space, spaces.MultiDiscrete) and space.contains(numbers):
                return {name: values[0] for name, values in moves.at_indices(numbers[None]).items()}
            has_scores = isinstance(space, spaces.Box) and numbers.shape == space.shape and numbers.dtype != object
            if has_scores and not np.isnan(numbers).any():
                return {name: values[0] for name, values in moves.by_scores(numbers[None]).items()}
        return self._as_a_rule_gives_it(agent, action)

    def _as_a_rule_gives_it(self, agent: str, action: Any) -> Mapping[str, float]:
        band: Any
        band, chosen = (action.band, action.controls) if isinstance(action, Action) else (action, {})
        is_band = isinstance(band, int | np.integer | np.ndarray) and self._bands.contains(band)
        ranges = self.control_ranges[agent]
        for name in ranges.keys() & chosen.keys():
            low, high = ranges[name]
            if not (isinstance(chosen[name], Real) and low <= chosen[name] <= high):
                raise InputError(
                    f"The action of {agent} is {action!r:.60}. Give {name} a number from {low:g} to {high:g}."
                )
        listed: dict[str, Any] = self.controls[agent]
        if messages := self._copies.task.messages:
            listed = listed | {MESSAGE: list(range(messages))}
        if is_band and all(name in ranges or value in listed.get(name, ()) for name, value in chosen.items()):
            return {BAND: band, **chosen}
        cure = f"Give it a band from 0 to {self._bands.n - 1}"
        if self.layouts[agent].is_continuous:
            cure += f", or a list of {self.layouts[agent].scores} numbers from -1 to 1"
        elif self.action_spaces[agent] != self._bands:
            cure += f", or a list of that and an index into each of {listed}"
        raise InputError(f"The action of {agent} is {action!r:.60}. {cure}.")

    def _on_air(self) -> list[str]:
        return list(compress(self.possible_agents, self._copies.on_air.tolist()))

    def _observations(self, agents: list[str]) -> Observations:
        by_cohort = [self._copies.observations(cohort) for cohort in self._copies.cohorts]
        observations = {}
        for agent in agents:
            index, place = self._seats[agent]
            seen = by_cohort[index]
            is_flat = not isinstance(seen, dict)
            observations[agent] = seen[place] if is_flat else {name: values[place] for name, values in seen.items()}
        return observations

    def _infos(self, agents: list[str]) -> Infos:
        names = self._copies.names
        round_ = int(self._copies.rounds[0])
        return {agent: {"user": names[self._rows[agent]], "round": round_} for agent in agents}
