"""Ideal CSMA: the share of the time for which each of many transmitters holds the air."""

import numpy as np

from bandshare_channel.arrays import Bools, Floats, Ints, are_listed, items_of

DAMPING = 0.3


class Contention:
    """A set of transmitters of which no two hear each other holds the air with a chance in proportion to Πρ.

    A transmitter's ρ is its frame's time over its mean back-off. Listing the sets takes exponential time, so this is
    belief propagation, in which neighbours who hear each other count as one rival. It is exact for a tree of cliques.
    """

    def __init__(self, size: int, users: Ints, heard: Ints) -> None:
        """Each pair that hears each other is listed both ways, and the list is sorted."""
        self.size = size
        self.users = users
        self.heard = heard
        self.keys = users * size + heard
        self.first = users.searchsorted(np.arange(size + 1))
        self.reverse = np.argsort(heard * size + users)
        self.one, self.other = self.common(users, heard)
        self.free = np.zeros(len(users))
        """For each pair, the log of the chance that the one who is heard leaves the user free."""
        self.odds: Floats = np.zeros(len(users))
        """For each pair, the odds that the one who is heard would hold the air, were the user and its rivals idle."""
        self.damping = 0.0

    def hear_each_other(self, users: Ints, others: Ints) -> Bools:
        return are_listed(self.keys, users * self.size + others)

    def common(self, users: Ints, others: Ints) -> tuple[Ints, Ints]:
        """Each transmitter that a user and its other both hear: the place of those two, and the user's pair with it."""
        whose, pairs = items_of(self.first, users)
        both = self.hear_each_other(others[whose], self.heard[pairs])
        return whose[both], pairs[both]

    def step(self, eagerness: Floats) -> Floats:
        """Moves the beliefs toward those for these ρ. Returns the chance that an idle transmitter hears nobody."""
        count = len(self.users)
        free = self.free
        total = np.bincount(self.users, free, self.size)
        # How free the heard one is of those whom the user does not hear.
        beyond = total[self.heard] - (free + np.bincount(self.one, free[self.other], count))[self.reverse]
        odds = eagerness[self.heard] * np.exp(beyond)
        self.odds = odds = odds ** (1 - self.damping) * self.odds**self.damping + 1e-300
        self.damping = DAMPING
        together = odds + np.bincount(self.one, odds[self.other], count)
        self.free = -odds / together * np.log1p(together)
        return np.exp(np.bincount(self.users, self.free, self.size))
