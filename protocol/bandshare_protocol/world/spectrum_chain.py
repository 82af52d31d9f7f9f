"""The settings of a Markov chain over all bands."""

import math
from collections.abc import Callable
from typing import Annotated, Self

from pydantic import Field, model_validator

from bandshare_protocol.validation import Settings, problem
from bandshare_protocol.world.fields import MAX_BANDS, Availability, Probability, is_unset

MAX_STATES = 1024
ROW_TOLERANCE = 1e-3
"""By so much a row of transitions may miss a sum of 1, as three times 0.3333 does. It is then scaled."""

_Row = Annotated[list[Probability], Field(min_length=1, max_length=MAX_STATES)]


class SpectrumChain(Settings):
    """It takes one step in each round, and its state gives the availability of every band."""

    states: Annotated[list[Availability], Field(min_length=1, max_length=MAX_STATES)] | None = Field(
        None, exclude_if=is_unset, description="For each state, the availability of each band."
    )
    one_free_of: int | None = Field(
        None,
        ge=2,
        le=min(MAX_BANDS, MAX_STATES),
        exclude_if=is_unset,
        description="In place of states: so many bands, of which only band k is free in state k.",
    )
    transitions: Annotated[list[_Row], Field(min_length=1, max_length=MAX_STATES)] | None = Field(
        None, exclude_if=is_unset, description="For each state, the chance of each state in the next round."
    )
    advance: float | None = Field(
        None,
        gt=0,
        le=1,
        exclude_if=is_unset,
        description="In place of transitions: the chance of moving on to the next state. The first follows the last.",
    )

    @property
    def size(self) -> int:
        """The number of states."""
        return self.one_free_of or len(self.states or ())

    @property
    def bands(self) -> int:
        return len(self.states[0]) if self.states else self.size

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        for key, short in ("states", "one_free_of"), ("transitions", "advance"):
            if getattr(self, key) is None and getattr(self, short) is None:
                raise problem(key, f"this key is required. Add it, or {short}.")
            if getattr(self, key) and getattr(self, short):
                raise problem(short, f"it stands for {key}, which is set too. Remove one of the two.")
        for index, state in enumerate(self.states or ()):
            if len(state) != self.bands:
                raise problem(f"states.{index}", f"{len(state)} values for {self.bands} bands. Give one for each band.")
        if self.states and not any(map(any, self.states)):
            raise problem("states", "no band is ever free. Give at least one a value above 0.")
        if self.transitions:
            _check_rows(self.transitions, self.size)
            _check_irreducible(self.transitions)
        return self


def _check_rows(rows: list[list[float]], states: int) -> None:
    if len(rows) != states:
        raise problem("transitions", f"{len(rows)} rows for {states} states. Give one row for each state.")
    for index, row in enumerate(rows):
        if len(row) != states:
            raise problem(f"transitions.{index}", f"{len(row)} values for {states} states. Give one for each state.")
        if abs((total := math.fsum(row)) - 1) > ROW_TOLERANCE:
            cure = "A row has the chances of going from that state to each state, so it must add up to 1."
            raise problem(f"transitions.{index}", f"this row adds up to {total:.6g}. {cure}")


def _check_irreducible(rows: list[list[float]]) -> None:
    """Otherwise some state would never be played, or the means that rules are told would not be those of their run."""
    cure = "Every state must lead to every other. Add a transition, or remove a state."
    for state in _out_of_reach(len(rows), lambda one, other: rows[one][other])[:1]:
        raise problem("transitions", f"state 0 never leads to state {state}. {cure}")
    for state in _out_of_reach(len(rows), lambda one, other: rows[other][one])[:1]:
        raise problem("transitions", f"state {state} never leads to state 0. {cure}")


def _out_of_reach(states: int, chance: Callable[[int, int], float]) -> list[int]:
    """The states to which no path leads from the first."""
    left = set(range(1, states))
    reached = [0]
    while reached:
        state = reached.pop()
        further = [other for other in left if chance(state, other)]
        left.difference_update(further)
        reached += further
    return sorted(left)
