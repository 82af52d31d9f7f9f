"""How the users of one band share its free slots."""

import numpy as np

from bandshare_channel.arrays import Floats, Ints, Numbers

CSMA_WINDOW = 32


def slot_shares(mac: str, most_users: int) -> Floats:
    """S(n) for n from 0 to `most_users`: one user's chance to win a free slot among n. S(0) is 0."""
    users = np.arange(1.0, most_users + 1)
    if mac == "aloha":
        shares = (1 - 1 / users) ** (users - 1) / users
    elif mac == "csma":
        shares = sum((later / CSMA_WINDOW) ** (users - 1) for later in range(CSMA_WINDOW)) / np.float64(CSMA_WINDOW)
    else:
        shares = 1 / users
    return np.concatenate(([0.0], shares))


def draw_wins_in_one_cell(rng: np.random.Generator, free: Numbers, bands: Ints, shares: Floats) -> Ints:
    """Slots won by each transmission when all hear each other, so that a slot has at most one winner."""
    order = np.argsort(bands, kind="stable")
    wins, first = np.empty(len(bands), np.int64), 0
    for band, crowd in enumerate(np.bincount(bands).tolist()):
        if crowd:
            # The last entry takes the rest of the probability: the slots that nobody wins.
            chances = np.full(crowd + 1, shares[crowd] * (1 - 1e-13))
            wins[order[first : first + crowd]] = rng.multinomial(free[band], chances)[:crowd]
            first += crowd
    return wins
