"""What each user of a saved run could choose beside its band."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from bandshare_channel.controls import control_tables
from bandshare_channel.network import Network, model_controls
from bandshare_experiment.scenario.controls import ControlRange
from bandshare_experiment.scenario.tables import Scenario
from bandshare_experiment.store import parts
from bandshare_experiment.store.recorder import USERS
from bandshare_experiment.store.saved_scenario import SCENARIO
from bandshare_protocol.validation import validate


def with_saved_controls(network: Network, scenario: Scenario, folder: Path) -> Network:
    if not scenario.groups[0].controls:
        return network
    group_of = parts.values_of(parts.read_part(folder / USERS), "group")
    saved = [group.controls or {} for group in scenario.groups]
    allowed = [{name: _listed(values) for name, values in each.items()} for each in saved]
    ranges = [[name for name, values in each.items() if isinstance(values, dict)] for each in saved]
    declared = {} if network.own_model else model_controls(scenario.payoff)  # a user's model is not loaded
    return replace(network, controls=control_tables(allowed, ranges, group_of, declared))


def _listed(values: Any) -> Sequence[float]:
    """A saved group lists the values of every control, but keeps a range, and `silent = true`, which means both."""
    if isinstance(values, dict):
        return validate(ControlRange, values, SCENARIO, "controls").values
    return [0.0, 1.0] if values is True else values
