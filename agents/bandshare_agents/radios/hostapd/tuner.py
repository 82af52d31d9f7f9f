"""Decides whether a change of channel or power is safe, makes it, and follows where the access point really is."""

import math
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

from bandshare_agents.radios import Radio
from bandshare_agents.radios.hostapd.access_point import POLL_SECONDS, AccessPoint, View
from bandshare_agents.radios.hostapd.channels import NUMBERS, Channel, is_5_ghz, named
from bandshare_agents.radios.hostapd.iw import IwError
from bandshare_agents.radios.hostapd.limits import Limits

LATE_SECONDS = 2.0
"""A switch that is not over this long after its last beacon has failed."""
REST_SECONDS = 3600.0
"""After a switch that was announced and not made. Stations may have followed it, so it is not soon tried again."""
_SPARE_SECONDS = 0.7  # for a last look and the power


@dataclass(frozen=True)
class _Switch:
    start: Channel
    to: Channel
    power_dbm: float | None
    power_before: float | None
    """What to go back to if the switch fails. None if the power was not lowered for it."""
    deadline: float


class Tuner:
    def __init__(self, access_point: AccessPoint, centres: Sequence[int], radar_channels: Collection[int]) -> None:
        self._access_point = access_point
        self._centres = centres
        self._radar_channels = radar_channels
        self._switch: _Switch | None = None
        self._rests_until = -math.inf
        self._kept_width: dict[Channel, int] = {}
        """For both ends of the last switch, the width to keep. Channel 165 has only 20 MHz, but the next has more."""
        self._occupied: set[int] = set()
        """The channels that it was on or was sent to, since radar was last asked about."""

    def look(self) -> View:
        """Raises Busy while a switch is under way."""
        view = self._access_point.look()
        self._occupied.update(view.channel.parts)
        if switch := self._switch:
            if self._is_under_way(view):
                raise Radio.Busy(f"{self._access_point.name} is announcing its switch to {named(switch.to.primary)}")
            self._switch = None
            if view.channel == switch.start:
                self._rests_until = time.monotonic() + REST_SECONDS
            self._settle_power(view, switch)
            view = self._access_point.look()
        return view

    def radar_moved_it(self, view: View) -> bool:
        """True once, if a channel that it has left is now closed because of radar."""
        left = self._occupied - set(view.channel.parts)
        if not left:
            return False
        try:
            limits = self._access_point.limits()
        except IwError:
            return False  # the next call asks again
        self._occupied -= left
        return limits.radar_on(left) is not None

    def objection(
        self, view: View, limits: Limits, primary: int, width: float | None, *, lasting_only: bool = False
    ) -> str | None:
        """Why it may not go there. A width of None keeps the one that it has."""
        to = self._target(view, primary, width)
        modes = set(view.status.modes)
        if is_5_ghz(primary) != is_5_ghz(view.channel.primary) or view.channel.primary not in NUMBERS:
            return f"{named(primary)} is in another frequency band than hostapd's hw_mode"
        if not view.has_usual_width:
            return "a switch cannot keep the unusual width that the access point has"
        if NUMBERS[primary] == 14 and modes:
            return "channel 14 is only for 802.11b"
        if (to.width >= 40 and "ht" not in modes) or (to.width >= 80 and not modes & {"vht", "he"}):
            return f"{to.width} MHz needs {'ieee80211n' if to.width == 40 else 'ieee80211ac'}=1 in hostapd"
        if reason := limits.objection(to, self._radar_channels):
            return reason
        outside = [part for part in to.parts if part not in self._centres]
        if width is not None and outside:
            return f"{to.width} MHz would take in {named(outside[0])}, which is not in the scenario"
        if not lasting_only and (closed := limits.radar_on(to.parts)):
            return f"radar was found on {named(closed)}, which stays closed for 30 minutes"
        return None

    def tune(self, primary: int, width: float | None, power_dbm: float | None) -> None:
        view = self.look()
        try:
            limits = self._access_point.limits()
        except IwError as error:
            raise Radio.Refused(f"the regulatory limits cannot be read: {error}") from None
        if primary != view.channel.primary:
            self._move(view, limits, primary, width, power_dbm)
        elif width is not None and view.channel.width not in (width, Channel.widest(primary, width).width):
            # hostapd says OK. Then Linux fails to finish the switch, and hostapd restarts the access point.
            raise Radio.Refused("a change of width on the same primary channel would drop the stations")
        elif power_dbm is not None:
            self._set_power(view, _within(power_dbm, limits, view.channel))

    def _target(self, view: View, primary: int, width: float | None) -> Channel:
        return Channel.keeping(primary, self._own_width(view)) if width is None else Channel.widest(primary, width)

    def _own_width(self, view: View) -> int:
        return self._kept_width.get(view.channel, view.channel.width)

    def _move(self, view: View, limits: Limits, primary: int, width: float | None, power_dbm: float | None) -> None:
        if reason := self.objection(view, limits, primary, width):
            raise Radio.Refused(reason)
        if time.monotonic() < self._rests_until:
            raise Radio.Refused("the driver did not make its last switch, so the next has to wait for an hour")
        to = self._target(view, primary, width)
        power_before = None
        if power_dbm is not None:
            power_dbm = _within(power_dbm, limits, to)
            # A lower power is set before the switch and a higher one after it, so neither channel's limit is passed.
            if view.power_dbm is not None and power_dbm < view.power_dbm:
                self._set_power(view, power_dbm)
                power_before = view.power_dbm
        announcing = view.status.switch_count * view.status.beacon_seconds
        switch = _Switch(view.channel, to, power_dbm, power_before, time.monotonic() + announcing + LATE_SECONDS)
        self._switch = switch  # also if hostapd is slow to answer, since it may still obey
        try:
            self._access_point.announce(view, to)
        except Radio.Refused:
            self._switch = None
            self._settle_power(view, switch)
            raise
        self._occupied.update(to.parts)
        self._kept_width = dict.fromkeys([view.channel, to], self._own_width(view)) if width is None else {}
        self._wait(announcing)
        if self.look().channel.primary != primary:
            raise Radio.Refused(f"hostapd agreed to switch to {named(primary)}, but the driver did not")

    def _wait(self, announcing: float) -> None:
        """Until the switch is over, or as long as one call may take."""
        iw = self._access_point.iw
        time.sleep(max(min(announcing, iw.seconds_left - _SPARE_SECONDS), 0))
        while iw.seconds_left > _SPARE_SECONDS and self._is_under_way(self._access_point.look()):
            time.sleep(POLL_SECONDS)

    def _is_under_way(self, view: View) -> bool:
        assert self._switch
        return view.channel.primary != self._switch.to.primary and time.monotonic() < self._switch.deadline

    def _set_power(self, view: View, dbm: float) -> None:
        if math.floor(dbm) != view.power_dbm:
            try:
                self._access_point.set_power(view, dbm)
            except IwError as error:
                raise Radio.Refused(str(error)) from None

    def _settle_power(self, view: View, switch: _Switch) -> None:
        """Set the power that is due after a switch, be it made or failed."""
        wanted = switch.power_dbm if view.channel.primary == switch.to.primary else switch.power_before
        with suppress(IwError):  # the rule is told the real power in any case
            limit = self._access_point.limits().power_dbm(view.channel)
            if limit is None:
                return
            if wanted is not None:
                self._access_point.set_power(view, min(wanted, limit))
            elif view.power_dbm is not None and view.power_dbm > limit:
                # Only now, since most drivers follow the limits by themselves, and a fixed power would end that.
                self._access_point.set_power(view, limit)


def _within(dbm: float, limits: Limits, channel: Channel) -> float:
    limit = limits.power_dbm(channel)
    if limit is None:
        raise Radio.Refused(f"the driver reports no power limit for {named(channel.primary)}")
    return min(dbm, limit)
