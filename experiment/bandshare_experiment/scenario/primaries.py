"""A scenario's primaries that reach only some users: those with a place, and those behind a table of availability."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from bandshare_channel.arrays import Floats, Ints
from bandshare_channel.world.graph import Graph
from bandshare_channel.world.local_primaries import LocalPrimaries
from bandshare_protocol.errors import InputError
from bandshare_protocol.validation import Settings, problem
from bandshare_protocol.world.bands import overlap
from bandshare_protocol.world.fields import MAX_BANDS, Probability
from bandshare_protocol.world.settings import World
from bandshare_protocol.world.spectrum import Spectrum

MAX_CELLS = 20_000_000
"""Of users times bands, and of covers."""


class Primary(Settings):
    """A primary with a place. It adds to those of spectrum.availability, which reach everyone."""

    band: int | None = Field(
        None, ge=0, lt=MAX_BANDS, description="The primary's band. It also blocks the bands that overlap this one."
    )
    channel: int | None = Field(None, description="Its channel in the plan of spectrum.bands, in place of band.")
    activity: Probability = Field(description="The chance that it is busy in a slot.")
    reach: float = Field(gt=0, le=1e15, description="The distance within which it blocks a transmitter.")
    x: float | None = Field(None, ge=-1e15, le=1e15, description="Its position, in the unit of the users' positions.")
    y: float | None = Field(None, ge=-1e15, le=1e15, description="Its position, in the unit of the users' positions.")
    latitude: float | None = Field(
        None, ge=-90, le=90, description="Its position, if the users' positions are in degrees."
    )
    longitude: float | None = Field(
        None, ge=-180, le=360, description="Its position, if the users' positions are in degrees."
    )

    @model_validator(mode="after")
    def _has_one_band_and_one_place(self) -> Self:
        if (self.band is None) == (self.channel is None):
            raise problem("band", "give either a band or a channel.")
        given = {key for key in ("x", "y", "latitude", "longitude") if getattr(self, key) is not None}
        if given not in ({"x", "y"}, {"latitude", "longitude"}):
            raise problem("x", "give its place as x and y, or as latitude and longitude.")
        return self


class UserAvailability:
    """What spectrum.by_user gives. The best-off user's availability on each band counts as everyone's primaries."""

    def __init__(self, spectrum: Spectrum, folder: Path) -> None:
        from bandshare_experiment.inputs.spectra.availability_table import AvailabilityTable

        given = spectrum.by_user
        self._file = AvailabilityTable(folder / given, spectrum.by_user_shares) if isinstance(given, str) else None
        if self._file:
            self._file.check_order(spectrum.channels)
        self._rows = self._file.availability if self._file else np.array(given, np.float64)
        self.common: list[float] = self._rows.max(axis=0).tolist()

    def among(self, graph: Graph) -> Floats:
        """[user, band]."""
        if self._file:
            return self._file.among([graph.name(user) for user in range(graph.size)])
        if len(self._rows) != graph.size:
            raise InputError(f"spectrum.by_user: {len(self._rows)} rows for {graph.size} users. Give one for each.")
        return self._rows


def local_primaries(
    placed: Sequence[Primary], by_user: UserAvailability | None, world: World, graph: Graph
) -> LocalPrimaries | None:
    """None if there are none, or they reach nobody."""
    if not (placed or by_user):
        return None
    if graph.size * world.bands > MAX_CELLS:
        raise InputError(f"primaries: the users times the bands are over the limit of {MAX_CELLS:,}. Use fewer.")
    activity = [np.array([each.activity for each in placed])]
    covers = [np.empty((3, 0), np.int64)]
    count = 0
    for index, primary in enumerate(placed):
        users = _reached(primary, graph, f"primaries.{index}")
        bands = _blocked(primary, world, f"primaries.{index}")
        if (count := count + len(users) * len(bands)) > MAX_CELLS:
            raise InputError(f"primaries: they cover over {MAX_CELLS:,} users' bands, which is the limit. Use fewer.")
        covers.append(np.reshape(np.meshgrid([index], users, bands), (3, -1)))
    if by_user:
        table = by_user.among(graph)
        common = np.array(by_user.common)
        users, bands = np.nonzero(table < common)
        activity.append(1 - table[users, bands] / common[bands])
        covers.append(np.array([len(placed) + np.arange(len(users)), users, bands]))
    if not (joined := np.concatenate(covers, axis=1)).size:
        return None
    return LocalPrimaries(np.array([graph.size, world.bands]), np.concatenate(activity), *joined)


def _reached(primary: Primary, graph: Graph, key: str) -> Ints:
    if graph.positions is None:
        cure = 'Set topology.kind = "random" or "lattice", give a file with positions, or use spectrum.by_user.'
        raise InputError(f"{key}: this primary has a position, but the users have none. {cure}")
    if (primary.x is None) != (graph.middle is not None):
        wanted = "x and y" if graph.middle is None else "latitude and longitude"
        raise InputError(f"{key}: the users' places are given as {wanted}. Give its place in the same way.")
    distances = ((graph.positions - primary_place(primary, graph)) ** 2).sum(axis=1)
    return np.flatnonzero(distances <= primary.reach**2 * (1 + 1e-9))


def primary_place(primary: Primary, graph: Graph) -> Floats:
    """Like the users' positions."""
    if graph.middle is None:
        return np.array([primary.x, primary.y])
    from bandshare_experiment.inputs.topologies.graph_file import in_space, on_a_map

    return on_a_map(in_space(np.array([primary.latitude]), np.array([primary.longitude])), graph.middle).ravel()


def _blocked(primary: Primary, world: World, key: str) -> Ints:
    band = primary_band(primary, world.spectrum, key)
    edges = world.spectrum.edges
    if band >= world.bands:
        raise InputError(f"{key}.band: there is no band {band}. Use 0 to {world.bands - 1}.")
    return np.flatnonzero([overlap(other, edges[band]) for other in edges]) if edges else np.array([band])


def primary_band(primary: Primary, spectrum: Spectrum, key: str = "primaries") -> int:
    if primary.band is not None:
        return primary.band
    if primary.channel not in spectrum.channels:
        cure = f"one of {spectrum.channels}" if spectrum.channels else "band, or name a plan in spectrum.bands"
        raise InputError(f"{key}.channel: there is no channel {primary.channel}. Use {cure}.")
    return spectrum.channels.index(primary.channel)
