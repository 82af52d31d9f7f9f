"""Annealed best response on what each user adds to welfare. docs/rules.md has the method and its limits.

Source: this project.
"""

from collections.abc import Sequence
from math import ceil, log, sqrt
from typing import Annotated, ClassVar

from pydantic import Field

from bandshare_agents.forgetting import ForgetsNeighbours
from bandshare_agents.moving_survey import MovingSurvey
from bandshare_agents.neighbourhood import Neighbourhood
from bandshare_agents.rule import Observation
from bandshare_agents.site_survey import WIDTH_MARK, SiteSurvey
from bandshare_agents.tuning import Tuned
from bandshare_agents.wide_channels import may_bond, usual_width
from bandshare_protocol.arithmetic import sum_in_order
from bandshare_protocol.wire.actions import Action, Announcement
from bandshare_protocol.world.bonding import NARROWEST_MHZ
from bandshare_protocol.world.fields import Probability
from bandshare_protocol.world.mac import slot_share
from bandshare_protocol.world.settings import Announcing

COLD_ROUNDS = 10
"""The last rounds of a run are free of noise, however short it is."""
SHARED_BAND = 0.5
"""Congestion: the part of a user's own payoff that counts on a band that a neighbour is on too."""
HARM = 1.2
"""Congestion: what sharing a band costs the others, in the user's own payoff if all its neighbours were on it."""
SPOILT = 0.3
"""The collision MAC: the part of a band in use that one more user spoils. Surplus users then share the worst band."""
BOLDNESS = 1.5
"""The users who move, on average, for each one that there is room for."""
FEW_NEIGHBOURS = 8
"""Past this many, half of the neighbours are taken to have seen the same opening, whatever band they are on."""
RADIO_NOISE = 0.3
"""Radio models: the noise at the start, as a share of what the link gets alone."""
RADIO_MOVES = 0.6
"""Radio models: the chance to revise in a round."""
DRIFTING_MOVES = 0.4
"""The same while levels drift, when many users see a better band at once."""
LEAST_GAIN = 0.02
"""While levels drift, a move must gain this share of what the link gets alone."""
ROUNDING = 1e-9
"""A gain of less than this many rivals is a tie."""


class Anneal(ForgetsNeighbours):
    """Takes the band that adds most to welfare, with noise that cools to nothing. Announces only its moves."""

    class Parameters(ForgetsNeighbours.Parameters):
        temperature: Annotated[float, Tuned(0.1, 3, log=True)] = Field(
            0.7,
            ge=0,
            title="Initial temperature",
            description="The noise at the start. At 0 a user moves only for a gain.",
        )
        cooling: Annotated[int, Tuned(10, 2000, log=True)] = Field(
            90, ge=1, title="Cooling time (rounds)", description="Rounds from joining until the noise is gone."
        )
        hold: Annotated[int, Tuned(0, 6)] = Field(
            2,
            ge=0,
            title="Hold time (rounds)",
            description="Rounds to stay after a move that gains nothing, for others to answer.",
        )
        move: Annotated[Probability, Tuned(0.1, 1)] = Field(
            0.7, title="Move probability", description="The largest chance to move in one round."
        )

    parameters: Parameters
    needs = ("quality", "users")
    optional_needs = ("signal_dbm", "interference_dbm", "neighbour_dbm", "neighbour_rx_dbm")
    payoff_models = ("congestion", "anti-coordination")
    quality_is_optional = True
    assumes = ("steady-neighbours",)
    moving_defaults: ClassVar = {"memory": 30}
    talks = True
    announcing = Announcing.model_construct(on="change")

    @classmethod
    def uses_with(cls, parameters: Parameters) -> tuple[str, ...]:
        return () if parameters.memory is None else ("gain_db",)

    def start(self) -> int:
        self.memory = self.parameters.memory
        self.around = Neighbourhood(self.neighbours, self.weights, self.bands, self.band_edges, self.memory)
        self.degree = len(self.neighbours)
        self.one_cell = self.payoff.model == "congestion" and self.degree == self.users - 1
        horizon = self.rounds - self.joined - COLD_ROUNDS
        # One cell has no local optimum to escape from, so it starts cold.
        self.cooling = 1 if self.one_cell else max(1, min(self.parameters.cooling, horizon))
        self.past_quality = self.quality
        self.waits_until = self.joined
        self.delay = 0
        self.greeting = self.content = self.hurried = False
        self.survey: SiteSurvey | None = None
        self.reporting = False
        self.width = usual_width(self)
        if not self.neighbours:
            return _ranking(self.quality)[0]
        return self.rng.choices(range(self.bands), self.quality)[0]

    def choose(self, seen: Observation) -> int | Action:
        band = seen.band
        if seen.heard:
            self._greet_newcomers(seen.round, seen.heard)
        if self.memory is not None:
            self._listen_and_forget(seen, self.memory)
        elif seen.heard and self.around.hear(seen.heard):
            self.content = False
        if self.band_edges and hasattr(seen, "neighbour_dbm"):
            band = self._revise_by_survey(seen)
        elif not self.content and seen.round >= self.waits_until and any(self.around.counts):
            band = self._revise(band, seen.round + 1)
        elif self.memory is not None and self._is_left_alone(seen.round, self.memory):
            band = max((band, *range(self.bands)), key=self.past_quality.__getitem__)
        if self.quality != self.past_quality:
            self._hurry(seen.round + 1)
            band = self._keep_rank(band, seen.round + 1)
        if band != seen.band:
            self.greeting = False
        if may_bond(self) and self.width != usual_width(self):
            return Action(band, width_mhz=self.width)
        return band

    def announce(self, band: int) -> int | tuple[int, Sequence[float]]:
        if may_bond(self) and self.width != NARROWEST_MHZ:
            before = self.survey.decibels if self.reporting and self.survey else (0.0,) if self.greeting else ()
            return band, (*before, self.width + WIDTH_MARK)
        if self.reporting and self.survey:
            return band, self.survey.decibels
        # Adding or dropping a number changes the announcement, so that a newcomer hears the band under any policy.
        return (band, (0.0,)) if self.greeting else band

    def _greet_newcomers(self, round_: int, heard: Sequence[Announcement]) -> None:
        sent_in = heard[0].round
        self.delay = round_ - sent_in
        if sent_in > self.joined and any(self.around.band_of[said.sender] is None for said in heard):
            self.greeting = not self.greeting

    def _listen_and_forget(self, seen: Observation, memory: int) -> None:
        """Its neighbours are then only those that it has heard lately."""
        if self.around.hear_and_forget(seen, memory):
            self.content = False
            self.degree = len(self.around.heard_in)
            self.one_cell = self.payoff.model == "congestion" and self.degree == self.users - 1

    def _is_left_alone(self, round_: int, memory: int) -> bool:
        return not self.around.heard_in and round_ - self.joined >= memory

    def _revise_by_survey(self, seen: Observation) -> int:
        """Under a radio model. A new report is announced until the user next moves."""
        if self.survey is None:
            self.survey = SiteSurvey(self) if self.memory is None else MovingSurvey(self, self.memory)
        survey = self.survey
        has_new_report = survey.observe(seen)
        if isinstance(survey, MovingSurvey) and survey.has_drifted:
            return self._follow_drift(seen, survey, has_new_report)
        if has_new_report:
            self.reporting = True
            self.content = False
            return seen.band
        self.content &= not seen.heard
        if self.content or self.rng.random() * (1 + self.delay) >= min(self.parameters.move, RADIO_MOVES):
            return seen.band
        heat = max(0.0, 1 - (seen.round + 1 - self.joined) / self.cooling) ** 2
        scale = survey.alone() * max(self.quality)
        noise = self.parameters.temperature * RADIO_NOISE * heat * scale
        worths = survey.worths(seen, self.around.band_of, self.quality)
        appeal = [worth - (noise * log(self.rng.expovariate(1)) if noise else 0.0) for worth in worths]
        best = appeal.index(max(appeal))
        if appeal[best] <= appeal[survey.choices.index((seen.band, self.width))] + ROUNDING * scale:
            self.content = not noise
            return seen.band
        self.reporting = False
        band, self.width = survey.choices[best]
        return band

    def _follow_drift(self, seen: Observation, survey: MovingSurvey, has_new_report: bool) -> int:
        """The world itself now shakes the user out of local optima, so it adds no noise."""
        self.reporting |= has_new_report
        worths = survey.worths(seen, self.around.band_of, self.quality)
        best = worths.index(max(worths))
        present = survey.choices.index((seen.band, self.width))
        if worths[best] <= worths[present] + LEAST_GAIN * survey.alone() * max(self.quality):
            return seen.band
        if self.rng.random() * (1 + self.delay) >= min(self.parameters.move, DRIFTING_MOVES):
            return seen.band
        self.reporting = has_new_report
        band, self.width = survey.choices[best]
        return band

    def _revise(self, band: int, coming_round: int) -> int:
        """Find the best band after noise, and move to it with a chance that keeps a crowd from following."""
        heat = sqrt(max(0.0, 1 - (coming_round - self.joined) / self.cooling))
        noise = self.parameters.temperature * heat * self.degree ** (1 / 3) / self.bands**2
        worth, rival = self._worths()
        target, best = band, 0.0
        first = self.rng.randrange(self.bands)  # so that neighbours do not all break a tie the same way
        for other in (*range(first, self.bands), *range(first)):
            scale = rival[band] + rival[other]
            appeal = worth[other] - worth[band] + (noise * scale * self.rng.expovariate(1) if noise else 0.0)
            if other != band and appeal > max(best, ROUNDING * scale):
                target, best = other, appeal
        if target == band:
            self.content = not noise
            return band

        gain = worth[target] - worth[band]
        scale = rival[band] + rival[target]
        room = ceil(gain / scale - ROUNDING) if scale else 1  # how many could make this move and still gain
        crowd = max((1 + self.around.counts[band]) / BOLDNESS, (self.degree - FEW_NEIGHBOURS) / 2)
        chance = room / crowd if room > 0 else 1 / (1 + self.degree / 3)
        if self.rng.random() * (1 + self.delay) >= min(self.parameters.move, chance):
            return band
        if room <= 0:
            self.waits_until = coming_round + self.parameters.hold + self.delay
        return target

    def _worths(self) -> tuple[list[float], list[float]]:
        """What the user would add to welfare on each band, and how much less with one more rival there."""
        quality = self.past_quality
        if self.payoff.model == "congestion":
            counts = self.around.counts
            worth = [y * self._congested(rivals) for y, rivals in zip(quality, counts, strict=True)]
            with_one_more = [y * self._congested(rivals + 1) for y, rivals in zip(quality, counts, strict=True)]
            return worth, [now - then for now, then in zip(worth, with_one_more, strict=True)]
        # A conflict costs both of its ends, so it counts twice. That makes welfare the exact potential.
        conflicts = [self.around.total_weight - clear for clear in self.around.clear]
        links = sum_in_order(conflicts)
        mean_weight = self.around.total_weight / self.degree
        worth = [y * (links - 2 * weight) for y, weight in zip(quality, conflicts, strict=True)]
        return worth, [2 * y * mean_weight for y in quality]

    def _congested(self, rivals: int) -> float:
        """An estimate, since the harm to a rival depends on that rival's own neighbours."""
        if not rivals:
            return 1.0
        if self.payoff.mac == "collision":
            return -SPOILT
        # In one cell, a band in use yields about the same for any crowd, so each user may look to itself.
        harm = 0.0 if self.one_cell else HARM * slot_share(self.payoff.mac, self.degree + 1)
        return SHARED_BAND * (slot_share(self.payoff.mac, rivals + 1) - harm)

    def _hurry(self, coming_round: int) -> None:
        """A long search pays less in a spectrum that changes, so the first change halves what is left of it."""
        if not self.hurried:
            self.cooling -= max(0, self.joined + self.cooling - coming_round) // 2
            self.hurried = True

    def _keep_rank(self, band: int, coming_round: int) -> int:
        """The band that now has this one's old rank. When all move so, the pattern that they found survives."""
        before, now = _ranking(self.past_quality), _ranking(self.quality)
        self.past_quality = self.quality
        self.content = False
        if now != before:
            self.waits_until = max(self.waits_until, coming_round + self.delay)  # until the new bands are heard
        return now[before.index(band)]


def _ranking(quality: Sequence[float]) -> list[int]:
    return sorted(range(len(quality)), key=quality.__getitem__, reverse=True)
