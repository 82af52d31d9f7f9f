"""Rules that were played outside their assumptions, and how tables and figures mark those and the central ones."""

from collections import defaultdict
from typing import Any

from bandshare.display.words import described, listed
from bandshare.results.comparisons.central import CENTRAL, CENTRAL_KEYS, central_labels, central_title

OUTSIDE = "broken_assumptions"
"""The key of a setting in summary.json that lists them, in words. Only a contest between rules has it."""
OUTSIDE_KEYS = "outside_keys"
"""The key of a sweep's setting that lists the varied keys which name those rules."""
MARK = " (outside assumptions)"
MARK_OF_SOME = " (outside assumptions in some settings)"
MOST_PLACES_NAMED = 3
_CONTENDER = "contender"
_OWN_LABELS = "own_labels"

Entry = dict[str, Any]
Name = tuple[str, str]
"""A key of the labels, and the value of it that stands for a rule."""


def outsiders_note(settings: list[Entry]) -> str:
    outsiders = _outsiders(settings)
    if not outsiders:
        return ""
    names = list(dict.fromkeys(value for _, value in outsiders))
    where = _where(settings, outsiders)
    there = " there" if where else ""
    if len(names) == 1:
        return f"{names[0]} is outside its rule's assumptions{where}, so no win over it is claimed{there}."
    return f"{listed(names)} are outside their rules' assumptions{where}, so no win over them is claimed{there}."


def shown_name(summary: Entry, contender: str) -> str:
    return _marked_names(summary["settings"]).get((_CONTENDER, contender), contender)


def marked(summary: Entry) -> Entry:
    """The summary from which tables and figures are made. The mark is part of a name, so none can leave it out.

    A rule has one name in all settings, which suits a line through them. For a single setting, see `own_labels`.
    """
    shown = _marked_names(summary["settings"])
    if not (shown or any(CENTRAL in each for each in summary["settings"])):
        return summary
    summary = summary | {"scenario": central_title(summary)}

    def contender(name: str) -> str:
        return shown.get((_CONTENDER, name), name)

    settings = []
    for each in summary["settings"]:
        labels = {key: shown.get((key, value), value) for key, value in each["labels"].items()}
        own = central_labels(each) | {key: value + MARK for key, value in _names_outside(each)}
        settings.append(each | {"labels": labels, _OWN_LABELS: own})
    if "contenders" not in summary:
        return summary | {"settings": settings}
    pairs = [each | {side: contender(each[side]) for side in ("talker", "silent")} for each in summary["break_even"]]
    return summary | {"settings": settings, "contenders": [*map(contender, summary["contenders"])], "break_even": pairs}


def own_labels(setting: Entry) -> Entry:
    """For a row or a curve of this setting alone: with a mark only if its rule is outside its assumptions here."""
    return dict(setting.get(_OWN_LABELS) or setting["labels"])


def _names_outside(setting: Entry) -> list[Name]:
    keys = setting.get(OUTSIDE_KEYS, [_CONTENDER]) if setting.get(OUTSIDE) else []
    return [(key, setting["labels"][key]) for key in keys]


def _outsiders(settings: list[Entry]) -> dict[Name, list[Entry]]:
    """Each rule's settings in which it is outside its assumptions."""
    outsiders = defaultdict(list)
    for each in settings:
        for name in _names_outside(each):
            outsiders[name].append(each)
    return outsiders


def _is_always(settings: list[Entry], name: Name, outside: list[Entry]) -> bool:
    key, value = name
    return len(outside) == sum(each["labels"][key] == value for each in settings)


def _marked_names(settings: list[Entry]) -> dict[Name, str]:
    central = {
        (key, each["labels"][key]): label
        for each in settings
        for key, label in central_labels(each).items()
        if key in each.get(CENTRAL_KEYS, ())
    }
    return central | {
        name: central.get(name, name[1]) + (MARK if _is_always(settings, name, outside) else MARK_OF_SOME)
        for name, outside in _outsiders(settings).items()
    }


def _where(settings: list[Entry], outsiders: dict[Name, list[Entry]]) -> str:
    """Empty if it is everywhere. The settings are named if they are few, and the same for all these rules."""
    if all(_is_always(settings, name, outside) for name, outside in outsiders.items()):
        return ""
    places = [
        [described({key: value for key, value in each["labels"].items() if key != own_key}) for each in outside]
        for (own_key, _), outside in outsiders.items()
    ]
    if len(places[0]) > MOST_PLACES_NAMED or any(each != places[0] for each in places):
        return " in some settings"
    return f" with {' and with '.join(places[0])}"
