"""A table with a row for each station. Rows with the same network are the stations of one access point, or user."""

import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path

from bandshare_channel.world.stations import MAX_STATIONS, MAX_STATIONS_OF_A_USER
from bandshare_experiment.inputs.files.table import NO_VALUE
from bandshare_experiment.inputs.files.text import fault, shown
from bandshare_experiment.inputs.topologies.headings import as_toml
from bandshare_experiment.inputs.topologies.unread_columns import same_value

KEEP_ROWS_APART = 'set topology.network = "" to make each row a user of its own'


class Networks:
    """Users come in the order of their first rows. A row with no network is a user of its own."""

    def __init__(self, path: Path, cells: Sequence[str], lines: Sequence[int]) -> None:
        self.path = path
        self.lines = lines
        rows_of: dict[str | int, list[int]] = {}
        for row, cell in enumerate(cells):
            rows_of.setdefault(_folded(cell) if _is_given(cell) else row, []).append(row)
        self.names = [cells[rows[0]] if isinstance(key, str) else "" for key, rows in rows_of.items()]
        self.rows = list(rows_of.values())
        """Each user's."""
        if self.has_stations:
            self._check_size()

    @property
    def has_stations(self) -> bool:
        """Whether some user has more than one row."""
        return len(self.rows) < len(self.lines)

    def agreed(self, heading: str, cells: Sequence[str]) -> list[str]:
        """Each user's cell of a column that is about the access point. A row may leave it to the others."""
        for user, first, other in self._disagreements(cells)[:1]:
            raise fault(
                self.path,
                self.lines[other],
                f"the network {shown(self.names[user])} has {shown(cells[other])} under {shown(heading)} here, and "
                f"{shown(cells[first])} on line {self.lines[first]}. Rows with the same network are the stations of "
                f"one access point, so give them one value. If they are different access points, {KEEP_ROWS_APART}.",
            )
        return [next((cells[row] for row in rows if _is_given(cells[row])), cells[rows[0]]) for rows in self.rows]

    def agree_on(self, cells: Sequence[str]) -> bool:
        return not self._disagreements(cells)

    def check_receivers(self, coordinates: Mapping[str, Sequence[str]]) -> None:
        """A row with no receiver may stand for the access point itself, so no station is drawn for it."""
        for name, rows in zip(self.names, self.rows, strict=True):
            for row in rows if len(rows) > 1 else ():
                if not any(_is_given(cells[row]) for cells in coordinates.values()):
                    raise fault(
                        self.path,
                        self.lines[row],
                        f"the network {shown(name)} has several rows, and this one places no station. Give its "
                        f"{' and '.join(coordinates) or 'rx_x and rx_y'}, or remove the row, or {KEEP_ROWS_APART}.",
                    )

    def check_no_merged_cells(self, networks: Sequence[str], coordinates: Sequence[Sequence[str]]) -> None:
        """A spreadsheet saves a merged cell in its first row, and leaves the rows below it empty."""
        for row in range(1, len(networks)):
            is_at_same_place = all(
                _is_given(cells[row]) and same_value(cells[row - 1], cells[row]) for cells in coordinates
            )
            if is_at_same_place and not _is_given(networks[row]):
                raise fault(
                    self.path,
                    self.lines[row],
                    "this row has no network, and the position of the row above, as when cells were merged. If it is "
                    "a station of that access point, repeat the network's name here. If not, give it its own name.",
                )

    def check_station_names(self, cells: Sequence[str]) -> None:
        """A station that comes twice is a row that was copied, or a second measurement."""
        for name, rows in zip(self.names, self.rows, strict=True):
            first_rows: dict[str, int] = {}
            for row in (row for row in rows if _is_given(cells[row])):
                if (first := first_rows.setdefault(cells[row], row)) != row:
                    raise fault(
                        self.path,
                        self.lines[row],
                        f"the network {shown(name)} has the station {shown(cells[row])} here and on line "
                        f"{self.lines[first]}. Rename or remove one of the two, or keep one kind of row with "
                        'only = { "COLUMN" = "VALUE" }. If the column holds no names, set topology.station_name = "".',
                    )

    def _disagreements(self, cells: Sequence[str]) -> list[tuple[int, int, int]]:
        """Each as a user, its first row with a value, and a row with another value."""
        found: list[tuple[int, int, int]] = []
        for user, rows in enumerate(self.rows):
            given = [row for row in rows if _is_given(cells[row])]
            found += [(user, given[0], row) for row in given[1:] if not same_value(cells[given[0]], cells[row])]
        return found

    def _check_size(self) -> None:
        if len(self.lines) > MAX_STATIONS:
            cure = "Use a part of it."
            raise fault(self.path, None, f"{len(self.lines):,} stations are over the limit of {MAX_STATIONS:,}. {cure}")
        for name, rows in zip(self.names, self.rows, strict=True):
            if len(rows) > MAX_STATIONS_OF_A_USER:
                raise fault(
                    self.path,
                    self.lines[rows[MAX_STATIONS_OF_A_USER]],
                    f"the network {shown(name)} has {len(rows):,} rows, and an access point serves at most "
                    f"{MAX_STATIONS_OF_A_USER} stations. Remove some, or {KEEP_ROWS_APART}.",
                )


def ask_about_shared_sites(
    path: Path, heading: str, names: Sequence[str], coordinates: Sequence[Sequence[str]], lines: Sequence[int]
) -> None:
    """For a table that names stations and no networks. Its rows would play as rival access points."""
    first_rows: dict[tuple[object, ...], int] = {}
    for row, name in enumerate(names):
        place = [cells[row] for cells in coordinates]
        if not all(map(_is_given, (name, *place))):
            continue
        site = (_folded(name), *map(_comparable, place))
        if (first := first_rows.setdefault(site, row)) != row:
            raise fault(
                path,
                lines[row],
                f"{shown(name)} is at the same place here and on line {lines[first]}, and the table has a column of "
                f"stations. If such rows are the stations of one access point, set "
                f"topology.{as_toml({'network': heading})}. If not, {KEEP_ROWS_APART}.",
            )


def _comparable(cell: str) -> float | str:
    """So that 0 and 0.0 are one place."""
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return cell


def _folded(name: str) -> str:
    """A name that was typed a little differently must not make a second access point in the same place."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")


def _is_given(cell: str) -> bool:
    return cell.lower() not in NO_VALUE
