"""What the user of an environment asks for."""

from collections.abc import Callable
from typing import Any, Literal

from pydantic import ConfigDict, Field, field_validator

from bandshare_protocol.validation import Settings, problem

MAX_HISTORY = 1000
MAX_MESSAGES = 256
MAX_LIST_LENGTH = 1000


class Task(Settings):
    """The keywords of `parallel_env` and `vector_env`."""

    model_config = ConfigDict(strict=False)  # so that a list can fill a tuple, and NumPy's integers an int

    flat: bool = False
    observe: tuple[str, ...] | None = Field(None, min_length=1)
    history: int = Field(1, ge=1, le=MAX_HISTORY)
    list_length: int | None = Field(None, ge=1, le=MAX_LIST_LENGTH)
    reward: Literal["own", "team"] | Callable[..., Any] = "own"
    continuous: bool = False
    messages: int | None = Field(None, ge=2, le=MAX_MESSAGES)

    @field_validator("observe", mode="before")
    @classmethod
    def _keeps_an_order(cls, names: Any) -> Any:
        if isinstance(names, set | frozenset):
            raise problem("", "a set has another order in each process. Give a list.")
        return (names,) if isinstance(names, str) else names

    @field_validator("reward", mode="before")
    @classmethod
    def _is_a_reward(cls, reward: Any) -> Any:
        if not (callable(reward) or (isinstance(reward, str) and reward in ("own", "team"))):
            raise problem("", f'{reward!r:.60} is not a reward. Give "own", "team" or a function.')
        return reward
