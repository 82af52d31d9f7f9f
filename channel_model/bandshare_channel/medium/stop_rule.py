"""Step 5 of the graphical game's algorithm, which only an observer of all users can judge."""

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import Floats
from bandshare_channel.caches import NoCaches
from bandshare_channel.game.game import Game
from bandshare_channel.world.roster import Roster
from bandshare_channel.world.site import Site
from bandshare_channel.world.timeline import Conditions

ROUNDING = 1e-9


class StopRule:
    """It is met once what each user could get on each band has stopped changing."""

    def __init__(self, site: Site, roster: Roster, caches: NoCaches) -> None:
        world = site.world
        assert world.stop
        self._tolerance = world.stop.beta + ROUNDING
        self._rounds_needed = site.longest_period  # users on their own clocks must all have had a turn to move
        last_leave = roster.leave[roster.leave < world.rounds].max(initial=0)
        self._last_event = max(roster.join.max(), last_leave, site.schedule.last_change(world.rounds))
        """It waits for all that the scenario has yet to bring."""
        self._alternatives = caches.last(Game.alternatives)
        self._last_options: Floats | None = None
        self._still_rounds = 0

    def is_met(self, game: Game, now: Conditions, actions: Actions) -> bool:
        before = self._last_options
        self._last_options = options = self._alternatives(game, now.availability, actions)
        if before is None or now.round < self._last_event:
            return False
        is_still = np.abs(options - before).max() <= self._tolerance
        self._still_rounds = self._still_rounds + 1 if is_still else 0
        return self._still_rounds >= self._rounds_needed
