"""A scenario as a PettingZoo parallel environment."""

import secrets
from collections.abc import Mapping
from itertools import compress
from numbers import Real
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from bandshare.environment.episodes import Episodes
from bandshare.environment.learners import WithLearners, action_space, checked_seed, observation_space
from bandshare_channel.medium.live_judge import Judging
from bandshare_experiment.scenario.file import ScenarioFile
from bandshare_protocol.errors import InputError
from bandshare_protocol.seeds import derive_seed
from bandshare_protocol.wire.actions import Action

Observations = dict[str, Any]
Infos = dict[str, dict[str, Any]]


class SpectrumEnv(ParallelEnv):  # type: ignore[misc]
    """An episode is a run, a step is a round, an action is a band with any controls, and the reward is throughput."""

    def __init__(self, file: ScenarioFile, flat: bool = False) -> None:
        self.metadata = {"name": "bandshare_v0", "render_modes": [], "is_parallelizable": True}
        self.render_mode = None
        self._experiment = experiment = WithLearners.for_an_environment(file)
        # A seed may move a group on the graph, so learners are counted and not named for their users.
        groups = experiment.group_of[experiment.learners].tolist()
        group_of = {f"learner_{index}": group for index, group in enumerate(groups)}
        self.controls = {agent: experiment.controls_of(group) for agent, group in group_of.items()}
        """For each learner and control of the model, the values to which an action's indices point."""
        self.control_ranges = {agent: experiment.rules[group].offered_ends for agent, group in group_of.items()}
        """For each learner, the ends of the controls that an Action may set to any number between."""
        self.possible_agents = list(self.controls)
        self.agents: list[str] = []
        self._episode: Episodes | None = None
        self._rows = {agent: row for row, agent in enumerate(self.possible_agents)}
        self.action_spaces: dict[str, spaces.Space[Any]] = {
            agent: action_space(experiment.world.bands, controls) for agent, controls in self.controls.items()
        }
        self._bands = spaces.Discrete(experiment.world.bands)
        self._flat = flat
        self._fields = observation_space(experiment)
        self.observation_spaces: dict[str, spaces.Space[Any]] = {
            agent: spaces.flatten_space(self._fields) if flat else observation_space(experiment)
            for agent in self.possible_agents
        }
        self._next_seed = experiment.world.seed
        self._seeded = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Vector environments are made of copies, often in other processes, and each needs episodes of its own."""
        self.__dict__ = dict(state)
        if not self._seeded:
            self._next_seed = secrets.randbits(53)

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> tuple[Observations, Infos]:
        """Begin the run with this seed. Left out, it is first the scenario's, and then derives from the last."""
        self._seeded |= seed is not None
        seed = self._next_seed if seed is None else checked_seed(seed)
        self._next_seed = derive_seed(seed, "episode")
        self.np_random = np.random.default_rng(derive_seed(seed, "wrappers"))  # SuperSuit's frame_skip draws from it
        self.close()
        run = self._experiment.with_seed(seed)
        self._episode = episode = Episodes([run], run.medium(Judging.NONE), self._fields)
        self._names = episode.names()
        self._usual = {name: values[episode.users] for name, values in run.network.usual_controls().items()}
        self.agents = self._on_air(episode)
        return self._observations(episode, self.agents), self._infos(episode, self.agents)

    def close(self) -> None:
        if self._episode:
            self._episode.medium.game.close()

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[Observations, dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        if not (episode := self._episode) or not self.agents:
            if episode and not actions:  # SuperSuit's black_death finds an episode's end by this step
                return {}, {}, {}, {}, {}
            raise InputError("No episode is under way. Call reset() first.")
        bands = [0] * len(self._rows)
        controls = {name: usual.copy() for name, usual in self._usual.items()}
        for agent in self.agents:
            row = self._rows[agent]
            bands[row], chosen = self._choice(agent, actions.get(agent))
            for name, value in chosen.items():
                controls[name][row] = value
        rewards = episode.step(np.array(bands), controls).tolist()
        acted = self.agents
        self.agents = self._on_air(episode)
        told = list(dict.fromkeys([*acted, *self.agents]))
        on_air = set(self.agents)
        return (
            self._observations(episode, told),
            {agent: rewards[self._rows[agent]] for agent in told},
            {agent: agent not in on_air and not episode.out_of_rounds for agent in told},
            dict.fromkeys(told, episode.out_of_rounds),
            self._infos(episode, told),
        )

    def _choice(self, agent: str, action: Any) -> tuple[int, Mapping[str, float]]:
        """The band and controls in a member of the action space, or in a band or an Action as a rule gives them."""
        bands = self._experiment.world.bands
        controls = self.controls[agent]
        space = self.action_spaces[agent]
        band: Any
        band, chosen = (action.band, action.controls) if isinstance(action, Action) else (action, {})
        listed = isinstance(action, list | tuple | np.ndarray)
        if listed and isinstance(space, spaces.MultiDiscrete) and space.contains(np.asarray(action)):
            band, *indices = map(int, action)
            chosen = {name: values[index] for (name, values), index in zip(controls.items(), indices, strict=True)}
        is_band = isinstance(band, int | np.integer | np.ndarray) and self._bands.contains(band)
        ranges = self.control_ranges[agent]
        for name in ranges.keys() & chosen.keys():
            low, high = ranges[name]
            if not (isinstance(chosen[name], Real) and low <= chosen[name] <= high):
                raise InputError(
                    f"The action of {agent} is {action!r:.60}. Give {name} a number from {low:g} to {high:g}."
                )
        is_listed = all(name in ranges or value in controls.get(name, ()) for name, value in chosen.items())
        if not (is_band and is_listed):
            more = "" if space == self._bands else f", or a list of that and an index into each of {controls}"
            raise InputError(f"The action of {agent} is {action!r:.60}. Give it a band from 0 to {bands - 1}{more}.")
        return int(band), chosen

    def _on_air(self, episode: Episodes) -> list[str]:
        return list(compress(self.possible_agents, episode.on_air.tolist()))

    def _observations(self, episode: Episodes, agents: list[str]) -> Observations:
        seen = episode.observations(self._flat)
        rows = self._rows
        if isinstance(seen, dict):
            return {agent: {name: values[rows[agent]] for name, values in seen.items()} for agent in agents}
        return {agent: seen[rows[agent]] for agent in agents}

    def _infos(self, episode: Episodes, agents: list[str]) -> Infos:
        return {agent: {"user": self._names[self._rows[agent]], "round": episode.medium.round} for agent in agents}
