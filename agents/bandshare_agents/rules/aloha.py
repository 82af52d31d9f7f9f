"""Slotted ALOHA on several bands.

Source: common practice.
"""

from typing import Annotated

from pydantic import Field

from bandshare_agents.rule import Observation, Rule
from bandshare_agents.tuning import Tuned
from bandshare_protocol.wire.actions import Action
from bandshare_protocol.world.fields import Probability


class Aloha(Rule):
    """In each round, transmits with some chance on a random band, and otherwise stays silent. Announces nothing."""

    class Parameters(Rule.Parameters):
        q: Annotated[Probability | None, Tuned(0.01, 1, log=True)] = Field(
            None,
            title="Transmit probability",
            description="The chance to transmit in a round. By default min(1, bands / users).",
        )

    parameters: Parameters
    needs = ("users",)
    needs_silence = True
    assumes = ("collisions", "one-domain")

    @classmethod
    def assumes_with(cls, parameters: Parameters) -> tuple[str, ...]:
        """Only the default chance relies on them."""
        return cls.assumes if parameters.q is None else ()

    def start(self) -> Action:
        self.q = min(1.0, self.bands / self.users) if self.parameters.q is None else self.parameters.q
        return self._draw(self.rng.randrange(self.bands))

    def choose(self, seen: Observation) -> Action:
        return self._draw(seen.band)

    def _draw(self, last_band: int) -> Action:
        if self.rng.random() < self.q:
            return Action(self.rng.randrange(self.bands), silent=0.0)
        return Action(last_band, silent=1.0)  # falling silent is no band switch
