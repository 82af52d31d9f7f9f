"""All users' queues. The arrivals, rates and access delays settle everything, so the metrics can play them again."""

from typing import NamedTuple

import numpy as np

from bandshare_channel.arrays import Bools, Floats, Ints, Numbers
from bandshare_channel.medium.traffic.service import DROPPED, ROUNDING, STAYS, Link, serve_one, work_until_leaving
from bandshare_channel.world.arrivals import BITS_PER_MS, Packets


class Service(NamedTuple):
    """What some rates would do to the queues in this round."""

    speed: Floats
    """Of each user, in packets per millisecond."""
    sent: Floats
    """The packets' worth that each user sends."""
    head_sent: Floats
    places: Ints
    """In `Queues.times`, of the packets that may leave."""
    leaving: Floats
    """When each of those does, from the round's start, or else STAYS or DROPPED."""


class Departures(NamedTuple):
    delivered: Packets
    delays: Floats
    dropped: Packets


class Queues:
    """A round is `admit`, then `service` for as many rates as are to be tried, and `finish` with one of those."""

    def __init__(self, flows: Numbers, round_ms: float) -> None:
        self.round_ms = round_ms
        self.has_traffic: Bools = flows["packet_bits"] > 0
        self.lengths: Ints = np.zeros(len(flows), np.int64)
        self.times: Floats = np.empty(0)
        """When the waiting packets arrived, by user and then by time."""
        self._speed_at_one_mbps = BITS_PER_MS / np.where(self.has_traffic, flows["packet_bits"], np.inf)
        self._constant_extra_ms = flows["extra_ms"].copy()
        self._delivery_deadline_ms = flows["deadline_ms"].copy()
        self.set_access_delay(0.0)
        self._has_deadlines = bool(np.isfinite(self._deadline_ms).any())
        self._room = flows["buffer_packets"].copy()
        self._everyone = np.arange(len(flows))
        self._head_sent: Floats = np.zeros(len(flows))
        self._best_speed: Floats = np.zeros(len(flows))
        self._round = 0

    @property
    def start_ms(self) -> float:
        """Of the round that is open, or is to come."""
        return self._round * self.round_ms

    def set_access_delay(self, delay_ms: Floats | float) -> None:
        """For the packets that leave from this round on."""
        self._extra_ms = self._constant_extra_ms + delay_ms
        self._deadline_ms = np.maximum(self._delivery_deadline_ms - self._extra_ms, 0)
        """By when a packet must have left its queue, to be delivered in time."""

    def admit(self, packets: Packets, on_air: Bools) -> None:
        """Whether a packet finds room shows only once the rates are known."""
        packets = packets.where(on_air[packets.users])
        if not len(self.times):
            self.times = packets.times
        elif len(packets.times):
            self.times = np.insert(self.times, self.lengths.cumsum()[packets.users], packets.times)
        self.lengths = self.lengths + np.bincount(packets.users, minlength=len(self.lengths))

    def service(self, mbps: Floats) -> Service:
        """It changes nothing."""
        speed = mbps * self._speed_at_one_mbps
        work = speed * self.round_ms
        firsts = self.lengths.cumsum() - self.lengths
        within_reach = np.minimum(self.lengths, work + 2).astype(np.int64)
        users = self._everyone.repeat(within_reach)
        ranks = np.arange(len(users)) - (within_reach.cumsum() - within_reach)[users]
        places = firsts[users] + ranks
        arrivals = self.times[places] - self.start_ms
        head_start = self._head_sent[users] * (ranks == 0)
        leaves_at = work_until_leaving(users, ranks, np.maximum(arrivals, 0) * speed[users] - head_start)

        lacking = leaves_at - work[users]
        leaves = lacking <= ROUNDING
        shares = np.where(leaves, 1.0, np.maximum(1 - lacking, 0))
        size = len(speed)
        sent = _sums(users, shares - head_start, size)
        head_sent = _sums(users, shares * ~leaves, size)
        leaves &= speed[users] > 0
        leaving = np.divide(leaves_at, speed[users], out=np.full(len(users), STAYS), where=leaves)
        service = Service(speed, sent, head_sent, places, leaving)

        may_drop = self.lengths > self._room
        if self._has_deadlines:
            may_drop[users[leaves_at > self._most_work_in_time(users, arrivals, speed)]] = True
        return self._with_drops(service, may_drop, ~may_drop[users]) if may_drop.any() else service

    def finish(self, service: Service) -> Departures:
        tried = self.lengths > 0  # the recorded rate of an idle link is only a guess
        self._best_speed = np.maximum(self._best_speed, service.speed * tried)
        gone = service.leaving != STAYS
        places = service.places[gone]
        leaving = service.leaving[gone]
        packets = Packets(self.lengths.cumsum().searchsorted(places, "right"), self.times[places])
        arrived = leaving != DROPPED
        delivered = packets.where(arrived)
        in_queue = leaving[arrived] - (delivered.times - self.start_ms)
        delays = np.maximum(in_queue + self._extra_ms[delivered.users], 0)
        if len(places):
            self.times = np.delete(self.times, places)
            self.lengths = self.lengths - np.bincount(packets.users, minlength=len(self.lengths))
        self._head_sent = service.head_sent
        self._round += 1
        return Departures(delivered, delays, packets.where(~arrived))

    def busy_shares(self, service: Service) -> Floats:
        """The share of the round in which each user would be sending. One that gets nothing through keeps trying."""
        work = service.speed * self.round_ms
        shares = np.divide(service.sent, work, out=np.ones(len(work)), where=work > 0)
        return np.where(shares < 1 - ROUNDING, shares, 1.0)

    def waiting(self) -> Packets:
        return Packets(self._everyone.repeat(self.lengths), self.times)

    def ms_to_deadline(self) -> Floats:
        """Of each user's oldest packet, or of one that would arrive now."""
        oldest = np.full(len(self.lengths), self.start_ms)
        has_one = self.lengths > 0
        oldest[has_one] = self.times[(self.lengths.cumsum() - self.lengths)[has_one]]
        return np.asarray(np.maximum(oldest - self.start_ms + self._delivery_deadline_ms, 0))

    def _most_work_in_time(self, users: Ints, arrivals: Floats, speed: Floats) -> Floats:
        """By each packet's deadline."""
        deadlines = arrivals + self._deadline_ms[users]
        best_speed = np.maximum(self._best_speed, speed)[users]
        later_ms = np.maximum(deadlines - self.round_ms, 0)
        later = np.multiply(best_speed, later_ms, out=np.zeros(len(users)), where=best_speed > 0)
        return np.asarray(speed[users] * np.minimum(deadlines, self.round_ms) + later)

    def _with_drops(self, service: Service, may_drop: Bools, still_right: Bools) -> Service:
        """Serves these users again, packet by packet."""
        all_places = [service.places[still_right]]
        all_leaving = [service.leaving[still_right]]
        ends = self.lengths.cumsum()
        for user in np.flatnonzero(may_drop).tolist():
            speed = service.speed.item(user)
            best_speed = max(speed, self._best_speed.item(user))
            places = self._places_that_may_leave(user, ends.item(user), speed, best_speed)
            room = self._room.item(user) - (self.lengths.item(user) - len(places))
            link = Link(speed, best_speed, self._head_sent.item(user), self._deadline_ms.item(user), room)
            arrivals = (self.times[places] - self.start_ms).tolist()
            leaving, service.sent[user], service.head_sent[user] = serve_one(link, arrivals, self.round_ms)
            all_places.append(places)
            all_leaving.append(np.array(leaving))
        return service._replace(places=np.concatenate(all_places), leaving=np.concatenate(all_leaving))

    def _places_that_may_leave(self, user: int, end: int, speed: float, best_speed: float) -> Ints:
        """The front of a queue and its new packets. Those between them only take room, and may be very many."""
        first = end - self.lengths.item(user)
        times = self.times[first:end]
        surely_in_time = self.start_ms + self.round_ms + (1 / best_speed if speed else 0)
        at_risk = int(times.searchsorted(surely_in_time - self._deadline_ms[user], "right"))
        old = int(times.searchsorted(self.start_ms))
        front = int(min(old, at_risk + speed * self.round_ms + 2))
        return np.concatenate((np.arange(first, first + front), np.arange(first + old, end)))


def _sums(users: Ints, values: Floats, size: int) -> Floats:
    """Of no values at all, bincount gives whole numbers."""
    return np.bincount(users, values, size).astype(np.float64, copy=False)
