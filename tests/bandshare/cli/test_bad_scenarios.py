"""A bad scenario is refused before anything starts, with the key and the cure."""

import resource
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bandshare
from bandshare.scenarios import built_in
from bandshare_experiment.scenario.file import parse_setting
from tests.brokers import cli, started
from tests.playing import experiment_of, whole_run


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("round=5", "round: unknown key. Did you mean 'rounds'?"),
        ("spectrum.availabilty=[1]", "spectrum.availabilty: unknown key. Did you mean 'availability'?"),
        ("spectrum.availability=[0.3, 1.5]", "spectrum.availability.1: 1.5 is not allowed. It must be less than or"),
        ("spectrum.availability=[0, 0]", "no band is ever free"),
        ("spectrum.availability=0.5", "spectrum.availability: 0.5 is not a list"),
        ("spectrum.availability=[nan]", "finite"),
        ("spectrum.availability=[0.3", "is not a TOML value"),
        ("spectrum.burst=[1, 1, 1]", "spectrum.burst.0: too short"),
        ("rounds=0", "rounds: 0 is not allowed"),
        ("rounds=true", "rounds: True is not allowed"),
        ("payoff.mac=tdma", "payoff.mac: 'tdma' is not allowed. It must be 'equal', 'contention', 'aloha', 'csma' or"),
        ("groups.0.rule=LASTra", "groups.0.rule: There is no rule 'LASTra'. Did you mean 'lastra'?"),
        ("groups.0.rule=mine.py:Mine", "There is no file"),
        ("groups.0.epsilom=0.1", "groups.0.epsilom: unknown key for lastra. Did you mean 'epsilon'?"),
        ("groups.0.epsilon=2", "groups.0.epsilon"),
        ("groups.0.announce=change", "groups.0.announce: lastra sends no announcements. Remove the key."),
        ("groups.0.join=900", "groups.0.join: the run ends after 500 rounds"),
        ("groups.0.count=100000", "over the limit of 20,000 for one broker"),
        ("groups.0.count=2000000", "groups.0.count: 2000000 is not allowed"),
        ("groups.5.count=1", "groups is a list of 1"),
        ("groups.count=1", "Write groups.0"),
        ("groups={rule='lastra'}", "Write [[groups]]"),
        ("topology.radius=2", 'topology.radius: kind = "complete" does not use it'),
        ("changes=[{round=5, availability=[0.5]}]", "changes.0.availability: 1 values for 3 bands"),
        ("peer_links={loss=0.9, burst=2}", "peer_links.burst: bursts this short"),
        ("rounds", "is not KEY=VALUE"),
    ],
)
def test_a_bad_setting_names_its_key_and_cure(tmp_path, setting, message):
    with pytest.raises(bandshare.InputError) as refusal:
        bandshare.run("network1", settings=dict([parse_setting(setting)]), out=tmp_path / "run")
    assert message in str(refusal.value)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["mine.toml"], "mine.toml is not valid TOML: Invalid value (at line 2"),
        (["netwrok1"], "Did you mean 'network1'?"),
        (["network1", "--on", "memroy"], "Did you mean 'memory'?"),
        (["network1", "--broker", "embedded", "--link", "direct"], "Use --link aiomqtt"),
        (["network1", "--broker", "mqtt://me:secret@lab"], "BANDSHARE_PASSWORD"),
        (["network1", "--out", "."], "never overwritten"),
    ],
)
def test_bad_input_exits_with_2_and_leaves_nothing(tmp_path, arguments, message):
    (tmp_path / "mine.toml").write_text("seed = 1\nrounds = \n")
    result = cli("run", *arguments, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert "Traceback" not in result.stderr
    assert "secret" not in result.stderr
    assert "Starting" not in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["mine.toml"]


def test_a_run_past_the_machines_limit_on_open_files_is_refused(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))

    with started("run", "network1", cwd=tmp_path, preexec_fn=limit) as run:
        assert "the limit is 100. Raise `ulimit -Hn`" in run.communicate()[1]
    assert run.returncode == 2


def test_a_scenario_saved_on_windows_reads_the_same(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text(built_in()["network1"].read_text(), encoding="utf-8-sig", newline="\r\n")
    assert experiment_of(path).scenario == experiment_of("network1").scenario


def _keys(table, prefix=""):
    for key, value in enumerate(table) if isinstance(table, list) else table.items():
        yield f"{prefix}{key}"
        if isinstance(value, dict | list):
            yield from _keys(value, f"{prefix}{key}.")


KEYS = sorted(
    {key for path in built_in().values() for key in _keys(tomllib.loads(path.read_text()))} - {"rounds"}
    | {"groups.0.join", "groups.0.leave", "groups.0.at", "groups.0.announce", "stop.beta", "peer_links.delay"}
    | {"spectrum.burst", "topology.columns", "topology.path", "recording.path", "prices.switch", "changes"}
)
scalars = st.sampled_from([0, 1, 3, -1, 2**70, 0.5, 1e308, 1e-308, float("inf"), True, "", "\0", "random", "file"])


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.dictionaries(st.sampled_from(KEYS), scalars | st.lists(scalars, max_size=3) | st.just({}), max_size=2))
def test_any_scenario_either_plays_or_is_refused_plainly(changes):
    try:
        experiment = experiment_of("graphical", {"groups.0.count": 4, "rounds": 3} | changes)
    except bandshare.InputError:
        return
    assert whole_run(experiment).rounds >= 1
