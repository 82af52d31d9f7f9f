"""Which measurements a rule gets from a radio, and the checks on what the radio returns."""

import math
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, NamedTuple

from bandshare_agents.radios import Radio, RadioSeat
from bandshare_agents.rule import Rule
from bandshare_protocol.errors import InputError, RunError
from bandshare_protocol.validation import suggestion
from bandshare_protocol.wire.measurements import MEASUREMENTS, SERVICE_RATE
from bandshare_protocol.wire.seating import Place

FAR_OVER_THE_FULL_RATE = 1000
"""A rate that is so many times `max_mbps` is in another unit."""


class Reading(NamedTuple):
    throughput: float
    service_rate: float
    """What the radio could have carried."""
    told: dict[str, Any]


def needs_on(radio: Radio, radio_name: str, rule: Rule, place: Place) -> tuple[str, ...]:
    """Those of the user's needs that the radio is asked for. It must have all that the rule cannot do without."""
    for name in (name for name in ("can_measure", "can_set") if isinstance(getattr(radio, name), str)):
        raise InputError(
            f'--radio: {name} of {radio_name} is one text. Write a tuple, as in ("{getattr(radio, name)}",).'
        )
    asked = place.needs or ()
    has = {*radio.can_measure, SERVICE_RATE}
    optional = set(rule.optional_needs) - set(rule.needs)
    spared = {*optional, *rule.uses_with(rule.parameters)} - set(rule.needs)
    if rule.payoff_models:  # without them it would go by a formula, and never read the radio
        spared -= optional
    if lacking := [name for name in asked if name not in has and name not in spared]:
        raise InputError(
            f"--radio: {place.rule} needs to know '{lacking[0]}', which {radio_name} does not measure. "
            f"It measures: {', '.join(['throughput', *radio.can_measure])}. Use another rule or radio."
        )
    for name in (place.controls or {}).keys() - set(radio.can_set):
        raise InputError(f"--radio: the scenario sets {name}, which {radio_name} cannot. Remove the key.")
    left_out = set() if optional <= has else optional
    return tuple(name for name in asked if name in has and name not in left_out)


def read(measured: object, radio: Radio, seat: RadioSeat, who: str) -> Reading:
    """From what `measure` returned."""
    values = dict(measured) if isinstance(measured, Mapping) else {"throughput": measured}
    known = ["throughput", "mbps", SERVICE_RATE, *radio.can_measure]
    for name in (name for name in values if name not in known):
        raise RunError(f"{who} measured {name!r:.60}, which is not in its can_measure. {suggestion(str(name), known)}")
    max_mbps = seat.settings.max_mbps
    in_mbps = max_mbps is not None
    if ("mbps" in values) != in_mbps:
        if in_mbps:
            cure = 'Return {"mbps": NUMBER}, or remove radio.max_mbps from the scenario.'
            raise RunError(f"{who} measured {measured!r:.60}, and the scenario counts in Mbit/s. {cure}")
        raise RunError(f"{who} measures in Mbit/s. Add radio.max_mbps to the scenario: what it gets on a free band.")
    throughput = _rate(values.get("mbps" if in_mbps else "throughput"), max_mbps, who)
    values[SERVICE_RATE] = rate = _rate(values.get(SERVICE_RATE, throughput), max_mbps, who)
    for name in (name for name in seat.needs if name not in values):
        raise RunError(f"{who} did not measure '{name}'. Return it from measure(), with None if it is unknown.")
    return Reading(throughput, rate, {name: _checked(name, values[name], seat, who) for name in seat.needs})


def _rate(value: object, max_mbps: float | None, who: str) -> float:
    if isinstance(value, Real) and 0 <= float(value) <= (FAR_OVER_THE_FULL_RATE * max_mbps if max_mbps else 1):
        return float(value)
    if max_mbps:
        raise RunError(f"{who} measured {value!r:.60}. Give the Mbit/s as a number, from 0 to about {max_mbps:g}.")
    cure = 'divide by the full rate, or return {"mbps": NUMBER} and set radio.max_mbps'
    raise RunError(f"{who} measured {value!r:.60}. Give a number from 0 to 1: {cure}.")


def _checked(name: str, value: Any, seat: RadioSeat, who: str) -> Any:
    if (known := MEASUREMENTS.get(name)) is None:
        return value
    value = value.tolist() if hasattr(value, "tolist") else value  # NumPy's arrays and numbers
    if known.listed_by is None:
        entries = [value]
        length = 1
    else:
        lengths = {"band": len(seat.settings.frequencies), "neighbour": len(seat.neighbours)}
        unknown = [None] * lengths.get(known.listed_by, 1)
        entries = list(value) if isinstance(value, Iterable) else unknown if value is None else []
        length = lengths.get(known.listed_by, len(entries))
    if len(entries) != length or not all(each is None or isinstance(each, Real) for each in entries):
        shape = f"a list with a number for each {known.listed_by}" if known.listed_by else "a number"
        raise RunError(f"{who} measured {name} = {value!r:.60}. Give {shape}, or None for what is unknown.")
    entries = [each if each is not None and math.isfinite(each) else known.worst for each in entries]
    if not all(known.low <= each <= known.high for each in entries):
        raise RunError(f"{who} measured {name} = {value!r:.60}. Give numbers from {known.low:g} to {known.high:g}.")
    return entries if known.listed_by else entries[0]
