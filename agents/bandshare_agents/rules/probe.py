"""Probe: a rule that sends nothing, and sees only its own throughput.

When a band's throughput changes by a fraction δ, about that fraction of its users should move. So each of them
probes with a chance in proportion to δ. One user who comes or goes makes δ about 1/n, and the band then sends out
the same few probes however large its crowd n is, although no user knows n.

Source: this project.
"""

from collections import deque
from collections.abc import Collection
from itertools import pairwise
from math import inf, sqrt
from statistics import fmean, median
from typing import Annotated

from pydantic import Field

from bandshare_agents.forgetting import Forgetful, discount, retention
from bandshare_agents.rule import Observation
from bandshare_agents.tuning import Tuned

LEVEL_ROUNDS = 20  # rounds at home that make up its level
LASTING = 3  # rounds that tell a change from another user's probe
NOISE_MARGIN = 1.5  # a change is larger than this many mean steps from round to round
FIRST_SURPRISE = 0.4
LEAST_ALERTNESS = 0.04  # probing never quite ends, since another band can get better unseen
HOPE = 0.2  # a band that is long forgotten may pay this share more than the best of late
RECHECK = 0.2  # the chance in a round to probe a band that may now pay more than home
LEVELS_IN_A_MEMORY = 30  # with a memory, home's level goes by this part of it, so that it follows a drift


def typical(throughputs: Collection[float]) -> float:
    """The median ignores other users' probes and keeps ties exact, but misleads when some rounds pay nothing."""
    return fmean(throughputs) if 0 in throughputs else median(throughputs)


def relative_change(old: float, new: float) -> float:
    return abs(new - old) / max(abs(old), abs(new))


class Home:
    """A band, and what it has paid since it last changed."""

    level: float

    def __init__(self, band: int, throughputs: list[float], span: int = LEVEL_ROUNDS) -> None:
        self.band = band
        self.span = span
        self._start_from(throughputs)

    def record(self, throughput: float) -> float:
        """Return the relative size of a lasting change that this round confirms, or 0."""
        self.throughputs.append(throughput)
        old = self.level
        if throughput == old:
            return 0.0
        latest = list(self.throughputs)[-LASTING:]
        gap = max(min(latest) - old, old - max(latest))
        if gap > 0 and gap > NOISE_MARGIN * fmean([abs(b - a) for a, b in pairwise(self.throughputs)]):
            self._start_from(latest)
            return relative_change(old, self.level)
        self.level = typical(self.throughputs if self.span == LEVEL_ROUNDS else list(self.throughputs)[-self.span :])
        return 0.0

    def _start_from(self, throughputs: list[float]) -> None:
        self.throughputs = deque(throughputs, LEVEL_ROUNDS)
        self.level = typical(throughputs)


class Recollection:
    """What each band paid when it was last tried. As that fades, the band is hoped to pay more than any has lately."""

    def __init__(self, bands: int, memory: int) -> None:
        self.retained = retention(memory)
        self.paid = [0.0] * bands
        self.trust = [0.0] * bands
        self.best = -inf

    def record(self, band: int, throughput: float) -> None:
        discount(self.trust, self.retained)
        self.paid[band] = throughput
        self.trust[band] = 1.0
        self.best = max(throughput, self.retained * self.best)

    def most_promising(self, home: Home) -> int:
        """Home's band, unless another may now pay more."""
        hoped = self.best + HOPE * abs(self.best)
        prospects = [hoped + trust * (paid - hoped) for paid, trust in zip(self.paid, self.trust, strict=True)]
        prospects[home.band] = home.level
        most = max(prospects)
        return prospects.index(most) if most > home.level else home.band


class Probe(Forgetful):
    """Keeps a home band, and tries others the more often the more its throughput has changed. Sends nothing."""

    class Parameters(Forgetful.Parameters):
        reaction: Annotated[float, Tuned(0.05, 1)] = Field(
            0.5, ge=0, le=1, description="The chance to probe, for each unit of relative change."
        )
        curiosity: Annotated[float, Tuned(0.03, 1, log=True)] = Field(
            0.25,
            ge=0,
            le=1,
            description="The probes in a round from all of a band's users together, when they are alert.",
        )
        calm: Annotated[float, Tuned(3, 300, log=True)] = Field(
            21.0, ge=1, le=1e9, description="Alertness halves after calm · √(bands − 1) quiet rounds."
        )
        trial: Annotated[int, Tuned(1, LEVEL_ROUNDS, log=True)] = Field(
            5,
            ge=1,
            le=LEVEL_ROUNDS,
            title="Trial length (rounds)",
            description="Rounds for which a band must pay more to become home.",
        )

    parameters: Parameters
    needs = ()
    plays_arms = True

    def start(self) -> int:
        self.home: Home | None = None
        self.on_trial: list[float] = []
        self.surprise = FIRST_SURPRISE
        self.grain = 1.0  # the smallest relative step in throughput so far: about 1/n when feedback is exact
        self.hope = 1.0  # halves with each fruitless tour of the other bands
        self.quiet_rounds = 0
        self.half_life = self.parameters.calm * sqrt(self.bands - 1)
        memory = self.parameters.memory
        self.recollection = None if memory is None else Recollection(self.bands, memory)
        self.span = LEVEL_ROUNDS if memory is None else min(max(memory // LEVELS_IN_A_MEMORY, LASTING), LEVEL_ROUNDS)
        self.last_tried = self.rng.randrange(self.bands)
        self.direction = self.rng.choice((1, -1))
        return self.rng.randrange(self.bands)

    def choose(self, seen: Observation) -> int:
        if self.bands == 1:
            return seen.band
        self.quiet_rounds += 1
        if self.recollection is not None:
            self.recollection.record(seen.band, seen.throughput)
        if self.home is None:
            self.home = Home(seen.band, [seen.throughput], self.span)
        elif seen.band == self.home.band:
            self._watch(self.home, seen.throughput)
        else:
            return self._judge_trial(self.home, seen)
        # The reaction fades fast, to calm a crowd. The search fades slowly, to find the last user who should move.
        alertness = self._alertness()
        reaction = self.parameters.reaction * self.surprise * alertness**4
        search = self.parameters.curiosity * self.grain * self.hope * alertness**1.5
        if self.rng.random() < max(reaction, search):
            return self._next_band(seen.band)
        if self.recollection is not None and self.rng.random() < RECHECK:
            return self.recollection.most_promising(self.home)
        return seen.band

    def _alertness(self) -> float:
        return max(self.half_life / (self.half_life + self.quiet_rounds), LEAST_ALERTNESS)

    def _watch(self, home: Home, throughput: float) -> None:
        if throughput != home.throughputs[-1]:
            self.grain = min(self.grain, relative_change(home.throughputs[-1], throughput))
        if change := home.record(throughput):
            self.surprise = max(change, self.surprise * self._alertness() ** 4)
            self.quiet_rounds = 0
            self.hope = 1.0

    def _judge_trial(self, home: Home, seen: Observation) -> int:
        self.on_trial.append(seen.throughput)
        if typical(self.on_trial) <= home.level:
            self.on_trial = []
            self.hope *= 0.5 ** (1 / (self.bands - 1))
            return home.band
        if len(self.on_trial) == self.parameters.trial:
            self.home = Home(seen.band, self.on_trial, self.span)
            self.on_trial = []
        return seen.band

    def _next_band(self, home: int) -> int:
        """The other bands take turns, so that bad luck passes none over."""
        self.last_tried = (self.last_tried + self.direction) % self.bands
        return self._next_band(home) if self.last_tried == home else self.last_tried
