"""The varied keys that tell a sweep's settings apart, and the labels that are made from them."""

import math
import re
from collections.abc import Container
from typing import Any

from bandshare.display.words import plain
from bandshare.results.comparisons.handicaps import own_labels
from bandshare.results.sweeps.axis_words import key_in_words
from bandshare.results.sweeps.summary_file import (
    Summary,
)

CONTENDER = "contender"
_OF_A_RULE = re.compile(r"contender|(groups|contenders)\.\d+(\..+)?")
_OF_THE_USERS = re.compile(r"groups\.\d+\.(count|counted|traffic|join|leave|at|at_degree|demand_mbps)(\..+)?")


def varied_keys(summary: Summary) -> list[str]:
    return [key for key in summary["settings"][0]["labels"] if key != CONTENDER]


def world_keys(summary: Summary) -> list[str]:
    """The varied keys that describe the world, such as a speed or a load. The others set a rule or its choices."""
    keys = (key for key in varied_keys(summary) if len(values_of_key(summary, key)) > 1)
    return [key for key in keys if _OF_THE_USERS.fullmatch(key) or not _OF_A_RULE.fullmatch(key)]


def values_of_key(summary: Summary, key: str) -> list[Any]:
    """In the order in which they were given."""
    return list(dict.fromkeys(each["labels"][key] for each in summary["settings"]))


def numbers_of(summary: Summary, key: str) -> list[float]:
    return sorted(
        value for value in values_of_key(summary, key) if type(value) in (int, float) and math.isfinite(value)
    )


def key_label(settings: list[Summary], key: str) -> str:
    """In words, if the settings agree on them."""
    words = {each.get("words", {}).get("keys", {}).get(key) for each in settings}
    return (len(words) == 1 and words.pop()) or key_in_words(key)


def label_of(labels: dict[str, Any]) -> str:
    """Short enough for a legend: the contender, and the last part of each key unless two would then look alike."""
    short = {
        key: key.removeprefix("groups.0.") if key.startswith("groups.0.") else key.rpartition(".")[2] for key in labels
    }
    names = short if len(set(short.values())) == len(short) else {key: key for key in labels}
    varied = [f"{names[key]} = {plain(value)}" for key, value in labels.items() if key != CONTENDER]
    return ", ".join([*([labels[CONTENDER]] if CONTENDER in labels else []), *varied])


def label_cells(setting: Summary) -> list[str]:
    """The first cells of this setting's row in a table."""
    return [str(label) for label in own_labels(setting).values()]


def column_of(metric: str, labels: Container[str]) -> str:
    """A metric gives way to a varied key of the same name, as `rounds` may be."""
    return f"{metric}_played" if metric in labels else metric
