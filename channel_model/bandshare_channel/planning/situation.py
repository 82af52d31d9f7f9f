"""What a central planner knows of one round."""

from typing import NamedTuple

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import Bools, Floats
from bandshare_channel.game.game import Game


class Situation(NamedTuple):
    game: Game
    """On that round's site."""
    availability: Floats
    ours: Bools
    """The planner's users who are on the air."""
    others: Actions
    """What the other users were last seen to do. The planner's own are off the air in these."""

    @property
    def on_air(self) -> Bools:
        return self.ours | self.others.on_air

    def with_plan(self, plan: Actions) -> Actions:
        """Everyone's actions."""
        return merged(self.others, plan, self.ours)

    def is_like(self, other: "Situation") -> bool:
        return (
            self.game is other.game
            and np.array_equal(self.availability, other.availability)
            and np.array_equal(self.ours, other.ours)
            and self.others.key() == other.others.key()
        )


def merged(actions: Actions, plan: Actions, users: Bools) -> Actions:
    """The actions, but with the plan's for these users, who are on one band each."""
    controls = {name: np.where(users, plan.controls[name], values) for name, values in actions.controls.items()}
    return Actions(np.where(users, plan.band, actions.band), actions.second_band, controls)
