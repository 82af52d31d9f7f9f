"""Knows where a radio is, and decides whether it may go where its rule wants it."""

import math
from collections.abc import Callable, Collection, Mapping
from numbers import Real
from time import monotonic
from typing import NamedTuple

from bandshare_agents.radios import Radio
from bandshare_agents.radios.driver import Driver
from bandshare_agents.radios.log import log
from bandshare_protocol.errors import RunError
from bandshare_protocol.wire.controls import POWER, WIDTH
from bandshare_protocol.world.bands import WIFI_CHANNELS
from bandshare_protocol.world.settings import RadioSettings

TUNING_ERROR = 1e-8
"""A radio that is off a frequency by less than this share of it is on it."""
_UNITS = {POWER: "dBm", WIDTH: "MHz wide"}
_WIFI_NUMBERS = {(low + high) / 2: number for number, (low, high) in WIFI_CHANNELS.items()}


class Tuning(NamedTuple):
    frequency: float
    controls: dict[str, float]

    def is_on(self, frequency: float) -> bool:
        return math.isclose(self.frequency, frequency, rel_tol=TUNING_ERROR)

    def shares_channel(self, other: "Tuning") -> bool:
        """Whether stations need not follow from one to the other."""
        return self.is_on(other.frequency) and self.controls.get(WIDTH) == other.controls.get(WIDTH)

    def __str__(self) -> str:
        place = f"{self.frequency / 1e6:.9g} MHz"
        if number := _WIFI_NUMBERS.get(self.frequency):
            place += f" (channel {number})"
        return ", ".join([place, *(f"{value:g} {_UNITS[name]}" for name, value in self.controls.items())])


class Tuner:
    def __init__(self, driver: Driver, settings: RadioSettings, controls: Collection[str], advice_only: bool) -> None:
        self.where: Tuning | None = None
        self.radar_moves = 0
        self.advice_only = advice_only
        self.first_frequency: float | None = None
        """Where a radio that cannot tell its place is to start. By default that is its rule's first choice."""
        self.clock: Callable[[], float] = monotonic
        self._driver = driver
        self._controls = controls
        self._frequencies = settings.frequencies
        interval = settings.switch_interval
        self._interval = driver.radio.usual_switch_interval if interval is None else interval
        self._switched_at = -math.inf
        self._granted: tuple[Tuning, Tuning] | None = None
        """The last change that the radio took, and where that left it, which may be within a legal limit."""
        self._under_way: Tuning | None = None
        """A switch whose end it has not seen, as the radio became busy."""
        self._remark = ""

    def go(self, wanted: Tuning) -> bool:
        """Says whether the wish was heeded. A radio that can tell where it is spends its first round there."""
        is_first = self.where is None
        self.look()
        where = self.where
        if where and is_first:
            return True
        if is_first and self.first_frequency:
            return self._tune(wanted._replace(frequency=self.first_frequency))
        if where and where.is_on(wanted.frequency) and (where.controls == wanted.controls or self.has(wanted)):
            return True
        if self.advice_only:
            self._note(f"Advice only: the rule would go to {wanted}.")
            return False
        is_switch = where is not None and not where.shares_channel(wanted)
        if is_switch and self.clock() < self._switched_at + self._interval:
            self._note(f"It does not switch yet, since {self._interval:g} s must pass between two switches.")
        elif self._tune(wanted):
            return True
        if is_switch:
            self._change_power_alone(wanted)
        return False

    def look(self) -> None:
        """Finds out whether something else has moved the radio."""
        said = self._driver.place()
        if said is None:
            return
        found = self._checked(said)
        if self.where is None:
            log.info(f"It starts on {found}.")
        elif said.get("radar"):
            self.radar_moves += 1
            log.info(f"Radar moved it to {found}.")
        elif not found.shares_channel(self.where):
            is_late = self._under_way is not None and found.is_on(self._under_way.frequency)
            log.info(f"{'It switched' if is_late else 'Something else moved it'} to {found}.")
        self._under_way = None
        if self.where is None or not found.shares_channel(self.where):  # nobody knows when it switched before
            self._switched_at = self.clock()
        self.where = found

    def has(self, wanted: Tuning) -> bool:
        """Whether the radio took this change, and has not moved since."""
        return self._granted == (wanted, self.where)

    def _change_power_alone(self, wanted: Tuning) -> None:
        where = self.where
        if where and POWER in wanted.controls and any(map(where.is_on, self._frequencies)):
            staying = Tuning(where.frequency, where.controls | {POWER: wanted.controls[POWER]})
            if staying != where and not self.has(staying):
                self._tune(staying)

    def _tune(self, wanted: Tuning) -> bool:
        before = self.where
        is_switch = before is None or not before.shares_channel(wanted)
        try:
            self._driver.call("tune", wanted.frequency, **wanted.controls)
        except Radio.Refused as refusal:
            self._note(f"The radio does not go to {wanted}: {refusal}")
            return False
        except Radio.Busy:
            self._note_switch(wanted, is_switch)
            raise
        self._note_switch(wanted, is_switch)
        said = self._driver.place()
        self._under_way = None
        self.where = where = wanted if said is None else self._checked(said)
        self.radar_moves += bool(said and said.get("radar"))
        self._granted = wanted, where
        if said is not None and where != before:
            log.info(f"It {'switched to' if is_switch else 'is now on'} {where}.")
        return where.is_on(wanted.frequency)

    def _note_switch(self, wanted: Tuning, is_switch: bool) -> None:
        if is_switch:
            self._switched_at = self.clock()
            self._under_way = wanted
            self._remark = ""

    def _checked(self, said: object) -> Tuning:
        names = "frequency", *self._controls
        values = [said.get(name) for name in names] if isinstance(said, Mapping) else [None]
        numbers = [float(value) for value in values if isinstance(value, Real) and math.isfinite(value)]
        if len(numbers) < len(names):
            raise RunError(
                f"{self._driver.who} said that it is tuned to {said!r:.80}. "
                f"Return None from tuned_to(), or a dict with a number for: {', '.join(names)}."
            )
        return Tuning(numbers[0], dict(zip(self._controls, numbers[1:], strict=True)))

    def _note(self, remark: str) -> None:
        """A rule may ask for the same in every round, for days."""
        if remark != self._remark:
            self._remark = remark
            log.info(remark)
