"""Pool: users share out the bands, and hand the spare ones, with their counts, to whoever loses least by trying them.

A band has one holder, and only its holder can give it away. So tables that differ, after a lost or late announcement,
leave a band idle for a while, and cause no collision. docs/rules.md has the steps.

Source: this project.
"""

from collections.abc import Sequence
from math import inf, log, sqrt
from typing import Annotated

from pydantic import Field

from bandshare_agents.forgetting import Forgetful, epoch_end
from bandshare_agents.indices import draw_best, kl_bound
from bandshare_agents.rule import Observation
from bandshare_agents.tuning import NOT_TUNED, Tuned
from bandshare_protocol.wire.actions import MAX_VALUES
from bandshare_protocol.world.fields import MAX_ROUNDS
from bandshare_protocol.world.settings import Announcing

NOBODY = -1
REPORT, GIFT = 4, 5
"""The numbers of an announcement: the sender's home band, its count and its mean, and the sender's degree. Then, for
each gift, the band, its count and its mean, its new holder, and how often it has changed hands."""
MOST_GIFTS = (MAX_VALUES - REPORT) // GIFT
HEARTBEAT = 3
"""A user that last announced in its round t does so again after round HEARTBEAT · t, if its budget allows."""
PATIENCE = 100
"""Rounds after which a neighbour who was never heard holds no band."""
MARGIN = 0.5
"""Standard errors by which a taker must be worse off, so that two near equals do not pass bands to and fro."""


class Pool(Forgetful):
    """Plays only the bands that it holds, and gives its spare ones to the user who is worst off. Announces seldom."""

    class Parameters(Forgetful.Parameters):
        optimism: Annotated[float, Tuned(0.1, 4, log=True)] = Field(
            1.0, ge=0, le=1000, description="c in the index: n · kl(mean, index) = c · ln(t / n)."
        )
        budget: Annotated[float, NOT_TUNED] = Field(
            3.4,
            ge=0,
            title="Announcement budget",
            description="After t rounds it has announced at most 1 + budget · ln t times.",
        )

    parameters: Parameters
    needs = ("users", "free", "collided")
    assumes = ("colourable", "collisions", "same-availability", "steady-spectrum", "steady-neighbours", "same-rule")
    talks = True
    announcing = Announcing.model_construct(on="change")

    def start(self) -> int:
        return self._begin_epoch(self.joined)

    def _begin_epoch(self, round_: int) -> int:
        self.hears_from = round_ if round_ > self.joined else 0
        """What was said before this round is about the epoch before."""
        self.ends = epoch_end(round_, self.parameters.memory, self.rounds)
        bands = self.bands
        self.counts = [0] * bands
        self.means = [0.0] * bands
        self.handovers = [0] * bands
        self.holders = [NOBODY] * bands
        if len(self.neighbours) == self.users - 1:  # elsewhere a band can serve several users, so none is dealt
            self.holders = [band % self.users for band in range(bands)]
        self.homes: dict[int, int] = {}
        """Each neighbour's best band, as last heard."""
        self.gifts: list[int] = []
        """The bands that it gave away, and that are not known to have arrived. The next to be said come first."""
        self.shunned_until = [0] * bands
        self.t = 0
        self.seated = False
        self.said = 0
        self.said_at = 0
        band = self._best(self._open_bands() or list(range(bands)))
        self._say(band, band)
        return band

    def choose(self, seen: Observation) -> int:
        if self.ends <= seen.round + 1 < self.rounds:
            return self._begin_epoch(seen.round + 1)
        self.t += 1
        band = seen.band
        self.counts[band] += 1
        self.means[band] += (seen.free - self.means[band]) / self.counts[band]
        for announcement in seen.heard:
            if announcement.round >= self.hears_from:
                self._hear(announcement.sender, announcement.values)
        if self.t == PATIENCE:
            self.holders = [user if user == self.user or user in self.homes else NOBODY for user in self.holders]
        if not seen.collided:
            self.seated = True
        elif not self.seated and self.rng.random() < 0.5:  # one of two newcomers should stay
            self.shunned_until[band] = 2 * self.t + self.bands

        bands = self._open_bands() or [self._fallback_band(band)]
        home = max(bands, key=self._worth)
        may_speak = self.said <= self.parameters.budget * log(self.t)
        gives = False
        if may_speak and len(bands) > 1:
            gives = self._give(bands, home)
        band = self._best(bands)
        if gives or (may_speak and self.t > HEARTBEAT * self.said_at):
            self._say(band, home)
        self.seated &= band == seen.band
        return band

    def announce(self, band: int) -> tuple[int, Sequence[float]]:
        return self.message

    def _open_bands(self) -> list[int]:
        return [
            band
            for band, holder in enumerate(self.holders)
            if (holder == self.user or (holder == NOBODY and band not in self.homes.values()))
            and self.shunned_until[band] <= self.t
        ]

    def _fallback_band(self, band: int) -> int:
        """With no band open to it, a user cannot avoid the others. Where that spoils a band, it spoils the worst."""
        return min(range(self.bands), key=self._worth) if self.payoff.mac == "collision" else band

    def _worth(self, band: int) -> float:
        return (self.means[band] * self.counts[band] + 0.5) / (self.counts[band] + 1)

    def _error(self, band: int) -> float:
        worth = self._worth(band)
        return sqrt(worth * (1 - worth) / (self.counts[band] + 1))

    def _index(self, band: int) -> float:
        if not (count := self.counts[band]):
            return inf
        return kl_bound(self.means[band], self.parameters.optimism * log(self.t / count) / count)

    def _best(self, bands: list[int]) -> int:
        return bands[draw_best(self.rng, list(map(self._index, bands)))] if len(bands) > 1 else bands[0]

    def _poorest(self) -> int:
        return min(self.homes, key=lambda user: self._worth(self.homes[user]))

    def _give(self, bands: list[int], home: int) -> bool:
        """Gives spare bands away if a user with a worse home should try one. They are taken out of `bands`."""
        spare = sorted((band for band in bands if band != home and self.holders[band] == self.user), key=self._index)
        given = 0
        while spare and self.homes and given < MOST_GIFTS:
            band = spare.pop()
            taker = self._poorest()
            theirs = self.homes[taker]
            if self._worth(home) - self._worth(theirs) <= MARGIN * (self._error(home) + self._error(theirs)):
                break
            if not given and self._index(band) <= self._worth(theirs):
                break
            self._hand_over(band, taker, self.handovers[band] + 1)
            self.gifts.insert(given, band)
            bands.remove(band)
            given += 1
        return given > 0

    def _hand_over(self, band: int, taker: int, handovers: int) -> None:
        self.holders[band] = taker
        self.handovers[band] = handovers
        if taker in self.homes and self._worth(band) > self._worth(self.homes[taker]):
            self.homes[taker] = band

    def _say(self, band: int, home: int) -> None:
        values = (*self._row(home), len(self.neighbours))
        gifts = self.gifts[:MOST_GIFTS]
        for gift in gifts:
            values += (*self._row(gift), self.holders[gift], self.handovers[gift])
        self.gifts = self.gifts[MOST_GIFTS:] + gifts
        self.message = band, values
        self.said += 1
        self.said_at = self.t

    def _row(self, band: int) -> tuple[float, ...]:
        return band, self.counts[band], round(self.means[band], 6)  # each fits the 32 bits that it is charged

    def _hear(self, sender: int, values: Sequence[float]) -> None:
        if len(values) % GIFT != REPORT or not self._read_row(*values[:3]):
            return  # another rule's
        self.homes[sender] = home = int(values[0])
        if values[3] != self.users - 1:  # this user is a hub, and not in one cell after all
            self.holders = [NOBODY] * self.bands
        if home in self.gifts and self.holders[home] == sender:
            self.gifts.remove(home)
        for first in range(REPORT, len(values), GIFT):
            *row, taker, handovers = values[first : first + GIFT]
            if not self._read_row(*row):
                continue
            band = int(row[0])
            if handovers > self.handovers[band]:
                self._hand_over(band, int(taker), int(handovers))
                if band in self.gifts:
                    self.gifts.remove(band)

    def _read_row(self, band: float, count: float, mean: float) -> bool:
        """Takes over a count that is larger than its own, and says whether these numbers are a row at all."""
        if not (0 <= band < self.bands and 0 <= count <= MAX_ROUNDS and count % 1 == 0 and 0 <= mean <= 1):
            return False
        if count > self.counts[int(band)]:
            self.counts[int(band)] = int(count)
            self.means[int(band)] = mean
        return True
