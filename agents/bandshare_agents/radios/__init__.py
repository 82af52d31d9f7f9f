"""Radios, which stand where the emulated channel would. This is their interface."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bandshare_protocol.world.settings import RadioSettings


@dataclass(frozen=True)
class RadioSeat:
    """What a radio is told before the first round."""

    settings: RadioSettings
    """The scenario's [radio]. Its `frequencies` have each band's centre, in hertz."""
    needs: tuple[str, ...]
    """What `measure` must give beside the throughput. All are among the radio's `can_measure`."""
    controls: Mapping[str, tuple[float, ...]]
    """The values that `tune` may be given for each control. All are among the radio's `can_set`."""
    neighbours: Mapping[int, str | None]
    """For each neighbour's number, in rising order, its entry of `radio.addresses`, if it has one."""


class Radio(ABC):
    """One user's transceiver. In each round its agent tunes it if the choice is new, then transmits, then measures.

    It is made with no arguments. One thread makes it and calls it; only if that hangs does another call `close`.
    """

    class Refused(Exception):
        """`tune` raises this, with the reason, if the radio stays as it was."""

    class Busy(Exception):
        """A method raises this, with the reason, if the radio is out of service for now. The rule then sits out."""

    can_measure: tuple[str, ...] = ()
    """What it can tell a rule beside the throughput, such as "load"."""
    can_set: tuple[str, ...] = ()
    """Those of "power_dbm" and "width_mhz" that `tune` takes as keywords."""
    usual_switch_interval = 0.0
    """The least seconds between two changes of frequency or width, unless the scenario has `radio.switch_interval`."""

    def take_seat(self, seat: RadioSeat) -> None:  # noqa: B027
        """Called once, before the first round. Raise InputError if the radio cannot play this scenario."""

    def tuned_to(self) -> Mapping[str, float] | None:
        """Where it really is: "frequency", any of `can_set`, and "radar" if radar moved it since the last call.

        A radio that can tell starts where it is. One that cannot is taken to be where it was last tuned.
        """
        return None

    @abstractmethod
    def tune(self, frequency: float) -> None:
        """Move to this centre frequency, in hertz, and return once there. Each of the seat's controls is a keyword."""

    @abstractmethod
    def transmit(self, seconds: float) -> None:
        """Send for this long, and return once off the air again."""

    @abstractmethod
    def measure(self) -> float | Mapping[str, Any]:
        """The throughput of the last transmission: from 0 to 1, where 1 is a free band with nobody else on it.

        Or a dict, with that number as "throughput" or with Mbit/s as "mbps", and with each of the seat's `needs`. None
        stands for a value that is unknown, also within a list. A radio that may have had little to send adds
        "service_rate": what it could have carried, in the same unit. The rule is then told that as its throughput.
        """

    def close(self) -> None:  # noqa: B027
        """Go off the air, and let go of the device."""
