"""Whether a sweep's runs were compiled or interpreted, in words."""

from collections import Counter
from typing import Any

PLAYED = "played"
"""The key of a summary that says so for each setting. A resumed sweep counts only the runs since it resumed."""
MOST_REASONS = 5


class NotCompiledWarning(UserWarning):
    """A sweep wanted machine code, and fell back to the interpreter. Its results are the same."""


def ways_of(summary: dict[str, Any]) -> list[str]:
    ways = summary.get(PLAYED, [])
    interpreted = Counter[str]()
    for way in ways:
        interpreted[way["reason"]] += way["interpreted"]
    lines = [f"{runs:,} runs were interpreted: {reason}." for reason, runs in (+interpreted).most_common(MOST_REASONS)]
    if compiled := sum(way["compiled"] for way in ways):
        rounds = min(way["checked_rounds"] for way in ways if way["compiled"])
        checked = f"In each setting, {rounds:,} rounds of one run were checked against the interpreter."
        lines.insert(0, f"{compiled:,} runs were compiled. {checked}")
    return lines
