"""Tables of text as programs and spreadsheets save them: any usual separator, titles, comments and empty rows."""

import csv
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bandshare_channel.arrays import Floats
from bandshare_experiment.inputs.files.text import Location, fault, faults, head, lines, shown

HEAD_ROWS = 200
LARGEST_NUMBER = 1e15
NO_VALUE = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-"}
_COMMENT_MARKS = ("#", "%")
_SPREADSHEET_ERRORS = ("#DIV/0!", "#N/A", "#NAME?", "#NUM!", "#REF!", "#VALUE!")
_NETWORKX_DATA = re.compile(r"\{(?:'.*)?\}\s*$")
_NETWORKX_WEIGHT = re.compile(r"'weight': (?:np\.\w+\()?([^,})]+)")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*")


class TableRow(NamedTuple):
    line: int
    cells: list[str]
    comment: bool = False


def plain(heading: str) -> str:
    """A heading without its case, punctuation and unit in brackets."""
    return re.sub(r"[(\[].*|[\W_]", "", heading.lower())


def words_of(heading: str) -> list[str]:
    """In lower case and without numbers, so that SourceID and source_id_2 have the same. dBm and mW stay whole."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", heading)
    return re.findall(r"[^\W\d_]+", spaced.lower())


class TextTable:
    def __init__(self, path: Path) -> None:
        self.path = path
        skipped = (*_COMMENT_MARKS, "sep=")
        start = [line for line in head(path).split("\n") if line.strip() and not line.startswith(skipped)]
        self.separator, self.width = _layout([_NETWORKX_DATA.sub("1", line) for line in start[:HEAD_ROWS]])
        self.head = list(islice(self.all_rows(), HEAD_ROWS))
        """The first rows, with the comments that are as wide as the table, since one may hold the headings."""
        self.first_rows = [row for row in self.head if not row.comment]

    def rows(self, after: int, width: int) -> Iterator[TableRow]:
        """The rows of data below a line, each with `width` cells."""
        for row in self.all_rows():
            line, cells, comment = row
            if line <= after or comment:
                continue
            if len(cells) != width:
                if len(cells) == 1 and self.separator != " ":
                    cure = f"Remove the line, or fill it up to {width} columns with {self.separator!r}."
                    raise fault(self.path, line, f"{shown(cells[0])} is not a row of the table. {cure}")
                if any(cells[width:]):
                    cure = f"Remove the extra ones, or put quotes around any value with {self.separator!r} in it."
                    raise fault(self.path, line, f"{len(cells)} values in a table of {width} columns. {cure}")
                row = TableRow(line, (cells + [""] * width)[:width])
            yield row

    def lines_above(self, line: int) -> list[tuple[int, str]]:
        """The number and the text of each line above this one, whether it is a title, a comment or headings."""
        above = enumerate(islice(lines(self.path), line - 1), 1)
        return [(number, text.strip(f"\r\n {self.separator}")) for number, text in above if not text.startswith("sep=")]

    def all_rows(self) -> Iterator[TableRow]:
        start = 1
        marked = ""
        ended = False
        in_data = False

        def cleaned() -> Iterator[str]:
            nonlocal marked, ended
            for number, line in enumerate(lines(self.path), 1):
                if number == 1 and line.startswith("sep="):  # a hint for Excel
                    line = "\n"
                # Any line but the first of a row is inside a quoted value.
                elif number == start and line.startswith(_COMMENT_MARKS) and not line.startswith(_SPREADSHEET_ERRORS):
                    marked = line.rstrip("\n").ljust(2)
                    line = line[1:].replace('"', "")
                elif "{" in line and (data := _NETWORKX_DATA.search(line)):
                    weight = _NETWORKX_WEIGHT.search(data[0])
                    line = line[: data.start()] + (weight[1] if weight else "1")
                yield line.replace("\t", " ").strip() + "\n" if self.separator == " " else line
            ended = True

        reader = csv.reader(cleaned(), delimiter=self.separator, skipinitialspace=True)
        try:
            for cells in reader:
                if ended:  # only an open quote makes csv read past the end
                    raise csv.Error("a quote is not closed")
                cells = [cell.strip() for cell in cells]
                if not marked and any(cells):
                    in_data = in_data or len(cells) == self.width
                    yield TableRow(start, cells)
                elif marked and len(cells) == self.width:
                    if not in_data:
                        yield TableRow(start, cells, comment=True)
                    elif self.separator != " " and marked[1] not in " #":
                        cure = "Put a space after the mark to make it a comment, or quotes around the first value."
                        raise fault(self.path, start, f"{shown(marked)} may be a comment or data. {cure}")
                start = reader.line_num + 1
                marked = ""
        except csv.Error as error:
            raise fault(self.path, start, f"the row cannot be read: {error}. Check its quotes.") from None


def _layout(sample: list[str]) -> tuple[str, int]:
    """The separator that gives the most lines one width, and that width. Spaces are the last resort."""

    def agreement(separator: str) -> tuple[int, int]:
        pieces = (re.sub(r'"[^"]*"', "_", line) for line in sample)
        widths = Counter(len(line.split(None if separator == " " else separator)) for line in pieces)
        return max(((count, width) for width, count in widths.items() if width > 1), default=(0, 1))

    best = max("\t;,|", key=lambda separator: agreement(separator)[0])
    if 2 * agreement(best)[0] < agreement(" ")[0]:
        best = " "
    count, width = agreement(best)
    separator = best if count else ","
    return separator, width


def numbers(
    path: Path,
    what: str,
    cells: Sequence[str],
    place_of: Callable[[int], Location],
    least: float,
    most: float,
    cure: str = "Write a plain number there, or remove the line.",
) -> Floats:
    """A column's numbers, which must all be from `least` to `most`."""
    values = decimals(path, what, cells, place_of)
    wrong = np.flatnonzero(~((values >= least) & (values <= most)))
    if len(wrong):
        listed = ((place_of(at), not_a_number(what, cells[at], least, most)) for at in wrong.tolist())
        raise faults(path, len(wrong), listed, cure)
    return values


def not_a_number(what: str, cell: str, least: float, most: float) -> str:
    return f"{what} {shown(cell)} is not a number from {least:g} to {most:g}" if cell else f"{what} is missing"


def decimals(path: Path, what: str, cells: Sequence[str], place_of: Callable[[int], Location]) -> Floats:
    """Reads a decimal point, or a decimal comma unless that could mark thousands. Anything else becomes nan."""
    texts: Iterable[str] = cells
    joined = "".join(cells)
    if "," in joined or "−" in joined:
        commas = [index for index, cell in enumerate(cells) if "," in cell]
        if commas and ("." in joined or all(_GROUPED.fullmatch(cells[index]) for index in commas)):
            message = f"the comma in {what} {shown(cells[commas[0]])} may mark decimals or thousands."
            cure = "Write the column with decimal points and no thousands marks."
            raise fault(path, place_of(commas[0]), f"{message} {cure}")
        texts = (cell.replace(",", ".").replace("−", "-") for cell in cells)
    return np.fromiter(map(number_or_nan, texts), np.float64, len(cells))


def loose_number(cell: str) -> float:
    """For telling what a table is, before its numbers are read with care."""
    return number_or_nan(cell.replace(",", ".").replace("−", "-"))


def is_number(cell: str) -> bool:
    return math.isfinite(loose_number(cell))


def number_or_nan(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan
