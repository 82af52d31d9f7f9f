"""Shannon's rate at each link's SINR, with everyone transmitting at once.

Source: C. E. Shannon, "A Mathematical Theory of Communication", Bell System Technical Journal 27(3), pp. 379–423, 1948.

That paper was not at hand: the formula is the textbook one.
"""

from copy import copy
from functools import cached_property
from typing import Any, Self

import numpy as np
from pydantic import Field

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import Bools, Floats, Ints, distinct_rows
from bandshare_channel.draws import Rng, draw_for
from bandshare_channel.models.mean_rates import HIGHEST_PEAK, nats_over_alarms, nats_over_fades
from bandshare_channel.models.radio_model import RadioModel
from bandshare_channel.models.slots.senders import Draws, Slots, Transmissions
from bandshare_channel.world.propagation import from_db, rounded

STEADY = 0.01
"""Interference under this share of the noise is too weak for its fading to matter, and counts by its mean."""
PAIRS_AT_ONCE = 50_000


class Sinr(RadioModel):
    """A link gets μ · W · log₂(1 + SINR / gap), up to its demand.

    A disturbance is interference over the noise, which is `inr` for short.
    """

    class Parameters(RadioModel.Parameters):
        gap_db: float = Field(0.0, ge=0, le=60, description="The SINR gap, since no real code is ideal.")

    parameters: Parameters
    disturbing = 1.0

    def start(self) -> None:
        super().start()
        self.useful = self.gains.own / from_db(self.parameters.gap_db)
        """Each user's own gain, over the gap."""
        self.varies = self.fades or self.false_alarm > 0
        """Whether the SINR is not the same in all slots."""
        if self.false_alarm and self.local is None and self.network.demand is None and not self.busy_apart:
            self.by_slots = False  # `_varying` has a formula for false alarms alone
        self.victims = np.repeat(self.everyone, np.diff(self.coupling.indptr))
        self.sources = self.coupling.indices

    def disturbance(self, pairs: Ints, band: Any, power: Any, their_band: Any, their_power: Any) -> Floats:
        return np.asarray(
            self.coupling.data[pairs] / self.noise[band] * their_power * self.leak(pairs, band, their_band)
        )

    def rough_throughput(self, availability: Floats, users: Any, band: Any, power: Any, disturbance: Any) -> Floats:
        """Exact unless the SINR varies."""
        bits = np.log1p(self._snr(users, band, power) / (1 + disturbance)) / np.log(2)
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
        model.coupling = self.coupling * 0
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
        return np.asarray(self.useful[users] / self.noise[band] * power)

    def _megahertz_used(self, availability: Floats, users: Any, band: Any) -> Floats:
        return np.asarray(self.usable(availability, users, band) * self.megahertz[band])

    def _on_every_band(self, availability: Floats, emitted: Floats) -> Floats:
        bands = np.arange(self.bands)
        inr = self.coupling @ emitted[:, : self.bands] / self.noise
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
        by_user = emitted.swapaxes(0, -2)
        heard = (self.coupling @ by_user.reshape(self.users, -1)).reshape(by_user.shape).swapaxes(0, -2)
        for index, (band, power) in enumerate(emissions):
            span = self.tuning.span(self.everyone, band)
            inr = heard[(*np.indices(band.shape, sparse=True), span)] / self.noise[band]
            for second, its_power in emissions[:index] + emissions[index + 1 :]:  # a user's two bands may overlap
                inr = inr + self.gains.own / self.noise[band] * its_power * self.overlap[band, second]
            if self.varies:
                draws = (rng, self.drawn_for(actions)[index]) if rng else None
                total += self._varying(availability, band, power, inr, emitted, draws)
            else:
                total += self.rough_throughput(availability, self.everyone, band, power, inr)
        return rounded(np.minimum(total, self.demand))

    @cached_property
    def _fading_pairs(self) -> Ints:
        return np.flatnonzero(self.coupling.data * self.loudest[self.sources] >= STEADY * self.least_noise)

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
        fading = self.coupling.data[pairs] / self.noise[band[victims]] * emitted[self.sources[pairs], span[victims]]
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
            return scale * nats_over_fades(snr, steady, inr, victims, fading, self.false_alarm, most)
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
            nats = np.log1p(snr[:, :, None] / (1 + inr))
        rates = self.megahertz[sent.band] / np.log(2) * (nats * slots.weights).sum(axis=2)
        return np.minimum(sent.by_user(rates, self.users), self.demand)

    def _pairs_among(self, sent: Transmissions, power: Floats) -> tuple[Ints, Ints, Floats]:
        """The rising victims, the sources and the INR of all pairs of transmissions that interfere."""
        from scipy.sparse import csr_array, diags_array  # slow to import

        owners = csr_array((np.ones(len(power)), sent.user, np.arange(len(power) + 1)), (len(power), self.users))
        gains = (owners @ (self.coupling + diags_array(self.gains.own)) @ owners.T).sorted_indices().tocoo()
        victims, sources = gains.coords
        band = sent.band[victims]
        span = self.tuning.span(sent.user, sent.band)
        levels = gains.data / self.noise[band] * power[sources] * self.overlap[span[victims], span[sources]]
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
            means.append(nats_over_fades(signals, steady, inr, hit[fades], levels[pair][fades], 0, np.inf))
        return np.concatenate(means).reshape(-1, count)[places].reshape(rounds, -1, count).swapaxes(1, 2)
