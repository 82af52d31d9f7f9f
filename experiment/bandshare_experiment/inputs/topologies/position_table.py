"""Users' positions in a table: in two columns, in one, or in the log of a WiGLE survey."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from bandshare_experiment.inputs.files.table import TableRow, TextTable, loose_number, plain
from bandshare_experiment.inputs.files.text import fault, faults, shown
from bandshare_experiment.inputs.settings import FURTHER_KEYS, RECEIVER_KEYS, FileTopology
from bandshare_experiment.inputs.topologies.graph_file import GraphFile, StationRows
from bandshare_experiment.inputs.topologies.headings import Headings, as_toml, unit_of
from bandshare_experiment.inputs.topologies.networks import Networks, ask_about_shared_sites
from bandshare_experiment.inputs.topologies.unread_columns import Samples, sample_of
from bandshare_protocol.world.fields import MAX_USERS

_NUMBER = r"[-+−]?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_POINT = re.compile(rf"(?:srid=\d+;)?point ?z? ?\( ?({_NUMBER}) +({_NUMBER})(?: +({_NUMBER}))? ?\)", re.IGNORECASE)
_PAIR = re.compile(rf"[(\[]? ?({_NUMBER}) ?(?:[,;] *| +)({_NUMBER}) ?[)\]]?", re.IGNORECASE)
_WIGLE = {"mac", "ssid", "rssi", "currentlatitude", "currentlongitude", "type"}
_OF_WIGLE = {*_WIGLE, "authmode", "firstseen", "altitudemeters", "accuracymeters", "rcois", "mfgrid", "frequency"}
"""They describe a sighting. The altitude is the phone's, and not the access point's."""
_OF_A_PLAN = {"expectedmbps", "expectedthroughput"}
"""A saved channel plan has one of these headings, and marks some names as text with an apostrophe."""
_BESIDE_A_PLAN = {*_OF_A_PLAN, "band", "lowhz", "highhz", "fixed"}
_NOT_WIFI = {"BT", "BLE", "GSM", "CDMA", "WCDMA", "UMTS", "LTE", "NR"}


def read_positions(
    columns: Headings[FileTopology], found: dict[str, int], rows: Iterable[TableRow], samples: Samples
) -> GraphFile:
    """`found` has the column of each coordinate, which may be the same one. `rows` fill `samples`."""
    settings = columns.settings
    file = GraphFile(columns.path, settings, "positions")
    plains = list(map(plain, columns.headings))
    keys = list(found)
    explained: set[str] = set()
    if _WIGLE.issubset(plains):
        explained = _OF_WIGLE
        file.format = "WiGLE positions"
        rows = _access_points(file, rows, plains)
        if settings.name is None:
            found = found | {"name": plains.index("ssid")}
    if "name" not in found:
        name_column = columns.find("name")
        if name_column is not None:
            found = found | {"name": name_column}
    found = found | _columns_of_stations(columns)
    file.columns = {key: columns.headings[index] for key, index in found.items()}
    lines: list[int] = []
    cells: dict[str, list[str]] = {key: [] for key in found}
    further: dict[int, list[str]] = {index: [] for key in FURTHER_KEYS for index in columns.matches(key)}

    def cells_of(key: str) -> list[str]:
        if (index := columns.find(key)) is None:
            return []
        file.columns[key] = columns.headings[index]
        return further[index]

    file.cells_of = cells_of
    for row in rows:
        lines.append(row.line)
        for index, column in further.items():
            column.append(row.cells[index])
        for key, index in found.items():
            cells[key].append(row.cells[index])
        if len(lines) > MAX_USERS:
            file.check_size(len(lines), 0, row.line)
    if not lines:
        raise fault(file.path, None, "there are no rows below the headings. Check that the whole file was saved.")
    if _OF_A_PLAN.intersection(plains):
        explained = _BESIDE_A_PLAN
        cells |= {key: [name.removeprefix("'") for name in cells[key]] for key in cells.keys() - keys}
    if "network" in cells:
        cells, lines = _by_access_point(file, keys, cells, lines)
    elif "name" in found and _may_list_stations(columns, found["name"]):
        ask_about_shared_sites(file.path, file.columns["name"], cells["name"], [cells[key] for key in keys], lines)
    file.names = cells.pop("name", []) or [str(user) for user in range(len(lines))]
    file.samples = {heading: values for heading, values in samples.items() if plain(heading) not in explained}
    if found[keys[0]] == found[keys[1]]:
        cells = _split_pairs(file, keys, cells[keys[0]], lines)
    file.set_positions(cells, lines, settings.skip_missing)
    if "x" in found:
        if not settings.x:
            _check_not_degrees(file, settings.radius)
        unit = unit_of(file.columns["x"]) or unit_of(file.columns["y"])
        if unit:
            file.notes.append(f"Positions and the radius are in {unit}.")
    file.join_within_radius()
    return file


def _columns_of_stations(columns: Headings[FileTopology]) -> dict[str, int]:
    """In a table that places no receivers, a column headed network means something else, such as an SSID."""
    if not (columns.settings.network or any(map(columns.matches, RECEIVER_KEYS))):
        return {}
    if (network := columns.find("network")) is None:
        return {}
    station = columns.find("station_name")
    return {"network": network} if station is None else {"network": network, "station_name": station}


def _may_list_stations(columns: Headings[FileTopology], name_column: int) -> bool:
    """Whether a column names stations, beside that of the users' names, and the scenario has not said what it means."""
    if "" in (columns.settings.network, columns.settings.station_name):
        return False
    return any(index != name_column for index in columns.matches("station_name"))


def _by_access_point(
    file: GraphFile, coordinates: list[str], cells: dict[str, list[str]], lines: list[int]
) -> tuple[dict[str, list[str]], list[int]]:
    """Makes one row of the rows of each network. Returns the cells of their names and positions, and their lines."""
    networks = Networks(file.path, cells["network"], lines)
    networks.check_no_merged_cells(cells["network"], [cells[key] for key in coordinates])
    by_user = {key: networks.agreed(file.columns[key], cells[key]) for key in coordinates}
    station_names = cells.get("station_name")
    by_user["name"] = networks.names
    if "name" in cells and (file.settings.name or _names_the_users(file, networks, cells["name"])):
        names = networks.agreed(file.columns["name"], cells["name"])
        by_user["name"] = [name or network for name, network in zip(names, networks.names, strict=True)]
    else:
        if "name" in cells and not station_names and file.settings.station_name is None:
            station_names = cells["name"]
            file.columns["station_name"] = file.columns["name"]
        file.columns["name"] = file.columns["network"]
    if networks.has_stations:
        by_row = file.cells_of
        assert by_row
        networks.check_receivers({key: column for key in RECEIVER_KEYS if (column := by_row(key))})
        station_names = station_names or [""] * len(lines)
        networks.check_station_names(station_names)
        file.station_rows = StationRows(networks.rows, lines, station_names, by_row)
        file.cells_of = lambda key: (column := by_row(key)) and networks.agreed(file.columns[key], column)
        file.notes.append(f"Rows with the same network are one user's stations: {len(lines):,} stations in all.")
    return by_user, [lines[rows[0]] for rows in networks.rows]


def _names_the_users(file: GraphFile, networks: Networks, names: list[str]) -> bool:
    """A column with a usual heading for names, such as id, may be about the stations."""
    if file.columns["name"] == file.columns.get("station_name"):
        return not networks.has_stations and len(set(names)) == len(names)
    return networks.agree_on(names)


def _check_not_degrees(file: GraphFile, radius: float | None) -> None:
    """Mapping programs export longitude and latitude as X and Y, which a radius in metres would all join."""
    assert file.positions is not None
    x, y = file.columns["x"], file.columns["y"]
    across = np.hypot(*np.ptp(file.positions, axis=0))
    reach = np.abs(file.positions).max(axis=0)
    too_small = radius and (reach <= (180, 90)).all() and 0 < 10 * across < min(radius, np.hypot(*reach))
    if too_small or unit_of(x) == "degrees":
        ways = f"{as_toml({'longitude': x, 'latitude': y})} if they are, or {as_toml({'x': x, 'y': y})} if not"
        raise fault(file.path, None, f"x and y look like degrees. In [topology], set {ways}.")


def _is_pair(cell: str) -> bool:
    """Whether a cell holds two coordinates. 10,5 and 1.200,5 do not: they are single numbers."""
    return bool(_POINT.fullmatch(cell) or (_PAIR.fullmatch(cell) and re.search(r"[(\[;]|, |\..*\.|\.\d{4}", cell)))


def find_pair_column(table: TextTable, settings: FileTopology) -> tuple[Headings[FileTopology], dict[str, int]] | None:
    """The table's headings, and the column of each coordinate, if one column holds both."""
    rows = table.first_rows
    start = next((index for index, row in enumerate(rows) if any(map(_is_pair, row.cells))), None)
    if start is None:
        return None
    first = rows[start].cells
    paired = [column for column, cell in enumerate(first) if _is_pair(cell)]
    titles = [row for row in rows[:start] if len(row.cells) == len(first) and row.cells[paired[0]]]
    fullest = max(titles, key=lambda row: sum(map(bool, row.cells)), default=None)
    line = fullest.line if fullest else None
    headings = fullest.cells if fullest else [str(column + 1) for column in range(len(first))]
    columns = Headings(table.path, line, headings, settings)
    if keys := settings.named_pair:
        found = {key: index for key in keys for index in columns.matches(key)[:1] if index in paired}
        in_one_column = len(found) == 2 and len(set(found.values())) == 1
        return (columns, found) if in_one_column and "source" not in found else None
    if len(paired) > 1:
        if settings.radius is None:  # an edge list, whose users are named by their places
            return None
        ways = (as_toml(dict.fromkeys(("latitude", "longitude"), headings[column])) for column in paired[:5])
        raise fault(table.path, line, f"several columns hold positions. In [topology], set {', or '.join(ways)}.")
    in_plane = re.search(r"(?<![a-z])(x\W*y|y\W*x)(?![a-z])", headings[paired[0]].lower().replace("_", " "))
    return columns, dict.fromkeys(("x", "y") if in_plane else ("latitude", "longitude"), paired[0])


def _split_pairs(file: GraphFile, keys: list[str], cells: list[str], lines: list[int]) -> dict[str, list[str]]:
    """A POINT has x or longitude first. A bare pair has x or latitude first, unless its heading has them reversed."""
    heading = file.columns[keys[0]]
    is_reversed = re.search(r"(lon|lng).*lat" if "latitude" in keys else r"y[\W_]*x", heading.lower())
    bare = keys[::-1] if is_reversed else keys
    point = keys[::-1] if "latitude" in keys else keys
    split: dict[str, list[str]] = {key: [] for key in keys}
    orders = {}
    wrong = []
    altitudes: list[str] = []
    for line, cell in zip(lines, cells, strict=True):
        found = _POINT.fullmatch(cell) or _PAIR.fullmatch(cell)
        order = point if found and found.re is _POINT else bare
        if found:
            orders[" and then ".join(order)] = True
        elif re.search(r"\d", cell):
            wrong.append((line, f"{shown(cell)} is not a pair of numbers"))
        for key, value in zip(order, found.groups()[:2] if found else ("", ""), strict=True):
            split[key].append(value)
        if found and found.re is _POINT:
            altitudes.append(found[3] or "")
    file.samples["z"] = sample_of([*file.samples.get("z", ()), *altitudes])
    if wrong:
        raise faults(file.path, len(wrong), wrong, "Write it like 47.37, 8.54, or remove the line.")
    file.notes.extend(f"The column {shown(heading)} is read as {order}." for order in orders)
    return split


def _access_points(file: GraphFile, rows: Iterable[TableRow], plains: list[str]) -> Iterator[TableRow]:
    """WiGLE logs every sighting of every radio. A Wi-Fi access point is put where it was heard best."""
    mac, ssid, rssi, kind = map(plains.index, ("mac", "ssid", "rssi", "type"))
    north = plains.index("currentlatitude")
    east = plains.index("currentlongitude")
    best: dict[str, tuple[tuple[bool, float], TableRow]] = {}
    sightings = others = 0
    for row in rows:
        cells = row.cells
        if cells[kind].upper() in _NOT_WIFI:
            others += 1
            continue
        sightings += 1
        if loose_number(cells[north]) == loose_number(cells[east]) == 0:  # the phone had no fix
            cells[north] = cells[east] = ""
        cells[ssid] = cells[ssid] or cells[mac]
        level = loose_number(cells[rssi])
        rank = (bool(cells[north]), -np.inf if np.isnan(level) else level)
        address = cells[mac].lower() or str(row.line)
        if address not in best or rank > best[address][0]:
            best[address] = rank, row
        file.check_size(len(best), 0, row.line)
    if sightings > len(best):
        file.notes.append(f"Weaker sightings of the same access points, left out: {sightings - len(best):,}.")
    if others:
        file.notes.append(f"Sightings that are not Wi-Fi, left out: {others:,}.")
    yield from (row for _, row in best.values())
