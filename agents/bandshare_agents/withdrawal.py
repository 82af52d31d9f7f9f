"""Giving a seat back."""

from bandshare_protocol.messages import Seat, Status
from bandshare_protocol.role import Publish, Role, Subscription
from bandshare_protocol.topics import Topics


class Withdrawal(Role):
    """Tells the coordinator that this agent will not play the seat that it was given."""

    may_leave = True

    def __init__(self, topics: Topics, seat: Seat, status: Status) -> None:
        self.subscriptions = [Subscription(topics.beat, 1)]
        self.message = topics.status(seat.place.user), status.encode(), 1

    def connected(self, now: float) -> list[Publish]:
        self.finished = True
        return [self.message]
