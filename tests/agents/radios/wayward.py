"""Radios in this process: one that does as it is told, and one that does not."""

from bandshare import Radio
from bandshare_protocol.wire.measurements import MEASUREMENTS

CHANNELS = [5180e6, 5200e6, 5220e6, 5240e6]
OFF_THE_PLAN = 5745e6
LEGAL_DBM = 17


class Obliging(Radio):
    can_measure = (*MEASUREMENTS, "sensed", "temperature")
    can_set = ("power_dbm", "width_mhz")

    def __init__(self, **measured):
        self.place = {"frequency": CHANNELS[2], "power_dbm": 10, "width_mhz": 20}
        self.tunings = []
        self.measured = measured

    def take_seat(self, seat):
        self.seat = seat

    def tuned_to(self):
        return self.place

    def tune(self, frequency, **controls):
        self.tunings.append((frequency, controls))
        self.place = self.place | {"frequency": frequency} | controls
        self.place["power_dbm"] = min(self.place["power_dbm"], LEGAL_DBM)

    def transmit(self, seconds):
        pass

    def measure(self):
        return dict.fromkeys(self.seat.needs) | {"mbps": 5.0} | self.measured


class Wayward(Obliging):
    """It refuses, goes out of service, and is moved, all at random. Its clock counts rounds."""

    def __init__(self, rng):
        super().__init__()
        self.rng = rng
        self.now = 0
        self.switched_at = []

    def tuned_to(self):
        self._may_be_busy()
        if self.rng.random() < 0.03:
            self.place = self.place | {"frequency": self.rng.choice([*CHANNELS, OFF_THE_PLAN])}
            return self.place | {"radar": True}
        return self.place

    def tune(self, frequency, **controls):
        self._may_be_busy()
        if self.rng.random() < 0.3:
            raise Radio.Refused("not now")
        before = self.place
        super().tune(frequency, **controls)
        if any(before[key] != self.place[key] for key in ("frequency", "width_mhz")):
            self.switched_at.append(self.now)

    def measure(self):
        self._may_be_busy()
        lengths = {"band": len(CHANNELS), "neighbour": len(self.seat.neighbours), "station": 2}
        measured = {"mbps": self.rng.uniform(0, 150), "sensed": {}}
        for name, each in MEASUREMENTS.items():
            values = [self._value(name) for _ in range(lengths.get(each.listed_by, 1))]
            measured[name] = values if each.listed_by else values[0]
        return measured

    def _value(self, name):
        if self.rng.random() < 0.1:
            return None
        if name in ("load", "collided"):
            return self.rng.randrange(2)
        return self.rng.random() if name in ("busy", "free") else self.rng.uniform(-95, -30)

    def _may_be_busy(self):
        if self.rng.random() < 0.03:
            raise Radio.Busy("it checks for radar")
