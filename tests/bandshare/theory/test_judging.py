"""Rounds that are judged many at once, against the same rounds judged one by one from every move."""

import numpy as np
import pytest

from bandshare.theory.judging.observer import Observer
from bandshare.theory.judging.yardsticks import world_name
from bandshare_channel.actions import Actions
from bandshare_channel.block import Block
from bandshare_channel.game.equilibrium import no_move_gains
from bandshare_experiment.in_memory.engine import MemoryEngine
from tests.playing import experiment_of

USERS, BANDS = 5, 4
CHANGING = {"spectrum.availability": [0.9, 0.5, 1, 0.7], "changes": [{"round": 9, "availability": [0.2, 1, 0.6, 0.8]}]}
WORLDS = {
    "steady": {},
    "changing": CHANGING,
    "fading": {"propagation.fading": "rayleigh"},
    "false alarms": CHANGING | {"spectrum.false_alarm": 0.2},
    "demands": {"groups.0.demand_mbps": 12},
}


def small(model, keys):
    group = {"count": USERS, "rule": "q-learning", "power_dbm": [10, 20]}
    bands = [[2402e6 + 10e6 * band, 2422e6 + 10e6 * band] for band in range(BANDS)]
    settings = {"payoff.model": model, "spectrum.bands": bands, "topology.side": 110, "groups.0": group, "rounds": 30}
    return experiment_of("office", settings | keys)


def wandering(network, with_second_bands):
    """Random rounds, in which some users are silent or away, and then best replies up to an equilibrium."""
    rng, game, rounds = np.random.RandomState(5), network.game, []
    spectra = network.schedule.availability(0, network.world.rounds)
    for at, spectrum in enumerate(spectra):
        if at < 12:
            band = rng.randint(-(at < 8), BANDS, USERS)
            second = np.where((rng.rand(USERS) < 0.3 * (at < 8)) & (band >= 0), (band + 1) % BANDS, -1)
            controls = {"power_dbm": rng.choice([10.0, 20.0], USERS), "silent": 1.0 * (rng.rand(USERS) < 0.2)}
            actions = Actions(band, second if with_second_bands else None, controls)
        else:
            options = game.alternatives(spectrum, actions)
            user = (options.max(axis=1) - game.expected(spectrum, actions)).argmax()
            actions = actions.moved(user, options[user].argmax(), {"power_dbm": 20, "silent": 0})
        rounds.append((spectrum, actions))
    return rounds


def collisions_by_load(game, spectrum, actions):
    load, users = game.outcome("load", spectrum, actions), np.flatnonzero(actions.transmitting)
    second = np.full(USERS, -1) if actions.second_band is None else actions.second_band
    return sum(any(load[user, band] for band in (actions.band[user], second[user]) if band >= 0) for user in users)


@pytest.mark.parametrize("model", ["sinr", "wifi"])
@pytest.mark.parametrize("world", WORLDS)
@pytest.mark.parametrize("with_second_bands", [False, True])
def test_many_rounds_at_once_are_judged_as_each_alone(model, world, with_second_bands):
    network = small(model, WORLDS[world]).network
    game, rounds = network.game, wandering(network, with_second_bands)
    payoffs = [game.expected(*each) for each in rounds]
    rows = [
        {"band": actions.band, "throughput": paid, **actions.controls}
        | ({"second_band": actions.second_band} if with_second_bands else {})
        for (_, actions), paid in zip(rounds, payoffs, strict=True)
    ]
    judged = Observer(network).judge(Block.of_rows(0, rows))
    assert judged.welfare.tolist() == np.sum(payoffs, axis=1).tolist()
    nash = [no_move_gains(game, *each, paid) for each, paid in zip(rounds, payoffs, strict=True)]
    assert judged.nash.tolist() == nash and set(nash) == {True, False}
    assert judged.collisions.tolist() == [collisions_by_load(game, *each) for each in rounds]


@pytest.mark.parametrize("model", ["sinr", "wifi"])
@pytest.mark.parametrize("world", WORLDS)
def test_a_round_pays_what_is_expected_exactly_where_nothing_is_left_to_chance(model, world):
    network = (experiment := small(model, WORLDS[world])).network
    (block,) = MemoryEngine(experiment).blocks()
    actions = block.actions(network.controls)
    expected = network.game.expected_in_rounds(network.schedule.availability(0, block.rounds), actions)
    assert network.pays_as_expected == np.array_equal(block.throughput, expected) == (world in ("steady", "demands"))


@pytest.mark.parametrize(
    ("keys", "is_shared"),
    [
        ({}, True),
        ({"propagation.fading": "rayleigh"}, True),
        ({"propagation.shadowing_db": 4}, False),
        ({"propagation": {"model": "umi"}}, False),
        ({"topology.link_distance": [3, 9]}, False),
    ],
)
def test_seeds_share_one_search_for_the_optimum_if_they_have_the_same_gains(tmp_path, keys, is_shared):
    receivers = "topology.link_distance" not in keys
    rows = [f"{30 * user},0" + f",{30 * user},5" * receivers for user in range(USERS)]
    (path := tmp_path / "floor.csv").write_text("\n".join(["x,y" + ",rx_x,rx_y" * receivers, *rows]))
    experiment = small("sinr", {"topology": {"kind": "file", "path": str(path)}} | keys)
    one, other = (experiment.with_seed(seed).network for seed in (1, 2))
    names = {world_name(network, np.ones(BANDS), np.ones(USERS, bool)) for network in (one, other)}
    assert (len(names) == 1) == np.array_equal(one.gains.matrix(), other.gains.matrix()) == is_shared
