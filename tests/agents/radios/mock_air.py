"""Access points that share a folder in place of the air. Agents load this file with --radio."""

import os
import time
from pathlib import Path

from bandshare import Radio

FULL_RATE = 60.0


class AccessPoint(Radio):
    """Each has a file with its frequency, which outlasts its agent. One that says "down" is out of service."""

    can_measure = ("load", "busy", "signal_dbm", "gain_db", "interference_dbm", "neighbour_dbm", "neighbour_rx_dbm")

    def __init__(self):
        self.file = Path(os.environ["MOCK_AIR"]).absolute()

    def take_seat(self, seat):
        self.seat = seat

    def tuned_to(self):
        if (text := self.file.read_text()) == "down":
            raise Radio.Busy("it is down.")
        return {"frequency": float(text)}

    def tune(self, frequency):
        put(self.file, frequency)

    def transmit(self, seconds):
        time.sleep(seconds)

    def measure(self):
        own = self.tuned_to()["frequency"]
        others = [text for file in self.file.parent.glob("*.ap") if file != self.file for text in [file.read_text()]]
        frequencies = self.seat.settings.frequencies
        load = [others.count(str(frequency)) for frequency in frequencies]
        levels = [-55.0] * len(self.seat.neighbours)
        return {
            "mbps": 1.0,
            "service_rate": FULL_RATE / (1 + others.count(str(own))),
            "load": load,
            "busy": [count / (count + 1) for count in load],
            "signal_dbm": -45.0,
            "gain_db": [-65.0] * len(load),
            "interference_dbm": [-55.0 + count if count else -95.0 for count in load],
            "neighbour_dbm": levels,
            "neighbour_rx_dbm": levels,
        }


def put(file, text):
    draft = file.with_suffix(f".{os.getpid()}")
    draft.write_text(str(text))
    draft.replace(file)
