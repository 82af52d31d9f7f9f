"""Wi-Fi channels of any width. Frequencies are whole megahertz here, as hostapd and `iw` write them."""

from dataclasses import dataclass

from bandshare_protocol.world.bands import WIFI_CHANNELS, overlap
from bandshare_protocol.world.bonding import NARROWEST_MHZ, bonded

MHZ = 1e6
NUMBERS = {round((low + high) / 2 / MHZ): number for number, (low, high) in WIFI_CHANNELS.items()}
"""Each channel's number, by its centre."""
_CENTRES_OF_160 = (5250, 5570)
_CHANNEL_7 = 2442


@dataclass(frozen=True)
class Channel:
    primary: int
    width: int
    centre: int

    @classmethod
    def narrow(cls, primary: int) -> "Channel":
        return cls(primary, NARROWEST_MHZ, primary)

    @classmethod
    def widest(cls, primary: int, width: float) -> "Channel":
        """The widest that the standard has at this primary channel, up to this width."""
        for centre in _CENTRES_OF_160:  # the emulator stops at 80 MHz, but an access point may have come with more
            if width >= 160 and primary in cls(primary, 160, centre).parts:
                return cls(primary, 160, centre)
        low, high = bonded([edge * MHZ for edge in cls.narrow(primary).edges], width)
        return cls(primary, round((high - low) / MHZ), round((low + high) / 2 / MHZ))

    @classmethod
    def keeping(cls, primary: int, width: int) -> "Channel":
        """The same, but an access point that its owner gave 40 MHz at 2.4 GHz keeps that too."""
        if width == 40 and not is_5_ghz(primary):
            return cls(primary, width, primary + 10 if primary <= _CHANNEL_7 else primary - 10)
        return cls.widest(primary, width)

    @property
    def edges(self) -> tuple[float, float]:
        return self.centre - self.width / 2, self.centre + self.width / 2

    @property
    def parts(self) -> list[int]:
        """The centres of its 20 MHz channels, from the lowest up."""
        reach = max(self.width - NARROWEST_MHZ, 0) // 2
        return list(range(self.centre - reach, self.centre + reach + 1, NARROWEST_MHZ))

    @property
    def secondary_offset(self) -> int:
        """1 if the primary channel is paired with the one above, −1 if with the one below, and 0 if with none."""
        if self.width <= NARROWEST_MHZ:
            return 0
        return -1 if self.parts.index(self.primary) % 2 else 1

    def share_in(self, other: "Channel") -> float:
        return overlap(other.edges, self.edges)


def centre_of(hertz: float) -> int | None:
    """None if no Wi-Fi channel has this centre."""
    return next((centre for centre in NUMBERS if abs(hertz - centre * MHZ) <= 1e3), None)


def is_5_ghz(centre: int) -> bool:
    return 4900 <= centre < 5925


def named(centre: int) -> str:
    return f"channel {NUMBERS[centre]}" if centre in NUMBERS else f"{centre} MHz"
