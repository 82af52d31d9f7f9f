"""The world through time. Each of its parts has its own seeded stream, and none is told what users do."""

from dataclasses import dataclass

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import Bools, Floats, Ints
from bandshare_channel.world.activity import PrimaryActivity
from bandshare_channel.world.movement import Layout, Movement
from bandshare_channel.world.site import Site


@dataclass(slots=True)
class Conditions:
    """The world in one round. What has not changed since the last round is the same object."""

    round: int
    layout: Layout
    availability: Floats
    """The mean free share of each band."""
    ever_free: Bools | None
    """False for a band that is never free for now. None in a world where that never happens."""
    free_slots: Ints | None
    """Of each band. None where no slots are drawn, as under expected feedback."""
    quality_changes: bool = False
    """Whether the next round has another public availability."""

    @property
    def free_shares(self) -> Floats:
        """Of each band in this very round."""
        if self.free_slots is None:
            return self.availability
        return self.free_slots / self.layout.site.slots

    def with_blocked(self, actions: Actions) -> Actions:
        """The actions as others feel them: a user whose band is never free for it sends nothing."""
        return self.layout.site.with_blocked(actions, self.ever_free)


class Timeline:
    def __init__(self, site: Site, movement: Movement | None) -> None:
        self.round = 0
        """The coming round."""
        self.primaries = PrimaryActivity(site)
        self._movement = movement
        self._still_layout = Layout(site, None)

    def advance(self) -> Conditions:
        primaries = self.primaries
        layout = self._movement.advance() if self._movement else self._still_layout
        free_slots = primaries.free_slots(self.round) if primaries.is_drawn else None
        now = Conditions(self.round, layout, primaries.availability, primaries.ever_free, free_slots)
        self.round += 1
        if self.round == primaries.next_change:
            now.quality_changes = primaries.enter(self.round)
        return now

    @property
    def changes_in_every_round(self) -> bool:
        return self._movement is not None or self.primaries.is_drawn

    @property
    def next_change(self) -> int:
        """The first round after the coming one that may differ from it. `round` may be set to any before that."""
        return self.round + 1 if self.changes_in_every_round else self.primaries.next_change
