"""Which announcements get through to which neighbours, when, and what airtime they take."""

from collections import deque
from typing import Any, cast

import numpy as np

from bandshare_channel.actions import Actions, Announcements
from bandshare_channel.arrays import OFF_AIR, Bools, Floats, Ints, Numbers
from bandshare_channel.block import Row
from bandshare_channel.caches import NoCaches
from bandshare_channel.draws import Rng, draw_for, each_stream
from bandshare_channel.game.game import Game
from bandshare_channel.models.radio_model import RadioModel
from bandshare_channel.world.graph import Graph
from bandshare_channel.world.propagation import from_db
from bandshare_channel.world.site import Site
from bandshare_channel.world.timeline import Conditions
from bandshare_protocol.wire.actions import MAX_VALUES
from bandshare_protocol.world.frames import air_bits
from bandshare_protocol.world.settings import World

LEAST_SINR = float(from_db(1.46))
"""The SINR from which 802.11's lowest rate is chosen."""
DRAWN_AHEAD = 1 << 17
MOST_ROUNDS_AHEAD = 128


def left_for_data(world: World, airtime_bits: Numbers) -> Floats:
    """Each user's share of the round that its announcements and its neighbours' leave."""
    assert world.round_seconds
    return np.asarray(np.maximum(0, 1 - airtime_bits / (1e6 * world.peer_links.rate * world.round_seconds)))


def charged_bits(graph: Graph, talks: Bools, bits: Ints) -> Numbers:
    """What prices apply to: the bits that each user sends and, if its rule listens, those that its neighbours send."""
    return np.asarray(bits + graph.sum_over_neighbours(bits) * talks)


class Losses:
    """They are drawn for every link in every round, used or not, so two rules on one seed meet the same."""

    def __init__(self, site: Site, rng: Rng, draws_ahead: bool) -> None:
        self._settings = site.world.peer_links
        self._rng = rng
        self._links_of_runs = [2 * run.graph.edge_count for run in site.runs]
        affordable = DRAWN_AHEAD // (sum(self._links_of_runs) + 1) + 1
        self._rounds_ahead = min(site.world.rounds, MOST_ROUNDS_AHEAD, affordable) if draws_ahead else 1
        self._draws: deque[Floats] = deque()
        self._down: Bools | None = None

    def advance(self) -> Bools:
        """Whether each link is down in the next round."""
        if not self._draws:
            runs = zip(each_stream(self._rng), self._links_of_runs, strict=True)
            self._draws += list(np.hstack([rng.random_sample((self._rounds_ahead, links)) for rng, links in runs]))
        draws = self._draws.popleft()
        loss = self._settings.loss
        burst = self._settings.burst
        if burst is None or self._down is None or loss == 1:
            self._down = draws < loss
        else:
            self._down = draws < np.where(self._down, 1 - 1 / burst, loss / (1 - loss) / burst)
        return self._down


class PeerLinks:
    """Links are indices into those of the run's graph, whoever is in range."""

    def __init__(self, game: Game, talks: Bools, caches: NoCaches) -> None:
        site = game.model.network
        settings = site.world.peer_links
        self._world = site.world
        self._has_a_length = site.world.round_seconds is not None
        self._counts_charged_bits = site.moves or site.world.prices.charged
        self._talks = talks
        self._users = site.graph.size
        self._listeners, self._senders, _ = site.graph.links
        self.take_airtime = settings.physical and isinstance(game.model, RadioModel)
        """Whether announcements share the air with the data, and need a good enough signal."""
        sizes = [air_bits(settings.frame, settings.rate, site.world.bands, count) for count in range(MAX_VALUES + 1)]
        self._frame_bits = np.array(sizes, np.int32)
        self._rng = site.rng("peer loss")
        self._fades = self.take_airtime and cast(RadioModel, game.model).fades
        # Fades come from the same stream as losses, which then cannot be drawn ahead.
        self._losses = Losses(site, self._rng, draws_ahead=not self._fades) if settings.loss else None
        nothing_sent = np.empty(0, np.int64), np.zeros(self._users, np.int32)
        self._on_the_way: deque[tuple[Ints, Ints]] = deque([nothing_sent] * settings.delay)

        self._bits = caches.last(self._bits_of)
        self._sending = caches.last(np.bool_, equal_results=True)
        self._listening = caches.last(self._listeners_of, equal_results=True)
        self._open = caches.last(self._between)
        self._arriving = caches.last(self._still_listening, equal_results=True)
        self._heard = caches.last(self._count_heard)
        self._heard_bits = caches.last(self._bits_along)
        self._listened_to = caches.last(self._bits_along)
        self._charged = caches.last(self._charged_bits)

    def carry(
        self, game: Game, now: Conditions, actions: Actions, announcements: Announcements, row: Row
    ) -> tuple[Ints, Floats | None]:
        """Plays a round, and adds its counts to `row`.

        Returns the links along which an announcement arrives now, and the share of the round that is left for data.
        """
        sizes, counts = announcements
        bits = self._bits(sizes, counts)
        listening = self._listening(actions.band)
        through = detected = self._open(self._sending(sizes), listening, now.layout.links)
        if self.take_airtime:
            detected, through = self._received(cast(RadioModel, game.model), now, actions, through)
        if self._losses:
            through = through.compress(~self._losses.advance().take(through))
        self._on_the_way.append((through, bits))
        sent_then, bits_then = self._on_the_way.popleft()
        arriving = self._arriving(sent_then, listening)

        row["announced_bytes"] = sizes
        row["air_bits"] = bits
        row["heard"] = self._heard(arriving)
        if self._has_a_length:
            row["sent_bits"] = bits
            row["heard_bits"] = self._heard_bits(arriving, bits_then)
            row["airtime_bits"] = bits + self._listened_to(detected, bits)
        if self._counts_charged_bits:
            row["charged_bits"] = self._charged(now.layout.site.graph, bits)
        if now.layout.links is not None:
            row["listeners_in_range"] = now.layout.site.graph.sum_over_neighbours(self._talks)
        return arriving, left_for_data(self._world, row["airtime_bits"]) if self.take_airtime else None

    def _bits_of(self, sizes: Ints, counts: Ints) -> Ints:
        return self._frame_bits.take(counts) * (sizes > 0)

    def _listeners_of(self, band: Ints) -> Bools:
        return self._talks & np.not_equal(band, OFF_AIR)

    def _between(self, sending: Any, listening: Bools, in_range: Ints | None) -> Ints:
        is_open = sending.take(self._senders) & listening.take(self._listeners)
        return is_open.nonzero()[0] if in_range is None else in_range[is_open[in_range]]  # type: ignore[no-any-return]

    def _count_heard(self, links: Ints) -> Ints:
        return np.bincount(self._senders.take(links), minlength=self._users)

    def _still_listening(self, links: Ints, listening: Bools) -> Ints:
        return links[listening[self._listeners[links]]] if self._world.peer_links.delay else links

    def _bits_along(self, links: Ints, bits: Ints) -> Numbers:
        """For each user, the bits that come to it along these links."""
        return np.bincount(self._listeners[links], bits[self._senders[links]], self._users).astype(np.float64)

    def _charged_bits(self, graph: Graph, bits: Ints) -> Numbers:
        return charged_bits(graph, self._talks, bits)

    def _received(self, model: RadioModel, now: Conditions, actions: Actions, links: Ints) -> tuple[Ints, Ints]:
        """The links whose frame is detected above the noise, and those whose frame also survives the interference."""
        fades = draw_for(self._rng, "standard_exponential", self._listeners)[links] if self._fades else 1
        if not len(links):
            return links, links
        in_range = now.layout.links
        in_this_round = links if in_range is None else in_range.searchsorted(links)
        signal, interference = model.reception(now.with_blocked(actions), in_this_round)
        noise = model.noise[actions.band[self._senders[links]]]
        detected = signal * fades >= np.maximum(LEAST_SINR * noise, model.sensitivity)
        return links[detected], links[detected & (signal * fades >= LEAST_SINR * (noise + interference))]
