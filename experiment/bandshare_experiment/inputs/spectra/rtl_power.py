"""The lines of rtl_power and hackrf_sweep, put together into sweeps over one sorted list of frequencies.

A line is one tuning of the receiver: date, time, Hz low, Hz high, Hz step, samples, and then levels in dB.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bandshare_channel.arrays import Floats, Ints
from bandshare_experiment.inputs.files.text import MAX_LINE_CHARACTERS, POWER_ROW, fault, opened, shown, too_long
from bandshare_experiment.inputs.spectra.energy import LOUDEST, MAX_BINS

BLOCK_CHARACTERS = 1 << 20
_FIRST_LEVEL = 6
_WINDOWS_NAN = re.compile(rb"-?1\.#[A-Z]+0*")
_SPARE_BINS = 3  # rtl_power repeats the last bin of a row, and keeps up to two more when it crops
_STEP_ROUNDING = 0.005
_ONE_RECORDING = "Give one recording, made with one setting, with its lines in the order that they were written."


@dataclass(frozen=True)
class Tunings:
    """Each row is one tuning of the receiver."""

    line: Ints
    time: Ints
    """Only ever compared with the row before: the same text has the same number."""
    tuning: Floats
    """[row, (low, high, step)] in hertz."""
    levels: Floats
    """[row, bin] in dB."""

    def __getitem__(self, part: slice) -> "Tunings":
        return Tunings(*(column[part] for column in vars(self).values()))

    @classmethod
    def joined(cls, blocks: list["Tunings"]) -> "Tunings":
        return cls(*map(np.concatenate, zip(*(vars(block).values() for block in blocks), strict=True)))

    def __len__(self) -> int:
        return len(self.line)


class _TuningReader:
    """The lines of a file, a block at a time."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.notes: list[str] = []
        self.characters = 0
        """Read so far."""
        self._width = 0
        self._line = 1
        self._table = bytes.maketrans(b"", b"")

    def __iter__(self) -> Iterator[Tunings]:
        with opened(self.path) as file:
            text = self._from_first_row(file.read(max(BLOCK_CHARACTERS, 1 << 16)))
            held = ""
            while text:
                self.characters += len(text)
                # The last line may be cut short, so it waits until another follows.
                text = held + text
                end = text.rfind("\n", 0, len(text.rstrip("\n\0\x1a ,;\t"))) + 1
                yield from self._parse(text[:end])
                held = text[end:]
                if len(held) > MAX_LINE_CHARACTERS:
                    raise too_long(self.path, self._line)
                text = file.read(BLOCK_CHARACTERS)
        if self._is_whole(held):
            yield from self._parse(held.rstrip("\0\x1a"))
        else:
            self.notes.append(f"The last line, {self._line:,}, is cut short and left out.")

    def _from_first_row(self, text: str) -> str:
        first = POWER_ROW.search(text)
        if first is None:
            raise fault(self.path, None, "no line starts with a date, a time and frequencies. Give the tool's output.")
        if first[1] != ",":
            self._table = bytes.maketrans(b"," + first[1].encode(), b".,")
        self._line += text.count("\n", 0, first.start())
        return text[first.start() :]

    def _tidy(self, text: str) -> bytes:
        data = text.encode().translate(self._table, b' "')
        return _WINDOWS_NAN.sub(b"nan", data) if b"#" in data else data

    def _is_whole(self, line: str) -> bool:
        """With no line end, a -7 may be the start of -72.35, so a last level must have all its decimals."""
        cells = self._tidy(line).rstrip(b"\n\0\x1a,").split(b",")
        if cells[0].startswith(b"#"):
            return True
        if len(cells) < max(self._width, _FIRST_LEVEL + 1):
            return False
        decimals = 1 if len(cells) > _FIRST_LEVEL + 1 and re.search(rb"\.\d$", cells[-2]) else 2
        ending = rb"\d" if "\n" in line else rb"\.\d{%d,}" % decimals
        return bool(re.fullmatch(rb".*(%s|nan|inf|\))" % ending, cells[-1].lower()))

    def _parse(self, text: str) -> Iterator[Tunings]:
        # Arrays cross by their buffers, since pa.array and to_numpy would import pandas.
        data = self._tidy(text)
        block = pa.StringArray.from_buffers(1, pa.py_buffer(np.array([0, len(data)], np.int32)), pa.py_buffer(data))
        lines = pc.ascii_rtrim(pc.split_pattern(block, "\n").flatten(), ",")
        numbers = np.arange(self._line, self._line + len(lines))
        self._line += len(lines) - 1
        is_data = pc.match_substring_regex(lines, "^[^#]")
        kept = np.from_dlpack(is_data.cast(pa.int8())) > 0
        if not kept.any():
            return
        numbers = numbers[kept]
        rows = pc.split_pattern(lines.filter(is_data), ",")
        widths = np.from_dlpack(pc.list_value_length(rows))
        self._width = self._width or max(int(widths[0]), _FIRST_LEVEL + 1)
        uneven = np.flatnonzero(widths != self._width)
        if len(uneven):
            row = uneven[0]
            cure = "Remove the line, or split the file here if it joins two recordings."
            raise fault(self.path, numbers[row], f"{widths[row]} values, where a row should have {self._width}. {cure}")
        cells = rows.flatten()
        index = np.arange(len(cells), dtype=np.int32).reshape(-1, self._width)

        def columns(start: int, stop: int | None = None) -> Any:
            wanted = index[:, start:stop].flatten()
            return cells.take(pa.Array.from_buffers(pa.int32(), len(wanted), [None, pa.py_buffer(wanted)]))

        times = columns(1, 2).dictionary_encode()
        stamps = times.dictionary.to_pylist()
        stamp_of = np.from_dlpack(times.indices).astype(np.intp)
        untimed = np.flatnonzero(np.array([":" not in stamp for stamp in stamps])[stamp_of])
        if len(untimed):
            row = untimed[0]
            raise fault(self.path, numbers[row], f"{shown(stamps[stamp_of[row]])} is no time. Mend or remove the line.")
        tuning = self._numbers(columns(2, 5), numbers, pa.float64())
        levels = self._numbers(columns(_FIRST_LEVEL), numbers, pa.float32())
        out_of_range = np.isfinite(levels) & (np.abs(levels) > LOUDEST)
        if out_of_range.any():
            row, place = np.argwhere(out_of_range)[0]
            raise fault(self.path, numbers[row], f"{levels[row, place]:g} is no level in dB. Mend or remove the line.")
        yield Tunings(numbers, np.array(list(map(hash, stamps)))[stamp_of], tuning, levels)

    def _numbers(self, cells: Any, lines: Ints, kind: Any) -> Floats:
        try:
            return cast(Floats, np.from_dlpack(cells.cast(kind)).reshape(len(lines), -1))
        except pa.ArrowInvalid:
            low, high = 0, len(cells)
        while high - low > 1:  # Arrow does not say where
            middle = (low + high) // 2
            try:
                cells[low:middle].cast(kind)
                low = middle
            except pa.ArrowInvalid:
                high = middle
        line = lines[low * len(lines) // len(cells)]
        raise fault(self.path, line, f"{shown(cells[low].as_py())} is not a number. Mend or remove the line.")


class RowSweeps:
    """The first rows tell which tunings a sweep has. Iterate once, for blocks of [sweep, bin] in dB."""

    def __init__(self, path: Path) -> None:
        self._reader = _TuningReader(path)
        self.path = path
        self.notes = self._reader.notes
        self._blocks = iter(self._reader)
        self._first = self._first_rows()
        lows, first_rows = np.unique(self._first.tuning[:, 0], return_index=True)
        self.tunings: Floats = self._first.tuning[first_rows]
        self.row_bins = self._bins_in_a_row(self._first.line[first_rows])
        centres = (lows[:, None] + self.tunings[:, 2:] * (np.arange(self.row_bins) + 0.5)).ravel()
        self._order = None if (np.diff(centres) >= 0).all() else np.argsort(centres)
        self.frequencies: Floats = np.sort(centres)
        self.span = float(lows[0]), float(self.tunings[:, 1].max())
        self.step = float(self.tunings[0, 2])

    @property
    def characters(self) -> int:
        return self._reader.characters

    def __iter__(self) -> Iterator[Floats]:
        size = len(self.tunings)
        sweeps = 0
        partial = 0
        opening = self._opening_tuning()
        unfinished: Tunings | None = None
        for block in chain([self._first], self._blocks):
            rows = Tunings.joined([unfinished, block]) if unfinished else block
            tuning = self._tuning_of(rows)
            starts = _sweep_starts(tuning, rows.time, size, opening)
            unfinished = rows[starts[-1] :]
            if len(starts) > 1:
                sweeps += len(starts) - 1
                partial += int((np.diff(starts) < size).sum())
                if partial > max(4, sweeps // 2):
                    raise fault(self.path, rows.line[0], f"from here, most sweeps lack some rows. {_ONE_RECORDING}")
                yield self._assemble(rows, tuning, starts)
        assert unfinished is not None
        if partial:
            self.notes.append(f"Sweeps that lack some rows: {partial:,}.")
        if len(unfinished) == size:
            yield self._assemble(unfinished, self._tuning_of(unfinished), np.array([0, size]))
        else:
            self.notes.append(f"The last sweep has {len(unfinished):,} of {size:,} rows, and is left out.")

    def _opening_tuning(self) -> int:
        """A sweep opens with the first row's tuning, since hackrf_sweep may take its ranges in falling order.

        But if that row is inside a range, and the time changes at the lowest tuning and never at this one, then the
        file starts in the middle of a rising sweep.
        """
        tuning = self._tuning_of(self._first)
        time = self._first.time
        first = int(tuning[0])
        later = tuning[1:]
        is_new = time[1:] != time[:-1]
        low, high, _ = self.tunings[first]
        opens_range = low - self.tunings[first - 1, 1] > (high - low) / 2
        at_first = is_new[later == first]
        at_lowest = is_new[later == 0]
        starts_mid_sweep = not opens_range and len(at_first) > 0 and not at_first.any() and at_lowest.all()
        return 0 if starts_mid_sweep else first

    def _first_rows(self) -> Tunings:
        """Enough to have seen every tuning, even if the file starts inside a sweep or lost a row."""
        blocks = []
        lows = set()
        for block in self._blocks:
            blocks.append(block)
            lows.update(block.tuning[:, 0].tolist())
            if len(lows) * block.levels.shape[1] > MAX_BINS:
                raise fault(self.path, None, f"a sweep has over {MAX_BINS:,} bins, which is the limit. Use wider bins.")
            if sum(map(len, blocks)) >= 3 * len(lows):
                break
        if not blocks:
            raise fault(self.path, None, "it has no whole line. Record for longer.")
        return Tunings.joined(blocks)

    def _bins_in_a_row(self, lines: Ints) -> int:
        columns = self._first.levels.shape[1]
        low, high, step = self.tunings.T
        with np.errstate(all="ignore"):
            bins = np.rint((high - low) / step)
            fits = np.abs(bins - columns) <= _SPARE_BINS + columns * _STEP_ROUNDING / step
        valid = fits & (np.abs(low) < 1e15) & (high < 1e15) & (step >= 2 * _STEP_ROUNDING) & (bins >= 1)
        if not valid.all():
            row = np.flatnonzero(~valid)[0]
            raise fault(
                self.path,
                lines[row],
                f"{columns} levels do not fit {low[row]:g} to {high[row]:g} Hz in steps of {step[row]:g}. "
                "A row is date, time, Hz low, Hz high, Hz step, samples, and then a level for each step.",
            )
        return int(min(columns, bins.min()))

    def _tuning_of(self, rows: Tunings) -> Ints:
        tuning = np.searchsorted(self.tunings[:, 0], rows.tuning[:, 0]).clip(max=len(self.tunings) - 1)
        unknown = np.flatnonzero((self.tunings[tuning] != rows.tuning).any(axis=1))
        if len(unknown):
            message = f"the first sweeps have no row of these frequencies. {_ONE_RECORDING}"
            raise fault(self.path, rows.line[unknown[0]], message)
        return tuning

    def _assemble(self, rows: Tunings, tuning: Ints, starts: Ints) -> Floats:
        levels = np.full((len(starts) - 1, len(self.tunings), self.row_bins), np.nan, np.float32)
        sweep = np.repeat(np.arange(len(levels)), np.diff(starts))
        levels[sweep, tuning[: len(sweep)]] = rows.levels[: len(sweep), : self.row_bins]
        flat = levels.reshape(len(levels), -1)
        return flat if self._order is None else flat[:, self._order]


def _sweep_starts(tuning: Ints, time: Ints, size: int, opening: int) -> Ints:
    """A sweep ends before a tuning repeats, or before the opening one comes with a new time.

    The time alone would not do: hackrf_sweep stamps each transfer, not each sweep.
    """
    opens = (tuning == opening) & (time != np.roll(time, 1))
    starts = [0]
    last_row = [-1] * size
    for row, (index, is_opening) in enumerate(zip(tuning.tolist(), opens.tolist(), strict=True)):
        if last_row[index] >= starts[-1] or (is_opening and row):
            starts.append(row)
        last_row[index] = row
    return np.array(starts)
