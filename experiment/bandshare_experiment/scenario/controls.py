"""The values that a group may give the model's controls: one number, a list, or a range."""

from collections.abc import Collection, Mapping
from fractions import Fraction
from typing import Any, Self

from pydantic import Field, model_validator

from bandshare_channel.controls import Control
from bandshare_channel.models import BUILT_IN, find_model
from bandshare_protocol.errors import InputError
from bandshare_protocol.validation import Settings, problem, suggestion, validate

MAX_CONTROL_VALUES = 64
USUAL_LEVELS = 5


class ControlRange(Settings):
    """Any number from low to high."""

    low: float = Field(description="The least value.")
    high: float = Field(description="The greatest value.")
    levels: int = Field(
        USUAL_LEVELS,
        ge=2,
        le=MAX_CONTROL_VALUES,
        description="How many evenly spaced values stand for it where a list is needed.",
    )

    @model_validator(mode="after")
    def _rises(self) -> Self:
        if self.low > self.high:
            raise problem("low", f"{self.low:g} is above high = {self.high:g}. Swap the two.")
        return self

    @property
    def values(self) -> tuple[float, ...]:
        """The levels. They are worked out in decimals, so that a third of the way from 0 to 0.3 is 0.1."""
        low, high = Fraction(repr(self.low)), Fraction(repr(self.high))
        step = (high - low) / (self.levels - 1)
        return tuple(dict.fromkeys(float(low + index * step) for index in range(self.levels)))


def built_in_controls() -> dict[str, list[str]]:
    """For each control of a built-in model, the names of the models that have it."""
    models: dict[str, list[str]] = {}
    for model in BUILT_IN:
        for name in find_model(model).controls:
            models.setdefault(name, []).append(model)
    return models


def controls_in_use(declared: Mapping[str, Control], named: Collection[str]) -> dict[str, Control]:
    """The model's controls, less the optional ones that are not named."""
    return {name: control for name, control in declared.items() if name in named or not control.optional}


def refuse_unknown_controls(declared: Mapping[str, Control], given: Mapping[str, Any], where: str) -> None:
    for name in given.keys() - declared:
        if models := built_in_controls().get(name):
            cure = "Set payoff.model = " + " or ".join(f'"{model}"' for model in models)
            raise InputError(f"{where}.controls.{name}: the model has no such control. {cure}, or remove the key.")
        raise InputError(f"{where}.controls.{name}: the model has no such control. {suggestion(name, declared)}")


def allowed_controls(
    controls: Mapping[str, Control], given: Mapping[str, Any], source: str, key: str
) -> tuple[dict[str, tuple[float, ...]], dict[str, ControlRange]]:
    """The values of each control in the scenario's order, and the ranges among them. `key` is the group's."""
    allowed = {}
    ranges = {}
    for name, control in controls.items():
        offers_all = control.choices and not control.optional  # one group's request leaves the others' choices alone
        stated = given.get(name, list(control.choices) if offers_all else control.default)
        if isinstance(stated, dict):
            checked = _checked_range(control, stated, source, f"{key}.{name}")
            allowed[name] = checked.values
            ranges[name] = checked
        else:
            allowed[name] = _checked_list(control, stated, f"{source}: {key}.{name}")
    return allowed, ranges


def _checked_range(control: Control, table: dict[str, Any], source: str, key: str) -> ControlRange:
    if control.choices:
        raise InputError(f"{source}: {key}: it cannot be a range. Give {_choices(control)}, or leave it out.")
    checked = validate(ControlRange, table, source, key)
    for end, value in ("low", checked.low), ("high", checked.high):
        if not control.low <= value <= control.high:
            raise InputError(
                f"{source}: {key}.{end}: {value:g} is not allowed. "
                f"Give a number from {control.low:g} to {control.high:g}."
            )
    return checked


def _checked_list(control: Control, stated: Any, where: str) -> tuple[float, ...]:
    values = stated if isinstance(stated, list) else [stated]
    fits = all(isinstance(value, int | float) and control.low <= value <= control.high for value in values)
    if control.choices and not (fits and values and set(values) <= set(control.choices)):
        raise InputError(f"{where}: {stated!r:.60} is not allowed. Give {_choices(control)}, or leave it out.")
    if not (fits and 0 < len(values) <= MAX_CONTROL_VALUES):
        raise InputError(
            f"{where}: {stated!r:.60} is not allowed. Give a number from {control.low:g} to {control.high:g}, "
            f"or a list of up to {MAX_CONTROL_VALUES} from which the rule chooses, or {{ low = A, high = B }}."
        )
    return tuple(dict.fromkeys(map(float, values)))


def _choices(control: Control) -> str:
    return " or ".join(f"{choice:g}" for choice in control.choices)
