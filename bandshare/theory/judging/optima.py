"""The optimum of every round of a run. A world is an availability and the users who are on the air in it."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from bandshare.theory.judging.as_played import Spectra
from bandshare.theory.judging.repeats import Repeats
from bandshare.theory.judging.yardsticks import free_graph_game, world_name, yardsticks
from bandshare_channel.arrays import OFF_AIR, Bools, Floats, Ints
from bandshare_channel.block import Block
from bandshare_channel.game.equilibrium import TIE
from bandshare_channel.network import Network
from bandshare_channel.planning.objectives import SUM, Objective
from bandshare_channel.planning.optimum import optimum_of

MOST_SEARCHED = 32
MOST_BY_FORMULA = 50_000
"""Worlds in a run. A formula gives the optimum where all users interfere with each other in a graph game."""
ROUNDS_LOOKED_AHEAD = 10_000

_by_formula: dict[str, dict[bytes, float]] = {}
"""For a game among some users, the optimum of each availability. A sweep asks the same run after run."""


@dataclass
class SearchedWorld:
    name: str
    found: float
    exact: bool
    bound: float | None
    number: int
    """It counts from 1, in the order in which the run met them."""
    best: float
    """`found`, or more if a round of this run beat it."""
    rounds: int = 0


class Optima:
    """Takes a run's blocks in order. `saved` is an earlier `as_json()`, whose worlds are not searched again."""

    def __init__(
        self, network: Network, saved: Mapping[str, Sequence[Any]] | None = None, objective: Objective = SUM
    ) -> None:
        self.objective = objective
        self.network = network
        self.schedule = network.schedule
        self._saved = saved or {}
        self.searched: dict[str, SearchedWorld] = {}
        self.last: SearchedWorld | None = None
        """The last round's, if it took a search."""
        self.missing: str | None = None
        """Why some round has no optimum."""
        self._has_formula = _has_formula(network)
        self._most = MOST_BY_FORMULA if self._has_formula else MOST_SEARCHED
        self._worlds_met: dict[bytes, set[bytes]] = {}
        if network.replay is not None:  # known beforehand, which spares the searches up to the limit
            self._count(len(np.unique(self.schedule.phases(0, min(network.world.rounds, len(network.replay))))))
        elif network.world.spectrum.chain:
            first_states = np.unique(self.schedule.phases(0, min(network.world.rounds, ROUNDS_LOOKED_AHEAD)))
            self._count(len(np.unique(self.schedule.spectra[first_states], axis=0)))

    def follow(self, block: Block, spectra: Spectra, values: Floats) -> tuple[Floats, Ints]:
        """Each round's optimum as it was found, or NaN, and the number of its searched world, or 0.

        `values` are those that the objective had in the rounds.
        """
        optimum = np.zeros(block.rounds)
        numbers = np.zeros(block.rounds, np.uint8)
        cuts = [0] if block.band.min() > OFF_AIR else Repeats.in_a_row(block.band != OFF_AIR).firsts.tolist()
        if block.second_band is not None:  # the optimum has one band for each user
            values = np.where((block.second_band == OFF_AIR).all(axis=1), values, -np.inf)
        for first, end in pairwise([*cuts, block.rounds]):
            self.last = None
            users = block.band[first] != OFF_AIR
            part = slice(first, end)
            if self.missing or not (users & self.network.counted).any():
                continue
            phases, places = _distinct(spectra.phases[part])
            met = spectra.distinct[phases]
            self._worlds_met.setdefault(np.packbits(users).tobytes(), set()).update(map(np.ndarray.tobytes, met))
            self._count(sum(map(len, self._worlds_met.values())))
            if self.missing:
                break
            if self._has_formula:
                optimum[part] = np.array(self._formula(met, users))[places]
                continue
            for place, availability in enumerate(met):
                if world := self._search(availability, users):
                    own = first + np.flatnonzero(places == place)
                    optimum[own] = world.found
                    numbers[own] = world.number
                    world.rounds = world.rounds + len(own)
                    if not world.exact and (most := float(values[own].max())) > world.best + TIE * abs(world.best):
                        world.best = most
                    self.last = world if own[-1] == end - 1 else self.last
        if self.missing:
            optimum[:] = np.nan
        return optimum, numbers

    def recall(self, optimum: Floats, numbers: Ints) -> tuple[Floats, Ints]:
        """As `follow`, from what that gave when the run was summed up. It asks no model."""
        if not self.searched:
            for number, (key, (best, exact, bound)) in enumerate(self._saved.items(), 1):
                self.searched[key] = SearchedWorld(key, best, bool(exact), bound, number, best)
        bests = np.array([np.nan, *(world.best for world in self.searched.values())])
        return np.where(numbers > 0, bests[numbers], optimum), numbers

    @property
    def unproven(self) -> list[SearchedWorld]:
        return [world for world in self.searched.values() if not world.exact]

    def as_json(self) -> dict[str, list[Any]]:
        return {key: [world.best, world.exact, world.bound] for key, world in self.searched.items()}

    def _count(self, worlds: int) -> None:
        if worlds > self._most:
            self.missing = (
                f"The run has more than {self._most:,} different worlds (availabilities, and users on the air), "
                "and each needs an optimum of its own. Compare throughput instead."
            )

    def _formula(self, spectra: Floats, users: Bools) -> list[float]:
        if sum(map(len, _by_formula.values())) > 2 * MOST_BY_FORMULA:
            _by_formula.clear()
        name = world_name(self.network, np.ones(self.network.world.bands), users, self.objective)
        known = _by_formula.setdefault(name, {})
        for availability in spectra:
            if availability.tobytes() not in known:
                known[availability.tobytes()] = optimum_of(
                    self.network, availability, users, objective=self.objective
                ).value
        return [known[availability.tobytes()] for availability in spectra]

    def _search(self, availability: Floats, users: Bools) -> SearchedWorld | None:
        key = hashlib.sha256(availability.astype("<f8").tobytes() + users.tobytes()).hexdigest()[:16]
        if key not in self.searched:
            if key in self._saved:
                name = key
                found, exact, bound = self._saved[key]
            elif answer := yardsticks(self.network, availability, users, self.objective):
                name = answer.name
                found = answer.optimum.value
                exact = answer.optimum.exact
                bound = answer.optimum.bound
            else:
                self.missing = "Only the model's own code can tell the optimum, and opening a folder does not run it."
                return None
            self.searched[key] = SearchedWorld(name, found, bool(exact), bound, len(self.searched) + 1, found)
        return self.searched[key]


def _has_formula(network: Network) -> bool:
    """Where only some users may stay silent, the optimum may take a search."""
    game = free_graph_game(network)
    if game is None or not network.graph.complete:
        return False
    may_choose = game.may_fall_silent[game.may_send]
    return bool(may_choose.all() or not may_choose.any())


def _distinct(phases: Ints) -> tuple[Ints, Ints]:
    """As np.unique, but quick for a spectrum that never changes."""
    met, places = np.unique(phases, return_inverse=True) if phases.any() else (phases[:1], phases)
    return met, places
