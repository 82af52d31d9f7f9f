"""The small worlds in which a rule is tried, and playing them with all users in one process."""

from pathlib import Path
from typing import Any

from bandshare.rule_check.shared_state import SharedState
from bandshare.rule_check.traces import Trace, TracedStation, Trial
from bandshare_agents.registry import find_rule
from bandshare_agents.station import Station
from bandshare_coordinator.experiment import Experiment
from bandshare_coordinator.memory import MemoryEngine
from bandshare_coordinator.scenario_file import ScenarioFile
from bandshare_protocol.errors import RunError


class _TracedExperiment(Experiment):
    def station(self, user: int) -> Station:
        rule = self.rule_of(user)
        assert rule.rule_class is not None
        return TracedStation(self.place(user), self.public, rule.rule_class, rule.parameters)


def trial_worlds(group: dict[str, Any], bands: int | None = None) -> dict[str, dict[str, Any]]:
    """Scenarios by their descriptions. `group` has the rule and its parameters."""

    def rising(usual: int) -> list[float]:
        count = bands or usual
        return [(band + 1) / (count + 1) for band in range(count)]

    worlds = {
        "a complete graph under congestion": {
            "rounds": 200,
            "spectrum": {"availability": rising(3), "slots": 100},
            "payoff": {"mac": "contention"},
            "groups": [group | {"count": 6}],
        },
        "a sparse graph with isolated users, under anti-coordination": {
            "rounds": 50,
            "spectrum": {"availability": rising(5), "feedback": "expected"},
            "payoff": {"model": "anti-coordination"},
            "topology": {"kind": "random", "side": 5, "radius": 1.2},
            "groups": [group | {"count": 16}],
        },
        "a changing world with lost and late announcements, sensing, and other rules": {
            "rounds": 60,
            "spectrum": {"availability": rising(2)},
            "payoff": {"mac": "aloha"},
            "changes": [{"round": 30, "availability": rising(2)[::-1]}],
            "peer_links": {"loss": 0.3, "delay": 2},
            "groups": [
                group | {"count": 2, "sensing": True},
                group | {"count": 2, "join": 10},
                group | {"count": 1, "leave": 20},
                *({"count": 1, "rule": other} for other in ("lastra", "cheater", "proportional-imitation")),
            ],
        },
    }
    if bands is None:
        worlds["one user on one band"] = {
            "rounds": 20,
            "spectrum": {"availability": [0.5]},
            "groups": [group | {"count": 1}],
        }
    return worlds


def play_together(rule: str, parameters: dict[str, Any], bands: int | None) -> Trial:
    trial, folder = Trial(), Path.cwd()
    state = SharedState(find_rule(rule, folder))
    for world, table in trial_worlds(parameters | {"rule": rule}, bands).items():
        experiment = _TracedExperiment.build(ScenarioFile(table, rule, folder))
        state.watch_parameters([group.parameters for group in experiment.rules])
        try:
            engine = MemoryEngine(experiment)
            for _ in engine.blocks():
                pass
        except RunError as error:
            raise RunError(f"{error}\nThe world was {world}. Its bands: {experiment.world.bands}.") from None
        for station in engine.stations:
            if isinstance(station, TracedStation) and station.place.rule == rule:
                trial.traces.append(Trace(world, station.place, station.public, station.calls))
        trial.shared += [fault for fault in state.faults() if fault not in trial.shared]
    return trial
