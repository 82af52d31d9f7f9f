"""Whole runs under ns-3, on each engine, and how they end."""

import signal
import subprocess
import sys

import numpy as np
import pytest

import bandshare
from bandshare_channel.models.ns3.build import built_program
from bandshare_channel.models.ns3.process import Ns3Process
from bandshare_experiment.store.record import RECORD, Record
from tests.channel_model.models.ns3.worlds import SMALL, has_ended, ns3_processes, wait_for
from tests.playing import assert_same_rounds, digest_of, experiment_of, interrupted, plainly_played, whole_run

pytestmark = pytest.mark.ns3

STEADY = SMALL | {"groups": [{"rule": "fixed", "channel": 1, "count": 2}]}
del STEADY["groups.0.count"]
ON_TWO_BANDS = """
from bandshare import Rule

class Both(Rule):
    def choose(self, seen):
        return 0, 5
"""
COMPILER_OF_A_SLOW_PROGRAM = """#!/bin/sh
case "$*" in *-dM*) exec g++ "$@";; esac
while [ "$1" != -o ]; do shift; done
cat > "$2" <<END
#!/bin/sh
echo ready
for _ in $(seq -s ' ' 40); do echo busy; sleep 0.1; done
echo played 15 0 100
exec cat > /dev/null
END
chmod +x "$2"
"""


@pytest.fixture(autouse=True)
def no_process_is_left():
    before = set(ns3_processes())
    yield
    assert set(ns3_processes()) <= before


def test_one_seed_gives_one_digest_on_both_engines(tmp_path, monkeypatch):
    settings = SMALL | {"groups.0.rule": "anneal", "groups.0.power_dbm": [10, 20], "propagation.shadowing_db": 4}
    in_memory = bandshare.run("office", settings=settings, on="memory", out=tmp_path / "memory")
    monkeypatch.setenv("NS_GLOBAL_VALUE", "RngSeed=7")
    as_processes = bandshare.run("office", settings=settings, out=tmp_path / "processes")
    assert in_memory.summary["digest"] == as_processes.summary["digest"]
    assert in_memory.summary["digest"] != digest_of(experiment_of("office", settings | {"seed": 2}))


def test_no_round_is_skipped_while_all_rest():
    experiment = experiment_of("office", STEADY | {"rounds": 8})
    block = whole_run(experiment)
    assert_same_rounds(block, plainly_played(experiment))
    assert len(np.unique(block.throughput, axis=0)) > 1


def test_a_folder_opens_without_ns3_and_says_why_it_has_no_optimum(play, monkeypatch):
    played = play("office", SMALL)
    monkeypatch.setenv("CXX", "no-compiler")
    (played.folder / "summary.json").unlink()
    run = bandshare.load(played.folder)
    assert run.summary["optimum"] is None
    assert "plays only what users chose" in " ".join(repr(run).split())
    assert run.metrics["welfare"].tolist() == pytest.approx(run.rounds.groupby("round")["throughput"].sum().tolist())
    assert len(run.plan()) == 3
    with pytest.raises(bandshare.InputError, match="no best plan"):
        run.plan("best")


def test_users_join_and_leave_beside_a_neighbour_that_is_off_the_plan(play, tmp_path):
    table = tmp_path / "floor.csv"
    table.write_text("name,x,y,rx_x,rx_y,channel\nours,0,0,0,5,\ntheirs,2,0,2,5,3\n")
    scenario = {
        "rounds": 3,
        "spectrum": {"bands": "wifi-2.4-1-6-11"},
        "payoff": {"model": "ns3"},
        "topology": {"kind": "file", "path": str(table)},
        "groups": [
            {"rule": "fixed", "channel": 6, "at": ["ours"], "counted": True},
            {"rule": "fixed", "join": 1, "leave": 2},
        ],
    }
    rounds = play(scenario).rounds
    alone, beside, alone_again = rounds[rounds["name"] == "ours"]["throughput"]
    assert [alone, alone_again] == pytest.approx([30.5, 30.5], rel=0.02)
    assert beside < 22  # on channel 1, the nearest of the plan, it would not disturb


def test_a_table_of_gains_is_played(play, tmp_path):
    table = tmp_path / "gains.csv"
    table.write_text("tx,rx,gain_db\na,a,-60\nb,b,-60\nc,c,-60\na,b,-62\nb,a,-62\n")
    settings = {
        "topology": {"kind": "file", "gains": str(table)},
        "payoff.model": "ns3",
        "rounds": 2,
        "propagation": {},
    }
    run = play("office", settings | {"groups": [{"rule": "fixed", "channel": 1}]})
    mbps = run.rounds.groupby("name", observed=True)["throughput"].mean()
    assert [mbps["a"] + mbps["b"], mbps["c"]] == pytest.approx([30.5, 30.5], rel=0.04)


@pytest.mark.parametrize("on", ["memory", "processes"])
def test_a_run_is_resumed_in_the_middle_of_a_plan(on, tmp_path):
    experiment = experiment_of("office", STEADY | {"rounds": 6})
    folder = interrupted(experiment, tmp_path / "run", rounds=3)
    assert bandshare.resume(folder, on=on).summary["digest"] == digest_of(experiment)


def test_a_sweep_gives_the_same_compiled_and_interpreted(tmp_path):
    sweeps = [
        bandshare.sweep("office", 2, settings=SMALL, workers=1, compiled=way, out=tmp_path / str(way))
        for way in (True, False)
    ]
    first, second = (each.runs["throughput"].tolist() for each in sweeps)
    assert first == second
    assert "'compiled': 2" in str(sweeps[0].summary)
    assert first[0] != first[1]


def test_an_environment_has_one_ns3_from_its_first_step_until_it_is_closed():
    before = len(ns3_processes())
    env = bandshare.parallel_env("office", settings=SMALL)
    for _ in range(2):
        env.reset(seed=1)
        assert len(ns3_processes()) == before
        _, rewards, *_ = env.step(dict.fromkeys(env.agents, 0))
        assert sum(rewards.values()) > 20
        assert len(ns3_processes()) == before + 1
    env.close()


def test_a_rule_that_takes_two_bands_stops_the_run(play, tmp_path):
    rule = tmp_path / "both.py"
    rule.write_text(ON_TWO_BANDS)
    with pytest.raises(bandshare.RunError, match="In round 1, user 0 chose two bands"):
        play("office", SMALL | {"groups.0.rule": f"{rule}:Both"})


def test_what_ns3_says_as_it_aborts_is_passed_on():
    process = Ns3Process(built_program(), 10)
    process.ask("", "ready", lambda: None)
    with pytest.raises(bandshare.RunError, match=r"ns-3 died: it was ended by SIGABRT\. It said: .*cannot be read"):
        process.ask("a 1 7 -82 -200 0 1\n36 20 0 20 -82 0 1 15 0\nnonsense\n", "played", lambda: None)
    process.close()


@pytest.fixture
def under_way(tmp_path):
    """Starts a command that would run for long. Returns it and its ns-3, once some rounds are on disk."""
    started = []

    def start(on, patience=10):
        built_program()
        settings = {"payoff.model": "ns3", "groups.0.count": 2, "round_ms": 10, "patience": patience}
        options = [f"--set={key}={value}" for key, value in settings.items()]
        command = ["run", "office", "--on", on, "--rounds=100000", f"--out={tmp_path / 'run'}", *options]
        run = subprocess.Popen([sys.executable, "-m", "bandshare", *command], stderr=subprocess.PIPE, text=True)
        started.append(run)
        wait_for(lambda: (tmp_path / "run" / RECORD).exists() and Record.read(tmp_path / "run").rounds)
        (ns3,) = wait_for(lambda: ns3_processes(run.pid))
        return run, ns3

    yield start
    for run in started:
        with run:
            run.kill()


@pytest.mark.parametrize("on", ["memory", "processes"])
@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (signal.SIGKILL, "ns-3 died: it was ended by SIGKILL"),
        (signal.SIGSTOP, "ns-3 hangs: it made no progress for 2 s"),
    ],
)
def test_when_ns3_fails_the_run_names_the_cause_and_keeps_its_rounds(under_way, tmp_path, on, fault, words):
    run, ns3 = under_way(on, patience=2)
    ns3.send_signal(fault)
    said = run.communicate()[1]
    assert run.returncode == 1
    assert words in " ".join(said.split())
    assert "Traceback" not in said
    assert not ns3.is_running()
    kept = bandshare.load(tmp_path / "run")
    assert not kept.summary["complete"]
    assert len(kept.rounds) == 2 * kept.summary["rounds"] > 0


@pytest.mark.parametrize("on", ["memory", "processes"])
def test_ns3_ends_when_the_command_is_killed(under_way, on):
    run, ns3 = under_way(on)
    run.kill()
    wait_for(lambda: has_ended(ns3), 20)


@pytest.mark.parametrize("link", ["direct", "aiomqtt"])
def test_a_round_may_take_longer_than_patience(link, tmp_path, monkeypatch):
    compiler = tmp_path / "compiler"
    compiler.write_text(COMPILER_OF_A_SLOW_PROGRAM)
    compiler.chmod(0o700)
    monkeypatch.setenv("CXX", str(compiler))
    monkeypatch.setenv("BANDSHARE_CACHE", str(tmp_path / "cache"))
    settings = SMALL | {"groups.0.count": 1, "rounds": 1, "patience": 1}
    run = bandshare.run("office", settings=settings, link=link, out=tmp_path / "run")
    assert run.rounds["throughput"].tolist() == [120]
