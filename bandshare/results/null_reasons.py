"""The figures that have no meaning in a world, and the note that tells a reader why."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from bandshare.display.words import listed

NULL_REASONS = "null_reasons"
"""The key of a run's summary, and of a sweep's setting, that maps a null metric to a sentence."""
_TOPICS = {"nash": "equilibrium", "optimum": "optimum", "gap": "gap", "regret": "regret", "settled": "settling"}
"""A note names these, which stand for the metrics that follow from them."""

Entry = Mapping[str, Any]
"""A run's summary, or a sweep's setting."""


def reason_for(entry: Entry, metric: str) -> str:
    """Empty if none is recorded."""
    return str(entry.get(NULL_REASONS, {}).get(metric, ""))


def lacks_expected(entry: Entry) -> bool:
    """Whether welfare and fairness go by what users really got."""
    return bool(reason_for(entry, "nash"))


def is_never_still(entry: Entry) -> bool:
    """Whether a run's fairness goes by the users' means, and not by its last round."""
    return bool(reason_for(entry, "settled"))


def regret_note(entry: Entry) -> str:
    """Why system regret is unknown, unless `null_note` says so."""
    return "" if reason_for(entry, "optimum") else entry.get("no_system_regret") or ""


def null_note(*entries: Entry) -> str:
    """Each cause once. Empty if the worlds rule nothing out."""
    causes = defaultdict[str, list[Entry]](list)
    for entry in entries:
        if reason := reason_for(entry, "optimum") or reason_for(entry, "settled"):
            causes[reason].append(entry)
    sentences = []
    for reason, affected in causes.items():
        names = [topic for name, topic in _TOPICS.items() if reason_for(affected[0], name)]
        topics = f"{listed(names)} {'is' if len(names) == 1 else 'are'}"
        if len(affected) < len(entries):
            sentences.append(f"In {len(affected):,} of the {len(entries):,} settings, {topics} not judged.")
        else:
            sentences.append(f"{topics.capitalize()} not judged.")
        sentences.append(reason)
        if lacks_expected(affected[0]) and affected[0].get("welfare", 0) is not None:
            sentences.append("Its welfare and fairness go by what users really got.")
    return " ".join(sentences)
