"""The ways to step a model. A world has one, which goes by its feedback, its primaries and its model."""

from collections.abc import Callable
from typing import Any, Protocol

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import Floats
from bandshare_channel.caches import NoCaches
from bandshare_channel.game.game import Game
from bandshare_channel.medium.peer_links import PeerLinks
from bandshare_channel.medium.sensing import Sensing
from bandshare_channel.world.site import Site
from bandshare_channel.world.timeline import Conditions, Timeline

Expectation = Callable[[Game, Floats, Actions], Floats]
"""`Game.expected`, perhaps behind a cache."""
Stepped = tuple[Floats, Floats | None]
"""Each user's throughput and, where users differ in it, the share of each band that they found free: [user, band]."""


class Throughputs(Protocol):
    def step(self, game: Game, now: Conditions, actions: Actions, left: Floats | None) -> Stepped:
        """`left` is each user's share of the round that announcements leave for data, if they take any."""


def expectation_for(site: Site, caches: NoCaches) -> Expectation:
    if site.own_model and not site.changes:
        return caches.by_value(Game.expected, key_of_a_question, site.graph.size)
    return caches.last(Game.expected)


def key_of_a_question(game: Game, availability: Floats, actions: Actions) -> tuple[Any, ...]:
    """For a world that does not change, where the game stays the same."""
    return availability.tobytes(), actions.key()


def throughputs_for(
    game: Game, timeline: Timeline, peer_links: PeerLinks | None, expected: Expectation, caches: NoCaches
) -> Throughputs:
    model = game.model
    site = model.network
    users_differ = site.local or site.world.spectrum.has_errors or (peer_links and peer_links.take_airtime)
    sensing = Sensing(site, caches) if users_differ else None
    if model.defines("step"):
        return ByStep(sensing)
    if not timeline.primaries.is_drawn:
        return Expected(expected, sensing)
    if model.by_slots and not site.own_model:
        return SlotBySlot(site, sensing)
    if sensing:
        return MeasuredByUser(site, sensing)
    return Measured(site) if model.defines("measured") else ExpectedAtFreeShares(expected)


class ByStep:
    """For a model that has `step`, under either feedback."""

    def __init__(self, sensing: Sensing | None) -> None:
        self._sensing = sensing

    def step(self, game: Game, now: Conditions, actions: Actions, left: Floats | None) -> Stepped:
        if not self._sensing:
            return game.step(now.round, now.free_shares, actions), None
        if now.free_slots is None:
            usable = game.as_told(now.availability)
            found_free = self._sensing.expected(now.availability)
        else:
            slots, found_free = self._sensing.measured(now.free_slots, actions)
            usable = now.free_shares if self._sensing.same_slots_for_all else slots / game.model.slots
        return game.step(now.round, usable, actions), found_free


class Expected:
    """Users get their mean throughputs."""

    def __init__(self, expected: Expectation, sensing: Sensing | None) -> None:
        self._expected = expected
        self._sensing = sensing

    def step(self, game: Game, now: Conditions, actions: Actions, left: Floats | None) -> Stepped:
        found_free = self._sensing.expected(now.availability) if self._sensing else None
        if left is None:
            return self._expected(game, now.availability, actions), found_free
        return game.expected(now.availability, actions, left), found_free


class ExpectedAtFreeShares:
    """For a model that draws nothing itself."""

    def __init__(self, expected: Expectation) -> None:
        self._expected = expected

    def step(self, game: Game, now: Conditions, actions: Actions, left: Floats | None) -> Stepped:
        return self._expected(game, now.free_shares, actions), None


class Measured:
    """The model draws what users get from the free slots, which are the same for all."""

    def __init__(self, site: Site) -> None:
        self._rng = site.rng("mac")

    def step(self, game: Game, now: Conditions, actions: Actions, left: Floats | None) -> Stepped:
        assert now.free_slots is not None
        return game.measured(now.availability, now.free_slots, actions, self._rng), None


class MeasuredByUser:
    """The same where users differ in the slots that they can use, or in those that they take for free."""

    def __init__(self, site: Site, sensing: Sensing) -> None:
        self._rng = site.rng("mac")
        self._sensing = sensing

    def step(self, game: Game, now: Conditions, actions: Actions, left: Floats | None) -> Stepped:
        assert now.free_slots is not None
        slots, found_free = self._sensing.measured(now.free_slots, actions)
        if left is not None:
            return game.measured(now.availability, slots * left[:, None], actions, self._rng), found_free
        usable = now.free_slots if self._sensing.same_slots_for_all else slots
        return game.measured(now.availability, usable, actions, self._rng), found_free


class SlotBySlot:
    """For a built-in model in which those who send differ from slot to slot."""

    def __init__(self, site: Site, sensing: Sensing | None) -> None:
        self._rng = site.rng("mac")
        self._sensing = sensing

    def step(self, game: Game, now: Conditions, actions: Actions, left: Floats | None) -> Stepped:
        assert now.free_slots is not None
        throughput, drawn = game.model.play_slots(now.free_slots, actions, left, self._rng)
        return throughput, self._sensing.found_free(drawn, actions, now.free_shares) if self._sensing else None
