"""The spectrum access game, on any graph.

Source: M. Coupechoux, S. Iellamo and L. Chen, "Self-Imitation for Cognitive Radio Networks", slides, AlgoGT, 2 July
2013.
"""

from collections.abc import Iterator
from functools import cached_property, lru_cache

import numpy as np
from pydantic import Field

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import OFF_AIR, Floats, Ints, Numbers, on_own_band
from bandshare_channel.draws import Rng, draw_binomial, each_stream
from bandshare_channel.models.graph_game import GraphGame, without_silent
from bandshare_channel.models.slots.contest import Contest
from bandshare_channel.models.slots.senders import DrawnSlots, Transmissions, draws_from
from bandshare_protocol.world.mac import WITHOUT_DRAWS, slot_share
from bandshare_protocol.world.settings import Mac

SMALLEST_ROUNDED = 1e-7


class Congestion(GraphGame):
    """The n users on a band share its free slots: each expects μ · S(n)."""

    class Parameters(GraphGame.Parameters):
        mac: Mac = Field("equal", description="How users on one band share its free slots.")

    parameters: Parameters
    grid = 1e14

    def start(self) -> None:
        self.mac = self.parameters.mac
        self.shares = slot_shares(self.mac, int(self.graph.degrees.max()) + 2, self.false_alarm)
        crowds = np.arange(len(self.shares)).clip(min=1)
        self.divisors = crowds * float(self.slots) if self.mac == "equal" else np.where(crowds > 1, np.inf, self.slots)
        """What a user's free slots are divided by in each crowd, under a MAC that draws nothing."""
        self._own_divisors: tuple[Actions | None, Floats] = None, self.divisors
        """Each user's under the last actions, which in a single run seldom change."""
        self._everyone = np.arange(self.users)
        self.keeps_form = self.network.local is None
        draws_among_some = self.mac not in WITHOUT_DRAWS and not self.graph.complete
        # On a sparse graph, the totals of several slots do not show who won each, and are drawn for each user apart.
        winners_show = self.slots == 1 or self.graph.has_every_edge
        self.by_slots = (draws_among_some and winners_show) or bool(self.false_alarm) or not self.keeps_form

    @cached_property
    def _contest(self) -> Contest:
        return Contest(self.network, self.mac, self.shares)

    @property
    def cases(self) -> int:
        """For so many ways in which local primaries may be busy, every payoff is worked out."""
        return 1 if self.keeps_form else len(self._contest.ways_of_shared_primaries[1][0])

    @property
    def shares_rounds(self) -> bool:
        """Without a MAC, users whose packets once meet go on colliding, which a mean over moments would hide."""
        return self.mac != "collision"

    def levels(self, availability: Floats) -> Floats:
        return availability

    def reach(self, rivals: Numbers, neighbours: Numbers | int) -> Numbers:
        return self.shares[rivals + 1]  # type: ignore[no-any-return]

    def rounded(self, payoffs: Floats) -> Floats:
        # Under csma a crowd's payoffs shrink geometrically, and rounding would make ties of them all.
        rounded = super().rounded(payoffs)
        return np.where(payoffs < SMALLEST_ROUNDED, payoffs, rounded) if self.mac == "csma" else rounded

    def expected(self, availability: Floats, actions: Actions) -> Floats:
        actions = without_silent(actions)
        if not self.keeps_form:
            sent = Transmissions.of(actions)
            won = availability[sent.band] * self._contest.chances(sent, sent)
            return self.rounded(sent.by_user(won[None], self.users)[0])
        levels = self.levels_for_users(availability)
        band = actions.band
        second = actions.second_band
        if second is None:
            return self.by_crowd(self._expected_among, levels, band)
        payoffs = on_own_band(levels, band) * self.shares.take(self.crowds(band, second), mode="clip")
        return self.rounded(payoffs + on_own_band(levels, second) * self.shares[self.crowds(second, band)])

    def _on_each_band(self, availability: Floats, actions: Actions) -> Floats:
        if self.keeps_form:
            return super()._on_each_band(availability, actions)
        moves = Transmissions(*np.divmod(np.arange(actions.band.size * self.bands), self.bands))
        chances = self._contest.chances(Transmissions.of(actions), moves).reshape(*actions.band.shape, self.bands)
        return self.rounded(availability[..., None, :] * chances)

    def measured(self, availability: Floats, free_slots: Ints, actions: Actions, rng: Rng) -> Floats:
        if self.by_slots:
            return self.play_slots(free_slots, actions, None, rng)[0]
        actions = without_silent(actions)
        band = actions.band
        second = actions.second_band
        if second is None and self.mac in WITHOUT_DRAWS:
            if free_slots.ndim > 1:
                return self.by_crowd(self._split_among, free_slots, band)
            if self._own_divisors[0] is not actions:
                self._own_divisors = actions, self._divisors_under(band)
            return free_slots[band] / self._own_divisors[1]
        in_one_cell = self.graph.complete and self.mac not in WITHOUT_DRAWS
        if second is None and in_one_cell:
            return self._wins_in_one_cell(free_slots, band, self._everyone, rng)
        if second is None:
            return self._shares_won(on_own_band(free_slots, band), self.crowds(band), self._everyone, rng)
        users = np.tile(self._everyone, 2)
        if in_one_cell:
            both = self._wins_in_one_cell(free_slots, np.append(band, second), users, rng)
        else:
            free = np.append(on_own_band(free_slots, band), on_own_band(free_slots, second))
            both = self._shares_won(free, np.append(self.crowds(band, second), self.crowds(second, band)), users, rng)
        return both[: len(band)] + both[len(band) :]

    def play_slots(
        self, free_slots: Ints, actions: Actions, left: Floats | None, rng: Rng
    ) -> tuple[Floats, DrawnSlots]:
        return self._contest.play(free_slots, actions, draws_from(rng))

    def unheeded(self) -> Iterator[tuple[str, str]]:
        if self.graph.weights is not None:
            yield (
                "topology.weight",
                "the file gives its edges weights, and the congestion payoff counts every edge alike. "
                'Set payoff.model = "anti-coordination" to use them, or topology.weight = "" to play without them.',
            )

    def _divisors_under(self, band: Ints) -> Floats:
        if not self.graph.complete:
            return np.where(band == OFF_AIR, np.inf, self.divisors.take(self.crowds(band), mode="clip"))
        cells = band + 1
        by_cell = self.divisors[np.bincount(cells)]
        by_cell[0] = np.inf
        return by_cell[cells]

    def _expected_among(self, levels: Floats, crowds: Ints) -> Floats:
        return self.rounded(levels * self.shares.take(crowds, mode="clip"))

    def _split_among(self, free: Ints, crowds: Ints) -> Floats:
        return free / self.divisors.take(crowds, mode="clip")  # one division of whole numbers keeps ties exact

    def _shares_won(self, free: Ints, crowds: Ints, users: Ints, rng: Rng) -> Floats:
        """For each transmission, apart from all others."""
        if self.mac in WITHOUT_DRAWS:
            return self._split_among(free, crowds)
        return draw_binomial(rng, free, self.shares.take(crowds, mode="clip"), users) / self.slots

    def _wins_in_one_cell(self, free_slots: Ints, band: Ints, users: Ints, rng: Rng) -> Floats:
        on_air = band != OFF_AIR
        wins = np.zeros(len(band))
        runs = self.graph.runs
        cells = band + users // (self.users // runs) * self.bands if runs > 1 else band
        wins[on_air] = draw_wins_in_one_cell(rng, free_slots, cells[on_air], self.shares)
        return wins / self.slots


def draw_wins_in_one_cell(rng: Rng, free_slots: Ints, bands: Ints, shares: Floats) -> Ints:
    """Slots won by each transmission when all hear each other, so that a slot has at most one winner.

    For runs side by side, `bands` are flat indices into the [run, band] of `free_slots`.
    """
    streams = each_stream(rng)
    width = free_slots.shape[-1]
    crowds = np.bincount(bands).tolist()
    # The last entry takes the rest of the probability: the slots that nobody wins.
    chances = {crowd: _evenly(crowd + 1, shares.item(crowd) * (1 - 1e-13)) for crowd in set(crowds) if shares[crowd]}
    won = np.zeros(len(bands), np.int64)
    first = 0
    for band, (crowd, free) in enumerate(zip(crowds, free_slots.ravel().tolist(), strict=False)):
        # With nothing to win, a multinomial takes from the stream in some versions of NumPy and not in others.
        if free and crowd in chances:
            won[first : first + crowd] = streams[band // width].multinomial(free, chances[crowd])[:crowd]
        first += crowd
    won[bands.argsort(kind="stable")] = won.copy()
    return won


@lru_cache(256)
def _evenly(count: int, chance: float) -> Floats:
    return np.full(count, chance)


@lru_cache(16)
def slot_shares(mac: str, most_users: int, quiet: float = 0.0) -> Floats:
    """S(n) for n from 0 to `most_users`: one user's chance to win a free slot among n. S(0) is 0."""
    shares = np.zeros(most_users + 1)
    for users in range(1, most_users + 1):
        shares[users] = share = slot_share(mac, users, quiet)
        if not share:
            break
    shares.flags.writeable = False
    return shares
