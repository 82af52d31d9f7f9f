"""What a Wi-Fi radio on each span senses, which rate it picks, and how many of its packets arrive."""

from typing import Any

import numpy as np

from bandshare_channel.arrays import Bools, Floats, Ints
from bandshare_channel.models.wifi.standards import BACK_OFF, PACKET_BITS, Standard
from bandshare_channel.world.propagation import from_db
from bandshare_channel.world.tuning import Tuning

SECONDARY_THRESHOLD = float(from_db(-72))
"""The standard's, for carrier sense on the secondary channels."""
TIGHTEST = 0.3
"""The least interference that a rate is taken to tolerate, over the noise."""
FAINTEST = 0.1
"""A signal is ignored under this share of the level at which it would be heard, or would cost packets."""
NO_POWER = 1e-30


class Phy:
    """Powers are in milliwatts. The arguments of each method broadcast."""

    def __init__(
        self, standard: Standard, tuning: Tuning, noise: Floats, sensitivity: float, other_channel: float, fades: bool
    ) -> None:
        """`noise` is for each band. `other_channel` is the least threshold for a sender on another channel."""
        self.standard = standard
        self.tuning = tuning
        self.fades = fades
        megahertz = np.diff(tuning.edges).ravel() / 1e6
        parts = np.round(megahertz / megahertz[tuning.narrowed[0]])
        self.noise = noise[tuning.nearest_band] * parts
        self.sensitivity = sensitivity * parts
        self.least_signal = sensitivity
        self.times, packets = np.array([standard.frames(each) for each in megahertz]).swapaxes(0, 1)
        """[span, rate], like `bits` and `speeds`."""
        self.bits = packets * PACKET_BITS
        self.speeds = self.bits / (self.times + BACK_OFF)
        self._steepness = np.log(99) / np.log(standard.chosen_from / standard.half_lost_at)

        # [part, span, other]. The parts of a span are its primary channel, and what each doubling adds.
        self._shares = np.diff(tuning.overlap[tuning.narrowed], axis=0, prepend=0)
        is_on_the_part = np.diff(tuning.square_overlap[tuning.narrowed], axis=0, prepend=0) > 0
        self._covers: Bools = tuning.square_overlap.T[tuning.narrowed[0]] > 1 - 1e-9
        is_on_the_part[0] = self._covers
        self._least_thresholds = np.where(is_on_the_part, 0, other_channel)
        self._least_thresholds[1:] = np.maximum(self._least_thresholds[1:], SECONDARY_THRESHOLD)

    def loudness(self, level: Floats, span: Any, their_span: Any, threshold: Any) -> Floats:
        """A sender's level over the threshold, on the primary channel. It is at least 1 if any part is busy."""
        loudness, *secondary = (
            level * share[span, their_span] / np.maximum(least[span, their_span], threshold)
            for share, least in zip(self._shares, self._least_thresholds, strict=True)
        )
        for on_a_part in secondary:
            loudness = np.maximum(loudness, on_a_part >= 1)
        return np.asarray(loudness)

    def locks_on(self, level: Floats, span: Any, their_span: Any, threshold: Any) -> Bools:
        """Whether a station starts to receive another's frame, which takes a preamble on its primary channel.

        Like its access point, it ignores other networks' frames under the carrier-sense threshold.
        """
        preamble = level * (self._shares[0] * self._covers)[span, their_span]
        return np.asarray(preamble >= np.maximum(self.least_signal, threshold))

    def rate(self, signal: Floats, span: Any, interference: Any = 0.0) -> Ints:
        """Under fading it is the rate that carries the most on average."""
        if not self.fades:
            sinr: Floats = signal / (self.noise[span] + interference)
            return self.standard.chosen_from[1:].searchsorted(sinr, "right")
        signal, span, interference = (np.asarray(each)[..., None] for each in (signal, span, interference))
        rates = np.arange(self.speeds.shape[1])
        return np.asarray((self.arrives(signal, span, rates, interference) * self.speeds[span, rates]).argmax(axis=-1))

    def arrives(self, signal: Floats, span: Any, rate: Ints, interference: Any = 0.0) -> Floats:
        """The chance that a packet does."""
        needed = self.standard.half_lost_at[rate] / np.maximum(signal, NO_POWER)
        if self.fades:  # under Rayleigh fading, noise and interference break a packet independently
            least = np.maximum(needed * self.noise[span], self.sensitivity[span] / np.maximum(signal, NO_POWER))
            return np.asarray(np.exp(-least) / (1 + needed * interference))
        shortfall = np.minimum(needed * (self.noise[span] + interference), 1e3)
        return np.asarray((signal >= self.sensitivity[span]) / (1 + shortfall ** self._steepness[rate]))

    def tolerated(self, signal: Floats, span: Any) -> Floats:
        """The interference that lowers the rate or, where the rate goes by the SNR, breaks half of the packets."""
        standard = self.standard
        least_sinr = standard.chosen_from if standard.aggregates else standard.half_lost_at
        noise = self.noise[span]
        return np.asarray(np.maximum(signal / least_sinr[self.rate(signal, span)] - noise, TIGHTEST * noise))
