"""The parameters that name files: those of type Path, also inside lists and tables."""

from collections.abc import Callable, Mapping
from itertools import repeat
from pathlib import PurePath
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel

Relocate = Callable[[str, str, bool], str]
"""Takes a dotted key, its path, and whether the user gave it. Returns the path that the code is to get."""


def relocated(
    model: type[BaseModel], given: Mapping[str, Any], relocate: Relocate, prefix: str = "", by_user: bool = True
) -> dict[str, Any]:
    """The given parameters with every path relocated. A default that is relocated joins them."""
    table = dict(given)
    for name, field in model.model_fields.items():
        if name in given:
            table[name] = _relocated(field.annotation, given[name], relocate, prefix + name, by_user)
        elif not field.is_required():
            default = field.get_default(call_default_factory=True, validated_data=table)
            if (moved := _relocated(field.annotation, default, relocate, prefix + name, False)) != default:
                table[name] = moved
    return table


def _relocated(kind: Any, value: Any, relocate: Relocate, key: str, by_user: bool) -> Any:
    """A value that does not fit its type is left for validation to refuse."""
    origin = get_origin(kind)
    arguments = get_args(kind)
    if not _has_a_path(kind):
        return value
    if origin is Annotated:
        return _relocated(arguments[0], value, relocate, key, by_user)
    if origin in (Union, UnionType):
        if any(get_origin(each) is Literal and value in get_args(each) for each in arguments):
            return value
        moved = (_relocated(each, value, relocate, key, by_user) for each in arguments)
        return next((each for each in moved if each != value), value)
    if origin is None and issubclass(kind, PurePath):
        return relocate(key, str(value), by_user) if isinstance(value, str | PurePath) else value
    if origin is None:
        table = value.model_dump(exclude_none=True) if isinstance(value, BaseModel) else value
        return relocated(kind, table, relocate, f"{key}.", by_user) if isinstance(table, dict) else value
    if isinstance(value, dict):
        return {name: _relocated(arguments[-1], value[name], relocate, f"{key}.{name}", by_user) for name in value}
    if isinstance(value, list | tuple):
        kinds = arguments if len(arguments) == len(value) and ... not in arguments else repeat(arguments[0])
        items = enumerate(zip(kinds, value, strict=False))
        return [_relocated(each, item, relocate, f"{key}.{index}", by_user) for index, (each, item) in items]
    return value


def _has_a_path(kind: Any, enclosing: tuple[type, ...] = ()) -> bool:
    if get_origin(kind) is not None:
        return any(_has_a_path(each, enclosing) for each in get_args(kind))
    if not isinstance(kind, type) or kind in enclosing:
        return False
    if issubclass(kind, BaseModel):
        return any(_has_a_path(field.annotation, (*enclosing, kind)) for field in kind.model_fields.values())
    return issubclass(kind, PurePath)
