"""Who disturbs whom near one radio, from the signal strengths that it measures and that its neighbours announce."""

from collections.abc import Iterator, Mapping, Sequence
from math import log2
from typing import NamedTuple

from bandshare_agents.neighbourhood import overlaps
from bandshare_agents.rule import Observation, Rule

STRONGEST = 10
"""The neighbours that a report names. With three numbers for each, it fills an announcement."""
MARK = 0.5
"""Added to each neighbour's number in a report. Other rules announce as many values, and this costs no bit or byte."""
WIFI_MBPS, TOP_RATE_SINR = 30.0, 56.0
"""What a lone link gets at Wi-Fi's top rate, and the SINR that this rate needs, as a ratio."""
USUAL_NOISE_DBM = -94.0
LEVEL_ERROR = 1.003
"""Levels are rounded to 0.01 dB, so a loud neighbour may explain this much more than it seems to."""
LOST_TO_HIDDEN = 8.0
"""The airtime that is lost to a hidden rival that breaks frames. One that takes turns costs 1."""
LOST_TO_DISTRACTION = 0.6
"""The same for one that only the receiver hears."""


class LinkReport(NamedTuple):
    """One link's signal, and each strong neighbour's at its receiver and at its transmitter. All are over the noise."""

    signal: float
    others: dict[int, tuple[float, float]]

    @classmethod
    def read(cls, decibels: Sequence[float]) -> "LinkReport":
        signal, *rest = (min(level, 300) for level in decibels)
        triples = zip(decibels[1::3], rest[1::3], rest[2::3], strict=True)
        return cls(10 ** (signal / 10), {int(user): (10 ** (rx / 10), 10 ** (tx / 10)) for user, rx, tx in triples})


class SiteSurvey:
    def __init__(self, rule: Rule) -> None:
        self.user = rule.user
        self.neighbours = rule.neighbours
        self.edges = rule.band_edges or []
        self.overlap = overlaps(rule.band_edges, rule.bands)
        self.carrier_sense_dbm: float | None = rule.payoff.parameters.get("carrier_sense_dbm")
        self.carrier_sense = self.noise = float("inf")
        self.reports: dict[int, LinkReport] = {}
        self.decibels: tuple[float, ...] = ()
        """This user's own report, as it is announced."""

    def observe(self, seen: Observation) -> bool:
        """Takes in a round, and says whether this user's own report is new."""
        self.reports.update(self._reports_in(seen))
        decibels = self._measure(seen)
        if is_new := decibels != self.decibels:
            self.decibels = decibels
            self.reports[self.user] = LinkReport.read(decibels)
        return is_new

    def worths(self, seen: Observation, band_of: Mapping[int, int | None], quality: Sequence[float]) -> list[float]:
        """For each band that this user might take, what it and those who name it would get together."""
        return self._add_others(self._own_worths(seen, band_of, quality), band_of, quality)

    def alone(self) -> float:
        return self._throughput(self.reports[self.user], 0, [])

    def _reports_in(self, seen: Observation) -> Iterator[tuple[int, LinkReport]]:
        for said in seen.heard:
            if len(said.values) % 3 == 1 and len(said.values) > 1 and said.values[1] % 1 == MARK:
                yield said.sender, LinkReport.read(said.values)

    def _measure(self, seen: Observation) -> tuple[float, ...]:
        """This user's report on the round."""
        if not self.decibels:
            self.noise = min(USUAL_NOISE_DBM, *seen.interference_dbm)  # no band may be quiet enough to show it
            self.carrier_sense = 10 ** (((self.carrier_sense_dbm or 0) - self.noise) / 10)
        heard = zip(self.neighbours, seen.neighbour_rx_dbm, seen.neighbour_dbm, strict=True)
        strongest = sorted(heard, key=lambda levels: -max(levels[1:]))[:STRONGEST]
        decibels = [round(seen.signal_dbm - self.noise, 1)]
        for user, rx, tx in strongest:
            decibels += [user + MARK, round(rx - self.noise, 1), round(tx - self.noise, 1)]
        return tuple(decibels)

    def _own_worths(
        self, seen: Observation, band_of: Mapping[int, int | None], quality: Sequence[float]
    ) -> list[float]:
        own = self.reports[self.user]
        return [
            quality[band] * self._throughput(own, band, self._rivals(own, band, band_of) + strangers)
            for band, strangers in enumerate(self._strangers(seen, band_of))
        ]

    def _add_others(
        self, worths: list[float], band_of: Mapping[int, int | None], quality: Sequence[float]
    ) -> list[float]:
        for user, report in self.reports.items():
            if self.user in report.others and (theirs := band_of.get(user)) is not None:
                rivals = self._rivals(report, theirs, band_of)
                rx, tx = report.others[self.user]
                by_share = {
                    share: self._throughput(report, theirs, [*rivals, (share * rx, share * tx)])
                    for share in dict.fromkeys(self.overlap[theirs])
                }
                for band, share in enumerate(self.overlap[theirs]):
                    worths[band] += quality[theirs] * by_share[share]
        return worths

    def _strangers(self, seen: Observation, band_of: Mapping[int, int | None]) -> list[list[tuple[float, float]]]:
        """On each band, those who never announce as one rival: the interference that the others do not explain."""
        unexplained = [10 ** ((level - self.noise) / 10) - 1 for level in seen.interference_dbm]
        at_receiver = at_transmitter = 0.0
        for user, rx_dbm, tx_dbm in zip(self.neighbours, seen.neighbour_rx_dbm, seen.neighbour_dbm, strict=True):
            rx = 10 ** ((rx_dbm - self.noise) / 10)
            if (theirs := band_of.get(user)) is None:
                at_receiver = at_receiver + rx
                at_transmitter = at_transmitter + 10 ** ((tx_dbm - self.noise) / 10)
            else:
                for band, shares in enumerate(self.overlap):
                    unexplained[band] -= LEVEL_ERROR * shares[theirs] * rx
        return [[(rx, rx * at_transmitter / at_receiver)] if at_receiver and rx > 0 else [] for rx in unexplained]

    def _rivals(self, report: LinkReport, band: int, band_of: Mapping[int, int | None]) -> list[tuple[float, float]]:
        return [
            (share * rx, share * tx)
            for user, (rx, tx) in report.others.items()
            if (theirs := band_of.get(user)) is not None and (share := self.overlap[band][theirs])
        ]

    def _throughput(self, report: LinkReport, band: int, rivals: list[tuple[float, float]]) -> float:
        """The user's own rough estimate, since a rule may not ask the model. It needs only to rank the bands."""
        if self.carrier_sense_dbm is None:
            interference = 1.0
            for rx, _ in rivals:
                interference += rx
            return (self.edges[band][1] - self.edges[band][0]) / 1e6 * log2(1 + report.signal / interference)
        needed = min(report.signal / 1.5, TOP_RATE_SINR)
        tolerated = report.signal / needed - 1
        lost_airtime = 0.0
        for rx, tx in rivals:
            strain = rx / tolerated
            if tx >= self.carrier_sense:
                lost_airtime += 1
            elif strain > 1:
                lost_airtime += LOST_TO_HIDDEN
            else:
                lost_airtime += LOST_TO_DISTRACTION * (rx >= self.carrier_sense) + strain * strain
        return WIFI_MBPS * log2(1 + needed) / log2(1 + TOP_RATE_SINR) / (1 + lost_airtime)
