"""A radio scenario's links before any round: each one's SNR, and who hears whom."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.arrays import Floats, Ints, Numbers
from bandshare_channel.models.radio_model import RadioModel
from bandshare_channel.world.propagation import from_db
from bandshare_protocol.wire.controls import CARRIER_SENSE, POWER, WIDTH
from bandshare_protocol.wire.levels import NO_SIGNAL_DBM

MOST_NAMES = 200
"""In each list of a link, the strongest first."""
_OF_A_STATION = ("x", "y", "metres", "signal_dbm", "snr_db")


@dataclass
class LinkFindings:
    """Everyone is on the first band, at its greatest power and its other controls' usual values.

    Gains are the means over fading.
    """

    key: ClassVar[str] = "links"
    path: Path
    model: RadioModel

    @cached_property
    def noise_dbm(self) -> float:
        return round(self.model.network.world.noise_dbm[0], 2)

    @cached_property
    def heard_from_dbm(self) -> float:
        """The level of carrier sense if the model has it, and otherwise the noise."""
        return getattr(self.model.parameters, "carrier_sense_dbm", self.noise_dbm)

    @cached_property
    def thresholds_dbm(self) -> Floats:
        """The level from which each user hears others."""
        usual = self.model.network.usual_controls()
        return usual.get(CARRIER_SENSE, np.full(self.model.users, self.heard_from_dbm))

    @cached_property
    def hearing(self) -> tuple[Ints, Ints]:
        """The users, and the others whose transmitters theirs hear. Each user's loudest come first."""
        gains = self.model.gains
        loudest = self.model.loudest
        least = from_db(self.thresholds_dbm)

        def level(users: Ints, others: Ints) -> Any:
            return gains.between(users, others, at_transmitter=True, band=0) * loudest[others] * (users != others)

        def hears(users: Ints, others: Ints) -> Any:
            return level(users, others) >= least[users]

        users, others = gains.pairs(float(least.min() / loudest.max()), hears, self.model.users**2)
        order = np.lexsort((-level(users, others), users))
        return users[order], others[order]

    @cached_property
    def summary(self) -> dict[str, Any]:
        model = self.model
        graph = self.model.graph
        world = self.model.network.world
        together = Actions(np.zeros(model.users, np.int64), None, model.network.usual_controls() | model.full_power)
        victims, sources, disturbances = model.disturbed_pairs(together)
        order = np.lexsort((-disturbances, victims))
        free = np.ones(model.bands)
        signal = model.signal_dbm(free, together)
        metres = np.full(model.users, None)
        if graph.positions is not None and graph.receivers is not None:
            metres = np.hypot(*(graph.positions - graph.receivers).T).round(2)
        columns = {
            "name": [graph.name(user) for user in range(model.users)],
            "metres": metres.tolist(),
            "power_dbm": model.full_power[POWER].tolist(),
            **{name: together.controls[name].tolist() for name in (WIDTH, CARRIER_SENSE) if name in together.controls},
            "signal_dbm": signal.tolist(),
            "snr_db": (signal - self.noise_dbm).round(2).tolist(),
            "alone_mbps": model.alone(free).max(axis=1).round(2).tolist(),
            **self._lists("hears", *self.hearing),
            **self._lists("hurt_by", victims[order], sources[order]),
        }
        if graph.has_stations:
            columns["stations"] = self._stations(model.station_dbm(free, together))
        dead = sum(
            not each or level <= NO_SIGNAL_DBM for each, level in zip(columns["alone_mbps"], signal, strict=True)
        )
        notes = [f"Links too weak to get anything even alone: {dead:,}."] if dead else []
        if any(np.ptp(model.network.controls[name], axis=1).any() for name in model.further_controls):
            notes.append("A link's throughput alone is at its controls' best values, and the rest at their usual ones.")
        if world.mobility:
            notes.append("The users move. These figures are for where the topology puts them, before the first round.")
        if graph.measurements:
            notes.append("The gains were measured. These levels are those of the first band in the first round.")
        return {
            "format": f"links under {world.payoff.model}",
            "seed": world.seed,
            "noise_dbm": self.noise_dbm,
            "heard_from_dbm": self.heard_from_dbm,
            "links": [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)],
            "notes": notes,
        }

    def _stations(self, levels: Numbers) -> list[list[dict[str, Any]]]:
        """Each link's."""
        graph = self.model.graph
        places = np.asarray(graph.station_places)
        metres = np.hypot(*graph.station_offsets.T)
        figures = np.column_stack((places, metres, levels, levels - self.noise_dbm)).round(2).tolist()
        stations = [
            {"name": graph.station_name(station), **dict(zip(_OF_A_STATION, row, strict=True))}
            for station, row in enumerate(figures)
        ]
        return [stations[first:end] for first, end in pairwise(graph.first_stations.tolist())]

    def _lists(self, name: str, users: Ints, others: Ints) -> dict[str, list[Any]]:
        counts = np.bincount(users, minlength=self.model.users)
        lists = np.split(others, counts.cumsum()[:-1])
        names = [[self.model.graph.name(other) for other in each[:MOST_NAMES].tolist()] for each in lists]
        return {name: names, f"{name}_count": counts.tolist()}
