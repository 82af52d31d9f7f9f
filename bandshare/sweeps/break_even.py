"""The price of an air bit at which a silent contender catches up with one that talks.

Rules are told gross throughput, so a price changes nobody's bands, and one run answers for every price.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from bandshare.metrics.crossings import HIGH, LOW, MEAN, Lead
from bandshare.theory.judging.repeats import Repeats
from bandshare_channel.arrays import OFF_AIR, Floats, Ints
from bandshare_channel.block import Block
from bandshare_channel.medium.peer_links import charged_bits
from bandshare_experiment.experiment import Experiment

PRICES_SCANNED = 120
TIE = 1e-12
"""Of gross throughput. A lead this small is the rounding of sums."""


class AirtimeLedger:
    """Sums throughput by the bits that its user sent or was sent in that round, and by whether it switched."""

    def __init__(self, experiment: Experiment) -> None:
        self._world = experiment.world
        self._graph = experiment.graph
        self._talks = experiment.roster.talks
        self._last_band: Ints = np.full(experiment.users, OFF_AIR, np.int16)
        self._throughput: defaultdict[tuple[int, int], float] = defaultdict(float)
        self._rounds = 0

    def add(self, block: Block) -> None:
        previous = np.concatenate((self._last_band[None], block.band[:-1]))
        self._last_band = block.band[-1].copy()
        self._rounds = block.end
        cases = ((previous != block.band) & (previous != OFF_AIR)).astype(np.intp)
        bits = np.zeros(1, np.int64)
        if block.air_bits is not None:
            if block.charged_bits is None:
                alike = Repeats.anywhere(block.air_bits)
                charged = [charged_bits(self._graph, self._talks, sent) for sent in block.air_bits[alike.firsts]]
            else:
                alike = Repeats.anywhere(block.charged_bits)
                charged = block.charged_bits[alike.firsts]
            bits, places = np.unique(np.array(charged, np.int64), return_inverse=True)
            cases += (2 * places)[alike.places]
        totals = np.bincount(cases.ravel(), block.throughput.ravel())
        for case in np.flatnonzero(totals).tolist():
            self._throughput[int(bits[case // 2]), case % 2] += float(totals[case])

    def terms(self) -> list[tuple[float, float]]:
        """Pairs (a, b), such that the run's net throughput at price p is the sum of max(0, a − bp)."""
        slots = self._world.spectrum.slots
        terms = []
        for (bits, switched), total in self._throughput.items():
            mean = total / self._rounds
            terms.append((mean * (1 - switched * self._world.prices.switch / slots), mean * bits / slots))
        return [term for term in terms if term[0] > 0]


class NetThroughput:
    """Each run's net throughput at any price, from the terms of its airtime ledger."""

    def __init__(self, batches: Iterable[list[dict[str, Any]]]) -> None:
        terms = []
        counts = []
        for rows in batches:
            terms.append(np.array([term for row in rows for term in row["airtime"]]).reshape(-1, 2))
            counts += [len(row["airtime"]) for row in rows]
        self._gross, self._slope = np.concatenate(terms).T
        self._runs = len(counts)
        self._run = np.repeat(np.arange(len(counts)), counts)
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
    last = max(talker.last_price, silent.last_price)
    prices = np.append(0, last * np.geomspace(1e-9, 1, PRICES_SCANNED))
    lead = Lead(prices, lambda price: talker.at(price) - silent.at(price) - tie)
    scan = lead.on_grid

    def crossing(part: int, index: int) -> float | None:
        if index == len(prices):
            return None
        return lead.zero(part, index) if index else 0.0

    def first_without(ahead: Floats) -> int:
        return int(np.append(ahead > 0, False).argmin())

    may_lead = np.flatnonzero(~(scan.high <= 0))
    return {
        "price": crossing(MEAN, first_without(scan.mean)),
        "low": crossing(LOW, first_without(scan.low)),
        "high": crossing(HIGH, int(may_lead[-1]) + 1 if len(may_lead) else 0),
    }
