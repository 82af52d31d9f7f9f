"""How the reports of agents with their own clocks fall into a run's rounds."""

import random

import numpy as np
import pytest

from bandshare.metrics.gaps import Gaps
from bandshare_channel.block import Block
from bandshare_coordinator.reported_rounds import ReportedRounds
from bandshare_protocol.wire.messages import Report, Totals
from tests.playing import experiment_of

TABLE = {
    "rounds": 5000,
    "spectrum": {"bands": "wifi-2.4"},
    "pacing": {"round_ms": 1000, "free_running": True},
    "radio": {"max_mbps": 1e6},
    "groups": [{"count": 3, "rule": "least-congested"}],
}


def record(arrivals):
    """Each arrival is a time, a user, its own round and its starts. The own round is also the throughput."""
    rounds = ReportedRounds(experiment_of(TABLE), 0)
    blocks = []
    faults = []
    for now, user, own, starts in sorted(arrivals):
        while rounds.origin is not None and rounds.closed < (end := rounds.over_at(now)):
            blocks.append(rounds.close(end)[0])
        transmission = {"round": own, "bands": [4 * user], "throughput": own}
        report = Report(epoch="", transmission=transmission, heard=[], totals=Totals(starts=starts))
        faults.append(rounds.add(user, report, now))
    blocks.append(rounds.close(rounds.reported_until)[0])
    return blocks, [fault for fault in faults if fault]


def own_rounds(blocks, user):
    block = Block.joined(blocks)
    return np.where(block.unheard[:, user], -1, block.throughput[:, user]).astype(int).tolist()


@pytest.mark.parametrize("seed", range(5))
def test_jitter_moves_no_report_whatever_the_phase(seed):
    rng = random.Random(seed)
    phases = [0, 0.5, rng.random()]
    blocks, faults = record(
        (own + phase + rng.uniform(0, 0.3), user, 70 * user + own, 1)
        for user, phase in enumerate(phases)
        for own in range(100)
    )
    assert not faults
    for user in range(3):
        assert [own for own in own_rounds(blocks, user) if own >= 0] == list(range(70 * user, 70 * user + 100))
        assert own_rounds(blocks, user)[2:-2].count(-1) == 0


@pytest.mark.parametrize("pace", [0.99, 1.01])
def test_a_clock_that_drifts_stays_within_two_rounds_of_the_coordinators(pace):
    blocks, faults = record((own * pace, 0, own, 1) for own in range(1000))
    placed = {own: round_ for round_, own in enumerate(own_rounds(blocks, 0)) if own >= 0}
    assert max(abs(round_ - own * pace) for own, round_ in placed.items()) < 2
    assert len(placed) == 1000 - len(faults) >= 985


def test_reports_that_were_held_up_keep_their_rounds_for_a_while_and_a_restart_is_tied_anew():
    held_up = [(max(own, 17.2) if own > 9 else own, 0, own, 1) for own in range(20)]
    blocks, faults = record([*held_up, (25, 0, 17, 2), (26, 0, 18, 2)])
    assert own_rounds(blocks, 0) == [*range(10), *[-1] * 2, *range(12, 20), *[-1] * 5, 17, 18]
    assert faults == ["stale"] * 2


@pytest.mark.parametrize("seed", range(5))
def test_gaps_are_those_of_the_rounds_however_the_blocks_are_cut(seed):
    rng = random.Random(seed)
    blocks, _ = record((own, user, own, 1) for own in range(60) for user in range(3) if not own or rng.random() < 0.6)
    whole = Block.joined(blocks)
    gaps = Gaps(experiment_of(TABLE).network)
    for block in blocks:
        gaps.add(block)
    assert {(round_, user) for user, first, end in gaps.listed for round_ in range(first, end)} == {
        *zip(*np.nonzero(whole.unheard), strict=True)
    }
    assert gaps.count == np.count_nonzero(np.diff(whole.unheard.astype(int), axis=0) == 1)
    means = np.ma.masked_array(whole.throughput, whole.unheard).mean(axis=0)
    assert gaps.figures()["throughput"] == pytest.approx(means.sum())
    assert not whole.in_collision.any()  # channels 1, 5 and 9 only touch
