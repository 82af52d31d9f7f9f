"""Plays the central baselines: their plans take the place of their users' own choices.

1. A plan goes by the world of one round, and takes effect `age` rounds later.
2. A planner moves only its own users. It never knows what others choose for the round in which its plan takes effect.
3. A user takes up the latest plan when it joins, and when its clock lets it decide. Until a plan that knows of it takes
   effect, it plays its own choice.
"""

from collections import deque
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import OFF_AIR, Bools
from bandshare_channel.game.game import Game
from bandshare_channel.planning.renewal import RenewingPlanner
from bandshare_channel.planning.situation import Situation, merged
from bandshare_channel.planning.wmmse import WmmsePlanner
from bandshare_channel.world.central_groups import WMMSE, CentralGroup
from bandshare_channel.world.incumbents import acting_incumbents
from bandshare_channel.world.site import Site
from bandshare_channel.world.timeline import Conditions


class Planner(Protocol):
    def plan(self, situation: Situation) -> Actions:
        """Only the entries of its own users on the air are used."""


class CentralControl:
    def __init__(self, site: Site, groups: Sequence[CentralGroup]) -> None:
        self._controllers = [_Controller(site, group) for group in groups]
        self._last = _fixed_users(site)
        """The actions of the last round. Before the first, only those of fixed users are known."""

    def actions(self, game: Game, now: Conditions, chosen: Actions) -> Actions:
        """What is played in place of the `chosen` actions."""
        actions = chosen
        for controller in self._controllers:
            if not controller.age:
                controller.observe(game, now, chosen.on_air, self._last)
            actions = controller.apply(actions)
        for controller in self._controllers:
            if controller.age:
                controller.observe(game, now, chosen.on_air, actions)
        if actions.key() != self._last.key():  # the same object lets the rest of the round reuse its work
            self._last = actions
        return self._last


class _Controller:
    """Of one group."""

    def __init__(self, site: Site, group: CentralGroup) -> None:
        planning = group.planning
        self.age = planning.age
        self._group = group
        self._usual = _nobody(site)
        self._planner: Planner
        if planning.rule == WMMSE:
            self._planner = WmmsePlanner(site)
        else:
            self._planner = RenewingPlanner(planning.objective, planning.effort)
        self._latest: tuple[Situation, Actions] | None = None
        self._was_on_air = np.zeros_like(group.users)
        self._orders = self._usual
        """What each user is to do once all plans so far have taken effect. One without orders is off the air."""
        self._on_the_way = deque([self._usual] * self.age)

    def observe(self, game: Game, now: Conditions, on_air: Bools, seen: Actions) -> None:
        """Makes the orders for `age` rounds from now."""
        group = self._group
        ours = group.users & on_air
        due = ours & (group.deciding_in(now.round + self.age) | ~self._was_on_air)
        self._was_on_air = ours
        if due.any():
            site = now.layout.site
            availability = now.free_shares if site.world.has_bursts else now.availability
            others = merged(seen, self._usual, group.users).among(on_air)
            self._orders = merged(self._orders, self._plan(Situation(game, availability, ours, others)), due)
        self._on_the_way.append(self._orders)

    def apply(self, actions: Actions) -> Actions:
        orders = self._on_the_way.popleft()
        return merged(actions, orders, orders.on_air & actions.on_air)

    def _plan(self, situation: Situation) -> Actions:
        if self._latest is None or not situation.is_like(self._latest[0]):
            self._latest = situation, self._planner.plan(situation)
        return self._latest[1]


def _fixed_users(site: Site) -> Actions:
    if site.fixed is None:
        return _nobody(site)
    return Actions(site.fixed, None, site.usual_controls()).among(~acting_incumbents(site))


def _nobody(site: Site) -> Actions:
    return Actions(np.full(site.graph.size, OFF_AIR), None, site.usual_controls())
