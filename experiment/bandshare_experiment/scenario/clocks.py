"""When each user decides."""

from collections.abc import Collection, Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from bandshare_agents.registry import EXTERNAL, FIXED
from bandshare_channel.arrays import Ints
from bandshare_channel.draws import stream
from bandshare_experiment.scenario.tables import Group
from bandshare_protocol.errors import InputError
from bandshare_protocol.validation import Settings, problem, validate
from bandshare_protocol.world.fields import MAX_ROUNDS, Round, explained

Period = Annotated[int, Field(ge=1, le=MAX_ROUNDS)]


class Clock(Settings):
    """Further keys of a group, unless its rule has parameters of these names."""

    period: Annotated[
        Period | Annotated[list[Period], Field(min_length=2, max_length=2)],
        explained("Give a whole number of rounds from 1, or the least and the greatest, such as [8, 12]."),
    ] = Field(1, description="Rounds between a user's decisions, or [least, greatest], from which each user draws.")
    phase: Annotated[
        Round | Literal["random"], explained('Give a whole number of rounds under the period, or "random".')
    ] = Field(0, description='The rounds by which its decisions are shifted. With "random", each user draws its own.')

    @property
    def span(self) -> tuple[int, int]:
        """The least period and the greatest."""
        return (self.period[0], self.period[1]) if isinstance(self.period, list) else (self.period, self.period)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        least, greatest = self.span
        if least > greatest:
            raise problem("period", f"the shorter period comes first. Write [{greatest}, {least}].")
        if "period" not in self.model_fields_set and self.phase:
            raise problem("phase", "these users decide in every round. Add a period, such as 10, or remove the key.")
        if self.phase != "random" and self.phase >= least:
            period = f"the least period, {least}" if least < greatest else f"the period, {least}"
            raise problem("phase", f'{self.phase} is not under {period}. Use at most {least - 1}, or "random".')
        return self


def take_clock(
    given: dict[str, Any], taken: Collection[str], group: Group, rounds: int, source: str, key: str
) -> Clock | None:
    """Takes the clock out of a group's further keys. Those in `taken` are parameters of its rule, and stay.

    A foreign agent keeps its own time, so all of its keys are parameters.
    """
    if group.rule == EXTERNAL:
        return None
    keys = {name: given.pop(name) for name in Clock.model_fields if name in given and name not in taken}
    if not keys:
        return None
    if keys.get("phase") and "period" in taken:
        raise InputError(
            f"{source}: {key}.phase: 'period' is a parameter of {group.rule}, so these users have no clock. "
            "Rename that parameter, or remove the key."
        )
    clock = validate(Clock, keys, source, key)
    greatest = clock.span[1]
    on_air = group.leaves_in(rounds) - group.join
    if greatest == 1:
        return None
    if group.rule == FIXED:
        raise InputError(f"{source}: {key}.period: a fixed user never decides. Remove the key.")
    if greatest >= on_air:
        raise InputError(
            f"{source}: {key}.period: with {greatest:,} rounds between decisions, a user may never decide in its "
            f"{on_air:,} on the air. Use a shorter period, or more rounds."
        )
    return clock


def draw_clocks(clocks: Sequence[Clock], group_of: Ints, seed: int) -> tuple[Ints, Ints]:
    """Each user's period and phase, from its group's clock."""
    least, greatest = np.array([clock.span for clock in clocks])[group_of].T
    phases = np.array([-1 if clock.phase == "random" else clock.phase for clock in clocks])[group_of]
    draws = stream(seed, "clocks").random_sample((len(group_of), 2))
    periods = least + (draws[:, 0] * (greatest - least + 1)).astype(np.int64)
    return periods, np.where(phases < 0, (draws[:, 1] * periods).astype(np.int64), phases)
