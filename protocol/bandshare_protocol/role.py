"""A role is a plain object without I/O: a message or a timer goes in, and messages come out."""

from typing import NamedTuple

Publish = tuple[str, bytes, int]
"""A topic, a payload and a QoS. Round traffic is QoS 0, and control traffic QoS 1."""


class Subscription(NamedTuple):
    pattern: str
    qos: int
    needed: bool = True
    """Whether a broker's refusal is an error."""


class Role:
    """Times are seconds on a monotonic clock."""

    subscriptions: list[Subscription]
    will: Publish | None = None
    wake = 0.0
    """When `tick` is due."""
    finished = False
    resubscribe = False
    """Asks for a new connection with the present `subscriptions`, which also empties the broker's queue."""
    may_leave = False
    """Whether its work is done, so that a lost connection is not worth mending."""
    failure: str | None = None
    """Why it could not do its work."""

    def connected(self, now: float) -> list[Publish]:
        """Called after every connection, once the subscriptions hold."""
        return []

    def receive(self, topic: str, payload: bytes, now: float) -> list[Publish]:
        raise NotImplementedError

    def tick(self, now: float) -> list[Publish]:
        """Must move `wake` past `now`, or finish."""
        raise NotImplementedError

    def interrupt(self, reason: str, now: float) -> list[Publish]:
        """The process was asked to stop."""
        self.give_up(reason)
        return []

    def give_up(self, reason: str) -> None:
        self.failure, self.finished = self.failure or reason, True
