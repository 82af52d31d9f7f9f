from itertools import product

import numpy as np
import pytest

from bandshare_channel.actions import Actions
from bandshare_channel.game.equilibrium import is_nash
from bandshare_channel.planning.link_plans import LinkPlans
from bandshare_channel.planning.optimum import optimum_of
from bandshare_channel.world.propagation import LIGHT, chance_of_sight, path_loss
from bandshare_protocol.world.propagation import Propagation
from tests.channel_model.models.links import AS_IN_NS3, d2d_sums, links_at, on, payoffs
from tests.playing import experiment_of

MODELS = pytest.mark.parametrize("model", ["sinr", "wifi"])


def scattered(count, side):
    return np.random.RandomState(3).uniform(0, side, (count, 2))


@pytest.mark.parametrize(
    ("keys", "hertz", "losses"),
    [
        ({"model": "free-space"}, LIGHT / 0.125, {100: 80.0460, 2000: 106.0666}),
        ({"reference_db": 40.045997, "exponent": 3}, 1e9, {0.2: 40.046, 10: 70.0460, 80: 97.1387}),
        ({}, 2.4e9, {1: 40.052, 10: 75.052}),
        ({}, 5.15e9, {1: 46.684}),
        ({"model": "umi-los"}, 5e9, {10: 69.8591, 100: 88.4122, 1000: 119.3114}),
        ({"model": "umi-nlos"}, 5e9, {10: 76.7563, 100: 107.9432}),
        ({"model": "enterprise"}, 5e9, {10: 66.425, 20: 76.961}),
        ({"model": "p1411"}, 2.4e9, {10: 60.031, 100: 82.879}),
    ],
)
def test_path_loss_has_the_reference_values(keys, hertz, losses):
    assert path_loss(Propagation(**keys), hertz, np.array([*losses])) == pytest.approx([*losses.values()], abs=6e-4)


def test_the_default_loss_is_that_of_the_middle_of_the_bands():
    losses = [-10 * np.log10(links_at([[0, 0]], [[0, 1]], **keys).gains.own[0]) for keys in ({}, {"frequency": 5.15e9})]
    assert losses == pytest.approx([40.18, 46.68], abs=0.005)


@pytest.mark.parametrize(
    ("keys", "noise_dbm"),
    [({}, [-93.965, -84.934]), ({"noise_figure_db": 4}, [-96.965, -87.934]), ({"noise_dbm": -90}, [-90, -90])],
)
def test_the_noise_follows_each_bands_width_unless_it_is_given(keys, noise_dbm):
    bands = [[5170e6, 5190e6], [5490e6, 5650e6]]
    network = links_at([[0, 0]], [[0, 10]], "sinr", bands, reference_db=50, exponent=4, **keys)
    shannon = np.array([20, 160]) * np.log2(1 + 10 ** ((20 - 90 - np.array(noise_dbm)) / 10))
    assert [payoffs(network, band)[0] for band in (0, 1)] == pytest.approx(shannon, rel=1e-4)
    assert network.game.outcome("interference_dbm", np.ones(2), on(network))[0] == pytest.approx(noise_dbm, abs=0.01)


def test_a_wifi_link_has_a_lower_rate_in_the_noise_of_a_wider_band():
    bands = [[5170e6, 5190e6], [5490e6, 5650e6]]
    thermal, given = (links_at([[0, 0]], [[0, 30]], bands=bands, **keys) for keys in ({}, {"noise_dbm": -93.965}))
    assert payoffs(thermal, 0) == payoffs(given, 0) and payoffs(thermal, 1) < 0.8 * payoffs(given, 1)


@pytest.mark.parametrize("keys", [{"noise_dbm": -90, "noise_figure_db": 5}, {"reference_db": 40, "frequency": 5e9}])
def test_a_key_that_another_would_override_is_refused(keys):
    with pytest.raises(ValueError, match="Remove one of the two"):
        Propagation(**keys)


def test_a_wall_costs_seven_decibels():
    network = links_at([[1, 1]], [[21, 1]], model="enterprise", frequency=5e9, wall_spacing=15)
    assert -10 * np.log10(network.gains.own) == pytest.approx([83.961], abs=1e-3)


def test_the_chance_of_sight():
    assert chance_of_sight(np.array([5, 18, 36])) == pytest.approx([1, 1, 0.5 + 0.5 / np.e])


def test_shadowing_is_one_normal_draw_for_each_pair_of_places():
    places = np.vstack([scattered(150, 300), scattered(1, 300)])
    plain, shadowed = (links_at(places, shadowing_db=db).gains.matrix(at_transmitter=True) for db in (0, 6))
    shadows = 10 * np.log10(shadowed / plain)
    assert shadows == pytest.approx(shadows.T) and shadows[0] == pytest.approx(shadows[-1])
    assert (shadows.mean(), shadows.std()) == pytest.approx((0, 6), abs=0.2)


def test_sinr_follows_the_formula_and_far_links_change_it_by_under_a_ten_thousandth():
    network, bands = links_at(scattered(400, 30_000), payoff="sinr", bands="wifi-2.4", **AS_IN_NS3), np.arange(400) % 11
    received = 100 * network.gains.matrix() * np.maximum(0, 1 - np.abs(bands - bands[:, None]) / 4)
    signal = np.diag(received)
    exact = 20 * np.log2(1 + signal / (10**-9.397 + received.sum(axis=1) - signal))
    assert payoffs(network, bands) == pytest.approx(exact, rel=1e-4)
    assert len(network.game.model.victims) < 400**2 / 20


def test_d2d_has_the_reference_sums():
    assert d2d_sums(200).mean(axis=0) == pytest.approx([211.6, 181.7, 386.9], abs=13)  # three standard errors


@MODELS
@pytest.mark.parametrize("demand", [None, [14] * 6])
def test_expected_is_the_mean_of_what_is_measured_under_fading(model, demand):
    places = scattered(6, 120)
    network = links_at(places, np.add(places, [0, 22]), model, demand=demand, fading="rayleigh")
    free, actions, rng = np.array([0.8, 1, 1]), on(network), np.random.RandomState(1)
    draws = np.array([network.game.measured(free, free * 10_000, actions, rng) for _ in range(600)])
    error = draws.mean(axis=0) - network.game.expected(free, actions)
    assert (np.abs(error) < 4 * draws.std(axis=0) / 600**0.5 + 0.02).all() and draws.std(axis=0).max() > 1
    assert (draws <= network.game.model.max_throughput()).all()


@MODELS
@pytest.mark.parametrize("fading", ["none", "rayleigh"])
def test_the_quick_alternatives_are_those_of_trying_each_move(model, fading):
    network = links_at(scattered(6, 70), payoff=model, bands="wifi-2.4-1-5-9-13", fading=fading)
    game, free, actions = network.game, np.array([1, 0.9, 0.5, 1]), on(network, [0, 0, 1, 1, 2, 0])
    tried = [game.expected(free, actions.moved(user, band, {}))[user] for user, band in product(range(6), range(4))]
    assert game.alternatives(free, actions).ravel() == pytest.approx(tried, rel=1e-5)
    for _ in range(20):
        options, now = game.alternatives(free, actions), game.expected(free, actions)
        user = (options.max(axis=1) - now).argmax()
        assert is_nash(game, free, actions, now) == (settled := options[user].max() <= now[user] * (1 + 1e-9))
        actions = actions.moved(user, options[user].argmax(), {})
    assert settled


@MODELS
def test_a_second_band_is_a_second_transmitter(model):
    network = links_at([[0, 0], [10, 0]], payoff=model)
    both = network.game.expected(np.ones(3), Actions(np.array([0, 2]), np.array([2, -1]), network.usual_controls()))
    shared, apart = payoffs(network, 2), payoffs(network, [0, 2])
    assert both == pytest.approx([apart[0] + shared[0], shared[1]], rel=1e-5)


def test_the_best_found_beats_the_central_scheduler():
    network = experiment_of("d2d", {"seed": 0}).network
    assert optimum_of(network, np.ones(1), np.ones(50, bool)).welfare >= d2d_sums(1)[0, 2]


@MODELS
@pytest.mark.parametrize("at_once", [1, 7])
def test_plans_keep_their_sums_of_disturbances_when_users_move_together(model, at_once):
    model, rng = links_at(scattered(14, 90), payoff=model, bands="wifi-2.4").game.model, np.random.RandomState(0)
    options = {user: (np.arange(3 + user % 9), rng.choice([0, 10, 100], 3 + user % 9)) for user in range(14)}
    plans = LinkPlans(model, np.ones(11), options, 2)
    for _ in range(60):
        cells = np.concatenate([first + rng.permutation(14)[:at_once] for first in (0, 14)])
        plans.move(cells, lambda welfare: (welfare + 1000 * rng.gumbel(size=welfare.shape)).argmax(axis=0))
    assert all(move < len(options[cell % 14][0]) for cell, move in enumerate(plans.chosen))
    hurt, pairs, sources = model.sources_of(np.arange(28), model.other_pairs)
    by_pair = model.disturbance(
        pairs, plans.channel[hurt], plans.power[hurt], plans.channel[sources], plans.power[sources]
    )
    assert by_pair.any() and plans.disturbance == pytest.approx(np.bincount(hurt, by_pair, 28), abs=1e-6)
