"""Brings each kind of value to a size on which a network trains well.

A scale goes by the value's name, and not by a sample of values. Only that of a position depends on the scenario.
"""

from typing import Any

import numpy as np

from bandshare_agents.learning.layout import THROUGHPUT
from bandshare_channel.models.common_outcomes import DEADLINE, POSITION, SENT
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.scenario.placement import square_of
from bandshare_protocol.wire.measurements import SERVICE_RATE

Scale = dict[str, Any]
"""Fields of a `Feature`."""

SHARES = ("free", "busy", "collided", "quality", "round")
RATES = (THROUGHPUT, SENT, SERVICE_RATE)
HIGHEST_PEAK = 4
"""Fading can lift a throughput above `max_throughput`."""
DECIBELS_IN_A_UNIT = 20
LARGEST = 1e12
LEAST_SIDE = 1
LONGEST_DEADLINE_MS = 10_000


def scale_of(name: str, experiment: Experiment) -> Scale:
    if name in SHARES:
        return {}
    if name in RATES:
        return {"is_relative": True, "high": HIGHEST_PEAK}
    if name in POSITION and name not in experiment.network.game.model.outcomes():
        return _position(POSITION.index(name), experiment)
    if name.endswith("_dbm"):
        return _decibels(low=-140, centre=-80, high=60)
    if name == "sinr_db":
        return _decibels(low=-50, centre=10, high=130)
    if name == "gain_db":
        return _decibels(low=-180, centre=-100, high=20)
    if name.endswith("_db"):  # a model's own, which may be a ratio or a loss
        return {"low": -300, "high": 300, "spread": 50}
    return {"low": -LARGEST, "high": LONGEST_DEADLINE_MS if name == DEADLINE else LARGEST, "is_logarithmic": True}


def between(low: float, high: float) -> Scale:
    """These become −1 and 1."""
    centre = (low + high) / 2
    return {"low": low, "high": high, "blank": centre, "centre": centre, "spread": (high - low) / 2 or 1}


def _decibels(low: float, centre: float, high: float) -> Scale:
    return {"low": low, "high": high, "blank": low, "centre": centre, "spread": DECIBELS_IN_A_UNIT}


def _position(axis: int, experiment: Experiment) -> Scale:
    """The area in which the users start spans −1 to 1, before the logarithm. They may go far beyond it."""
    square = square_of(experiment.scenario, experiment.world)
    if square is None:
        places = experiment.graph.ends_placed[0]
        square = np.append(places.min(axis=0), max(np.ptp(places, axis=0).max(), LEAST_SIDE))
    scale = between(float(square[axis]), float(square[axis] + square[2]))
    return scale | {"low": -LARGEST, "high": LARGEST, "is_logarithmic": True}
