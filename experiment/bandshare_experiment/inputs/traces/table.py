"""A trace as a table, with a row for each user and time."""

import sys
from array import array
from pathlib import Path

import numpy as np

from bandshare_channel.arrays import Floats
from bandshare_experiment.inputs.files.names import refuse_look_alikes, tidy_name
from bandshare_experiment.inputs.files.table import (
    LARGEST_NUMBER,
    NO_VALUE,
    TextTable,
    is_number,
    numbers,
    plain,
    words_of,
)
from bandshare_experiment.inputs.files.text import fault, shown
from bandshare_experiment.inputs.files.times import date_columns, read_times, time_columns, time_unit_of, with_dates
from bandshare_experiment.inputs.settings import RECEIVER_KEYS, TraceSettings
from bandshare_experiment.inputs.topologies.graph_file import without_a_fix
from bandshare_experiment.inputs.topologies.headings import METRES, USUAL_HEADINGS, Headings, unit_of
from bandshare_experiment.inputs.topologies.unread_columns import (
    Samples,
    ask_about,
    heights,
    ignore_line,
    sampled,
    unread,
)
from bandshare_experiment.inputs.traces.fixes import MAX_FIXES, NO_TRACE, Fixes, refuse_keys, too_many_fixes

_WHO = ("user", "node", "vehicle", "veh", "car", "taxi", "person", "agent", "device", "track", "ue", "link", "station")
_SKIP_THEM = "Write a plain number there. To leave out rows without a position, set mobility.skip_missing = true."


class _Columns(Headings[TraceSettings]):
    usual_headings = USUAL_HEADINGS | {
        "id": ("id", "name", *(who + end for who in _WHO for end in ("", "id", "name"))),
        "x": (*USUAL_HEADINGS["x"], "xft", "xcm", "xmm", "positionx", "xposition", "vehiclex"),
        "y": (*USUAL_HEADINGS["y"], "yft", "ycm", "ymm", "positiony", "yposition", "vehicley"),
    }

    def usual(self, key: str) -> list[int]:
        return time_columns(self.headings) if key == "time" else super().usual(key)

    def needed(self, key: str) -> int:
        column = self.find(key)
        if column is None:
            raise fault(self.path, self.line, f"no column is headed {key}. Name it as mobility.{key}. {self.listed()}")
        return column


def read_table(path: Path, settings: TraceSettings) -> Fixes:
    refuse_keys(path, settings, "a table", "activity")
    table = TextTable(path)
    columns = _find_columns(table, settings)
    pair = columns.pair()
    is_on_globe = "latitude" in pair
    across, up = (pair["longitude"], pair["latitude"]) if is_on_globe else (pair["x"], pair["y"])
    when = columns.needed("time")
    who = columns.needed("id")
    day = next((column for column in date_columns(columns.headings) if column != when), None)
    samples: Samples = {}
    users: dict[str, int] = {}
    user = array("q")
    lines = array("q")
    times = []
    dates = []
    xs = []
    ys = []
    for line, cells, _ in sampled(columns, table.rows(columns.line or 0, len(columns.headings)), samples):
        if cells == columns.headings:  # where two files were joined
            continue
        if settings.skip_missing and (cells[across].lower() in NO_VALUE or cells[up].lower() in NO_VALUE):
            continue
        if not cells[who]:
            raise fault(path, line, "the id is missing. Name the user, or remove the line. Units go in the headings.")
        user.append(users.setdefault(tidy_name(cells[who]), len(users)))
        lines.append(line)
        times.append(sys.intern(cells[when]))
        if day is not None:
            dates.append(sys.intern(cells[day]))
        xs.append(cells[across])
        ys.append(cells[up])
        if len(lines) > MAX_FIXES:
            raise too_many_fixes(path, line)
    if not lines:
        raise fault(path, None, "no row has a position. Check that the whole file was saved.")
    _check_unread(columns, unread(samples, [columns.headings[at] for at in (when, who, across, up)], settings))
    time_unit = _agreed(columns, "time_unit", when, time_unit_of(columns.headings[when]), settings.time_unit)
    if dates:
        times = with_dates(dates, times)
    seconds, is_guessed = read_times(path, times, lines, time_unit, 'set mobility.time_unit = "{}"')
    places = np.column_stack([_coordinates(columns, across, xs, lines), _coordinates(columns, up, ys, lines)])
    unit = _length_unit(columns, across, up, is_on_globe)
    _check_titles(table, columns, lines[0], length_is_guessed=not unit)
    names = list(users)
    refuse_look_alikes(path, names, lambda each: lines[user.index(each)])
    fixes = Fixes(path, "table", names, np.asarray(user), seconds, places, np.asarray(lines), unit, is_guessed)
    if unit == "degrees":
        _drop_rows_without_a_fix(fixes, settings)
    return fixes


def _find_columns(table: TextTable, settings: TraceSettings) -> _Columns:
    """The first row that heads a pair of coordinates, or else the columns by their numbers."""
    named = [getattr(settings, key) for key in settings.named_pair]
    by_number = bool(named) and all(map(str.isdecimal, named))
    for line, cells, _ in table.head:
        columns = _Columns(table.path, line, cells, settings)
        is_title = table.separator == " " and len(cells) != table.width
        has_pair = any(all(map(columns.matches, pair)) for pair in columns.pairs())
        if has_pair and not is_title and not (by_number and any(map(is_number, cells))):
            return columns
    if by_number:
        return _Columns(table.path, None, [str(column + 1) for column in range(table.width)], settings)
    first = next((row for row in table.first_rows if sum(map(bool, row.cells)) > 2), None)
    if first is None:
        raise fault(table.path, None, NO_TRACE)
    listed = ", ".join(map(shown, first.cells[:12]))
    raise fault(
        table.path,
        first.line,
        f"it is not clear what the columns are: {listed}. In [mobility], set time, id, "
        "and x and y or latitude and longitude, each to a heading or to a column's number from 1.",
    )


def _coordinates(columns: _Columns, column: int, cells: list[str], lines: "array[int]") -> Floats:
    what = shown(columns.headings[column])
    return numbers(columns.path, what, cells, lines.__getitem__, -LARGEST_NUMBER, LARGEST_NUMBER, _SKIP_THEM)


def _length_unit(columns: _Columns, across: int, up: int, is_on_globe: bool) -> str | None:
    headed = "degrees" if is_on_globe else unit_of(columns.headings[across]) or unit_of(columns.headings[up])
    if headed not in (None, "degrees", *METRES):
        raise fault(columns.path, columns.line, f"x and y are in {headed}. Write them in metres.")
    return _agreed(columns, "length_unit", across, headed, unit_of(columns.settings.length_unit or ""))


def _agreed(columns: _Columns, key: str, column: int, headed: str | None, given: str | None) -> str | None:
    if headed and given and headed != given:
        what = f"{shown(columns.headings[column])} is in {headed}, and mobility.{key} says {given}."
        raise fault(columns.path, columns.line, f"{what} Remove the key, or mend the heading.")
    return headed or given


def _check_unread(columns: _Columns, further: Samples) -> None:
    """Speeds, headings and lanes add nothing to the positions. Heights and receivers would."""
    ask_about(columns.path, heights(further), columns.settings, ["Distances are measured in one plane."])
    of_receivers = {usual for key in RECEIVER_KEYS for usual in USUAL_HEADINGS[key]}
    receivers = {heading: values for heading, values in further.items() if plain(heading) in of_receivers}
    ask_about(columns.path, receivers, columns.settings, ["A receiver keeps its offset from its transmitter."])


def _check_titles(table: TextTable, columns: _Columns, first_row: int, length_is_guessed: bool) -> None:
    """A title may say anything but that the positions are in another unit."""
    for line, title in table.lines_above(first_row) if length_is_guessed else ():
        units = {unit_of(word) for word in words_of(title)} & {*METRES, "degrees"} - {"metres"}
        if units and line != columns.line and not columns.settings.ignores(title):
            cure = f"Set mobility.length_unit, or add to [mobility]: {ignore_line([title], columns.settings)}"
            raise fault(table.path, line, f"{shown(title)} may give x and y another unit than metres. {cure}")


def _drop_rows_without_a_fix(fixes: Fixes, settings: TraceSettings) -> None:
    is_lost = without_a_fix(fixes.places)
    if is_lost.all() or (is_lost.any() and not settings.skip_missing):
        raise fault(fixes.path, int(fixes.lines[is_lost.argmax()]), f"0°, 0° stands for no position. {_SKIP_THEM}")
    fixes.keep(np.flatnonzero(~is_lost))
    left, fixes.user = np.unique(fixes.user, return_inverse=True)
    fixes.names = [fixes.names[user] for user in left]
