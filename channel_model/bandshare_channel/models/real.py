"""Stands for real radios. It emulates nothing, and only says what a run on radios records."""

from collections import defaultdict
from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from bandshare_channel.arrays import Bools
from bandshare_channel.block import Row
from bandshare_channel.controls import Control
from bandshare_channel.models.model import Model, ModelTraits, OutcomeField, OutcomeMetric
from bandshare_channel.world.site import Site
from bandshare_protocol.wire.controls import POWER, USUAL_POWER_DBM, WIDTH
from bandshare_protocol.wire.levels import NO_SIGNAL_DBM
from bandshare_protocol.wire.measurements import (
    ADVICE_ONLY,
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
    SERVICE_RATE: OutcomeMetric("mean", "The throughput that the radio could have had. It is 0 while it is busy."),
    CHANGE_REFUSED: OutcomeMetric("mean", "Whether the rule's choice was refused, put off, or taken only as advice."),
    OUT_OF_SERVICE: OutcomeMetric("mean", "Whether the rule sat out, as its radio was busy or on none of the bands."),
    ADVICE_ONLY: OutcomeMetric("mean", "Whether the agent only gave advice, and changed nothing."),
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
            name: OutcomeField(
                per_band=by == "band",
                per_neighbour=by == "neighbour",
                per_station=by == "station",
                over_period=over_period,
                metric=None,
                out_of_range=NO_SIGNAL_DBM,
            )
            for name, (by, _, over_period, *_) in MEASUREMENTS.items()
        }
        return measured | {
            name: OutcomeField(
                per_band=False, per_neighbour=False, over_period="mean", metric=each.fold, out_of_range=0
            )
            for name, each in REPORTED.items()
        }

    @classmethod
    def traits(cls) -> ModelTraits:
        return ModelTraits(has_expected=False, keeps_state=True, metrics=REPORTED)


def measured_row(transmissions: Mapping[int, Transmission], site: Site) -> Row:
    """What radios said of a round. Under any other model than `real`, only their throughputs are kept."""
    is_real = site.world.payoff.model == REAL
    row: Row = {name: np.zeros(site.graph.size) for name in ("throughput", *(REPORTED if is_real else ()))}
    for user, transmission in transmissions.items():
        throughput = transmission["throughput"]
        said = {SERVICE_RATE: throughput, **transmission.get("measured", {}), "throughput": throughput}
        for name, values in row.items():
            values[user] = said.get(name, 0)
    if is_real:
        in_service = {user: each for user, each in transmissions.items() if not row[OUT_OF_SERVICE][user]}
        row["in_collision"] = _collided(in_service, site)
    return row


def _collided(transmissions: Mapping[int, Transmission], site: Site) -> Bools:
    """Whether a neighbour in the scenario's graph was on a channel that overlaps the user's."""
    edges = site.world.spectrum.edges or [[band, band + 1] for band in range(site.world.bands)]
    users_on = defaultdict[tuple[float, ...], list[int]](list)
    for user, transmission in transmissions.items():
        width = transmission.get("controls", {}).get(WIDTH, NARROWEST_MHZ)
        users_on[tuple(bonded(edges[transmission["bands"][0]], width))].append(user)
    collided = np.zeros(site.graph.size, np.bool_)
    for channel, users in users_on.items():
        overlaps = np.zeros(site.graph.size)
        overlaps[[user for other, theirs in users_on.items() if overlap(channel, other) for user in theirs]] = 1
        collided[users] = site.graph.sum_over_neighbours(overlaps)[users] > 0
    return collided
