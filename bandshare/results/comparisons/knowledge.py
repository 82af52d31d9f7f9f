"""What a rule is told, may choose and assumes, as a comparison and the list of rules word it."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from bandshare_agents.assumptions import ASSUMPTIONS
from bandshare_agents.central_rule import CENTRAL_RULES
from bandshare_agents.registry import BUILT_IN, FIXED
from bandshare_protocol.wire.controls import POWER, SILENT, WIDTH

if TYPE_CHECKING:
    from bandshare_experiment.experiment import Experiment

ANNOUNCEMENTS = "announcements"
WHOLE_NETWORK = "whole_network"
_WORDS = {
    WHOLE_NETWORK: "the whole network (central)",
    "quality": "qualities",
    "users": "user count",
    "user": "own user number",
    "round": "round number",
    "collided": "collisions",
    "free": "band free",
    "sensed": "neighbours' bands",
    "load": "load on every band",
    "signal_dbm": "own signal",
    "station_dbm": "own stations' signals",
    "sinr_db": "own SINR",
    "gain_db": "own gain on every band",
    "busy": "busy time of every band",
    "noise_dbm": "noise floor of every band",
    "interference_dbm": "interference on every band",
    "neighbour_dbm": "neighbours' signals",
    "neighbour_rx_dbm": "neighbours' signals at its receiver",
}
_CONTROLS_OF = {"wmmse": (POWER, SILENT), "interference-prices": (POWER, SILENT), "anneal": (WIDTH,)}
"""Those that a built-in rule sets, if it neither plays arms nor plans for all of them."""
_COUNTERS = ("user", "round")
"""Any rule may read these, so no `needs` list them. A policy knows them only if it observes them."""
_NO_SENSING = (
    *("quality", "users", "collided", "free", "signal_dbm", "station_dbm", "sinr_db", ANNOUNCEMENTS),
    *_COUNTERS,
    *("position_x", "position_y", "backlog", "deadline", "sent_mbps", "service_rate"),
)
"""Public facts, what a user knows of itself or learns by transmitting, and what is paid for in messages."""


def knowledge_of(experiment: "Experiment") -> list[str]:
    """The first group's `needs` as they were met, and ANNOUNCEMENTS if it talks. A central rule knows all."""
    from bandshare_experiment.scenario.policies import network_of  # the list of rules needs no NumPy

    rule = experiment.rules[0]
    if rule.name in CENTRAL_RULES:
        return [WHOLE_NETWORK]
    told = [name for name in rule.needs if name != "quality" or experiment.world.spectrum.known]
    if network := network_of(rule):
        told += [feature.name for feature in network.layout.features if feature.name in _COUNTERS]
    if rule.announce is not None:
        told.append(ANNOUNCEMENTS)
    return told


def senses(knew: Iterable[str]) -> bool:
    """Whether it learns about other users for nothing. A model's own outcome is taken to tell of them."""
    return any(name not in _NO_SENSING for name in knew)


def knowledge_in_words(knew: Sequence[str]) -> str:
    return ", ".join(_WORDS.get(name, name.replace("_", " ")) for name in knew) or "own throughput only"


def broken_assumptions(experiment: "Experiment", group: int = 0) -> list[str]:
    """What a group's rule assumes, and this experiment does not meet. Each can follow "It assumes:"."""
    from bandshare.theory.assumptions import HOLDS  # the list of rules needs no NumPy

    return [ASSUMPTIONS[name] for name in experiment.rules[group].assumes if not HOLDS[name](experiment)]


def choices_of(experiment: "Experiment") -> list[str]:
    """What the first group's rule can really choose, such as ["band", "power_dbm", "silence"].

    A user's own rule that does not play arms may return any Action or none, so its controls come with "perhaps".
    """
    from bandshare_experiment.scenario.policies import network_of  # the list of rules needs no NumPy

    rule = experiment.rules[0]
    if rule.name == FIXED:
        return []
    band = ["band"] if experiment.world.bands > 1 else []
    varied = [name for name, values in rule.offered_controls.items() if len(values) > 1]
    if rule.name in _CONTROLS_OF:
        varied = [name for name in varied if name in _CONTROLS_OF[rule.name]]
    if network := network_of(rule):
        chosen = {field.name for field in network.layout.chosen_controls}
        varied = [name for name in varied if name in chosen]
    controls = ["silence" if name == SILENT else name for name in varied]
    if network or rule.name in (*CENTRAL_RULES, *_CONTROLS_OF) or (rule.rule_class and rule.rule_class.plays_arms):
        return band + controls
    if rule.name in BUILT_IN:
        return [*band, "silence"] if rule.rule_class and rule.rule_class.needs_silence else band
    return band + [f"perhaps {name}" for name in controls]


def choices_in_words(choices: Sequence[str]) -> str:
    from bandshare.results.control_words import control_in_words  # the list of rules needs no NumPy

    return ", ".join(" ".join(map(control_in_words, choice.split())) for choice in choices) or "nothing"
