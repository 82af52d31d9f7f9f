"""The coordinator as a role: seats everyone, starts the run, records it, and stops it.

Its phases are waiting, running, stop and end, and its beat tells everyone which one holds.
"""

import math
import secrets
from collections import Counter
from itertools import islice
from typing import Literal

from pydantic import ValidationError

from bandshare_agents.registry import EXTERNAL
from bandshare_channel.arrays import unpack_arrays
from bandshare_channel.block import Block
from bandshare_channel.role.service import deliveries_in_a_round
from bandshare_coordinator.control_traffic import ControlTraffic
from bandshare_coordinator.credentials import CredentialPlan
from bandshare_coordinator.seats import Seats
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.store.recorder import Recorder
from bandshare_protocol.errors import INTERRUPTED, Failure, FailureKind, RunError
from bandshare_protocol.roles.heartbeat import BEATS_IN_A_PATIENCE, Heartbeat, grace, listeners_grace
from bandshare_protocol.roles.role import Publish, Role, Subscription, Tally
from bandshare_protocol.wire.limits import Assembly, in_parts
from bandshare_protocol.wire.messages import (
    MAX_CONTROL_MESSAGE_BYTES,
    MAX_NAMED_USERS,
    Batch,
    Beat,
    Join,
    Status,
    Written,
    as_part,
)
from bandshare_protocol.wire.topics import CHANNEL, Topics

STOP_BEAT_SECONDS = 0.5
FAREWELL_SECONDS_AFTER_FAILURE = 1.0
PROGRESS_SECONDS = 0.25
FLOOD = 1000
LONGEST_COMPLAINT = 300
DELIVERIES_FOR_A_SECOND_OF_PATIENCE = 4000
"""A broker may pass on a whole round's announcements before anything else, and slowly if its machine is busy."""


def patience_in(experiment: Experiment) -> float:
    """The scenario's, and more for a dense world."""
    deliveries = deliveries_in_a_round(experiment.graph, experiment.roster)
    return experiment.world.patience + deliveries // DELIVERIES_FOR_A_SECOND_OF_PATIENCE


class Coordinator(Role):
    def __init__(
        self, experiment: Experiment, plan: CredentialPlan, recorder: Recorder, mqtt5: bool, wait: float, now: float
    ) -> None:
        self.experiment = experiment
        self.recorder = recorder
        self.record = recorder.record
        self.mqtt5 = mqtt5
        self.wait = wait
        self.patience = patience_in(experiment)
        self.topics = topics = Topics(plan.roles["coordinator"].run)
        self.epoch = secrets.token_hex(4)
        self.seats = Seats(experiment, plan, self.epoch, self.record)
        self.members = {topics.status(name): name for name in (CHANNEL, *map(str, range(experiment.users)))}
        self.chatter = Counter[str | None]()
        """Messages from each seat and, under None, requests to join after the start."""
        self.subscriptions = self._subscriptions()
        self.awaited = dict.fromkeys(self.members.values())
        """Those who have yet to say that they are ready or, after `stop`, that they are done."""
        self.speaks_mqtt5: dict[str, bool] = {}
        self.lost: set[str] = set()
        self.control = ControlTraffic()
        self.tally = Tally()
        self.phase: Literal["waiting", "running", "stop", "end"] = "waiting"
        self.deadline = now + wait
        """When the present phase ends. While the run goes, the two heartbeats decide."""
        self.echo = Heartbeat(self.patience, grace(self.patience), now)
        """Its own beats, as the broker hands them back."""
        self.channel = Heartbeat(self.patience, grace(self.patience), now)
        self.versions: dict[str, dict[str, str]] = {}
        self.wake = self.beat_due = self.saved_at = now
        self.rules_leak = False
        self.most_ready = 0
        self.batch_parts = Assembly()
        self.long_answers: dict[tuple[str, str], list[bytes]] = {}
        """Their parts, by client and token, until the run starts."""
        self.last_complaint = ""
        """What the broker last told another role, for when the run fails."""

    def connected(self, now: float) -> list[Publish]:
        self.control.qos = self.limits.qos
        return self._beat(now)

    def receive(self, topic: str, payload: bytes, now: float) -> list[Publish]:
        member = self.members.get(topic)
        try:
            if topic == self.topics.batch:
                self._count(topic, len(payload), CHANNEL)
                whole = self.batch_parts.add(part) if (part := as_part(payload)) else payload
                return self._hear_batch(Batch.model_validate_json(whole), now) if whole else []
            if topic == self.topics.beat:
                return self._hear_beat(Beat.model_validate_json(payload), now)
            if topic == self.topics.written:
                self.rules_leak = True
                return []
            self._count(topic, len(payload), member)
            if self._is_flooding(member):
                self.tally.drop("repeated", _user(member))
                return []
            if len(payload) > MAX_CONTROL_MESSAGE_BYTES:
                self.tally.drop("oversized", _user(member))
                return []
            if member is not None:
                return self._hear_status(member, Status.model_validate_json(payload), now)
            return self._hear_join(topic.rpartition("/")[2], Join.model_validate_json(payload), now)
        except ValidationError:
            self.tally.drop("malformed", _user(member))
            return []
        except RunError as error:  # the disk is full
            return self._stop(str(error), now, error.kind)

    def tick(self, now: float) -> list[Publish]:
        if self.phase == "running" and (silent := self._silent_party(now)):
            return self._stop(silent, now)
        if now < self.deadline:
            self._set_wake(now)
            return self._beat(now) if now >= self.beat_due else []
        match self.phase:
            case "waiting":
                return self._stop(self._absentees(), now)
            case "stop":
                return self._end(now)
        self.finished = True
        return []

    def interrupt(self, reason: str, now: float) -> list[Publish]:
        return self._stop(INTERRUPTED.reason, now, INTERRUPTED.kind)

    def close(self) -> None:
        """Write the last of the record. Call it once, however the run ended."""
        record = self.record
        record.isolation = not self.rules_leak if record.rounds else None
        record.dropped += self.tally.dropped()
        record.unreported += len(self.awaited) if self.phase != "waiting" else 0
        self._record_versions()
        self.recorder.add_loose_traffic(self.control.rows)
        failure = Failure(self.failure, self.failure_kind) if self.failure else INTERRUPTED
        record.end(None if record.complete else failure)

    def _silent_party(self, now: float) -> str | None:
        broker_stopped = self.echo.has_stopped(now)
        channel_stopped = self.channel.has_stopped(now)
        if broker_stopped and channel_stopped:
            return f"The broker passed on no message for {self.patience:g} s. If it was only slow, raise `patience`."
        if channel_stopped and self.echo.is_steady(now):
            return f"Nothing came from the channel model for {self.patience:g} s."
        return None

    def _record_versions(self) -> None:
        if self.versions:
            agents = {int(member): named for member, named in self.versions.items() if member != CHANNEL}
            self.record.note_versions(self.seats.first_round, self.versions.get(CHANNEL, {}), agents)

    def _is_flooding(self, member: str | None) -> bool:
        """Batches share a queue with what seats send here, so the coordinator stops listening to one that floods."""
        if member == CHANNEL or (member is None and self.phase == "waiting"):
            return False
        self.chatter[member] += 1
        if self.chatter[member] == FLOOD:
            self.subscriptions = self._subscriptions()
            self.resubscribe = True
        return self.chatter[member] >= FLOOD

    def _subscriptions(self) -> list[Subscription]:
        topics = self.topics
        muted = {member for member, count in self.chatter.items() if count >= FLOOD}
        statuses = (
            [topic for topic, name in self.members.items() if name not in muted] if muted else [topics.status("+")]
        )
        heard = [topics.batch, topics.beat, *statuses]
        if None not in muted:
            heard.append(topics.join("+"))
        # It may not read its own acknowledgements. If one comes, the broker does not enforce the access rules.
        return [*(Subscription(topic, 1) for topic in heard), Subscription(topics.written, 1, needed=False)]

    def _hear_join(self, client: str, join: Join, now: float) -> list[Publish]:
        parts = self.long_answers.get((client, join.token)) or self._answer(client, join, now)
        if not parts:
            return []
        if len(parts) > 1:
            self.long_answers[client, join.token] = parts
        message = self.topics.answer(client), parts[(join.part or 0) % len(parts)], 1
        self._count(message[0], len(message[1]), None)
        return [message]

    def _answer(self, client: str, join: Join, now: float) -> list[bytes]:
        if (answer := self.seats.answer(client, join, now)) is None:
            return []
        if seat := answer.seat:
            foreign = seat.place.rule == EXTERNAL  # the protocol asks only a plain timer of it, with no grace
            seat.patience = self.patience + foreign * listeners_grace(self.patience)
        if orders := answer.channel:
            orders.patience = self.patience
        return [answer.encode()] if join.part is None else in_parts(answer.encode(), self.limits)

    def _hear_status(self, member: str, status: Status, now: float) -> list[Publish]:
        if status.epoch != self.epoch:
            self.tally.drop("stale", _user(member))
            return []
        if status.state == "lost":
            self._note_lost(member, now)
        else:
            if status.complaint:
                said = status.complaint[:LONGEST_COMPLAINT]
                self.last_complaint = f" The broker last said to {self._describe(member)}: {said}."
            self.seats.confirm(member)
            self.lost.discard(member)
            self.speaks_mqtt5[member] = status.mqtt5
            self.versions[member] = status.versions or self.versions.get(member, {})
            if member == CHANNEL:
                self.channel.hear(now)
        if status.state == "failed":
            return self._stop(status.reason or f"{self._describe(member)} failed.", now, status.failure_kind or "other")
        if member == CHANNEL and status.probe is not None and (self.phase, status.state) == ("running", "ready"):
            return [self._written(status.probe)]
        if member not in self.awaited or (self.phase, status.state) not in (("waiting", "ready"), ("stop", "done")):
            return []
        del self.awaited[member]
        if self.phase == "stop":
            self._take_report(member, status)
            if not self.failure:
                self.deadline = max(self.deadline, now + grace(self.patience))  # the others' may be queued behind it
            return [] if self.awaited else self._end(now)
        if (ready := len(self.members) - len(self.awaited)) > self.most_ready:  # one that comes and goes is no progress
            self.most_ready = ready
            self.deadline = now + self.wait
        self.record.seated = self.experiment.users - len(self.awaited) + (CHANNEL in self.awaited)
        if not self.awaited:
            return self._start(now)
        self._save_every(PROGRESS_SECONDS, now)
        return []

    def _save_every(self, seconds: float, now: float) -> None:
        if now - self.saved_at > seconds:
            self.saved_at = now
            self.record.save()

    def _note_lost(self, member: str, now: float) -> None:
        self.record.lost_connections += member not in self.lost and self.phase == "running"
        self.lost.add(member)
        if self.phase == "waiting":
            self.awaited[member] = None
            self.seats.release(member, now)
            self.long_answers.clear()

    def _take_report(self, member: str, status: Status) -> None:
        for plane, round_, user, count in status.resends or ():
            self.control.rows[plane, round_, user if member == CHANNEL else int(member)]["resends"] += count
        for fault, sender, count in status.dropped or ():
            self.tally.drop(fault, sender if sender is not None and sender < self.experiment.users else None, count)

    def _hear_batch(self, batch: Batch, now: float) -> list[Publish]:
        if batch.epoch != self.epoch:
            return []
        self.channel.hear(now)
        if batch.first == self.record.rounds and self.phase != "end":
            self.record.departures |= batch.departures
            self.recorder.add(Block(batch.first, **unpack_arrays(batch.arrays)), batch.seconds, batch.recorded or ())
            for user, size in batch.go_bytes.items():
                sender = self.speaks_mqtt5[CHANNEL]
                receiver = self.speaks_mqtt5[str(user)]
                self.control.count(self.topics.go(user), size, user, sender, 1, receiver)
            if batch.last:
                self.record.complete = True
                self.failure = None
        return [self._written(), *(self._stop(None, now) if self.record.complete else [])]

    def _written(self, probe: int | None = None) -> Publish:
        payload = Written(epoch=self.epoch, rounds=self.record.rounds, probe=probe).encode()
        self._count(self.topics.written, len(payload), CHANNEL)
        return self.topics.written, payload, 1

    def _hear_beat(self, beat: Beat, now: float) -> list[Publish]:
        if beat.epoch == self.epoch:
            self.echo.hear(now)
            self._save_every(self.patience / 2, now)  # a silent record means a dead run, however long a round takes
            self.finished |= beat.phase == "end"  # only now is it sure to have passed the broker
        elif self.phase == "waiting" and beat.phase in ("waiting", "running"):
            return self._stop("Another run is using these credentials. Wait for it, or prepare others.", now)
        return []

    def _start(self, now: float) -> list[Publish]:
        traffic = self.recorder.traffic
        traffic.channel_mqtt5 = self.speaks_mqtt5[CHANNEL]
        traffic.user_mqtt5[:] = [self.speaks_mqtt5[str(user)] for user in range(self.experiment.users)]
        self.phase = "running"
        self.deadline = math.inf
        self.awaited = {CHANNEL: None}
        self.long_answers.clear()
        self.channel.hear(now)
        self._record_versions()
        self.record.start()
        return self._beat(now)

    def _stop(self, failure: str | None, now: float, kind: FailureKind = "other") -> list[Publish]:
        if self.phase in ("stop", "end"):
            return []
        if failure and kind == "other":
            failure += self.last_complaint
        self.phase = "stop"
        self.failure = failure
        self.failure_kind = kind
        self.deadline = now + (FAREWELL_SECONDS_AFTER_FAILURE if failure else self.patience)
        gone = {str(user) for user in self.record.departures} | (self.lost if failure else set())
        self.awaited = {name: None for name in self.speaks_mqtt5 if name not in gone and self.chatter[name] < FLOOD}
        return self._beat(now) if self.awaited else self._end(now)

    def _end(self, now: float) -> list[Publish]:
        self.phase = "end"
        self.may_leave = True
        self.deadline = now + 2 * STOP_BEAT_SECONDS
        return self._beat(now)

    def _beat(self, now: float) -> list[Publish]:
        interval = self.patience / BEATS_IN_A_PATIENCE
        self.beat_due = now + (min(interval, STOP_BEAT_SECONDS) if self.phase in ("stop", "end") else interval)
        self._set_wake(now)
        awaited = list(islice(self.awaited, MAX_NAMED_USERS))
        payload = Beat(epoch=self.epoch, phase=self.phase, patience=self.patience, awaited=awaited).encode()
        listeners = self.speaks_mqtt5
        self.control.count(self.topics.beat, len(payload), None, self.mqtt5, len(listeners), sum(listeners.values()))
        return [(self.topics.beat, payload, 1)]

    def _set_wake(self, now: float) -> None:
        checks = [due for due in (self.echo.due, self.channel.due) if due > now and self.phase == "running"]
        self.wake = min(self.beat_due, self.deadline, *checks)

    def _count(self, topic: str, size: int, member: str | None) -> None:
        """A message between the coordinator and one other role, in either direction."""
        self.control.count(topic, size, _user(member), self.mqtt5, 1, self.speaks_mqtt5.get(member or "", self.mqtt5))

    def _absentees(self) -> str:
        named = ", ".join(self._describe(member) for member in islice(self.awaited, 10))
        more = f" and {len(self.awaited) - 10} more" if len(self.awaited) > 10 else ""
        return (
            f"The run did not start: after {self.wait:g} s it still lacked {named}{more}. Start them, or raise --wait."
        )

    def _describe(self, member: str) -> str:
        return "the channel model" if member == CHANNEL else f"user {self.experiment.graph.name(int(member))}"


def _user(member: str | None) -> int | None:
    return int(member) if member and member != CHANNEL else None
