"""The modes of a scene's transmitters, and the levels at which they hear each other and hit each other's stations.

A mode is a transmitter at one width. A transmitter has a mode for its chosen width and for each narrower one, since it
sends on the widest part of its channel that is free.
"""

from typing import NamedTuple

import numpy as np

from bandshare_channel.arrays import Bools, Floats, Ints, items_of, on_band
from bandshare_channel.models.wifi.links import WifiLinks
from bandshare_channel.models.wifi.phy import FAINTEST
from bandshare_channel.models.wifi.scene import Scene


class Modes(NamedTuple):
    """Those of one transmitter follow each other, from the narrowest."""

    transmitter: Ints
    span: Ints
    first: Ints
    """Transmitter t has the modes from first[t] up to first[t + 1]."""


class Hearing(NamedTuple):
    """Pairs of modes, sorted. Those of one transmitter hear each other, since it sends in only one at a time."""

    listener: Ints
    sender: Ints
    loudness: Floats

    def among(self, kept: Ints | Bools) -> "Hearing":
        return Hearing(self.listener[kept], self.sender[kept], self.loudness[kept])


class Receptions(NamedTuple):
    """Each mode with each station that it serves."""

    mode: Ints
    station: Ints
    signal: Floats


class Hits(NamedTuple):
    """The other modes that arrive at each reception, in the order of the receptions."""

    reception: Ints
    sender: Ints
    power: Floats
    locks: Bools

    def among(self, kept: Ints | Bools) -> "Hits":
        return Hits(self.reception[kept], self.sender[kept], self.power[kept], self.locks[kept])


class Air(NamedTuple):
    modes: Modes
    hearing: Hearing
    receptions: Receptions
    hits: Hits


def air_of(links: WifiLinks, scene: Scene) -> Air:
    phy = links.phy
    tuning = links.tuning
    chosen = tuning.span(scene.user, links.channel(scene.band, scene.controls))
    modes = _modes(tuning.narrowed[:, chosen].T)
    receptions = _receptions(links, scene, modes, chosen)
    listener, sender, pair = _meeting(scene, modes, (tuning.overlap > 0)[chosen[scene.victim], chosen[scene.source]])
    user = scene.user[modes.transmitter]
    band = scene.band[modes.transmitter]
    power = scene.power[modes.transmitter]
    threshold = links.threshold(scene.user, scene.controls)[modes.transmitter]

    level = on_band(links.sensed, pair, band[listener]) * power[sender]
    loudness = phy.loudness(level, modes.span[listener], modes.span[sender], threshold[listener])
    is_itself = modes.transmitter[listener] == modes.transmitter[sender]
    loudness[is_itself] = 1
    hearing = Hearing(listener, sender, loudness).among(np.flatnonzero(loudness >= FAINTEST))

    others = np.flatnonzero(~is_itself)
    reception, items = items_of(listener[others].searchsorted(np.arange(len(user) + 1)), receptions.mode)
    met = others[items]
    victim = listener[met]
    sender = sender[met]
    place = receptions.station - links.graph.first_stations[user[receptions.mode]]
    level = on_band(links.arriving, links.first_path[pair[met]] + place[reception], band[victim]) * power[sender]
    arriving = level * tuning.overlap[modes.span[victim], modes.span[sender]]
    locks = phy.locks_on(level, modes.span[victim], modes.span[sender], threshold[victim])
    tolerated = phy.tolerated(receptions.signal, modes.span[receptions.mode])
    felt = np.flatnonzero(locks | (arriving >= FAINTEST * tolerated[reception]))
    return Air(modes, hearing, receptions, Hits(reception, sender, arriving, locks).among(felt))


def _modes(spans: Ints) -> Modes:
    """`spans` is [transmitter, step], and repeats the widest."""
    is_new = np.ones(spans.shape, np.bool_)
    is_new[:, 1:] = spans[:, 1:] != spans[:, :-1]
    transmitter = np.nonzero(is_new)[0]
    return Modes(transmitter, spans[is_new], transmitter.searchsorted(np.arange(len(spans) + 1)))


def _receptions(links: WifiLinks, scene: Scene, modes: Modes, chosen: Ints) -> Receptions:
    mode, station = items_of(links.graph.first_stations, scene.user[modes.transmitter])
    transmitter = modes.transmitter[mode]
    signal = on_band(links.own, station, scene.band[transmitter]) * scene.power[transmitter]
    # A station that is out of reach at the chosen width does not hold the others back. If all are, it sends in vain.
    is_reached = signal >= links.phy.sensitivity[chosen[transmitter]]
    served = np.flatnonzero(is_reached | (np.bincount(mode, is_reached) == 0)[mode])
    if not links.fades:
        signal = signal * is_reached
    return Receptions(mode[served], station[served], signal[served])


def _meeting(scene: Scene, modes: Modes, overlaps: Bools) -> tuple[Ints, Ints, Ints]:
    """The two modes, and their transmitters' place in the model's list, for the scene's pairs that overlap."""
    sends = scene.power > 0
    met = np.flatnonzero(overlaps & sends[scene.victim] & sends[scene.source])
    listener, sender = scene.victim[met], scene.source[met]
    if len(modes.span) > len(sends):
        listener, items = items_of(listener.searchsorted(np.arange(len(sends) + 1)), modes.transmitter)
        whose, sender = items_of(modes.first, sender[items])
        listener = listener[whose]
        met = met[items[whose]]
    differ = listener != sender
    return listener[differ], sender[differ], scene.pair[met[differ]]
