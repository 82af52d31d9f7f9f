"""The world through time. Each of its parts has its own seeded stream, and none is told what users do."""

from dataclasses import dataclass
from typing import NamedTuple

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import Bools, Floats, Ints
from bandshare_channel.world.activity import PrimaryActivity
from bandshare_channel.world.arrivals import Packets, arrivals_of
from bandshare_channel.world.changing_gains import ChangingGains
from bandshare_channel.world.movement import GraphInRange, Movement
from bandshare_channel.world.site import Site
from bandshare_protocol.user_code.loading import FileCode


class Layout(NamedTuple):
    """Where everybody stands in one round, and the gains between them."""

    site: Site

    @property
    def links(self) -> Ints | None:
        """The rising indices of those links of the run's graph that are in range. None if all always are."""
        graph = self.site.graph
        return graph.kept_links if isinstance(graph, GraphInRange) else None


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
    packets: Packets | None = None
    """Those that arrive during the round, in a world with traffic."""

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
    def __init__(self, site: Site, mobility_code: FileCode | None) -> None:
        self.round = 0
        """The coming round."""
        self.primaries = PrimaryActivity(site)
        self._site = site
        self._movement = Movement(site, mobility_code) if site.moves else None
        self._gains = ChangingGains(site) if site.changes and site.world.propagation else None
        self._arrivals = None if site.traffic is None else arrivals_of(site)
        self._layout = Layout(site)

    def advance(self) -> Conditions:
        primaries = self.primaries
        layout = self._next_layout() if self._site.changes else self._layout
        free_slots = primaries.free_slots(self.round) if primaries.is_drawn else None
        now = Conditions(self.round, layout, primaries.availability, primaries.ever_free, free_slots)
        if self._arrivals:
            now.packets = self._arrivals.advance()
        self.round += 1
        if self.round == primaries.next_change:
            now.quality_changes = primaries.enter(self.round)
        return now

    def _next_layout(self) -> Layout:
        last = self._layout.site
        graph = self._movement.advance() if self._movement else last.graph
        gains = self._gains.advance(self.round, graph) if self._gains else None
        if graph is not last.graph or (gains and gains is not last.gains):
            self._layout = Layout(self._site.in_a_round(graph, gains))
        return self._layout

    @property
    def changes_in_every_round(self) -> bool:
        return self._site.changes or self.primaries.is_drawn or self._arrivals is not None

    @property
    def next_change(self) -> int:
        """The first round after the coming one that may differ from it. `round` may be set to any before that."""
        return self.round + 1 if self.changes_in_every_round else self.primaries.next_change
