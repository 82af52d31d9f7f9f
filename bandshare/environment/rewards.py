"""What learners are rewarded with. A reward is for training alone, so it may use what no rule is told."""

import inspect
from collections.abc import Mapping

import numpy as np

from bandshare.environment.layouts import outcomes_of
from bandshare.environment.task import Task
from bandshare_agents.learning.layout import BAND, MESSAGE, THROUGHPUT
from bandshare_channel.arrays import Floats, Numbers
from bandshare_experiment.experiment import Experiment
from bandshare_protocol.errors import InputError
from bandshare_protocol.validation import suggestion

OWN = "net_throughput"
AIR_BITS = "air_bits"
ON_AIR = "on_air"
OF_EVERY_WORLD = (OWN, THROUGHPUT, BAND, AIR_BITS, ON_AIR)


def arguments_of(task: Task) -> list[str]:
    """What the reward is worked out from. A function names those by its parameters, unless they have a default."""
    if not callable(task.reward):
        return [OWN]
    try:
        parameters = inspect.signature(task.reward).parameters.values()
    except ValueError:
        raise InputError("reward: its parameters have no names. Write it like lambda throughput: ...") from None
    return [each.name for each in parameters if each.default is each.empty]


def needs_of_reward(experiment: Experiment, group: int, task: Task) -> list[str]:
    """The model's outcomes among its arguments."""
    outcomes = [
        name for name, each in outcomes_of(experiment, group).items() if not (each.per_neighbour or each.per_station)
    ]
    known = [*OF_EVERY_WORLD, *experiment.rules[group].controls, *([MESSAGE] if task.messages else []), *outcomes]
    for name in arguments_of(task):
        if name not in known:
            raise InputError(
                f"{experiment.source}: reward: a parameter's name says what the function is given, and there is no "
                f"'{name}' here. {suggestion(name, known)}"
            )
    return [name for name in arguments_of(task) if name in outcomes]


def rewards_of(task: Task, arguments: Mapping[str, Numbers], acted: Numbers) -> Floats:
    """All arrays begin with [copy, learner]."""
    if not callable(task.reward):
        own = arguments[OWN]
        return np.asarray(own if task.reward == "own" else own.sum(axis=1, keepdims=True) * acted, np.float64)
    rewards = np.zeros(acted.shape)
    for copy in np.flatnonzero(acted.any(axis=1)).tolist():  # one by one, so that a sum cannot mix the copies
        answer = task.reward(**{name: values[copy].copy() for name, values in arguments.items()})
        given = np.asarray(answer)
        fits = given.dtype.kind in "biuf" and given.shape in ((), (1,), acted.shape[1:])
        if fits:
            rewards[copy] = np.where(acted[copy], given, 0)
        if not (fits and np.isfinite(rewards[copy]).all()):
            raise InputError(
                f"reward: the function returned {answer!r:.80}. "
                f"Return one finite number for all, or one for each of the {acted.shape[1]} learners."
            )
    return rewards
