"""The parameter `memory`: about how many past rounds a rule goes by. Without it, a rule forgets nothing.

A rule that learns by averaging discounts old rounds. One that works through phases starts again. One that listens
drops a neighbour that it has not heard for so long.
"""

from typing import Annotated, Any

from pydantic import Field

from bandshare_agents.rule import Rule
from bandshare_agents.tuning import NOT_TUNED
from bandshare_protocol.world.fields import MAX_ROUNDS
from bandshare_protocol.world.settings import Announcing

Memory = Annotated[
    int | None,
    NOT_TUNED,
    Field(
        ge=2,
        le=MAX_ROUNDS,
        title="Memory (rounds)",
        description="About how many past rounds it goes by. By default it forgets nothing.",
    ),
]
_STEADY = ("steady-spectrum", "steady-neighbours")


class Forgetful(Rule):
    """A rule that keeps up with a changing world if it is given a `memory`."""

    class Parameters(Rule.Parameters):
        memory: Memory = None

    parameters: Parameters

    @classmethod
    def assumes_with(cls, parameters: Any) -> tuple[str, ...]:
        if parameters.memory is None:
            return cls.assumes
        return tuple(name for name in cls.assumes if name not in _STEADY)


class ForgetsNeighbours(Forgetful):
    """Takes a neighbour that it no longer hears for gone, and so must itself be heard now and then."""

    @classmethod
    def announcing_with(cls, parameters: Any, policy: Announcing) -> Announcing:
        """Two heartbeats fit in a memory, so that one may be lost."""
        if parameters.memory is None or policy.on == "every-round" or policy.heartbeat is not None:
            return policy
        return policy.model_copy(update={"heartbeat": parameters.memory // 2})


def retention(memory: int | None) -> float:
    """The share of its weight that an observation keeps from one round to the next."""
    return 1.0 if memory is None else 1 - 1 / memory


def discount(sums: list[float], retained: float) -> None:
    for index in range(len(sums)):
        sums[index] *= retained


def epoch_end(round_: int, memory: int | None, rounds: int) -> int:
    """The first round after this one in which a rule starts again, or else the end of the run.

    Epochs go by the run's rounds, so a user who joined late falls into step with the others.
    """
    if memory is None:
        return rounds
    return min(rounds, (round_ // memory + 1) * memory)
