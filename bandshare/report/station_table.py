"""The table of a run's stations on its page."""

import numpy as np

from bandshare.display import words
from bandshare.display.tables import MISSING, Table
from bandshare.results.runs.stations import StationTally
from bandshare_channel.arrays import Bools

MOST_ROWS = 100


def station_table(tally: StationTally, counted: Bools, unit: str) -> Table:
    """`counted` are the users that the metrics are about."""
    columns = tally.columns()
    is_counted = counted[columns["user"]]
    shown = np.arange(len(is_counted))
    note = "The mean is over the rounds in which the user was on the air. The place and the level are the last round's."
    if np.isnan(columns["level_dbm"]).all():
        note += " Levels are not known without a power, or where shadowing follows moving users."
    if len(shown) > MOST_ROWS:
        note += f" Of {len(shown):,} stations, these {MOST_ROWS} have the lowest means"
        note += "." if is_counted.all() else ", with those of users who are not counted last."
        note += " In Python, run.stations has all."
        shown = np.lexsort((columns["throughput"], ~is_counted))[:MOST_ROWS]
    in_unit = f" ({unit})" if unit else ""
    figures = {
        "x (m)": (columns["x"], 1),
        "y (m)": (columns["y"], 1),
        "Level (dBm)": (columns["level_dbm"], 1),
        f"Mean throughput{in_unit}": (columns["throughput"], 2),
        f"Last round{in_unit}": (columns["last_throughput"], 2),
    }
    rows = [
        [
            columns["name"][station] + ("" if is_counted[station] else " (not counted)"),
            columns["station"][station],
            *(_cell(values[station], decimals) for values, decimals in figures.values()),
        ]
        for station in shown.tolist()
    ]
    return Table("Stations", ["User", "Station", *figures], rows, 2, note)


def _cell(value: float, decimals: int) -> str:
    return MISSING if np.isnan(value) else words.with_minus(f"{value:z,.{decimals}f}")
