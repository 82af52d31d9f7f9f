"""Reads a scenario from TOML, with overrides."""

import copy
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bandshare_experiment.scenario.tables import Scenario
from bandshare_experiment.store.migrations import migrated_scenario, without_idle_defaults
from bandshare_protocol.errors import InputError
from bandshare_protocol.validation import validate

MAX_SCENARIO_BYTES = 16 << 20


@dataclass(frozen=True)
class ScenarioFile:
    """A scenario's TOML tables, not yet checked, and the folder that its paths start from."""

    table: dict[str, Any]
    source: str
    """How errors name it."""
    folder: Path

    @classmethod
    def read(cls, path: Path, source: str | None = None) -> "ScenarioFile":
        source = source or str(path)
        try:
            if path.stat().st_size > MAX_SCENARIO_BYTES:
                raise InputError(f"{source} is over {MAX_SCENARIO_BYTES >> 20} MB. Give the scenario's TOML file.")
            table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
            return cls(migrated_scenario(table, path.name), source, path.resolve().parent)
        except OSError as error:
            raise InputError(f"{source} cannot be read: {error.strerror}. Give a scenario's TOML file.") from None
        except UnicodeDecodeError:
            raise InputError(f"{source} is not UTF-8 text. Save it as UTF-8.") from None
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise InputError(f"{source} is not valid TOML: {error}. Correct that line.") from None

    def with_settings(self, settings: Mapping[str, Any]) -> "ScenarioFile":
        """A copy with values set by dotted keys, such as groups.0.epsilon."""
        table = copy.deepcopy(self.table)
        for key, value in settings.items():
            _assign(table, key, copy.deepcopy(value))
        return ScenarioFile(table, self.source, self.folder)

    def scenario(self) -> Scenario:
        """Checked, but for its rules. This runs none of the user's code."""
        return validate(Scenario, without_idle_defaults(self.table), self.source)


def parse_setting(text: str) -> tuple[str, Any]:
    """KEY=VALUE, where the value is TOML. A bare word is text, since shells eat quotes."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not (key and equals):
        raise InputError(f"'{text}' is not KEY=VALUE. Write it like groups.0.epsilon=0.01.")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        if value.startswith(tuple("[{\"'")):
            raise InputError(
                f"{key}: {value} is not a TOML value. Close its brackets, quote any text in it, and use commas."
            ) from None
        return key, value


def _assign(table: Any, key: str, value: Any) -> None:
    parts = key.split(".")
    for depth, part in enumerate(parts):
        where = ".".join(parts[:depth])
        last = depth == len(parts) - 1
        index: int | str = part
        if isinstance(table, list):
            if not part.isdecimal() or int(part) > len(table):
                raise InputError(
                    f"{key}: {where} is a list of {len(table)}, counted from 0. Write {where}.0 or the like."
                )
            index = int(part)
            if index == len(table):
                table.append({})
        elif not isinstance(table, dict):
            raise InputError(f"{key}: {where} is {table!r}, not a table. Set {where} as a whole.")
        elif not last:
            table.setdefault(part, [] if parts[depth + 1].isdecimal() else {})
        if last:
            table[index] = value
        table = table[index]
