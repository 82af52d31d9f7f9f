"""What a link's SINR is worth, in nats a second and hertz.

Source of the bit errors of O-QPSK: IEEE Std 802.15.4-2006, annex E.4.1.8.
"""

import math
from functools import cached_property

import numpy as np

from bandshare_channel.arrays import Floats
from bandshare_channel.models.mean_rates import FadingLinks, nats_over_fades
from bandshare_channel.world.propagation import from_db, rounded

O_QPSK_MEGAHERTZ = 2.0
O_QPSK_MBPS = 0.25
FRAME_BITS = 8 * 127
"""Of 802.15.4's longest frame."""


class Shannon:
    def __init__(self, most_sinr: float = np.inf) -> None:
        self.most_sinr = most_sinr
        self.is_plain = math.isinf(most_sinr)
        """Whether it is ln(1 + SINR) throughout."""

    def nats(self, sinr: Floats) -> Floats:
        return np.log1p(sinr if self.is_plain else np.minimum(sinr, self.most_sinr))

    def mean_over_fades(self, links: FadingLinks, most: Floats | float) -> Floats:
        """A round counts for at most `most` nats."""
        return nats_over_fades(links, np.minimum(most, np.log1p(self.most_sinr)))


class OQpsk:
    """The radio's one rate, times the share of its frames that arrive. Interference counts as noise."""

    is_plain = False

    def nats(self, sinr: Floats) -> Floats:
        return np.interp(sinr, *self._curve)

    def mean_over_fades(self, links: FadingLinks, most: Floats | float) -> Floats:
        sinrs, nats = self._curve
        rises = np.diff(np.minimum(nats, np.reshape(most, (-1, 1))))
        return np.asarray((rises * links.chance_to_exceed((sinrs[:-1] + sinrs[1:]) / 2)).sum(axis=1))

    @cached_property
    def _curve(self) -> tuple[Floats, Floats]:
        """Outside these SINRs, all frames or none arrive, to six digits."""
        sinrs = from_db(np.linspace(-5, 4, 91))
        terms = [(-1) ** k * math.comb(16, k) * np.exp(20 * sinrs * (1 / k - 1)) for k in range(2, 17)]
        arrive = rounded((1 - np.sum(terms, axis=0) / 30) ** FRAME_BITS).round(6)
        return sinrs, arrive * O_QPSK_MBPS / O_QPSK_MEGAHERTZ * math.log(2)


O_QPSK = OQpsk()
