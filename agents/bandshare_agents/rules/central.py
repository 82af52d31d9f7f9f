"""The central baseline for any model with `expected`. Its steps are in the channel model's `planning/renewal.py`."""

from typing import Annotated

from pydantic import Field

from bandshare_agents.central_rule import CentralRule
from bandshare_agents.tuning import NOT_TUNED


class Central(CentralRule):
    """Plays the best plan found for the scenario's objective, renewed in each round or once in a `period`."""

    class Parameters(CentralRule.Parameters):
        effort: Annotated[float, NOT_TUNED] = Field(
            1.0, ge=0.1, le=100, description="Scales the work of each search. More finds better plans, more slowly."
        )
