"""Musical Chairs.

Source: J. Rosenski, O. Shamir and L. Szlak, "Multi-Player Bandits: a Musical Chairs Approach", ICML, PMLR 48, pp.
155–163, 2016.

The steps were checked against Besson's SMPyBandits.
"""

from math import log
from typing import Annotated, Self

from pydantic import Field, model_validator

from bandshare_agents.assumptions import MULTI_PLAYER_BANDIT
from bandshare_agents.forgetting import Forgetful, epoch_end
from bandshare_agents.indices import sort_by_score
from bandshare_agents.rule import Observation
from bandshare_agents.tuning import Tuned
from bandshare_protocol.validation import problem


class MusicalChairs(Forgetful):
    """Hops at random to learn the bands and count the users, and then settles on a good band. Sends nothing."""

    class Parameters(Forgetful.Parameters):
        explore: Annotated[int | None, Tuned(20, 5000, log=True)] = Field(
            None,
            ge=1,
            title="Exploration time (rounds)",
            description="T₀, the rounds of hopping. By default a fifth of the run, or of `memory`.",
        )

        @model_validator(mode="after")
        def _leaves_time_to_settle(self) -> Self:
            if self.explore and self.memory and self.explore >= self.memory:
                raise problem("explore", f"it would hop for ever. Use less than memory = {self.memory}.")
            return self

    parameters: Parameters
    needs = ("free", "collided")
    assumes = (*MULTI_PLAYER_BANDIT, "in-step", "same-rule")

    def start(self) -> int:
        return self._begin_epoch(self.joined)

    def _begin_epoch(self, round_: int) -> int:
        self.ends = epoch_end(round_, self.parameters.memory, self.rounds)
        self.t0 = self.parameters.explore or max(1, (self.ends - round_) // 5)
        self.t = self.collisions = 0
        self.counts = [0] * self.bands
        self.means = [0.0] * self.bands
        self.order = list(range(self.bands))
        self.chairs = self.bands
        self.seated = False
        return self.rng.randrange(self.bands)

    def choose(self, seen: Observation) -> int:
        if self.ends <= seen.round + 1 < self.rounds:
            return self._begin_epoch(seen.round + 1)
        self.t += 1
        if self.t <= self.t0:
            self._learn(seen)
        elif self.seated or not seen.collided:
            self.seated = True
            self.rests_until = self.ends - 1
            return seen.band
        if self.t == self.t0:
            sort_by_score(self.rng, self.order, self.means)
            self.chairs = self._estimated_users()
        return self.order[self.rng.randrange(self.chairs)]

    def _learn(self, seen: Observation) -> None:
        if seen.collided:
            self.collisions += 1
        else:
            self.counts[seen.band] += 1
            self.means[seen.band] += (seen.free - self.means[seen.band]) / self.counts[seen.band]

    def _estimated_users(self) -> int:
        if self.collisions == self.t0 or self.bands == 1:
            return self.bands
        return min(self.bands, round(1 + log(1 - self.collisions / self.t0) / log(1 - 1 / self.bands)))
