"""What the medium tells users: measured throughput, prices, sensing, and when to stop."""

from itertools import product

import numpy as np
import pytest

from bandshare_channel.block import Block
from bandshare_channel.medium.by_user import ByUser
from bandshare_channel.medium.round import Medium
from bandshare_channel.network import Network
from bandshare_channel.world.roster import Roster
from bandshare_protocol.world.frames import air_bits
from tests.channel_model.formulas import MACS, Case, complete_case

PATH = {(0, 1): 1, (1, 2): 1}


def medium_of(case, spectrum=None, talks=None, senses=None, **tables):
    world, nobody = case.world(spectrum, **tables), [False] * case.users
    needs = {"sensed": np.array(senses)} if senses else {}
    stays = np.zeros(case.users, int), np.full(case.users, world.rounds)
    roster = Roster(*stays, np.array(talks or nobody), ~np.array(nobody), needs)
    return Medium(Network(world, case.graph), roster)


def play(medium, choices, rounds):
    return np.array([ByUser(medium).play(choices, {}).throughputs for _ in range(rounds)])


@pytest.mark.parametrize("first", [(0,), (0, 2)])
@pytest.mark.parametrize("complete", [True, False])
@pytest.mark.parametrize(("model", "mac"), [*product(["congestion"], MACS), ("anti-coordination", "equal")])
def test_the_mean_measured_payoff_is_the_expected_one(model, mac, complete, first):
    case, rounds = complete_case(6, [3, 5, 8], model, mac), 400
    if not complete:
        case.complete, case.weights = (
            False,
            {(0, 1): 2, (0, 2): 1, (1, 2): 0.5, (2, 3): 1, (0, 3): 1, (0, 4): 1, (4, 5): 3},
        )
    profile = [first, (0,), (0,), (1,), (2,), ()]
    choices = [bands if len(bands) == 2 else (*bands, -1)[0] for bands in profile]
    got = play(medium_of(case, {"slots": 500}, rounds=rounds), choices, rounds)
    error = got.std(axis=0) / rounds**0.5
    assert (np.abs(got.mean(axis=0) - np.array(case.payoffs(profile), float)) <= 4 * error).all()
    assert error[3 if mac == "collision" else 0] > 0


@pytest.mark.parametrize("missed", [0, 0.2])
@pytest.mark.parametrize("mac", MACS)
def test_a_free_slot_has_at_most_one_winner(mac, missed):
    free = play(medium_of(complete_case(1, [6]), {"slots": 50}), [0], 200)[:, 0]
    won = play(medium_of(complete_case(5, [6], mac=mac), {"slots": 50, "missed_detection": missed}), [0] * 5, 200).sum(
        axis=1
    )
    assert (won <= free + 1e-12).all()
    assert np.allclose(won, free) == (mac in ("equal", "contention"))


def test_a_longer_run_starts_as_the_shorter_one_did():
    runs = [play(medium_of(complete_case(3, [3, 8], mac="aloha"), rounds=n), [0, 1, 1], 140) for n in (140, 900)]
    assert (runs[0] == runs[1]).all()


def test_payoffs_and_quality_follow_a_change():
    changes = [{"round": 2, "availability": [0.9, 0.1]}]
    medium = medium_of(complete_case(2, [2, 8]), {"feedback": "expected"}, changes=changes)
    seen = [(medium.outcomes.quality_for(0), list(ByUser(medium).play([0, 1], {}).throughputs)) for _ in range(3)]
    assert seen == [((0.2, 0.8), [0.2, 0.8])] * 2 + [((0.9, 0.1), [0.9, 0.1])]


def test_prices_take_slots_for_switching_sending_and_listening():
    spectrum, prices = {"feedback": "expected", "slots": 1000}, {"switch": 100.0, "air_bit": 2.0}
    medium = medium_of(Case(3, PATH, [5, 5]), spectrum, talks=[True, True, False], prices=prices)
    rows = [ByUser(medium).play([0, 1, -1], {}).played.row, ByUser(medium).play([1, 1, 0], {1: (30, 0)}).played.row]
    block, frame = Block.of_rows(0, rows), 2 * air_bits("bare", 1, 2, 0)
    assert block.net_throughput[0].tolist() == block.throughput[0].tolist()
    # User 2 has only just joined, and has no receiver for announcements.
    kept = [1 - (100 + frame) / 1000, 1 - frame / 1000, 1]
    assert (block.net_throughput[1] / block.throughput[1]).tolist() == pytest.approx(kept)


def test_a_price_cannot_take_more_than_the_round():
    medium = medium_of(complete_case(1, [5, 5]), {"slots": 10, "feedback": "expected"}, prices={"switch": 50.0})
    assert [ByUser(medium).play([band], {}).played.row["net_throughput"][0] for band in (0, 1)] == [0.5, 0]


def test_a_sensing_user_sees_the_bands_of_its_neighbours_on_the_air():
    medium = medium_of(Case(4, PATH | {(2, 3): 1}, [5, 5]), senses=[False, True, False, False])
    assert ByUser(medium).play([(0, 1), 0, -1, 1], {}).told == {1: {"sensed": {0: (0, 1)}}}


@pytest.mark.parametrize(("beta", "rounds"), [(0.0, 4), (0.5, 4), (0.75, 2)])
def test_the_stop_rule_waits_until_no_payoff_moves_by_more_than_beta(beta, rounds):
    medium = medium_of(Case(3, PATH, [2, 6], "anti-coordination"), stop={"beta": beta})
    for choices in ([0, 0, 0], [1, 0, 0], [1, 0, 1], [1, 0, 1], [1, 0, 1]):
        if not medium.finished:
            ByUser(medium).play(choices, {})
    assert (medium.finished, medium.round) == (True, rounds)


def test_the_stop_rule_ignores_users_off_the_air():
    medium = medium_of(Case(3, PATH, [2, 6], "anti-coordination"), stop={"beta": 0.0})
    ByUser(medium).play([0, -1, 0], {})
    ByUser(medium).play([1, -1, 0], {})
    assert medium.finished
