"""The layout of a group's learners: what they observe, and what they choose."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping

from bandshare.environment.scales import between, scale_of
from bandshare.environment.task import Task
from bandshare.environment.unscaled import LEVELS, unscaled_features
from bandshare_agents.learning.layout import (
    BAND,
    HEARD,
    HEARD_MESSAGE,
    MESSAGE,
    NEIGHBOURS,
    SENSED,
    THROUGHPUT,
    ActionField,
    Feature,
    Layout,
)
from bandshare_agents.rule import Rule
from bandshare_channel.models.common_outcomes import POSITION, QUEUE_OUTCOMES, outcomes_under
from bandshare_channel.models.model import OutcomeField
from bandshare_channel.models.radio_model import RadioModel
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.scenario.policies import shape_of, throughput_unit
from bandshare_protocol.errors import InputError
from bandshare_protocol.validation import suggestion
from bandshare_protocol.world.settings import Announcing

OF_EVERY_WORLD = (BAND, THROUGHPUT, MESSAGE, NEIGHBOURS, SENSED, HEARD, "quality", "round", "user", "users")
USUAL_LIST_LENGTH = 8
MAX_INPUTS = 1_000_000


def outcomes_of(experiment: Experiment, group: int) -> Mapping[str, OutcomeField]:
    """Those that the group's users can be told."""
    return outcomes_under(experiment.model_class, bool(experiment.scenario.groups[group].traffic))


def senses_neighbours(experiment: Experiment, group: int, task: Task) -> bool:
    """Whether NEIGHBOURS goes by sensing. Without `observe`, a learner senses if the rule that it replaces does."""
    if task.observe is None:
        return SENSED in experiment.rules[group].needs
    return NEIGHBOURS in task.observe and bool(experiment.scenario.groups[group].sensing)


def announcing_of(experiment: Experiment, group: int, task: Task) -> Announcing | None:
    """Only a user who talks hears others. Without `observe`, a learner talks if the rule that it replaces does."""
    if task.observe is None:
        given = experiment.rules[group].announce
        listens = False
    else:
        given = experiment.scenario.groups[group].announce
        counts_what_it_hears = NEIGHBOURS in task.observe and not senses_neighbours(experiment, group, task)
        listens = HEARD in task.observe or counts_what_it_hears
    return given or (Rule.announcing if listens or task.messages else None)


def needs_to_observe(experiment: Experiment, group: int, task: Task) -> tuple[str, ...]:
    """What a rule would list in its `needs`. What no rule could be told is refused."""
    senses = (SENSED,) if senses_neighbours(experiment, group, task) else ()
    if task.observe is None:
        quality = ("quality",) if experiment.world.spectrum.known else ()
        return (*quality, *senses, *(LEVELS if issubclass(experiment.model_class, RadioModel) else ()))
    for fault in _faults(task.observe, experiment, group, task):
        raise InputError(f"{experiment.source}: observe: {fault}")
    told = {*outcomes_of(experiment, group), "quality", "users", SENSED}
    return (*(name for name in task.observe if name in told), *senses)


def _faults(names: tuple[str, ...], experiment: Experiment, group: int, task: Task) -> Iterator[str]:
    rule = experiment.rules[group]
    outcomes = outcomes_of(experiment, group)
    known = [*OF_EVERY_WORLD, *rule.controls, *outcomes]
    for name, count in Counter(names).items():
        if count > 1:
            yield f"'{name}' is named twice. Remove one."
        if name not in known and name in QUEUE_OUTCOMES:
            yield f"'{name}' needs a queue. Add traffic to groups.{group}."
        if name not in known and name == HEARD_MESSAGE:
            yield f"'{name}' comes with '{HEARD}'. Name that, and give messages."
        if name not in known:
            yield f"no rule can be told '{name}' here. {suggestion(name, known)}"
        if [*known, HEARD_MESSAGE].count(name) > 1:
            yield f"'{name}' has two meanings here. Rename the model's outcome or control."
        if name in POSITION and experiment.graph.positions is None and name not in experiment.model_class.outcomes():
            yield f"'{name}' needs users with positions. Set topology.kind = \"random\", or give a file of them."
    if "quality" in names and not experiment.world.spectrum.known:
        yield "'quality' is hidden. Remove it, or spectrum.known = false."
    if MESSAGE in names and not task.messages:
        yield "'message' needs a learner that chooses one. Give messages, as in messages=4."
    if task.messages and HEARD not in names:
        yield "no learner would hear the messages. Add 'heard'."


def layout_for(experiment: Experiment, group: int, task: Task) -> Layout:
    """The experiment has its learners already."""
    rule = experiment.rules[group]
    if task.observe is None:
        features = unscaled_features(experiment)
        features += _features_named(HEARD, experiment, group, task) if task.messages else ()
    else:
        features = [each for name in task.observe for each in _features_named(name, experiment, group, task)]
    if task.list_length and not any(feature.listed_by for feature in features):
        raise InputError("list_length: nothing that is observed lists neighbours or stations. Leave it out.")
    layout = Layout(
        bands=experiment.world.bands,
        features=tuple(features),
        history=task.history,
        action=_action(experiment, group, task),
        is_continuous=task.continuous,
        held={name: values[0] for name, values in rule.controls.items() if len(values) == 1},
        needs=tuple(dict.fromkeys(needs_to_observe(experiment, group, task))),
        announce=rule.announce,
        senses=senses_neighbours(experiment, group, task),
        unit=throughput_unit(experiment.world, experiment.model_class) if task.observe is None else None,
    )
    if layout.inputs > MAX_INPUTS:
        raise InputError(
            f"An observation would have {layout.inputs:,} numbers, of at most {MAX_INPUTS:,}. Observe less."
        )
    return layout


def _features_named(name: str, experiment: Experiment, group: int, task: Task) -> Iterator[Feature]:
    rule = experiment.rules[group]
    bands = experiment.world.bands
    messages = tuple(range(task.messages or 0))
    choices = {BAND: tuple(range(bands)), "user": tuple(range(experiment.users)), MESSAGE: messages, **rule.controls}
    if name in rule.ranges:
        yield Feature(name=name, **between(rule.ranges[name].low, rule.ranges[name].high))
    elif name in choices:
        yield Feature(name=name, choices=choices[name])
    elif name == HEARD:
        length = _list_length("neighbour", experiment, task)
        yield Feature(name=HEARD, length=length, listed_by="neighbour", choices=choices[BAND])
        if messages:
            yield Feature(name=HEARD_MESSAGE, length=length, listed_by="neighbour", choices=messages)
    elif outcome := outcomes_of(experiment, group).get(name):
        listed_by, fixed_length = shape_of(outcome, bands)
        length = fixed_length or _list_length(listed_by, experiment, task)
        yield Feature(name=name, length=length, listed_by=listed_by, **scale_of(name, experiment))
    else:
        length = bands if name in (NEIGHBOURS, SENSED, "quality") else 1
        yield Feature(name=name, length=length, **scale_of(name, experiment))


def _list_length(listed_by: str | None, experiment: Experiment, task: Task) -> int:
    """By default it is as long as any seed's list can be, up to a limit."""
    if listed_by == "neighbour":
        most = experiment.users - 1
    else:
        first = experiment.graph.first_stations
        most = max(int((first[1:] - first[:-1]).max()), experiment.scenario.topology.station_counts[1])
    return task.list_length or max(1, min(most, USUAL_LIST_LENGTH))


def _action(experiment: Experiment, group: int, task: Task) -> tuple[ActionField, ...]:
    rule = experiment.rules[group]
    band = ActionField(name=BAND, values=tuple(range(experiment.world.bands)))
    further = [
        ActionField(name=name, values=values, is_range=task.continuous and name in rule.ranges)
        for name, values in rule.controls.items()
    ]
    if task.messages:
        further.append(ActionField(name=MESSAGE, values=tuple(range(task.messages))))
    if task.continuous:
        return tuple(field for field in (band, *further) if len(field.values) > 1) or (band,)
    return (band, *further) if math.prod(len(field.values) for field in further) > 1 else (band,)
