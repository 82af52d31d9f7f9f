"""A role is a plain object: a message or a timer goes in, and messages come out. The runner connects it to a link.

A role asks for its place in the `Lobby`. An agent and the channel model then play as a `Member`.
"""

from collections import Counter
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from pydantic import ValidationError

from bandshare_protocol.credentials import Credentials
from bandshare_protocol.errors import FailureKind
from bandshare_protocol.roles.heartbeat import Heartbeat, listeners_grace, no_beat_for
from bandshare_protocol.versions import loaded_versions
from bandshare_protocol.wire.limits import Assembly, Limits
from bandshare_protocol.wire.messages import (
    MAX_TALLY_ROWS,
    PROTOCOL_VERSION,
    Answer,
    Beat,
    Fault,
    Join,
    Plane,
    Status,
    Terms,
    as_part,
)
from bandshare_protocol.wire.topics import Topics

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
    """Whether its work is done, so that a lost connection is not worth restoring."""
    failure: str | None = None
    """Why it could not do its work."""
    failure_kind: FailureKind = "other"
    limits = Limits()
    """Those of the broker that it is connected to."""
    complaint: str | None = None
    """The broker's last reason for hanging up on it, or for refusing one of its messages."""
    meanwhile: Callable[[list[Publish]], float] | None = None
    """The runner sets it. It sends these from the middle of a long piece of work, and returns the time."""

    def connected(self, now: float) -> list[Publish]:
        """Called after every connection, once the subscriptions hold."""
        return []

    def disconnected(self, trouble: Exception) -> None:
        """Called whenever a connection has broken, or could not be made."""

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
        self.failure = self.failure or reason
        self.finished = True


_MOST = 2**31 - 1


class Tally:
    """Past a fixed number of rows, further events still count, but without their round and user."""

    def __init__(self) -> None:
        self._resends: Counter[tuple[Plane, int | None, int | None]] = Counter()
        self._dropped: Counter[tuple[Fault, int | None]] = Counter()

    def resent(self, plane: Plane, round_: int | None, user: int | None) -> None:
        key = plane, round_, user
        if key not in self._resends and len(self._resends) >= MAX_TALLY_ROWS:
            key = plane, None, None
        self._resends[key] += 1

    def drop(self, fault: Fault, sender: int | None, count: int = 1) -> None:
        key = fault, sender
        if key not in self._dropped and len(self._dropped) >= MAX_TALLY_ROWS:
            key = fault, None
        self._dropped[key] += count

    def resends(self) -> list[tuple[Plane, int | None, int | None, int]]:
        return [(*key, min(count, _MOST)) for key, count in self._resends.items()]

    def dropped(self) -> list[tuple[Fault, int | None, int]]:
        return [(*key, min(count, _MOST)) for key, count in self._dropped.items()]


MAX_REASON_CHARACTERS = 20_000


def shortened(status: Status, limits: Limits) -> bytes:
    """The status's payload. To fit one packet it loses the end of its reason, and its tallies lose detail."""
    most = MAX_REASON_CHARACTERS
    payload = status.encode()
    while len(payload) > limits.payload_bytes and most:
        most //= 2
        if status.reason:
            status.reason = status.reason[:most]
        status.resends = _folded(status.resends, most // 10)
        status.dropped = _folded(status.dropped, most // 10)
        payload = status.encode()
    return payload


def _folded(rows: list[Any] | None, most: int) -> list[Any] | None:
    """Rows past `most` keep only their kind and their count."""
    if not rows:
        return rows
    rest: Counter[tuple[Any, ...]] = Counter()
    for kind, *where, count in rows[most:]:
        rest[kind, *[None] * len(where)] += count
    return rows[:most] + [(*key, min(count, _MOST)) for key, count in rest.items()]


class Member(Role):
    """It says "ready" until told to stop, "failed" if it cannot go on, and "done" when told. It exits on "end"."""

    __slots__ = ("finished", "resubscribe", "wake")  # read after every message, and slow where the class has a value

    def __init__(self, topics: Topics, name: str, terms: Terms, mqtt5: bool, now: float) -> None:
        self.topics = topics
        self.name = name
        self.terms = terms
        self.mqtt5 = mqtt5
        self.subscriptions = [Subscription(topics.beat, 1)]
        self.will = topics.status(name), Status(epoch=terms.epoch, state="lost").encode(), 1
        self.tally = Tally()
        self.phase = "waiting"
        self.beats = Heartbeat(terms.patience, listeners_grace(terms.patience), now)
        self.wake = self.beats.due
        self.finished = False
        self.resubscribe = False

    @property
    def playing(self) -> bool:
        return self.failure is None and self.phase != "stop"

    def connected(self, now: float) -> list[Publish]:
        return self.status()

    def tick(self, now: float) -> list[Publish]:
        if self.beats.has_stopped(now):
            if not self.may_leave:
                self.give_up(no_beat_for(self.terms.patience))
            self.finished = True
        self.wake = self.beats.due
        return []

    def hear_beat(self, payload: bytes, now: float) -> list[Publish]:
        try:
            beat = Beat.model_validate_json(payload)
        except ValidationError:
            self.tally.drop("malformed", None)
            return []
        if beat.epoch != self.terms.epoch:
            return []
        self.beats.hear(now)
        if beat.phase == "end":
            self.finished = True
            return []
        if beat.phase == "stop" and self.phase != "stop":
            self.phase = "stop"
            self.may_leave = True
            return self.stopping(now) + self.status()
        out: list[Publish] = []
        if beat.phase == "running" and self.phase == "waiting":
            self.phase = "running"
            out += self.starting(now)
        if self.name in beat.awaited or self.failure:
            out += self.status()
        return out

    def starting(self, now: float) -> list[Publish]:
        """Everyone is seated."""
        return []

    def stopping(self, now: float) -> list[Publish]:
        """The last chance to send anything."""
        return []

    def pending_probe(self) -> int | None:
        """Every status carries it, in case one is lost."""
        return None

    def fail(self, reason: str, kind: FailureKind = "other") -> list[Publish]:
        """Tell the coordinator, which then stops the run."""
        self.failure = reason
        self.failure_kind = kind
        return self.status()

    def status(self) -> list[Publish]:
        done = self.phase == "stop"
        state: Literal["done", "failed", "ready"]
        if done:
            state = "done"
        elif self.failure:
            state = "failed"
        else:
            state = "ready"
        status = Status(
            epoch=self.terms.epoch,
            state=state,
            mqtt5=self.mqtt5,
            reason=None if self.failure is None else self.failure[:MAX_REASON_CHARACTERS],
            failure_kind="code" if self.failure_kind == "code" else None,
            complaint=self.complaint,
            versions=None if self.phase == "running" else loaded_versions(),
            probe=self.pending_probe(),
            resends=self.tally.resends() if done else None,
            dropped=self.tally.dropped() if done else None,
        )
        return [(self.topics.status(self.name), shortened(status, self.limits), 1)]


FIRST_RETRY = 1.0
LONGEST_RETRY = 5.0


class Lobby(Role):
    """Finishes with `answer` set, or with neither an answer nor a failure if the run is already over."""

    def __init__(self, credentials: Credentials, client: str, wait: float, now: float) -> None:
        self.topics = Topics(credentials.run)
        self.lasting = credentials.lasting
        self.wait = wait
        self.subscriptions = [Subscription(self.topics.answer(client), 1), Subscription(self.topics.beat, 1)]
        self.join_topic = self.topics.join(client)
        self.request = Join(version=PROTOCOL_VERSION, token=credentials.token, part=0)
        self.assembly = Assembly()
        self.answer: Answer | None = None
        self.coordinator_seen = False
        self.retry = FIRST_RETRY
        self.wake = self.deadline = now + wait

    def connected(self, now: float) -> list[Publish]:
        self.wake = min(now + self.retry, self.deadline)
        return [(self.join_topic, self.request.encode(), 1)]

    def receive(self, topic: str, payload: bytes, now: float) -> list[Publish]:
        try:
            if topic == self.topics.beat:
                return self._hear(Beat.model_validate_json(payload), now)
            if part := as_part(payload):
                in_turn = part.part == self.assembly.first_lacking(part.whole)
                whole = self.assembly.add(part) if in_turn else None
                if not whole:
                    return self._ask_for(self.assembly.first_lacking(part.whole), now)
                payload = whole
            self.answer = Answer.model_validate_json(payload)
            self.finished = True
        except ValidationError:
            self.give_up("The coordinator's messages cannot be read. Install the same bandshare on every machine.")
            return []
        self.failure = self.answer.refused
        return []

    def tick(self, now: float) -> list[Publish]:
        if now >= self.deadline:
            self.give_up(f"No coordinator answered in {self.wait:g} s. Start one with the same credentials.")
        self.retry = min(2 * self.retry, LONGEST_RETRY)
        return self.connected(now)

    def _ask_for(self, part: int, now: float) -> list[Publish]:
        """One at a time, since a broker drops what does not fit its queue."""
        if part == self.request.part:
            return []
        self.request.part = part
        self.retry = FIRST_RETRY
        self.deadline = now + self.wait
        return self.connected(now)

    def _hear(self, beat: Beat, now: float) -> list[Publish]:
        if beat.phase in ("stop", "end"):
            self.finished = not self.lasting  # with lasting credentials, another run will follow
            return []
        first = not self.coordinator_seen
        self.coordinator_seen = True
        return self.connected(now) if first else []  # the request may have come before the coordinator did
