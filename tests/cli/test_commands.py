import json
import subprocess
import sys
import tomllib

import jsonschema
import pytest

from bandshare.scenarios import built_in
from bandshare.scenarios.schema import scenario_schema
from tests.brokers import cli

HEAVY = {"numpy", "pandas", "pyarrow", "matplotlib", "networkx", "scipy", "rich", "typer"}


def test_a_printed_scenario_runs_and_its_summary_reads_at_a_glance(tmp_path):
    assert all(name in cli("scenarios").stdout for name in built_in())
    (tmp_path / "[mine].toml").write_text(cli("scenarios", "network1").stdout)
    shown = " ".join(cli("run", "[mine].toml", "--on", "memory", cwd=tmp_path).stdout.split())
    (folder,) = (tmp_path / "runs").iterdir()
    for part in ("[mine]: 50 users of lastra", "2 80% 25 25", "Jain index 0.9995, fair", f"runs/{folder.name}"):
        assert part in shown


def test_help_lists_every_command():
    shown = cli("--help").stdout
    assert all(name in shown for name in ("run", "sweep", "compare", "reproduce", "prepare", "agent", "check-rule"))


@pytest.mark.parametrize(
    "code",
    [
        "from bandshare import Rule",
        "import bandshare.__main__, bandshare.roles.agent, bandshare_protocol.links.direct",
    ],
)
def test_a_rule_or_an_agent_loads_no_heavy_library(code):
    loaded = subprocess.check_output([sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True)
    assert not HEAVY & set(loaded.split())


def test_the_schema_accepts_the_built_in_scenarios_and_catches_slips():
    schema = json.loads(cli("schema").stdout)
    assert schema == scenario_schema()
    jsonschema.Draft202012Validator.check_schema(schema)
    validator = jsonschema.Draft202012Validator(schema)
    for path in built_in().values():
        validator.validate(tomllib.loads(path.read_text()))
    good = [{"epsilon": 0.01}, {"rule": "exponential", "announce": "change"}, {"rule": "mine.py:Mine", "any": 1}]
    bad = [{"epsilom": 0.01}, {"epsilon": 2}, {"rule": "lastro"}, {"count": 0}]
    verdicts = [validator.is_valid({"groups": [{"rule": "lastra"} | group]}) for group in good + bad]
    assert verdicts == [True] * len(good) + [False] * len(bad)
