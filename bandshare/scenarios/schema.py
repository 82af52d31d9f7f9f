"""The JSON Schema of a scenario file, with the parameters of every installed rule."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, models_json_schema
from pydantic_core import core_schema

from bandshare_agents.registry import EXTERNAL, find_rule, rule_names
from bandshare_channel.models import BUILT_IN, find_model
from bandshare_channel.world.mobility_models import BUILT_IN as MOBILITY_MODELS
from bandshare_experiment.inputs.settings import TraceSettings
from bandshare_experiment.scenario.clocks import Clock
from bandshare_experiment.scenario.controls import ControlRange, built_in_controls
from bandshare_experiment.scenario.tables import Demand, Scenario


class _ForToml(GenerateJsonSchema):
    """TOML has no null: an optional key is just left out."""

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        return {key: value for key, value in super().default_schema(schema).items() if value is not None}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def scenario_schema() -> dict[str, Any]:
    parameters: dict[str, type[BaseModel]] = {name: find_rule(name, Path()).Parameters for name in rule_names()}
    models: list[type[BaseModel]] = [Scenario, *parameters.values()]
    references, schema = models_json_schema(
        [(model, "validation") for model in dict.fromkeys(models)], schema_generator=_ForToml
    )
    tables = schema["$defs"]
    tables["Payoff"]["properties"]["model"]["anyOf"] = [{"enum": [*BUILT_IN]}, {"pattern": r"\.py:\w+$"}]
    tables["Payoff"]["allOf"] = [_only_its_keys("model", name, tables["Payoff"], keys) for name, keys in _model_keys()]
    mobility = tables["MobilitySettings"]
    mobility["properties"]["model"]["anyOf"] = [{"enum": [*MOBILITY_MODELS]}, {"pattern": r"\.py:\w+$"}]
    ways = {name: _keys_of(model.Parameters) for name, model in MOBILITY_MODELS.items()}
    mobility["allOf"] = [_only_its_keys("model", name, mobility, keys) for name, keys in ways.items()]
    of_a_trace = _only_its_keys("model", "", mobility, _keys_of(TraceSettings))
    mobility["allOf"].append(of_a_trace | {"if": {"required": ["path"]}})
    policy = tables["Announcing"]
    tables["Announcing"] = {"anyOf": [{"enum": policy["properties"]["on"]["enum"]}, policy]}
    keys_of = {
        name: tables.get(references[model, "validation"]["$ref"].rpartition("/")[2])["properties"]
        for name, model in parameters.items()
    }
    a_range = ControlRange.model_json_schema(schema_generator=_ForToml)
    a_list = {"type": "array", "items": {"type": ["number", "boolean"]}}
    tables["ControlValues"] = {"anyOf": [{"type": ["number", "boolean"]}, a_list, a_range]}
    values = {"$ref": "#/$defs/ControlValues"}
    tables["Group"]["properties"]["controls"]["additionalProperties"] = values
    controls = dict.fromkeys(built_in_controls(), values)
    for further in (Demand, Clock):
        controls |= _keys_of(further)
    for table in (tables["Group"], tables["Contender"]):
        table["properties"]["rule"]["anyOf"] = [{"enum": [*parameters, EXTERNAL]}, {"pattern": r"\.py:\w+$"}]
        table["allOf"] = [_only_its_keys("rule", name, table, controls | keys) for name, keys in keys_of.items()]
    return {"$schema": GenerateJsonSchema.schema_dialect, **tables.pop("Scenario"), "$defs": tables}


def _model_keys() -> list[tuple[str, dict[str, Any]]]:
    return [(name, _keys_of(find_model(name).Parameters)) for name in BUILT_IN]


def _keys_of(table: type[BaseModel]) -> dict[str, Any]:
    return dict(table.model_json_schema(schema_generator=_ForToml)["properties"])


def _only_its_keys(key: str, name: str, table: dict[str, Any], parameters: dict[str, Any]) -> dict[str, Any]:
    """A table that names this rule or model has its own keys and those parameters, and no others."""
    required = [] if name == table["properties"][key].get("default") else [key]
    return {
        "if": {"properties": {key: {"const": name}}, "required": required},
        "then": {"properties": dict.fromkeys(table["properties"], True) | parameters, "additionalProperties": False},
    }
