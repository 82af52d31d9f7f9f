"""Our own bandit rule. scripts/check-references holds it to its targets in full."""

from math import log

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bandshare_protocol.wire.actions import Announcement
from tests.agents.rules.bandits.problems import HELD_OUT, HELD_OUT_SEEDS, LOSSY, REFERENCES, problem, scores
from tests.agents.rules.driving import started
from tests.channel_model.formulas import examples
from tests.playing import experiment_of, metrics_of

MC_TOP_M = REFERENCES["mc-top-m"][0][0]


@pytest.mark.parametrize(("links", "share"), [({}, 1 / 6), (LOSSY, 1 / 2)], ids=["clear", "lossy"])
def test_a_few_announcements_save_most_of_the_regret(links, share):
    played = scores("pool", range(4), links)
    assert played.regret.mean() <= share * MC_TOP_M and played.most_announcements.max() <= 15


def test_so_they_do_with_more_bands_than_an_announcement_holds():
    settings = problem(*HELD_OUT["6 users, 40 bands"]) | {"rounds": 1000}
    ours, theirs = (scores(rule, HELD_OUT_SEEDS[:1], settings) for rule in ("pool", "mc-top-m"))
    assert ours.regret[0] <= theirs.regret[0] / 2


@examples(25)
@given(st.integers(1, 6), st.integers(0, 30), st.sampled_from([0, 0.3, 0.9]), st.integers(0, 9), st.floats(0, 4))
def test_no_loss_or_delay_makes_users_collide_or_pass_the_budget(users, spare, loss, delay, budget):
    availability = np.random.default_rng(spare).random(users + spare).tolist()
    settings = {"rounds": 100, "peer_links": {"loss": loss, "delay": delay}, "groups.0.budget": budget}
    played = scores("pool", [spare], problem(users, availability) | settings)
    assert not played.collisions[0] and played.most_announcements[0] <= 1 + budget * log(100)


def test_a_gift_is_said_again_and_taken_only_once():
    station = started("pool", weights=[1] * 9)  # user 0 of 10, who is dealt band 0

    def hear(round_, sender, taker, handovers):
        said = Announcement(sender, round_, 1, (1, 9, 0.9, 9, 2, 5, 0.8, taker, handovers))
        station.step(round_, 0.0, [said], {"free": 0.0, "collided": False})
        return station.rule.holders[2]

    assert [hear(0, 2, 3, 1), hear(1, 3, 4, 2), hear(2, 2, 3, 1), hear(3, 4, 0, 3)] == [3, 4, 4, 0]
    assert station.band == 2 and station.rule.counts[2] == 5


@examples(50)
@given(st.lists(st.lists(st.sampled_from([-1, 0, 0.5, 1, 2, 3, 9, 1e300]), min_size=4, max_size=9), max_size=6))
def test_other_rules_numbers_do_not_break_it(heard):
    station = started("pool", weights=[1] * 9)
    for round_, values in enumerate(heard):
        told = {"free": 1.0, "collided": False}
        assert 0 <= station.step(round_, 0.0, [Announcement(1, round_, 0, tuple(values))], told) < 3
        station.announcement(round_ + 1)


def groups(*changes):
    return {"groups": [{"rule": "pool"} | each for each in changes]}


@pytest.mark.parametrize(
    ("settings", "optimum"),
    [
        (groups({"count": 14}), 4.4),
        (groups({"count": 4}, {"count": 2, "join": 200}), 3.9),
        (groups({"count": 3}, {"count": 3, "rule": "kl-ucb"}), 3.9),
        (groups({"count": 9}) | {"topology.kind": "lattice"}, 7.7),
        (groups({"count": 3}) | {"topology": {"kind": "lattice", "columns": 3}}, 2.6),
        (groups({"count": 6}) | {"spectrum.slots": 100}, 3.9),
    ],
    ids=["a crowd", "late joiners", "other rules", "a lattice", "a hub", "many slots"],
)
def test_it_ends_near_the_optimum_in_other_worlds(settings, optimum):
    welfare = metrics_of(experiment_of("nine-bands", settings | {"rounds": 1000})).welfare
    assert welfare[-200:].mean() >= 0.9 * optimum
