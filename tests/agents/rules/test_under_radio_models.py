"""The built-in rules, where bands overlap and throughputs are in Mbit/s."""

import numpy as np
import pytest

import bandshare
from bandshare_agents.neighbourhood import Neighbourhood
from bandshare_agents.registry import BUILT_IN
from bandshare_agents.rules.pool import Pool
from bandshare_agents.site_survey import SiteSurvey
from bandshare_protocol.errors import InputError
from bandshare_protocol.wire.actions import Announcement
from tests.playing import experiment_of, whole_run


def final_welfare(rule, model, seed):
    settings = {"payoff.model": model, "seed": seed, "rounds": 100, "groups.0.rule": rule}
    return whole_run(experiment_of("office", settings)).throughput[-1].sum()


@pytest.mark.parametrize("scenario", ["office", "d2d"])
@pytest.mark.parametrize("rule", [rule for rule in BUILT_IN if rule not in ("best-response", "wmmse")])
def test_every_rule_runs_with_its_defaults(rule, scenario):
    settings = {"rounds": 30, "groups.0": {"count": 6, "rule": rule}}
    throughput = whole_run(experiment_of(scenario, settings)).throughput
    assert np.isfinite(throughput).all() and throughput.max() > 1


def test_a_neighbour_on_an_overlapping_band_takes_its_share_and_gives_it_back():
    around = Neighbourhood([7], [2.0], 3, [(0, 20), (5, 25), (25, 45)])
    around.hear([Announcement(sender=7, round=0, band=0, values=())])
    assert around.clear == [0, 0.5, 2]
    around.hear([Announcement(sender=7, round=1, band=2, values=())])
    assert around.clear == [2, 2, 0]


def test_bands_that_cross_only_by_rounding_do_not_overlap():
    around = Neighbourhood([7], [1.0], 2, [(0, 0.1 + 0.2), (0.3, 0.6)])
    around.hear([Announcement(sender=7, round=0, band=0)])
    assert around.clear == [0, 1]


def last_state_in_a_mixed_pair(monkeypatch, class_, method, settings):
    """Of the one object of this class, when user 0 plays anneal and user 1 plays pool."""
    met, original = [], getattr(class_, method)
    monkeypatch.setattr(class_, method, lambda self, seen: met.append((self, seen.heard)) or original(self, seen))
    groups = [{"count": 1, "rule": "anneal"}, {"count": 1, "rule": "pool"}]
    whole_run(experiment_of("office", {"rounds": 10, "groups": groups, **settings}))
    assert any(len(said.values) == 4 for _, heard in met for said in heard)
    return met[-1][0]


def test_anneal_takes_no_report_from_pool(monkeypatch):
    survey = last_state_in_a_mixed_pair(monkeypatch, SiteSurvey, "observe", {"topology.side": 20})
    assert list(survey.reports) == [0]


def test_pool_takes_no_home_from_anneal(monkeypatch):
    """Within a metre every level is 0.5 dB over the noise, which passes for a band and for a mean."""
    near = {"topology.side": 0.6, "topology.link_distance": 0.1, "topology.radius": 1}
    faint = {"payoff.model": "sinr", "propagation.reference_db": 113.5}
    assert last_state_in_a_mixed_pair(monkeypatch, Pool, "choose", near | faint).homes == {}


@pytest.mark.parametrize("model", ["wifi", "sinr"])
def test_anneal_gains_from_what_it_measures(model):
    anneal, rival = (sum(final_welfare(rule, model, seed) for seed in range(3)) for rule in ("anneal", "exponential"))
    assert anneal > 1.15 * rival


@pytest.mark.parametrize("seed", range(5))
def test_anneal_avoids_access_points_that_never_announce(seed):
    groups = [{"count": 1, "rule": "anneal"}, *({"count": 1, "rule": "fixed", "channel": each} for each in (1, 11))]
    settings = {"seed": seed, "rounds": 60, "groups": groups, "topology.side": 20, "spectrum.bands": "wifi-2.4-1-6-11"}
    settings |= {"payoff.other_channel_dbm": -40, "topology.link_distance": 1}  # so that leaks do no harm
    assert whole_run(experiment_of("office", settings)).band[-1].tolist() == [1, 0, 2]


def test_anneal_shares_a_channel_rather_than_starve_between_two_that_leak():
    groups = [{"count": 1, "rule": "anneal"}, *({"count": 1, "rule": "fixed", "channel": each} for each in (1, 11))]
    settings = {"seed": 2, "rounds": 60, "groups": groups, "topology.side": 20, "spectrum.bands": "wifi-2.4-1-6-11"}
    assert whole_run(experiment_of("office", settings)).throughput[-1, 0] > 15


def test_the_reports_of_anneal_give_one_result_on_two_engines(tmp_path):
    settings = {"rounds": 25, "groups.0": {"count": 4, "rule": "anneal"}, "topology.side": 40}
    run = bandshare.run("office", settings=settings, on="memory", out=tmp_path / "a")
    assert bandshare.run(tmp_path / "a", on="processes", out=tmp_path / "b").summary["digest"] == run.summary["digest"]


def test_fixed_is_no_contender_beside_users_who_choose(tmp_path):
    groups = [{"count": 3, "rule": "lastra"}, {"count": 3, "rule": "random"}]
    with pytest.raises(InputError, match="contender 'fixed': fixed users are left out of the metrics"):
        bandshare.compare("office", rules="lastra,fixed", runs=2, settings={"groups": groups}, out=tmp_path / "a")
