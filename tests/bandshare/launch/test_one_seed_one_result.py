"""The papers' networks on every engine."""

import asyncio
import hashlib
import json
import struct

import pandas as pd
import pytest

import bandshare
from bandshare_agents.registry import BUILT_IN
from tests.brokers import cli, needs_mosquitto
from tests.playing import RADIO_RULES

WAYS = [
    pytest.param({"broker": "mosquitto", "link": "aiomqtt"}, marks=needs_mosquitto, id="mosquitto-aiomqtt"),
    pytest.param({"broker": "embedded"}, id="embedded"),
]
PATIENT = {"patience": 60}
MY_RULE = """
from bandshare import Rule

class Gossip(Rule):
    class Parameters(Rule.Parameters):
        mix: tuple[float, float] = (0.1, 1 / 3)

    talks = True

    def announce(self, band):
        return band, [self.rng.random() * 1e-7, *self.parameters.mix]

    def choose(self, seen):
        print("thinking")
        return int(1e9 * sum(sum(said.values) for said in seen.heard)) % self.bands
"""


def in_memory(scenario, folder, **options):
    return bandshare.run(scenario, on="memory", out=folder / "memory", **options).summary


@needs_mosquitto
def test_network1_ends_fair_near_its_equilibrium_without_a_peer_message(tmp_path):
    result = cli("run", "network1", "--json", cwd=tmp_path)
    summary = json.loads(result.stdout)
    assert (result.returncode, summary["broker"], summary["link"]) == (0, "mosquitto", "direct")
    assert summary["fair"]
    assert summary["isolation"]
    assert summary["occupancy"] == pytest.approx([9, 16, 25], abs=1)
    assert summary["messages"]["peer"]["publishes"] == 0
    assert summary["messages"]["medium"]["publishes"] == 2 * 50 * 500
    assert summary["digest"] == in_memory("network1", tmp_path)["digest"]
    (folder,) = (tmp_path / "runs").iterdir()
    assert json.loads((folder / "summary.json").read_text()) == summary


@needs_mosquitto
def test_graphical_delivers_each_announcement_to_each_neighbour(tmp_path):
    run = bandshare.run("graphical", out=tmp_path / "run", settings=PATIENT)
    memory = in_memory("graphical", tmp_path)
    assert run.summary["messages"]["peer"]["deliveries"] == 100 * sum(degree for _, degree in run.graph.degree)
    assert run.summary["digest"] == memory["digest"]
    assert run.summary["messages"]["peer"] | {"resends": 0} == memory["messages"]["peer"]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("scenario", ["network1", "graphical"])
def test_every_broker_and_link_gives_the_digest_of_memory(tmp_path, scenario, way):
    run = bandshare.run(scenario, rounds=12, seed=7, settings=PATIENT, out=tmp_path / "run", **way)
    assert run.summary["digest"] == in_memory(scenario, tmp_path, rounds=12, seed=7)["digest"]
    assert run.summary["digest"] != in_memory(scenario, tmp_path / "other", rounds=12, seed=8)["digest"]


def test_every_rule_and_a_users_own_share_a_changing_lossy_world(tmp_path):
    (tmp_path / "my rule.py").write_text(MY_RULE)
    rules = [
        *(rule for rule in BUILT_IN if rule not in RADIO_RULES),
        f"{tmp_path}/my rule.py:Gossip",
    ]
    groups = [{"rule": rule, "count": 1 + ("Gossip" in rule), "sensing": True} for rule in rules]
    settings = PATIENT | {
        "groups": [*groups, {"rule": "exponential", "count": 1, "join": 5, "leave": 30, "announce": "change"}],
        "peer_links": {"loss": 0.2, "burst": 3, "delay": 2},
        "changes": [{"round": 9, "every": 10, "availability": [0.9, 0.2, 0.1]}],
        "spectrum.burst": [20, 20, 20],
        "prices": {"air_bit": 1, "switch": 100},
    }
    run = bandshare.run("network1", rounds=40, settings=settings, out=tmp_path / "run")
    memory = in_memory("network1", tmp_path, rounds=40, settings=settings)
    for figure in ("digest", "net_throughput"):
        assert run.summary[figure] == memory[figure]
    for count in ("publishes", "deliveries", "heard", "air_bits"):
        assert run.summary["messages"]["peer"][count] == memory["messages"]["peer"][count] > 0
    (tmp_path / "my rule.py").unlink()
    again = cli("run", run.folder / "scenario.toml", "--json", cwd=tmp_path)
    assert json.loads(again.stdout)["digest"] == memory["digest"]


def test_the_digest_is_as_documented(tmp_path):
    settings = {"groups.1.join": 3}
    summary = in_memory("cheater", tmp_path, rounds=6, settings=settings)
    rows = pd.read_parquet(tmp_path / "memory" / "rounds.parquet").fillna(-1).set_index(["round", "user"])
    digest = hashlib.sha256()
    for cell in ((round_, user) for round_ in range(6) for user in range(100)):
        band, second, throughput = (
            rows.loc[cell, ["band", "second_band", "throughput"]] if cell in rows.index else (-1, -1, 0)
        )
        digest.update(struct.pack("<hhd", int(band), int(second), throughput))
    assert digest.hexdigest() == summary["digest"]


def test_a_run_works_inside_a_running_event_loop_and_gives_data_frames(tmp_path):
    async def notebook_cell():
        return bandshare.run("lattice", rounds=5, settings=PATIENT | {"groups.0.count": 4}, out=tmp_path / "run")

    summary = asyncio.run(notebook_cell()).summary
    run = bandshare.load(tmp_path / "run")
    assert run.summary == summary
    assert (len(run.rounds), len(run.metrics), list(run.users["degree"])) == (20, 5, [2] * 4)
    assert run.messages.groupby("plane")["publishes"].sum()["peer"] == 20
    assert run.metrics["welfare"].iloc[-1] == pytest.approx(summary["welfare"])
    assert summary["digest"] in repr(run)
