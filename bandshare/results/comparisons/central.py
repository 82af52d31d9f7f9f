"""How results mark the central baselines, whose signalling is not counted and must never read as free."""

import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from bandshare.display.words import listed
from bandshare_agents.central_rule import CENTRAL_RULES, shown_rule, with_mark

if TYPE_CHECKING:
    from bandshare_experiment.experiment import Experiment
    from bandshare_experiment.scenario.tables import Scenario

CENTRAL = "central_rules"
"""The key of a run's summary, and of a sweep's setting, that lists them. It is there only if there are some."""
CENTRAL_KEYS = "central_keys"
"""The key of a setting that lists those of its labels which stand for a central rule."""
SIGNALLING = (
    *("peer_publishes", "peer_deliveries", "peer_heard", "peer_air_bits", "peer_payload_bytes", "peer_wire_bytes"),
    *("sent_bps", "sent_bps_worst", "heard_bps", "heard_bps_worst", "airtime_share", "airtime_share_worst"),
    "publishes_until_settling",
)
NOT_COUNTED = "A central rule's signalling is not counted."
_CONTENDER = "contender"
_NAMED = re.compile(rf"\b({'|'.join(CENTRAL_RULES)})\b")

Entry = Mapping[str, Any]
"""A run's summary, or a sweep's setting."""


def central_rules(scenario: "Scenario") -> list[str]:
    return list(dict.fromkeys(group.rule for group in scenario.groups if group.rule in CENTRAL_RULES))


def rules_in_words(scenario: "Scenario") -> str:
    """All of a scenario's rules, each central one with its mark."""
    return " and ".join(dict.fromkeys(shown_rule(group.rule) for group in scenario.groups))


def uncounted_metrics(experiment: "Experiment") -> tuple[str, ...]:
    """These are null in place of 0. Where another group talks, they count its announcements."""
    roster = experiment.roster
    return SIGNALLING if roster.central and not roster.talks.any() else ()


def entry_of_a_setting(experiment: "Experiment", labels: Mapping[str, Any]) -> dict[str, Any]:
    """What summary.json says of a setting's central rules. A contender is the first group's rule."""
    if not (rules := central_rules(experiment.scenario)):
        return {}
    keys = [key for key, value in labels.items() if key.startswith("groups") and _NAMED.search(str(value))]
    if _CONTENDER in labels and experiment.rules[0].name in rules:
        keys.append(_CONTENDER)
    return {CENTRAL: rules, CENTRAL_KEYS: keys}


def with_central_run(summary: dict[str, Any], scenario: "Scenario") -> dict[str, Any]:
    """A run's summary, with its central rules named and their signalling null."""
    if not (rules := central_rules(scenario)):
        return summary
    uncounted = () if summary["messages"]["peer"]["publishes"] else SIGNALLING
    reasons = summary["null_reasons"] | dict.fromkeys(uncounted, NOT_COUNTED)
    return summary | dict.fromkeys(uncounted) | {CENTRAL: rules, "null_reasons": reasons}


def is_central(setting: Entry) -> bool:
    """Whether a comparison's setting is that of a central contender."""
    return _CONTENDER in setting.get(CENTRAL_KEYS, ())


def central_labels(setting: Entry) -> dict[str, Any]:
    """Its labels, with a mark on each that stands for a central rule."""
    labels = dict(setting["labels"])
    return labels | {key: with_mark(labels[key]) for key in setting.get(CENTRAL_KEYS, ())}


def central_title(summary: Entry) -> str:
    """The scenario's name. It bears the mark where no label can, as when all settings play one central rule."""
    unlabelled = [each for each in summary["settings"] if not each.get(CENTRAL_KEYS)]
    rules = [shown_rule(rule) for rule in _rules_in(unlabelled)]
    return f"{summary['scenario']} with {listed(rules)}" if rules else str(summary["scenario"])


def central_note(*entries: Entry) -> str:
    """Empty if no rule is central."""
    if not (rules := _rules_in(entries)):
        return ""
    subject = f"The rule {rules[0]} knows" if len(rules) == 1 else f"The rules {listed(rules)} know"
    return f"{subject} the whole network. {NOT_COUNTED}"


def _rules_in(entries: Iterable[Entry]) -> list[str]:
    return list(dict.fromkeys(rule for entry in entries for rule in entry.get(CENTRAL, ())))
