"""Drawn stations: where they are, what a rule is told of them, and what a run keeps of each."""

from pathlib import Path

import numpy as np
import pytest

import bandshare
from bandshare import InputError
from bandshare.results.terminal_summary import summary_text
from bandshare_protocol.errors import RunError
from tests.channel_model.world.rounds import sites_of
from tests.playing import experiment_of, interrupted

FLOOR = {
    "rounds": 6,
    "spectrum": {"bands": "wifi-2.4-1-6-11"},
    "payoff": {"model": "wifi"},
    "topology": {"kind": "random", "side": 60, "link_distance": [3, 15], "stations": [1, 4]},
    "groups": [{"rule": "random", "count": 5}],
    "metrics": {"optimum": False},
}
MOVING = {"round_ms": 100, "mobility": {"model": "waypoint", "speed": 20}}
OWN_CODE = """
import numpy as np
from bandshare import Mobility, Model, Rule, outcome

class ByLevels(Rule):
    needs = ("station_dbm",)

    def choose(self, seen):
        self.record_value("levels", seen.station_dbm)
        return int(len(seen.station_dbm) - sum(seen.station_dbm) + seen.round) % self.bands

class ByNumbers(Rule):
    needs = ("numbers",)

    def choose(self, seen):
        self.record_value("numbers", seen.numbers)
        return 0

class InTurn(Model):
    propagates = serves_stations = True

    def step(self, round, availability, actions):
        self.round = round
        return np.full(self.users, 6.0)

    def station_shares(self, availability, actions):
        first = self.graph.first_stations
        return np.bincount(first[:-1] + self.round % np.diff(first), minlength=first[-1])

    @outcome(per_station=True)
    def numbers(self, availability, actions):
        return np.arange(len(self.graph.station_owners)) + self.round / 1

class TooMuch(InTurn):
    def station_shares(self, availability, actions):
        return np.ones(len(self.graph.station_owners))

class Spin(Mobility):
    def move(self, round):
        return self.first_positions

    def move_receivers(self, round, positions):
        return positions + round
"""
BY_LEVELS = {"groups.0.rule": "own.py:ByLevels"}


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("own.py").write_text(OWN_CODE)


def test_a_users_first_station_is_the_receiver_that_it_would_have_alone():
    alone = experiment_of(FLOOR, {"groups.0.count": 40, "topology.stations": 1}).graph
    graph = experiment_of(FLOOR, {"groups.0.count": 40}).graph
    assert set(np.diff(graph.first_stations)) == {1, 2, 3, 4}
    assert np.array_equal(graph.station_places[graph.first_stations[:-1]], alone.receivers)
    metres = np.hypot(*graph.station_offsets.T)
    assert 3 <= metres.min() < metres.max() <= 15
    assert 0 <= graph.station_places.min() < graph.station_places.max() <= 60


def test_stations_in_cells_are_in_their_own_cell():
    graph = experiment_of(FLOOR, {"topology": {"kind": "cells", "spacing": 90, "stations": 20}}).graph
    metres = np.hypot(*graph.station_offsets.T)
    assert len(metres) == 100 and 35 <= metres.min() < metres.max() <= 90 / 3**0.5


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"topology.stations": 0}, "from 1 to 100"),
        ({"topology.stations": [4, 2]}, "the least count comes first"),
        ({"topology.stations": [1, 100], "groups.0.count": 1001}, "up to 100,100 stations are over the limit"),
        ({"payoff.model": "sinr"}, 'sinr plays one receiver for each user. Set payoff.model = "wifi"'),
        ({"topology": {"kind": "file", "gains": "gains.csv", "stations": 2}}, "a table of gains has one receiver"),
        (MOVING | {"mobility.moves": "receivers"}, 'Set mobility.moves = "links"'),
        (MOVING | {"mobility": {"model": "own.py:Spin"}}, r"Remove its move_receivers\(\)"),
    ],
)
def test_stations_that_cannot_be_played_are_refused(settings, message):
    with pytest.raises(InputError, match=rf"topology\.stations.*{message}"):
        experiment_of(FLOOR, settings)


def test_stations_move_with_their_access_point_and_keep_their_own_gains():
    network = experiment_of(FLOOR, MOVING | {"propagation.antenna_gain_db": 3}).network
    first, *_, last = sites_of(network)
    assert not np.allclose(first.graph.positions, last.graph.positions)
    assert np.allclose(first.graph.station_offsets, last.graph.station_offsets, atol=1e-5)
    stations = np.arange(len(last.graph.station_owners))[:, None]
    standing = network.gains.moved(last.graph)
    assert np.allclose(
        last.gains.at_stations(stations, np.arange(5)), standing.at_stations(stations, np.arange(5)), atol=0
    )
    assert np.allclose(last.gains.matrix(), standing.matrix(), atol=0)


def test_each_station_has_a_fade_of_its_own():
    fading = {"round_ms": 100, "rounds": 400, "propagation": {"fading": "rayleigh", "doppler_hz": 4}}
    network = experiment_of(FLOOR, fading | {"topology.stations": 2}).network
    own = np.arange(10), network.graph.station_owners
    fades = np.array([site.gains.at_stations(*own, 0) for site in sites_of(network)]) / network.gains.at_stations(*own)
    assert fades.mean(axis=0) == pytest.approx(1, abs=0.2)
    assert np.abs(np.corrcoef(fades.T) - np.eye(10)).max() < 0.25


@pytest.mark.parametrize("settings", [{}, MOVING, {"groups.0.period": 2}], ids=["still", "moving", "period"])
def test_a_rule_sees_the_levels_that_the_table_of_stations_has(play, settings):
    run = bandshare.load(play(FLOOR, BY_LEVELS | settings).folder)
    told = run.values.groupby(["user", "position"])["value"].last()
    assert told.tolist() == pytest.approx(run.stations["level_dbm"].tolist(), abs=0.011)
    assert len(told) > 5
    own_ends = run.positions.query("round == 5")[["x", "y"]].to_numpy()[run.stations["user"]]
    metres = np.hypot(*(run.stations[["x", "y"]].to_numpy() - own_ends).T)
    assert np.corrcoef(np.log(metres), told)[0, 1] == pytest.approx(-1)


def test_every_engine_tells_a_rule_the_same_levels(play):
    run = play(FLOOR, BY_LEVELS)
    as_processes = bandshare.run(FLOOR, settings=BY_LEVELS, out="processes", progress=False)
    assert as_processes.summary["digest"] == run.summary["digest"]
    assert as_processes.stations.equals(run.stations)
    scenario = FLOOR | {"groups": [{"rule": "own.py:ByLevels", "count": 5}]}
    sweep = bandshare.sweep(scenario, 3, out="sweep", workers=1, compiled=True, progress=False)
    assert sweep.summary["played"][0]["compiled"] == 3
    assert sweep.runs["digest"].tolist() == [play(scenario, {"seed": seed}).summary["digest"] for seed in (1, 2, 3)]


def test_a_rule_among_learners_sees_its_stations():
    groups = [{"rule": "external", "count": 1}, {"rule": "own.py:ByLevels", "count": 4}]
    env = bandshare.vector_env(FLOOR | {"groups": groups}, copies=2)
    env.reset(seed=1)
    for _ in range(3):
        seen, rewards, *_ = env.step(np.zeros((2, 3), int))
    assert env.observation_space.contains(seen) and (rewards > 0).all()


def test_a_model_with_state_shares_out_each_round_and_tells_of_each_station(play):
    groups = [{"rule": "own.py:ByNumbers", "count": 1, "period": 2, "phase": 0}, {"rule": "random", "count": 1}]
    groups[1] |= {"join": 1, "leave": 4}
    settings = {"payoff.model": "own.py:InTurn", "topology.stations": 2, "rounds": 5, "groups": groups}
    run = bandshare.load(play(FLOOR, settings).folder)
    assert run.stations["throughput"].tolist() == pytest.approx([3.6, 2.4, 2, 4])
    assert np.array_equal(run.stations["last_throughput"], [6, 0, np.nan, np.nan], equal_nan=True)
    assert run.values["value"].tolist() == [0.5, 1.5, 2.5, 3.5]
    assert run.summary["stations"]["weakest"] == {"user": 1, "name": "1", "station": "0", "throughput": 2}
    assert "station 0 of user 1" in summary_text(run)
    with pytest.raises(RunError, match=r"station_shares\(\) returned \[1.0, 1.0\] .* add up to 1"):
        play(FLOOR, settings | {"payoff.model": "own.py:TooMuch"})


@pytest.mark.parametrize(
    "settings",
    [{"topology.stations": 1}, {"round_ms": 20, "groups.0.traffic": {"mbps": 0.5}}, {"spectrum.false_alarm": 0.2}],
    ids=["one station", "traffic", "sensing errors"],
)
def test_a_users_stations_get_its_throughput_together(play, settings):
    run = play(FLOOR, settings)
    by_user = run.stations.groupby("user")["throughput"].sum()
    assert by_user.tolist() == pytest.approx(run.rounds.groupby("user")["throughput"].mean().tolist())


def test_a_resumed_run_has_the_stations_of_a_whole_one(play):
    folder = interrupted(experiment_of(FLOOR), rounds=2)
    assert bandshare.resume(folder, on="memory", progress=False).stations.equals(play(FLOOR).stations)


def test_inspect_lists_each_links_stations(play):
    run = play(FLOOR)
    (findings,) = bandshare.inspect(run.folder, progress=False)
    levels = [station["signal_dbm"] for link in findings.summary["links"] for station in link["stations"]]
    assert levels == run.stations["level_dbm"].tolist()


def test_the_checks_try_rules_and_models_among_several_stations():
    Path("one.py").write_text(
        OWN_CODE.replace('self.record_value("levels", seen.station_dbm)', "(_,) = seen.station_dbm")
    )
    with pytest.raises(RunError, match="too many values"):
        bandshare.check_rule("one.py:ByLevels")
    with pytest.raises(RunError, match="add up to 1"):
        bandshare.check_model("own.py:TooMuch")
