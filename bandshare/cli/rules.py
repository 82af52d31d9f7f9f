"""`bandshare rules`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from bandshare_protocol.errors import InputError


def command(
    name: Annotated[
        str | None, typer.Argument(metavar="[RULE]", help="Show only this one. It may be my_rule.py:MyRule.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the list as JSON.")] = False,
) -> None:
    """List the built-in and installed rules, with their parameters."""
    import json

    from bandshare_agents.registry import rule_names

    rules = [_describe(name)] if name else [_describe_or_excuse(each) for each in rule_names()]
    if as_json:
        print(json.dumps(rules, indent=2))
    else:
        _show(rules)


def _describe(name: str) -> dict[str, Any]:
    from pydantic_core import to_jsonable_python

    from bandshare_agents.registry import find_rule

    rule = find_rule(name, Path.cwd())
    parameters = {}
    for key, field in rule.Parameters.model_fields.items():
        default = None if field.is_required() else field.get_default(call_default_factory=True, validated_data={})
        parameters[key] = {
            "required": field.is_required(),
            "default": to_jsonable_python(default, fallback=repr),
            "description": field.description or "",
        }
    return {
        "name": name,
        "description": (rule.__doc__ or "").strip().partition("\n")[0],
        "talks": rule.talks,
        "announce": rule.announcing.model_dump(exclude_none=True) if rule.talks else None,
        "parameters": parameters,
    }


def _describe_or_excuse(name: str) -> dict[str, Any]:
    """One broken package must not hide the other rules."""
    try:
        return _describe(name)
    except InputError as error:
        return {"name": name, "error": str(error)}


def _show(rules: list[dict[str, Any]]) -> None:
    from rich.console import Console
    from rich.padding import Padding
    from rich.table import Table
    from rich.text import Text

    console = Console(markup=False, emoji=False, highlight=False)
    for rule in rules:
        if "error" in rule:
            console.print(Text.assemble((rule["name"], "bold red"), "\n  ", rule["error"], "\n"))
            continue
        manner = f"talks: announce = {_as_toml(rule['announce'])}" if rule["talks"] else "silent"
        console.print(Text.assemble((rule["name"], "bold"), "  ", (manner, "dim")))
        console.print(Padding(Text(rule["description"]), (0, 0, 0, 2), expand=False))
        table = Table.grid(padding=(0, 2))
        table.add_column(style="cyan", overflow="fold")
        table.add_column(overflow="fold")
        for key, parameter in rule["parameters"].items():
            unset = "(required)" if parameter["required"] else "(optional)"
            default = unset if parameter["default"] is None else f"= {_as_toml(parameter['default'])}"
            table.add_row(Text(f"{key} {default}"), Text(parameter["description"]))
        console.print(Padding(table, (0, 0, 1, 4), expand=False))


def _as_toml(value: Any) -> str:
    """On one line, which tomli-w does not offer for tables."""
    import json

    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_as_toml(item)}" for key, item in value.items() if item is not None) + " }"
    return json.dumps(value, ensure_ascii=False)
