"""Shannon's rate at each link's SINR, with everyone transmitting at once.

Source: C. E. Shannon, "A Mathematical Theory of Communication", Bell System Technical Journal 27(3), pp. 379–423, 1948.

The formula is the textbook one.
"""

from collections.abc import Iterator
from copy import copy
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import Bools, Floats, Ints, distinct_rows
from bandshare_channel.draws import Rng, draw_for
from bandshare_channel.models.mean_rates import FadingLinks, nats_over_alarms
from bandshare_channel.models.radio_model import RadioModel
from bandshare_channel.models.rate_curves import O_QPSK, O_QPSK_MEGAHERTZ, OQpsk, Shannon
from bandshare_channel.models.slots.senders import Draws, Slots, Transmissions
from bandshare_channel.world.coupling import FullCoupling
from bandshare_channel.world.propagation import HIGHEST_PEAK, from_db, rounded

STEADY = 0.01
"""Interference under this share of the noise is too weak for its fading to matter, and counts by its mean."""
PAIRS_AT_ONCE = 50_000


class Sinr(RadioModel):
    """A link gets μ · W · log₂(1 + SINR / gap), up to its demand.

    A disturbance is interference over the noise, which is `inr` for short.
    """

    class Parameters(RadioModel.Parameters):
        gap_db: float = Field(0.0, ge=0, le=60, description="The SINR gap, since no real code is ideal.")
        max_sinr_db: float | None = Field(None, ge=-30, le=200, description="A higher SINR pays no more than this one.")
        rate: Literal["shannon", "802.15.4"] | None = Field(
            None, description='What an SINR pays. By default "802.15.4" on that channel plan, and else "shannon".'
        )

    parameters: Parameters
    disturbing = 1.0

    def start(self) -> None:
        super().start()
        self.gap = from_db(self.parameters.gap_db).item()
        self.curve = self._rate_curve()
        self.varies = self.fades or self.false_alarm > 0
        """Whether the SINR is not the same in all slots."""
        is_simple = self.local is None and self.network.demand is None and self.curve.is_plain
        if self.false_alarm and is_simple and not self.busy_apart:
            self.by_slots = False  # `_varying` has a formula for false alarms alone
        if not self.network.changes:  # too many pairs are then refused before the first round
            self.victims = self.coupling.victims

    def _rate_curve(self) -> Shannon | OQpsk:
        parameters = self.parameters
        if (parameters.rate or self.network.world.spectrum.bands) == "802.15.4":
            return O_QPSK
        if parameters.max_sinr_db is None:
            return Shannon()
        return Shannon(from_db(parameters.max_sinr_db).item() / self.gap)

    def unheeded(self) -> Iterator[tuple[str, str]]:
        yield from super().unheeded()
        if isinstance(self.curve, Shannon):
            return
        if self.parameters.max_sinr_db is not None:
            yield "payoff.max_sinr_db", 'an 802.15.4 radio has one rate. Remove it, or set payoff.rate = "shannon".'
        if not np.allclose(self.megahertz, O_QPSK_MEGAHERTZ):
            yield "payoff.rate", 'that radio needs bands of 2 MHz. Set spectrum.bands = "802.15.4", or remove the key.'

    @cached_property
    def victims(self) -> Ints:  # type: ignore[override]
        """In a world that changes, most rounds never need the pairs."""
        return self.coupling.victims

    @cached_property
    def sources(self) -> Ints:  # type: ignore[override]
        return self.coupling.sources

    @property
    def has_alternatives_by_formula(self) -> bool:
        return not (self.further_controls or self.may_sample or self.varies)

    def disturbance(
        self, pairs: Ints, band: Any, power: Any, their_band: Any, their_power: Any, controls: Any = None
    ) -> Floats:
        gains = self.coupling.of(pairs, band)
        return np.asarray(gains / self.noise[band] * their_power * self.leak(pairs, band, their_band))

    def are_disturbed(self, actions: Actions) -> Bools:
        """A table of gains holds for one round, and ranking its pairs would cost more than looking at them all."""
        if not isinstance(self.coupling, FullCoupling) or actions.band.ndim > 1:
            return super().are_disturbed(actions)
        emissions = self.emissions(actions)
        band, power = emissions[0]
        span = self.tuning.span(self.everyone, band)
        loudest = np.max([self.coupling.loudest(self.spread(*each), band, span) for each in emissions], axis=0)
        return np.asarray((loudest / self.noise[band] >= self.disturbing) & (power > 0))

    def rough_throughput(self, availability: Floats, users: Any, band: Any, power: Any, disturbance: Any) -> Floats:
        """Exact unless the SINR varies."""
        bits = self.curve.nats(self._snr(users, band, power) / (1 + disturbance)) / np.log(2)
        return np.asarray(np.minimum(self._megahertz_used(availability, users, band) * bits, self.demand[users]))

    def alone_at_full_power(self, availability: Floats) -> Floats:
        return self._on_every_band(availability, np.zeros((self.users, len(self.overlap))))

    def most_at_full_power(self) -> Floats:
        """A peak of fading can pay more, in about one round of ten million."""
        peak = HIGHEST_PEAK if self.fades and self.network.world.spectrum.feedback == "measured" else 1
        always = np.broadcast_to(1.0, (self.users, self.bands))
        return rounded(self.rough_throughput(always, self.everyone, self.megahertz.argmax(), peak * self.loudest, 0))

    def isolated(self) -> Self:
        model = copy(self)
        model.coupling = self.coupling.silenced()
        return model

    def alternatives(self, availability: Floats, actions: Actions) -> Floats:
        """A link's own power never hurts it, so it would use its greatest."""
        if self._must_try_moves(availability, actions):
            return super().alternatives(availability, actions)
        return np.asarray(self._on_every_band(availability, self.emitted(actions)) * self.may_send[:, None])

    def anybody_gains(self, availability: Floats, actions: Actions, payoffs: Floats) -> bool | None:
        if self._must_try_moves(availability, actions):
            return super().anybody_gains(availability, actions, payoffs)
        return None  # the formula for `alternatives` is quicker

    def _must_try_moves(self, availability: Floats, actions: Actions) -> bool:
        return bool(self.further_controls) or self.is_sampled(availability, actions)

    def _snr(self, users: Any, band: Any, power: Any) -> Floats:
        return np.asarray(self.gains.own_on(users, band) / self.gap / self.noise[band] * power)

    def _megahertz_used(self, availability: Floats, users: Any, band: Any) -> Floats:
        return np.asarray(self.usable(availability, users, band) * self.megahertz[band])

    def _on_every_band(self, availability: Floats, emitted: Floats) -> Floats:
        bands = np.arange(self.bands)
        inr = self.coupling.heard(emitted[:, : self.bands], bands) / self.noise
        if not self.varies:
            users = self.everyone[:, None]
            loudest = self.loudest[:, None]
            return rounded(self.rough_throughput(availability, users, bands, loudest, inr))
        everyone_on = (np.full(self.users, band) for band in bands)
        means = [self._varying(availability, on, self.loudest, inr[:, on[0]], emitted, None) for on in everyone_on]
        return rounded(np.column_stack(means))

    def at_once(self, availability: Floats, actions: Actions, rng: Rng | None) -> Floats:
        if self.varies and actions.band.ndim > 1:  # one round's arrays are large already
            return np.array([self._rates(spectrum[0], actions[at], rng) for at, spectrum in enumerate(availability)])
        return self._rates(availability, actions, rng)

    def _rates(self, availability: Floats, actions: Actions, rng: Rng | None) -> Floats:
        emitted = self.emitted(actions)
        emissions = self.emissions(actions)
        total = np.zeros(actions.band.shape)
        heard = self.heard(emitted)
        for index, (band, power) in enumerate(emissions):
            span = self.tuning.span(self.everyone, band)
            inr = heard[(*np.indices(band.shape, sparse=True), span)] / self.noise[band]
            for second, its_power in emissions[:index] + emissions[index + 1 :]:  # a user's two bands may overlap
                own = self.gains.own_on(self.everyone, band)
                inr = inr + own / self.noise[band] * its_power * self.overlap[band, second]
            if self.varies:
                draws = (rng, self.drawn_for(actions)[index]) if rng else None
                total += self._varying(availability, band, power, inr, emitted, draws)
            else:
                total += self.rough_throughput(availability, self.everyone, band, power, inr)
        return rounded(np.minimum(total, self.demand))

    @cached_property
    def _fading_pairs(self) -> Ints:
        return np.flatnonzero(self.coupling.gains.max(axis=0) * self.loudest[self.sources] >= STEADY * self.least_noise)

    def _varying(
        self,
        availability: Floats,
        band: Ints,
        power: Floats,
        inr: Floats,
        emitted: Floats,
        draws: tuple[Rng, Ints] | None,
    ) -> Floats:
        """With one draw of any Rayleigh fading for each path, from a stream and for these users, or else the mean."""
        pairs = self._fading_pairs
        victims = self.victims[pairs]
        span = self.tuning.span(self.everyone, band)
        gains = self.coupling.of(pairs, band[victims])
        fading = gains / self.noise[band[victims]] * emitted[self.sources[pairs], span[victims]]
        victims = victims[fading >= STEADY]
        fading = fading[fading >= STEADY]
        steady = np.maximum(inr - np.bincount(victims, fading, self.users), 0) * (1 - self.false_alarm)
        if draws:
            rng, users = draws
            power = power * draw_for(rng, "standard_exponential", users)
            fading = fading * draw_for(rng, "standard_exponential", users[victims])
            inr = steady + np.bincount(victims, fading, self.users)
            if not self.false_alarm:
                return self.rough_throughput(availability, self.everyone, band, power, inr)
        snr = np.maximum(self._snr(self.everyone, band, power), 1e-30)
        scale: Floats = self._megahertz_used(availability, self.everyone, band) / np.log(2) * (power > 0)
        if self.fades and not draws:
            most = self.demand / np.maximum(scale, 1e-30)
            links = FadingLinks(snr, steady, inr, victims, fading, self.false_alarm)
            return scale * self.curve.mean_over_fades(links, most)
        if not self.curve.is_plain:  # only a lone link is asked about, since the rounds go by slots
            return self.rough_throughput(availability, self.everyone, band, power, inr)
        return np.minimum(scale * nats_over_alarms(snr, steady, victims, fading, self.false_alarm), self.demand)

    def over_slots(self, actions: Actions, sent: Transmissions, slots: Slots, fades: Draws | None) -> Floats:
        from scipy.sparse import csr_array  # slow to import

        rounds, count, _ = slots.sends.shape
        power = self.power_of(actions)[sent.user]
        snr = np.tile(self._snr(sent.user, sent.band, power), (rounds, 1))
        victims, sources, levels = self._pairs_among(sent, power)
        fading = self.fades & (levels >= STEADY) & (sent.user[victims] != sent.user[sources])
        if self.fades and not fades:
            nats = self._mean_over_fades(snr[0], victims, sources, levels, fading, slots.sends)
        else:
            by_round = np.tile(levels, (rounds, 1))
            if fades:
                snr *= -np.log1p(-fades(sent.user, 1)[:, :, 0])
                by_round[:, fading] *= -np.log1p(-fades(sent.user[victims[fading]], 1)[:, :, 0])
            shift = count * np.arange(rounds)[:, None]
            pairs = (victims + shift).ravel(), (sources + shift).ravel()
            coupling = csr_array((by_round.ravel(), pairs), (rounds * count, rounds * count))
            inr = (coupling @ slots.sends.reshape(rounds * count, -1)).reshape(slots.sends.shape)
            nats = self.curve.nats(snr[:, :, None] / (1 + inr))
        rates = self.megahertz[sent.band] / np.log(2) * (nats * slots.weights).sum(axis=2)
        return np.minimum(sent.by_user(rates, self.users), self.demand)

    def _pairs_among(self, sent: Transmissions, power: Floats) -> tuple[Ints, Ints, Floats]:
        """The rising victims, the sources and the INR of all pairs of transmissions that interfere."""
        from scipy.sparse import csr_array, diags_array  # slow to import

        owners = csr_array((np.ones(len(power)), sent.user, np.arange(len(power) + 1)), (len(power), self.users))
        if self.gains.by_band:
            run = sent.user // (self.users // self.graph.runs)
            victims, sources = np.nonzero(run[:, None] == run)
            gains = self.gains.between(sent.user[victims], sent.user[sources], band=sent.band[victims])
        else:
            linked = (owners @ (self.coupling.matrix(0) + diags_array(self.gains.own)) @ owners.T).sorted_indices()
            victims, sources = linked.tocoo().coords
            gains = linked.data
        band = sent.band[victims]
        span = self.tuning.span(sent.user, sent.band)
        levels = gains / self.noise[band] * power[sources] * self.overlap[span[victims], span[sources]]
        kept = (levels > 0) & (victims != sources)
        return victims[kept], sources[kept], levels[kept]

    def _mean_over_fades(
        self, snr: Floats, victims: Ints, sources: Ints, levels: Floats, fading: Bools, sends: Bools
    ) -> Floats:
        """[round, transmission, slot], in nats."""
        rounds, count, _ = sends.shape
        patterns, places = distinct_rows(sends.swapaxes(1, 2).reshape(-1, count))
        means = []
        for some in np.array_split(patterns, min(len(patterns), len(patterns) * len(levels) // PAIRS_AT_ONCE + 1)):
            slot, pair = np.nonzero(some[:, sources] & some[:, victims])
            hit = slot * count + victims[pair]
            fades = fading[pair]
            inr = np.bincount(hit, levels[pair], some.size).astype(np.float64)
            steady = np.bincount(hit, levels[pair] * ~fades, some.size).astype(np.float64)
            signals = np.tile(np.maximum(snr, 1e-30), len(some))
            links = FadingLinks(signals, steady, inr, hit[fades], levels[pair][fades], 0)
            means.append(self.curve.mean_over_fades(links, np.inf))
        return np.concatenate(means).reshape(-1, count)[places].reshape(rounds, -1, count).swapaxes(1, 2)
