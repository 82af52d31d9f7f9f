"""Opening a user's file as text, be it plain, compressed or an Excel workbook, and saying where it is wrong."""

import csv
import gzip
import io
import re
import warnings
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from bandshare_protocol.errors import InputError

HEAD_CHARACTERS = 1 << 16
MAX_LINE_CHARACTERS = 1 << 25
MAX_DOCUMENT_CHARACTERS = 1 << 28
MOST_FAULTS_NAMED = 20
POWER_ROW = re.compile(
    r'^[ "]*\d[^,;\t\n]*([,;\t])[ "]*\d\d?:\d\d[^,;\t\n]*'
    r'\1[ "]*\d[\d.,eE+]{0,24}[ "]*\1[ "]*[1-9](\d{3}|[.,]?\d*[eE]\+?(?!00))',
    re.MULTILINE,
)
"""How a line of rtl_power or hackrf_sweep starts: a date, the separator, a time, and two frequencies."""

Location = int | str
"""A line's number, or words such as "feature 3"."""
MAX_SHEET_CELLS = 20_000_000


def where(place: Location) -> str:
    return place if isinstance(place, str) else f"line {place}"


def fault(path: Path, place: Location | None, message: str) -> InputError:
    return InputError(f"{path}, {where(place)}: {message}" if place else f"{path}: {message}")


def faults(path: Path, count: int, found: Iterable[tuple[Location, str]], cure: str) -> InputError:
    """One error for many wrong places, so that the user can fix them together. It names the first few of `found`."""
    named = [f"{where(place)}: {wrong}" for place, wrong in islice(found, MOST_FAULTS_NAMED)]
    more = count - len(named)
    rest = f"; and {more:,} more" if more else ""
    return InputError(f"{path}, {'; '.join(named)}{rest}. {cure}")


def shown(value: str) -> str:
    """A piece of the file, short and harmless enough for a message."""
    return repr(value if len(value) <= 40 else value[:40] + "…")


@contextmanager
def opened(path: Path) -> Iterator[TextIO]:
    try:
        if "\0" in str(path) or not path.is_file():
            raise fault(path, None, "there is no such file. In a scenario, paths start from the scenario's folder.")
        if is_spreadsheet(path):
            yield io.StringIO(_sheet_text(path.read_bytes(), path))
            return
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise fault(path, None, "this is not UTF-8 text. Save it as UTF-8 (in a spreadsheet, CSV UTF-8).") from None
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise fault(path, None, "the compressed data is damaged or cut short. Unpack what is left with zcat.") from None
    except OSError as error:
        raise fault(path, None, f"it cannot be read: {error.strerror}. Check its path and permissions.") from None


def lines(path: Path) -> Iterator[str]:
    with opened(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARACTERS), ""), 1):
            if len(line) == MAX_LINE_CHARACTERS:
                raise too_long(path, number)
            yield line


def whole_text(path: Path) -> str:
    """For the formats whose libraries do not read a stream."""
    with opened(path) as file:
        text = file.read(MAX_DOCUMENT_CHARACTERS + 1)
    if len(text) > MAX_DOCUMENT_CHARACTERS:
        limit = f"{MAX_DOCUMENT_CHARACTERS >> 20} MB, which is the limit for its format"
        raise fault(path, None, f"it is over {limit}. Give it as a table of positions or as an edge list.")
    return text


def too_long(path: Path, line: int) -> InputError:
    limit = MAX_LINE_CHARACTERS >> 20
    return fault(path, line, f"the line is over {limit} MB long. Check that this is the right file.")


def head(path: Path) -> str:
    """Enough of the start of a file to tell its format."""
    with opened(path) as file:
        start = file.read(HEAD_CHARACTERS)
    if not start.strip():
        raise fault(path, None, "the file is empty. Check that it was saved.")
    return start


def is_spreadsheet(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm")


@lru_cache(maxsize=1)  # a table is opened several times, and openpyxl is slow
def _sheet_text(content: bytes, path: Path) -> str:
    """A workbook's one table, with a line for each row, so that an error's line is the row's number."""
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and other parts that are not used
            sheets = _visible_sheets(content, path)
    except InputError:
        raise
    except Exception:  # openpyxl passes on whatever zipfile, zlib and its XML parser raise
        cure = "Save it again as .xlsx, with no password, or as CSV."
        raise fault(path, None, f"this is not a sound Excel workbook. {cure}") from None
    filled = {title: rows for title, rows in sheets.items() if any(map(any, rows))}
    tables = {title: rows for title, rows in filled.items() if any(sum(map(bool, row)) > 1 for row in rows)} or filled
    if len(tables) > 1:
        titles = ", ".join(map(repr, list(tables)[:12]))
        raise fault(path, None, f"several sheets hold a table: {titles}. Hide or remove all but the one to read.")
    rows = next(iter(tables.values()), [])
    width = max(map(len, rows), default=0)
    text = io.StringIO()
    lines = (row + [""] * (width - len(row)) if row else row for row in rows)
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(lines)
    return text.getvalue()


def _visible_sheets(content: bytes, path: Path) -> dict[str, list[list[str]]]:
    from openpyxl import load_workbook

    sheets: dict[str, list[list[str]]] = {}
    cells = 0
    with (
        closing(load_workbook(io.BytesIO(content), read_only=True, data_only=True)) as results,
        closing(load_workbook(io.BytesIO(content), read_only=True)) as formulas,
    ):
        for sheet, written in zip(results.worksheets, formulas.worksheets, strict=True):
            if sheet.sheet_state != "visible":
                continue
            rows = sheets[sheet.title] = []
            sheet.reset_dimensions()  # some programs state a wrong size, which would cut the table short
            written.reset_dimensions()
            for values, sources in zip(sheet.values, written.values, strict=True):
                cells += len(values) + 1
                if cells > MAX_SHEET_CELLS:
                    raise fault(path, None, f"it has over {MAX_SHEET_CELLS:,} cells, which is the limit. Use CSV.")
                row = list(map(_cell_text, values, sources))
                while row and not row[-1]:
                    row.pop()
                rows.append(row)
    return sheets


def _cell_text(value: Any, formula: Any) -> str:
    """A formula that was saved without its result stays a formula, and so cannot pass for an empty cell."""
    value = formula if value is None else value
    return "" if value is None else " ".join(str(value).split())
