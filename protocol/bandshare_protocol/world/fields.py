"""The limits and the kinds of value that several tables of a scenario share."""

from typing import Annotated, Any

from pydantic import Field, ValidatorFunctionWrapHandler, WrapValidator

MAX_BANDS = 1024
MAX_ROUNDS = 1_000_000_000
MAX_USERS = 1_000_000

Probability = Annotated[float, Field(ge=0, le=1)]
Availability = Annotated[list[Probability], Field(min_length=1, max_length=MAX_BANDS)]
Round = Annotated[int, Field(ge=0, le=MAX_ROUNDS)]
Edges = Annotated[list[Annotated[float, Field(ge=0, le=1e15)]], Field(min_length=2, max_length=2)]
LOWEST_FREQUENCY = 1e5
"""A lower one was meant in megahertz."""


def explained(cure: str) -> WrapValidator:
    """For a key that takes several kinds of value, which would otherwise get an error for each kind."""

    def check(value: Any, usual: ValidatorFunctionWrapHandler) -> Any:
        try:
            return usual(value)
        except ValueError:
            raise ValueError(f"{value!r:.60} is not allowed. {cure}") from None

    return WrapValidator(check)


def is_unset(value: object) -> bool:
    """A key that a world does not use is left out of its saved scenario, and of the channel model's orders."""
    return not value
