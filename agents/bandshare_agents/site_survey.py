"""Who disturbs whom near one radio, from the signal strengths that it measures and that its neighbours announce."""

from collections.abc import Mapping, Sequence
from math import log2
from typing import NamedTuple

from bandshare_agents.rule import Observation, Rule
from bandshare_agents.survey_channels import channels_of
from bandshare_agents.wide_channels import may_bond, physics_of, usual_value
from bandshare_protocol.arithmetic import sum_in_order
from bandshare_protocol.wire.controls import CARRIER_SENSE, WIDTH
from bandshare_protocol.world.bonding import NARROWEST_MHZ, WIDTHS_MHZ
from bandshare_protocol.world.settings import REAL

STRONGEST = 10
"""The neighbours that a report names. With three numbers for each, it fills an announcement."""
MARK = 0.5
"""Added to each neighbour's number in a report. Other rules announce as many values, and this costs no bit or byte."""
WIDTH_MARK = 0.25
"""Added to a width over 20 MHz, which ends each of a user's announcements. No level of a report has this fraction."""
WIFI_MBPS, TOP_RATE_SINR = 30.0, 56.0
"""What a lone link gets at 802.11a's top rate, and the SINR that this rate needs, as a ratio."""
AX_MBPS, AX_TOP_SINR = 135.0, 3300.0
"""The same for 802.11ax, on 20 MHz."""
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
    """It numbers channels as `survey_channels` does."""

    def __init__(self, rule: Rule) -> None:
        self.user = rule.user
        self.neighbours = rule.neighbours
        self.bands = rule.bands
        self.edges = rule.band_edges or []
        self.parameters = physics_of(rule)
        self.is_real = rule.payoff.model == REAL
        """On real radios there are networks that are none of its neighbours, and neighbours that were away."""
        self.carrier_sense_dbm = _usual_threshold(rule)
        self.aggregates = self.parameters.get("standard") == "802.11ax"
        self.parts, self.overlap, self.sensed = channels_of(rule, self.carrier_sense_dbm)
        widths = sorted(rule.controls[WIDTH]) if may_bond(rule) else [NARROWEST_MHZ]
        self.choices = [(band, width) for width in widths for band in range(rule.bands)]
        """The band and the width of each channel that this user may take."""
        self.options = [self._channel(band, width) for band, width in self.choices]
        self.width_of: dict[int, float] = {}
        self.carrier_sense = self.sensitivity = self.noise = float("inf")
        self.reports: dict[int, LinkReport] = {}
        self.decibels: tuple[float, ...] = ()
        """This user's own report, as it is announced."""

    def observe(self, seen: Observation) -> bool:
        """Takes in a round, and says whether this user's own report is new."""
        self.reports.update(self._hear(seen))
        decibels = self._measure(seen)
        if is_new := decibels != self.decibels:
            self.decibels = decibels
            self.reports[self.user] = LinkReport.read(decibels)
        return is_new

    def worths(self, seen: Observation, band_of: Mapping[int, int | None], quality: Sequence[float]) -> list[float]:
        """For each of `choices`, what this user and those who name it would get together."""
        channel_of = self._channels(band_of)
        return self._add_others(self._own_worths(seen, channel_of, quality), channel_of, quality)

    def alone(self) -> float:
        """On the first band, at the width that suits it best."""
        return max(self._throughput(self.reports[self.user], channel, []) for channel in self.options[:: self.bands])

    def _channel(self, band: int, width: float) -> int:
        return band + self.bands * WIDTHS_MHZ.index(width)

    def _channels(self, band_of: Mapping[int, int | None]) -> dict[int, int]:
        """Of the neighbours whose bands are known."""
        return {
            user: self._channel(band, self.width_of.get(user, NARROWEST_MHZ))
            for user, band in band_of.items()
            if band is not None
        }

    def _hear(self, seen: Observation) -> dict[int, LinkReport]:
        """Notes the neighbours' widths, and returns their new reports."""
        reports = {}
        for said in seen.heard:
            values = said.values
            self.width_of[said.sender] = NARROWEST_MHZ
            if len(self.parts) > self.bands and values and values[-1] - WIDTH_MARK in WIDTHS_MHZ:
                self.width_of[said.sender] = values[-1] - WIDTH_MARK
                values = values[:-1]
            if len(values) % 3 == 1 and len(values) > 1 and values[1] % 1 == MARK:
                reports[said.sender] = LinkReport.read(values)
        return reports

    def _measure(self, seen: Observation) -> tuple[float, ...]:
        """This user's report on the round."""
        if not self.decibels:
            self.noise = min(USUAL_NOISE_DBM, *seen.interference_dbm)  # no band may be quiet enough to show it
            self.carrier_sense = 10 ** (((self.carrier_sense_dbm or 0) - self.noise) / 10)
            if self.aggregates:
                self.sensitivity = 10 ** ((self.parameters.get("sensitivity_dbm", self.noise) - self.noise) / 10)
        heard = zip(self.neighbours, seen.neighbour_rx_dbm, seen.neighbour_dbm, strict=True)
        strongest = sorted(heard, key=lambda levels: -max(levels[1:]))[:STRONGEST]
        decibels = [round(seen.signal_dbm - self.noise, 1)]
        for user, rx, tx in strongest:
            decibels += [user + MARK, round(rx - self.noise, 1), round(tx - self.noise, 1)]
        return tuple(decibels)

    def _own_worths(self, seen: Observation, channel_of: Mapping[int, int], quality: Sequence[float]) -> list[float]:
        own = self.reports[self.user]
        return [
            quality[channel % self.bands]
            * self._throughput(own, channel, self._rivals(own, channel, channel_of) + strangers)
            for channel, strangers in zip(self.options, self._strangers(seen, channel_of), strict=True)
        ]

    def _add_others(self, worths: list[float], channel_of: Mapping[int, int], quality: Sequence[float]) -> list[float]:
        for user, report in self.reports.items():
            if self.user in report.others and (theirs := channel_of.get(user)) is not None:
                rivals = self._rivals(report, theirs, channel_of)
                rx, tx = report.others[self.user]
                felt = [(self.overlap[theirs][own] * rx, self.sensed[theirs][own] * tx) for own in self.options]
                left = {levels: self._throughput(report, theirs, [*rivals, levels]) for levels in set(felt)}
                for option, levels in enumerate(felt):
                    worths[option] += quality[theirs % self.bands] * left[levels]
        return worths

    def _strangers(self, seen: Observation, channel_of: Mapping[int, int]) -> list[list[tuple[float, float]]]:
        """On each option, those who never announce as one rival: the interference that the others do not explain."""
        unexplained = [10 ** ((level - self.noise) / 10) - 1 for level in seen.interference_dbm]
        at_receiver = at_transmitter = 0.0
        for user, rx_dbm, tx_dbm in zip(self.neighbours, seen.neighbour_rx_dbm, seen.neighbour_dbm, strict=True):
            rx = 10 ** ((rx_dbm - self.noise) / 10)
            if (theirs := channel_of.get(user)) is None:
                at_receiver = at_receiver + rx
                at_transmitter = at_transmitter + 10 ** ((tx_dbm - self.noise) / 10)
            else:
                for band in range(self.bands):
                    unexplained[band] -= LEVEL_ERROR * self.overlap[band][theirs] * rx
        if self.is_real:
            at_receiver = at_transmitter = 1.0
        if not at_receiver:
            return [[] for _ in self.options]
        unexplained = [max(level, 0.0) for level in unexplained]
        sensed = [level - self._unsensed(band, unexplained) for band, level in enumerate(unexplained)]
        strangers = []
        for own in self.options:
            rx, heard = (sum_in_order([each[band] for band in self.parts[own]]) for each in (unexplained, sensed))
            strangers.append([(rx, heard * at_transmitter / at_receiver)] if rx > 0 else [])
        return strangers

    def _unsensed(self, band: int, levels: Sequence[float]) -> float:
        """What leaks into a band from the others' levels, and counts for less in carrier sense."""
        shares = zip(self.overlap[band], self.sensed[band], levels, strict=False)
        return LEVEL_ERROR * sum_in_order([(arrives - sensed) * level for arrives, sensed, level in shares])

    def _rivals(self, report: LinkReport, channel: int, channel_of: Mapping[int, int]) -> list[tuple[float, float]]:
        return [
            (share * rx, self.sensed[channel][theirs] * tx)
            for user, (rx, tx) in report.others.items()
            if (theirs := channel_of.get(user)) is not None and (share := self.overlap[channel][theirs])
        ]

    def _throughput(self, report: LinkReport, channel: int, rivals: list[tuple[float, float]]) -> float:
        """The user's own rough estimate, since a rule may not ask the model. It needs only to rank the channels."""
        if self.carrier_sense_dbm is None:
            interference = 1.0
            for rx, _ in rivals:
                interference += rx
            return (self.edges[channel][1] - self.edges[channel][0]) / 1e6 * log2(1 + report.signal / interference)
        if self.aggregates:
            return self._at_a_rate_by_sinr(report.signal, len(self.parts[channel]), rivals)
        return self._at_a_rate_by_snr(report.signal, rivals)

    def _at_a_rate_by_sinr(self, signal: float, parts: int, rivals: list[tuple[float, float]]) -> float:
        """802.11ax, on so many bands. A hidden rival lowers the rate, and one that is heard takes turns."""
        if signal < parts * self.sensitivity:
            return 0.0
        interference = float(parts)
        turns = 1
        for rx, tx in rivals:
            if tx >= self.carrier_sense:
                turns += 1
            else:
                interference += rx
        return parts * AX_MBPS * log2(1 + min(signal / interference, AX_TOP_SINR)) / log2(1 + AX_TOP_SINR) / turns

    def _at_a_rate_by_snr(self, signal: float, rivals: list[tuple[float, float]]) -> float:
        """802.11a. A hidden rival breaks frames."""
        needed = min(signal / 1.5, TOP_RATE_SINR)
        tolerated = signal / needed - 1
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


def _usual_threshold(rule: Rule) -> float | None:
    """Of carrier sense, if the model has it. The neighbours are taken to have the same."""
    default: float | None = physics_of(rule).get(CARRIER_SENSE)
    return None if default is None else usual_value(rule, CARRIER_SENSE, default)
