"""Trial and error, with the acceptance probabilities of Pradelski and Young.

Source: H. P. Young, "Learning by Trial and Error", Games and Economic Behavior 65(2), pp. 626–643, 2009. B. Pradelski
and H. P. Young, "Learning Efficient Nash Equilibria in Distributed Systems", Games and Economic Behavior 75, pp.
882–897, 2012.

The functions G and F are reconstructions: those papers were not at hand, so every constant is a parameter.
"""

from typing import Literal

from pydantic import Field

from bandshare_agents.indices import payoff_scale
from bandshare_agents.rule import Observation, Rule
from bandshare_protocol.settings import Probability

Mood = Literal["content", "hopeful", "watchful", "discontent"]


class TrialAndError(Rule):
    """Keeps a mood and a benchmark, tries another band now and then, and searches when discontent. Sends nothing."""

    class Parameters(Rule.Parameters):
        epsilon: Probability = Field(
            0.01, title="Exploration probability ε", description="The chance that a content user tries another band."
        )
        g_intercept: float = Field(
            0.2, ge=0, description="A gain Δ is adopted with chance epsilon^G, where G = g_intercept − g_slope · Δ."
        )
        g_slope: float = Field(0.2, ge=0, description="How fast G falls with the gain.")
        f_intercept: float = Field(
            0.2,
            ge=0,
            description="A discontent user settles on payoff u with chance epsilon^F, "
            "where F = (f_intercept − f_slope · u) / users.",
        )
        f_slope: float = Field(0.2, ge=0, description="How fast F falls with the payoff.")

    parameters: Parameters
    needs = ("users",)

    def start(self) -> int:
        self.mood: Mood = "discontent"
        self.benchmark_band, self.benchmark_payoff = 0, 0.0
        self.epsilon = self.parameters.epsilon
        self.scale = payoff_scale(self)  # G and F take payoffs up to 1, which anti-coordination exceeds
        return self.rng.randrange(self.bands)

    def choose(self, seen: Observation) -> int:
        if seen.throughput > self.scale:
            self.scale = seen.throughput
        self.mood = mood = self._next_mood(seen)
        if mood == "discontent":
            return self.rng.randrange(self.bands)
        if mood == "content" and self.rng.random() < self.epsilon and self.bands > 1:
            return (self.benchmark_band + self.rng.randrange(1, self.bands)) % self.bands
        return self.benchmark_band

    def _next_mood(self, seen: Observation) -> Mood:
        given, gain = self.parameters, seen.throughput - self.benchmark_payoff
        if self.mood == "discontent":
            settles = self._accepts((given.f_intercept - given.f_slope * seen.throughput / self.scale) / self.users)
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
