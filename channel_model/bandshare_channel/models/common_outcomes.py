"""What a user can be told under any model: where it is, and with traffic, how its queue stands."""

from collections.abc import Mapping
from dataclasses import replace

from bandshare_channel.models.model import Model, OutcomeField
from bandshare_protocol.wire.measurements import SERVICE_RATE

POSITION = ("position_x", "position_y")
"""Of its transmitter, or of its receiver where only receivers move."""
BACKLOG = "backlog"
"""The packets in its queue at the end of the round, with one that is partly sent."""
DEADLINE = "deadline"
"""The milliseconds from then until its oldest packet's deadline. An empty queue has a whole `deadline_ms`."""
SENT = "sent_mbps"
"""Its throughput over the whole round."""
ACCESS_DELAY = "access_delay_ms"
"""A column of the rounds, under a model that has such a delay. No rule is told it."""
NO_DEADLINE_MS = 1e12
"""JSON has no infinity."""

_LAST = OutcomeField(per_band=False, per_neighbour=False, over_period="last", metric=None, out_of_range=0)
_MEAN = replace(_LAST, over_period="mean")
QUEUE_OUTCOMES = {BACKLOG: _LAST, DEADLINE: _LAST, SENT: _MEAN, SERVICE_RATE: _MEAN}
"""Each is also a column of the run's rounds."""


def outcomes_under(model: type[Model], has_traffic: bool) -> Mapping[str, OutcomeField]:
    """A model that has an outcome named like a position keeps its own."""
    outcomes = {**dict.fromkeys(POSITION, _LAST), **model.outcomes()}
    return outcomes | QUEUE_OUTCOMES if has_traffic else outcomes
