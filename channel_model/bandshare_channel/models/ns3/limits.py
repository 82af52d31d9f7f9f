"""What ns-3 is not asked to play. All of it is refused, so that nothing is ignored."""

from collections.abc import Iterator

import numpy as np

from bandshare_channel.models.ns3.channels import CHANNELS, FIRST_AT_5_GHZ, channels_of_bands
from bandshare_channel.models.wifi import Wifi
from bandshare_channel.world.site import Site
from bandshare_protocol.wire.controls import CARRIER_SENSE, POWER, SILENT, WIDTH
from bandshare_protocol.world.bands import megahertz

MAX_RADIOS = 200
"""Access points and stations. Every frame reaches each of them, so the work can rise with the square."""
SHORTEST_ROUND_MS = 10
_PARAMETERS = ("standard", "carrier_sense_dbm", "other_channel_dbm", "sensitivity_dbm")
_CONTROLS = (POWER, SILENT, WIDTH, CARRIER_SENSE)
_REMOVE = 'Remove it, or keep to payoff.model = "wifi".'

Refusals = Iterator[tuple[str, str]]


def refusals(site: Site, parameters: Wifi.Parameters) -> Refusals:
    yield from _of_channels(site)
    for key, is_given, reason in _parts_of_the_world(site):
        if is_given:
            yield key, f"{reason}. {_REMOVE}"
    for name in parameters.model_dump(exclude_defaults=True, exclude=set(_PARAMETERS)):
        yield f"payoff.{name}", f"ns-3 has no such setting. {_REMOVE}"
    for name in site.controls:
        if name not in _CONTROLS:
            yield "groups", f"ns-3 has no control {name}. {_REMOVE}"
    if site.world.round_ms and site.world.round_ms < SHORTEST_ROUND_MS:
        yield "round_ms", f"one transmission can take over 5 ms in ns-3. Use at least {SHORTEST_ROUND_MS}."
    radios = site.graph.size + len(site.graph.station_owners)
    if radios > MAX_RADIOS:
        count = f"it has {radios:,} access points and stations, and the limit for ns-3 is {MAX_RADIOS}"
        yield "topology", f'{count}. Use fewer, or keep to payoff.model = "wifi".'


def _parts_of_the_world(site: Site) -> list[tuple[str, object, str]]:
    world = site.world
    spectrum = world.spectrum
    assert world.propagation
    no_primaries = "ns-3 plays no primaries, though fixed users can stand in for other networks"
    no_errors = "ns-3 senses the air itself"
    return [
        ("recording", site.replay is not None, no_primaries),
        ("spectrum.chain", spectrum.chain, no_primaries),
        ("primaries or spectrum.by_user", site.local, no_primaries),
        ("spectrum.availability", min(spectrum.availability or [1]) < 1, no_primaries),
        ("changes", any(min(change.availability) < 1 for change in world.changes), no_primaries),
        ("spectrum.false_alarm", spectrum.false_alarm, no_errors),
        ("spectrum.missed_detection", spectrum.missed_detection, no_errors),
        ("mobility", world.mobility, "nobody moves in ns-3"),
        ("propagation.fading", world.propagation.fading != "none", "ns-3 is given gains that do not fade"),
        ("topology.path", site.changes, "its gains change with time, and ns-3 is given steady ones"),
        ("groups.traffic", site.traffic is not None, "ns-3 keeps its own queues, and takes only demand_mbps"),
        ("peer_links.physical", world.peer_links.physical, "announcements do not go through ns-3"),
        ("pacing", world.pacing, "ns-3 cannot keep up with a clock, and round_ms gives the length of its rounds"),
    ]


def _of_channels(site: Site) -> Refusals:
    in_use = []
    for band, channel in enumerate(channels_of_bands(site)):
        if channel is None:
            edges = megahertz(*(site.world.spectrum.edges or [])[band])
            cure = 'Name a plan, such as "wifi-2.4" or "wifi-5".'
            yield "spectrum.bands", f"band {band}, {edges}, is not a Wi-Fi channel of 20 MHz that ns-3 has. {cure}"
        else:
            in_use.append(channel)
    if site.off_plan is not None:
        for user in np.flatnonzero(~np.isnan(site.off_plan)).tolist():
            channel = int(site.off_plan[user])
            in_use.append(channel)
            if channel not in CHANNELS:
                fault = f"user {site.graph.name(user)} is on channel {channel}, which ns-3 does not have at 20 MHz"
                yield "topology.path", f"{fault}. Give its primary channel, or remove its row."
    if len({channel >= FIRST_AT_5_GHZ for channel in in_use}) > 1:
        yield "spectrum.bands", "ns-3 plays 2.4 GHz or 5 GHz, and both are in use. Make a scenario for each."
