"""What a rule records reaches the run's folder alike on every engine, and changes nothing else."""

import io
import json
import math

import pandas as pd
import pytest

import bandshare
from bandshare.results.runs.completion import sum_up
from bandshare_experiment.in_memory.engine import MemoryEngine
from bandshare_experiment.store.recorder import Recorder, begin_run
from bandshare_protocol.errors import InputError
from tests.playing import digest_of, experiment_of
from tests.protocol.roles.network import Network

RULES = """
import math
from bandshare import Rule

class Quiet(Rule):
    talks = True

    def choose(self, seen):
        self.rests_until = seen.round + 3 * (self.user == 1)
        return self.rng.randrange(self.bands)

class Recording(Quiet):
    def start(self):
        self.visits = [0] * self.bands
        self.record_value("$odd_{ <b>ε", [math.inf, -math.inf, math.nan, True])
        return super().start()

    def choose(self, seen):
        band = super().choose(seen)
        self.visits[band] += 1
        self.record_value("chosen", -1)
        self.record_value("chosen", band)
        self.record_value("visits", self.visits)
        self.record_value("third", seen.throughput / 3)
        return band

class Sleeping(Rule):
    def choose(self, seen):
        if seen.round > 3:
            self.record_value("woke", seen.round)
        self.rests_until = seen.round + 5
        return seen.band

class Older(Rule):
    def choose(self, seen):
        self.record = getattr(self, "record", 0) + 1
        self.record_value = 0.5
        return self.record % self.bands
"""


@pytest.fixture
def scenario(tmp_path):
    (tmp_path / "rules.py").write_text(RULES, encoding="utf-8")

    def write(rule, more=""):
        group = f'[[groups]]\nrule = "rules.py:{rule}"\ncount = 2\n'
        path = tmp_path / f"{rule}.toml"
        path.write_text(f"rounds = 20\n[spectrum]\navailability = [0.3, 0.6, 0.9]\n{group}{group}{more}")
        return path

    return write


CLOCK = "period = 4\nphase = 1\njoin = 2\nleave = 15\n"


def test_values_are_filed_under_the_round_that_was_chosen_for(scenario, tmp_path):
    run = bandshare.run(scenario("Recording", CLOCK), on="memory", out=tmp_path / "run")
    chosen = run.values.query("label == 'chosen'").merge(run.rounds, on=["round", "user"])
    assert (chosen["value"] == chosen["band"]).all() and chosen["position"].isna().all()
    rounds = chosen.groupby("user")["round"].agg(list)
    assert rounds[0] == [*range(1, 20)] and rounds[1] == [*range(1, 20, 3)] and rounds[2] == [5, 9, 13]
    visits = run.values.query("label == 'visits' and user == 0")
    assert visits.groupby("round")["value"].sum().tolist() == rounds[0]
    assert visits["position"].tolist() == [0, 1, 2] * 19
    odd = run.values.query("round == 0 and user == 0")["value"].tolist()
    assert odd == pytest.approx([math.inf, -math.inf, math.nan, 1], nan_ok=True)

    quiet = bandshare.run(scenario("Quiet", CLOCK), on="memory", out=tmp_path / "quiet")
    assert quiet.summary["digest"] == run.summary["digest"] and quiet.messages.equals(run.messages)
    assert quiet.values.empty and list(quiet.values) == list(run.values)
    assert not (quiet.folder / "values.parquet").exists()
    with pytest.raises(InputError, match="No rule recorded a value"):
        quiet.plot_values()


@pytest.mark.parametrize(("rule", "more"), [("Recording", CLOCK), ("Sleeping", "")])
def test_a_network_that_drops_and_repeats_gives_the_values_of_memory(scenario, tmp_path, rule, more):
    expected = bandshare.run(scenario(rule, more), on="memory", out=tmp_path / "memory")
    (folder := tmp_path / "network").mkdir()
    network = Network(experiment_of(scenario(rule, more)), folder, drop=0.1, repeat=0.1, jitter=0.1)
    network.run()
    run = sum_up(folder)
    assert len(run.values) and run.values.equals(expected.values)
    assert len(list((folder / "values.parquet").iterdir())) == 1
    assert not any(b"recorded" in payload for topic, payload in network.log if "/peer/" in topic or "/rx/" in topic)
    for _, payload in network.log:
        json.loads(payload, parse_constant=pytest.fail)


@pytest.mark.parametrize("on", ["memory", "processes"])
def test_a_resumed_run_has_every_value_once(scenario, tmp_path, on):
    expected = bandshare.run(scenario("Recording", CLOCK), on="memory", out=tmp_path / "whole")
    experiment = experiment_of(scenario("Recording", CLOCK))
    (folder := tmp_path / "killed").mkdir()
    recorder = Recorder(experiment, folder, begin_run(experiment, folder, "memory"))
    engine = MemoryEngine(experiment, for_a_folder=True)
    for block in engine.blocks(until=10, cells=20):
        recorder.add(block, 1.0, engine.take_values())
    (folder / "rounds.parquet" / "part-0000000005.parquet").unlink()  # killed between its values and its rounds
    assert bandshare.load(folder).values["round"].max() == 4
    run = bandshare.resume(folder, on=on)
    pd.testing.assert_frame_equal(run.values, expected.values)
    assert len(pd.read_parquet(folder / "values.parquet")) == len(run.values)


def test_the_plot_has_a_curve_for_each_user_or_position(scenario, tmp_path):
    run = bandshare.run(scenario("Recording"), on="memory", out=tmp_path / "run")
    lines = run.plot_values("visits", user=0).axes[0].lines
    assert len(lines) == 3 and sum(line.get_ydata()[-1] for line in lines) == 19
    assert len(run.plot_values("third").axes[0].lines) == 4
    run.plot_values().savefig(io.BytesIO())  # its label is no formula
    with pytest.raises(InputError, match="visits"):
        run.plot_values("visit")
    with pytest.raises(InputError, match="User 9 did not record"):
        run.plot_values("visits", user=9)


def test_a_rule_may_use_the_names_for_its_own_state(scenario, tmp_path):
    run = bandshare.run(scenario("Older"), on="memory", out=tmp_path / "run")
    assert run.summary["digest"] == digest_of(experiment_of(scenario("Older"))) and run.values.empty


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        ('self.record_value("x", "1")', "a flat list of numbers"),
        ('self.record_value("x", [[1]])', "a flat list of numbers"),
        ('self.record_value("x", {0: 1})', "a flat list of numbers"),
        ('self.record_value(1, "x")', "got the label 1"),
        ('self.record_value("x" * 41, 1)', "1 to 40 bytes"),
        ('self.record_value("x", [0] * 129)', "129 numbers"),
        ("[self.record_value(str(n), n) for n in range(17)]", "17 labels"),
    ],
)
def test_what_cannot_be_recorded_names_the_line(tmp_path, call, complaint):
    (tmp_path / "bad.py").write_text(
        f"from bandshare import Rule\nclass Bad(Rule):\n  def choose(self, seen):\n    {call}\n    return 0"
    )
    experiment = experiment_of("network2", {"groups.0": {"rule": f"{tmp_path}/bad.py:Bad", "count": 2}})
    with pytest.raises(bandshare.RunError, match=f'(?s)user 0 in round 0.*bad.py", line 4.*{complaint}'):
        list(MemoryEngine(experiment, for_a_folder=True).blocks())
