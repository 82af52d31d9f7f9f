"""A station on a real radio. A round is `tune`, `transmit`, `measure` and `step`, whoever keeps the time.

The rule always learns from where the radio really was. It sits out a round that has no measurement on one of its bands.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from operator import attrgetter

from bandshare_agents.radios import Radio, RadioSeat
from bandshare_agents.radios.driver import Driver
from bandshare_agents.radios.log import log
from bandshare_agents.radios.readings import Reading, needs_on, read
from bandshare_agents.radios.tuner import Tuner, Tuning
from bandshare_agents.station import Station
from bandshare_agents.wide_channels import usual_value
from bandshare_protocol.errors import InputError, RunError
from bandshare_protocol.wire.actions import Action, Announcement, Choice, bands_of
from bandshare_protocol.wire.controls import POWER, USUAL_POWER_DBM, WIDTH
from bandshare_protocol.wire.measurements import ADVICE_ONLY, CHANGE_REFUSED, OUT_OF_SERVICE, RADAR_MOVES, SERVICE_RATE
from bandshare_protocol.wire.messages import Seat, Transmission
from bandshare_protocol.world.bonding import NARROWEST_MHZ

_USUAL = {POWER: USUAL_POWER_DBM, WIDTH: float(NARROWEST_MHZ)}


class RadioStation:
    def __init__(self, station: Station, seat: Seat, driver: Driver, advice_only: bool, spare_seconds: float) -> None:
        """In each round the radio may take `spare_seconds` beyond its dwell."""
        assert seat.radio
        place = seat.place
        rule = station.own_rule
        controls = place.controls or {}
        needs = needs_on(driver.radio, driver.name, rule, place)
        neighbours = {other: (seat.addresses or {}).get(other) for other in place.neighbours}
        self.station = station
        self.driver = driver
        self.settings = seat.radio
        self.seat = RadioSeat(seat.radio, tuple(name for name in needs if name != SERVICE_RATE), controls, neighbours)
        driver.take_seat(place.name, self.seat)
        if advice_only:
            _check_tells_its_place(driver)
        self.tuner = Tuner(driver, seat.radio, controls, advice_only)
        self.band: int | None = None
        """The last of the scenario's bands that the radio was on."""
        self._tells_service_rate = SERVICE_RATE in needs
        self._seconds = seat.radio.dwell + spare_seconds
        self._usual = {name: usual_value(rule, name, _USUAL[name]) for name in controls}
        self._wanted = Tuning(0, {})
        self._is_heeded = True
        self._is_busy = False
        self._trouble = ""
        """Why the rule sits out this round."""
        self._last_trouble = ""
        self._reading: Reading | None = None
        self._missed: dict[int, Announcement] = {}
        """What each neighbour last said while the rule sat out. It may never say that again."""

    def go_on_from(self, band: int) -> None:
        """After a restart, a radio that cannot tell where it is starts on the band that it had."""
        self.band = band
        self.tuner.first_frequency = self.settings.frequencies[band]

    def tune(self) -> None:
        """Begins a round with the rule's choice."""
        choice = self.station.choice
        band, *second = bands_of(choice)
        if second:
            rule = self.station.place.rule
            raise RunError(f"{self.driver.who} cannot be on two bands at once. Use a rule other than {rule}.")
        chosen = choice.controls if isinstance(choice, Action) else {}
        self._wanted = Tuning(self.settings.frequencies[band], self._usual | chosen)
        self._is_heeded = True
        self._is_busy = False
        self._trouble = ""
        self._reading = None
        self.tuner.radar_moves = 0
        self.driver.allow(self._seconds)
        with self._unless_busy():
            self._is_heeded = self.tuner.go(self._wanted)
        self._tell_station()

    def announcement(self, round_: int) -> Announcement | None:
        """None until the radio has had a whole round in service again, since the rule knows nothing new before."""
        return None if self._trouble or self._last_trouble else self.station.announcement(round_)

    def transmit(self) -> None:
        if not self._is_busy:
            with self._unless_busy():
                self.driver.call("transmit", self.settings.dwell)

    def measure(self, round_: int) -> Transmission:
        """Ends the round, and says what came of it."""
        if not self._is_busy:
            with self._unless_busy():
                self._reading = read(self.driver.call("measure"), self.driver.radio, self.seat, self.driver.who)
                self.tuner.look()
                self._tell_station()
        if self._trouble != self._last_trouble:
            log.info(f"The rule sits out: {self._trouble}" if self._trouble else "The rule plays again.")
            self._last_trouble = self._trouble
        reading = self._reading or Reading(0.0, 0.0, {})
        transmission: Transmission = {
            "round": round_,
            "bands": [self.station.band if self.band is None else self.band],
            "throughput": reading.throughput,
        }
        if controls := (self.tuner.where or self._wanted).controls:
            transmission["controls"] = controls
        events = {
            CHANGE_REFUSED: not self._is_heeded,
            RADAR_MOVES: self.tuner.radar_moves,
            OUT_OF_SERVICE: bool(self._trouble),
            ADVICE_ONLY: self.tuner.advice_only,
        }
        measured = {name: float(value) for name, value in events.items() if value}
        if reading.service_rate != reading.throughput:
            measured[SERVICE_RATE] = reading.service_rate
        if measured:
            transmission["measured"] = measured
        return transmission

    def step(self, round_: int, heard: Sequence[Announcement]) -> Choice:
        station = self.station
        if self._trouble or (reading := self._reading) is None:
            self._missed |= {said.sender: said for said in heard}
            return station.choice
        if self._missed:
            news = {said.sender for said in heard}
            missed = [said for sender, said in self._missed.items() if sender not in news]
            heard = sorted([*missed, *heard], key=attrgetter("sender"))
            self._missed = {}
        told = reading.told | {SERVICE_RATE: reading.service_rate} if self._tells_service_rate else reading.told
        return station.step(round_, min(reading.service_rate, station.place.max_throughput), heard, told or None)

    @property
    def sits_out(self) -> bool:
        return bool(self._trouble)

    def _tell_station(self) -> None:
        where = self.tuner.where
        if self._is_busy:
            return
        if where is None:
            self._is_busy = True
            self._trouble = "the radio has not been tuned yet."
            return
        frequencies = self.settings.frequencies
        candidates = (bands_of(self.station.choice)[0], *range(len(frequencies)))
        band = next((each for each in candidates if where.is_on(frequencies[each])), None)
        if band is None:
            self._trouble = f"the radio is on {where}, which is not one of the scenario's bands."
            return
        self.band = band
        # A choice that a legal limit has cut down was still tried, or a bandit would ask for it for ever.
        self.station.keep(band, (self._wanted if self.tuner.has(self._wanted) else where).controls)

    @contextmanager
    def _unless_busy(self) -> Iterator[None]:
        try:
            yield
        except Radio.Busy as busy:
            self._is_busy = True
            self._trouble = str(busy) or "the radio is busy."


def _check_tells_its_place(driver: Driver) -> None:
    with suppress(Radio.Busy):
        if driver.place() is None:
            raise InputError(f"--advice-only: {driver.name} cannot tell where it is. Give its class a method tuned_to.")
