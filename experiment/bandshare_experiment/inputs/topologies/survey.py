"""A survey: rows of measured gains by sender and receiver, and perhaps by channel and by time. k7 is one."""

import sys
from array import array
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from bandshare_channel.arrays import Bools, Floats, Ints
from bandshare_experiment.inputs.files.formats import format_of, is_k7
from bandshare_experiment.inputs.files.names import refuse_look_alikes, tidy_name
from bandshare_experiment.inputs.files.table import NO_VALUE, TableRow, TextTable, numbers, plain
from bandshare_experiment.inputs.files.text import fault
from bandshare_experiment.inputs.files.times import date_columns, read_times, time_columns, time_unit_of, with_dates
from bandshare_experiment.inputs.settings import GainSettings
from bandshare_experiment.inputs.topologies.gain_values import SAY_WHAT, GainValues, end_columns
from bandshare_experiment.inputs.topologies.headings import USUAL_HEADINGS, Headings
from bandshare_experiment.inputs.topologies.unread_columns import Samples, ask_about, sampled, unread

MAX_ROWS = 5_000_000
EVERY_CHANNEL = -1
_HEADINGS = {
    "channel": (*USUAL_HEADINGS["channel"], "channels"),
    "band": USUAL_HEADINGS["band"],
    "pdr": ("pdr", "prr"),
}
_OF_ROWS = ("sender", "receiver", "channel", "seconds", "gain_db", "lines")
_OF_THE_PROBES = {"txcount", "transactionid"}


@dataclass
class Survey:
    """Each array has a value for each row that tells a gain."""

    path: Path
    nodes: list[str]
    sender: Ints
    receiver: Ints
    channel: Ints
    seconds: Floats
    """From the earliest row."""
    gain_db: Floats
    lines: Ints
    channel_key: str | None
    """Whether `channel` came from a column "channel", or from a column "band" that counts from 0."""
    channel_heading: str
    tried_both_ways: bool
    """A delivery ratio shows that packets were sent and counted, so a direction without rows was not heard."""

    @property
    def paths(self) -> Ints:
        """A number for each row's sender and receiver."""
        return self.path_between(self.sender, self.receiver)

    def path_between(self, sender: Ints, receiver: Ints) -> Ints:
        return sender * len(self.nodes) + receiver

    def rows(self, chosen: Ints | Bools) -> "Survey":
        return replace(self, **{name: getattr(self, name)[chosen] for name in _OF_ROWS})

    def followed_by(self, other: "Survey") -> "Survey":
        joined: dict[str, Any] = {name: np.append(getattr(self, name), getattr(other, name)) for name in _OF_ROWS}
        return replace(self, **joined)


def is_survey(path: Path, settings: GainSettings) -> bool:
    """False for a table that gives each pair of links one gain."""
    if settings.pairs or is_k7(path):
        return True
    headed = _heading_row(TextTable(path)) if format_of(path) == "table" else None
    return bool(headed and _further_columns(path, headed, settings).keys() & {"time", "channel", "band"})


def read_survey(path: Path, settings: GainSettings) -> Survey:
    has_json_line = is_k7(path)
    table = TextTable(path) if has_json_line or format_of(path) == "table" else None
    headed = table and _heading_row(table)
    if not (table and headed):
        cure = f"Give a row for each value, with columns headed tx and rx, and a third. {SAY_WHAT}"
        raise fault(path, None, f"topology.pairs needs a list of values between nodes. {cure}")
    if settings.rows:
        raise fault(path, None, "it is not a square, so it has no use for topology.rows. Remove the key.")
    values = GainValues(path, settings)
    columns = dict(zip(("sender", "receiver"), end_columns(headed), strict=True))
    columns["value"] = values.column(headed)
    columns |= _further_columns(path, headed, settings)
    if not has_json_line:
        values.check_titles(table, headed.line)
    cells, lines = _cells(table, headed, columns, settings, has_json_line)
    gains = _gains(values, cells, lines)
    ends = [list(map(tidy_name, cells[end])) for end in ("sender", "receiver")]
    index = {name: node for node, name in enumerate(dict.fromkeys(ends[0] + ends[1]))}
    sender, receiver = (np.array([index[name] for name in names]) for names in ends)
    refuse_look_alikes(path, list(index), lambda node: lines[((sender == node) | (receiver == node)).argmax()])
    channel_key = next((key for key in ("channel", "band") if key in cells), None)
    channel = _channels(path, cells[channel_key], lines) if channel_key else np.full(len(lines), EVERY_CHANNEL)
    seconds = _seconds(path, cells, lines, headed.cells[columns["time"]]) if "time" in cells else np.zeros(len(lines))
    survey = Survey(
        path=path,
        nodes=list(index),
        sender=sender,
        receiver=receiver,
        channel=channel,
        seconds=seconds,
        gain_db=gains,
        lines=np.asarray(lines),
        channel_key=channel_key,
        channel_heading=headed.cells[columns[channel_key]] if channel_key else "",
        tried_both_ways="pdr" in cells,
    )
    return survey.rows(~np.isnan(gains))


def _heading_row(table: TextTable) -> TableRow | None:
    return next((row for row in table.head if end_columns(row)), None)


def _row_settings(settings: GainSettings) -> GainSettings:
    """Beside a file of positions, `only` is about that file."""
    return settings.model_copy(update={"only": None}) if settings.path else settings


def _further_columns(path: Path, headed: TableRow, settings: GainSettings) -> dict[str, int]:
    """A column that `only` holds to one value, or that is ignored, is not read."""
    settings = _row_settings(settings)
    headings = Headings(path, headed.line, headed.cells, settings)
    held = {headings.named("only", heading) for heading in settings.only or ()}
    usable = ["" if at in held or settings.ignores(cell) else cell for at, cell in enumerate(headed.cells)]
    found = {key: [at for at, cell in enumerate(usable) if plain(cell) in usual] for key, usual in _HEADINGS.items()}
    found["time"] = time_columns(usable)
    found["date"] = [column for column in date_columns(usable) if column not in found["time"]]
    if found["channel"]:
        del found["band"]
    return {key: columns[0] for key, columns in found.items() if columns}


def _cells(
    table: TextTable, headed: TableRow, columns: dict[str, int], settings: GainSettings, may_lack_ends: bool
) -> tuple[dict[str, list[str]], "array[int]"]:
    """A k7 row without one of its ends is a mean over many paths, and tells of none of them."""
    settings = _row_settings(settings)
    headings = Headings(table.path, headed.line, headed.cells, settings)
    cells: dict[str, list[str]] = {key: [] for key in columns}
    lines = array("q")
    samples: Samples = {}
    for line, row, _ in sampled(headings, table.rows(headed.line, len(headed.cells)), samples):
        if row == headed.cells:  # where two files were joined
            continue
        if not (row[columns["sender"]] and row[columns["receiver"]]):
            if may_lack_ends:
                continue
            raise fault(table.path, line, "the transmitter or the receiver is missing. Name it.")
        lines.append(line)
        for key, column in columns.items():
            cells[key].append(sys.intern(row[column]))
        if len(lines) > MAX_ROWS:
            raise fault(table.path, line, f"there are over {MAX_ROWS:,} rows, which is the limit. Use a part of it.")
    if not lines:
        raise fault(table.path, None, "there are no rows below the headings. Check that the whole file was saved.")
    read = [cell for at, cell in enumerate(headed.cells) if at in columns.values() or plain(cell) in _OF_THE_PROBES]
    cure = "Beside the two ends and the value, only a time, a channel or a band, and pdr are read."
    ask_about(table.path, unread(samples, read, settings), settings, [cure])
    return cells, lines


def _gains(values: GainValues, cells: dict[str, list[str]], lines: "array[int]") -> Floats:
    """−inf where nothing arrived. NaN where packets arrived and no level was noted, so that the last one holds."""
    ratios = [cell.rstrip("% ") if cell.lower() not in NO_VALUE else "0" for cell in cells.get("pdr", ())]
    delivered = numbers(values.path, "pdr", ratios, lines.__getitem__, 0, 100) if ratios else np.zeros(len(lines))
    levels = cells["value"]
    if ratios:  # the level of a row with no packet is a filler, such as 0
        is_lost = (delivered == 0) & [cell.lower() not in NO_VALUE for cell in cells["pdr"]]
        levels = ["" if lost else level for level, lost in zip(levels, is_lost.tolist(), strict=True)]
    gains = values.gains(levels, np.asarray(lines), np.zeros(len(lines), np.bool_))
    gains[np.isnan(gains) & (delivered == 0)] = -np.inf
    return gains


def _channels(path: Path, cells: list[str], lines: "array[int]") -> Ints:
    """Early k7 files write a channel as [11]."""
    bare = [str(EVERY_CHANNEL) if cell.lower() in NO_VALUE else cell.strip("[]") for cell in cells]
    cure = "Write one channel's number there, or nothing if the row holds for all."
    channels = numbers(path, "the channel", bare, lines.__getitem__, EVERY_CHANNEL, 1e6, cure)
    for row in np.flatnonzero(channels % 1)[:1].tolist():
        raise fault(path, lines[row], f"the channel {channels[row]:g} is not a whole number. {cure}")
    return channels.astype(np.int64)


def _seconds(path: Path, cells: dict[str, list[str]], lines: "array[int]", heading: str) -> Floats:
    times = with_dates(cells["date"], cells["time"]) if "date" in cells else cells["time"]
    return read_times(path, times, lines, time_unit_of(heading), "head the column time ({})").seconds
