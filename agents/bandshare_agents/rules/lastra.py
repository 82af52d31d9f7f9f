"""LASTra, which learns by self-imitation.

Source: M. Coupechoux, S. Iellamo and L. Chen, "Self-Imitation for Cognitive Radio Networks", slides, AlgoGT, 2 July
2013, Algorithm 1.
"""

import math
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from bandshare_agents.rule import Observation, Rule
from bandshare_agents.tuning import Tuned
from bandshare_protocol.validation import Settings
from bandshare_protocol.world.fields import Probability

MOST_TOSSES = 512
SCHEDULES = (
    *(0.001, 0.003, 0.01, 0.03, 0.1),
    *({"start": start, "power": power} for start in (0.1, 0.3, 1.0) for power in (0.4, 0.55, 0.7, 0.85, 1.0)),
)
"""The values of ε that tuning tries. One that dies away slowly often beats both a constant and the slides' 0.5 / t."""


class Decay(Settings):
    """ε(t) = start / t^power."""

    start: Probability = 0.5
    power: float = Field(1.0, ge=0, le=16)

    def at(self, t: int) -> float:
        return self.start / math.pow(t, self.power)


def _constant_as_decay(value: Any) -> Any:
    return {"start": value, "power": 0} if isinstance(value, int | float) else value


class Lastra(Rule):
    """Goes back to the previous band if it paid more, and now and then explores. Sends nothing."""

    class Parameters(Rule.Parameters):
        epsilon: Annotated[
            Decay,
            BeforeValidator(_constant_as_decay, json_schema_input_type=Probability | Decay),
            Tuned(among=SCHEDULES),
        ] = Field(
            default_factory=Decay,
            title="Exploration probability ε",
            description="The chance to explore: a constant, or start / t^power.",
        )

    parameters: Parameters
    needs = ()
    plays_arms = True
    assumes = ("steady-spectrum",)

    @classmethod
    def assumes_with(cls, parameters: Parameters) -> tuple[str, ...]:
        """With a constant ε it never stops exploring, and so follows a change."""
        return cls.assumes if parameters.epsilon.power else ()

    def start(self) -> int:
        self.due = self.joined
        self.explores = True  # the second band is a uniform draw too
        self.previous_band, self.previous_payoff = 0, 0.0
        return self.rng.randrange(self.bands)

    def choose(self, seen: Observation) -> int:
        if seen.round >= self.due and self.explores:
            band = self.rng.randrange(self.bands)
        elif self.previous_payoff > seen.throughput:
            band = self.previous_band
        else:
            band = seen.band
        if seen.round >= self.due:
            self.due, self.explores = self._toss_ahead(seen.round)
        self.previous_band, self.previous_payoff = seen.band, seen.throughput
        if band == seen.band:  # there is now nowhere to go back to
            self.rests_until = self.due
        return band

    def _toss_ahead(self, now: int) -> tuple[int, bool]:
        """Toss the coming rounds' coins, up to the first that says to explore. Returns the last round tossed."""
        decay = self.parameters.epsilon
        random = self.rng.random
        epsilon = 1.0
        last = now + min(MOST_TOSSES, max(self.rounds - now, 1))
        for round_ in range(now + 1, last + 1):
            toss = random()
            if toss < epsilon:  # ε never rises, so most tosses are settled without computing it again
                epsilon = decay.at(round_ - self.joined)
                if toss < epsilon:
                    return round_, True
        return last, False
