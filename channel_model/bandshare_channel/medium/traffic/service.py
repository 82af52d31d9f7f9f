"""What becomes of the packets of a queue in one round, at a constant speed. Packets are served first in, first out.

Times are in milliseconds from the round's start, and speeds in packets per millisecond. `serve_one` has the rules.
`work_until_leaving` serves many queues at once, and is right as long as no packet is dropped.
"""

from collections import deque
from math import inf
from typing import NamedTuple

import numpy as np

from bandshare_channel.arrays import Floats, Ints

ROUNDING = 1e-9
"""Of a packet. One that lacks no more than this has left."""
STAYS = inf
DROPPED = -inf
"""These stand for the time at which a packet leaves, if it does not leave in the round."""


class Link(NamedTuple):
    speed: float
    best_speed: float
    """The greatest that it has had, also in this round."""
    head_sent: float
    """The share of its oldest packet that earlier rounds have sent."""
    deadline_ms: float
    room: int
    """For so many packets, with the one that is being sent."""


def serve_one(link: Link, arrivals: list[float], round_ms: float) -> tuple[list[float], float, float]:
    """Returns when each packet leaves, the packets' worth that was sent, and the new `head_sent`.

    A packet is dropped if it finds no room, if its deadline passes, or if at its turn it can no longer be in time,
    even with the best speed from the next round on.
    """
    speed, best_speed, already_sent, deadline_ms, room = link
    leaving = []
    held_until = deque[float]()
    free_from = 0.0
    sent = 0.0
    head_sent = 0.0
    for arrival in arrivals:
        size = 1 - already_sent
        already_sent = 0.0
        while held_until and held_until[0] <= arrival:
            held_until.popleft()
        if len(held_until) >= room:
            leaving.append(DROPPED)
            continue
        turn = max(arrival, free_from)
        deadline = arrival + deadline_ms
        in_this_round = speed * (min(deadline, round_ms) - turn)
        if size <= in_this_round + ROUNDING:
            free_from = turn + size / speed
            sent += size
            leaving.append(free_from)
            held_until.append(free_from)
        elif deadline <= round_ms:
            leaving.append(DROPPED)
            held_until.append(min(turn, deadline) if speed else deadline)
        elif in_this_round > 0 and size > in_this_round + best_speed * (deadline - round_ms) + ROUNDING:
            leaving.append(DROPPED)
            held_until.append(turn)
        else:
            if turn < round_ms:
                sent += in_this_round
                head_sent = 1 - size + in_this_round
            free_from = round_ms
            leaving.append(STAYS)
            held_until.append(inf)
    return leaving, sent, head_sent


def work_until_leaving(users: Ints, ranks: Ints, work_at_arrival: Floats) -> Floats:
    """For each packet, U(n) = max(U(n − 1), its `work_at_arrival`) + 1 along its user's queue. The users rise.

    Work is the number of packets that a link could have sent since the round began.
    """
    # Complex numbers are ordered by their real part first, so the running maximum starts anew for each user.
    return np.asarray(np.maximum.accumulate(users + 1j * (work_at_arrival - ranks)).imag + ranks + 1)
