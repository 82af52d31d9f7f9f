"""What users are told beside their throughput: the fields that their rules need, and the public quality."""

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import OFF_AIR, Floats, Ints, Numbers
from bandshare_channel.block import Row
from bandshare_channel.caches import NoCaches
from bandshare_channel.game.game import Game
from bandshare_channel.medium.live_judge import Judging
from bandshare_channel.models.common_outcomes import POSITION, QUEUE_OUTCOMES
from bandshare_channel.network import Network
from bandshare_channel.world.roster import Roster
from bandshare_channel.world.site import Site
from bandshare_channel.world.timeline import Conditions, Timeline
from bandshare_protocol.world.settings import REAL
from bandshare_protocol.world.spectrum import quality_of

SENSED = "sensed"
"""The one field that is not the model's: [link, 2], the bands on which each neighbour really sent, or OFF_AIR."""


def recorded_outcomes(network: Network, roster: Roster, game: Game) -> list[str]:
    """Those that are columns of a round: each that is a metric, or is needed and has one number for a user."""
    needed = [name for name in roster.needs if name != SENSED and not game.outcomes[name].is_list]
    return list(dict.fromkeys([*_of_queues(network), *needed, *network.traits.metrics]))


def _of_queues(network: Network) -> list[str]:
    """These are in a round's row already."""
    return [] if network.traffic is None else list(QUEUE_OUTCOMES)


class Outcomes:
    def __init__(
        self, network: Network, roster: Roster, timeline: Timeline, game: Game, judging: Judging, caches: NoCaches
    ) -> None:
        self._network = network
        self._knows_quality = roster.knows_quality
        self._primaries = timeline.primaries
        self._senses = SENSED in roster.needs
        self._recorded = [] if judging is Judging.NONE else recorded_outcomes(network, roster, game)
        self._of_the_model = [name for name in dict.fromkeys([*roster.needs, *self._recorded]) if name != SENSED]
        self._in_the_row = [*network.traits.metrics] if network.world.payoff.model == REAL else _of_queues(network)
        self._axes = {name: axis for axis, name in enumerate(POSITION) if name not in game.model.outcomes()}
        self._equal_quality = quality_of([1.0] * network.world.bands)
        self._quality = caches.last(_quality)
        self._sensed = caches.last(self._sensed_along_links)

    def tell(
        self, game: Game, now: Conditions, actions: Actions, found_free: Floats | None, row: Row
    ) -> dict[str, Numbers]:
        """Also adds to `row` those that are recorded."""
        if not (self._of_the_model or self._senses):
            return {}
        actions = now.with_blocked(actions)
        availability = now.free_shares if found_free is None else found_free
        in_range = now.layout.links
        told: dict[str, Numbers] = {}
        for name in self._of_the_model:
            if name in self._in_the_row:
                told[name] = row[name]
            elif name in self._axes:
                told[name] = _positions(now.layout.site)[:, self._axes[name]] * actions.on_air
            else:
                told[name] = game.outcome(name, availability, actions)
            if in_range is not None and game.outcomes[name].per_neighbour:
                told[name] = self._for_all_links(told[name], in_range, game.outcomes[name].out_of_range)
        if self._senses:
            told[SENSED] = self._sensed(actions, in_range)
        for name in self._recorded:
            row[name] = told[name]
        return told

    def quality_for(self, user: int) -> tuple[float, ...]:
        """The public quality in the coming round. To a user who is not told it, all bands are equal."""
        if not self._knows_quality[user]:
            return self._equal_quality
        availability = self._primaries.public_availability
        local = self._network.local
        return _quality(availability * local.idle[user]) if local else self._quality(availability)

    def _sensed_along_links(self, actions: Actions, in_range: Ints | None) -> Ints:
        sent = actions.as_sensed()
        by_user = np.empty((len(sent.band), 2), np.int64)
        by_user[:, 0] = sent.band
        by_user[:, 1] = OFF_AIR if sent.second_band is None else sent.second_band
        bands = by_user.take(self._network.graph.links[1], axis=0)
        return bands if in_range is None else self._for_all_links(bands[in_range], in_range, OFF_AIR)

    def _for_all_links(self, values: Numbers, in_range: Ints, out_of_range: float) -> Numbers:
        """A rule's neighbours are all whom it ever meets, and `values` are for those in range."""
        spread = np.full((2 * self._network.graph.edge_count, *values.shape[1:]), out_of_range, values.dtype)
        spread[in_range] = values
        return spread


def _positions(site: Site) -> Floats:
    """[user, 2], of the end of each link that moves, or else of its transmitter."""
    if site.moves:
        return site.graph.ends_placed[0 if site.neighbours_change else 1]
    return np.concatenate([run.graph.ends_placed[0] for run in site.runs])


def _quality(availability: Floats) -> tuple[float, ...]:
    return quality_of(availability.tolist())
