"""Shannon's rate at each link's SINR, with everyone transmitting at once.

Source: C. E. Shannon, "A Mathematical Theory of Communication", Bell System Technical Journal 27(3), pp. 379–423, 1948.

That paper was not at hand: the formula is the textbook one.
"""

from functools import cached_property
from typing import Any

import numpy as np
from pydantic import Field

from bandshare_channel.arrays import Floats, Ints
from bandshare_channel.block import Actions
from bandshare_channel.draws import Rng, draw_for
from bandshare_channel.models.radio_model import RadioModel
from bandshare_channel.propagation import from_db, rounded

STEADY = 0.01
"""Interference under this share of the noise is too weak for its fading to matter, and counts by its mean."""
DEEPEST_FADE, HIGHEST_PEAK = 1e-6, 16.0
"""Rayleigh fading leaves these multiples of the mean power about once in a million times."""
NODES, WEIGHTS = np.polynomial.legendre.leggauss(40)


class Sinr(RadioModel):
    """A link gets μ · W · log₂(1 + SINR / gap), up to its demand.

    A burden is interference, over the noise.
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
        self.victims, self.sources = np.repeat(self.everyone, np.diff(self.coupling.indptr)), self.coupling.indices

    def burden(self, pairs: Ints, band: Any, power: Any, their_band: Any, their_power: Any) -> Floats:
        return np.asarray(self.coupling.data[pairs] / self.noise[band] * their_power * self.overlap[band, their_band])

    def burdened(self, availability: Floats, users: Any, band: Any, power: Any, burdens: Any) -> Floats:
        """Exact unless the SINR varies."""
        bits = np.log1p(self._snr(users, band, power) / (1 + burdens)) / np.log(2)
        return np.asarray(np.minimum(self._megahertz_used(availability, users, band) * bits, self.demand[users]))

    def alone(self, availability: Floats) -> Floats:
        return self._on_every_band(availability, np.zeros((self.users, self.bands)))

    def max_throughput(self) -> Floats:
        """A peak of fading can pay more, in about one round of ten million."""
        peak = HIGHEST_PEAK if self.fades and self.network.world.spectrum.feedback == "measured" else 1
        always = np.broadcast_to(1.0, (self.users, self.bands))
        return rounded(self.burdened(always, self.everyone, self.megahertz.argmax(), peak * self.loudest, 0))

    def expected(self, availability: Floats, actions: Actions) -> Floats:
        if self.varies and actions.band.ndim > 1:  # one round's arrays are large already
            return np.array([self.expected(spectrum[0], actions[at]) for at, spectrum in enumerate(availability)])
        return self._throughputs(availability, actions, None)

    def measured(self, availability: Floats, free_slots: Ints, actions: Actions, rng: Rng) -> Floats:
        return self._throughputs(free_slots / self.slots, actions, rng if self.fades else None)

    def alternatives(self, availability: Floats, actions: Actions) -> Floats:
        """A link's own power never hurts it, so it would use its greatest."""
        return self._on_every_band(availability, self.emitted(actions))

    def _snr(self, users: Any, band: Any, power: Any) -> Floats:
        return np.asarray(self.useful[users] / self.noise[band] * power)

    def _megahertz_used(self, availability: Floats, users: Any, band: Any) -> Floats:
        return np.asarray(self.usable(availability, users, band) * self.megahertz[band])

    def _on_every_band(self, availability: Floats, emitted: Floats) -> Floats:
        burdens, bands = self.coupling @ emitted / self.noise, np.arange(self.bands)
        if not self.varies:
            return rounded(self.burdened(availability, self.everyone[:, None], bands, self.loudest[:, None], burdens))
        everyone_on = (np.full(self.users, band) for band in bands)
        means = [self._varying(availability, on, self.loudest, burdens[:, on[0]], emitted, None) for on in everyone_on]
        return rounded(np.column_stack(means))

    def _throughputs(self, availability: Floats, actions: Actions, rng: Rng | None) -> Floats:
        emitted, radios, total = self.emitted(actions), self.radios(actions), np.zeros(actions.band.shape)
        by_user = emitted.swapaxes(0, -2)
        heard = (self.coupling @ by_user.reshape(self.users, -1)).reshape(by_user.shape).swapaxes(0, -2)
        for index, (band, power) in enumerate(radios):
            burdens = heard[(*np.indices(band.shape, sparse=True), band)] / self.noise[band]
            for second, its_power in radios[:index] + radios[index + 1 :]:  # a user's two bands may overlap
                burdens = burdens + self.gains.own / self.noise[band] * its_power * self.overlap[band, second]
            if self.varies:
                draws = (rng, self.drawn_for(actions)[index]) if rng else None
                total += self._varying(availability, band, power, burdens, emitted, draws)
            else:
                total += self.burdened(availability, self.everyone, band, power, burdens)
        return rounded(np.minimum(total, self.demand))

    @cached_property
    def _fading_pairs(self) -> Ints:
        return np.flatnonzero(self.coupling.data * self.loudest[self.sources] >= STEADY * self.least_noise)

    def _varying(
        self,
        availability: Floats,
        band: Ints,
        power: Floats,
        burdens: Floats,
        emitted: Floats,
        draws: tuple[Rng, Ints] | None,
    ) -> Floats:
        """With one draw of any Rayleigh fading for each path, from a stream and for these users, or else the mean."""
        pairs = self._fading_pairs
        victims = self.victims[pairs]
        fading = self.coupling.data[pairs] / self.noise[band[victims]] * emitted[self.sources[pairs], band[victims]]
        victims, fading = victims[fading >= STEADY], fading[fading >= STEADY]
        steady = np.maximum(burdens - np.bincount(victims, fading, self.users), 0) * (1 - self.false_alarm)
        if draws:
            rng, users = draws
            power = power * draw_for(rng, "standard_exponential", users)
            fading = fading * draw_for(rng, "standard_exponential", users[victims])
            burdens = steady + np.bincount(victims, fading, self.users)
            if not self.false_alarm:
                return self.burdened(availability, self.everyone, band, power, burdens)
        snr = np.maximum(self._snr(self.everyone, band, power), 1e-30)
        scale: Floats = self._megahertz_used(availability, self.everyone, band) / np.log(2) * (power > 0)
        if self.fades and not draws:
            return scale * self._nats_over_fades(snr, scale, steady, burdens, victims, fading)
        return np.minimum(scale * self._nats_over_alarms(snr, steady, victims, fading), self.demand)

    def _nats_over_alarms(self, snr: Floats, steady: Floats, victims: Ints, levels: Floats) -> Floats:
        """The mean of ln(1 + S / (1 + I)), which is the integral over log s of (1 − e^(−sS)) e^(−s) E[e^(−sI)]."""
        high = HIGHEST_PEAK / (1 + steady)
        low = DEEPEST_FADE**0.5 / (1 + steady + snr + np.bincount(victims, levels, self.users))
        span = np.log(high / low)[:, None] / 2
        s = low[:, None] * np.exp(span * (NODES + 1))
        terms = -np.expm1(-s * snr[:, None]) * np.exp(-s * (1 + steady[:, None]))
        self._scale_by_rivals(terms, victims, np.exp(-s[victims] * levels[:, None]))
        return np.asarray(low * snr + (terms * span * WEIGHTS).sum(axis=1))

    def _scale_by_rivals(self, terms: Floats, victims: Ints, factors: Floats) -> None:
        """Each pair's factor holds in the slots in which its source has no false alarm."""
        firsts = np.flatnonzero(np.diff(victims, prepend=-1))
        terms[victims[firsts]] *= np.multiply.reduceat(self.false_alarm + (1 - self.false_alarm) * factors, firsts)

    def _nats_over_fades(
        self, snr: Floats, scale: Floats, steady: Floats, burdens: Floats, victims: Ints, fading: Floats
    ) -> Floats:
        # The mean of a rate is the integral of the chance to exceed it, which is e^(−θN/S) Π 1 / (1 + θI/S).
        # It is taken over log θ, on which that chance is equally smooth for every link.
        enough = np.expm1(np.minimum(self.demand / np.maximum(scale, 1e-30), 200))
        high = np.minimum(HIGHEST_PEAK * snr / (1 + steady), enough)
        low = np.minimum(DEEPEST_FADE**0.5 * snr / (1 + burdens), high)
        span = np.log(high / low)[:, None] / 2
        needed = low[:, None] * np.exp(span * (NODES + 1))
        risk = needed / snr[:, None]
        chance = np.exp(-risk * (1 + steady[:, None]))
        self._scale_by_rivals(chance, victims, 1 / (1 + risk[victims] * fading[:, None]))
        # Below `low` the chance falls in a straight line from 1.
        nats = np.log1p(low) - (1 + burdens) / snr * (low - np.log1p(low))
        return np.asarray(nats + (chance * needed / (1 + needed) * span * WEIGHTS).sum(axis=1))
