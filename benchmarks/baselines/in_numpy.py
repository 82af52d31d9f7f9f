"""The script that a researcher would write in place of a sweep: all runs at once, in arrays of [run, user].

Each keeps two mean curves. None keeps a digest, judges a single run, looks for the optimum or writes a file.
"""

import numpy as np

NETWORK_1, GRAPHICAL, NINE_BANDS = np.array([0.3, 0.5, 0.8]), np.array([0.2, 0.3, 0.5]), np.linspace(0.1, 0.9, 9)
SLOTS = 10_000


class OneCell:
    def __init__(self, runs, availability):
        self.rng, self.availability, self.curves = np.random.default_rng(0), availability, []
        self.shape, self.offsets = (runs, len(availability)), len(availability) * np.arange(runs)[:, None]

    def count(self, bands):
        self.cells = bands + self.offsets
        return np.bincount(self.cells.ravel(), minlength=np.prod(self.shape)).reshape(self.shape)

    def shared(self, bands):
        users = self.count(bands)
        sharers = users.clip(1)
        worst = np.where(users, self.availability / sharers, 1).min(axis=1)
        stable = worst + 1e-12 >= (self.availability / (users + 1)).max(axis=1)
        self.curves.append((np.mean((users > 0) @ self.availability), stable.mean()))
        return (self.rng.binomial(SLOTS, self.availability, self.shape) / (SLOTS * sharers)).take(self.cells)

    def colliding(self, bands):
        alone = self.count(bands) == 1
        self.curves.append((np.mean(alone @ self.availability), alone.sum(axis=1).mean()))
        return (alone & (self.rng.random(self.shape) < self.availability)).take(self.cells)


def boltzmann(rng, scores):
    """The band is the first axis."""
    ladder = np.cumsum(np.exp(scores - scores.max(axis=0)), axis=0)
    return (ladder[:-1] < ladder[-1] * rng.random(ladder.shape[1:])).sum(axis=0)


def lastra(runs, rounds, users=50):
    cell = OneCell(runs, NETWORK_1)
    bands = last_bands = cell.rng.integers(0, 3, (runs, users))
    last_payoffs = 0
    for round_ in range(rounds):
        payoffs = cell.shared(bands)
        bands, last_bands, last_payoffs = np.where(payoffs < last_payoffs, last_bands, bands), bands, payoffs
        curious = cell.rng.random(bands.shape) < 0.5 / max(round_, 0.5)
        bands[curious] = cell.rng.integers(0, 3, np.count_nonzero(curious))


def dla(runs, rounds, users=50):
    cell, everyone = OneCell(runs, NETWORK_1), np.arange(runs * users)
    bands, beliefs = cell.rng.integers(0, 3, runs * users), np.full((3, runs * users), 1 / 3)
    for round_ in range(1, rounds + 1):
        payoffs, played = cell.shared(bands.reshape(runs, users)).ravel(), bands * len(everyone) + everyone
        beliefs.ravel()[played] += (payoffs - beliefs.take(played)) / round_
        bands = boltzmann(cell.rng, 100 * beliefs)


def exponential(runs, rounds, users=100):
    rng, total, curves = np.random.default_rng(0), runs * users, []
    places = 10 * (rng.random((runs, users)) + 1j * rng.random((runs, users)))
    run, own, other = np.nonzero((abs(places[:, :, None] - places[:, None]) <= 1.2) & (np.eye(users) == 0))
    own, other = own + run * users, other + run * users
    degrees, everyone = np.bincount(own, minlength=total), np.arange(total)
    bands, scores = rng.choice(3, total, p=GRAPHICAL), np.zeros((3, total))
    for _ in range(rounds):
        clashes = np.bincount(total * bands.take(other) + own, minlength=scores.size).reshape(scores.shape)
        offers = (degrees - clashes) * GRAPHICAL[:, None]
        payoffs = offers.take(total * bands + everyone)
        content = (payoffs + 1e-12 >= offers.max(axis=0)).reshape(runs, users)
        curves.append((payoffs.sum() / runs, content.all(axis=1).mean()))
        scores += offers
        bands = boltzmann(rng, scores)


def kl_ucb(runs, rounds, users=6):
    cell, firsts = OneCell(runs, NINE_BANDS), 9 * np.arange(runs * users).reshape(runs, users)
    bands, (counts, sums) = cell.rng.integers(0, 9, (runs, users)), np.zeros((2, runs, users, 9))
    for round_ in range(1, rounds + 1):
        counts.ravel()[firsts + bands] += 1
        sums.ravel()[firsts + bands] += cell.colliding(bands)
        mean, budget = (sums / counts.clip(1)).clip(1e-12, 1 - 1e-12), np.log(round_) / counts.clip(1)
        least = mean * np.log(mean) + (1 - mean) * np.log(1 - mean) - budget
        index, step = mean.copy(), np.minimum(np.sqrt(budget / 2), 1 - 1e-12 - mean)
        while step.max() > 1e-4:
            step /= 2
            tried = index + step
            index += step * (mean * np.log(tried) + (1 - mean) * np.log(1 - tried) >= least)
        bands = np.argmax(index + 2 * (counts == 0) + 1e-9 * cell.rng.random(index.shape), axis=2)
