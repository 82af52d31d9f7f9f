"""`bandshare scenarios`, `schema`, `rules`, `check-rule` and `check-model`: what there is to play with."""

import json
import shutil
import textwrap
from pathlib import Path
from typing import Annotated, Any

import typer

from bandshare.cli.options import rules_print_to_stderr, settings_from
from bandshare.scenarios import built_in
from bandshare_protocol.errors import InputError


def scenarios_command(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Print this scenario.")] = None,
) -> None:
    """List the built-in scenarios, or print one as a commented file to start from."""
    scenarios = {name: path.read_text(encoding="utf-8") for name, path in built_in().items()}
    if name is None:
        for known, text in scenarios.items():
            print(f"{known:<11}{text.splitlines()[0].removeprefix('# ')}")
        print("\nRun one with `bandshare run NAME`, or start your own with `bandshare scenarios NAME > mine.toml`.")
    elif name in scenarios:
        print(scenarios[name], end="")
    else:
        from bandshare_protocol.validation import suggestion

        raise InputError(f"There is no built-in scenario '{name}'. {suggestion(name, scenarios)}")


def schema_command() -> None:
    """Print the JSON Schema of scenario files, with which editors complete and check them."""
    from bandshare.scenarios.schema import scenario_schema

    print(json.dumps(scenario_schema(), indent=2))


def check_rule_command(
    rule: Annotated[str, typer.Argument(metavar="RULE", help="As in a scenario: my_rule.py:MyRule, or a name.")],
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Set a parameter of the rule, such as epsilon=0.01."),
    ] = None,
    bands: Annotated[int | None, typer.Option(metavar="N", help="Try only this number of bands.")] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="Try it under this channel model.")] = None,
) -> None:
    """Check that a rule makes valid choices, is repeatable, and shares no state between users."""
    from bandshare.rule_check import check_rule

    with rules_print_to_stderr():
        findings = check_rule(rule, _parameters(rule, assignments), bands=bands, model=model)
    print(*findings, sep="\n")


def check_model_command(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="As in a scenario: my_model.py:MyModel.")],
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Set a parameter of the model, such as leak=0.4."),
    ] = None,
    bands: Annotated[int | None, typer.Option(metavar="N", help="Try only this number of bands.")] = None,
    scenario: Annotated[str | None, typer.Option(metavar="FILE", help="Try it in this scenario's world.")] = None,
) -> None:
    """Check that a channel model is repeatable, and that its methods agree with each other."""
    from bandshare.rule_check import check_model

    with rules_print_to_stderr():
        findings = check_model(model, _parameters(model, assignments), bands=bands, scenario=scenario)
    print(*findings, sep="\n")


def _parameters(name: str, assignments: list[str] | None) -> dict[str, Any]:
    from bandshare_experiment.scenario.file import ScenarioFile

    return ScenarioFile({}, name, Path.cwd()).with_settings(settings_from(assignments)).table


def rules_command(
    name: Annotated[
        str | None, typer.Argument(metavar="[RULE]", help="Show only this rule, such as my_rule.py:MyRule.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the list as JSON.")] = False,
) -> None:
    """List the built-in and installed rules, with their parameters."""
    from bandshare_agents.registry import rule_names

    with rules_print_to_stderr():
        rules = [_describe(name)] if name else [_description_or_error(each) for each in rule_names()]
    if as_json:
        print(json.dumps(rules, indent=2))
    else:
        _show(rules)


def _describe(name: str) -> dict[str, Any]:
    from pydantic_core import to_jsonable_python

    from bandshare_agents.central_rule import CENTRAL_RULES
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
        "central": name in CENTRAL_RULES,
        "talks": rule.talks,
        "needs": [rule.needs] if isinstance(rule.needs, str) else list(rule.needs),
        "announce": {key: value for key, value in rule.announcing if value} if rule.talks else None,
        "parameters": parameters,
    }


def _description_or_error(name: str) -> dict[str, Any]:
    """One broken package must not hide the other rules."""
    try:
        return _describe(name)
    except InputError as error:
        return {"name": name, "error": str(error)}


def _show(rules: list[dict[str, Any]]) -> None:
    from bandshare.results.comparisons.knowledge import WHOLE_NETWORK, knowledge_in_words, senses
    from bandshare_agents.registry import POLICY

    for rule in rules:
        typer.secho(rule["name"], bold=True, nl=False)
        if "error" in rule:
            print(f"\n{_wrapped(rule['error'], 2)}\n")
            continue
        traits = []
        if rule["central"]:
            traits.append("central: its signalling is not counted")
        if rule["talks"]:
            traits.append(f"talks: announce = {as_toml(rule['announce'])}")
        if senses(rule["needs"]):
            traits.append("senses other users")
        goes_by_its_file = rule["name"] == POLICY
        print("" if goes_by_its_file else f"  ({'; '.join(traits) or 'silent'})")
        print(_wrapped(rule["description"], 2))
        if not goes_by_its_file:
            told = [WHOLE_NETWORK] if rule["central"] else rule["needs"]
            print(_wrapped(f"Is told: {knowledge_in_words(told)}.", 2))
        for key, parameter in rule["parameters"].items():
            unset = "(required)" if parameter["required"] else "(optional)"
            default = unset if parameter["default"] is None else f"= {as_toml(parameter['default'])}"
            typer.secho(f"    {key} {default}", fg="cyan")
            if parameter["description"]:
                print(_wrapped(parameter["description"], 8))
        print()


def _wrapped(text: str, indent: int) -> str:
    width = max(40, shutil.get_terminal_size().columns)
    return textwrap.indent(textwrap.fill(text, width - indent), " " * indent)


def as_toml(value: Any) -> str:
    """The value as TOML on one line, which tomli-w does not offer for tables."""
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {as_toml(item)}" for key, item in value.items() if item is not None) + " }"
    return json.dumps(value, ensure_ascii=False)
