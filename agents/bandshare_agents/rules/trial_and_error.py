"""Trial and error, with the acceptance probabilities of Pradelski and Young.

Source: H. P. Young, "Learning by Trial and Error", Games and Economic Behavior 65(2), pp. 626–643, 2009. B. Pradelski
and H. P. Young, "Learning Efficient Nash Equilibria in Distributed Systems", Games and Economic Behavior 75, pp.
882–897, 2012.
"""

from typing import Annotated, Literal

from pydantic import Field

from bandshare_agents.rewards import GameScale, payoff_scale, seen_range
from bandshare_agents.rule import Observation, Rule
from bandshare_agents.tuning import NOT_TUNED, Tuned
from bandshare_protocol.world.fields import Probability

Mood = Literal["content", "hopeful", "watchful", "discontent"]


class TrialAndError(Rule):
    """Keeps a mood and a benchmark, tries another band now and then, and searches when discontent. Sends nothing."""

    class Parameters(Rule.Parameters):
        epsilon: Annotated[Probability, Tuned(0.001, 0.3, log=True)] = Field(
            0.01, title="Exploration probability ε", description="The chance that a content user tries another band."
        )
        g_intercept: Annotated[float, Tuned(0, 0.5)] = Field(
            0.2, ge=0, description="A gain Δ is adopted with chance epsilon^G, where G = g_intercept − g_slope · Δ."
        )
        g_slope: Annotated[float, NOT_TUNED] = Field(0.2, ge=0, description="How fast G falls with the gain.")
        f_intercept: Annotated[float, Tuned(0, 1)] = Field(
            0.2,
            ge=0,
            description="A discontent user settles on payoff u with chance epsilon^F, "
            "where F = (f_intercept − f_slope · u) / users.",
        )
        f_slope: Annotated[float, NOT_TUNED] = Field(0.2, ge=0, description="How fast F falls with the payoff.")
        scale: GameScale = None

    parameters: Parameters
    needs = ("users",)
    plays_arms = True

    def start(self) -> int:
        self.mood: Mood = "discontent"
        self.benchmark_band, self.benchmark_payoff = 0, 0.0
        self.epsilon = self.parameters.epsilon
        self.rewards = seen_range(self.parameters.scale, self)
        self.floor = 0.0
        self.scale = payoff_scale(self)
        return self.rng.randrange(self.bands)

    def choose(self, seen: Observation) -> int:
        self._rescale(seen.throughput)
        self.mood = mood = self._next_mood(seen)
        if mood == "discontent":
            return self.rng.randrange(self.bands)
        if mood == "content" and self.rng.random() < self.epsilon and self.bands > 1:
            return (self.benchmark_band + self.rng.randrange(1, self.bands)) % self.bands
        return self.benchmark_band

    def _rescale(self, throughput: float) -> None:
        """G and F take payoffs from 0 to 1."""
        if self.rewards is None:
            if throughput > self.scale:
                self.scale = throughput
        elif not self.rewards.least <= throughput <= self.rewards.largest:
            self.rewards.widen(throughput)
            self.floor = self.rewards.floor
            self.scale = self.rewards.width or 1.0

    def _next_mood(self, seen: Observation) -> Mood:
        given = self.parameters
        gain = seen.throughput - self.benchmark_payoff
        if self.mood == "discontent":
            payoff = seen.throughput - self.floor
            settles = self._accepts((given.f_intercept - given.f_slope * payoff / self.scale) / self.users)
            return self._adopt(seen) if settles else "discontent"
        if seen.band != self.benchmark_band:
            adopts = gain > 0 and self._accepts(given.g_intercept - given.g_slope * gain / self.scale)
            return self._adopt(seen) if adopts else "content"
        if gain > 0:
            return self._adopt(seen) if self.mood == "hopeful" else "hopeful"
        if gain < 0:
            return "discontent" if self.mood == "watchful" else "watchful"
        return "content"

    def _accepts(self, exponent: float) -> bool:
        return exponent <= 0 or self.rng.random() < self.epsilon**exponent

    def _adopt(self, seen: Observation) -> Mood:
        self.benchmark_band, self.benchmark_payoff = seen.band, seen.throughput
        return "content"
