"""The public functions.

Each takes a network: a scenario (name, path or dict), a networkx graph, or a number of users on a complete graph.
The keywords `users`, `availability`, `model`, `mac`, `seed`, `objective`, `settings` and `round` complete or alter it.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import islice
from os import PathLike
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from bandshare.scenarios import ScenarioLike
from bandshare.theory.arguments import BandsLike, NetworkLike, Question, Values, band_array
from bandshare.theory.games.chain import Chain, Dynamics, Stability
from bandshare.theory.games.regrets import DELTA, Regret
from bandshare.theory.judging.observer import MOST_REGRET_CELLS, Observer, Switching
from bandshare.theory.judging.settling import settling_round as settling_round
from bandshare.theory.judging.yardsticks import potential_of
from bandshare_agents.rules.lastra import Lastra
from bandshare_channel.actions import Actions
from bandshare_channel.arrays import OFF_AIR, Floats
from bandshare_channel.block import Block
from bandshare_channel.game.equilibrium import no_move_gains
from bandshare_channel.planning.counts import equilibrium_counts
from bandshare_channel.planning.fairness.judged_users import judged_users
from bandshare_channel.planning.objectives import SUM
from bandshare_channel.planning.optimum import optimum_of
from bandshare_channel.planning.welfare import Optimum
from bandshare_experiment.in_memory.engine import MemoryEngine
from bandshare_protocol.errors import InputError

MOST_EFFORT = 10
SMALLEST_EPSILON = 1e-9


class Equilibria(list[tuple[int, ...]]):
    """Occupancies, in lexicographic order. `all_listed` is False if the limit cut the list short."""

    all_listed = True

    def __repr__(self) -> str:
        return super().__repr__() + ("" if self.all_listed else " and more")


def equilibria(network: NetworkLike = None, *, limit: int = 1000, **values: Unpack[Values]) -> Equilibria:
    """Every pure Nash equilibrium on a complete graph, up to `limit`, as the number of users on each band."""
    if not isinstance(limit, int) or limit < 1:
        raise InputError(f"limit: {limit!r} is not allowed. Use a whole number from 1.")
    read = Question.read(network, values)
    counts = equilibrium_counts(read.complete_game("A list of equilibria"), read.availability)
    found = Equilibria(islice(counts, limit))
    found.all_listed = next(counts, None) is None
    return found


def payoffs(network: NetworkLike, bands: BandsLike, **values: Unpack[Values]) -> Floats:
    """Each user's expected payoff. Their sum, without any fixed users, is the welfare."""
    read = Question.read(network, values)
    return read.experiment.network.game.expected(read.availability, read.actions(bands))


def is_nash(network: NetworkLike, bands: BandsLike, **values: Unpack[Values]) -> bool:
    """Whether no user gains by moving alone, on any graph."""
    read = Question.read(network, values)
    game = read.experiment.network.game
    actions = read.actions(bands)
    nobody_gains = no_move_gains(game, read.availability, actions, game.expected(read.availability, actions))
    return nobody_gains and bool((actions.on_air & read.experiment.network.counted).any())


def potential(network: NetworkLike, bands: BandsLike, **values: Unpack[Values]) -> float:
    """The exact potential: under anti-coordination on any graph, and under congestion on a complete one."""
    read = Question.read(network, values)
    actions = read.actions(bands)
    replace(read, on_air=actions.on_air).check_somebody_plays()
    read.graph_game("An exact potential")
    if read.experiment.network.fixed is not None:
        raise InputError("The potential is worked out only where all users may move. Remove the fixed ones.")
    if read.experiment.local:
        raise InputError("The potential is worked out only where all users meet the same primaries. Remove the others.")
    value = potential_of(read.experiment.network, read.availability, actions)
    if value is None and read.experiment.world.payoff.model == "anti-coordination":
        raise InputError("Anti-coordination has no exact potential where users may stay silent. Remove `silent`.")
    if value is None:
        raise InputError(
            'Congestion has an exact potential only on a complete graph. Use one, or model="anti-coordination".'
        )
    return value


def energy(network: NetworkLike, bands: BandsLike, **values: Unpack[Values]) -> float:
    """The spin-glass (antiferromagnetic Potts) energy: the weight of the edges whose two users share a band."""
    read = Question.read(network, values)
    band = read.bands(bands)
    graph = read.experiment.graph
    if graph.complete:
        crowds = np.bincount(band[band != OFF_AIR])
        return float(crowds @ (crowds - 1) / 2)
    one, other = band[graph.edges.T]
    conflicts = (one == other) & (one != OFF_AIR)
    return float(conflicts.sum() if graph.weights is None else conflicts @ graph.weights)


def objective_value(network: NetworkLike, bands: BandsLike, **values: Unpack[Values]) -> float:
    """What the scenario's objective makes of these bands: by default their welfare."""
    read = Question.read(network, values)
    return _value(read, read.actions(bands))


def optimum(network: NetworkLike = None, *, effort: float = 1, **values: Unpack[Values]) -> Optimum:
    """The objective's greatest value. `effort` scales the work and memory allowed before it settles for a bound."""
    return _optimum(Question.read(network, values), effort)


def gap(network: NetworkLike, bands: BandsLike, *, effort: float = 1, **values: Unpack[Values]) -> float:
    """1 − the objective's value / optimum. It needs the exact optimum; `Optimum.gap` also takes one that is not."""
    best, value = _exact_and_reached(Question.read(network, values), bands, effort)
    return best.gap(value)


def price_of_anarchy(network: NetworkLike, bands: BandsLike, *, effort: float = 1, **values: Unpack[Values]) -> float:
    """optimum / the objective's value. It needs the exact optimum, which `Optimum.price_of_anarchy` does not."""
    best, value = _exact_and_reached(Question.read(network, values), bands, effort)
    return best.price_of_anarchy(value)


def regret(
    network: NetworkLike, bands: ArrayLike | None = None, *, delta: float = DELTA, **values: Unpack[Values]
) -> Regret:
    """Each user's regret and its bounds, over the rounds in `bands`, [round, user], or over a run in memory."""
    if not 0 < delta < 1:
        raise InputError(f"delta: {delta!r} is not allowed. Use a probability above 0 and below 1.")
    read = Question.read(network, values)
    observer = Observer(read.experiment.network)
    if observer.regrets is None:
        raise InputError(
            f'The regret bounds need model="anti-coordination", and users times bands of at most {MOST_REGRET_CELLS:,}.'
        )
    if bands is not None:
        band = read.checked(bands, axes=2)
        usual = {name: np.tile(each, (len(band), 1)) for name, each in observer.network.usual_controls().items()}
        observer.judge(Block(0, band, np.zeros(band.shape), **usual))
    elif read.has_rules:
        for block in MemoryEngine(read.experiment).blocks():
            observer.judge(block)
    else:
        raise InputError("Regret needs rounds to judge. Give a scenario to play, or the bands of every round.")
    return observer.regrets.result(delta)


def volatility(played: ScenarioLike | ArrayLike, **values: Unpack[Values]) -> float:
    """Each user's variance over time of its switch indicator, averaged: of bands, [round, user], or of a run."""
    if not isinstance(played, str | PathLike | Mapping):
        band = band_array(played, axes=2)
        switching = Switching(band.shape[1])
        switching.count_switches(band)
        return switching.volatility()
    experiment = Question.read(played, values, about_payoffs=False).experiment
    counted = experiment.network.counted
    switching = Switching(int(counted.sum()))
    for block in MemoryEngine(experiment).blocks():
        switching.count_switches(block.band[:, counted])
    return switching.volatility()


def lastra_chain(network: NetworkLike = None, *, epsilon: float | None = None, **values: Unpack[Values]) -> Chain:
    """LASTra's exact Markov chain with expected feedback. Left out, `epsilon` is the scenario's constant one."""
    read = Question.read(network, values)
    if epsilon is None:
        rules = [rule.parameters for rule in read.experiment.rules]
        decay, *others = {rule.epsilon if isinstance(rule, Lastra.Parameters) else None for rule in rules}
        if others or decay is None or decay.power:
            raise InputError("The chain needs one constant ε for all users. Pass it, as in epsilon=0.01.")
        epsilon = decay.start
    if not SMALLEST_EPSILON <= epsilon <= 1:
        raise InputError(f"epsilon: {epsilon!r} is not allowed. Use a chance from {SMALLEST_EPSILON:g} to 1.")
    return Chain(_dynamics(read), epsilon)


def stability(network: NetworkLike = None, **values: Unpack[Values]) -> Stability:
    """The radius, coradius and modified coradius of the set of equilibria under LASTra, for a small network."""
    return _dynamics(Question.read(network, values)).stability()


def radius(network: NetworkLike = None, **values: Unpack[Values]) -> float:
    """The radius alone, which can be found for networks too large for `stability`."""
    return _dynamics(Question.read(network, values)).radius()


def _dynamics(read: Question) -> Dynamics:
    if read.experiment.world.bands < 2:
        raise InputError("availability: with one band nobody can move. Give at least two.")
    return Dynamics(read.complete_game("LASTra's chain"), read.availability)


def _optimum(read: Question, effort: float) -> Optimum:
    if not 0 < effort <= MOST_EFFORT:
        raise InputError(f"effort: {effort!r} is not allowed. Use a number above 0 and at most {MOST_EFFORT}.")
    read.check_somebody_plays()
    return optimum_of(read.experiment.network, read.availability, read.on_air, effort, read.objective)


def _exact_and_reached(read: Question, bands: BandsLike, effort: float) -> tuple[Optimum, float]:
    actions = read.actions(bands)
    best = _optimum(replace(read, on_air=actions.on_air), effort)
    if not best.exact:
        has_ranges = read.experiment.network.range_levels
        cure = "List the values in place of each range" if has_ranges else "Raise effort="
        raise InputError(
            f"The optimum is only known to lie between {best.value:.6g} and {best.bound or math.inf:.6g}. "
            f"{cure}, or judge against the best found: optimum(network).gap(objective_value(network, bands))."
        )
    return best, _value(read, actions)


def _value(read: Question, actions: Actions) -> float:
    network = read.experiment.network
    payoffs = network.game.expected(read.availability, actions)
    if read.objective is SUM:
        return float(payoffs[network.counted].sum())
    return float(read.objective.value(payoffs, judged_users(network, read.availability, actions.on_air)))
