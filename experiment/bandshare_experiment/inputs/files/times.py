"""A column of times: plain numbers in some unit, times of day, or dates with times."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bandshare_channel.arrays import Floats
from bandshare_experiment.inputs.files.table import is_number, numbers, plain, words_of
from bandshare_experiment.inputs.files.text import fault, shown

SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "d": 86400.0}
LATEST_SECONDS = 1e11
"""Since 1970, this is the year 5138. A greater number counts something shorter than seconds."""
_SPELLINGS = {
    "ns": "ns|nanos(ec(ond)?s?)?",
    "us": "[uµμ]s(ecs?)?|micros(ec(ond)?s?)?",
    "ms": "ms(ecs?)?|millis(ec(ond)?s?)?",
    "s": "s|sec(ond)?s?",
    "min": "min(ute)?s?",
    "h": "h|hrs?|hours?",
    "d": "days?",
}
_OF_TIME = {"t", "ts", "time", "times", "timestamp", "datetime", "timestep", "simtime", "epoch", "elapsed", "unixtime"}
_BESIDE_TIME = {"date", "stamp", "step", "sim", "simulation", "unix", "utc", "gps", "local", "in"}
_MOMENT = re.compile(
    r"(?:(?P<date>.{6,30}?)(?:T|,? +))??"
    r"(?:(?P<days>\d{1,5}):(?=\d+:\d+:))?"  # as SUMO writes a time after the first day
    r"(?P<hours>\d{1,4}):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-6]\d(?:[.,]\d{1,12})?))?"
    r" ?(?P<half>[AP]M)? ?(?:Z|UTC|GMT)?(?:(?P<sign>[-+])(?P<zone_hours>\d\d):?(?P<zone_minutes>\d\d)?)?",
    re.IGNORECASE,
)
_DATE_FORMS = (
    *("%Y %m %d", "%Y%m%d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y"),
    *("%d %b %Y", "%d %b %y", "%b %d %Y", "%d %B %Y", "%B %d %Y"),
)
_AS_ISO = "Write seconds, or times such as 14:30:05 or 2024-05-31 14:30:05."


class Times(NamedTuple):
    seconds: Floats
    """From the earliest."""
    is_guessed: bool
    """Whether they are plain numbers, taken as seconds for want of a unit."""


def time_unit_of(heading: str) -> str | None:
    """The unit that ends a heading, as in time (ms) or t_s."""
    last = "".join(words_of(heading)[-1:])
    return next((unit for unit, spellings in _SPELLINGS.items() if re.fullmatch(spellings, last)), None)


def time_columns(headings: Sequence[str]) -> list[int]:
    """Those that are headed as times, or else as dates."""
    timed = [column for column, heading in enumerate(headings) if _is_time(heading)]
    return timed or date_columns(headings)


def date_columns(headings: Sequence[str]) -> list[int]:
    return [column for column, heading in enumerate(headings) if plain(heading) == "date"]


def _is_time(heading: str) -> bool:
    unit = time_unit_of(heading)
    words = set(words_of(heading)[: -1 if unit else None])
    if not words:
        return unit in ("s", "ms") and len(heading) > 1
    return plain(heading) in _OF_TIME or (bool(words & _OF_TIME) and words <= _OF_TIME | _BESIDE_TIME)


def with_dates(dates: Sequence[str], times: Sequence[str]) -> list[str]:
    """Joins a column of dates to one of times of day. Other times need no date."""
    return [f"{date} {time}" if ":" in time[:3] else time for date, time in zip(dates, times, strict=True)]


def read_times(path: Path, cells: Sequence[str], lines: Sequence[int], unit: str | None, how_to_state: str) -> Times:
    """`how_to_state` tells the user how to give a unit, and has {} in its place."""
    first_lines = dict(zip(reversed(cells), reversed(lines), strict=True))  # most times come again for each user
    distinct = list(dict.fromkeys(cells))
    places = [first_lines[cell] for cell in distinct]
    are_numbers = is_number(distinct[0])
    if are_numbers:
        values = numbers(path, "the time", distinct, places.__getitem__, -1e19, 1e19)
        latest = int(np.abs(values).argmax())
        if abs(values[latest]) * SECONDS[unit or "s"] > LATEST_SECONDS:
            cure = f"If it counts milliseconds, {how_to_state.format('ms')}. There are also us and ns."
            raise fault(path, places[latest], f"the time {shown(distinct[latest])} is thousands of years. {cure}")
        seconds = (values - values.min()) * SECONDS[unit or "s"]
    else:
        seconds = _moments(path, distinct, places, unit, how_to_state)
    # Times since 1970 are exact only to a microsecond, and a row must not miss its round by less.
    by_cell = dict(zip(distinct, (seconds - seconds.min()).round(6).tolist(), strict=True))
    return Times(np.fromiter(map(by_cell.__getitem__, cells), np.float64, len(cells)), are_numbers and not unit)


def _moments(path: Path, cells: list[str], lines: list[int], unit: str | None, how_to_state: str) -> Floats:
    clocks = []
    dates = []
    for cell, line in zip(cells, lines, strict=True):
        moment = _MOMENT.fullmatch(cell)
        if not moment:
            what = f"{shown(cell)} is not a time" if cell else "the time is missing"
            raise fault(path, line, f"{what}. {_AS_ISO}")
        clock = _clock_seconds(moment)
        if not (moment["seconds"] or moment["date"] or moment["half"]):
            if unit not in ("min", "s"):
                cure = f"For hours and minutes, {how_to_state.format('min')}. If not, {how_to_state.format('s')}."
                raise fault(path, line, f"{shown(cell)} may be hours and minutes, or minutes and seconds. {cure}")
            clock *= SECONDS[unit] / 60
        clocks.append(clock)
        dates.append(moment["date"] or "")
    return np.asarray(clocks + SECONDS["d"] * _days(path, dates, lines))


def _clock_seconds(moment: re.Match[str]) -> float:
    hours = int(moment["hours"])
    if moment["half"]:
        hours = hours % 12 + (12 if moment["half"].upper() == "PM" else 0)
    minutes = 60 * (24 * int(moment["days"] or 0) + hours) + int(moment["minutes"])
    if moment["sign"]:
        zone = 60 * int(moment["zone_hours"]) + int(moment["zone_minutes"] or 0)
        minutes -= zone if moment["sign"] == "+" else -zone
    return 60 * minutes + float((moment["seconds"] or "0").replace(",", "."))


def _days(path: Path, dates: list[str], lines: list[int]) -> Floats:
    """Since the first date. Whether the day or the month comes first matters only if the dates differ."""
    if not any(dates):
        return np.zeros(len(dates))
    readings: dict[str, dict[str, int]] = {form: {} for form in _DATE_FORMS}
    for date in dict.fromkeys(dates):
        days = {form: day for form in readings if (day := _day(date, form))}
        if not days:
            raise fault(path, lines[dates.index(date)], f"the date {shown(date)} cannot be read. {_AS_ISO}")
        readings = {form: readings[form] for form in days}
        for form, day in days.items():
            readings[form][date] = day
    first, *others = ({date: day - days[dates[0]] for date, day in days.items()} for days in readings.values())
    for date in first:
        if any(other[date] != first[date] for other in others):
            cure = "Write the dates with the year first, as in 2024-05-31."
            raise fault(path, lines[dates.index(date)], f"in {shown(date)}, the day or the month may be first. {cure}")
    return np.array([first[date] for date in dates], np.float64)


def _day(date: str, form: str) -> int | None:
    with suppress(ValueError):
        return datetime.strptime(re.sub(r"[-/., ]+", " ", date).strip(), form).toordinal()
    return None
