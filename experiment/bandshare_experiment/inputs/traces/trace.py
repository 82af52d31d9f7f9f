"""A trace from a file: which reader it needs, whether its movement is plausible, and when each user is there."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bandshare_channel.arrays import Bools, Floats, Ints
from bandshare_channel.world.itinerary import FARTHEST
from bandshare_experiment.inputs.files.formats import NS2_COMMAND, SUMO_FCD, format_of, start_of
from bandshare_experiment.inputs.files.text import fault, shown
from bandshare_experiment.inputs.settings import TraceSettings
from bandshare_experiment.inputs.topologies.graph_file import in_space, on_a_map
from bandshare_experiment.inputs.topologies.headings import METRES
from bandshare_experiment.inputs.traces.fixes import NO_TRACE, Fixes
from bandshare_experiment.inputs.traces.ns2 import read_ns2
from bandshare_experiment.inputs.traces.sumo import read_fcd
from bandshare_experiment.inputs.traces.table import read_table

LEAST_TOP_SPEED = 0.1
"""Metres a second. Milliseconds taken for seconds, or kilometres for metres, put 100 m/s below it."""
GAP_STEPS = 10
HOLE_STEPS = 1.5
MOST_LONE_FIXES = 100
"""Each is held against the whole trace."""
REGULAR_SHARE = 0.8
"""A trace is regular if this share of its steps is within half of the median."""
_SAME_PLACE = 1e-3


@dataclass
class Trace:
    fixes: Fixes
    """In metres, sorted by user and then by time."""
    present: Floats
    """[user, 2]: the seconds from which and until which each user is there."""
    end: float
    """The seconds of which it tells."""
    middle: Floats | None
    """As a `Graph` has it."""

    def first_line(self, user: int) -> int:
        return int(self.fixes.lines[self.fixes.user == user].min())


def read_trace(path: Path, settings: TraceSettings, folder: Path, middle: Floats | None = None) -> Trace:
    """Degrees become metres from `middle`, or else from the middle of the trace."""
    fixes = _read_fixes(path, settings, folder)
    middle = _convert_to_metres(fixes, middle)
    _sort(fixes)
    _check_speeds(fixes, settings)
    if fixes.format == "table":
        _check_lone_fixes(fixes)
    if fixes.is_sampled:
        _check_gaps(fixes, settings)
        _check_units(fixes)
    return Trace(fixes, _presence(fixes), _end(fixes), middle)


def _read_fixes(path: Path, settings: TraceSettings, folder: Path) -> Fixes:
    start = start_of(path)
    if SUMO_FCD.match(start):
        return read_fcd(path, settings)
    if NS2_COMMAND.search(start):
        return read_ns2(path, settings, folder)
    if start.lstrip().startswith("<") or format_of(path) != "table":
        raise fault(path, None, NO_TRACE)
    return read_table(path, settings)


def _convert_to_metres(fixes: Fixes, middle: Floats | None) -> Floats | None:
    if fixes.length_unit != "degrees":
        fixes.places = fixes.places * METRES[fixes.length_unit or "metres"]
        for fix in np.flatnonzero((np.abs(fixes.places) > FARTHEST).any(axis=1))[:1]:
            cure = "Mend it, or set mobility.length_unit."
            raise fault(fixes.path, int(fixes.lines[fix]), f"the position is over {FARTHEST:g} m away. {cure}")
        return None
    longitude, latitude = fixes.places.T.copy()
    is_off_the_globe = (np.abs(latitude) > 90) | (np.abs(longitude) > 360)
    if is_off_the_globe.any():
        fix = is_off_the_globe.argmax()
        what = f"latitude {latitude[fix]:g} and longitude {longitude[fix]:g} are not on the globe."
        cure = 'Check that they are not swapped. If they are metres, read them as x and y, with length_unit = "m".'
        raise fault(fixes.path, int(fixes.lines[fix]), f"{what} {cure}")
    points = in_space(latitude, longitude)
    centre: Floats = points.mean(axis=0) if middle is None else middle
    fixes.places = on_a_map(points, centre)
    return centre


def _sort(fixes: Fixes) -> None:
    """Each user's times must rise, unless all run backwards, as in a log with the newest first."""
    fixes.keep(np.argsort(fixes.user, kind="stable"))
    later, seconds, _ = fixes.steps()
    if (seconds < 0).sum() > 1 and not (seconds > 0).any():
        fixes.keep(np.lexsort((fixes.seconds, fixes.user)))
    elif (seconds < 0).any():
        step = _first_in_file(fixes, later, seconds < 0)
        what = f"the time goes back by {-seconds[step]:g} s"
        raise _step_fault(fixes, later[step], what, "Mend the time, or sort the rows by time.")
    later, seconds, metres = fixes.steps()
    is_repeated = (seconds == 0) & (metres < _SAME_PLACE)
    fixes.keep(np.delete(np.arange(len(fixes.user)), later[is_repeated]))


def _check_speeds(fixes: Fixes, settings: TraceSettings) -> None:
    later, seconds, metres = fixes.steps()
    if (seconds == 0).any():
        step = _first_in_file(fixes, later, seconds == 0)
        what = f"the time stands still, and the user jumps {metres[step]:,.4g} m"
        raise _step_fault(fixes, later[step], what, "Mend the id or the time, or write the times more exactly.")
    is_too_fast = metres > settings.max_speed * seconds + _SAME_PLACE
    if not is_too_fast.any():
        return
    step = _first_in_file(fixes, later, is_too_fast)
    what = f"the user jumps {metres[step]:,.1f} m in {seconds[step]:g} s"
    if 2 * is_too_fast.sum() > np.count_nonzero(metres) and fixes.format == "table":
        cure = "Most steps are as fast, so a unit may be wrong: set mobility.time_unit or mobility.length_unit."
    elif fixes.format == "table":
        cure = "Mend the row, or give the user a new id from there on."
    else:
        cure = "Mend the line. SUMO moves a vehicle out of a jam like this, unless it has --time-to-teleport -1."
    limit = f"If users are really this fast, raise mobility.max_speed from {settings.max_speed:g} m/s."
    raise _step_fault(fixes, later[step], what, f"{cure} {limit}")


def _check_lone_fixes(fixes: Fixes) -> None:
    """An id with a single fix, just when and where another user lacks one, was mistyped."""
    later, seconds, metres = fixes.steps()
    if not len(later):
        return
    is_hole = seconds >= HOLE_STEPS * np.percentile(seconds, 25, method="lower")
    after = later[is_hole]
    middles = (fixes.places[after - 1] + fixes.places[after]) / 2
    for fix in np.flatnonzero(np.bincount(fixes.user)[fixes.user] == 1)[:MOST_LONE_FIXES]:
        is_meanwhile = (fixes.seconds[after - 1] < fixes.seconds[fix]) & (fixes.seconds[fix] < fixes.seconds[after])
        is_on_the_way = np.hypot(*(middles - fixes.places[fix]).T) <= metres[is_hole] / 2
        for other in fixes.user[after[is_meanwhile & is_on_the_way]][:1]:
            what = f"the id {shown(fixes.names[fixes.user[fix]])} is unknown: no other line has it."
            cure = f"Did you mean {shown(fixes.names[other])}, who has no position then? Mend it, or remove the line."
            raise fault(fixes.path, int(fixes.lines[fix]), f"{what} {cure}")


def _check_gaps(fixes: Fixes, settings: TraceSettings) -> None:
    later, seconds, _ = fixes.steps()
    if not len(later):
        return
    usual = np.median(seconds)
    is_regular = np.mean(np.abs(seconds - usual) <= usual / 2) >= REGULAR_SHARE
    is_gap = seconds > (settings.max_gap or (GAP_STEPS * usual if is_regular else np.inf))
    if is_gap.any():
        step = _first_in_file(fixes, later, is_gap)
        cure = (
            "If it was away, give it a new id from there on. To keep it on the air and move it in a straight line, "
            f"set mobility.max_gap = {np.ceil(seconds.max()):.0f}."
        )
        raise _step_fault(fixes, later[step], f"the user has no position for {seconds[step]:g} s", cure)


def _check_units(fixes: Fixes) -> None:
    """Where a unit was guessed, users who hardly move show that the guess was wrong."""
    later, seconds, metres = fixes.steps()
    cures = []
    if fixes.time_is_guessed:
        cures.append('Set mobility.time_unit = "ms" if the times are milliseconds, or "s" if they are seconds.')
    if not fixes.length_unit:
        cures.append('Set mobility.length_unit to "m", to "km", or to "degrees" if x is the longitude.')
    speeds = metres / seconds
    if cures and 0 < speeds.max(initial=0) < LEAST_TOP_SPEED:
        step = int(speeds.argmax())
        what = f"the fastest step of all is {metres[step]:.3g} m in {seconds[step]:g} s"
        raise _step_fault(fixes, later[step], what, f"A unit may be wrong. {' '.join(cures)}")


def _presence(fixes: Fixes) -> Floats:
    if fixes.present is not None:
        return fixes.present
    users = np.arange(len(fixes.names))
    first = fixes.seconds[fixes.user.searchsorted(users)]
    last = fixes.seconds[fixes.user.searchsorted(users, side="right") - 1]
    if fixes.timesteps is None:
        is_only_placed = last == 0  # a single row at the start is for a user that stands still
        stays = is_only_placed | (last == last.max())
    else:
        stays = last == fixes.timesteps.max()
    return np.column_stack((first, np.where(stays, np.inf, last)))


def _end(fixes: Fixes) -> float:
    if fixes.timesteps is not None and len(fixes.timesteps) > 1:
        return float(fixes.timesteps.max() + np.median(np.diff(fixes.timesteps)))
    times = fixes.seconds if fixes.present is None else np.append(fixes.seconds, fixes.present)
    return float(times[np.isfinite(times)].max())


def _first_in_file(fixes: Fixes, later: Ints, is_wrong: Bools) -> int:
    wrong = np.flatnonzero(is_wrong)
    return int(wrong[fixes.lines[later[wrong]].argmin()])


def _step_fault(fixes: Fixes, fix: int, what: str, cure: str) -> Exception:
    since = f"{shown(fixes.names[fixes.user[fix]])}, since line {fixes.lines[fix - 1]}"
    return fault(fixes.path, int(fixes.lines[fix]), f"{what} ({since}). {cure}")
