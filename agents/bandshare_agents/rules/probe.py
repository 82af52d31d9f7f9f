"""Probe: a rule that sends nothing, and sees only its own throughput."""

from itertools import pairwise
from statistics import median

from pydantic import Field

from bandshare_agents.rule import Observation, Rule

MEMORY = 16
RUN = 3


class Probe(Rule):
    """Keeps a home band, and tries others in proportion to the last change in its throughput. Sends nothing."""

    class Parameters(Rule.Parameters):
        eagerness: float = Field(0.25, ge=0, le=1, description="The chance to probe just after a total change.")
        fade: float = Field(10.0, gt=0, description="Rounds, for each other band, over which that chance fades.")
        trial: int = Field(4, ge=1, le=MEMORY, description="Rounds for which a band must pay more to become home.")

    parameters: Parameters

    def start(self) -> int:
        self.home = self.rng.randrange(self.bands)
        self.at_home: list[float] = []
        self.away: list[float] = []
        self.level, self.change, self.age = 0.0, 1.0, 0
        return self.home

    def choose(self, seen: Observation) -> int:
        if self.bands == 1:
            return 0
        self.age += 1
        if seen.band != self.home:
            self.away.append(seen.throughput)
            if median(self.away) <= self.level:
                self.away = []
                return self.home
            if len(self.away) == self.parameters.trial:
                self.home, self.at_home, self.level, self.away = seen.band, self.away, median(self.away), []
            return seen.band
        self._watch(seen.throughput)
        fading = (1 + self.age / (self.parameters.fade * (self.bands - 1))) ** -3
        if self.rng.random() < self.parameters.eagerness * self.change * fading:
            return (self.home + self.rng.randrange(1, self.bands)) % self.bands
        return self.home

    def _watch(self, throughput: float) -> None:
        self.at_home = [*self.at_home[1 - MEMORY :], throughput]
        if len(self.at_home) > 2 * RUN and throughput != self.level:
            noise = median(abs(a - b) for a, b in pairwise(self.at_home))
            latest = self.at_home[-RUN:]
            if min(latest) > self.level + 2 * noise or max(latest) < self.level - 2 * noise:
                level = median(latest)
                self.change, self.age = abs(level - self.level) / max(level, self.level), 0
                self.at_home = latest
        self.level = median(self.at_home)
