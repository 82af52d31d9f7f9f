"""False alarms and missed detections, held against counting every way in which users may find a slot."""

import math
from itertools import product

import numpy as np
import pytest

import bandshare
from bandshare import theory
from bandshare_channel.actions import Actions
from bandshare_protocol.world.mac import slot_share
from tests import ROOT
from tests.playing import experiment_of, whole_run

OWN_MODEL = f"{ROOT / 'examples' / 'my_model.py'}:MyModel"
ERRORS = {"false_alarm": 0.2, "missed_detection": 0.05}


def staying(counts, availability=(0.3, 0.8), **tables):
    groups = [{"rule": "fixed", "band": band, "count": count} for band, count in enumerate(counts) if count]
    spectrum = {"availability": list(availability), **ERRORS} | tables.pop("spectrum", {})
    return {"rounds": 400, "spectrum": spectrum, "groups": groups} | tables


def patterns(users, quiet):
    for sending in product([False, True], repeat=users):
        yield np.array(sending), math.prod(1 - quiet if sends else quiet for sends in sending)


@pytest.mark.parametrize("mac", ["equal", "contention", "csma", "collision"])
def test_those_who_find_a_slot_free_contend_for_it(mac):
    for users in range(1, 7):
        won = sum(chance * slot_share(mac, int(on.sum())) for on, chance in patterns(users, 0.3) if on[0])
        assert slot_share(mac, users, 0.3) == pytest.approx(won, rel=1e-12)


def test_equal_shares_follow_the_formula():
    payoffs = theory.payoffs(staying([1, 3]), [0, 1, 1, 1])
    assert payoffs == pytest.approx([0.3 * 0.8, *[0.8 * (1 - 0.2**3) / 3] * 3])


@pytest.mark.parametrize(
    "tables",
    [
        *({"payoff": {"mac": mac}} for mac in ("equal", "contention", "aloha", "csma", "collision")),
        {"payoff": {"model": "anti-coordination"}},
        {"payoff": {"model": OWN_MODEL}},
        *(
            {
                "payoff": {"model": model},
                "spectrum": {"bands": [[2402e6, 2422e6], [2412e6, 2432e6]]},
                "topology": {"kind": "lattice"},
                "propagation": {"fading": fading},
            }
            for model, fading in product(["sinr", "wifi"], ["none", "rayleigh"])
        ),
    ],
)
def test_what_users_get_averages_to_what_they_expect(tables):
    scenario = staying([2, 3], **tables)
    got = whole_run(experiment_of(scenario, {"spectrum.slots": 20})).throughput
    error = got.std(axis=0) / len(got) ** 0.5
    assert (np.abs(got.mean(axis=0) - theory.payoffs(scenario, [0, 0, 1, 1, 1])) < 4 * error).all()


@pytest.mark.parametrize(
    ("model", "fading", "most"), [("sinr", "none", 0.05), ("sinr", "rayleigh", 0.05), ("wifi", "none", 1e-4)]
)
def test_a_link_gains_from_the_false_alarms_of_its_rivals(model, fading, most):
    scenario = {
        "spectrum": {"bands": [[2402e6, 2422e6]]},
        "payoff": {"model": model},
        "propagation": {"fading": fading},
        "topology": {"kind": "random", "side": 70},
        "groups": [{"rule": "random", "count": 5}],
    }
    network, free = experiment_of(scenario).network, np.ones(1)
    actions = Actions(np.zeros(5, int), None, network.usual_controls())
    counted = sum(
        chance * network.game.expected(free, Actions(actions.band, None, {**actions.controls, "silent": 1.0 - on}))
        for on, chance in patterns(5, 0.3)
    )
    game = experiment_of(scenario, {"spectrum.false_alarm": 0.3}).network.game
    assert game.expected(free, actions) == pytest.approx(counted, abs=most)
    assert game.alternatives(free, actions)[:, 0] == pytest.approx(game.expected(free, actions))
    assert np.abs(0.7 * network.game.expected(free, actions) - counted).max() > 1.5 * most


def test_a_user_earns_only_in_slots_that_it_found_free():
    scenario = {
        "rounds": 4000,
        "spectrum": {"availability": [0.5], "slots": 1, "false_alarm": 0.2, "missed_detection": 0.3},
        "payoff": {"mac": "collision"},
        "groups": [{"rule": "rho-rand", "count": 1}],
    }
    block = whole_run(experiment_of(scenario))
    assert (block.throughput <= block.free).all()
    assert (block.throughput.mean(), block.free.mean()) == pytest.approx((0.4, 0.55), abs=0.03)


@pytest.mark.parametrize("mac", ["equal", "aloha", "csma", "collision"])
@pytest.mark.parametrize(("users", "quiet"), [(2, 0.9), (5, 0.1), (9, 0.6), (130, 0.05)])
def test_the_optimum_is_the_best_of_all_occupancies(mac, users, quiet):
    availability = [0.1, 0.9, 0.4]
    total = [count and count * slot_share(mac, count, quiet) for count in range(users + 1)]
    splits = ((a, b, users - a - b) for a in range(users + 1) for b in range(users + 1 - a))
    best = max(sum(free * total[count] for free, count in zip(availability, split, strict=True)) for split in splits)
    found = theory.optimum(users, availability=availability, mac=mac, settings={"spectrum.false_alarm": quiet})
    assert (found.welfare, found.exact) == (pytest.approx(best, rel=1e-12), True)


def test_the_optimum_of_one_band_on_a_sparse_graph():
    scenario = staying([4], [0.5], topology={"kind": "lattice", "columns": 4})
    assert theory.optimum(scenario).welfare == pytest.approx(theory.payoffs(scenario, [0] * 4).sum())


def test_the_harm_to_primaries_is_weighed_by_how_busy_each_is(tmp_path):
    scenario = staying([4], changes=[{"round": 100, "availability": [0.9, 0.8]}])
    run = bandshare.run(scenario, on="memory", out=tmp_path / "run")
    hit = 1 - 0.95**4
    assert run.summary["primary_collision_share"] == pytest.approx(hit * (70 + 30) / (90 + 90))
    assert run.metrics["primary_collision_share"][[0, 399]].tolist() == pytest.approx([hit * 7 / 9, hit / 3])
    assert "Primaries hit" in repr(run)
    assert run.plot("primaries").axes[0].get_ylabel() == "Primaries' busy slots hit (%)"


def test_only_a_sweep_with_errors_has_the_figure(tmp_path):
    scenario = staying([2], [0.5], spectrum={"false_alarm": 0}, rounds=5)
    sweep = bandshare.sweep(scenario, runs=2, vary={"spectrum.missed_detection": [0, 0.1]}, out=tmp_path / "sweep")
    assert sweep.runs["primary_collision_share"].fillna(-1).tolist() == pytest.approx([-1, -1, 0.19, 0.19])
    assert sweep.plot("primaries").axes[0].get_ylabel() == "Primaries' busy slots hit (%)"
    assert sweep.curves["primary_collision_share"].fillna(-1).tolist() == pytest.approx([-1] * 5 + [0.19] * 5)


def test_a_chart_over_settings_draws_shares_in_percent(tmp_path):
    vary = {"spectrum.missed_detection": [0.1, 0.2]}
    sweep = bandshare.sweep(staying([2], [0.5], rounds=5), runs=2, vary=vary, out=tmp_path / "sweep")
    axes = sweep.plot("primaries-by-setting").axes[0]
    assert (axes.get_ylabel(), list(axes.lines[0].get_ydata())) == ("Primaries hit (%)", pytest.approx([19, 36]))
