"""The worlds in which a channel model is tried, and the jobs that try it there in a fresh process."""

from pathlib import Path
from typing import Any, cast

from bandshare.rule_check.model_trials import ModelTrials, Results
from bandshare.rule_check.step_trials import StepTrials
from bandshare.rule_check.worlds import model_class, refuse_simulator, trial_controls, with_model
from bandshare_agents.registry import EXTERNAL
from bandshare_channel.network import Network
from bandshare_channel.world.timeline import Timeline
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.scenario.file import ScenarioFile
from bandshare_protocol.errors import CodeError

ROUNDS_OF_CHANGE = 10


def _trials_in(world: str, network: Network) -> ModelTrials:
    return StepTrials(world, network) if network.traits.keeps_state else ModelTrials(world, network)


def _worlds_of(scenario: ScenarioFile) -> list[ModelTrials]:
    """A world that changes is also tried as a later round has it, with that round's graph and gains."""
    experiment = Experiment.build(scenario)
    refuse_simulator(experiment.simulator_model)
    network = experiment.network
    worlds = [_trials_in(scenario.source, network)]
    if network.changes:
        timeline = Timeline(network, network.mobility_code)
        for _ in range(min(ROUNDS_OF_CHANGE, network.world.rounds)):
            now = timeline.advance()
        worlds.append(_trials_in(f"round {now.round} of {scenario.source}", cast(Network, now.layout.site)))
    return worlds


def _worlds(payoff: dict[str, Any], bands: int | None, scenario: ScenarioFile | None) -> list[ModelTrials]:
    if scenario:
        return _worlds_of(scenario)
    model = model_class(payoff)
    worlds = []
    for words, users, usual_bands, topology in (
        ("three users together", 3, 3, {}),
        ("five users on a sparse graph", 5, 2, {"topology": {"kind": "random", "side": 3, "radius": 1.2}}),
        ("one user", 1, 1, {}),
    ):
        group = {"rule": EXTERNAL, "count": users} | (trial_controls(model) if users < 5 else {})
        table = {"spectrum": {"availability": [0.5] * (bands or usual_bands)}, "groups": [group], **topology}
        file = ScenarioFile(with_model(table, payoff), payoff["model"], Path.cwd())
        worlds.append(_trials_in(f"the world of {words}", Experiment.build(file).network))
    return worlds


def results_backwards(*job: Any) -> Results:
    return {call: value for world in _worlds(*job)[::-1] for call, value in world.results(backwards=True).items()}


def try_model(*job: Any) -> tuple[Results, list[str], dict[str, list[str] | None]]:
    """What the model returned, the methods that changed their arguments, and the first fault of each further check."""
    worlds = _worlds(*job)
    results: Results = {}
    for world in worlds:
        try:
            results |= world.results(backwards=False)
        except CodeError as error:
            raise CodeError(f"{error}\nThis was in {world.world}. Its bands: {world.bands}.") from None
    changed = list(dict.fromkeys(fault for world in worlds for fault in world.changed))

    def first_fault(method: str) -> list[str]:
        try:
            return next(([fault] for world in worlds for fault in getattr(world, method)()), [])
        except CodeError as error:
            return [str(error)]

    checks = worlds[0].checks()
    return results, changed, {words: None if changed else first_fault(method) for words, method in checks.items()}
