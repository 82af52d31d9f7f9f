"""Welfare goes by the primaries that were there, and by the airtime that announcements took."""

import numpy as np
import pytest

import bandshare
from bandshare.theory.judging.observer import Observer
from tests.channel_model.medium.test_sensing_errors import OWN_MODEL

STICKY = """
from bandshare import Rule

class Sticky(Rule):
    def choose(self, seen):
        return seen.band if seen.throughput else (seen.band + 1) % self.bands
"""


def bursty(rule="random", users=1, **tables):
    spectrum = {"availability": [0.5] * 3, "burst": [12] * 3, "slots": 1} | tables.pop("spectrum", {})
    return {"rounds": 600, "spectrum": spectrum, "groups": [{"rule": rule, "count": users}]} | tables


def test_a_rule_that_follows_the_bursts_has_more_welfare_and_less_regret(play, tmp_path):
    (tmp_path / "sticky.py").write_text(STICKY)
    blind, sticky = play(bursty()), play(bursty(f"{tmp_path / 'sticky.py'}:Sticky"))
    for run in (blind, sticky):
        metrics = run.metrics
        assert metrics["welfare"].tolist() == metrics["throughput"].tolist()
        assert run.summary["system_regret"] == (metrics["optimum"] - metrics["throughput"]).sum()
        assert (run.summary["nash_share"], run.summary["usual_welfare"]) == (1, 0.5)
    assert blind.metrics["optimum"].tolist() == sticky.metrics["optimum"].tolist()
    assert sticky.summary["system_regret"] < 0.5 * blind.summary["system_regret"]


@pytest.mark.parametrize("model", ["congestion", "anti-coordination", "sinr", "wifi", OWN_MODEL])
def test_where_only_the_primaries_are_drawn_each_rounds_welfare_is_its_throughput(model, play):
    changes = [{"round": 20, "availability": [0.9, 0.2, 0.7]}]
    scenario = bursty(users=3, rounds=40, payoff={"model": model}, spectrum={"slots": 30}, changes=changes)
    if model in ("sinr", "wifi"):
        scenario["spectrum"]["bands"] = "wifi-2.4-1-6-11"
        scenario |= {"topology": {"kind": "lattice"}, "groups": [{"rule": "random", "count": 3, "demand_mbps": 12}]}
    run = play(scenario)
    assert run.metrics["welfare"].tolist() == pytest.approx(run.metrics["throughput"].tolist(), rel=1e-6, abs=1e-9)
    if model in ("congestion", "anti-coordination"):
        assert (run.metrics["welfare"] <= run.metrics["optimum"] + 1e-9).all()
    else:
        assert run.summary["system_regret"] is None and "32 different worlds" in run.summary["no_system_regret"]


def test_equilibrium_and_settling_go_by_the_mean_availability(play):
    scenario = bursty("best-response", 6, spectrum={"availability": [0.3, 0.5, 0.8]}, rounds=100)
    steady = scenario | {"spectrum": {"availability": [0.3, 0.5, 0.8], "slots": 1}}
    with_bursts, without = play(scenario).summary, play(steady).summary
    for name in ("nash_share", "settling_round", "equilibria", "jain", "fair_share"):
        assert with_bursts[name] == without[name] is not None


def test_the_stop_rule_leaves_no_regret_for_primaries_that_would_have_moved_on(play):
    summary = play(bursty("best-response", 3, stop={"beta": 0})).summary
    assert summary["rounds"] < 600 and summary["system_regret"] is None and "stop rule" in summary["no_system_regret"]


def test_welfare_is_what_announcements_leave(play):
    settings = {"rounds": 20, "round_ms": 2, "peer_links.physical": True, "groups.0.rule": "exponential"}
    metrics = play("office", settings | {"groups.0.count": 4, "metrics.optimum": False}).metrics
    assert metrics["welfare"].tolist() == pytest.approx(metrics["throughput"].tolist())
    assert (metrics["welfare"] < 0.98 * metrics["usual_welfare"]).all()


def test_an_opened_folder_gives_what_was_judged_and_asks_no_model(play, monkeypatch):
    run = play(bursty(users=4, topology={"kind": "lattice"}))
    before = run.metrics
    monkeypatch.setattr(Observer, "_by_the_model", None)
    monkeypatch.setattr("bandshare.theory.judging.optima.Optima.follow", None)
    assert bandshare.load(run.folder).metrics.equals(before)
    assert np.ptp(before["optimum"]) > 0 and before["collisions"].iloc[-1] == run.summary["collisions"] > 0
