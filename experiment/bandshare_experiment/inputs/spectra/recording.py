"""The primaries of a recording: replayed as they were, or as Markov chains fitted to them."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bandshare_channel.arrays import Bools, Floats
from bandshare_experiment.inputs.files.formats import format_of
from bandshare_experiment.inputs.files.table import TextTable
from bandshare_experiment.inputs.files.text import POWER_ROW, fault, head
from bandshare_experiment.inputs.settings import DEFAULT_THRESHOLD, Recording
from bandshare_experiment.inputs.spectra.energy import Detection, Sweeps, Watcher, detect
from bandshare_experiment.inputs.spectra.level_columns import ColumnSweeps, find_level_columns
from bandshare_experiment.inputs.spectra.level_rows import LoggedSweeps, find_level_rows
from bandshare_experiment.inputs.spectra.occupancy import Occupancy, holds_states, read_occupancy
from bandshare_experiment.inputs.topologies.topology import holds_topology

_ROWS_AT_ONCE = 1 << 12


@dataclass(frozen=True)
class RecordedPrimaries:
    free: Bools
    """[sweep, band]"""
    availability: list[float]
    burst: list[float] | None
    """When fitted, the mean slots that each band's primary stays. One sweep is one slot."""
    replay: Floats | None
    """When replayed, the free share of [round, band]."""
    edges: list[list[float]] | None = None
    """Of the bands in hertz, if the recording holds levels."""

    def save(self, path: Path) -> None:
        """Write the table of busy and free, which gives these primaries again with no key but how it is used."""
        free = self.free
        with path.open("wb") as file:
            file.write(",".join(f"free_{band}" for band in range(free.shape[1])).encode() + b"\n")
            for first in range(0, len(free), _ROWS_AT_ONCE):
                rows = free[first : first + _ROWS_AT_ONCE]
                text = np.full((len(rows), 2 * rows.shape[1]), ord(","), np.uint8)
                text[:, ::2] = rows + ord("0")
                text[:, -1] = ord("\n")
                file.write(text.tobytes())


def read_primaries(settings: Recording, folder: Path, edges: list[list[float]] | None = None) -> RecordedPrimaries:
    """`edges` are the scenario's, which serve to cut levels into bands."""
    path = folder / settings.path
    if edges and format_of(path) == "table" and open_levels(path):
        settings = settings.model_copy(update={"bands": edges})
    occupancy = read_recording(settings, folder)
    primaries = primaries_from(occupancy.free, settings, path)
    if isinstance(occupancy, Detection):
        primaries = replace(primaries, edges=occupancy.edges.tolist())
    if not any(primaries.availability):
        cure = "Look at it with bandshare inspect, and choose other bands or a higher recording.threshold."
        raise fault(path, None, f"no band is ever free. {cure}")
    return primaries


def read_recording(settings: Recording, folder: Path, watch: Watcher | None = None) -> Occupancy:
    path = folder / settings.path
    if (kind := format_of(path)) != "table":
        raise fault(path, None, f"this is {kind}, which holds a topology and not a recording. Name it in [topology].")
    if settings.use == "fit" and settings.sweeps_per_round != 1:
        cure = 'Remove the key, or set recording.use = "replay". spectrum.slots sets the slots of a round.'
        raise fault(path, None, f"a fit takes a sweep as a slot, and has no use for recording.sweeps_per_round. {cure}")
    if sweeps := open_levels(path):
        if settings.ones:
            raise fault(path, None, "it holds levels in dB, and has no use for recording.ones. Remove the key.")
        return detect(sweeps, settings, watch)
    table = TextTable(path)
    if not settings.ones and holds_topology(table):
        cure = "Name it in [topology], or if it does hold busy and free as 0 and 1, set recording.ones."
        raise fault(path, None, f"this looks like a topology and not a recording. {cure}")
    occupancy = read_occupancy(table, settings.ones)
    for key, default in (("bands", None), ("span", None), ("threshold", DEFAULT_THRESHOLD), ("noise_floor", None)):
        if getattr(settings, key) not in (None, default):
            raise fault(path, None, f"a table of busy and free has no use for recording.{key}. Remove the key.")
    return occupancy


def open_levels(path: Path) -> Sweeps | None:
    """None for a table that does not hold levels."""
    if POWER_ROW.search(head(path)):
        from bandshare_experiment.inputs.spectra.rtl_power import RowSweeps  # only this needs Arrow, a slow import

        return RowSweeps(path)
    table = TextTable(path)
    if logged := find_level_rows(table):
        return LoggedSweeps(table, logged)
    layout = find_level_columns(table)
    return layout and ColumnSweeps(table, layout)


def is_recording(path: Path) -> bool:
    """For a file that is not known to be a topology or a recording."""
    if format_of(path) != "table":
        return False
    if POWER_ROW.search(head(path)):
        return True
    table = TextTable(path)
    return not holds_topology(table) and bool(
        find_level_rows(table) or find_level_columns(table) or holds_states(table)
    )


def primaries_from(free: Bools, settings: Recording, path: Path) -> RecordedPrimaries:
    if settings.use == "fit":
        return RecordedPrimaries(free, free.mean(axis=0).tolist(), mean_busy_stay(free), None)
    rounds = len(free) // settings.sweeps_per_round
    per_round = settings.sweeps_per_round
    if not rounds:
        raise fault(path, None, f"its {len(free):,} sweeps do not fill a round. Lower recording.sweeps_per_round.")
    played = free[: rounds * per_round]
    replay = played.reshape(rounds, per_round, -1).mean(axis=1)
    return RecordedPrimaries(free, played.mean(axis=0).tolist(), None, replay)


def mean_busy_stay(free: Bools) -> list[float]:
    """With the recording joined into a loop, so that busy and free stays are as many, and the chain always exists."""
    stays = np.count_nonzero(~free & np.roll(free, 1, axis=0), axis=0)
    stay: list[float] = np.maximum(1.0, np.count_nonzero(~free, axis=0) / np.maximum(1, stays)).tolist()
    return stay
