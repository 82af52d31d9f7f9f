"""The built-in scenarios, and finding a scenario by its name or path."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bandshare_protocol.errors import InputError

if TYPE_CHECKING:
    from bandshare_coordinator.scenario_file import ScenarioFile

ScenarioLike = str | PathLike[str] | Mapping[str, Any]
"""A built-in name, the path of a TOML file, or that file's tables as a dict."""


def built_in() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}


def open_scenario(scenario: ScenarioLike, settings: Mapping[str, Any] | None = None) -> "ScenarioFile":
    """Read a scenario, and set values in it by dotted keys."""
    from bandshare_coordinator.scenario_file import ScenarioFile
    from bandshare_protocol.validation import suggestion

    if isinstance(scenario, Mapping):
        file = ScenarioFile(dict(scenario), "scenario", Path.cwd())
    elif (path := Path(scenario)).is_file():
        file = ScenarioFile.read(path)
    elif str(scenario) in built_in():
        # Paths that are set in a built-in scenario start from where the user is.
        file = ScenarioFile(ScenarioFile.read(built_in()[str(scenario)]).table, str(scenario), Path.cwd())
    elif (path / "scenario.toml").is_file():
        file = ScenarioFile.read(path / "scenario.toml")
    else:
        raise InputError(f"There is no file or built-in scenario '{scenario}'. {suggestion(str(scenario), built_in())}")
    return file.with_settings(settings or {})
