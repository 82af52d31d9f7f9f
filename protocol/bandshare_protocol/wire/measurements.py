"""What a real radio measures for a rule, and what its agent reports of each round beside the throughput."""

import math
from typing import Literal, NamedTuple

from bandshare_protocol.wire.levels import NO_SIGNAL_DBM
from bandshare_protocol.wire.seating import OverPeriod

UNKNOWN_LOAD = 1000
LOUDEST_DBM = 0.0


class Measurement(NamedTuple):
    listed_by: Literal["band", "neighbour", "station"] | None
    worst: float
    """It stands for a value that the radio does not know, so that no rule is drawn to a band for lack of news."""
    over_period: OverPeriod | None = "last"
    low: float = -math.inf
    high: float = math.inf


MEASUREMENTS = {
    "load": Measurement("band", UNKNOWN_LOAD, low=0),
    "busy": Measurement("band", 1.0, "mean", low=0, high=1),
    "noise_dbm": Measurement("band", LOUDEST_DBM),
    "interference_dbm": Measurement("band", LOUDEST_DBM),
    "gain_db": Measurement("band", NO_SIGNAL_DBM),
    "neighbour_dbm": Measurement("neighbour", NO_SIGNAL_DBM),
    "neighbour_rx_dbm": Measurement("neighbour", NO_SIGNAL_DBM),
    "station_dbm": Measurement("station", NO_SIGNAL_DBM),
    "signal_dbm": Measurement(None, NO_SIGNAL_DBM),
    "sinr_db": Measurement(None, NO_SIGNAL_DBM),
    "free": Measurement(None, 0.0, "mean", low=0, high=1),
    "collided": Measurement(None, True, None),
}
"""Those whose shape is known. A radio may give any other too, which reaches the rule as it is."""

SERVICE_RATE = "service_rate"
"""What a user got while it was sending, or would have got if it had nothing to send. Emulated queues have it too.

A rule is told this as its throughput. What it sent would be the same on every band that keeps up with its traffic.
"""
CHANGE_REFUSED = "change_refused"
RADAR_MOVES = "radar_moves"
OUT_OF_SERVICE = "out_of_service"
ADVICE_ONLY = "advice_only"
