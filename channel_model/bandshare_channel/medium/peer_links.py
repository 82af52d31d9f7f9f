"""Which announcements get through to which neighbours, when, and what airtime they take."""

from collections import deque

import numpy as np

from bandshare_channel.arrays import OFF_AIR, Bools, Floats, Ints, Numbers, Reused
from bandshare_channel.block import Actions, Row
from bandshare_channel.draws import draw_for, each_stream
from bandshare_channel.models.model import Model
from bandshare_channel.models.radio_model import RadioModel
from bandshare_channel.world.propagation import from_db
from bandshare_protocol.wire.actions import MAX_VALUES
from bandshare_protocol.world.frames import air_bits
from bandshare_protocol.world.settings import World

LEAST_SINR = float(from_db(1.46))
"""The SINR from which 802.11's lowest rate is chosen."""
DRAWN_AHEAD = 1 << 17


def left_for_data(world: World, airtime_bits: Numbers) -> Floats:
    """Each user's share of the round that its announcements and its neighbours' leave."""
    assert world.round_seconds
    return np.asarray(np.maximum(0, 1 - airtime_bits / (1e6 * world.peer_links.rate * world.round_seconds)))


class Air:
    """Losses are drawn for every link in every round, used or not, so two rules on one seed meet the same."""

    def __init__(self, model: Model, talks: Bools) -> None:
        world, self.talks = model.network.world, talks
        self.size, self.settings, self.seconds = model.users, world.peer_links, world.round_seconds
        self.listeners, self.senders, _ = model.graph.links
        self.radio_model = model if self.settings.physical and isinstance(model, RadioModel) else None
        frame, rate = self.settings.frame, self.settings.rate
        self.frames = np.array([air_bits(frame, rate, world.bands, count) for count in range(MAX_VALUES + 1)], np.int32)
        self.rng = model.network.rng("peer loss")
        self._links_of_runs = [2 * run.graph.edge_count for run in model.network.runs]
        fades = (
            self.radio_model and self.radio_model.fades
        )  # fades come from the same stream, so losses cannot be drawn ahead
        self._rounds_ahead = 1 if fades else min(world.rounds, 128, DRAWN_AHEAD // (len(self.senders) + 1) + 1)
        self._draws: deque[Floats] = deque()
        self.down: Bools | None = None
        nobody, no_links = np.zeros(self.size, np.int32), np.empty(0, np.int64)
        self.on_the_way: deque[tuple[Ints, Ints]] = deque([(no_links, nobody)] * self.settings.delay)
        self.columns: Row = {}
        """The counts of the last round."""
        self._bits, self._open, self._heard = Reused(self._bits_of), Reused(self._between), Reused(self._count_heard)
        self._sending, self._listening = Reused(np.bool_, by_value=True), Reused(self._listeners_of, by_value=True)
        self._arriving = Reused(self._still_listening, by_value=True)
        self._listened_to, self._heard_bits = Reused(self._bits_along), Reused(self._bits_along)

    def carry(self, sizes: Ints, counts: Ints, actions: Actions) -> Ints:
        """Plays a round. Returns the links along which an announcement arrives now."""
        bits, listening = self._bits(sizes, counts), self._listening(actions.band)
        through = detected = self._open(self._sending(sizes), listening)
        if self.radio_model:
            detected, through = self._received(self.radio_model, actions, through)
        if self.settings.loss:
            through = through.compress(~self._lost().take(through))
        self.on_the_way.append((through, bits))
        sent_then, bits_then = self.on_the_way.popleft()
        links: Ints = self._arriving(sent_then, listening)
        self.columns = {"announced_bytes": sizes, "air_bits": bits, "heard": self._heard(links)}
        if self.seconds:
            heard, airtime = self._heard_bits(links, bits_then), bits + self._listened_to(detected, bits)
            self.columns |= {"sent_bits": bits, "heard_bits": heard, "airtime_bits": airtime}
        return links

    def _bits_of(self, sizes: Ints, counts: Ints) -> Ints:
        return self.frames.take(counts) * (sizes > 0)

    def _listeners_of(self, band: Ints) -> Bools:
        return self.talks & np.not_equal(band, OFF_AIR)

    def _between(self, sending: Bools, listening: Bools) -> Ints:
        return (sending.take(self.senders) & listening.take(self.listeners)).nonzero()[0]

    def _count_heard(self, links: Ints) -> Ints:
        return np.bincount(self.senders.take(links), minlength=self.size)

    def _still_listening(self, links: Ints, listening: Bools) -> Ints:
        return links[listening[self.listeners[links]]] if self.settings.delay else links

    def _bits_along(self, links: Ints, bits: Ints) -> Numbers:
        """For each user, the bits that come to it along these links."""
        return np.bincount(self.listeners[links], bits[self.senders[links]], self.size).astype(np.float64)

    def _received(self, radio: RadioModel, actions: Actions, links: Ints) -> tuple[Ints, Ints]:
        """The links whose frame is detected above the noise, and those whose frame also survives the interference."""
        fades = draw_for(self.rng, "standard_exponential", self.listeners)[links] if radio.fades else 1
        if not len(links):
            return links, links
        signal, interference = radio.reception(actions, links)
        noise = radio.noise[actions.band[self.senders[links]]]
        detected = signal * fades >= np.maximum(LEAST_SINR * noise, radio.sensitivity)
        return links[detected], links[detected & (signal * fades >= LEAST_SINR * (noise + interference))]

    def _lost(self) -> Bools:
        if not self._draws:
            runs = zip(each_stream(self.rng), self._links_of_runs, strict=True)
            self._draws += list(np.hstack([rng.random_sample((self._rounds_ahead, links)) for rng, links in runs]))
        loss, burst, draws = self.settings.loss, self.settings.burst, self._draws.popleft()
        if burst is None or self.down is None or loss == 1:
            self.down = draws < loss
        else:
            self.down = draws < np.where(self.down, 1 - 1 / burst, loss / (1 - loss) / burst)
        return self.down
