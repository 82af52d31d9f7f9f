"""The congestion game slot by slot: only those who send in a slot contend for it, and neighbours never both win it."""

import math
from functools import cached_property, lru_cache

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import Bools, Floats, Ints, Numbers, fold_by_owner, items_of
from bandshare_channel.models.slots.sampling import outcomes_of, power_of_two
from bandshare_channel.models.slots.senders import DrawnSlots, Draws, Senders, Transmissions
from bandshare_channel.world.graph import Graph
from bandshare_channel.world.site import Site
from bandshare_protocol.wire.controls import SILENT
from bandshare_protocol.world.mac import CSMA_WINDOW

SAMPLED_USER_SLOTS = 8192
FEWEST_SAMPLED = 64
MOST_SAMPLED = 1024
NEXT_TO_NOTHING = 1e-100
"""In place of a factor of 0, so that it can be divided out again."""


class Crowds:
    """For some users and bands that are asked about, the transmissions on that band by the user or its neighbours."""

    def __init__(self, graph: Graph, bands: int, sent: Transmissions, asked: Transmissions) -> None:
        size = 1 + max(sent.user.max(initial=0), asked.user.max(initial=0))
        self.own = _place_among(sent, bands, asked)
        """The transmission that each is, or −1."""
        self._owners: Ints
        self._members: Ints
        self._crowd_of: Ints
        if graph.complete:
            run_size = graph.size // graph.runs
            cells = sent.user // run_size * bands + sent.band
            self._members = np.argsort(cells, kind="stable")
            self._owners = cells[self._members]
            self._count = (size // run_size + 1) * bands
            self._crowd_of = asked.user // run_size * bands + asked.band
            return
        users = asked.user % graph.size
        everyone = np.arange(len(asked.user))
        whose, links = items_of(graph.first_links, users)
        neighbours = graph.links[1][links] + (asked.user - users)[whose]
        members = np.append(_place_among(sent, bands, Transmissions(neighbours, asked.band[whose])), self.own)
        owners = np.append(whose, everyone)[members >= 0]
        order = np.argsort(owners, kind="stable")
        self._members = members[members >= 0][order]
        self._owners = owners[order]
        self._count = len(everyone)
        self._crowd_of = everyone

    def fold(self, operation: np.ufunc, values: Numbers, empty: float) -> Numbers:
        """From [transmission, ...] to [asked, ...]. A user's own transmission is part of its crowd."""
        by_crowd = fold_by_owner(operation, self._owners, values[self._members], self._count, empty)
        return by_crowd.take(self._crowd_of, axis=0)

    def of_own(self, values: Numbers, empty: float) -> Numbers:
        return np.concatenate((values, np.full((1, *values.shape[1:]), empty, values.dtype)))[self.own]

    def rivals(self, present: Bools) -> Ints:
        """How many of the others in each crowd are present."""
        counts = present.astype(np.int64)
        return np.asarray(self.fold(np.add, counts, 0) - self.of_own(counts, 0))


def _place_among(sent: Transmissions, bands: int, wanted: Transmissions) -> Ints:
    keys = sent.user * bands + sent.band
    wanted_keys = wanted.user * bands + wanted.band
    order = np.append(np.argsort(keys, kind="stable"), -1)
    places = order[np.searchsorted(keys[order[:-1]], wanted_keys)]
    return np.where(np.append(keys, -1)[places] == wanted_keys, places, -1)


class Contest:
    def __init__(self, network: Site, mac: str, shares: Floats) -> None:
        """`shares` is S(n), the chance to win a free slot among n users who have no local primaries."""
        self.graph = network.graph
        self.bands = network.world.bands
        self.local = network.local
        self.mac = mac
        self.shares = shares
        self.senders = Senders(network, network.overlap > 0)

    def chances(self, sent: Transmissions, asked: Transmissions, crowds: Crowds | None = None) -> Floats:
        """For each of `asked`: the chance to win a slot that the band's common primary leaves free."""
        crowds = crowds or Crowds(self.graph, self.bands, sent, asked)
        idle = self.senders.idle(self._in_one_round(asked))
        rivals = crowds.rivals(self.senders.idle(self._in_one_round(sent)) > 0)
        if not self.local:
            return np.asarray(self.shares[rivals + 1])
        reached, weights = self.ways_of_shared_primaries
        theirs = self._in_one_round(sent)
        sending = (
            self.senders.privately_idle(theirs)[:, None] * self.senders.alert * ~self.local.blocks(*theirs, reached)[0]
        )
        wins = self._wins(crowds, sending, rivals)
        # Only the slots count in which the user's own primaries are idle.
        weights = weights * ~self.local.blocks(*self._in_one_round(asked), reached)[0]
        weights[~weights.any(axis=1)] = 1
        return np.asarray(idle * self.senders.alert * (wins * weights).sum(axis=1) / weights.sum(axis=1))

    def play(self, free_slots: Ints, actions: Actions, draws: Draws) -> tuple[Floats, DrawnSlots]:
        """Each user's throughput in one round."""
        sent = Transmissions.of(actions)
        drawn = self.senders.drawn(sent, free_slots.reshape(1, -1), draws)
        sends, weights = drawn.slots
        rest = drawn.rest
        if SILENT in actions.controls:  # silent users listen to their slots, and contend for none
            contends = actions.transmitting[sent.user]
            sent = Transmissions(sent.user[contends], sent.band[contends])
            sends = sends[:, contends]
            weights = weights[:, contends]
            rest = rest[:, contends]
        crowds = Crowds(self.graph, self.bands, sent, sent)
        won = self._won(sent, crowds, sends[0], draws)
        got = (won * weights).sum(axis=2)
        if rest.any():
            free = free_slots.take(self.senders.cells(sent)) / self.senders.slots
            got += rest * free * self.chances(sent, sent, crowds)
        return sent.by_user(got, self.graph.size)[0], drawn

    def _won(self, sent: Transmissions, crowds: Crowds, sends: Bools, draws: Draws) -> Numbers:
        """[transmission, slot]: the share of each slot that it wins, if it sends in it."""
        rivals = crowds.rivals(sends)
        if self.mac == "equal":
            return 1 / (rivals + 1)
        if self.mac == "collision":
            return np.equal(rivals, 0)
        # Only the first in its crowd's order may win. It then does with the chance that anybody in the crowd does.
        count = sends.shape[1]
        rank, luck = np.split(draws(sent.user, 2 * count)[0], 2, axis=1)
        is_first = crowds.fold(np.maximum, np.where(sends, rank, -1), -1) == rank
        if self.mac == "contention":
            return np.asarray(is_first)
        seated = crowds.rivals(self.senders.idle(sent) > 0)
        return np.asarray(is_first & (luck < (rivals + 1) * self._wins(crowds, 1.0 * sends, seated)))

    def _wins(self, crowds: Crowds, sending: Floats, rivals: Ints) -> Floats:
        """[asked, case]: the chance to win a slot in which one sends, if each rival sends with its own chance.

        Under every MAC, that is a mean over some t of Π (1 − p + p·t), where t is the chance to beat one who sends.
        """
        wins = np.zeros((len(rivals), sending.shape[1]))
        for beats, weight, applies in self._terms(rivals):
            factors = np.maximum(1 - sending * (1 - beats), NEXT_TO_NOTHING)
            product = crowds.fold(np.multiply, factors, 1) / crowds.of_own(factors, 1)
            wins[applies] += weight * product[applies]
        return np.where(wins > NEXT_TO_NOTHING * 2, wins, 0)

    def _terms(self, rivals: Ints) -> list[tuple[float, float, Bools | slice]]:
        """Each t with its weight, and those for whom it holds."""
        everyone = slice(None)
        if self.mac == "collision":
            return [(0, 1, everyone)]
        if self.mac == "csma":
            return [(later / CSMA_WINDOW, 1 / CSMA_WINDOW, everyone) for later in range(CSMA_WINDOW)]
        if self.mac == "aloha":
            return [(1 - 1 / (count + 1), 1 / (count + 1), rivals == count) for count in np.unique(rivals).tolist()]
        return [(beats, weight, everyone) for beats, weight in _quadrature(len(self.shares))]

    def _in_one_round(self, transmissions: Transmissions) -> Transmissions:
        return Transmissions(transmissions.user % self.graph.size, transmissions.band)

    @cached_property
    def ways_of_shared_primaries(self) -> tuple[Bools, Floats]:
        assert self.local
        most = power_of_two(SAMPLED_USER_SLOTS / self.graph.size, FEWEST_SAMPLED, MOST_SAMPLED)
        return outcomes_of(self.local.shared_activity[None], most)


@lru_cache(16)
def _quadrature(degree: int) -> list[tuple[float, float]]:
    """Gauss's nodes and weights between 0 and 1. They are exact for small crowds, and to 12 digits for large ones."""
    nodes, weights = np.polynomial.legendre.leggauss(min(degree // 2 + 1, 4 * math.isqrt(degree) + 8))
    # Their last digits differ between processors.
    return list(zip(np.round((nodes + 1) / 2, 13).tolist(), np.round(weights / 2, 13).tolist(), strict=True))
