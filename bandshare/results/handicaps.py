"""Contenders that were played outside their rules' assumptions, and how tables and figures mark them."""

from typing import Any

from bandshare.display.words import listed

OUTSIDE = "broken_assumptions"
"""The key of a setting in summary.json that lists them, in words."""
MARK = " (outside assumptions)"
_NAMES_A_CONTENDER = ("contender", "talker", "silent")


def outsiders(settings: list[dict[str, Any]]) -> list[str]:
    """The contenders that are outside their assumptions in any setting."""
    outside = (each["labels"].get("contender") for each in settings if each.get(OUTSIDE))
    return [name for name in dict.fromkeys(outside) if name is not None]


def outsiders_note(settings: list[dict[str, Any]]) -> str:
    if not (names := outsiders(settings)):
        return ""
    always = all(each.get(OUTSIDE) for each in settings if each["labels"]["contender"] in names)
    where, there = ("", "") if always else (" in some settings", " there")
    if len(names) == 1:
        return f"{names[0]} is outside its rule's assumptions{where}, so no win over it is claimed{there}."
    return f"{listed(names)} are outside their rules' assumptions{where}, so no win over them is claimed{there}."


def shown_name(summary: dict[str, Any], contender: str) -> str:
    return contender + MARK if contender in outsiders(summary["settings"]) else contender


def marked(summary: dict[str, Any]) -> dict[str, Any]:
    """The summary from which tables and figures are made. The mark is part of a name, so none can leave it out."""
    shown = {name: name + MARK for name in outsiders(summary["settings"])}
    if not shown:
        return summary

    def renamed(entry: dict[str, Any]) -> dict[str, Any]:
        return entry | {key: shown.get(entry[key], entry[key]) for key in _NAMES_A_CONTENDER if key in entry}

    return summary | {
        "contenders": [shown.get(name, name) for name in summary["contenders"]],
        "settings": [each | {"labels": renamed(each["labels"])} for each in summary["settings"]],
        "break_even": [*map(renamed, summary["break_even"])],
    }
