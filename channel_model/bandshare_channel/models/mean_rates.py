"""The mean of ln(1 + SINR) over Rayleigh fading, or over rivals who may keep quiet, as an integral for each link.

All powers are over the noise. `victims` rise, and each comes with the level of one rival at its receiver.
"""

from typing import NamedTuple

import numpy as np

from bandshare_channel.arrays import Floats, Ints, fold_by_owner
from bandshare_channel.world.propagation import HIGHEST_PEAK

DEEPEST_FADE = 1e-6
"""Rayleigh fading falls under this multiple of the mean power about once in a million times."""
NODES, WEIGHTS = np.polynomial.legendre.leggauss(40)


def nats_over_alarms(snr: Floats, steady: Floats, victims: Ints, levels: Floats, quiet: float) -> Floats:
    """The mean of ln(1 + S / (1 + I)), which is the integral over log s of (1 − e^(−sS)) e^(−s) E[e^(−sI)]."""
    high = HIGHEST_PEAK / (1 + steady)
    low = DEEPEST_FADE**0.5 / (1 + steady + snr + np.bincount(victims, levels, len(snr)))
    span = np.log(high / low)[:, None] / 2
    s = low[:, None] * np.exp(span * (NODES + 1))
    terms = -np.expm1(-s * snr[:, None]) * np.exp(-s * (1 + steady[:, None]))
    terms *= _over_rivals(len(snr), victims, np.exp(-s[victims] * levels[:, None]), quiet)
    return np.asarray(low * snr + (terms * span * WEIGHTS).sum(axis=1))


class FadingLinks(NamedTuple):
    snr: Floats
    steady: Floats
    """The interference that does not fade."""
    inr: Floats
    """All the interference."""
    victims: Ints
    levels: Floats
    quiet: float
    """The chance that a rival does not send."""

    def chance_to_exceed(self, needed: Floats) -> Floats:
        """[link, SINR], for the SINRs θ of each link or of all. It is e^(−θN/S) Π 1 / (1 + θI/S)."""
        risk = needed / self.snr[:, None]
        unharmed = 1 / (1 + risk[self.victims] * self.levels[:, None])
        return np.exp(-risk * (1 + self.steady[:, None])) * _over_rivals(len(risk), self.victims, unharmed, self.quiet)


def nats_over_fades(links: FadingLinks, most: Floats | float) -> Floats:
    """A round counts for at most `most` nats.

    The mean of a rate is the integral of the chance to exceed it. It is taken over log θ, on which that chance is
    equally smooth for every link.
    """
    snr, steady, inr, *_ = links
    high = np.minimum(HIGHEST_PEAK * snr / (1 + steady), np.expm1(np.minimum(most, 200)))
    low = np.minimum(DEEPEST_FADE**0.5 * snr / (1 + inr), high)
    span = np.log(high / low)[:, None] / 2
    needed = low[:, None] * np.exp(span * (NODES + 1))
    chance = links.chance_to_exceed(needed)
    # Below `low` the chance falls in a straight line from 1.
    nats = np.log1p(low) - (1 + inr) / snr * (low - np.log1p(low))
    return np.asarray(nats + (chance * needed / (1 + needed) * span * WEIGHTS).sum(axis=1))


def _over_rivals(links: int, victims: Ints, factors: Floats, quiet: float) -> Floats:
    """Each rival's factor holds in the slots in which it does not keep quiet."""
    return fold_by_owner(np.multiply, victims, quiet + (1 - quiet) * factors, links, 1)
