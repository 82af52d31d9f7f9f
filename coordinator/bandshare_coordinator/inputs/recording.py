"""The primaries of a recording: replayed as they were, or as Markov chains fitted to them."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bandshare_channel.arrays import Bools, Floats
from bandshare_coordinator.inputs.occupancy import Occupancy, read_occupancy, write_occupancy
from bandshare_coordinator.inputs.settings import Recording
from bandshare_coordinator.inputs.text import POWER_ROW, fault, head

if TYPE_CHECKING:
    from bandshare_coordinator.inputs.energy import Watcher


@dataclass(frozen=True)
class RecordedPrimaries:
    free: Bools
    """[sweep, band]"""
    availability: list[float]
    burst: list[float] | None
    """When fitted, the mean slots that each band's primary stays. One sweep is one slot."""
    replay: Floats | None
    """When replayed, the free share of [round, band]."""

    def save(self, path: Path) -> None:
        """Write the table of busy and free, which gives these primaries again with no key but how it is used."""
        write_occupancy(self.free, path)


def read_primaries(settings: Recording, folder: Path) -> RecordedPrimaries:
    path = folder / settings.path
    primaries = primaries_from(read_recording(settings, folder).free, settings, path)
    if not any(primaries.availability):
        cure = "Look at it with bandshare inspect, and choose other bands or a higher recording.threshold."
        raise fault(path, None, f"no band is ever free. {cure}")
    return primaries


def read_recording(settings: Recording, folder: Path, watch: "Watcher | None" = None) -> Occupancy:
    path = folder / settings.path
    if POWER_ROW.search(head(path)):
        from bandshare_coordinator.inputs.energy import detect  # Arrow is slow to import, and a table does not need it

        if settings.ones:
            raise fault(path, None, "it holds levels in dB, and has no use for recording.ones. Remove the key.")
        return detect(path, settings, watch)
    occupancy = read_occupancy(path, settings.ones)
    for key in ("bands", "span", "threshold", "noise_floor"):
        if getattr(settings, key) is not None:
            raise fault(path, None, f"a table of busy and free has no use for recording.{key}. Remove the key.")
    return occupancy


def primaries_from(free: Bools, settings: Recording, path: Path) -> RecordedPrimaries:
    if settings.use == "fit":
        return RecordedPrimaries(free, free.mean(axis=0).tolist(), mean_busy_stay(free), None)
    rounds, per_round = len(free) // settings.sweeps_per_round, settings.sweeps_per_round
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
