"""Saving a trained network, and playing it as the rule `policy`. The laws check its moves in any world."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
import supersuit

import bandshare
from bandshare import InputError
from tests.lab import ended, scenario
from tests.playing import digest_of, experiment_of, interrupted
from tests.policies import rewards_in, rewards_of_run, save_random_policy, write_network

POLICY = {"rule": "policy", "network": "policy.onnx"}
WORLD = {"rounds": 12, "spectrum": {"availability": [0.3, 0.5, 0.8]}}
LEARNERS = WORLD | {"groups": [{"rule": "external", "count": 3}]}
DEPLOYED = WORLD | {"groups": [POLICY | {"count": 3}]}
POWERS = {"count": 3, "power_dbm": [20, 5, 12]}
RADIO = """
from bandshare import Radio

class BestInTheMiddle(Radio):
    def tune(self, frequency): self.frequency = frequency
    def transmit(self, seconds): pass
    def measure(self): return 1.0 if self.frequency == 915e6 else 0.0
"""
WITHOUT_ONNXRUNTIME = """
import sys
sys.modules["onnxruntime"] = None
import bandshare
run = bandshare.load("run")
print(len(run.rounds), len(run.metrics))
bandshare.run("run", on="memory")
"""


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(scenario=LEARNERS, settings=None, name="policy.onnx", seed=0, **task):
    save_random_policy(bandshare.parallel_env(scenario, settings, **task), Path(name), seed)


def ending_in(operator, path):
    model = onnx.load(path)
    model.graph.node[-1].output[0] = "before"
    model.graph.node.append(onnx.helper.make_node(operator, ["before"], ["scores"]))
    onnx.save(model, path)
    return path


def played(scenario=DEPLOYED, settings=None, out=None):
    return bandshare.run(scenario, settings=settings, on="memory", out=out, progress=False)


def test_a_runs_folder_keeps_the_network_and_opens_without_onnxruntime():
    saved(observe=["throughput", "user"], history=2)
    digest = played(out="run").summary["digest"]
    Path("policy.onnx").unlink()
    assert [path.name for path in Path("run/inputs").rglob("*.*")] == ["policy.onnx"]
    assert played("run").summary["digest"] == digest
    bare = subprocess.run([sys.executable, "-c", WITHOUT_ONNXRUNTIME], capture_output=True, text=True)
    assert bare.stdout.split() == ["36", "12"] and "pip install onnxruntime" in bare.stderr


@pytest.mark.parametrize("on", ["memory", "processes"])
def test_an_interrupted_run_resumes_with_its_history_and_what_it_heard(on):
    saved(observe=["throughput", "user", "heard"], history=3, messages=3)
    experiment = experiment_of(DEPLOYED)
    interrupted(experiment)
    assert bandshare.resume("run", on=on, progress=False).summary["digest"] == digest_of(experiment)


@pytest.mark.filterwarnings("error")
def test_a_comparison_keeps_each_network_and_says_what_it_knew():
    Path("other").mkdir()
    saved(observe=["load", "user"])
    saved(observe=["heard", "user"], messages=2, name="other/policy.onnx")
    contenders = [POLICY | {"label": "senses"}, POLICY | {"label": "talks", "network": "other/policy.onnx"}]
    settings = {"contenders": contenders}
    result = bandshare.compare(DEPLOYED, runs=3, settings=settings, out="both", workers=1, progress=False)
    assert [each["knew"] for each in result.summary["settings"]] == [["load", "user"], ["user", "announcements"]]
    shutil.rmtree("other")
    Path("policy.onnx").unlink()
    for entry, digest in zip(result.summary["settings"], result.runs.query("seed == 1")["digest"], strict=True):
        assert played(Path("both") / entry["scenario"], entry["set"]).summary["digest"] == digest


def test_its_messages_are_counted_as_any_rules_numbers_are():
    saved(observe=["heard", "user"], messages=4)
    talking = played().summary["messages"]["peer"]
    saved(settings={"groups.0.announce": "every-round"}, observe=["heard", "user"])
    assert talking["air_bits"] > played().summary["messages"]["peer"]["air_bits"] > 0
    assert talking["publishes"] == 3 * 12


def test_it_draws_from_the_softmax_unless_it_is_greedy():
    env = bandshare.parallel_env(LEARNERS, observe=["user"])
    write_network("net.onnx", 3, 3, weights=np.log([[0.2, 0.7, 0.1]] * 3))
    bandshare.save_policy(env, "net.onnx", "policy.onnx")
    assert set(played().rounds["band"]) == {1}
    bands = played(settings={"rounds": 1000, "groups.0.greedy": False}).rounds["band"]
    assert np.bincount(bands) / len(bands) == pytest.approx([0.2, 0.7, 0.1], abs=0.03)
    bandshare.save_policy(env, ending_in("Softmax", "net.onnx"), "policy.onnx")
    assert set(played().rounds["band"]) == {1}
    with pytest.raises(InputError, match="before the softmax"):
        played(settings={"groups.0.greedy": False})


def test_with_traffic_it_observes_what_it_sent_as_in_the_environment():
    group = {"count": 3, "traffic": {"mbps": 3}}
    settings = {"rounds": 9, "round_ms": 20}
    env = bandshare.parallel_env("office", settings | {"groups.0": group | {"rule": "external"}})
    act = save_random_policy(env, Path("policy.onnx"))
    run = played("office", settings | {"groups.0": group | POLICY})
    assert rewards_in(env, act, run.summary["seed"]) == rewards_of_run(run)


def test_the_order_of_a_controls_values_does_not_matter():
    saved("office", {"groups.0": POWERS | {"rule": "external"}}, observe=["power_dbm", "sinr_db"])
    groups = [POLICY | POWERS | {"power_dbm": each} for each in ([20, 5, 12], [5, 12, 20])]
    first, second = (played("office", {"rounds": 9, "groups.0": group}).rounds for group in groups)
    assert first["power_dbm"].nunique() == 3 and first.equals(second)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"spectrum.bands": "wifi-2.4-1-6-11"}, "It is for 11 bands, and there are 3"),
        ({"groups.0.power_dbm": [20, 5]}, r"power_dbm from \[20, 5, 12\], and the group has \[20, 5\]"),
        ({"groups.0.power_dbm": {"low": 0, "high": 20}}, "the group has { low = 0, high = 20 }"),
        ({"groups.0.silent": False}, r"silent from \[0, 1\], and the group has \[0\]"),
        ({"groups.0.count": 4}, "which of 3 users it is, and there are 4"),
        ({"groups.0.sensing": True}, "does not observe what it senses"),
        ({"groups.0.announce": "change"}, "Train it with this key"),
        ({"groups.0.network": "net.onnx"}, "network: .*net.onnx: .*save_policy"),
        ({"groups.0.network": "none.onnx"}, "There is no file"),
        ({"groups.0": POWERS | {"rule": "policy"}}, "network: this key is required"),
    ],
)
def test_a_scenario_that_does_not_fit_is_refused_with_the_difference(settings, message):
    saved("office", {"groups.0": POWERS | {"rule": "external"}}, observe=["user", "sinr_db"])
    with pytest.raises(InputError, match=message):
        experiment_of("office", {"groups.0": POLICY | POWERS} | settings)


def test_a_world_that_tells_less_or_in_other_units_is_refused():
    saved(observe=["quality", "load"])
    with pytest.raises(InputError, match="needs to know the bands' quality"):
        experiment_of(DEPLOYED, {"spectrum.known": False})
    radio = {"frequencies": [1e9, 2e9, 3e9]}
    assert experiment_of(DEPLOYED, {"radio": radio}).place(0).needs == ("load",)  # its agent asks the radio
    saved()
    with pytest.raises(InputError, match="observes its throughput as a share, and would get it in Mbit/s"):
        experiment_of(DEPLOYED, {"radio": radio | {"max_mbps": 50}})
    with pytest.raises(InputError, match="observes its throughput as a share, and would get it in Mbit/s"):
        experiment_of(
            DEPLOYED, {"payoff.model": "sinr", "spectrum.bands": "wifi-2.4-1-6-11", "topology.kind": "random"}
        )


def test_a_network_that_is_not_the_environments_is_not_saved():
    env = bandshare.parallel_env(LEARNERS, observe=["band", "throughput"], flat=True)
    saved(observe=["throughput", "band"], name="other.onnx")
    Path("text.onnx").write_text("weights")
    for given, network, message in (
        (env, write_network("wide.onnx", 5, 3), r"shape \['batch', 5\], and the observation is float32 \[batch, 4\]"),
        (env, write_network("few.onnx", 4, 2), r"\[batch, 3\]: 3 for band"),
        (env, "text.onnx", "not an ONNX file"),
        (env, write_network("nan.onnx", 4, 3, weights=np.full((4, 3), np.nan)), "not numbers"),
        (env, ending_in("RandomNormalLike", write_network("random.onnx", 4, 3)), "draws random numbers"),
        (env, "other.onnx", "for another environment already"),
        (env, env, "paths of two files"),
        (env, "none.onnx", "cannot be read"),
        (supersuit.clip_reward_v0(env), write_network("net.onnx", 4, 3), "A wrapper is not deployed"),
    ):
        with pytest.raises(InputError, match=message):
            bandshare.save_policy(given, network, "policy.onnx")
    assert not Path("policy.onnx").exists()


def test_weights_in_a_file_beside_the_network_are_taken_in():
    saved(observe=["band", "user"])
    digest = played().summary["digest"]
    onnx.save(onnx.load("net.onnx"), "split.onnx", save_as_external_data=True, location="weights", size_threshold=0)
    bandshare.save_policy(bandshare.vector_env(LEARNERS, observe=["band", "user"]), "split.onnx", "policy.onnx")
    Path("weights").unlink()
    assert played().summary["digest"] == digest


def test_learners_that_differ_must_be_named():
    groups = [{"rule": "external", "count": 1, "power_dbm": each} for each in ([0, 10], [5, 20])]
    env = bandshare.parallel_env("office", {"groups": groups}, observe=["throughput"])
    with pytest.raises(InputError, match='agent="learner_0"'):
        bandshare.save_policy(env, write_network("net.onnx", 1, 15), "policy.onnx")
    bandshare.save_policy(env, "net.onnx", "policy.onnx", agent="learner_1")
    assert experiment_of("office", {"groups.0": groups[1] | POLICY}).rules[0].needs == ()


def test_it_plays_on_a_radio(lab):
    """It moves on from a band that paid nothing."""
    weights = [[0, 1, 0], [0, 0.5, 1], [1, 0, 0], [0, 5, 0]]
    env = bandshare.parallel_env(LEARNERS, observe=["band", "throughput"])
    path = bandshare.save_policy(env, write_network("net.onnx", 4, 3, weights=weights), Path("policy.onnx").absolute())
    (lab.scratch / "radio.py").write_text(RADIO)
    radio = {"frequencies": [905e6, 915e6, 925e6], "dwell": 0.01}
    lab.prepare(scenario({"rule": "policy", "network": str(path), "count": 1}, spectrum={}, radio=radio, rounds=5))
    for member in (lab.start("agent", "--seat", 0, "--radio", "radio.py:BestInTheMiddle"), lab.services()):
        ended(member)
    assert pd.read_parquet(lab.folder / "rounds.parquet")["band"].tolist() == [0, 1, 1, 1, 1]


def test_playing_starts_no_thread_and_no_telemetry():
    saved(observe=["band"])
    code = """
import os, pathlib, psutil
from bandshare_agents.registry import open_rule
os.environ.pop("ORT_DISABLE_TELEMETRY"), os.environ.pop("OPENBLAS_NUM_THREADS", None)
open_rule("policy", pathlib.Path(), {"network": "policy.onnx"})
print(psutil.Process().num_threads(), os.environ["ORT_DISABLE_TELEMETRY"])
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split() == ["1", "1"]
