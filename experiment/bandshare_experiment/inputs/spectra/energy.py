"""Energy detection: a band is busy in a sweep if its mean power is over the noise floor by more than a threshold."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from bandshare_channel.arrays import Bools, Floats, Ints
from bandshare_experiment.inputs.files.text import fault
from bandshare_experiment.inputs.settings import DEFAULT_THRESHOLD, Recording
from bandshare_experiment.inputs.spectra.occupancy import Occupancy, check_cells
from bandshare_protocol.world.bands import megahertz

MAX_BINS = 8_000_000
LOUDEST = 300
QUIET_SHARE = 0.1
NOISE_SPREAD_DB = 6
FLOOR_BINS = 16  # one bin of one FFT scatters by 5.6 dB, so the floor is judged on means of this many
_FLOOR_STEPS_PER_DB = 100
_LOWEST_DB = -LOUDEST - 1


class Sweeps(Protocol):
    """Levels in any format. Iterate once, for blocks of [sweep, bin] in dB."""

    path: Path
    notes: list[str]
    frequencies: Floats
    """The bins' centres, rising."""
    span: tuple[float, float]
    step: float
    row_bins: int
    """The most bins to average for the noise floor."""

    @property
    def characters(self) -> int:
        """Read so far."""

    def __iter__(self) -> Iterator[Floats]: ...


Watcher = Callable[[Sweeps, Floats, Floats], None]
"""Is shown the sweeps being read, the bands' edges, and each block of [sweep, bin] powers."""


@dataclass
class Detection(Occupancy):
    edges: Floats
    """[band, (low, high)] in hertz."""
    noise_floor: float
    threshold: float


def detect(sweeps: Sweeps, settings: Recording, watch: Watcher | None = None) -> Detection:
    path = sweeps.path
    notes = sweeps.notes
    edges = _edges(sweeps, settings)
    bins = _bins(sweeps, edges)
    size = len(sweeps.frequencies)
    groups = np.linspace(0, size, max(1, size // min(FLOOR_BINS, sweeps.row_bins)) + 1).astype(np.int64)
    floor_bins = np.column_stack((groups[:-1], groups[1:]))
    histogram = np.zeros(-2 * _LOWEST_DB * _FLOOR_STEPS_PER_DB, np.int64)
    levels = []
    count = 0
    unmeasured = 0
    for block in sweeps:
        count += len(block)
        check_cells(path, count, len(edges))
        measured = np.isfinite(block)
        unmeasured += block.size - int(np.count_nonzero(measured))
        power = np.where(measured, np.exp(block * np.float32(np.log(10) / 10)), np.float32(0))
        levels.append(mean_level(power, bins))
        quiet = mean_level(power, floor_bins)
        steps = np.rint((quiet[np.isfinite(quiet)] - _LOWEST_DB) * _FLOOR_STEPS_PER_DB).astype(np.int64)
        histogram += np.bincount(steps, minlength=len(histogram))
        if watch:
            watch(sweeps, edges, power)
    if not histogram.any():
        raise fault(path, None, "it has no whole sweep with a level in it. Check the receiver, and record again.")
    if unmeasured:
        notes.append(f"Levels that are nan, infinite or missing, left out: {unmeasured:,}.")
    floor = _noise_floor(histogram) if settings.noise_floor is None else settings.noise_floor
    threshold = DEFAULT_THRESHOLD if settings.threshold is None else settings.threshold
    limit = round(floor + threshold, 3)  # the last digits of a logarithm differ between processors
    free = np.concatenate([level.round(3) <= limit for level in levels])
    _fill_gaps(path, free, np.concatenate([np.isnan(level) for level in levels]), notes)
    return Detection(free, notes, edges, floor, threshold)


def _noise_floor(histogram: Ints) -> float:
    """The median of the levels that are near the quietest.

    The median of all would be a signal in a crowded recording, and a low quantile would be under the noise's mean.
    """
    below = histogram.cumsum()
    quiet = int(np.searchsorted(below, QUIET_SHARE * below[-1]))
    noise = below[: quiet + NOISE_SPREAD_DB * _FLOOR_STEPS_PER_DB][-1]
    return round(int(np.searchsorted(below, noise / 2)) / _FLOOR_STEPS_PER_DB + _LOWEST_DB, 2)


def mean_level(power: Floats, bins: Ints) -> Floats:
    """[sweep, range] in dB, for ranges of bins that may overlap. A power of 0 was not measured."""
    padded = np.pad(power, ((0, 0), (0, 1)))
    # Between two ranges reduceat sums the gap, which is dropped.
    total = np.add.reduceat(padded, bins.ravel(), axis=1)[:, ::2]
    count = np.diff(bins).T if power.all() else np.add.reduceat(padded > 0, bins.ravel(), 1, np.int32)[:, ::2]
    with np.errstate(all="ignore"):
        return np.asarray(10 * np.log10(total / count), np.float32)


def equal_bands(low: float, high: float, count: int) -> Floats:
    cuts = np.linspace(low, high, count + 1)
    return np.column_stack((cuts[:-1], cuts[1:]))


def most_equal_bands(sweeps: Sweeps, span: tuple[float, float], most: int) -> int:
    """The largest count, up to `most`, that leaves no band without a bin."""
    filled = (np.diff(np.searchsorted(sweeps.frequencies, equal_bands(*span, n + 1))).all() for n in range(most))
    return max((n + 1 for n, is_filled in enumerate(filled) if is_filled), default=1)


def _edges(sweeps: Sweeps, settings: Recording) -> Floats:
    low, high = sweeps.span
    covers = f"it covers {megahertz(low, high)}"
    example = f"[{low / 1e6:.9g}e6, {(low + high) / 2e6:.9g}e6]"
    if settings.bands is None:
        cure = f"Set recording.bands to a count of equal bands, or to their edges in hertz, such as [{example}]."
        raise fault(sweeps.path, None, f"{covers}, to be cut into bands. {cure}")
    if isinstance(settings.bands, list):
        key = "bands"
        edges = np.array(settings.bands)
    else:
        first, last = settings.span or sweeps.span
        key = "span"
        edges = equal_bands(first, last, settings.bands)
    if edges.min() < low - sweeps.step or edges.max() > high + sweeps.step:
        raise fault(
            sweeps.path,
            None,
            f"{covers}, but recording.{key} goes from {megahertz(edges.min(), edges.max())}. "
            f"Stay within the recording, and write frequencies in hertz, such as {example}.",
        )
    return edges


def _bins(sweeps: Sweeps, edges: Floats) -> Ints:
    """A bin belongs to the band that its centre is in."""
    bins = np.searchsorted(sweeps.frequencies, edges)
    empty = np.flatnonzero(bins[:, 0] == bins[:, 1])
    if len(empty):
        band = empty[0]
        raise fault(
            sweeps.path,
            None,
            f"band {band}, {megahertz(*edges[band])}, holds none of its bins, which are {sweeps.step:.9g} Hz wide. "
            "Make recording.bands fewer or wider, and keep to the frequencies that were swept.",
        )
    return bins


def _fill_gaps(path: Path, free: Bools, missing: Bools, notes: list[str]) -> None:
    """A band with no level keeps its previous state. At the start, it takes the first state that was measured."""
    for band in np.flatnonzero(missing.any(axis=0)):
        gaps = np.flatnonzero(missing[:, band])
        seen = np.flatnonzero(~missing[:, band])
        if len(gaps) > len(seen):
            cure = "Leave it out of recording.bands, or record it again."
            raise fault(path, None, f"band {band} has no level in {len(gaps):,} of {len(free):,} sweeps. {cure}")
        free[gaps, band] = free[seen[(np.searchsorted(seen, gaps) - 1).clip(min=0)], band]
    if total := int(np.count_nonzero(missing)):
        notes.append(f"Times that a band had no level, and kept its state: {total:,}.")
