"""What each user of a saved run could choose beside its band."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from bandshare_channel.controls import control_tables
from bandshare_channel.models.radio_model import RadioModel
from bandshare_channel.network import Network
from bandshare_experiment.scenario.tables import Scenario
from bandshare_experiment.store import parts
from bandshare_experiment.store.recorder import USERS


def with_saved_controls(network: Network, scenario: Scenario, folder: Path) -> Network:
    if not scenario.groups[0].controls:
        return network
    group_of = parts.values_of(parts.read_part(folder / USERS), "group")
    allowed = [_listed(group.controls or {}) for group in scenario.groups]
    declared = {} if network.own_model else RadioModel.controls  # a user's model is not loaded
    return replace(network, controls=control_tables(allowed, group_of, declared))


def _listed(controls: dict[str, Any]) -> dict[str, list[float]]:
    """A saved group lists the values of every control, but keeps `silent = true`, which means both."""
    return {name: [0.0, 1.0] if values is True else values for name, values in controls.items()}
