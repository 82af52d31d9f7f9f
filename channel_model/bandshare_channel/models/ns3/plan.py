"""A round's actions as the input of `networks.cc`, which describes the format. It has only the users who send."""

from collections.abc import Iterable

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import Floats, Ints
from bandshare_channel.models.ns3.channels import FIRST_AT_5_GHZ, channels_of_bands, tuned
from bandshare_channel.models.wifi import Wifi
from bandshare_channel.world.propagation import from_db
from bandshare_channel.world.site import Site
from bandshare_protocol.wire.controls import CARRIER_SENSE, POWER, WIDTH
from bandshare_protocol.world.bonding import NARROWEST_MHZ

WARM_UP_SECONDS = {"802.11a": 0.03, "802.11ax": 0.1}
"""Played before a plan's first round, and not counted. Back-offs, queues and rates settle in that time."""
THERMAL_NOISE_DBM = -100.965
"""In 20 MHz, as ns-3 has it."""
LEAST_GAIN = 1e-30


class Plans:
    def __init__(self, site: Site, parameters: Wifi.Parameters) -> None:
        self._site = site
        self._parameters = parameters
        self._channels = channels_of_bands(site)

    def choices(self, actions: Actions) -> list[tuple[float, ...]]:
        """All that ns-3 gets to know of the actions. While this stays the same, it plays on."""
        senders = np.flatnonzero(actions.transmitting).tolist()
        return [(user, int(actions.band[user]), *self._network(actions, user)) for user in senders]

    def text(self, actions: Actions, seed: int) -> str:
        site = self._site
        graph = site.graph
        parameters = self._parameters
        senders = np.flatnonzero(actions.transmitting).tolist()
        owners = np.append(np.arange(graph.size), graph.station_owners)
        ends = np.concatenate([np.flatnonzero(owners == user) for user in senders])
        noise_figure = site.world.noise_dbm[0] - THERMAL_NOISE_DBM
        warm_up = WARM_UP_SECONDS[parameters.standard]
        # Places only delay the signals, and a table of gains need not have any.
        places = graph.ends_as_points[ends] if graph.gains_db is None else np.zeros(len(ends))
        lines: list[Iterable[object]] = [
            (self._standard(), seed, round(noise_figure, 3), parameters.sensitivity_dbm, warm_up, len(senders)),
            *(self._network(actions, user) for user in senders),
            *zip(places.real.round(2).tolist(), places.imag.round(2).tolist(), strict=True),
            *self._gains_db(ends, actions.band[owners[ends]]).tolist(),
        ]
        return "".join(" ".join(map(str, line)) + "\n" for line in lines)

    def _standard(self) -> str:
        """At 2.4 GHz, 802.11g has the rates and frames of 802.11a."""
        if self._parameters.standard == "802.11ax":
            return "ax"
        return "a" if self._channel(0) >= FIRST_AT_5_GHZ else "g"

    def _channel(self, band: int) -> int:
        channel = self._channels[band]
        assert channel is not None
        return channel

    def _network(self, actions: Actions, user: int) -> tuple[float, ...]:
        site = self._site
        chosen = {name: float(values[user]) for name, values in actions.controls.items()}
        channel = self._channel(actions.band[user])
        if site.off_plan is not None and not np.isnan(site.off_plan[user]):
            channel = int(site.off_plan[user])
        demand = np.inf if site.demand is None else float(site.demand[user])
        return (
            *tuned(channel, chosen.get(WIDTH, NARROWEST_MHZ)),
            chosen[POWER],
            chosen.get(CARRIER_SENSE, self._parameters.carrier_sense_dbm),
            demand if np.isfinite(demand) else 0,
            int(site.graph.first_stations[user + 1] - site.graph.first_stations[user]),
        )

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
