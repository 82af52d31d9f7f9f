"""Other people's transmitters."""

from typing import Annotated

from pydantic import Field

from bandshare_agents.rule import Observation, Rule
from bandshare_agents.tuning import NOT_TUNED


class Fixed(Rule):
    """Keeps one band. It interferes, and is left out of the metrics. Sends nothing."""

    class Parameters(Rule.Parameters):
        band: Annotated[int | None, NOT_TUNED] = Field(
            None, ge=0, description="A band's index, from 0. By default the topology file's."
        )
        channel: Annotated[int | None, NOT_TUNED] = Field(
            None, ge=0, description="In place of band: a channel number of the plan."
        )

    parameters: Parameters
    needs = ()

    def start(self) -> int:
        """A scenario gives each user its own band, however the group names it."""
        self.rests_until = self.rounds
        return self.parameters.band or 0

    def choose(self, seen: Observation) -> int:
        return self.parameters.band or 0  # a real radio may be elsewhere
