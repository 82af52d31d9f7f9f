"""The columns that no key reads. One that may bear on the result stops the run, until the scenario says what it is.

Nothing here guesses what a column means. It lists what is plainly harmless, and asks about the rest.
"""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from bandshare_experiment.inputs.files.table import NO_VALUE, TableRow, loose_number, plain, words_of
from bandshare_experiment.inputs.files.text import fault, shown
from bandshare_experiment.inputs.settings import POWER_UNITS, ColumnKeys
from bandshare_experiment.inputs.topologies.headings import USUAL_HEADINGS, Headings, Keys, as_toml, unit_of

Samples = dict[str, list[str]]
"""The first different values under each heading."""

SAMPLED_VALUES = 3
MOST_COLUMNS_SHOWN = 8
_LABELS = {
    *USUAL_HEADINGS["name"],
    *("index", "unnamed", "number", "no", "serial", "code", "object", "fid", "uid", "uuid", "link", "source", "host"),
    *("hostname", "ssid", "essid", "mac", "ip", "url", "provider", "operator", "owner", "vendor", "manufacturer"),
    *("address", "street", "city", "town", "borough", "country", "postcode", "zip", "location", "colour", "color"),
    *("note", "notes", "remark", "remarks", "comment", "comments", "description"),
}
"""A heading that has only these words names or describes its row."""
_HEIGHTS = {"z", "floor", "storey", "story", "altitude", "alt", "elevation", "height", "level"}
_ONE_PLANE = {"z", "zm", "floor", "storey", "altitude", "elevation"}
"""These are harmless if all rows agree. An antenna's height is not, as some path losses go by it."""


def sample_of(cells: Iterable[str]) -> list[str]:
    values: list[str] = []
    for cell in cells:
        if cell not in values:
            _add(values, cell)
        if len(values) == SAMPLED_VALUES:
            break
    return values


def _add(values: list[str], cell: str) -> None:
    if (
        len(values) < SAMPLED_VALUES
        and cell.lower() not in NO_VALUE
        and not any(same_value(cell, old) for old in values)
    ):
        values.append(cell)


def same_value(cell: str, other: str) -> bool:
    return cell.casefold() == other.casefold() or loose_number(cell) == loose_number(other)


def sampled(columns: Headings[Keys], rows: Iterable[TableRow], samples: Samples) -> Iterator[TableRow]:
    """The rows that topology.only keeps. As they pass, `samples` is filled."""
    wanted = [(columns.named("only", heading), value) for heading, value in (columns.settings.only or {}).items()]
    unfilled: dict[int, list[str]] = {}
    for index, heading in enumerate(columns.headings):
        is_row_index = not heading and index == 0  # as pandas and R write it
        if not is_row_index and index not in dict(wanted):
            unfilled[index] = samples.setdefault(heading or str(index + 1), [])
    any_kept = False
    for row in rows:
        if wanted and not all(same_value(row.cells[index], value) for index, value in wanted):
            continue
        any_kept = True
        for index, values in list(unfilled.items()):
            if row.cells[index] not in values:
                _add(values, row.cells[index])
            if len(values) == SAMPLED_VALUES:
                del unfilled[index]
        yield row
    if wanted and not any_kept:
        cure = "Spell its values as the file does."
        raise fault(columns.path, None, f"{columns.settings.section}.only leaves no row. {cure}")


def unread(samples: Samples, read: Iterable[str], settings: ColumnKeys) -> Samples:
    """The columns with values that are not read, not ignored, and not plainly harmless."""
    accounted_for = set(read)
    return {
        heading: values
        for heading, values in samples.items()
        if values and heading not in accounted_for and not settings.ignores(heading) and not _harmless(heading, values)
    }


def _harmless(heading: str, values: Sequence[str]) -> bool:
    words = words_of(heading)
    is_label = bool(words) and _LABELS.issuperset(words)
    return is_label or (plain(heading) in _ONE_PLANE and len(values) == 1)


def differing(columns: Samples) -> Samples:
    return {heading: values for heading, values in columns.items() if len(values) > 1}


def heights(columns: Samples) -> Samples:
    """The columns that put users above one another."""
    return {heading: values for heading, values in differing(columns).items() if _HEIGHTS & set(words_of(heading))}


def ask_about(path: Path, columns: Samples, settings: ColumnKeys, cures: Sequence[str]) -> None:
    """Raise an error if there are any such columns. `cures` tell the user how to have a column read."""
    if not columns:
        return
    first = list(columns.items())[:MOST_COLUMNS_SHOWN]
    listed = ", ".join(f"{shown(heading)} ({', '.join(map(shown, values))})" for heading, values in first)
    if len(columns) > len(first):
        listed += f" and {len(columns) - len(first):,} more"
    advice = list(cures)
    if differing(columns):
        advice.append('To keep one kind of row, set only = { "COLUMN" = "VALUE" }.')
    advice.append(f"If they do not matter, add to [{settings.section}]: {ignore_line(columns, settings)}")
    raise fault(path, None, f"these columns may bear on the result, and are not read: {listed}. {' '.join(advice)}")


def ignore_line(headings: Iterable[str], settings: ColumnKeys) -> str:
    return f"ignore = [{', '.join(map(_quoted, [*(settings.ignore or ()), *headings]))}]"


def _quoted(text: str) -> str:
    return json.dumps(text[:200], ensure_ascii=not text.isprintable())


def power_cures(columns: Mapping[str, object]) -> list[str]:
    """The key for each column whose heading has a unit of power."""
    key_of = {unit: key for key, unit in POWER_UNITS.items()}
    return [
        f"If {shown(heading)} is the transmit power, set {as_toml({key_of[unit]: heading})}."
        for heading in columns
        if (unit := unit_of(heading)) in key_of
    ]
