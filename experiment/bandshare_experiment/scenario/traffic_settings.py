"""A group's `traffic`."""

from typing import Self

from pydantic import Field, model_validator

from bandshare_channel.world.arrivals import BITS_PER_MS
from bandshare_protocol.validation import Settings, problem

USUAL_PACKET_BYTES = 1500
MOST_BUFFER_PACKETS = 1_000_000
LEEWAY = 0.01
"""By this share, a period's packets may differ from a whole number."""


class TrafficSettings(Settings):
    """The packets that each user of a group is given to send."""

    mbps: float | None = Field(None, ge=1e-9, le=1e6, description="The mean load of each user, in Mbit/s.")
    packet_bytes: int | None = Field(
        None, ge=1, le=10**12, description="The size of a packet. By default 1,500, or what mbps gives in every_ms."
    )
    every_ms: float | None = Field(
        None, ge=1e-6, le=1e9, description="The period of the arrivals. Without it, they are a Poisson process."
    )
    deadline_ms: float | None = Field(
        None, gt=0, le=1e9, description="A packet that cannot be delivered within this time is dropped."
    )
    buffer_packets: int | None = Field(
        None,
        ge=1,
        le=MOST_BUFFER_PACKETS,
        description="The room in a queue, with the packet that is being sent. By default 10,000.",
    )

    @property
    def packet_bits(self) -> float:
        if self.packet_bytes is None and self.mbps and self.every_ms:
            return self.mbps * BITS_PER_MS * self.every_ms
        return 8 * (self.packet_bytes or USUAL_PACKET_BYTES)

    @property
    def packets_per_ms(self) -> float:
        if self.every_ms:
            return round(self._packets_in_a_period) / self.every_ms
        assert self.mbps
        return self.mbps * BITS_PER_MS / self.packet_bits

    @property
    def _packets_in_a_period(self) -> float:
        return self.mbps * BITS_PER_MS * self.every_ms / self.packet_bits if self.mbps and self.every_ms else 1

    @model_validator(mode="after")
    def _gives_one_load(self) -> Self:
        if not (self.mbps or self.every_ms):
            raise problem("mbps", "traffic needs a load. Add mbps for Poisson arrivals, or every_ms for periodic ones.")
        packets = self._packets_in_a_period
        if abs(packets - round(packets)) > LEEWAY * packets:
            raise problem(
                "every_ms",
                f"mbps and packet_bytes give {packets:.3g} packets in this time, which is no whole number. "
                "Remove one of the three.",
            )
        return self
