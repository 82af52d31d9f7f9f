"""What a rule is told, worked out from the stations, the survey and the scans of one round."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import harmonic_mean
from typing import Any

from bandshare_agents.prices import from_db, in_db
from bandshare_agents.radios.hostapd.access_point import View
from bandshare_agents.radios.hostapd.beacons import CARRIER_SENSE_DBM, Beacon, one_for_each_radio
from bandshare_agents.radios.hostapd.channels import Channel
from bandshare_agents.radios.hostapd.survey import Survey
from bandshare_protocol.wire.controls import USUAL_POWER_DBM
from bandshare_protocol.wire.levels import NO_SIGNAL_DBM

MAC_EFFICIENCY = 0.65
"""The share of a bit rate that is left for data, after preambles, back-off and acknowledgements."""
UNKNOWN_SHARE = 0.5
"""Of the air, if neither counters nor scans tell. That is neither a quiet channel nor a starved one."""
USUAL_NOISE_DBM = -95.0

FROM_STATIONS = ("signal_dbm", "station_dbm", "gain_db", "sent_mbps")
FROM_SCANS = (
    *("load", "collided", "busy", "noise_dbm", "interference_dbm", "sinr_db"),
    *("neighbour_dbm", "neighbour_rx_dbm", "sensed"),
)
"""Only a scan moves the survey's counters of the other channels, so those count too."""


@dataclass(frozen=True)
class Measurements:
    """Each name in FROM_STATIONS and FROM_SCANS is an attribute."""

    view: View
    centres: Sequence[int]
    """Each band's."""
    usable: Collection[int]
    """The channels that it is on or may go to. The others have no values, so that no rule is drawn to them."""
    neighbours: Mapping[int, str | None]
    sent_mbps: float
    station_dbm: list[float]
    """From the weakest up, and never empty."""
    bit_rates: Sequence[float]
    survey: Survey
    beacons: Sequence[Beacon]
    scanned: Collection[int]

    def service_rate(self, max_mbps: float) -> float:
        """Stations that get as many bytes each share the harmonic mean of their bit rates."""
        alone = min(MAC_EFFICIENCY * harmonic_mean(self.bit_rates), max_mbps) if self.bit_rates else max_mbps
        return max(alone * self._share_left(), self.sent_mbps)

    @property
    def load(self) -> list[int | None]:
        return self._for_bands(lambda centre: self._load(Channel.narrow(centre)))

    @property
    def collided(self) -> bool | None:
        load = self._load(Channel.narrow(self.view.channel.primary))
        return None if load is None else load > 0

    @property
    def busy(self) -> list[float | None]:
        return self._for_bands(self._busy)

    @property
    def noise_dbm(self) -> list[float | None]:
        return self._for_bands(self._noise_dbm)

    @property
    def interference_dbm(self) -> list[float | None]:
        return self._for_bands(lambda centre: self._interference_dbm(Channel.narrow(centre)))

    @property
    def signal_dbm(self) -> float:
        return self.station_dbm[0]

    @property
    def sinr_db(self) -> float | None:
        interference = self._interference_dbm(self.view.channel)
        return None if interference is None else self.signal_dbm - interference

    @property
    def gain_db(self) -> list[float | None]:
        """This takes the link as reciprocal: the station hears the access point as well as it is heard itself."""
        power = USUAL_POWER_DBM if self.view.power_dbm is None else self.view.power_dbm
        return self._for_bands(lambda _: self.signal_dbm - power)

    @property
    def neighbour_dbm(self) -> list[float | None]:
        unheard = NO_SIGNAL_DBM if self.scanned else None
        heard = self._neighbours_heard
        return [heard[user].level_dbm if user in heard else unheard for user in self.neighbours]

    @property
    def neighbour_rx_dbm(self) -> list[float | None]:
        """An access point cannot measure at its stations."""
        return self.neighbour_dbm

    @property
    def sensed(self) -> dict[int, list[int]]:
        primaries = {user: beacon.channel.primary for user, beacon in self._neighbours_heard.items()}
        return {user: [self.centres.index(centre)] for user, centre in primaries.items() if centre in self.centres}

    @property
    def _neighbours_heard(self) -> dict[int, Beacon]:
        by_address: dict[str | None, Beacon] = {beacon.address: beacon for beacon in self.beacons}
        return {user: by_address[address] for user, address in self.neighbours.items() if address in by_address}

    @cached_property
    def _others(self) -> list[Beacon]:
        foreign = (beacon for beacon in self.beacons if beacon.address not in self.view.status.addresses)
        return one_for_each_radio(foreign, {address for address in self.neighbours.values() if address})

    def _for_bands(self, value: Callable[[int], Any]) -> list[Any]:
        return [value(centre) if centre in self.usable else None for centre in self.centres]

    def _is_surveyed(self, centre: int) -> bool:
        return self.survey.is_in_use(centre) or centre in self.scanned

    def _busy(self, centre: int) -> float | None:
        spell = self.survey.spells.get(centre)
        return spell.busy_share if spell and self._is_surveyed(centre) else None

    def _noise_dbm(self, centre: int) -> float | None:
        return self.survey.noise_dbm(centre) if self._is_surveyed(centre) else None

    def _load(self, channel: Channel) -> int | None:
        if channel.primary not in self.scanned:
            return None
        loud = (other for other in self._others if other.level_dbm >= CARRIER_SENSE_DBM)
        return sum(other.channel.share_in(channel) > 0 for other in loud)

    def _interference_dbm(self, channel: Channel) -> float | None:
        if channel.primary not in self.scanned:
            return None
        noise = from_db(self._noise_dbm(channel.primary) or USUAL_NOISE_DBM) * len(channel.parts)
        return in_db(noise + sum(from_db(other.level_dbm) * other.channel.share_in(channel) for other in self._others))

    def _share_left(self) -> float:
        if spell := self.survey.spell_in_use(self.view.channel.primary):
            return spell.share_left
        load = self._load(self.view.channel)
        return UNKNOWN_SHARE if load is None else 1 / (1 + load)
