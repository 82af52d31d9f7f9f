"""The price of an air bit at which a silent contender catches up with one that talks."""

from collections.abc import Iterable

import numpy as np
from scipy.optimize import brentq

from bandshare.sweeps.measuring import Row
from bandshare.sweeps.statistics import Estimate, Moments
from bandshare_channel.arrays import Floats

PRICES_SCANNED = 120
TIE = 1e-12
"""Of gross throughput. A lead this small is the rounding of sums."""


class NetThroughput:
    """Each run's net throughput at any price, from the terms of its airtime ledger."""

    def __init__(self, batches: Iterable[list[Row]]) -> None:
        terms, counts = [], []
        for rows in batches:
            terms.append(np.array([term for row in rows for term in row["airtime"]]).reshape(-1, 2))
            counts += [len(row["airtime"]) for row in rows]
        self._gross, self._slope = np.concatenate(terms).T
        self._runs, self._run = len(counts), np.repeat(np.arange(len(counts)), counts)
        charged = self._slope > 0
        self.last_price = float((self._gross[charged] / self._slope[charged]).max(initial=0))
        """Past this, every round with an announcement in it is lost, and nothing more can be."""

    def at(self, price: float) -> Floats:
        return np.bincount(self._run, np.maximum(0, self._gross - self._slope * price), self._runs).astype(np.float64)


def break_even(talker: NetThroughput, silent: NetThroughput) -> dict[str, float | None]:
    """The lowest price at which the talker's mean lead is gone, and its interval. None stands for no price at all.

    The interval spans the prices at which the paired interval of the lead holds zero, as in Fieller's method for
    a ratio. With one run there is none, and it reaches from 0 to no price.
    """
    tie = TIE * float(talker.at(0).mean())

    def lead(price: float) -> Estimate:
        return Moments.of(talker.at(price) - silent.at(price) - tie).of_mean()

    last = max(talker.last_price, silent.last_price)
    prices = np.append(0, last * np.geomspace(1e-9, 1, PRICES_SCANNED))
    scan = Estimate(*np.array([lead(price) for price in prices]).T)

    def crossing(end: int, index: int) -> float | None:
        """Between `prices[index]` and the one before."""
        if index in (0, len(prices)):
            return None if index else 0.0
        root = brentq(lambda price: lead(price)[end], prices[index - 1], prices[index], xtol=last * 1e-18)
        return float(f"{root:.9g}")

    def first_without(ahead: Floats) -> int:
        return int(np.append(ahead > 0, False).argmin())

    may_lead = np.flatnonzero(~(scan.high <= 0))
    return {
        "price": crossing(0, first_without(scan.mean)),
        "low": crossing(1, first_without(scan.low)),
        "high": crossing(2, int(may_lead[-1]) + 1 if len(may_lead) else 0),
    }
