"""The radio behind `--radio hostapd:wlan0`."""

import math
import re
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from bandshare_agents.radios import Radio, RadioSeat
from bandshare_agents.radios.hostapd.access_point import AccessPoint, View
from bandshare_agents.radios.hostapd.channels import MHZ, centre_of, named
from bandshare_agents.radios.hostapd.iw import IwError
from bandshare_agents.radios.hostapd.limits import Limits
from bandshare_agents.radios.hostapd.measurements import FROM_SCANS, FROM_STATIONS
from bandshare_agents.radios.hostapd.meter import Meter
from bandshare_agents.radios.hostapd.tuner import Tuner
from bandshare_agents.radios.log import log
from bandshare_protocol.errors import InputError
from bandshare_protocol.wire.controls import POWER, WIDTH

_NEED_ADDRESSES = {"neighbour_dbm", "neighbour_rx_dbm", "sensed"}


class Hostapd(Radio):
    can_measure = (*FROM_SCANS, *FROM_STATIONS)
    can_set = (POWER, WIDTH)
    usual_switch_interval = 60.0

    def __init__(self, address: str) -> None:
        """`address` is an interface, and perhaps hostapd's control folder: "wlan0" or "wlan0?ctrl=/run/ap0"."""
        self._access_point = AccessPoint(address)
        self._tuner = Tuner(self._access_point, (), ())
        self._has_checked_channels = False

    def take_seat(self, seat: RadioSeat) -> None:
        """Never raises Busy. If the access point is out of service, its channels are checked once it is back."""
        if seat.settings.max_mbps is None:
            raise self._unfit("it measures in Mbit/s. Add radio.max_mbps: what it carries alone on a free channel.")
        self._seat = seat
        self._max_mbps = seat.settings.max_mbps
        self._centres = [self._centre(hertz) for hertz in seat.settings.frequencies]
        self._tuner = Tuner(self._access_point, self._centres, seat.settings.radar_channels)
        self._meter = Meter(self._access_point, seat, self._centres, self._addresses(seat))
        with suppress(Radio.Busy):
            self._begin_measuring()

    def tuned_to(self) -> dict[str, float]:
        self._access_point.iw.start_call()
        view = self._tuner.look()
        place = {"frequency": view.channel.primary * MHZ, WIDTH: float(view.channel.width)}
        if view.power_dbm is not None:
            place[POWER] = view.power_dbm
        if self._tuner.radar_moved_it(view):
            place["radar"] = True
        return place

    def tune(self, frequency: float, power_dbm: float | None = None, width_mhz: float | None = None) -> None:
        primary = centre_of(frequency)
        if primary is None:
            raise Radio.Refused(f"{frequency / MHZ:g} MHz is no Wi-Fi channel")
        if power_dbm is not None and not math.isfinite(power_dbm):
            raise Radio.Refused(f"{power_dbm} dBm is no transmit power")
        self._access_point.iw.start_call()
        self._tuner.tune(primary, width_mhz, power_dbm)

    def transmit(self, seconds: float) -> None:
        """The traffic is the stations' own."""
        time.sleep(seconds)

    def measure(self) -> dict[str, Any]:
        view, usable = self._begin_measuring()
        found = self._meter.measure(view, usable)
        needs = {need: getattr(found, need) for need in self._seat.needs}
        return {"mbps": found.sent_mbps, "service_rate": found.service_rate(self._max_mbps), **needs}

    def close(self) -> None:
        """The access point goes on serving where it is."""
        self._access_point.close()

    def _begin_measuring(self) -> tuple[View, list[int]]:
        """Where it is, and those of the scenario's channels that it is on or may go to now."""
        self._access_point.iw.start_call()
        view = self._tuner.look()
        self._meter.follow(view)
        usable = {view.channel.primary}
        with suppress(IwError):  # then `tune` would refuse all the others
            limits = self._access_point.limits()
            if not self._has_checked_channels:
                self._check_channels(view, limits)
            usable.update(centre for centre in self._centres if not self._objection(view, limits, centre))
        return view, sorted(usable.intersection(self._centres))

    def _objection(self, view: View, limits: Limits, centre: int, *, lasting_only: bool = False) -> str | None:
        """A channel is usable if it is so at any width that the rule may choose."""
        widths: Sequence[float | None] = sorted(self._seat.controls.get(WIDTH, ())) or [None]
        reasons = [self._tuner.objection(view, limits, centre, width, lasting_only=lasting_only) for width in widths]
        return reasons[0] if all(reasons) else None

    def _check_channels(self, view: View, limits: Limits) -> None:
        reasons = {centre: self._objection(view, limits, centre, lasting_only=True) for centre in self._centres}
        if all(reasons.values()):
            raise self._unfit(
                f"it can use none of the scenario's channels. For the first, {reasons[self._centres[0]]}. "
                "Give the scenario channels that `iw phy` and hostapd's hw_mode allow."
            )
        self._has_checked_channels = True
        alike = defaultdict[str, list[str]](list)
        for centre, reason in reasons.items():
            if reason:
                alike[reason.replace(named(centre), "it")].append(named(centre))
        for reason, channels in alike.items():
            log.warning("%s will not go to %s: %s.", self._access_point.name, ", ".join(channels), reason)

    def _centre(self, hertz: float) -> int:
        centre = centre_of(hertz)
        if centre is None:
            raise self._unfit(
                f"{hertz / MHZ:.9g} MHz is no Wi-Fi channel at 2.4 or 5 GHz. "
                "Give radio.frequencies the channels' centres in hertz, such as 2412e6."
            )
        return centre

    def _addresses(self, seat: RadioSeat) -> dict[int, str | None]:
        """Each neighbour's BSSID, as `iw` writes it."""
        addresses: dict[int, str | None] = {}
        for user, written in seat.neighbours.items():
            address = (written or "").lower().replace("-", ":")
            addresses[user] = address if re.fullmatch(r"([0-9a-f]{2}:){5}[0-9a-f]{2}", address) else None
            if addresses[user] is None and _NEED_ADDRESSES.intersection(seat.needs):
                raise self._unfit(
                    f"the rule measures its neighbours, but user {user} has no valid BSSID. "
                    'Add that to radio.addresses, written as "02:00:00:00:01:00".'
                )
        return addresses

    def _unfit(self, reason: str) -> InputError:
        return InputError(f"{self._access_point.where}: {reason}")
