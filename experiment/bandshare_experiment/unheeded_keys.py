"""Input that a run would ignore, although heeding it would change the result."""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any

import numpy as np

from bandshare_agents.registry import BUILT_IN
from bandshare_channel.own_model_trials import try_own_model
from bandshare_channel.world.itinerary import check_repeatable
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.scenario.file import ScenarioFile
from bandshare_experiment.scenario.tables import DEMAND, Scenario
from bandshare_experiment.store.record import RECORD, Record
from bandshare_experiment.store.saved_scenario import SCENARIO
from bandshare_protocol.errors import InputError

MOST_ROUNDING = 0.01
"""A replayed share is rounded to whole slots, which may move it by this much."""
_SENSING_RULES = ("exponential", "best-response", "cheater")
_OF_PATH_LOSS = {
    "model",
    "exponent",
    "reference_db",
    "frequency",
    "heights",
    "wall_spacing",
    "shadowing_db",
    "antenna_gain_db",
}
_NEED_SENSING = ("accuse_at", "jam_at", "forgiveness")


def refuse_unheeded(experiments: Sequence[Experiment], learners: bool = False) -> None:
    """Refuses a key that none of a sweep's settings would heed. `learners` play in place of the scenario's rules."""
    for experiment in experiments:
        if experiment.model_code:
            try_own_model(experiment.network)
        if experiment.mobility_code:
            check_repeatable(experiment.network, experiment.mobility_code)
    _check_users_as_played(experiments[0])
    first, *others = (dict(_of_world(each)) | ({} if learners else dict(_of_rules(each))) for each in experiments)
    for key, cure in first.items():
        if all(key in other for other in others) and not _was_played(experiments[0], key):
            raise InputError(f"{experiments[0].source}: {key}: {cure}")


def unheeded_by_rules(experiment: Experiment) -> set[str]:
    """The keys of its groups that change nothing."""
    return {key for key, _ in _of_rules(experiment)}


def _of_world(experiment: Experiment) -> Iterator[tuple[str, str]]:
    scenario = experiment.scenario
    spectrum = scenario.spectrum
    game = experiment.network.game
    yield from game.ask(lambda: list(game.model.unheeded()))
    yield from _of_links(experiment)
    if spectrum.burst and spectrum.feedback == "expected":
        yield "spectrum.burst", 'expected feedback hides bursts. Remove it, or set spectrum.feedback = "measured".'
    if scenario.recording and (shares := experiment.replay) is not None:
        scans = scenario.recording.sweeps_per_round
        in_slots = shares * spectrum.slots
        if np.abs(in_slots - np.rint(in_slots)).max() > MOST_ROUNDING * spectrum.slots:
            cure = f"Use a multiple of {scans}."
            yield "spectrum.slots", f"a round's {scans} scans do not fit into {spectrum.slots}. {cure}"
    if scenario.primaries and not experiment.local and scenario.topology.kind != "random":
        yield "primaries", "none of them reaches a user. Check their places, and the unit of `reach`."
    if scenario.peer_links.physical and scenario.payoff.model not in ("sinr", "wifi"):
        yield "peer_links.physical", 'it needs payoff.model = "sinr" or "wifi". Use one, or peer_links.loss.'
    if scenario.peer_links.rate_mbps and scenario.peer_links.frame == "bare" and not scenario.round_seconds:
        yield "peer_links.rate_mbps", "it gives airtime only if a round has a length. Add round_ms, or remove it."
    if scenario.radio:
        replayed = experiment.replay is not None
        for key, given, cure in (
            ("spectrum.burst", spectrum.burst, "Remove it."),
            ("spectrum.feedback", spectrum.feedback == "expected", "Remove it."),
            ("spectrum.false_alarm", spectrum.false_alarm, "Remove it."),
            ("spectrum.missed_detection", spectrum.missed_detection, "Remove it."),
            ("peer_links.physical", scenario.peer_links.physical, "Remove it."),
            ("recording.use", replayed, 'Set it to "fit", to take only the availability from the recording.'),
        ):
            if given:
                yield key, f"radios measure real primaries, so none are emulated. {cure}"


def _of_links(experiment: Experiment) -> Iterator[tuple[str, str]]:
    topology = experiment.scenario.topology
    propagation = experiment.scenario.propagation
    read = experiment.file_graph
    has_distance = propagation and "shadowing_distance" in propagation.model_dump()
    if propagation and has_distance and not (propagation.shadowing_db and experiment.world.mobility):
        yield "propagation.shadowing_distance", "it needs shadowing_db and [mobility]. Add both, or remove the key."
    if propagation is None:
        cure = 'only a model with path loss uses it. Remove it, or set payoff.model = "sinr" or "wifi".'
        keys = ["link_distance", "spacing", "stations"]
        if topology.kind == "lattice":
            keys.append("radius")
        for key in keys:
            if getattr(topology, key) is not None:
                yield f"topology.{key}", cure
        yield from ((f"groups.{at}.{DEMAND}", cure) for at, rule in enumerate(experiment.rules) if rule.demand)
    elif experiment.graph.gains_db is not None:
        for key in propagation.model_dump(include=_OF_PATH_LOSS, exclude_defaults=True):
            yield f"propagation.{key}", "the table of gains stands in for path loss. Remove one of the two."
        if topology.link_distance is not None:
            yield "topology.link_distance", "the table of gains stands in for distances. Remove the key."
    elif (
        topology.link_distance is not None
        and read
        and read.receivers is not None
        and not np.isnan(read.receivers).any()
    ):
        yield "topology.link_distance", "the file gives every receiver's position. Remove the key."


def _of_rules(experiment: Experiment) -> Iterator[tuple[str, str]]:
    scenario = experiment.scenario
    rules = {each.rule for each in scenario.groups} | {each.rule for each in scenario.contenders}
    any_senses = any(rule in _SENSING_RULES or rule not in BUILT_IN for rule in rules)
    for index, (group, rule) in enumerate(zip(scenario.groups, experiment.rules, strict=True)):
        if group.sensing and not any_senses:
            yield (
                f"groups.{index}.sensing",
                f"{group.rule} does not use what it senses. Remove it, or use one of: {', '.join(_SENSING_RULES)}.",
            )
        if group.rule != "exponential" or group.sensing:
            continue
        for name in _NEED_SENSING:
            if getattr(rule.parameters, name) != type(rule.parameters).model_fields[name].default:
                yield f"groups.{index}.{name}", "only a user that senses can catch a cheater. Add sensing = true."


def _check_users_as_played(experiment: Experiment) -> None:
    """An earlier release may have misread a folder's file, as by making users of rows at 0°, 0°."""
    folder = experiment.folder
    now = experiment.scenario
    if not (now.topology.path and experiment.source.endswith(SCENARIO) and (folder / RECORD).exists()):
        return
    if _how_read(ScenarioFile.read(folder / SCENARIO).scenario()) != _how_read(now):
        return
    cure = "Its results are kept. Start a new run from your own scenario."
    if (played := Record.read(folder).users) != experiment.users:
        count = f"{played:,} users, and {now.topology.path} now gives {experiment.users:,}"
        raise InputError(f"{folder} was played with {count}. {cure}")
    if not now.propagation or (positions := experiment.graph.positions) is None:
        return
    from bandshare_experiment.store.recorder import LINKS  # slow to import

    with np.load(folder / LINKS) as links:
        if not np.allclose(links.get("positions", positions), positions, atol=0.01):
            raise InputError(f"{folder} was played with other positions than {now.topology.path} now gives. {cure}")


def _how_read(scenario: Scenario) -> tuple[Any, ...]:
    """All that decides which users a topology file gives."""
    return scenario.topology, scenario.spectrum.bands, [(group.at, group.wants_column) for group in scenario.groups]


def _was_played(experiment: Experiment, key: str) -> bool:
    """Whatever a folder of results holds may be resumed and repeated. A sweep's rows are repeated with --set."""
    folder = experiment.folder
    if not (folder / SCENARIO).exists() or not experiment.source.endswith(SCENARIO):
        return False
    if not (folder / RECORD).exists():
        return any((above / "summary.json").exists() for above in (folder, folder.parent.parent))
    saved = ScenarioFile.read(folder / SCENARIO).scenario()
    now = experiment.scenario
    return all(_value(saved, each) == _value(now, each) for each in (key, "payoff.model", "spectrum.feedback"))


def _value(scenario: Scenario, key: str) -> Any:
    def inside(table: Any, part: str) -> Any:
        return dict(enumerate(table)).get(int(part)) if part.isdecimal() else getattr(table, part, None)

    return reduce(inside, key.split("."), scenario)
