"""Merges the small parts of a run's rounds, messages and values into a few large ones.

A new folder is filled out of sight, with the merged parts and links to the others, and then takes the old one's place.
So whenever the process dies, each folder has every row once. The rounds go last, and the others are never cut finer
than the rounds. Only the one who records a run may merge its parts.
"""

import json
import math
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from statistics import median

import pyarrow as pa
import pyarrow.parquet as pq

from bandshare_channel.block import CELLS_IN_A_BLOCK
from bandshare_experiment.store.files import recording, replace_folder, set_aside
from bandshare_experiment.store.parts import (
    FOLDERS,
    GROUP_ENDS,
    MESSAGES,
    ROUNDS,
    VALUES,
    encoding,
    list_parts,
    part_name,
    read_blocks,
    stretches,
)
from bandshare_protocol.errors import InputError

LARGEST_MERGE = 256 << 20
"""Bytes of rounds, messages and values that go into one part of each."""
ROWS_IN_A_GROUP = 8 * CELLS_IN_A_BLOCK
"""A limit that only values.parquet reaches, since a user may record many numbers in a round."""
ROWS_OF_A_LARGE_PART = CELLS_IN_A_BLOCK
PARTS_BETWEEN_MERGES = 300
MERGES_BETWEEN_FULL_ONES = 30
STEPS_FOR_EACH_PART = 8
_FAILURES = (OSError, InputError)
"""Such as a full disk or a damaged part. The parts then stay as they are, and whoever reads them reports any damage."""


def merge_parts(folder: Path, users: int) -> None:
    """For a run that is over. Parts that are large already read no quicker as one, and are left."""
    with suppress(*_FAILURES), recording(folder):
        try:
            tidy(folder)
            lengths = [end - first for first, end in pairwise(list_parts(folder / ROUNDS)[1])]
            if lengths and median(lengths) * users < ROWS_OF_A_LARGE_PART:
                for _ in _merge(folder, users, 0):
                    pass
        finally:
            tidy(folder)


class LiveMerger:
    """Merges a little after each new part, so that a coordinator is never silent for long."""

    def __init__(self, folder: Path, users: int, start: int) -> None:
        self.folder = folder
        self.users = users
        self.start = start
        self._new_parts = self._merges = 0
        self._steps: Iterator[bool] | None = None

    def note_part(self, end: int) -> None:
        self._new_parts += 1
        if self._steps is None and self._new_parts >= PARTS_BETWEEN_MERGES:
            self._merges += 1
            self._steps = _merge(self.folder, self.users, self.start if self._merges % MERGES_BETWEEN_FULL_ONES else 0)
            self.start = end
            self._new_parts = 0
        try:
            if self._steps and not all(next(self._steps, False) for _ in range(STEPS_FOR_EACH_PART)):
                self._steps = None
        except _FAILURES:
            self._steps = None
            tidy(self.folder)


def tidy(folder: Path) -> None:
    """Clear away what a process left that died while it wrote or merged."""
    for parts in (folder / name for name in FOLDERS):
        if set_aside(parts).exists() and not parts.exists():
            set_aside(parts).rename(parts)
        for leftover in (set_aside(parts), _next_folder(parts)):
            shutil.rmtree(leftover, ignore_errors=True)
        for draft in (*parts.glob(".*.draft"), *folder.glob(f".{parts.name}.draft")):
            draft.unlink()


def _next_folder(parts: Path) -> Path:
    return parts.with_name(f".{parts.name}.new")


def _merge(folder: Path, users: int, start: int) -> Iterator[bool]:
    """Merges the parts from round `start` on, and yields after each short step. New parts may come meanwhile."""
    tidy(folder)
    spans = list(pairwise(_cuts(folder, users, start)))
    for parts in (folder / name for name in FOLDERS):
        new = _next_folder(parts)
        firsts = list_parts(parts)[1]
        merged = set[str]()
        for first, end in spans:
            if len(members := [each for each in firsts if first <= each < end]) > 1:
                new.mkdir(exist_ok=True)
                yield from _write_merged(parts, members, end, users, new / part_name(first))
                merged.update(map(part_name, members))
        if merged:
            for name in {path.name for path in parts.iterdir()} - merged:
                try:
                    os.link(parts / name, new / name)
                except OSError:  # a file system without hard links
                    shutil.copy2(parts / name, new / name)
            shutil.copymode(parts, new)
            replace_folder(parts, new)


def _cuts(folder: Path, users: int, start: int) -> list[int]:
    """The first round of each merged part, and the end of the last."""
    firsts = [first for first in list_parts(folder / ROUNDS)[1] if first >= start]
    cuts = firsts[:1]
    size = 0
    listed = {name: set(list_parts(folder / name)[1]) for name in FOLDERS}
    first_value = min(listed[VALUES], default=math.inf)
    for first in firsts:
        names = [name for name in FOLDERS if first in listed[name]]
        more = sum((folder / name / part_name(first)).stat().st_size for name in names)
        if size and size + more > LARGEST_MERGE and MESSAGES in names and (VALUES in names or first < first_value):
            cuts = [*cuts, first]
            size = 0
        size += more
    return [*cuts, max(block.end for block in read_blocks(folder, users, firsts[-1]))] if firsts[1:] else []


def _write_merged(parts: Path, members: list[int], end: int, users: int, path: Path) -> Iterator[bool]:
    first = reached = members[0]
    try:
        schema = pq.read_schema(parts / part_name(first))
    except pa.ArrowException as error:
        raise InputError(f"{parts / part_name(first)} is damaged: {error}") from None
    schema = schema.with_metadata({"first": str(first), "rounds": str(end - first)})
    edges = [first]
    waiting = []
    with path.open("wb") as file:
        with pq.ParquetWriter(file, schema, **encoding(schema)) as writer:
            for stretch in stretches(parts, first, members):
                if stretch.first != reached and parts.name == ROUNDS:
                    raise InputError(f"{parts / part_name(reached)} is missing.")
                waiting.append(stretch.table)
                reached = min(stretch.end, end)
                cells = (reached - edges[-1]) * users
                if reached == end or cells >= CELLS_IN_A_BLOCK or sum(map(len, waiting)) >= ROWS_IN_A_GROUP:
                    rows = pa.concat_tables(waiting).cast(schema)
                    writer.write_table(rows, row_group_size=max(1, len(rows)))
                    edges.append(reached)
                    waiting.clear()
                yield True
            if edges[-1] != end:
                raise InputError(f"{parts / part_name(reached)} is missing.")
            writer.add_key_value_metadata({GROUP_ENDS: json.dumps(edges[1:])})
        file.flush()
        os.fsync(file.fileno())  # a power cut must not find the old parts gone and the new one unwritten
