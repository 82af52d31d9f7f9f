"""LASTra's exact Markov chain, for a constant ε and expected feedback on a complete graph, and its stability.

Ellison's radius and coradius count mutations: one user exploring once. Left alone, a user who stays on a band stays for
ever, and one who keeps going back earns strictly less each time. So every run freezes, and the limit sets are the
frozen states.
"""

import math
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property, reduce
from itertools import combinations_with_replacement, islice, product

import numpy as np

from bandshare_channel.arrays import Bools, Floats, Ints
from bandshare_channel.models.graph_game import GraphGame
from bandshare_channel.planning.counts import equilibrium_counts
from bandshare_protocol.errors import InputError

MAX_STATES = 4000
MAX_BANDS = 9
MAX_CELLS_SEARCHED = 10_000_000

Counts = tuple[int, ...]
State = tuple[int, ...]
"""Users by previous and current band, row after row of a square with a row for each previous band."""


@dataclass(frozen=True)
class Stability:
    """In mutations. If `radius` exceeds `modified_coradius`, only equilibria are left in the long run as ε → 0."""

    radius: float
    """The fewest that can lead from an equilibrium to freezing elsewhere. Infinite if there is nowhere else."""
    coradius: int
    """The most that are needed to reach an equilibrium."""
    modified_coradius: int
    """The same, less the radius of each frozen state that is passed on the way."""


def occupancies(users: int, bands: int) -> list[Counts]:
    spreads = combinations_with_replacement(range(bands), users)
    return [tuple(spread.count(band) for band in range(bands)) for spread in spreads]


def check_size(game: GraphGame) -> None:
    users = game.graph.size
    cells = game.bands**2
    if users > MAX_STATES or game.bands > MAX_BANDS or math.comb(users + cells - 1, users) > MAX_STATES:
        raise InputError(
            f"LASTra's chain for {users:,} users on {game.bands} bands is too large. The limit is {MAX_STATES:,} "
            f"states (26 users on 2 bands, 6 on 3, or 4 on 4) and {MAX_BANDS} bands. Use fewer, or run a sweep."
        )


class Dynamics:
    """LASTra on a complete graph, with expected feedback."""

    def __init__(self, game: GraphGame, availability: Floats) -> None:
        self.game = game
        self.availability = availability
        self.bands = game.bands
        self.payoffs = cache(self._payoffs)
        self.following = cache(self._following)

    def frozen(self, counts: Counts) -> State:
        return tuple(np.diag(counts).ravel().tolist())

    def current(self, state: State) -> Counts:
        return tuple(sum(state[band :: self.bands]) for band in range(self.bands))

    def previous(self, state: State) -> Counts:
        return tuple(sum(state[row : row + self.bands]) for row in range(0, len(state), self.bands))

    def equilibria(self, most: int) -> list[Counts]:
        return list(islice(equilibrium_counts(self.game, self.availability), most))

    def radius(self) -> float:
        """Searches outward from the equilibria, so it serves networks whose chain is too large to list."""
        most = MAX_CELLS_SEARCHED // max(self.bands**2, 50)
        equilibria = self.equilibria(most // 10 + 1)
        known = set(equilibria)
        if len(equilibria) <= most // 10:
            costs = self._freezing_costs(equilibria, most)
            return next((cost for counts, cost in costs if counts not in known), math.inf)
        raise _too_far(most)

    def stability(self) -> Stability:
        check_size(self.game)
        frozen = occupancies(self.game.graph.size, self.bands)
        equilibria = self.equilibria(len(frozen))
        inside = np.array([counts in equilibria for counts in frozen])
        if inside.all():
            return Stability(math.inf, 0, 0)
        rows = (dict(self._freezing_costs([counts], MAX_STATES)) for counts in frozen)
        cost = np.array([[row[counts] for counts in frozen] for row in rows], np.float64)
        own_radius = (cost + np.diag(np.full(len(frozen), np.inf))).min(axis=1)
        beyond = np.maximum(cost - own_radius[:, None], 0)
        left = np.where(inside, 0, np.inf)
        for _ in frozen:
            left = (beyond + left).min(axis=1)
        return Stability(
            radius=int(cost[inside][:, ~inside].min()),
            coradius=int(cost[:, inside].min(axis=1).max()),
            modified_coradius=int((own_radius + left)[~inside].max()),
        )

    def _payoffs(self, counts: Counts) -> list[float]:
        game = self.game
        reach = game.reach(np.array(counts) - 1, game.graph.size - 1)
        return game.rounded(game.levels(self.availability) * reach).tolist()  # type: ignore[no-any-return]

    def _following(self, state: State) -> State:
        """The next state if nobody explores."""
        before = self.payoffs(self.previous(state))
        now = self.payoffs(self.current(state))
        following = [0] * len(state)
        for cell, users in enumerate(state):
            if users:
                previous, band = divmod(cell, self.bands)
                following[band * self.bands + (previous if before[previous] > now[band] else band)] += users
        return tuple(following)

    def _mutants(self, state: State) -> Iterator[State]:
        for cell in (cell for cell, users in enumerate(state) if users):
            row = cell - cell % self.bands
            for other in range(row, row + self.bands):
                mutant = list(state)
                mutant[cell] -= 1
                mutant[other] += 1
                yield tuple(mutant)

    def _freezing_costs(self, starts: list[Counts], most_states: int) -> Iterator[tuple[Counts, int]]:
        """Each frozen state with the fewest mutations that lead to it, the cheapest first."""
        seen: set[State] = set()
        queue: deque[tuple[Iterator[State], int]] = deque([(map(self.frozen, starts), 0)])
        while queue:
            states, cost = queue.popleft()
            for state in states:
                while state not in seen:
                    seen.add(state)
                    if len(seen) > most_states:
                        raise _too_far(most_states)
                    queue.append((self._mutants(state), cost + 1))
                    if (following := self.following(state)) == state:
                        yield self.current(state), cost
                    state = following


def _too_far(states: int) -> InputError:
    return InputError(f"The radius of this network lies past the limit of {states:,} states searched. Use fewer bands.")


class Chain:
    """A state counts the users by their previous and their current band."""

    def __init__(self, dynamics: Dynamics, epsilon: float) -> None:
        check_size(dynamics.game)
        self.epsilon = epsilon
        users = dynamics.game.graph.size
        bands = dynamics.bands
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
        away = np.arange(len(self.states)) != self._home
        home = self._home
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
        away = ~self._at_equilibrium
        rounds = np.ones(len(self.states))
        if away.any():
            rounds[away] += self._visits_within(away).sum(axis=1)
        ways = np.array([1 / math.prod(map(math.factorial, state.ravel().tolist())) for state in self.states])
        return float(ways @ (rounds * ~self._was_at_equilibrium) / ways.sum())

    def _visits_within(self, inside: Bools) -> Floats:
        return _visits(self.transitions[np.ix_(inside, inside)], (self.transitions @ ~inside)[inside])


def _exploration(spreads: list[Counts], epsilon: float) -> Floats:
    """[intended, played]: the chance that one band's users end up so spread, when each explores with chance ε."""
    bands = len(spreads[0])
    rows = []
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
    across = moves[:half, half:]
    back = moves[half:, :half]
    first = _visits(moves[:half, :half], exits[:half] + across.sum(axis=1))
    onward = first @ across
    returned = back @ first
    second = _visits(moves[half:, half:] + back @ onward, exits[half:] + returned @ exits[:half])
    through = onward @ second
    return np.block([[first + through @ returned, through], [second @ returned, second]])
