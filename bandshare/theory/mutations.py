"""LASTra without exploration, and how many mutations it takes to move it: Ellison's radius and coradius.

A mutation is one user exploring once. Left alone, a user who stays on a band stays for ever, and one who keeps
going back earns strictly less each time. So every run freezes, and the limit sets are the frozen states.
"""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import combinations_with_replacement, islice

import numpy as np

from bandshare.theory.counts import equilibrium_counts
from bandshare_channel.arrays import Floats
from bandshare_channel.game import Game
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


def check_size(game: Game) -> None:
    users, cells = game.graph.size, game.bands**2
    if users > MAX_STATES or game.bands > MAX_BANDS or math.comb(users + cells - 1, users) > MAX_STATES:
        raise InputError(
            f"LASTra's chain for {users:,} users on {game.bands} bands is too large. The limit is {MAX_STATES:,} "
            f"states (26 users on 2 bands, 6 on 3, or 4 on 4) and {MAX_BANDS} bands. Use fewer, or run a sweep."
        )


class Dynamics:
    """LASTra on a complete graph, with expected feedback."""

    def __init__(self, game: Game, availability: Floats) -> None:
        self.game, self.availability, self.bands = game, availability, game.bands
        self.payoffs, self.following = cache(self._payoffs), cache(self._following)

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
        beyond, left = np.maximum(cost - own_radius[:, None], 0), np.where(inside, 0, np.inf)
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
        before, now = self.payoffs(self.previous(state)), self.payoffs(self.current(state))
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
