"""The transmissions of the round that is being played."""

from collections import deque

from bandshare_channel.arrays import OFF_AIR
from bandshare_channel.medium.by_user import Choices
from bandshare_channel.network import Network
from bandshare_protocol.wire.actions import Action
from bandshare_protocol.wire.messages import Transmission
from bandshare_protocol.wire.recorded_values import Values


def makes_sense(transmission: Transmission, user: int, network: Network, talks: bool) -> bool:
    chosen = transmission["bands"]
    controls = transmission.get("controls", {})
    if max(chosen) >= network.world.bands or (len(chosen) == 2 and chosen[0] == chosen[1]):
        return False
    if "announced" in transmission and not talks:
        return False
    if network.world.radio:  # it says what it really has, which need not be what it may choose
        return "throughput" in transmission and controls.keys() <= network.controls.keys()
    return "throughput" not in transmission and all(network.allows(name, user, controls[name]) for name in controls)


class OpenRound:
    def __init__(self, number: int, users: int, on_air: set[int], radio: bool, opened: float) -> None:
        self.number = number
        self.opened = opened
        self.missing = on_air.copy()
        self.choices: Choices = [OFF_AIR] * users
        self.announced: dict[int, tuple[int, int]] = {}
        self.recorded: dict[int, Values] = {}
        self.on_radios: dict[int, Transmission] | None = {} if radio else None
        self.read: dict[bytes, Transmission] = {}
        """Those accepted, by payload. Users on one band mostly send the same bytes."""
        self.sizes = [0] * users
        self.latency = [0.0] * users
        self.progressed = opened
        """When the last new transmission came."""
        self.repeated_at: deque[float] = deque(maxlen=2)
        """When the go-aheads were last repeated."""
        self.probe: int | None = None
        """The number of the probe that is on its way."""

    def accept_unusual(self, user: int, transmission: Transmission, network: Network, talks: bool) -> bool:
        """Take in anything more than a single band. False, with nothing taken, if it makes no sense here."""
        if not makes_sense(transmission, user, network, talks):
            return False
        chosen = transmission["bands"]
        controls = transmission.get("controls", {})
        bands = chosen[0] if len(chosen) == 1 else (chosen[0], chosen[1])
        self.choices[user] = Action(bands, **controls) if controls else bands
        if "announced" in transmission:
            self.announced[user] = transmission["announced"], transmission.get("values", 0)
        if "recorded" in transmission:
            self.recorded[user] = transmission["recorded"]
        if self.on_radios is not None:
            self.on_radios[user] = transmission
        return True
