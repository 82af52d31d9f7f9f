"""The packets that users are given to send. A seed gives the same ones for every length of round."""

from typing import NamedTuple

import numpy as np

from bandshare_channel.arrays import Floats, Ints, Numbers
from bandshare_channel.draws import stream
from bandshare_channel.world.site import Site

FLOW = np.dtype(
    [
        ("packet_bits", "<f8"),  # 0 for a user without traffic, who always has something to send
        ("packets_per_ms", "<f8"),
        ("every_ms", "<f8"),  # 0 for Poisson arrivals
        ("deadline_ms", "<f8"),  # inf without one
        ("buffer_packets", "<i8"),
        ("extra_ms", "<f8"),  # the model's `extra_delay_ms`
        ("until_ms", "<f8"),  # when the user is to leave, or the run to end
    ]
)
"""One user's traffic. `Site.traffic` is an array of these."""
MBPS = "Mbit/s"
"""The unit of all throughputs in a world with traffic."""
BITS_PER_MS = 1000
"""At 1 Mbit/s."""
DRAWN_AT_ONCE = 4096


class Packets(NamedTuple):
    users: Ints
    times: Floats
    """When each arrives, in milliseconds from the start of the run."""

    def where(self, kept: Numbers | slice) -> "Packets":
        return Packets(self.users[kept], self.times[kept])

    @classmethod
    def joined(cls, parts: "list[Packets]") -> "Packets":
        return cls(np.concatenate([part.users for part in parts]), np.concatenate([part.times for part in parts]))


def offered_mbps(flows: Numbers) -> Floats:
    """For each user. It is inf for one without traffic."""
    bits = flows["packet_bits"]
    return np.where(bits > 0, flows["packets_per_ms"] * bits / BITS_PER_MS, np.inf)


class Arrivals:
    """Gives each round its packets, also those of users who are off the air."""

    def __init__(self, flows: Numbers, seed: int, round_ms: float) -> None:
        self._round_ms = round_ms
        self._round = 0
        periodic = flows["every_ms"] > 0
        poisson = (flows["packets_per_ms"] > 0) & ~periodic
        self._sources: list[Poisson | Periodic] = []
        if poisson.any():
            self._sources.append(Poisson(flows, np.flatnonzero(poisson), seed))
        if periodic.any():
            self._sources.append(Periodic(flows, np.flatnonzero(periodic), seed))

    def advance(self) -> Packets:
        """The next round's, by user and then by time."""
        self._round += 1
        packets = Packets.joined([source.before(self._round * self._round_ms) for source in self._sources])
        return packets.where(packets.users.argsort(kind="stable"))


def arrivals_of(site: Site) -> Arrivals:
    assert site.traffic is not None and site.world.round_seconds
    return Arrivals(site.traffic, site.world.seed, site.world.round_seconds * 1000)


class Poisson:
    """One process for all these users, in which each packet goes to a user by a draw."""

    def __init__(self, flows: Numbers, users: Ints, seed: int) -> None:
        self._users = users
        self._rates_so_far = flows["packets_per_ms"][users].cumsum()
        self._rng = stream(seed, "arrivals")
        self._ahead = self._drawn_after(0.0)

    def before(self, end_ms: float) -> Packets:
        parts = [self._ahead]
        while parts[-1].times[-1] < end_ms:
            parts.append(self._drawn_after(parts[-1].times[-1]))
        packets = Packets.joined(parts) if len(parts) > 1 else self._ahead
        count = packets.times.searchsorted(end_ms)
        self._ahead = packets.where(slice(count, None))
        return packets.where(slice(count))

    def _drawn_after(self, start_ms: float) -> Packets:
        rate = self._rates_so_far[-1]
        times = start_ms + self._rng.standard_exponential(DRAWN_AT_ONCE).cumsum() / rate
        whose = self._rates_so_far.searchsorted(rate * self._rng.random_sample(DRAWN_AT_ONCE))
        return Packets(self._users[whose], times)


class Periodic:
    """Each user has a phase of its own, and may get several packets at once."""

    def __init__(self, flows: Numbers, users: Ints, seed: int) -> None:
        self._users = users
        self._period = flows["every_ms"][users]
        self._at_once = np.rint(flows["packets_per_ms"][users] * self._period).astype(np.int64)
        self._phase = stream(seed, "arrival phases").random_sample(len(flows))[users]
        self._periods_begun = np.zeros(len(users), np.int64)

    def before(self, end_ms: float) -> Packets:
        begun = np.ceil(end_ms / self._period - self._phase).astype(np.int64)
        counts = (begun - self._periods_begun) * self._at_once
        whose = np.arange(len(counts)).repeat(counts)
        ranks = np.arange(len(whose)) - (counts.cumsum() - counts)[whose]
        periods = self._periods_begun[whose] + ranks // self._at_once[whose]
        self._periods_begun = begun
        return Packets(self._users[whose], (periods + self._phase[whose]) * self._period[whose])
