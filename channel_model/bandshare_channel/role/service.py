"""The channel model as a role: collects each round's transmissions, plays the medium, and answers every user.

It has the run's only resend timer. On a stall it repeats the stored go-aheads, and agents answer a repeat by
sending their own messages again.

On a dense graph the broker may need longer than `patience` for one round, and all that is sent from here queues behind
that round's go-aheads. So signs of life travel among them. A repeat would only lengthen the queue, so on a stall a
probe goes to the coordinator first, and nothing is repeated and nobody blamed until it has come back.
"""

import math
from collections import defaultdict
from itertools import count
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_json

from bandshare_channel.arrays import OFF_AIR
from bandshare_channel.medium.by_user import ByUser, Choices, UserOutcomes
from bandshare_channel.medium.round import Medium
from bandshare_channel.models.real import measured_row
from bandshare_channel.models.simulator_model import SimulatorModel
from bandshare_channel.role.batches import LONGEST_REPEAT, Batches
from bandshare_channel.role.open_round import OpenRound
from bandshare_channel.world.graph import Graph
from bandshare_channel.world.roster import Roster
from bandshare_protocol.errors import BandshareError
from bandshare_protocol.roles.heartbeat import BEATS_IN_A_PATIENCE, Heartbeat, grace
from bandshare_protocol.roles.role import Member, Publish, Subscription
from bandshare_protocol.wire.actions import bands_of
from bandshare_protocol.wire.limits import in_parts
from bandshare_protocol.wire.messages import (
    MAX_ROUND_MESSAGE_BYTES,
    ChannelOrders,
    Go,
    Outcome,
    Written,
    read_outcome,
    read_transmission,
)
from bandshare_protocol.wire.topics import CHANNEL, Topics

SHORTEST_STALL = 0.5
SLOW_DELIVERIES_A_SECOND = 40_000
"""What a broker manages on a crowded machine."""
DELIVERIES_BETWEEN_SIGNS = 4000
MOST_USERS_NAMED = 10


def deliveries_in_a_round(graph: Graph, roster: Roster) -> int:
    """At most: an outcome for each user, and each announcement for every neighbour."""
    return graph.size + int(graph.degrees[roster.talks].sum())


class ChannelService(Member):
    def __init__(self, topics: Topics, terms: ChannelOrders, medium: Medium, mqtt5: bool, now: float) -> None:
        super().__init__(topics, CHANNEL, terms, mqtt5, now)
        self.subscriptions += [Subscription(topics.transmission("+"), 0), Subscription(topics.written, 1)]
        self.medium = medium
        self.by_user = ByUser(medium)
        self.world = world = medium.network.world
        self.names = terms.names
        self.bands = world.bands
        self.radio = world.radio is not None
        users = range(medium.network.graph.size)
        self.period = world.pacing.round_ms / 1000 if world.pacing else None
        self.dwell = world.radio.dwell if world.radio else 0.0
        self.batches = Batches(medium, topics.batch, terms.epoch, self.tally)
        self.user_of = {topics.transmission(user): user for user in users}
        self.outcome_topics = [topics.outcome(user) for user in users]
        self.talks: list[bool] = medium.roster.talks.tolist()
        self.joining: defaultdict[int, list[int]] = defaultdict(list)
        self.leaving: defaultdict[int, list[int]] = defaultdict(list)
        for user, join, leave in zip(users, medium.roster.join.tolist(), medium.roster.leave.tolist(), strict=True):
            if leave > medium.round:
                self.joining[max(join, medium.round)].append(user)
                self.leaving[leave].append(user)
        self.on_air: set[int] = set()
        self.open = OpenRound(-1, len(users), set(), self.radio, now)
        self.last_choices: Choices = [OFF_AIR] * len(users)
        self.go_aheads: dict[int, Publish] = {}
        self.heard: list[list[int]] | None = None
        """Whose announcements each user was last told to wait for."""
        self.heard_at = [now] * len(users)
        self.waiting_for: dict[int, list[int]] = {}
        self.began = now
        self.due = math.inf
        """When the open round counts as stalled or, under pacing, ends."""
        deliveries = deliveries_in_a_round(medium.network.graph, medium.roster)
        self.stall_after = self.shortest_stall = self._bounded_stall(deliveries / SLOW_DELIVERIES_A_SECOND)
        self.longest_stall = terms.patience + self.dwell + (self.period or 0) + grace(terms.patience)
        self.between_signs = math.ceil(DELIVERIES_BETWEEN_SIGNS * len(users) / deliveries)
        self.probes = count()
        self.progress = Heartbeat(self.longest_stall, LONGEST_REPEAT + grace(terms.patience), now)
        self.never_in_parts = {topics.outcome(user) for user in terms.foreign}
        self.worked_until = self.sign_due = now
        """When a model that waits for another program last showed life, and when the coordinator should next hear."""
        if isinstance(medium.game.model, SimulatorModel):
            medium.game.model.still_working = self._show_life

    def connected(self, now: float) -> list[Publish]:
        self.batches.limits = self.limits
        return super().connected(now)

    def receive(self, topic: str, payload: bytes, now: float) -> list[Publish]:
        user = self.user_of.get(topic)
        if user is None:
            return self._hear_control(topic, payload, now)
        size = len(payload)
        open_ = self.open
        if (transmission := open_.read.get(payload)) is None:
            if size > MAX_ROUND_MESSAGE_BYTES:
                self.tally.drop("oversized", user)
                return []
            try:
                transmission = read_transmission(payload)
            except ValidationError:
                self.tally.drop("malformed", user)
                return []
        self.heard_at[user] = now
        if transmission["round"] != open_.number or user not in open_.missing:
            if "waiting" in transmission:
                self.waiting_for[user] = transmission["waiting"]
            self.tally.drop("repeated" if 0 <= open_.number - transmission["round"] <= 1 else "stale", user)
            return []
        bands = transmission["bands"]
        if len(transmission) == 2 and len(bands) == 1 and bands[0] < self.bands and not self.radio:
            open_.choices[user] = bands[0]
        elif not open_.accept_unusual(user, transmission, self.medium.network, self.talks[user]):
            self.tally.drop("malformed", user)
            return []
        open_.missing.remove(user)
        open_.read[payload] = transmission
        open_.sizes[user] = size
        open_.latency[user] = now - open_.opened
        open_.progressed = now
        return [] if open_.missing else self._play_if_ready(now)

    def tick(self, now: float) -> list[Publish]:
        out = super().tick(now) + self.batches.tick(now)
        if now >= self.due and self.playing:
            out += self._end_paced_round(now) if self.period else self._check_stall(now)
        self._set_wake()
        return out

    def starting(self, now: float) -> list[Publish]:
        self.began = now
        self.heard_at = [now] * len(self.heard_at)
        return self._open_round(now) + self._play_if_ready(now)

    def stopping(self, now: float) -> list[Publish]:
        return self.batches.flush(now)

    def pending_probe(self) -> int | None:
        return self.open.probe

    def _with_signs_of_life(self, go_aheads: list[Publish]) -> list[Publish]:
        for position in reversed(range(self.between_signs, len(go_aheads), self.between_signs)):
            go_aheads[position:position] = self.status()
        return go_aheads

    def _show_life(self) -> None:
        """From the middle of a round, which may take longer than `patience`."""
        if not self.meanwhile:
            return
        self.worked_until = self.meanwhile([])
        if self.worked_until >= self.sign_due:
            self.sign_due = self.worked_until + self.terms.patience / BEATS_IN_A_PATIENCE
            self.meanwhile(self.status())

    def _in_parts(self, go_aheads: list[Publish]) -> list[Publish]:
        """Only the outcome of a user with thousands of neighbours is that long."""
        return [
            (topic, part, qos)
            for topic, payload, qos in go_aheads
            for part in ([payload] if qos or topic in self.never_in_parts else in_parts(payload, self.limits))
        ]

    def _check_progress(self, now: float) -> list[Publish]:
        """Beats may get through while batches, probes or their answers do not, and nobody can then be blamed."""
        if self.phase != "running" or not self.playing:
            return []
        open_ = self.open
        latest = max(open_.progressed, self.batches.written_at)
        if open_.missing:  # a stall comes first, which names a user, and a slow broker may still be passing on repeats
            latest = max(latest, latest if open_.probe is None else max(self.heard_at)) + self.terms.patience
        if latest != self.progress.heard_at:
            self.progress.hear(latest)
        if not self.progress.has_stopped(now):
            return []
        return self.fail(
            f"The run made no progress for {self.terms.patience:g} s: the broker passes on only some of the messages "
            "between the channel model and the coordinator. Look in its log for a limit or an access rule. "
            "With --mqtt 5 it can name its limits."
        )

    def _bounded_stall(self, seconds: float) -> float:
        return max(SHORTEST_STALL, min(seconds, self.terms.patience / 4))

    def _hear_control(self, topic: str, payload: bytes, now: float) -> list[Publish]:
        if topic == self.topics.beat:
            out = self.hear_beat(payload, now) + self._check_progress(now)
            self._set_wake()
            return out
        try:
            written = Written.model_validate_json(payload)
        except ValidationError:
            self.tally.drop("malformed", None)
            return []
        if topic == self.topics.written and written.epoch == self.terms.epoch:
            self.batches.written(written.rounds, now)
            if written.probe is not None and written.probe == self.open.probe:
                return self._repeat_or_blame(now) + self._play_if_ready(now)
        return self._play_if_ready(now)

    def _set_wake(self) -> None:
        due = self.due if self.playing else math.inf
        self.wake = min(due, self.beats.due, self.batches.send_due, self.batches.repeat_due)

    def _play_if_ready(self, now: float) -> list[Publish]:
        out = []
        while not (self.period or self.open.missing or self.batches.backed_up) and self._is_open():
            out += self._play(now)
        self._set_wake()
        return out

    def _is_open(self) -> bool:
        return self.playing and self.open.number == self.medium.round

    def _play(self, now: float) -> list[Publish]:
        medium = self.medium
        open_ = self.open
        measured = None if open_.on_radios is None else measured_row(open_.on_radios, medium.network)
        try:
            outcomes = self.by_user.play(open_.choices, open_.announced, measured)
        except BandshareError as error:
            return self.batches.flush(now) + self.fail(str(error), error.kind)
        now = max(now, self.worked_until)
        self.last_choices = open_.choices
        self.heard = outcomes.heard
        throughputs = outcomes.throughputs
        shared: Outcome = {"round": open_.number, "throughput": 0.0}
        if medium.finished and medium.round < self.world.rounds:
            shared["last"] = True
        # A paced agent may miss an outcome, so it is told the quality in each.
        new_quality = outcomes.played.quality_changes or bool(self.period and self.world.changes)
        plain = not (outcomes.heard or outcomes.told or open_.missing or new_quality)
        sizes = [0] * len(throughputs)
        out = []
        for user in self.on_air:
            if open_.choices[user] != OFF_AIR:
                shared["throughput"] = throughputs[user]
                payload = to_json(shared if plain else self._personal(shared, user, outcomes, new_quality))
                sizes[user] = len(payload)
                self.go_aheads[user] = message = self.outcome_topics[user], payload, 0
                out.append(message)
        out = self._with_signs_of_life(self._in_parts(out) if max(sizes) > self.limits.payload_bytes else out)
        row = outcomes.played.row | {
            "transmission_bytes": open_.sizes,
            "outcome_bytes": sizes,
            "latency": open_.latency,
        }
        if self.period:
            row["late"] = [user in open_.missing for user in range(len(sizes))]
        if open_.recorded:
            self.batches.recorded += [(open_.number, *each) for each in sorted(open_.recorded.items())]
        # A slow rule or a crowded machine is no reason to resend in every round.
        self.stall_after = max(self.shortest_stall, self._bounded_stall(3 * (now - open_.opened)))
        if medium.finished:
            self.due = math.inf
        else:
            out += self._open_round(now)
        return out + self.batches.add(row, now - self.began, now)

    def _personal(self, shared: Outcome, user: int, outcomes: UserOutcomes, new_quality: bool) -> dict[str, Any]:
        outcome = dict(shared)
        if new_quality and self.medium.roster.knows_quality[user]:
            outcome["quality"] = self.medium.outcomes.quality_for(user)
        if outcomes.heard and outcomes.heard[user]:
            outcome["heard"] = outcomes.heard[user]
        if user in self.open.missing:
            outcome["kept"] = bands_of(self.open.choices[user])[0]
        return outcome | outcomes.told[user] if user in outcomes.told else outcome

    def _open_round(self, now: float) -> list[Publish]:
        number = self.medium.round
        out = []
        if number in self.leaving:
            self.on_air.difference_update(self.leaving.pop(number))
        never_on_air = [user for user in self.open.missing & self.on_air if self.open.choices[user] == OFF_AIR]
        for user in self.joining.pop(number, []) + never_on_air:
            payload = Go(
                epoch=self.terms.epoch, round=number, quality=list(self.medium.outcomes.quality_for(user))
            ).encode()
            if user not in self.on_air:
                self.heard_at[user] = now
                self.batches.go_bytes[user] = len(payload)
            self.on_air.add(user)
            self.go_aheads[user] = message = self.topics.go(user), payload, 1
            out.append(message)
        self.open = OpenRound(number, len(self.talks), self.on_air, self.radio, now)
        self.waiting_for = {}
        if self.period:
            on_time = (now if self.due == math.inf else self.due) + self.period
            self.due = max(on_time, now + self.period / 2)  # after a hiccup here, agents still get time to answer
        else:
            self.due = now + self.dwell + self.stall_after
        return self._with_signs_of_life(out)

    def _end_paced_round(self, now: float) -> list[Publish]:
        open_ = self.open
        dead = {user for user in open_.missing if now - self.heard_at[user] > self.longest_stall}
        if dead and self.beats.is_steady(now):
            return self._lose(dead, now)
        if self.batches.backed_up:
            self.due = now + (self.period or 0)
            return []
        for user in open_.missing:
            open_.choices[user] = self.last_choices[user]
        return self._play(now)

    def _check_stall(self, now: float) -> list[Publish]:
        open_ = self.open
        quiet_enough = open_.progressed + self.stall_after
        self.due = quiet_enough if now < quiet_enough else now + self.stall_after
        if now < quiet_enough or not open_.missing or open_.probe is not None:
            return []
        open_.probe = next(self.probes)
        return self.status()

    def _repeat_or_blame(self, now: float) -> list[Publish]:
        """All that was sent has passed the broker, so it is not just late."""
        open_ = self.open
        open_.probe = None
        if not (open_.missing and self.playing) or now < open_.progressed + self.stall_after:
            return []
        asked_twice = sum(moment >= open_.progressed for moment in open_.repeated_at) == 2
        if asked_twice and now >= open_.progressed + self.longest_stall and self.beats.is_steady(now):
            return self._lose(self._to_blame(now), now)
        open_.repeated_at.append(now)
        self.stall_after = max(self.shortest_stall, min(1.5 * self.stall_after, self.terms.patience / 8))
        self.due = now + self.stall_after
        users = set(open_.missing)
        if self.heard:
            users.update(*(self.heard[user] for user in open_.missing))
        repeats = {user: self.go_aheads[user] for user in sorted(users) if user in self.go_aheads}
        for user, (_, _, qos) in repeats.items():
            self.tally.resent("control" if qos else "medium", max(open_.number - 1, 0), user)
        return self._with_signs_of_life(self._in_parts(list(repeats.values())))

    def _to_blame(self, now: float) -> set[int]:
        """A missing user may be alive, and only waiting for a neighbour's announcement."""
        missing = self.open.missing
        heard = self.heard
        lately = min(now - self.terms.patience / 2, self.open.repeated_at[0])
        waiting = {user for user in missing & self.waiting_for.keys() if self.heard_at[user] > lately}
        overdue = {other for user in waiting if heard for other in self.waiting_for[user] if other in heard[user]}
        return (missing - waiting) or overdue or missing

    def _lose(self, users: set[int], now: float) -> list[Publish]:
        open_ = self.open
        heard = self.heard
        if self.world.on_death == "fail":
            named = ", ".join(self.names[user] for user in sorted(users)[:MOST_USERS_NAMED])
            whom = "users" if len(users) > 1 else "user"
            more = f" and {len(users) - MOST_USERS_NAMED} more" if len(users) > MOST_USERS_NAMED else ""
            return self.batches.flush(now) + self.fail(
                f"Round {open_.number} stalled for {self.terms.patience:g} s, waiting for "
                f"{whom} {named}{more}. If an agent was only slow, raise `patience`. "
                'To play on without a dead one, set on_death = "leave".'
            )
        for user in users & self.on_air:
            self.batches.departures[user] = open_.number if user in open_.missing else open_.number + 1
        self.on_air -= users
        open_.missing -= users
        for user in open_.missing:
            if heard and users.intersection(heard[user]):  # it may be waiting for what a dead user said
                heard[user] = [sender for sender in heard[user] if sender not in users]
                topic, payload, _ = self.go_aheads[user]
                self.go_aheads[user] = topic, to_json(read_outcome(payload) | {"heard": heard[user]}), 0
        open_.progressed = now
        self.due = self.due if self.period else now + self.stall_after
        return self._play_if_ready(now)
