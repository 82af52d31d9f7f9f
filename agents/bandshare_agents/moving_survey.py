"""A site survey for levels that drift. A user's own levels are always fresh, and its neighbours' reports never are."""

from collections.abc import Mapping, Sequence
from math import inf

from bandshare_agents.rule import Observation, Rule
from bandshare_agents.site_survey import LinkReport, SiteSurvey

TRUST_IN_REPORTS = 0.5
"""The share that counts of what a user's choice seems to do to the others."""
WEIGHT_OF_LATEST = 0.5
"""Of the latest round in a band's worth. The rounds before it keep the user from chasing fades that are over."""


class MovingSurvey(SiteSurvey):
    def __init__(self, rule: Rule, memory: int) -> None:
        super().__init__(rule)
        self.renewal = memory // 2
        self.reported_in = -inf
        self.has_drifted = False
        self.place_of = {user: place for place, user in enumerate(rule.neighbours)}
        self.as_heard: dict[int, tuple[LinkReport, float]] = {}
        """Each neighbour's latest report, and how strongly this user heard that neighbour at the time."""
        self.mean_worths: list[float] = []

    def observe(self, seen: Observation) -> bool:
        """A report is new at most twice in a memory, since its levels would differ in every round."""
        for sender, report in self._hear(seen).items():
            self.as_heard[sender] = report, seen.neighbour_dbm[self.place_of[sender]]
        for sender, (report, then_dbm) in self.as_heard.items():
            self.reports[sender] = self._updated(report, seen.neighbour_dbm[self.place_of[sender]] - then_dbm)
        decibels = self._measure(seen)
        self.reports[self.user] = LinkReport.read(decibels)
        if decibels != self.decibels:
            self.has_drifted = bool(self.decibels)
        elif not self.is_real:
            return False
        if seen.round - self.reported_in < self.renewal:
            return False
        self.decibels = decibels
        self.reported_in = seen.round
        return True

    def worths(self, seen: Observation, band_of: Mapping[int, int | None], quality: Sequence[float]) -> list[float]:
        channel_of = self._channels(band_of)
        worths = self._own_worths(seen, channel_of, quality)
        for option, theirs in enumerate(self._add_others([0.0] * len(worths), channel_of, quality)):
            worths[option] += TRUST_IN_REPORTS * theirs
        if self.mean_worths:
            pairs = zip(self.mean_worths, worths, strict=True)
            worths = [mean + WEIGHT_OF_LATEST * (latest - mean) for mean, latest in pairs]
        self.mean_worths = worths
        return worths

    def _own_worths(self, seen: Observation, channel_of: Mapping[int, int], quality: Sequence[float]) -> list[float]:
        """Without carrier sense, the gain and the interference that it has just measured on each band say all."""
        if self.carrier_sense_dbm is not None or not hasattr(seen, "gain_db"):
            return super()._own_worths(seen, channel_of, quality)
        signal = self.reports[self.user].signal
        worths = []
        for band, level in enumerate(seen.interference_dbm):
            own = LinkReport(signal * 10 ** ((seen.gain_db[band] - seen.gain_db[seen.band]) / 10), {})
            interference = 10 ** ((level - self.noise) / 10) - 1
            worths.append(quality[band] * self._throughput(own, band, [(max(interference, 0.0), 0.0)]))
        return worths

    def _updated(self, report: LinkReport, change_db: float) -> LinkReport:
        """A neighbour who is now heard more strongly has come nearer, and so hears this user more strongly too."""
        if self.user not in report.others:
            return report
        factor = 10 ** (change_db / 10)
        rx, tx = report.others[self.user]
        return LinkReport(report.signal, report.others | {self.user: (factor * rx, factor * tx)})
