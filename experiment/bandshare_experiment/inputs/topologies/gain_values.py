"""What the numbers in a table of gains, losses or received levels stand for, and the gains in dB that they give."""

from pathlib import Path

import numpy as np

from bandshare_channel.arrays import Bools, Floats, Ints
from bandshare_experiment.inputs.files.table import NO_VALUE, TableRow, TextTable, decimals, plain, words_of
from bandshare_experiment.inputs.files.text import fault, faults, shown
from bandshare_experiment.inputs.settings import GainSettings
from bandshare_experiment.inputs.topologies.unread_columns import ignore_line

MAX_TABLE_LINKS = 2000
LEAST_LOSS_DB = 1
"""A smaller number is a plain ratio, or a mark for no value."""
MOST_OWN_LOSS_DB = 250
"""Of a link's own path. Between links, any greater loss is as good as no path."""
TRANSMITTER = ("transmitter", "tx", "txid", "txname", "source", "src", "from")
RECEIVER = ("receiver", "rx", "rxid", "rxname", "target", "dst", "to")
_QUANTITIES = {
    "levels": {"dbm", "rssi", "rss", "rsrp", "signal", "level", "levels", "power", "received", "strength"},
    "losses": {"loss", "losses", "pathloss", "lossdb", "pathlossdb", "attenuation"},
    "gains": {"gain", "gains", "pathgain", "gaindb", "pathgaindb"},
}
OF_VALUES = {"db", "value", "path", "mean", "median", "average", "avg", "in"}.union(*_QUANTITIES.values())
_OTHER_UNITS = {"dbw", "mw", "watts", "linear", "ratio", "ratios", "snr", "sinr", "distance", "distances"}
INFINITE = {"inf", "-inf"}
SAY_WHAT = (
    "Head gains gain_db, and losses loss_db. Head received levels rssi_dbm, and set topology.sent_dbm to the power "
    "at which they were sent. Convert any other unit to one of these."
)


class GainValues:
    def __init__(self, path: Path, settings: GainSettings) -> None:
        self.path = path
        self.settings = settings
        self.key = "gains" if settings.gains else "losses"

    def column(self, headed: TableRow) -> int:
        """Of those with a known heading, the one that holds what the scenario asks for."""
        known = []
        for column, heading in enumerate(headed.cells):
            words = set(words_of(heading)) - {"rx"}
            names_a_value = words <= OF_VALUES and not words <= {"path", "in"}
            if names_a_value and not self.settings.ignores(heading):
                known.append(column)
        if not known:
            raise fault(self.path, headed.line, f"no column plainly holds the {self.key}. {SAY_WHAT}")
        column = next((column for column in known if _quantity(headed.cells[column]) == self._wanted), known[0])
        self.check_quantity(headed.cells[column], headed.line)
        return column

    @property
    def _wanted(self) -> str:
        return self.key if self.settings.sent_dbm is None else "levels"

    def check_quantity(self, text: str, line: int, or_else: str = "") -> None:
        quantity = _quantity(text)
        if quantity in (None, self._wanted):
            return
        if quantity == "levels":
            cure = "Set topology.sent_dbm to the power at which they were sent"
            cure += "." if self.key == "gains" else ", and name the file as topology.gains."
        elif self._wanted == "levels":
            cure = f"Remove topology.sent_dbm, and name the file as topology.{quantity}."
        else:
            cure = f"Name the file as topology.{quantity}."
        raise fault(self.path, line, f"{shown(text)} stands for {quantity}, not {self._wanted}. {cure}{or_else}")

    def check_titles(self, table: TextTable, first_line: int) -> None:
        """A title may say anything but that the values are something else."""
        for line, title in table.lines_above(first_line):
            words = set(words_of(title))
            if self.settings.ignores(title) or (_QUANTITIES[self._wanted] & words and "dbm" not in words):
                continue
            or_else = f" If the line is about something else, add to [topology]: {ignore_line([title], self.settings)}"
            if words & _OTHER_UNITS:
                raise fault(self.path, line, f"{shown(title)} does not stand for dB. Convert the values.{or_else}")
            if _quantity(title) == "levels":
                self.check_quantity(title, line, or_else)

    def gains(self, cells: list[str], lines: Ints, is_own: Bools) -> Floats:
        """NaN for an empty cell, and −inf where the table says that there is no path."""
        values = decimals(self.path, "the value", cells, lambda at: int(lines[at]))
        not_finite = np.flatnonzero(~np.isfinite(values)).tolist()
        wrong = [at for at in not_finite if cells[at].lower() not in NO_VALUE | INFINITE]
        if wrong:
            listed = ((int(lines[at]), f"{shown(cells[at])} is not a number") for at in wrong)
            raise faults(self.path, len(wrong), listed, "Write plain decibels, or nothing where no signal arrives.")
        gains = values - (self.settings.sent_dbm or 0) if self.key == "gains" else -values
        gains[np.isinf(values) | (values == self.settings.no_path)] = -np.inf
        # A level of 0 dBm is a mark too, whatever was sent.
        too_strong = np.isfinite(gains) & ((gains >= -LEAST_LOSS_DB) | (values == 0))
        too_weak = np.isfinite(gains) & is_own & (gains < -MOST_OWN_LOSS_DB)
        wrong_own = (too_strong | too_weak) & is_own
        impossible = np.flatnonzero(wrong_own if wrong_own.any() else too_strong)  # a link's own path is named first
        if len(impossible):
            at = impossible[0]
            raise fault(self.path, int(lines[at]), self._why_not(cells[at], values[at], gains[at], is_own[at]))
        return gains

    def _why_not(self, cell: str, value: float, gain: float, is_own: bool) -> str:
        """The message for a value that no real path has, with what it may mean instead."""
        if not is_own:
            cure = f"If it means that no signal arrives, set topology.no_path = {value:g}. If not, mend it."
        elif value == 0:
            cure = (
                "The diagonal needs the value from each link's transmitter to its own receiver. If the first row and "
                "column number the links, empty the corner."
            )
        elif LEAST_LOSS_DB < gain < MOST_OWN_LOSS_DB:
            other = "losses" if self.key == "gains" else "gains"
            cure = f"If these are {other}, name the file as topology.{other}. If not, mend the sign."
        else:
            cure = "If these are plain ratios, write 10 lg of each."
        return f"{shown(cell)} would be a loss of {0 - gain:g} dB, which no real path has. {cure}"


def end_columns(row: TableRow) -> list[int]:
    """The columns of the transmitter and the receiver, if these are the headings of a list."""
    plains = list(map(plain, row.cells))
    if sum(map(bool, plains)) < 3 or (row.comment and OF_VALUES.isdisjoint(words_of(" ".join(row.cells)))):
        return []
    found = [[plains.index(name) for name in names if name in plains] for names in (TRANSMITTER, RECEIVER)]
    return [columns[0] for columns in found] if all(found) else []


def _quantity(text: str) -> str | None:
    """Whatever is in dBm is a level, even under the name of a gain."""
    words = set(words_of(text))
    if "dbm" in words:
        return "levels"
    return next((quantity for quantity in ("gains", "losses", "levels") if words & _QUANTITIES[quantity]), None)
