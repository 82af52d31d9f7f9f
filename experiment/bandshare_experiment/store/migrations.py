"""What folders of earlier releases need, to be read today."""

from typing import Any

from bandshare_experiment.scenario.tables import Scenario
from bandshare_protocol.bands import overlapping_pair

PHYSICS = 2
"""Rises whenever a scenario's rounds or welfare may come out differently. A folder that has no number counts as 1."""

_REFERENCE_DB_OF_0_2_0 = 46.68


def without_idle_defaults(table: dict[str, Any]) -> dict[str, Any]:
    """0.2.0 saved its default `reference_db` in every scenario, also where nothing used it."""
    propagation, topology = table.get("propagation"), table.get("topology")
    if not isinstance(propagation, dict) or propagation.get("reference_db") != _REFERENCE_DB_OF_0_2_0:
        return table
    has_gains = isinstance(topology, dict) and topology.keys() & {"gains", "losses"}
    if propagation.get("model", "log-distance") == "log-distance" and not has_gains:
        return table
    return table | {"propagation": {key: value for key, value in propagation.items() if key != "reference_db"}}


def changed_physics(scenario: Scenario, physics: int = 1) -> str | None:
    """Why today's rounds or welfare may differ from those that this scenario had under that physics."""
    if physics == PHYSICS or scenario.radio:
        return None
    if physics != 1:
        return "Another release of bandshare played it, with other physics."
    changed = _changed_since_0_2_0(scenario)
    return changed and f"It was played by bandshare 0.2.0 or earlier, and the physics of {changed} has changed since."


def _changed_since_0_2_0(scenario: Scenario) -> str | None:
    spectrum, payoff, recording = scenario.spectrum, scenario.payoff, scenario.recording
    is_radio = payoff.model in ("sinr", "wifi")
    draws_winners = payoff.mac not in ("equal", "collision") and spectrum.feedback == "measured"
    spectra = [spectrum.availability or [], *(change.availability for change in scenario.changes)]
    has_primaries = bool(recording) or any(free < 1 for each in spectra for free in each)
    has_demand = any("demand_mbps" in group.parameters for group in scenario.groups)
    fades = bool(scenario.propagation and scenario.propagation.fading != "none")
    changes = {
        "local primaries": scenario.primaries or spectrum.by_user,
        "bursty primaries": spectrum.burst or (recording and recording.use == "fit"),
        "false alarms": spectrum.false_alarm and (payoff.model in ("congestion", "wifi") or (is_radio and has_demand)),
        "contention on a graph": draws_winners and scenario.topology.kind != "complete",
        "primaries on bands that overlap": is_radio and has_primaries and overlapping_pair(spectrum.edges or []),
        "limited demand": is_radio and has_demand and (has_primaries or fades),
        "announcements that take airtime": scenario.peer_links.physical,
    }
    return next((words for words, applies in changes.items() if applies), None)
