"""LASTra: Coupechoux, Iellamo and Chen, "Self-Imitation for Cognitive Radio Networks" (2013), Algorithm 1."""

import math
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from bandshare_agents.rule import Observation, Rule
from bandshare_protocol.settings import Probability
from bandshare_protocol.validation import Settings


class Decay(Settings):
    """ε(t) = start / t^power."""

    start: Probability = 0.5
    power: float = Field(1.0, ge=0, le=16)


def _constant_as_decay(value: Any) -> Any:
    return {"start": value, "power": 0} if isinstance(value, int | float) else value


class Lastra(Rule):
    """Goes back to the previous band if it paid more, and now and then explores. Sends nothing."""

    class Parameters(Rule.Parameters):
        epsilon: Annotated[Decay, BeforeValidator(_constant_as_decay, json_schema_input_type=Probability | Decay)] = (
            Field(default_factory=Decay, description="The chance to explore: a constant, or start / t^power.")
        )

    parameters: Parameters

    def start(self) -> int:
        self.last_epsilon = 1.0
        self.previous_band, self.previous_payoff = 0, 0.0
        return self.rng.randrange(self.bands)

    def choose(self, seen: Observation) -> int:
        # ε never rises, so most draws are settled without working it out again.
        if seen.round == self.joined or ((draw := self.rng.random()) < self.last_epsilon and draw < self.epsilon(seen)):
            band = self.rng.randrange(self.bands)
        elif self.previous_payoff > seen.throughput:
            band = self.previous_band
        else:
            band = seen.band
        self.previous_band = seen.band
        self.previous_payoff = seen.throughput
        return band

    def epsilon(self, seen: Observation) -> float:
        decay = self.parameters.epsilon
        self.last_epsilon = decay.start / math.pow(seen.round - self.joined, decay.power)
        return self.last_epsilon
