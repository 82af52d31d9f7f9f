"""Radios, which stand where the emulated channel would. This is their interface."""

from abc import ABC, abstractmethod


class Radio(ABC):
    """One user's transceiver. In each round its agent tunes it if the band is new, then transmits, then measures.

    It is made with no arguments. One thread makes it and calls it; only if that hangs does another call `close`.
    """

    @abstractmethod
    def tune(self, frequency: float) -> None:
        """Move to this centre frequency, in hertz."""

    @abstractmethod
    def transmit(self, seconds: float) -> None:
        """Send for this long, and return once off the air again."""

    @abstractmethod
    def measure(self) -> float:
        """The throughput of the last transmission: from 0 to 1, where 1 is a free band with nobody else on it."""

    def close(self) -> None:  # noqa: B027
        """Go off the air, and let go of the device."""
