"""Power control by interference prices.

Source: after J. Huang, R. A. Berry and M. L. Honig, "Distributed Interference Compensation for Wireless Networks", IEEE
Journal on Selected Areas in Communications 24(5), pp. 1074–1084, 2006.

When to announce, the halved steps down and the choice of band are this project's.
"""

from collections.abc import Sequence
from math import inf, log
from typing import Annotated

from pydantic import Field

from bandshare_agents.arms import may_fall_silent
from bandshare_agents.neighbourhood import overlaps
from bandshare_agents.prices import MOST_NAMED, HeardPrices, from_db, in_db, price_numbers
from bandshare_agents.rule import Observation, Rule
from bandshare_agents.tuning import NOT_TUNED, Tuned
from bandshare_protocol.wire.actions import Action
from bandshare_protocol.wire.controls import POWER
from bandshare_protocol.wire.levels import NO_SIGNAL_DBM
from bandshare_protocol.world.fields import MAX_ROUNDS, Probability
from bandshare_protocol.world.settings import Announcing

NO_CAP_DB = 300.0
FIRST_BACKOFF_DB = 20.0
"""A link starts this far below its greatest power, since it has heard no price yet."""
STEP_DOWN = 0.5
"""The share of the way down, in dB, that a link goes in a round. Prices are two rounds old, so all would overshoot."""
LEAST_GAIN = 0.1
"""What a jump to another band, to another listed power, or to or from silence must gain, in nats a second and hertz."""
SMALL_STAKE = 0.1
"""Changes of price count for little while price × interference, which is at most 1, is below this."""
LEAST_HARM = 0.01
"""In nats a second and hertz. An interferer that does this much harm and was never named calls for an announcement."""


class InterferencePrices(Rule):
    """Announces what interference costs it, and takes the power that earns most after paying its neighbours' prices."""

    class Parameters(Rule.Parameters):
        threshold_db: Annotated[float, Tuned(0.5, 10, log=True)] = Field(
            2.2, ge=0, title="Price threshold (dB)", description="It announces a price that has changed by more."
        )
        hold: Annotated[int, Tuned(0, 6)] = Field(
            2, ge=0, title="Hold time (rounds)", description="Rounds to keep quiet after it, for others to answer."
        )
        move: Annotated[Probability, Tuned(0.05, 1, log=True)] = Field(
            0.2,
            title="Move probability",
            description="The chance in a round to weigh other bands, other listed powers and silence.",
        )
        memory: Annotated[int, NOT_TUNED] = Field(
            200,
            ge=2,
            le=MAX_ROUNDS,
            title="Memory (rounds)",
            description="Rounds for which a price holds. It renews its own after half as many.",
        )

    parameters: Parameters
    needs = ("gain_db", "interference_dbm", "neighbour_rx_dbm")
    needs_controls = (POWER,)
    talks = True
    announcing = Announcing.model_construct(on="change")

    def start(self) -> Action:
        self.prices = HeardPrices(self.user, overlaps(self.band_edges, self.bands))
        self.widths = _relative_widths(self.band_edges, self.bands)
        self.gap = from_db(self.payoff.parameters.get("gap_db", 0.0))
        self.top_sinr = from_db(self.payoff.parameters.get("max_sinr_db", NO_CAP_DB)) / self.gap
        self.has_range = POWER in self.control_ranges
        self.least_dbm = min(self.controls[POWER])
        self.greatest_dbm = max(self.controls[POWER])
        self.power_dbm = self._within_range(self.greatest_dbm - FIRST_BACKOFF_DB) if self.has_range else self.least_dbm
        # Within a range the least power serves better. Silence raises the others' prices, and so locks a link out.
        self.may_fall_silent = may_fall_silent(self.controls) and not self.has_range
        self.silent = False
        self.named_in: dict[int, int] = {}
        """The round in which it last told each neighbour its level."""
        self.said_in = self.joined - self.parameters.memory - self.parameters.hold
        self.said_price = 0.0
        self.said_band = self.rng.randrange(self.bands)
        self.numbers: list[float] = []
        return self._action(self.said_band)

    def choose(self, seen: Observation) -> Action:
        self._listen(seen)
        # I / g on each band: the power that would give an SINR of 1.
        floors = [self.gap * from_db(seen.interference_dbm[band] - gain) for band, gain in enumerate(seen.gain_db)]
        self._set_price(seen, floors[seen.band])

        band = seen.band
        if seen.round == self.joined:  # the neighbours' first prices are still to come
            return self._action(band)
        if self.has_range:
            step = self._best_power(band, floors[band]) - self.power_dbm
            self.power_dbm = self._within_range(self.power_dbm + (step if step > 0 else STEP_DOWN * step))
        if self.rng.random() < self.parameters.move:
            band = self._jump(band, floors)
        return self._action(band)

    def announce(self, band: int) -> tuple[int, Sequence[float]]:
        return self.said_band, self.numbers

    def _listen(self, seen: Observation) -> None:
        self.prices.hear(seen.round, self.power_dbm, seen.heard)
        self.prices.forget_before(seen.round - self.parameters.memory)
        for user, level in zip(self.neighbours, seen.neighbour_rx_dbm, strict=True):
            if level <= NO_SIGNAL_DBM:
                self.prices.forget(user)
                self.named_in.pop(user, None)

    def _set_price(self, seen: Observation, floor: float) -> None:
        """The price is S / (I (S + I)): the rate that the link loses to a further milliwatt of interference."""
        if seen.round - self.said_in <= self.parameters.hold:
            return
        interference = from_db(seen.interference_dbm[seen.band])
        sinr = 0.0 if self.silent else from_db(self.power_dbm) / floor
        price = self.widths[seen.band] * sinr / (1 + sinr) / interference
        change = in_db((price * interference + SMALL_STAKE) / (self.said_price * interference + SMALL_STAKE))
        if (
            abs(change) > self.parameters.threshold_db
            or seen.band != self.said_band
            or seen.round - self.said_in >= self.parameters.memory // 2
            or self._is_harmed_unawares(seen, price)
        ):
            self.numbers = price_numbers(price, seen.round, self._name_interferers(seen))
            self.said_in = seen.round
            self.said_price = price
            self.said_band = seen.band

    def _is_harmed_unawares(self, seen: Observation, price: float) -> bool:
        """Whether a neighbour that matters has yet to learn its cross gain."""
        levels = zip(self.neighbours, seen.neighbour_rx_dbm, strict=True)
        return any(user not in self.named_in and price * from_db(level) > LEAST_HARM for user, level in levels)

    def _name_interferers(self, seen: Observation) -> list[tuple[int, float]]:
        """All that fit. Strong ones come first, but a long wait counts too, so that the others get their turn."""
        levels = zip(self.neighbours, seen.neighbour_rx_dbm, strict=True)
        in_range = [(user, level) for user, level in levels if level > NO_SIGNAL_DBM]
        in_range.sort(key=lambda each: -self._urgency(seen.round, each[0], each[1]))
        named = in_range[:MOST_NAMED]
        for user, _ in named:
            self.named_in[user] = seen.round
        return named

    def _urgency(self, round_: int, user: int, level_dbm: float) -> float:
        return level_dbm + in_db(round_ - self.named_in.get(user, -MAX_ROUNDS))

    def _best_power(self, band: int, floor: float) -> float:
        """In dBm. Within a range it is 1 / Σ(price × cross gain) − I / g, or less if that passes the top SINR."""
        if not self.has_range:
            return max(self.controls[POWER], key=lambda power_dbm: self._surplus(band, power_dbm, floor))
        cost = self.prices.cost(band)
        power = min(self.widths[band] / cost - floor if cost else inf, self.top_sinr * floor)
        return self._within_range(in_db(power)) if power > 0 else self.least_dbm

    def _surplus(self, band: int, power_dbm: float, floor: float) -> float:
        """The link's rate, less what it pays."""
        power = from_db(power_dbm)
        return self.widths[band] * log(1 + min(power / floor, self.top_sinr)) - self.prices.cost(band) * power

    def _jump(self, band: int, floors: list[float]) -> int:
        """Takes the band and power with the greatest surplus, or silence, if that is clearly better."""
        present = 0.0 if self.silent else self._surplus(band, self.power_dbm, floors[band])
        powers = [self._best_power(other, floors[other]) for other in range(self.bands)]
        surpluses = [self._surplus(other, powers[other], floors[other]) for other in range(self.bands)]
        best = surpluses.index(max(surpluses))
        if surpluses[best] < 0 and self.may_fall_silent:
            self.silent = self.silent or present < -LEAST_GAIN
        elif surpluses[best] > present + LEAST_GAIN and (best != band or not self.has_range):
            self.silent = False
            self.power_dbm = powers[best]
            return best
        return band

    def _within_range(self, power_dbm: float) -> float:
        return min(max(power_dbm, self.least_dbm), self.greatest_dbm)

    def _action(self, band: int) -> Action:
        if self.silent:
            return Action(band, power_dbm=self.power_dbm, silent=1.0)
        return Action(band, power_dbm=self.power_dbm)


def _relative_widths(edges: list[list[float]] | None, bands: int) -> list[float]:
    """Each band's width over that of the widest, so that rates on different bands compare."""
    widths = [high - low for low, high in edges] if edges else [1.0] * bands
    widest = max(widths)
    return [width / widest for width in widths]
