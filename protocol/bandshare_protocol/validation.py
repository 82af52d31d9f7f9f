"""The base of every table of settings, and plain words for what is wrong with one."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from bandshare_protocol.errors import InputError

MOST_PROBLEMS_SHOWN = 8


def suggestion(word: str, known: Iterable[str]) -> str:
    """The cure for a name that is not known: the near match, or else every choice."""
    choices = list(known)
    if near := difflib.get_close_matches(word.lower(), choices, n=1):
        return f"Did you mean '{near[0]}'?"
    return f"Use one of: {', '.join(choices)}." if choices else "Remove it."


def problem(key: str, message: str) -> PydanticCustomError:
    """For a validator to raise, when the fault lies with one key of its table."""
    return PydanticCustomError("setting", "{message}", {"key": key, "message": message})


class Settings(BaseModel):
    """An immutable table that refuses unknown keys and values of the wrong type."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, strict=True, allow_inf_nan=False, use_attribute_docstrings=False, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, table: Any) -> Any:
        if isinstance(table, dict) and cls.model_config["extra"] == "forbid":
            for key in table:
                if key not in cls.model_fields:
                    raise problem(str(key), f"unknown key. {suggestion(str(key), cls.model_fields)}")
        return table


SettingsT = TypeVar("SettingsT", bound=BaseModel)


def validate(model: type[SettingsT], table: Mapping[str, Any], source: str, prefix: str = "") -> SettingsT:
    """Check a table. An error names `source`, which is usually a file, and each key at fault."""
    try:
        return model.model_validate(dict(table))
    except ValidationError as error:
        lines = [f"{source}: {_explain(detail, prefix)}" for detail in error.errors()[:MOST_PROBLEMS_SHOWN]]
        raise InputError("\n".join(lines)) from None


def _explain(detail: ErrorDetails, prefix: str) -> str:
    context = detail.get("ctx", {})
    value = detail["input"]
    key = ".".join(str(part) for part in (prefix, *detail["loc"], context.get("key", "")) if part != "")
    match detail["type"]:
        case "setting":
            return f"{key}: {detail['msg']}"
        case "missing":
            return f"{key}: this key is required. Add it."
        case "value_error":
            return f"{key}: {context['error']}"
        case "model_type" | "dict_type":
            return f"{key}: {value!r:.60} is not a table. Write it as {{ key = value }}, or under [{key}]."
        case "list_type" if isinstance(value, dict):
            return f"{key}: this is a list of tables. Write [[{key}]], with double brackets."
        case "list_type":
            return f"{key}: {value!r:.60} is not a list. Put the values in brackets, with commas between them."
    return f"{key}: {value!r:.60} is not allowed. {detail['msg'].replace('Input should', 'It must')}."
