import json
import re
import subprocess
import sys
import tomllib

import jsonschema
import numpy as np
import pytest
import typer
from typer.testing import CliRunner

import bandshare
from bandshare.cli.app import build_app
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
        "import bandshare.__main__, bandshare_agents.main, bandshare_protocol.links.direct",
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


def test_a_run_that_everyone_has_left_is_not_called_an_equilibrium(tmp_path):
    result = cli("run", "network2", "--on", "memory", "--set", "groups.0.leave=100", "--out", tmp_path)
    assert "nobody was on the air" in result.stdout
    summary = bandshare.load(tmp_path).summary
    assert (summary["nash"], summary["nash_share"], summary["settling_round"]) == (False, 0, None)


def own_rule(folder, body):
    folder.mkdir(exist_ok=True)
    (folder / "mine.py").write_text(
        f"import sys, typing, pydantic, bandshare\nclass Mine(bandshare.Rule):\n    {body}\n"
    )
    return f"{folder}/mine.py:Mine"


def test_what_a_rule_prints_stays_out_of_the_json(tmp_path):
    rule = own_rule(tmp_path, "print('loading'); choose = lambda self, seen: print('thinking') or 0")
    result = cli("run", "network2", "--on", "memory", "--set", f"groups.0.rule={rule}", "--json", cwd=tmp_path)
    assert json.loads(result.stdout)["complete"]
    assert "thinking" in result.stderr


def test_a_rule_that_exits_fails_the_run(tmp_path):
    rule = own_rule(tmp_path, "choose = lambda self, seen: sys.exit()")
    with pytest.raises(bandshare.RunError, match="user 0 in round 0"):
        bandshare.run("network2", on="memory", settings={"groups.0.rule": rule}, out=tmp_path / "run")


def test_a_parameter_that_agents_would_read_differently_is_refused(tmp_path):
    doubled = "typing.Annotated[float, pydantic.AfterValidator(lambda x: 2 * x)]"
    rule = own_rule(tmp_path, f"class Parameters(bandshare.Rule.Parameters): gain: {doubled}")
    with pytest.raises(bandshare.InputError, match=r"groups\.0\.gain: 6\.0 does not survive"):
        bandshare.run("network2", settings={"groups.0.rule": rule, "groups.0.gain": 3})


def test_two_rule_files_of_one_name_and_a_notebooks_values_run_as_processes(tmp_path):
    groups = [
        {"count": np.int64(band + 1), "rule": own_rule(tmp_path / f"{band}", f"choose = lambda self, seen: {band}")}
        for band in (0, 1)
    ]
    scenario = {"spectrum": {"availability": np.array([0.2, 0.8])}, "groups": tuple(groups)}
    assert bandshare.run(scenario, rounds=3, seed=np.int64(4), out=tmp_path / "run").summary["occupancy"] == [1, 2]


def test_help_loses_no_words_to_markup():
    app = build_app([])
    for name, command in typer.main.get_command(app).commands.items():
        shown = CliRunner().invoke(app, [name, "--help"], env={"COLUMNS": "500"}).output
        texts = [command.help]
        texts += [getattr(each, key, None) for each in command.params for key in ("help", "rich_help_panel")]
        for text in filter(None, texts):
            assert all(part in shown for part in re.findall(r"\[.*?\]", text)), (name, text)
