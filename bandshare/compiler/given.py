"""Python objects that a program is given. Their form is compiled in, and their numbers come at run time.

So a sweep over a parameter's values needs one program.
"""

import dataclasses
import struct
from enum import Enum
from types import NoneType
from typing import Any

from pydantic import BaseModel


def is_plain(thing: Any) -> bool:
    """Whether it has no number or flag in it, and cannot change."""
    if type(thing) is tuple:
        return all(map(is_plain, thing))
    return isinstance(thing, str | NoneType | Enum | type)


def fields_of(thing: Any) -> dict[str, Any] | None:
    if isinstance(thing, BaseModel):
        # `Payoff.parameters` reads the keys that its class does not declare from this attribute.
        return dict(thing) | ({"__pydantic_extra__": thing.model_extra} if thing.model_extra else {})
    if dataclasses.is_dataclass(thing):
        names = [field.name for field in dataclasses.fields(thing)] + list(getattr(thing, "__dict__", ()))
        return {name: getattr(thing, name) for name in names if hasattr(thing, name)}
    return None


def split(thing: Any, numbers: bytearray) -> Any:
    """Returns its form, and adds its numbers in the order in which the program reads them."""
    if type(thing) in (float, bool) or (type(thing) is int and -(2**63) <= thing < 2**63):
        numbers += struct.pack("d" if type(thing) is float else "q", thing)
        return type(thing)
    if is_plain(thing):
        return "plain", thing
    if isinstance(thing, tuple | list | dict):
        parts = thing.items() if isinstance(thing, dict) else thing
        return type(thing), *(split(part, numbers) for part in parts)
    fields = fields_of(thing) or {}
    return type(thing), *((name, split(part, numbers)) for name, part in fields.items())
