"""Stands for real radios. It emulates nothing, and only says what a run on radios records."""

from collections.abc import Mapping
from functools import cached_property
from typing import ClassVar

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import Bools, Floats
from bandshare_channel.block import Row
from bandshare_channel.controls import Control
from bandshare_channel.models.model import Model, ModelTraits, OutcomeField, OutcomeMetric, outcome
from bandshare_channel.world.site import Site
from bandshare_protocol.wire.controls import POWER, USUAL_POWER_DBM, WIDTH
from bandshare_protocol.wire.levels import NO_SIGNAL_DBM
from bandshare_protocol.wire.measurements import (
    CHANGE_REFUSED,
    MEASUREMENTS,
    OUT_OF_SERVICE,
    RADAR_MOVES,
    SERVICE_RATE,
)
from bandshare_protocol.wire.messages import Transmission
from bandshare_protocol.world.bands import overlap
from bandshare_protocol.world.bonding import NARROWEST_MHZ, WIDTHS_MHZ, bonded
from bandshare_protocol.world.settings import REAL

REPORTED = {
    SERVICE_RATE: OutcomeMetric("mean", "The throughput that the radio could have had, which its rule is told."),
    CHANGE_REFUSED: OutcomeMetric("mean", "Whether the rule's choice was refused, put off, or taken only as advice."),
    OUT_OF_SERVICE: OutcomeMetric("mean", "Whether the rule sat out, as its radio was busy or on none of the bands."),
    RADAR_MOVES: OutcomeMetric("total", "The times that radar moved the radio."),
}
"""What an agent says of each round beside the throughput. Each is a column and a metric."""


class Real(Model):
    controls: ClassVar = {
        POWER: Control(USUAL_POWER_DBM, -60, 80, optional=True),
        WIDTH: Control(NARROWEST_MHZ, NARROWEST_MHZ, max(WIDTHS_MHZ), choices=WIDTHS_MHZ, optional=True),
    }

    @classmethod
    def outcomes(cls) -> Mapping[str, OutcomeField]:  # type: ignore[override]
        measured = {
            name: OutcomeField(by == "band", by == "neighbour", over_period, None, NO_SIGNAL_DBM, by == "station")
            for name, (by, _, over_period) in MEASUREMENTS.items()
        }
        return measured | {name: OutcomeField(False, False, "mean", each.fold, 0) for name, each in REPORTED.items()}

    @classmethod
    def traits(cls) -> ModelTraits:
        return ModelTraits(has_expected=False, keeps_state=True, metrics=REPORTED)

    @outcome()
    def collided(self, availability: Floats, actions: Actions) -> Bools:
        """Whether a neighbour in the scenario's graph was on a channel that overlaps the user's."""
        widths = actions.controls.get(WIDTH, np.zeros(self.users))
        channel = actions.band + self.bands * np.searchsorted(WIDTHS_MHZ[:-1], widths)
        collided = np.zeros(self.users, np.bool_)
        for each in np.unique(channel[actions.on_air]).tolist():
            rivals = self.graph.sum_over_neighbours(self._overlaps(each)[channel] & actions.on_air)
            collided |= (channel == each) & (rivals > 0)
        return collided & actions.on_air

    def _overlaps(self, channel: int) -> Bools:
        return np.array([overlap(self._spans[channel], other) > 0 for other in self._spans])

    @cached_property
    def _spans(self) -> list[list[float]]:
        """Of each band at the narrowest width, and then at each wider one."""
        edges = self.network.world.spectrum.edges or [[band, band + 1] for band in range(self.bands)]
        return [bonded(band, width) for width in WIDTHS_MHZ for band in edges]


def measured_row(transmissions: Mapping[int, Transmission], site: Site) -> Row:
    """What radios said of a round. Under any other model than `real`, only their throughputs are kept."""
    further = REPORTED if site.world.payoff.model == REAL else ()
    row: Row = {name: np.zeros(site.graph.size) for name in ("throughput", *further)}
    for user, transmission in transmissions.items():
        throughput = transmission["throughput"]
        said = {SERVICE_RATE: throughput, **transmission.get("measured", {}), "throughput": throughput}
        for name, values in row.items():
            values[user] = said.get(name, 0)
    return row
