"""What the compiled stations are told of an experiment."""

from dataclasses import replace

import numpy as np

from bandshare.compiler.driver.stations import Group
from bandshare.compiler.program import Outcomes
from bandshare_agents.registry import FIXED
from bandshare_agents.rule import PUBLIC_FACTS
from bandshare_channel.actions import Actions, Announcements
from bandshare_channel.arrays import Ints, Numbers
from bandshare_channel.medium.live_judge import Judging
from bandshare_channel.models.model import OutcomeField
from bandshare_experiment.experiment import Experiment

Given = tuple[tuple[Group, ...], tuple[str, ...], tuple[str, ...]]
"""The groups, and the names of all outcomes and of all controls."""


def given_to(experiment: Experiment, outcomes: Outcomes) -> Given:
    """A fixed group stands once for each band."""
    world = experiment.world
    groups = []
    forms = {form[0]: form for form in outcomes}
    for index, rule in enumerate(experiment.rules):
        assert rule.rule_class
        public = experiment.publics[index]
        if rule.name == FIXED:  # its rule reads no edges, and a copy for each band would be too much code
            public = replace(public, band_edges=None)
        bands = range(world.bands) if rule.name == FIXED else ()
        for parameters in [rule.parameters.model_validate({"band": band}) for band in bands] or [rule.parameters]:
            groups.append(
                Group(
                    rule.rule_class,
                    parameters,
                    public,
                    rule.announce,
                    None if rule.name == FIXED else rule.offered_controls or None,  # a fixed user's rule reads none
                    rule.offered_ends or None,
                    tuple(forms[name] for name in rule.needs if name in forms),
                    "sensed" if "sensed" in rule.needs else "known" if rule.knows_neighbours else "unknown",
                )
            )
    return tuple(groups), tuple(forms), tuple(experiment.network.controls)


def outcomes_of(experiment: Experiment) -> Outcomes:
    """Those that its rules need. A model does not declare the types of their numbers, so a round is played."""
    names = [name for rule in experiment.rules for name in rule.needs if name not in (*PUBLIC_FACTS, "sensed")]
    if not names:
        return ()
    medium = experiment.medium(Judging.NONE)
    actions = Actions(np.zeros(experiment.users, np.int64), None, experiment.network.usual_controls())
    told = medium.play(actions, Announcements.none(experiment.users)).told
    medium.game.close()
    return tuple((name, type_of(told[name]), _each(medium.game.outcomes[name])) for name in dict.fromkeys(names))


def _each(declared: OutcomeField) -> str:
    if declared.per_neighbour:
        return "link"
    if declared.per_station:
        return "station"
    return "band" if declared.per_band else "user"


def type_of(values: Numbers) -> type:
    return {"b": bool, "f": float}.get(values.dtype.kind, int)


def groups_of(run: Experiment) -> Ints:
    """Each user's position among the groups of `given_to`."""
    is_fixed = np.array([rule.name == FIXED for rule in run.rules])
    if not is_fixed.any():
        return run.group_of
    firsts = np.cumsum([0, *np.where(is_fixed, run.world.bands, 1)])
    return np.asarray(firsts[run.group_of] + np.where(is_fixed[run.group_of], run.fixed["band"], 0), np.int64)
