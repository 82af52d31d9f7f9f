"""What the two imitation rules share. Each of their modules gives its sources."""

from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from bandshare_agents.rewards import GameScale, payoff_scale, seen_range
from bandshare_agents.rule import Observation, Rule
from bandshare_agents.tuning import NOT_TUNED, Tuned
from bandshare_protocol.wire.actions import Announcement


class Result(NamedTuple):
    """One user's band in a round, and what it paid."""

    band: int
    payoff: float


class Imitation(Rule):
    """A payoff is known only after its round, so it travels with the next round's announcement.

    At the end of round t a user therefore compares round t − 1, and then plays its own band of t − 1 or another's.
    """

    class Parameters(Rule.Parameters):
        sigma: Annotated[float, Tuned(0.05, 20, log=True)] = Field(
            1.0, ge=0, title="Imitation factor σ", description="Scales the chance to copy."
        )
        sample: Annotated[Literal["neighbours", "same-band"], NOT_TUNED] = Field(
            "neighbours", description="Whether to sample all neighbours, or only those on the same band."
        )
        scale: GameScale = None

    parameters: Parameters
    needs = ()
    assumes = ("one-domain", "same-availability")
    talks = True

    def start(self) -> int:
        self.last: Result | None = None
        self.scale = payoff_scale(self)
        self.rewards = seen_range(self.parameters.scale, self)
        return self.rng.randrange(self.bands)

    def announce(self, band: int) -> int | tuple[int, Sequence[float]]:
        return band if self.last is None else (band, self.last)

    def choose(self, seen: Observation) -> int:
        own = self.last
        self.last = Result(seen.band, seen.throughput / self.scale)
        if own is None:
            return self.rng.randrange(self.bands)
        heard = seen.heard
        if self.parameters.sample == "same-band":
            heard = [announcement for announcement in heard if announcement.band == seen.band]
        return self.imitate(own, heard) if heard else own.band

    def imitate(self, own: Result, heard: Sequence[Announcement]) -> int:
        raise NotImplementedError

    def on_one_scale(self, payoffs: tuple[float, ...]) -> tuple[float, ...]:
        """These payoffs as the rule compares them. What a neighbour earned counts as seen."""
        rewards = self.rewards
        if rewards is None:
            return payoffs
        rewards.widen(min(payoffs))
        rewards.widen(max(payoffs))
        return tuple(rewards.reward(payoff) for payoff in payoffs)

    def draw(self, own: Result, heard: Sequence[Announcement]) -> Result:
        """The result of one of those heard. A neighbour with another rule tells none, and counts as one's own."""
        values = self.rng.choice(heard).values
        if len(values) == 2 and 0 <= values[0] < self.bands and values[0] % 1 == 0:
            return Result(int(values[0]), values[1])
        return own
