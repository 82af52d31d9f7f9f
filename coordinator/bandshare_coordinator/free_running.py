"""The coordinator of a free-running run. It starts and stops nobody, and records what it hears while it is there."""

import logging
from time import time

from pydantic import ValidationError

from bandshare_channel.role.open_round import makes_sense
from bandshare_coordinator.control_traffic import ControlTraffic
from bandshare_coordinator.credentials import CredentialPlan
from bandshare_coordinator.reported_rounds import ReportedRounds
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.store.recorder import Recorder
from bandshare_protocol.errors import INTERRUPTED, Failure, RunError
from bandshare_protocol.roles.role import Publish, Role, Subscription, Tally
from bandshare_protocol.wire.messages import MAX_CONTROL_MESSAGE_BYTES, Answer, Report, Status, Written
from bandshare_protocol.wire.topics import Topics

WRITE_SECONDS = 0.5
"""Rounds that are shorter are written together."""
NO_SEATS = (
    "This run is free running. It needs no channel model, and an agent finds its seat in its own folder: "
    "copy that folder again, and give --seat NAME."
)

log = logging.getLogger("bandshare")


class FreeRunningCoordinator(Role):
    def __init__(
        self, experiment: Experiment, plan: CredentialPlan, recorder: Recorder, mqtt5: bool, wait: float, now: float
    ) -> None:
        self.experiment = experiment
        self.recorder = recorder
        self.record = record = recorder.record
        self.epoch = plan.epoch
        self.mqtt5 = mqtt5
        self.wait = wait
        self.topics = topics = Topics(plan.roles["coordinator"].run)
        self.user_of = {topics.status(user): user for user in range(experiment.users)}
        # It may not read its own acknowledgements. If one comes, the broker does not enforce the access rules.
        self.subscriptions = [Subscription(topic, 1) for topic in (topics.status("+"), topics.join("+"))]
        self.subscriptions.append(Subscription(topics.written, 1, needed=False))
        self.rules_leak = False
        self.rounds = rounds = ReportedRounds(experiment, record.rounds)
        self.first_round = record.rounds
        self.deadline = now + wait + rounds.length
        self.control = ControlTraffic()
        self.control.qos = 0
        self.tally = Tally()
        self.versions: dict[int, dict[str, str]] = {}
        self.in_another_run: set[int] = set()
        self.wake = now
        if record.began_at is not None:  # it was here before. If the clock was set back, no round is written twice
            rounds.origin = now - max(time() - record.began_at - rounds.length / 2, record.rounds * rounds.length)
            record.start()

    def connected(self, now: float) -> list[Publish]:
        return [(self.topics.written, Written(epoch=self.epoch, rounds=self.record.rounds).encode(), 1)]

    def receive(self, topic: str, payload: bytes, now: float) -> list[Publish]:
        if topic == self.topics.written:
            self.rules_leak = True
            return []
        user = self.user_of.get(topic)
        if user is None:
            is_join = topic.startswith(self.topics.join(""))
            answer = self.topics.answer(topic.rpartition("/")[2]), Answer(refused=NO_SEATS).encode(), 1
            return [answer] if is_join else []
        if len(payload) > MAX_CONTROL_MESSAGE_BYTES:
            self.tally.drop("oversized", user)
            return []
        try:
            report = Report.model_validate_json(payload)
        except ValidationError:
            self._hear_status(user, payload)
            return []
        self.control.count(topic, len(payload), user, report.mqtt5, 1, self.mqtt5)
        self._hear_report(user, report, now)
        return []

    def tick(self, now: float) -> list[Publish]:
        rounds = self.rounds
        self.wake = now + WRITE_SECONDS
        if rounds.origin is None:
            if now >= self.deadline:
                self.give_up(f"No agent was heard in {self.wait:g} s. Start them, or raise --wait.")
            return []
        all_are_done = len(rounds.last_rounds) == self.experiment.users
        self._write(rounds.reported_until if all_are_done else rounds.over_at(now))
        if not self.failure and (all_are_done or rounds.closed == self.experiment.world.rounds):
            self.record.complete = self.finished = self.may_leave = True
        return []

    def interrupt(self, reason: str, now: float) -> list[Publish]:
        """The present round is left out, since some reports of it are yet to come."""
        if self.rounds.origin is not None:
            self._write(self.rounds.round_at(now))
        self._fail(INTERRUPTED)
        return []

    def close(self) -> None:
        """Write the last of the record. Call it once, however the run ended."""
        record = self.record
        if self.versions:
            record.isolation = record.isolation is not False and not self.rules_leak
            record.note_versions(self.first_round, None, self.versions)
        record.dropped += self.tally.dropped()
        self.recorder.add_loose_traffic(self.control.rows)
        failure = Failure(self.failure, self.failure_kind) if self.failure else INTERRUPTED
        record.end(None if record.complete else failure)

    def _hear_status(self, user: int, payload: bytes) -> None:
        """A free-running agent's only status is its will."""
        try:
            status = Status.model_validate_json(payload)
        except ValidationError:
            self.tally.drop("malformed", user)
            return
        self.record.lost_connections += status.epoch == self.epoch

    def _hear_report(self, user: int, report: Report, now: float) -> None:
        if report.epoch != self.epoch:
            self.tally.drop("stale", user)
            if user not in self.in_another_run:
                self.in_another_run.add(user)
                name = self.experiment.graph.name(user)
                log.warning(f"bandshare: Seat {name} plays another run. Copy its folder again, and restart its agent.")
            return
        if not self._makes_sense(user, report):
            self.tally.drop("malformed", user)
            return
        record = self.record
        if record.began_at is None:
            record.began_at = time() - self.rounds.length
            record.phase = "running"
        if fault := self.rounds.add(user, report, now):
            self.tally.drop(fault, user)
        record.totals[user] = report.totals
        record.seated = len(record.totals)
        self.recorder.traffic.note_version(user, report.mqtt5)
        self.versions[user] = report.versions or {}

    def _makes_sense(self, user: int, report: Report) -> bool:
        experiment = self.experiment
        talks = bool(experiment.roster.talks[user])
        neighbours = set(experiment.graph.neighbours(user)) if talks else set()
        is_possible = makes_sense(report.transmission, user, experiment.network, talks)
        return is_possible and neighbours.issuperset(sender for sender, _ in report.heard)

    def _write(self, end: int) -> None:
        rounds = self.rounds
        end = min(end, self.experiment.world.rounds)
        try:
            while rounds.closed < end:
                block, values = rounds.close(end)
                self.recorder.add(block, (block.end - self.first_round) * rounds.length, values)
        except RunError as error:  # the disk is full
            self._fail(Failure.of(error))

    def _fail(self, failure: Failure) -> None:
        if not self.failure:
            self.failure, self.failure_kind = failure
        self.finished = True
