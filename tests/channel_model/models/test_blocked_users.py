"""A user who is blocked or silent disturbs nobody, and a slot has one winner."""

from itertools import product

import numpy as np
import pytest

import bandshare
from bandshare import theory
from bandshare_channel.actions import Actions
from bandshare_channel.medium.by_user import ByUser
from bandshare_protocol.world.mac import slot_share
from tests.channel_model.medium.test_sensing_errors import OWN_MODEL
from tests.playing import experiment_of, whole_run

MACS = ("equal", "contention", "aloha", "csma", "collision")
ONE_BAND = [[2402e6, 2422e6]]
TURNS = """
from bandshare import Action, Rule

class Turns(Rule):
    needs = ("collided",)

    def start(self):
        return Action(0, silent=self.user != 0)

    def choose(self, seen):
        assert not seen.collided
        return Action(0, silent=(seen.round + 1) % 2 != self.user)
"""


def staying(spectrum, users=2, **tables):
    return {"rounds": 20, "spectrum": spectrum, "groups": [{"rule": "fixed", "band": 0, "count": users}]} | tables


def links(model, spectrum, users=2, **tables):
    topology = {"kind": "lattice", "spacing": 10}
    return staying({"bands": ONE_BAND} | spectrum, users, payoff={"model": model}, topology=topology) | tables


@pytest.mark.parametrize("model", ["congestion", "sinr", "wifi", OWN_MODEL])
def test_a_user_who_is_always_blocked_leaves_the_band_to_its_rival(model, tmp_path):
    is_radio, spectrum = model in ("sinr", "wifi"), {"by_user": [[0], [1]]}
    scenario = links(model, spectrum) if is_radio else staying(spectrum, payoff={"model": model})
    summary = bandshare.run(scenario, on="memory", out=tmp_path / "run").summary
    alone = theory.payoffs(scenario, [-1, 0])[1]
    assert (summary["throughput"], summary["welfare"]) == pytest.approx((alone, alone))
    assert summary["collisions"] == (None if model == OWN_MODEL else 0)


@pytest.mark.parametrize("model", ["sinr", "wifi"])
def test_links_that_take_turns_never_collide(model, tmp_path):
    (tmp_path / "turns.py").write_text(TURNS)
    scenario = links(model, {}, groups=[{"rule": f"{tmp_path / 'turns.py'}:Turns", "count": 2}])
    assert bandshare.run(scenario, on="memory", out=tmp_path / "run").summary["collisions"] == 0


@pytest.mark.parametrize("model", ["sinr", "wifi"])
def test_in_a_round_of_one_slot_a_rival_is_there_or_is_not(model):
    scenario = links(model, {"by_user": [[0.5], [1]], "slots": 1})
    shared, alone = (theory.payoffs(links(model, {}), bands)[1] for bands in ([0, 0], [-1, 0]))
    first, second = whole_run(experiment_of(scenario)).throughput.T
    assert second == pytest.approx(np.where(first > 0, shared, alone)) and 0 < (first > 0).mean() < 1


def test_a_link_on_a_band_that_overlaps_interferes_only_while_its_own_band_is_free():
    def payoffs(availability, bands):
        spectrum = {"bands": [*ONE_BAND, [2412e6, 2432e6]], "availability": availability}
        return theory.payoffs(links("sinr", spectrum), bands)[0]

    wanted = 0.8 * (0.3 * payoffs([1, 1], [0, 1]) + 0.7 * payoffs([1, 1], [0, -1]))
    assert payoffs([0.8, 0.3], [0, 1]) == pytest.approx(wanted, rel=1e-6)


def test_nobody_senses_hears_or_counts_a_blocked_user():
    experiment = experiment_of(links("sinr", {"by_user": [[0], [1]]}))
    needs = ("sensed", "load", "collided", "interference_dbm", "neighbour_dbm")
    experiment.roster.needs = dict.fromkeys(needs, np.ones(2, bool))
    with_it, without = (ByUser(experiment.medium()).play(bands, {}) for bands in ([0, 0], [-1, 0]))
    assert with_it.told[1] == without.told[1]
    assert (with_it.told[0]["sensed"], with_it.told[0]["load"], with_it.told[0]["collided"]) == ({1: (0,)}, [1], False)


@pytest.mark.parametrize("mac", MACS)
@pytest.mark.parametrize("slots", [1, 7, 500])
@pytest.mark.parametrize("spectrum", [{"availability": [0.9], "false_alarm": 0.01}, {"by_user": [[1], [0.8], [0.9]]}])
def test_users_who_all_interfere_win_no_more_slots_than_there_are(mac, slots, spectrum):
    scenario = staying(spectrum | {"slots": slots}, 3, payoff={"mac": mac}, rounds=60)
    assert whole_run(experiment_of(scenario)).throughput.sum(axis=1).max() <= 1 + 1e-9


def test_a_graph_that_happens_to_have_every_edge_has_one_winner_too():
    scenario = staying(
        {"availability": [1.0]}, 4, payoff={"mac": "contention"}, topology={"kind": "random", "side": 0.1}
    )
    assert whole_run(experiment_of(scenario)).throughput.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("mac", ["equal", "csma", "collision"])
def test_each_rival_contends_with_its_own_chance(mac):
    chances = np.array([1, 0.9, 0.5, 0.2, 0])
    wanted = np.zeros(5)
    for sending in map(np.array, product([False, True], repeat=5)):
        share = slot_share(mac, int(sending.sum())) if sending.any() else 0
        wanted += np.where(sending, chances, 1 - chances).prod() * share * sending
    scenario = staying({"by_user": chances[:, None].tolist()}, 5, payoff={"mac": mac})
    assert theory.payoffs(scenario, [0] * 5) == pytest.approx(wanted, abs=1e-11)


def test_a_round_of_many_slots_varies_as_much_as_all_its_slots_would():
    scenario = staying({"by_user": [[1], [0.5]], "slots": 400}, payoff={"mac": "collision"}, rounds=1500)
    got = whole_run(experiment_of(scenario)).throughput[:, 0]
    assert (got.mean(), got.std()) == pytest.approx((0.5, (0.25 / 400) ** 0.5), abs=0.002)


@pytest.mark.parametrize(("model", "users", "free"), [("sinr", 14, 0.7), ("sinr", 13, 0.1), ("wifi", 13, 0.5)])
def test_the_sample_gives_the_welfare_of_all_sets_of_senders_to_a_hundredth(model, users, free):
    chances = np.append(np.linspace(free / 2, free, users - 1), 1)
    sampled = experiment_of(links(model, {"by_user": chances[:, None].tolist()}, users)).network
    sending = np.array([(*others, True) for others in product([False, True], repeat=users - 1)])
    controls = {name: np.tile(values, (len(sending), 1)) for name, values in sampled.usual_controls().items()}
    every_set = Actions(np.where(sending, 0, -1), None, controls)
    paid = experiment_of(links(model, {}, users)).network.game.expected_in_rounds(np.ones((len(sending), 1)), every_set)
    welfare = np.where(sending, chances, 1 - chances).prod(axis=1) @ paid.sum(axis=1)
    assert sampled.game.expected(np.ones(1), every_set[-1]).sum() == pytest.approx(welfare, rel=0.01)


@pytest.mark.parametrize("model", ["sinr", "wifi"])
def test_a_demand_cuts_each_round_short_and_not_their_mean(model):
    group = {"rule": "fixed", "band": 0, "count": 1, "demand_mbps": 10}
    scenario = links(model, {"availability": [0.4], "slots": 1}, groups=[group])
    assert theory.payoffs(scenario, [0]) == pytest.approx([4], rel=0.002)
