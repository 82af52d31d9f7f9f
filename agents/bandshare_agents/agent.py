"""The agent: speaks for one station over the broker. It has no resend timer, and only answers repeats.

An agent wakes with a cold cache, so a round's cost is mostly the amount of code that it touches. The usual messages
are therefore read and written as plain bytes, and only the others go through their schemas.
"""

from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from pydantic import ValidationError
from pydantic_core import from_json, to_json

from bandshare_agents.inbox import Inbox
from bandshare_agents.station import Station
from bandshare_protocol.errors import CodeError, RunError
from bandshare_protocol.roles.role import Member, Publish, Subscription
from bandshare_protocol.wire.actions import Action, Announcement, Choice, bands_of
from bandshare_protocol.wire.limits import Assembly
from bandshare_protocol.wire.messages import (
    MAX_NAMED_USERS,
    MAX_ROUND_MESSAGE_BYTES,
    Go,
    Outcome,
    Seat,
    Transmission,
    as_part,
    read_outcome,
)
from bandshare_protocol.wire.recorded_values import Values
from bandshare_protocol.wire.topics import Topics


@dataclass
class Resumption:
    """What a station was about to do when a run was interrupted."""

    announcement: Announcement | None
    on_the_way: list[Announcement]
    """What its neighbours said in earlier rounds, and it may yet hear."""
    values: Values | None = None
    """What its rule recorded for the coming round."""


class Agent(Member):
    # Python keeps only 30 attributes of an object where it can read them quickly. These are read in every round.
    __slots__ = (
        "is_plain",
        "last_round",
        "outcome_topic",
        "plain_opening",
        "recorded",
        "round",
        "sent",
        "station",
        "transmission_topic",
    )

    def __init__(
        self,
        topics: Topics,
        seat: Seat,
        station: Station,
        mqtt5: bool,
        now: float,
        resumption: Resumption | None = None,
    ) -> None:
        place = seat.place
        super().__init__(topics, str(place.user), seat, mqtt5, now)
        self.seat = seat
        self.station = station
        self.resumption = resumption
        self.outcome_topic = topics.outcome(place.user)
        self.go_topic = topics.go(place.user)
        self.transmission_topic = topics.transmission(place.user)
        self.announcement_topic = topics.announcement(place.user)
        self.talks = place.announce is not None
        self.needs = place.needs
        self.last_round = place.leave - 1
        self.sender_of = {topics.announcement(other): other for other in place.neighbours} if self.talks else {}
        self.subscriptions += [Subscription(self.go_topic, 1), Subscription(self.outcome_topic, 0)]
        self.subscriptions += [Subscription(topic, 0) for topic in self.sender_of]
        self.inbox = Inbox(seat, self.tally)
        self.announced: deque[Announcement] = deque(maxlen=seat.delay + 2)
        self.is_plain = not (self.talks or self.needs)
        self.plain_opening: bytes | None = None
        """The first bytes of the awaited outcome, if the agent needs only its throughput. Otherwise None."""
        self.sent: bytes | None = None
        """The last transmission."""
        self.round = -2
        self.held: Outcome | None = None
        """An outcome that names announcements which are still on their way."""
        self.over = False
        self.outcome_parts = Assembly()
        self.recorded = {place.user: resumption.values} if resumption and resumption.values else {}
        station.collect_values(self.recorded)

    def receive(self, topic: str, payload: bytes, now: float) -> list[Publish]:
        try:
            if topic == self.outcome_topic:
                opening, _, rest = payload.partition(b'"throughput":')
                if opening == self.plain_opening and rest[-1:] == b"}":
                    try:
                        throughput = float(rest[:-1])
                    except ValueError:  # further keys follow
                        return self._hear_outcome(read_outcome(payload))
                    return self._publish(self.round + 1, self.station.step(self.round, throughput), None)
                return self._hear_outcome(read_outcome(payload))
            if (sender := self.sender_of.get(topic)) is not None:
                if self.over or not self.inbox.put(sender, payload) or self.held is None:
                    return []
                return self._advance(self.held)
            if topic == self.go_topic:
                return self._hear_go(Go.model_validate_json(payload))
            return self.hear_beat(payload, now) if topic == self.topics.beat else []
        except ValidationError:
            return self._hear_part(topic, payload, now)
        except RunError as error:
            self.over = True
            self.sent = None
            self.plain_opening = None
            return self.fail(str(error), error.kind)

    def _hear_part(self, topic: str, payload: bytes, now: float) -> list[Publish]:
        """What is not a message may be a part of a long one."""
        with suppress(ValidationError):
            if topic == self.outcome_topic and (part := as_part(payload)):
                whole = self.outcome_parts.add(part)
                return self.receive(topic, whole, now) if whole else []
        self.tally.drop("malformed", None)
        return []

    def _hear_go(self, go: Go) -> list[Publish]:
        if go.epoch != self.terms.epoch or self.failure:
            return []
        if self.sent is not None:
            if self.seat.paced and go.round > self.round:  # it was late for its first round
                return self._transmit(go.round, self.station.choice)
            return self._resend() if go.round == self.round else []
        if self.resumption is None:
            return self._transmit(go.round, self.station.start(tuple(go.quality)))
        for said in self.resumption.on_the_way:
            self.inbox.put(said.sender, said.encode())
        return self._publish(go.round, self.station.choice, self.resumption.announcement)

    def _hear_outcome(self, outcome: Outcome) -> list[Publish]:
        round_ = outcome["round"]
        if round_ != self.round and not (self.seat.paced and round_ > self.round >= 0):
            return self._resend() if round_ == self.round - 1 else []
        if self.over:
            return self._resend()
        if round_ >= self.last_round or "last" in outcome:
            self.over = True
            self.plain_opening = None
            return []
        if self.talks and not self.inbox.expect(round_, outcome.get("heard", ())):
            repeated = self.held is not None
            self.held = outcome  # a repeat may name fewer, if a sender died
            return self._resend() if repeated else []
        return self._advance(outcome)

    def _advance(self, outcome: Outcome) -> list[Publish]:
        self.held = None
        if "quality" in outcome:
            self.station.rule.quality = tuple(outcome["quality"])
        return self._transmit(outcome["round"] + 1, self._step(outcome, self.inbox.take() if self.talks else ()))

    def _step(self, outcome: Outcome, heard: Sequence[Announcement]) -> Choice:
        if "kept" in outcome:
            self.station.keep(outcome["kept"])
        told = self.needs and {name: outcome.get(name) for name in self.needs}
        return self.station.step(outcome["round"], outcome["throughput"], heard, told or None)

    def _transmit(self, round_: int, choice: Choice) -> list[Publish]:
        return self._publish(round_, choice, self.station.announcement(round_) if self.talks else None)

    def _publish(self, round_: int, choice: Choice, said: Announcement | None) -> list[Publish]:
        self.round = round_
        opening = b'{"round":%d,' % round_
        band = choice if type(choice) is int and not self.recorded else None
        if said is None:
            self.sent = self._encoded(choice, 0, 0) if band is None else opening + b'"bands":[%d]}' % band
            self.plain_opening = opening if self.is_plain and round_ < self.last_round else None
            return [(self.transmission_topic, self.sent, 0)]
        self.announced.append(said)
        payload = said.encode()
        if band is not None and not said.values:
            self.sent = opening + b'"bands":[%d],"announced":%d}' % (band, len(payload))
        else:
            self.sent = self._encoded(choice, len(payload), len(said.values))
        return [(self.announcement_topic, payload, 0), (self.transmission_topic, self.sent, 0)]

    def _transmission(self, choice: Choice) -> Transmission:
        transmission: Transmission = {"round": self.round, "bands": [*bands_of(choice)]}
        if isinstance(choice, Action):
            transmission["controls"] = choice.controls
        return transmission

    def _encoded(self, choice: Choice, announced: int, values: int) -> bytes:
        transmission = self._transmission(choice)
        if announced:
            transmission["announced"] = announced
        if values:
            transmission["values"] = values
        if not self.recorded:
            return to_json(transmission)
        transmission["recorded"] = self.recorded.popitem()[1]
        payload = to_json(transmission, inf_nan_mode="strings")
        if len(payload) > (most := min(MAX_ROUND_MESSAGE_BYTES, self.limits.payload_bytes)):
            place = self.seat.place
            raise CodeError(
                f"The rule {place.rule} recorded too much for user {place.name} in round {self.round}: its message "
                f"has {len(payload):,} bytes, and this broker takes {most:,}. Record fewer numbers, or use --on memory."
            )
        return payload

    def _resend(self) -> list[Publish]:
        if (again := self.sent) is None:
            return []
        if self.held is not None:
            transmission = from_json(again) | {"waiting": sorted(self.inbox.missing)[:MAX_NAMED_USERS]}
            transmission.pop("recorded", None)  # its round is over
            again = to_json(transmission)
        self.tally.resent("medium", self.round, self.seat.place.user)
        # A neighbour may be a round behind, and wait for what was said `delay` rounds before that.
        recent = [said for said in self.announced if said.round >= self.round - self.seat.delay - 1]
        for said in recent:
            self.tally.resent("peer", said.round, said.sender)
        announcements: list[Publish] = [(self.announcement_topic, said.encode(), 0) for said in recent]
        return [*announcements, (self.transmission_topic, again, 0)]
