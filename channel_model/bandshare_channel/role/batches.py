"""Sends finished rounds to the coordinator, and repeats them until they are on disk."""

import math
from collections import deque

from bandshare_channel.arrays import pack_arrays
from bandshare_channel.block import Block, Row
from bandshare_channel.medium.round import Medium
from bandshare_protocol.roles.role import Publish, Tally
from bandshare_protocol.wire.limits import Limits, in_parts
from bandshare_protocol.wire.messages import Batch
from bandshare_protocol.wire.recorded_values import Entry

BATCH_SECONDS = 0.2
CELLS_IN_A_BATCH = 1 << 15
MAX_BACKLOG = 16
REPEAT_SECONDS = 1.0
LONGEST_REPEAT = 4.0


class Batches:
    def __init__(self, medium: Medium, topic: str, epoch: str, tally: Tally) -> None:
        self.medium = medium
        self.topic = topic
        self.epoch = epoch
        self.tally = tally
        self.rows: list[Row] = []
        self.unwritten: deque[tuple[int, bytes]] = deque()
        self.limits = Limits()
        self.written_at = -math.inf
        self.most_rounds = max(1, CELLS_IN_A_BATCH // medium.network.graph.size)
        self.departures: dict[int, int] = {}
        self.go_bytes: dict[int, int] = {}
        self.recorded: list[Entry] = []
        self.seconds = 0.0
        self.send_due = self.repeat_due = math.inf
        self.repeat_after = REPEAT_SECONDS

    @property
    def backed_up(self) -> bool:
        return len(self.unwritten) >= MAX_BACKLOG

    def add(self, row: Row, seconds: float, now: float) -> list[Publish]:
        self.rows.append(row)
        self.seconds = seconds
        self.send_due = min(self.send_due, now + BATCH_SECONDS)
        full = self.medium.finished or len(self.rows) >= self.most_rounds
        return self.flush(now) if full or now >= self.send_due else []

    def flush(self, now: float) -> list[Publish]:
        self.send_due = math.inf
        if not self.rows:
            return []
        block = Block.of_rows(self.medium.round - len(self.rows), self.rows)
        self.rows = []
        batch = Batch(
            epoch=self.epoch,
            first=block.first,
            arrays=pack_arrays(block.columns),
            seconds=self.seconds,
            last=self.medium.finished,
            departures=self.departures,
            go_bytes=self.go_bytes,
            recorded=self.recorded or None,
        )
        payload = batch.encode()
        self.go_bytes = {}
        self.recorded = []
        self.unwritten.append((block.end, payload))
        self.repeat_due = min(self.repeat_due, now + self.repeat_after)
        return self._messages(payload)

    def written(self, rounds: int, now: float) -> None:
        while self.unwritten and self.unwritten[0][0] <= rounds:
            self.unwritten.popleft()
            self.repeat_after = REPEAT_SECONDS
            self.written_at = now
            self.repeat_due = now + self.repeat_after if self.unwritten else math.inf

    def tick(self, now: float) -> list[Publish]:
        repeats = []
        if now >= self.repeat_due:
            self.repeat_after = min(2 * self.repeat_after, LONGEST_REPEAT)
            self.repeat_due = now + self.repeat_after
            repeats = [message for _, payload in self.unwritten for message in self._messages(payload)]
            for _ in repeats:
                self.tally.resent("control", None, None)
        return repeats + (self.flush(now) if now >= self.send_due else [])

    def _messages(self, payload: bytes) -> list[Publish]:
        return [(self.topic, part, 1) for part in in_parts(payload, self.limits)]
