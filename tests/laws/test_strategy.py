"""The laws hold for every key, since the strategy draws each one or says here why it need not."""

from hypothesis import given

from bandshare_channel.models import BUILT_IN, find_model
from bandshare_channel.world import mobility_models
from bandshare_experiment.inputs.settings import TraceSettings
from bandshare_experiment.scenario.clocks import Clock
from bandshare_experiment.scenario.tables import Demand, Scenario
from tests.laws.case import FIXED_COLUMNS
from tests.laws.law import law
from tests.laws.strategy import cases

POSITIONS = ("x", "y", "latitude", "longitude", "rx_x", "rx_y", "rx_latitude", "rx_longitude")
OTHER_UNITS = ("power_mw", "power_w", "frequency_mhz", "width_mhz", "carrier_sense_dbm")
COLUMNS = ("name", "network", "station_name", *POSITIONS, "source", "target", "weight", *FIXED_COLUMNS, *OTHER_UNITS)
NOT_DRAWN = {
    "it only says how to read a file, and what is read is drawn": [
        *(f"topology.{column}" for column in COLUMNS),
        "topology.skip_missing",
        "topology.ignore",
        "topology.only",
        "topology.sent_dbm",
        "topology.no_path",
        *(f"mobility.{column}" for column in ("time", "id", "x", "y", "latitude", "longitude")),
        "mobility.time_unit",
        "mobility.length_unit",
        "mobility.max_gap",
        "mobility.activity",
        "mobility.skip_missing",
        "mobility.ignore",
        "mobility.only",
        "spectrum.by_user_shares",
        "recording.bands",
        "recording.span",
        "recording.threshold",
        "recording.noise_floor",
    ],
    "it is another way to write a key that is drawn": ["primaries.latitude", "primaries.longitude", "groups.at"],
    "it bears only on a run in which a process fails": ["patience", "on_death"],
    "it only gives the rules of an older saved scenario their defaults": ["rule_defaults", "rule_defaults=1"],
    "the result then goes by the clock or by real radios, and not by the seed": ["pacing", "radio"],
    "it needs ns-3 and is slow, so tests/channel_model/models/ns3/ tries its laws": ["payoff.model=ns3"],
    "it puts other rules in a group's place, which the law of twin contenders does too": ["contenders"],
}
"""By reason. A table stands for all its keys."""


def keys_of_schema(schema, definitions, key):
    """Dotted keys without the indices of lists. A key that has a choice of words also counts once for each."""
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    keys = {key}
    words = [*schema.get("enum", []), *([schema["const"]] if "const" in schema else [])]
    keys |= {f"{key}={word}" for word in words if word != schema.get("default")}
    for inner in [*schema.get("anyOf", []), *([schema["items"]] if "items" in schema else [])]:
        keys |= keys_of_schema(inner, definitions, key)
    for name, inner in schema.get("properties", {}).items():
        keys |= keys_of_schema(inner, definitions, f"{key}.{name}")
    return keys


def keys_of_the_product():
    models = [find_model(name) for name in BUILT_IN]
    tables = [("", Scenario), (".groups", Clock), (".groups", Demand)]
    tables += [(".payoff", model.Parameters) for model in models]
    tables += [(".mobility", model.Parameters) for model in mobility_models.BUILT_IN.values()]
    tables.append((".mobility", TraceSettings))
    keys = {f".payoff.model={name}" for name in BUILT_IN}
    keys |= {f".mobility.model={name}" for name in mobility_models.BUILT_IN}
    keys |= {f".groups.{control}" for model in models for control in model.controls}
    for key, table in tables:
        schema = table.model_json_schema()
        keys |= keys_of_schema(schema, schema.get("$defs"), key)
    return {key.removeprefix(".") for key in keys if key}


def keys_of_value(value, key):
    keys = {key}
    if isinstance(value, str):
        keys.add(f"{key}={value}")
    if isinstance(value, list):
        for inner in value:
            keys |= keys_of_value(inner, key)
    if isinstance(value, dict):
        for name, inner in value.items():
            keys |= keys_of_value(inner, f"{key}.{name}")
    return keys


def keys_that_are_drawn():
    keys = set()

    @law(examples=300, fresh_in_soak=False)
    @given(cases())
    def collect(case):
        keys.update(keys_of_value(case.scenario(), ""))

    collect()
    return {key.removeprefix(".") for key in keys}


def is_under(key, listed):
    return key == listed or key.startswith((f"{listed}.", f"{listed}="))


def test_every_key_is_drawn_or_has_no_bearing():
    keys = keys_of_the_product()
    drawn = keys_that_are_drawn()
    listed = [key for keys_with_reason in NOT_DRAWN.values() for key in keys_with_reason]
    missing = sorted(key for key in keys - drawn if not any(is_under(key, each) for each in listed))
    assert not missing, "Draw these in tests/laws/drawing/, or list them in NOT_DRAWN with the reason."
    assert not set(listed) - keys, "These keys are gone. Take them off NOT_DRAWN."
    assert not set(listed) & drawn, "These keys are drawn. Take them off NOT_DRAWN."
