"""Numbers and settings, as a page or a table words them."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

BROKERS = {"mosquitto": "Mosquitto", "embedded": "the embedded broker"}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def plain(value: Any) -> str:
    """A varied value, without the ".0" of a whole one."""
    return repr(value).removesuffix(".0") if type(value) is float else str(value)


def lowered(label: str) -> str:
    """For the middle of a sentence. A name and an abbreviation keep their capitals."""
    return label if label.startswith(("Jain", "Nash")) or label[1:2].isupper() else label[:1].lower() + label[1:]


def listed(names: Sequence[str], joined_by: str = "and") -> str:
    return f"{', '.join(names[:-1])} {joined_by} {names[-1]}" if len(names) > 1 else names[0]


def figure(value: float, digits: int = 4) -> str:
    """A number to so many significant digits. A large one is written out, with no exponent."""
    return f"{value:,.0f}" if abs(value) >= 10 ** (digits - 1) else f"{value:.{digits}g}"


def with_minus(number: str) -> str:
    """A true minus sign in place of the hyphen."""
    return number.replace("-", "−")


def slug(text: str) -> str:
    """For a figure's name, which is also a file's."""
    return re.sub(r"[^A-Za-z0-9]+", "-", text)


def share(value: float, decimals: int = 0) -> str:
    """As a percentage that is 0 or 100 only when the share is exactly that."""
    step = 0.01 / 10**decimals
    if 0 < value < step:
        return f"under {step:.{decimals}%}"
    return f"over {1 - step:.{decimals}%}" if 1 - step < value < 1 else f"{value:.{decimals}%}"


def versions(named: dict[str, str]) -> str:
    return ", ".join(f"{name} {version}" for name, version in named.items())


def with_unit(number: str, unit: str) -> str:
    return f"{number} {unit}".rstrip()


def toml_value(value: Any) -> str:
    """On one line, as --set takes it."""
    if isinstance(value, dict):
        pairs = (
            f"{key if key.isascii() and key.isidentifier() else toml_value(key)} = {toml_value(item)}"
            for key, item in value.items()
            if item is not None
        )
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml_value, value)) + "]"
    return json.dumps(value, ensure_ascii=False, default=str)


def assignments(values: Mapping[str, Any]) -> str:
    """As an inline table of TOML holds them."""
    return toml_value(dict(values))[1:-1]


def cells_of(values: list[Any]) -> list[Any]:
    """Values of one type, for one column: numbers, truth values, or else text."""
    kinds = set(map(type, values))
    if kinds in ({int}, {bool}):
        return values
    if kinds <= {int, float}:
        return [float(value) for value in values]
    return [value if isinstance(value, str) else toml_value(value) for value in values]


def described(labels: Mapping[str, Any]) -> str:
    return ", ".join(f"{key} = {value}" for key, value in labels.items())
