"""A sweep's summary.json, which holds the plan from the start, and the commands that follow from it."""

import json
import shlex
from pathlib import Path
from typing import Any

from bandshare.display.words import toml_value
from bandshare.metrics.definitions import BUILT_IN
from bandshare_protocol.errors import InputError

FORMAT = 1
DEFINITIONS = 2
"""Rises whenever a figure changes its meaning. 0.1.0 wrote none."""
SUMMARY = "summary.json"
COMMANDS = {"sweep": "sweep", "comparison": "compare"}
"""The command that plays each kind of folder."""
TUNED = "tuned"
"""The key of a setting that has the values which tuning chose."""
CONFIRM = "confirm"
"""The key of a summary that says whether its best setting is to be confirmed."""
CONFIRMATION = "confirmation"
"""The folder, within a sweep's, of its best settings' runs on fresh seeds."""
Summary = dict[str, Any]


def read_summary(folder: Path) -> Summary:
    try:
        summary = json.loads((folder / SUMMARY).read_text(encoding="utf-8"))
    except (OSError, ValueError):
        summary = None
    if not isinstance(summary, dict) or summary.get("kind") not in COMMANDS:
        raise InputError(f"{folder} has no {SUMMARY} of a sweep or a comparison. Give the folder that one wrote.")
    if summary.get("format") != FORMAT:
        raise InputError(f"{folder} is in format {summary.get('format')}, not {FORMAT}. Use the version that wrote it.")
    return summary


def added_metrics_of(summary: Summary) -> list[str]:
    built_in = {metric.name for metric in BUILT_IN}
    return [name for name in summary.get("metrics", ()) if name not in built_in]


def how_to_go_on(folder: Path, summary: Summary) -> str:
    """With an unfinished sweep. Its folder does not hold the code of added metrics, so --resume would lack them."""
    command = COMMANDS[summary["kind"]]
    if added := added_metrics_of(summary):
        return (
            f"in Python, add the same metrics ({', '.join(added)}), "
            f"and repeat the call of bandshare.{command} with out={str(folder)!r}"
        )
    return shlex.join(["bandshare", command, "--resume", str(folder)])


def rerun_command(folder: Path, setting: Summary, seed: int) -> str:
    words = ["bandshare", "run", str(folder / setting["scenario"]), "--seed", str(seed)]
    for key, value in setting["set"].items():
        words += ["--set", f"{key}={toml_value(value)}"]
    return shlex.join(words)
