"""What a user with traffic can be told of its queue, under any model. Each is also a column of the run's rounds."""

from collections.abc import Mapping

from bandshare_channel.models.model import Model, OutcomeField

BACKLOG = "backlog"
"""The packets in its queue at the end of the round, with one that is partly sent."""
DEADLINE = "deadline"
"""The milliseconds from then until its oldest packet's deadline. An empty queue has a whole `deadline_ms`."""
SERVICE_RATE = "service_rate"
"""The Mbit/s that it got while it was sending, or its last such rate if it had nothing to send.

A rule is told this as its throughput. What it sent would be the same on every band that keeps up with its traffic.
"""
SENT = "sent_mbps"
"""Its throughput over the whole round."""
NO_DEADLINE_MS = 1e12
"""JSON has no infinity."""

QUEUE_OUTCOMES = {
    BACKLOG: OutcomeField(False, False, "last", None, 0),
    DEADLINE: OutcomeField(False, False, "last", None, 0),
    SENT: OutcomeField(False, False, "mean", None, 0),
    SERVICE_RATE: OutcomeField(False, False, "mean", None, 0),
}


def outcomes_under(model: type[Model], has_traffic: bool) -> Mapping[str, OutcomeField]:
    return {**model.outcomes(), **QUEUE_OUTCOMES} if has_traffic else model.outcomes()
