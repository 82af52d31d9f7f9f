"""What a user with traffic can be told of its queue, under any model. Each is also a column of the run's rounds."""

from collections.abc import Mapping

from bandshare_channel.models.model import Model, OutcomeField

BACKLOG = "backlog"
"""The packets in its queue at the end of the round, with one that is partly sent."""
DEADLINE = "deadline"
"""The milliseconds from then until its oldest packet's deadline. An empty queue has a whole `deadline_ms`."""
SERVICE_RATE = "service_rate"
"""The Mbit/s that it got while it was sending. It is 0 if it had nothing to send."""
NO_DEADLINE_MS = 1e12
"""JSON has no infinity."""

QUEUE_OUTCOMES = {
    BACKLOG: OutcomeField(False, False, "last", None, 0),
    DEADLINE: OutcomeField(False, False, "last", None, 0),
    SERVICE_RATE: OutcomeField(False, False, "mean", None, 0),
}


def outcomes_under(model: type[Model], has_traffic: bool) -> Mapping[str, OutcomeField]:
    return {**model.outcomes(), **QUEUE_OUTCOMES} if has_traffic else model.outcomes()
