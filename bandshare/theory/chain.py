"""LASTra's exact Markov chain, for a constant ε and expected feedback on a complete graph."""

import math
from collections import defaultdict
from functools import cache, cached_property, reduce
from itertools import product

import numpy as np

from bandshare.theory.mutations import Counts, Dynamics, State, check_size, occupancies
from bandshare_channel.arrays import Bools, Floats, Ints


class Chain:
    """A state counts the users by their previous and their current band."""

    def __init__(self, dynamics: Dynamics, epsilon: float) -> None:
        check_size(dynamics.game)
        self.epsilon = epsilon
        users, bands = dynamics.game.graph.size, dynamics.bands
        spreads = cache(lambda crowd: occupancies(crowd, bands))
        kernel = cache(lambda crowd: _exploration(spreads(crowd), epsilon))

        # Exploring changes only the current bands, so it moves within the states that share the previous ones.
        states: list[State] = []
        explored: dict[State, tuple[int, Floats]] = {}
        for previous in spreads(users):
            first = len(states)
            states += [sum(rows, ()) for rows in product(*map(spreads, previous))]
            chances = reduce(np.kron, map(kernel, previous))
            explored |= {state: (first, row) for state, row in zip(states[first:], chances, strict=True)}

        self.states: Ints = np.array(states).reshape(-1, bands, bands)
        """[state, previous band, current band]."""
        self.transitions: Floats = np.zeros((len(states), len(states)))
        """[state, next state]."""
        for index, state in enumerate(states):
            first, row = explored[dynamics.following(state)]
            self.transitions[index, first : first + len(row)] = row
        self.equilibria = dynamics.equilibria(len(states))
        self._at_equilibrium = np.array([dynamics.current(state) in self.equilibria for state in states])
        self._was_at_equilibrium = np.array([dynamics.previous(state) in self.equilibria for state in states])
        self._home = states.index(dynamics.frozen(self.equilibria[0]))

    def __repr__(self) -> str:
        return f"<LASTra's chain: {len(self.states)} states, epsilon={self.epsilon:g}>"

    @cached_property
    def stationary(self) -> Floats:
        """The long-run share of rounds in each state: its visits between two visits to an equilibrium, scaled."""
        away, home = np.arange(len(self.states)) != self._home, self._home
        visits = np.ones(len(away))
        visits[away] = self.transitions[home, away] @ self._visits_within(away)
        return visits / float(visits.sum())

    @property
    def occupancy_shares(self) -> dict[Counts, float]:
        """The long-run share of rounds with each occupancy, the greatest first."""
        shares: dict[Counts, float] = defaultdict(float)
        for counts, share in zip(self.states.sum(axis=1).tolist(), self.stationary.tolist(), strict=True):
            shares[tuple(counts)] += share
        return dict(sorted(shares.items(), key=lambda entry: -entry[1]))

    @property
    def share_at_equilibrium(self) -> float:
        return float(self.stationary[self._at_equilibrium].sum())

    @cached_property
    def expected_wait(self) -> float:
        """The mean of the first round at an equilibrium. Rounds 0 and 1 are uniform draws."""
        away, rounds = ~self._at_equilibrium, np.ones(len(self.states))
        if away.any():
            rounds[away] += self._visits_within(away).sum(axis=1)
        ways = np.array([1 / math.prod(map(math.factorial, state.ravel().tolist())) for state in self.states])
        return float(ways @ (rounds * ~self._was_at_equilibrium) / ways.sum())

    def _visits_within(self, inside: Bools) -> Floats:
        return _visits(self.transitions[np.ix_(inside, inside)], (self.transitions @ ~inside)[inside])


def _exploration(spreads: list[Counts], epsilon: float) -> Floats:
    """[intended, played]: the chance that one band's users end up so spread, when each explores with chance ε."""
    bands, rows = len(spreads[0]), []
    for intended in spreads:
        chances = {(0,) * bands: 1.0}
        for wanted in np.repeat(np.arange(bands), intended).tolist():
            grown: dict[Counts, float] = defaultdict(float)
            for (counts, chance), band in product(chances.items(), range(bands)):
                played = (*counts[:band], counts[band] + 1, *counts[band + 1 :])
                grown[played] += chance * (epsilon / bands + (1 - epsilon) * (band == wanted))
            chances = grown
        rows.append([chances[played] for played in spreads])
    return np.array(rows)


def _visits(moves: Floats, exits: Floats) -> Floats:
    """(I − moves)⁻¹: the mean visits to each state before leaving, which each does with its chance in `exits`.

    It works by halves and never subtracts. A general solver loses its digits when ε is small.
    """
    if len(moves) == 1:
        return 1 / exits[:, None]
    half = len(moves) // 2
    across, back = moves[:half, half:], moves[half:, :half]
    first = _visits(moves[:half, :half], exits[:half] + across.sum(axis=1))
    onward, returned = first @ across, back @ first
    second = _visits(moves[half:, half:] + back @ onward, exits[half:] + returned @ exits[:half])
    through = onward @ second
    return np.block([[first + through @ returned, through], [second @ returned, second]])
