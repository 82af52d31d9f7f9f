"""Sorts the reports of free-running agents into the rounds of a run, which go by the coordinator's clock.

An agent counts its own rounds. Its first report ties that count to the run's, so that jitter on the way moves no report
into another round. The tie is made anew after a restart, and whenever the two clocks have drifted a round apart.
"""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from bandshare_channel.arrays import OFF_AIR
from bandshare_channel.block import Block, Row, rounds_in_a_block
from bandshare_channel.models.real import measured_row
from bandshare_experiment.experiment import Experiment
from bandshare_protocol.wire.actions import MAX_VALUES
from bandshare_protocol.wire.messages import Fault, Report
from bandshare_protocol.wire.recorded_values import Entry
from bandshare_protocol.world.frames import air_bits

OPEN_SECONDS = 5.0
"""For reports that are held up, as while the coordinator merges its files. A long round stays open for one more."""
DRIFT_SECONDS = 3.0
"""Reports that were held up soon catch up. If they stay late for this long, the agent's clock is slower."""


@dataclass
class _Tie:
    starts: int
    shift: int
    """What turns the agent's round into the run's."""
    late_since: float | None = None


class ReportedRounds:
    def __init__(self, experiment: Experiment, first: int) -> None:
        world = experiment.world
        assert world.round_seconds
        self.experiment = experiment
        self.length = world.round_seconds
        self.closed = first
        """The rounds before this one have been given out."""
        self.origin: float | None = None
        """When the reports of round 0 began to come."""
        self.last_rounds: dict[int, int] = {}
        """For each user who has played all its rounds, the last of them."""
        self._ties: dict[int, _Tie] = {}
        self._reports: defaultdict[int, dict[int, Report]] = defaultdict(dict)
        links = world.peer_links
        self._frame_bits = [air_bits(links.frame, links.rate, world.bands, count) for count in range(MAX_VALUES + 1)]

    def round_at(self, now: float) -> int:
        assert self.origin is not None
        return math.floor((now - self.origin) / self.length)

    def over_at(self, now: float) -> int:
        """The rounds before this one can be closed."""
        return min(self.round_at(now) - 1, self.round_at(now - OPEN_SECONDS))

    def add(self, user: int, report: Report, now: float) -> Fault | None:
        """Says why the report is dropped, if it is."""
        if self.origin is None:
            self.origin = now - self.length / 2
        present = self.round_at(now)
        own = report.transmission["round"]
        tie = self._ties.get(user)
        if tie is None or tie.starts != report.totals.starts or self._has_drifted(tie, own + tie.shift - present, now):
            tie = self._ties[user] = _Tie(report.totals.starts, present - own)
        round_ = own + tie.shift
        if report.last:
            self.last_rounds[user] = round_
        if round_ < self.closed:
            return "stale"
        if user in self._reports[round_]:
            return "repeated"
        self._reports[round_][user] = report
        return None

    @property
    def reported_until(self) -> int:
        return max(self._reports, default=self.closed - 1) + 1

    def close(self, end: int) -> tuple[Block, list[Entry]]:
        """The next rounds, up to `end` or as many as fit a block, and the values that rules recorded in them."""
        first = self.closed
        self.closed = min(end, first + rounds_in_a_block(self.experiment.users))
        gap = self._row({})
        rows = []
        values: list[Entry] = []
        for round_ in range(first, self.closed):
            reports = self._reports.pop(round_, None)
            rows.append(self._row(reports) if reports else gap)
            for user, report in sorted((reports or {}).items()):
                if recorded := report.transmission.get("recorded"):
                    values.append((round_, user, recorded))
        block = Block.of_rows(first, rows)
        for user, last in self.last_rounds.items():
            block.unheard[max(0, last + 1 - first) :, user] = False
        return block, values

    def _has_drifted(self, tie: _Tie, rounds_ahead: int, now: float) -> bool:
        if rounds_ahead >= -1:
            tie.late_since = None
            return rounds_ahead > 1
        if tie.late_since is None:
            tie.late_since = now
        return now - tie.late_since > DRIFT_SECONDS

    def _row(self, reports: dict[int, Report]) -> Row:
        network = self.experiment.network
        users = self.experiment.users
        band = np.full(users, OFF_AIR)
        controls = {name: np.zeros(users) for name in network.controls}
        for user, report in reports.items():
            band[user] = report.transmission["bands"][0]
            for name, value in report.transmission.get("controls", {}).items():
                controls[name][user] = value
        row: Row = {"band": band, "unheard": band == OFF_AIR, **controls}
        row |= measured_row({user: report.transmission for user, report in reports.items()}, network)
        return row | self._signalling(reports) if self.experiment.roster.talks.any() else row

    def _signalling(self, reports: dict[int, Report]) -> Row:
        graph = self.experiment.graph
        size, bits, heard, heard_bits, listening = np.zeros((5, graph.size), np.int64)
        for user, report in reports.items():
            listening[user] = self.experiment.roster.talks[user]
            if announced := report.transmission.get("announced"):
                size[user] = announced
                bits[user] = self._frame_bits[report.transmission.get("values", 0)]
            for sender, count in report.heard:
                heard[sender] += 1
                heard_bits[user] += self._frame_bits[count]
        return {
            "announced_bytes": size,
            "air_bits": bits,
            "heard": heard,
            "sent_bits": bits,
            "heard_bits": heard_bits,
            "airtime_bits": bits + heard_bits,
            "listeners_in_range": graph.sum_over_neighbours(listening),  # no copy is counted for one who is away
        }
