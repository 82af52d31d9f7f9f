"""A slow and plain simulator of the graph games and of sinr, written from the manual. It imports nothing of bandshare.

It plays one round slot by slot, and knows no formula for a mean. It plays many trials of that round at once, so
whatever is drawn is an array with an entry for each trial.
"""

from dataclasses import dataclass
from itertools import product
from math import comb, inf
from typing import NamedTuple

import numpy as np

BACK_OFFS = 32
O_QPSK_MBPS = 0.25
FRAME_BITS = 127 * 8


class Link(NamedTuple):
    """A user's use of one band in a round. A silent or absent user has none, and a user on two bands has two."""

    user: int
    band: int
    power_dbm: float


class Spectrum(NamedTuple):
    """What the primaries that reach everyone do in a round. Each field has a value for each band."""

    availability: tuple
    free_share: tuple | None = None
    """The share of the round's slots that were free, if that is known and not to be drawn."""
    usual: tuple | None = None
    """Under a chain, the mean availability over all its states."""

    @property
    def mean(self):
        return self.usual or self.availability


class Primary(NamedTuple):
    """One that reaches only some users."""

    activity: float
    users: list
    bands: list


@dataclass(eq=False)
class World:
    """Where users move or gains change, each round has its own."""

    model: str
    slots: int
    primaries: list
    false_alarm: float
    demands: list
    mac: str = "equal"
    weights: list | None = None
    """Of the graph's edges, by [user][user], with 0 for none."""
    edges: list | None = None
    gains_db: list | None = None
    """By [band][receiver][transmitter]."""
    noise_dbm: list | None = None
    gap_db: float = 0
    max_sinr_db: float = inf
    rate: str = "shannon"
    fades: bool = False
    """Anew in each round. Fading with memory is part of the gains."""


class Dice:
    """The simulator's only source of chance."""

    def __init__(self, seed, trials):
        self.rng = np.random.default_rng(seed)
        self.trials = trials
        self.thrown = False

    def uniform(self):
        self.thrown = True
        return self.rng.random(self.trials)

    def happens(self, chance):
        chance = np.broadcast_to(chance, self.trials)
        if ((chance == 0) | (chance == 1)).all():
            return chance == 1
        return self.uniform() < chance


def play_round(world, spectrum, links, dice):
    """Each user's throughput, by [trial, user]."""
    fading = draw_fading(world, links, dice)
    earned = np.zeros((dice.trials, len(world.demands)))
    for free in free_bands(world, spectrum, dice):
        sends = who_sends(world, free, links, dice)
        if world.model == "congestion":
            pay = congestion(world, sends, dice)
        elif world.model == "anti-coordination":
            pay = anti_coordination(world, spectrum, sends)
        else:
            pay = sinr(world, fading, sends)
        for link in links:
            earned[:, link.user] += sends[link] * pay[link] / world.slots
    return np.minimum(earned, world.demands)


def free_bands(world, spectrum, dice):
    """For each slot in turn, whether each band is free. A known number of free slots is dealt out at random."""
    if spectrum.free_share is None:
        for _ in range(world.slots):
            yield [dice.happens(chance) for chance in spectrum.availability]
        return
    to_deal = [np.full(dice.trials, round(share * world.slots, 9)) for share in spectrum.free_share]
    for slots_left in range(world.slots, 0, -1):
        free = [dice.happens(np.clip(count / slots_left, 0, 1)) for count in to_deal]
        to_deal = [count - dealt for count, dealt in zip(to_deal, free, strict=True)]
        yield free


def who_sends(world, free, links, dice):
    """A missed detection earns nothing and disturbs no user, so it counts as keeping quiet."""
    sends = {link: free[link.band] & ~dice.happens(world.false_alarm) for link in links}
    for primary in world.primaries:
        busy = dice.happens(primary.activity)
        for link in links:
            if reaches(primary, link):
                sends[link] &= ~busy
    return sends


def reaches(primary, link):
    return link.user in primary.users and link.band in primary.bands


def is_always_blocked(world, link):
    return any(primary.activity == 1 and reaches(primary, link) for primary in world.primaries)


def are_rivals(world, link, other):
    return link.band == other.band and world.weights[link.user][other.user] != 0


def congestion(world, sends, dice):
    """Each link's share of the slot if it sends. It contends with the rivals that it has itself."""
    pay = {}
    for link in sends:
        present = [other for other in sends if not is_always_blocked(world, other)]
        rivals = [sends[other] for other in present if are_rivals(world, link, other)]
        pay[link] = share_of_slot(world.mac, rivals, dice) if rivals else 1
    return pay


def share_of_slot(mac, rivals, dice):
    """`rivals` says of each whether it sends."""
    contenders = 1 + sum(rivals)
    if mac == "equal":
        return 1 / contenders
    if mac == "collision":
        return contenders == 1
    if mac == "aloha":
        chance = 1 / (1 + len(rivals))  # nobody can know who keeps quiet in this slot
        others_try = [rival & dice.happens(chance) for rival in rivals]
        return dice.happens(chance) & ~np.any(others_try, axis=0)

    def wait():
        return np.floor(dice.uniform() * BACK_OFFS) if mac == "csma" else dice.uniform()

    others_wait = [np.where(rival, wait(), np.inf) for rival in rivals]
    return wait() < np.min(others_wait, axis=0)


def anti_coordination(world, spectrum, sends):
    """A neighbour pays if it can use some band, and shares none with this user."""
    bands_of = {}
    for link in sends:
        if not is_always_blocked(world, link):
            bands_of.setdefault(link.user, set()).add(link.band)
    total = sum(spectrum.mean)
    pay = {}
    for link in sends:
        own = bands_of.get(link.user, set())
        weight = sum(world.weights[link.user][other] for other, bands in bands_of.items() if not bands & own)
        pay[link] = weight / total if total else 0
    return pay


def linear(decibels):
    return 10 ** (decibels / 10)


def draw_fading(world, links, dice):
    """By [link, source]. Under Rayleigh fading, a path's power is exponential with a mean of 1 on each band."""
    paths = product(links, repeat=2)
    return {path: -np.log(1 - dice.uniform()) if world.fades else 1 for path in paths}


def milliwatts(world, link, source):
    """What the link's receiver gets from `source` inside its own band, before fading."""
    low, high = world.edges[link.band]
    source_low, source_high = world.edges[source.band]
    inside = max(0, min(high, source_high) - max(low, source_low)) / (source_high - source_low)
    return inside * linear(source.power_dbm + world.gains_db[link.band][link.user][source.user])


def sinr(world, fading, sends):
    """Each link's Mbit/s if it sends. A user on two bands that overlap interferes with itself."""
    pay = {}
    for link in sends:
        arriving = {other: milliwatts(world, link, other) * fading[link, other] for other in sends}
        interference = sum(arriving[other] * sends[other] for other in sends if other != link)
        ratio = arriving[link] / (linear(world.noise_dbm[link.band]) + interference)
        pay[link] = O_QPSK_MBPS * frames_that_arrive(ratio) if world.rate == "802.15.4" else shannon(world, link, ratio)
    return pay


def shannon(world, link, ratio):
    low, high = world.edges[link.band]
    return (high - low) / 1e6 * np.log2(1 + np.minimum(ratio, linear(world.max_sinr_db)) / linear(world.gap_db))


def frames_that_arrive(ratio):
    """Their share. A symbol is one of 16 orthogonal ones, and a wrong one spoils each of its bits with chance 8/15."""
    wrong_symbols = sum((-1) ** k * comb(16, k) * np.exp(-20 * ratio * (k - 1) / k) for k in range(2, 17)) / 16
    return (1 - 8 / 15 * wrong_symbols) ** FRAME_BITS


def usable(world, spectrum, links):
    """The band may be busy, as long as it is ever free for the link."""
    return [link for link in links if spectrum.mean[link.band] and not is_always_blocked(world, link)]


def collided(world, spectrum, links):
    """The users on a band with somebody who interferes."""
    links = usable(world, spectrum, links)
    return {link.user for link in links for other in links if disturbs(world, other, link)}


def disturbs(world, source, link):
    if source.user == link.user:
        return False
    if world.model == "sinr":
        return milliwatts(world, link, source) > linear(world.noise_dbm[link.band])
    return are_rivals(world, link, source)
