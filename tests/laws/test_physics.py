"""What must hold under every model, whatever its formula."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bandshare_channel.actions import Actions
from tests.laws.case import CONGESTION, GRAPH_GAMES, MODELS, OWN_MODEL, PLACES, RADIO_MODELS
from tests.laws.checks import (
    assert_equal_means,
    assert_same_payoffs,
    check_last_user_is_as_if_absent,
    check_mean_throughput_is_welfare,
    check_one_winner,
)
from tests.laws.drawing.choices import FEATURES, MOVEMENT, TRAFFIC
from tests.laws.drawing.groups import SCRIPTED
from tests.laws.law import assert_near, law, product_error, show
from tests.laws.playing import ABSENT, play, written
from tests.laws.strategy import cases, still_cases
from tests.laws.variants import (
    with_a_twin,
    with_bands_in_order,
    with_last_user,
    with_last_user_blocked,
    with_last_user_off_the_plan,
    with_users_in_order,
)
from tests.playing import experiment_of

LONG = 120
"""Rounds, for a law about means."""
every_model = pytest.mark.parametrize("model", MODELS)


def played_to_the_end(models, **options):
    """The stop rule and the optimum change no payoff, and take most of a run's time. The other tests keep them."""
    return cases(models, **options).map(lambda case: case.changed({"stop": None, "metrics.optimum": False}))


def comparable(models, rounds=12, **options):
    """Nobody learns, so that a case's variants can be compared round by round."""
    return played_to_the_end(models, learning=False, rounds=rounds, **options)


@every_model
@law(examples=6)
@given(data=st.data())
def test_mean_throughput_is_welfare(model, data):
    check_mean_throughput_is_welfare(data.draw(played_to_the_end([model], rounds=LONG)))


@law(examples=2)
@given(
    comparable(["wifi"], rounds=LONG, least_bands=3, seeded_users=False).filter(
        lambda case: case.bands == 3 and case.get("topology.path") == PLACES
    ),
    st.sampled_from([3, 13]),
)
def test_so_it_is_beside_a_neighbour_who_is_off_the_plan(case, channel):
    check_mean_throughput_is_welfare(with_last_user_off_the_plan(case, channel))


@every_model
@law(examples=4)
@given(data=st.data())
def test_twins_get_equal_throughputs(model, data):
    case = with_a_twin(data.draw(comparable([model], rounds=LONG, seeded_users=False, without=FEATURES)))
    show(case)
    assert_equal_means("the twins' throughputs", case, lambda played: played.throughput[:, [0, -1]].T)


@every_model
@law(examples=4)
@given(data=st.data())
def test_a_blocked_user_is_as_an_absent_one(model, data):
    check_last_user_is_as_if_absent(with_last_user_blocked(data.draw(comparable([model], seeded_users=False))))


@pytest.mark.parametrize("model", [*GRAPH_GAMES, *RADIO_MODELS])
@law(examples=4)
@given(data=st.data())
def test_a_silent_user_is_as_an_absent_one(model, data):
    case = data.draw(comparable([model], seeded_users=False))
    silent = {"rule": SCRIPTED, "bands": list(range(case.bands)), "silent": True, "silences": [1]}
    check_last_user_is_as_if_absent(with_last_user(case, silent))


@every_model
@law(examples=4)
@given(data=st.data())
def test_renumbering_users_changes_no_expected_payoff(model, data):
    case = data.draw(comparable([model], seeded_users=False))
    order = data.draw(other_orders(len(case.users)))
    show(case)
    assert_same_payoffs(case, play(case), play(with_users_in_order(case, order)), users=np.argsort(order))


@every_model
@law(examples=4)
@given(data=st.data())
def test_renumbering_bands_changes_no_expected_payoff(model, data):
    case = data.draw(comparable([model], least_bands=2, without=[TRAFFIC]))
    if case.fading_has_memory:  # each band's number would draw other fades
        case = case.changed({"propagation.fading": None, "propagation.doppler_hz": None})
    if case.has_bursts:  # each band's number would draw other bursts, by which its rounds are judged
        case = case.changed({"recording.use": "replay"} if case.scans else {"spectrum.burst": None})
    order = data.draw(other_orders(case.bands))
    show(case)
    assert_same_payoffs(case, play(case), play(with_bands_in_order(case, order)))


@every_model
@law(examples=3)
@given(data=st.data())
def test_no_round_beats_the_optimum_of_the_objective(model, data):
    case = data.draw(still_cases([model])).changed({"metrics.optimum": True})
    show(case)
    played = play(case)
    if played.summary["no_system_regret"]:
        return
    values = played.metrics["welfare" if case.get("metrics.objective") == "sum" else "objective_value"].to_numpy()
    on_one_band = (played.columns["second_band"] == ABSENT).all(axis=1)
    excess = np.maximum(values - played.metrics["optimum"].to_numpy(), 0) * on_one_band
    assert_near("the lead over the optimum", excess, 0, product_error(case) * np.abs(values))


@every_model
@law(examples=4)
@given(data=st.data())
def test_no_round_pays_more_than_max_throughput(model, data):
    """On each band that a user sends on. With traffic, that goes for the rate which a rule is told too."""
    case = data.draw(played_to_the_end([model], rounds=12))
    show(case)
    played = play(case)
    with written(case) as path:
        most = np.array(experiment_of(path).max_throughputs)
    bands_used = 1 + (played.columns["second_band"] != ABSENT)
    for name in played.columns.keys() & {"throughput", "service_rate"}:
        assert_near(name, played.columns[name], np.clip(played.columns[name], 0, most * bands_used), 0)


@pytest.mark.parametrize("model", RADIO_MODELS)
@law(examples=5)
@given(data=st.data())
def test_no_user_expects_more_than_it_would_alone(model, data):
    """The bound on the optimum and the Nash check rest on this."""
    case = data.draw(comparable([model], without=FEATURES))
    show(case)
    with written(case) as path:
        network = experiment_of(path).network
    free = network.schedule.availability(0, 1)[0]
    most = network.game.model.alone(free)
    users = np.arange(len(case.users))
    for controls in network.usual_controls(), {name: values.max(axis=1) for name, values in network.controls.items()}:
        band = users % case.bands
        got = network.game.expected(free, Actions(band, None, controls | {"silent": np.zeros(len(users))}))
        assert_near(
            "the payoff", np.maximum(got, most[users, band]), most[users, band], product_error(case) * got.sum()
        )


def other_orders(count):
    return st.sampled_from(list(permutations(range(count)))[1:])


@law(examples=10)
@given(cases([CONGESTION], rounds=60, without=[MOVEMENT, TRAFFIC]))
def test_a_slot_has_one_winner_among_users_who_all_interfere(case):
    check_one_winner(case)


@law(examples=4)
@given(cases([OWN_MODEL]))
def test_a_model_that_defines_no_collision_has_none_to_count(case):
    show(case)
    assert play(case).summary["collisions"] is None


@law(examples=6)
@given(comparable(["wifi"], seeded_users=False), st.sampled_from([20, 40, 80]))
def test_a_user_who_names_the_usual_width_and_threshold_changes_nothing(case, unused_width):
    """Nor does a choice that nobody takes. Both give the model further spans and pairs."""
    other = case.changed()
    group = other.users[0].group
    group.setdefault("carrier_sense_dbm", [case.get("payoff.carrier_sense_dbm", -82), -95])
    may_bond = any("width_mhz" in user.group for user in case.users)
    group.setdefault("width_mhz", [20, min(unused_width, 20 * 2 ** (case.bands // 2))] if may_bond else 20)
    show(other)
    assert_same_payoffs(case, play(case), play(other))
