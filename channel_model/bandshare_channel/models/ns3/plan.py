"""A round's actions as the input of `networks.cc`, which describes the format. It has only the users who send."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import Floats, Ints
from bandshare_channel.models.ns3.back_offs import first_back_offs
from bandshare_channel.models.ns3.channels import FIRST_AT_5_GHZ, primary_channels, tuned
from bandshare_channel.models.wifi import Wifi
from bandshare_channel.world.propagation import from_db
from bandshare_channel.world.site import Site
from bandshare_protocol.wire.controls import CARRIER_SENSE, POWER, WIDTH
from bandshare_protocol.wire.levels import NO_SIGNAL_DBM
from bandshare_protocol.world.bonding import NARROWEST_MHZ

WARM_UP_SECONDS = 0.03
"""Played before a plan's first round, and not counted. Queues and rates settle in that time."""
COLD_WARM_UP_SECONDS = {"802.11a": 0.1, "802.11ax": 0.4}
"""The same where no earlier plan hands on its back-offs, which take longer."""
THERMAL_NOISE_DBM = -100.965
"""In 20 MHz, as ns-3 has it."""
LEAST_GAIN = 1e-30


class Plan(NamedTuple):
    text: str
    networks: int


class Plans:
    def __init__(self, site: Site, parameters: Wifi.Parameters) -> None:
        self._site = site
        self._parameters = parameters

    def networks(self, actions: Actions) -> dict[int, tuple[float, ...]]:
        """By user, all that ns-3 is told of the actions. While this stays the same, it plays on."""
        site = self._site
        channels = primary_channels(site, actions.band)
        stations = np.diff(site.graph.first_stations).tolist()
        networks: dict[int, tuple[float, ...]] = {}
        for user in np.flatnonzero(actions.transmitting).tolist():
            chosen = {name: float(values[user]) for name, values in actions.controls.items()}
            demand = np.inf if site.demand is None else float(site.demand[user])
            networks[user] = (
                *tuned(channels[user], chosen.get(WIDTH, NARROWEST_MHZ)),
                chosen[POWER],
                chosen.get(CARRIER_SENSE, self._parameters.carrier_sense_dbm),
                demand if np.isfinite(demand) else 0,
                stations[user],
            )
        return networks

    def of(self, actions: Actions, seed: int, back_offs: Ints | None = None) -> Plan:
        """`back_offs` are as the last round left them: [user, 2]."""
        site = self._site
        graph = site.graph
        parameters = self._parameters
        networks = self.networks(actions)
        owners = np.append(np.arange(graph.size), graph.station_owners)
        ends = np.concatenate([np.flatnonzero(owners == user) for user in networks])
        noise_figure = round(site.world.noise_dbm[0] - THERMAL_NOISE_DBM, 3)
        other_channel = NO_SIGNAL_DBM if parameters.other_channel_dbm is None else parameters.other_channel_dbm
        warm_up = WARM_UP_SECONDS
        if back_offs is None:
            warm_up = COLD_WARM_UP_SECONDS[parameters.standard]
            back_offs = first_back_offs(graph.size)
        # Places only delay the signals, and a table of gains need not have any.
        places = graph.ends_as_points[ends] if graph.gains_db is None else np.zeros(len(ends))
        lines: list[Iterable[object]] = [
            (self._standard(actions), seed, noise_figure, parameters.sensitivity_dbm, other_channel),
            (warm_up, len(networks)),
            *((*network, *back_offs[user].tolist()) for user, network in networks.items()),
            *zip(places.real.round(2).tolist(), places.imag.round(2).tolist(), strict=True),
            *self._gains_db(ends, actions.band[owners[ends]]).tolist(),
        ]
        return Plan("".join(" ".join(map(str, line)) + "\n" for line in lines), len(networks))

    def _standard(self, actions: Actions) -> str:
        """At 2.4 GHz, 802.11g has the rates and frames of 802.11a."""
        if self._parameters.standard == "802.11ax":
            return "ax"
        return "a" if min(primary_channels(self._site, actions.band)) >= FIRST_AT_5_GHZ else "g"

    def _gains_db(self, ends: Ints, bands: Ints) -> Floats:
        """[sender, receiver] among these ends, which are numbered as the transmitters and then the stations.

        A path has the gain of its sender's band. It is the same both ways, unless a table says otherwise.
        """
        gains = self._site.gains
        graph = self._site.graph
        is_station = ends >= graph.size
        users = ends[~is_station]
        stations = ends[is_station] - graph.size
        of_users = bands[~is_station, None]
        of_stations = bands[is_station, None]
        if graph.gains_db is None:
            among_stations = from_db(-gains.loss(ends[is_station, None], ends[is_station]))
        else:  # a table has no such paths, so those between their access points stand in
            owners = graph.station_owners[stations]
            among_stations = gains.between(owners, owners[:, None], True, of_stations)
        table = np.empty((len(ends), len(ends)))
        table[np.ix_(~is_station, ~is_station)] = gains.between(users, users[:, None], True, of_users)
        table[np.ix_(~is_station, is_station)] = gains.at_stations(stations, users[:, None], of_users)
        table[np.ix_(is_station, ~is_station)] = gains.at_stations(stations[:, None], users, of_stations)
        table[np.ix_(is_station, is_station)] = among_stations
        # The last digits of a logarithm differ between processors.
        return np.asarray(np.round(10 * np.log10(np.maximum(table, LEAST_GAIN)), 3))
