"""What folders of earlier releases need, to be read today."""

from collections.abc import Callable, Iterable
from typing import Any

from bandshare_channel.block import Block
from bandshare_channel.network import Network
from bandshare_experiment.scenario.tables import Scenario
from bandshare_protocol.errors import INTERRUPTED
from bandshare_protocol.user_code import split_file_name
from bandshare_protocol.world.bands import overlapping_pair
from bandshare_protocol.world.mac import WITHOUT_DRAWS

PHYSICS = 2
"""Rises whenever a scenario's rounds or welfare may come out differently. A folder that has no number counts as 1."""

FORMER_RULES = 1
"""The `rule_defaults` of 0.2.0 and earlier. Learners then chose only bands, and `silent = true` meant always silent."""

_CHANGED = "It was played by bandshare 0.2.0 or earlier, and the physics of {} has changed since."
_REFERENCE_DB_OF_0_2_0 = 46.68
_ALWAYS_SAVED = {"rounds", "seed", "patience", "on_death", "spectrum", "payoff", "peer_links", "prices", "topology"}
_KINDS_OF_0_1_0 = {INTERRUPTED.reason: "interrupted", "The rule ": "code"}
_NEW_KEYS_OF_A_GROUP = ("traffic", "counted")
_FIXED_SCALE = {"scale": "fixed"}
_FORMER_DEFAULTS: dict[str, dict[str, Any]] = {
    "dla": _FIXED_SCALE | {"power": 1.0},
    "exp3": _FIXED_SCALE | {"rate": 1.0},
    **dict.fromkeys(("imitation", "kl_ucb", "q_learning", "thompson", "trial_and_error"), _FIXED_SCALE),
}
"""By the rule's module."""


def migrated_scenario(table: dict[str, Any], file_name: str) -> dict[str, Any]:
    """A released scenario is known by its name, by every default being filled in, and by lacking `rule_defaults`."""
    if file_name != "scenario.toml" or "rule_defaults" in table or not table.keys() >= _ALWAYS_SAVED:
        return table
    table = {"rule_defaults": FORMER_RULES} | table
    if isinstance(groups := table.get("groups"), list):
        table["groups"] = [_without_new_keys(group) if isinstance(group, dict) else group for group in groups]
    recording = table.get("recording")
    if isinstance(recording, dict) and recording.get("use") == "fit":  # 0.1.0 saved this key there, and ignored it
        table["recording"] = {key: value for key, value in recording.items() if key != "sweeps_per_round"}
    return table


def _without_new_keys(group: dict[str, Any]) -> dict[str, Any]:
    """In a released scenario they can only be parameters of a user's own rule."""
    return {f"its_{key}" if key in _NEW_KEYS_OF_A_GROUP else key: value for key, value in group.items()}


def settings_as_played(scenario: Scenario) -> dict[str, Any]:
    """For opening a folder. 0.2.0 took any table of shares for free shares, where today's reader may ask."""
    spectrum = scenario.spectrum
    is_unexplained = isinstance(spectrum.by_user, str) and not spectrum.by_user_shares
    return {"spectrum.by_user_shares": "free"} if is_unexplained else {}


def migrated_record(record: dict[str, Any]) -> dict[str, Any]:
    """0.1.0 wrote no `failure_kind`, which the first words of its reason tell."""
    reason = record.get("reason")
    if not isinstance(reason, str) or not reason or record.get("failure_kind"):
        return record
    kinds = (kind for words, kind in _KINDS_OF_0_1_0.items() if reason.startswith(words))
    return record | {"failure_kind": next(kinds, "other")}


def former_defaults(rule: type) -> dict[str, Any]:
    """Those of a built-in rule, or of a user's subclass of one, that have changed since 0.2.0."""
    for parent in rule.__mro__:
        package, _, module = parent.__module__.rpartition(".")
        if package == "bandshare_agents.rules" and module in _FORMER_DEFAULTS:
            return _FORMER_DEFAULTS[module]
    return {}


def without_idle_defaults(table: dict[str, Any]) -> dict[str, Any]:
    """0.2.0 saved its default `reference_db` in every scenario, also where nothing used it."""
    propagation = table.get("propagation")
    topology = table.get("topology")
    if not isinstance(propagation, dict) or propagation.get("reference_db") != _REFERENCE_DB_OF_0_2_0:
        return table
    has_gains = isinstance(topology, dict) and topology.keys() & {"gains", "losses"}
    if propagation.get("model", "log-distance") == "log-distance" and not has_gains:
        return table
    return table | {"propagation": {key: value for key, value in propagation.items() if key != "reference_db"}}


def changed_physics(scenario: Scenario, physics: int) -> str | None:
    """Why today's rounds or welfare may differ from those that this scenario had under that physics."""
    return changed_payoffs(scenario, physics) or _reason(scenario, physics, _changed_draws)


def changed_payoffs(scenario: Scenario, physics: int) -> str | None:
    """Why today's model cannot judge the rounds that were played under that physics."""
    return _reason(scenario, physics, _changed_payoffs)


def changed_collisions(network: Network, blocks: Iterable[Block], physics: int) -> str | None:
    """Why today's count of a run's collisions may differ from the one that was made under that physics."""
    if physics != 1:
        return None
    if network.own_model:
        return _CHANGED.format("collisions under a model of your own")
    if not network.schedule.ever_free.all():
        return _CHANGED.format("collisions on a band that is never free")
    if not network.world.propagation:
        return None
    for block in blocks:
        if block.columns["silent"].any() or block.second_band is not None:
            return _CHANGED.format("collisions of links that are silent or on two bands")
    return None


def changed_code(scenario: Scenario, physics: int) -> str | None:
    """Why a user's own rule or model may play otherwise today. Only playing it can tell."""
    names = [scenario.payoff.model, *(group.rule for group in scenario.groups)]
    if physics != 1 or not any(map(split_file_name, names)):
        return None
    return (
        "It was played by bandshare 0.2.0 or earlier, and your own code may now be treated otherwise: see the "
        "changelog on shared state, controls, collisions and outcomes over a period."
    )


def without_new_columns(block: Block, physics: int) -> Block:
    """For the rest of a released run, whose earlier rounds do not say who collided under a user's own model."""
    if physics == PHYSICS:
        return block
    return Block(block.first, **{name: values for name, values in block.columns.items() if name != "in_collision"})


def _reason(scenario: Scenario, physics: int, changes: Callable[[Scenario], dict[str, Any]]) -> str | None:
    if physics == PHYSICS or scenario.radio:
        return None
    if physics != 1:
        return "Another release of bandshare played it, with other physics."
    for words, applies in changes(scenario).items():
        if applies:
            return _CHANGED.format(words)
    return None


def _changed_payoffs(scenario: Scenario) -> dict[str, Any]:
    spectrum = scenario.spectrum
    model = scenario.payoff.model
    recording = scenario.recording
    is_radio = model in ("sinr", "wifi")
    spectra = [spectrum.availability or [], *(change.availability for change in scenario.changes)]
    has_primaries = bool(recording) or any(free < 1 for each in spectra for free in each)
    has_demand = is_radio and any("demand_mbps" in group.parameters for group in scenario.groups)
    fades = scenario.propagation and scenario.propagation.fading != "none"
    may_burst = spectrum.burst or (recording and recording.use == "fit")
    return {
        "local primaries": scenario.primaries or spectrum.by_user,
        "bursty primaries": may_burst and spectrum.feedback == "measured",
        "false alarms": spectrum.false_alarm and (model == "wifi" or has_demand),
        "primaries on bands that overlap": is_radio and has_primaries and overlapping_pair(spectrum.edges or []),
        "limited demand": has_demand and (has_primaries or fades),
        "announcements that take airtime": scenario.peer_links.physical,
        "the model wifi": model == "wifi",
    }


def _changed_draws(scenario: Scenario) -> dict[str, Any]:
    """Those that leave every expected payoff as it was."""
    is_drawn = scenario.payoff.model == "congestion" and scenario.spectrum.feedback == "measured"
    draws_winners = is_drawn and scenario.payoff.mac not in WITHOUT_DRAWS
    on_a_graph = scenario.topology.kind != "complete"
    return {
        "false alarms": is_drawn and scenario.spectrum.false_alarm,
        "contention on a graph": draws_winners and on_a_graph and scenario.spectrum.slots == 1,
    }
