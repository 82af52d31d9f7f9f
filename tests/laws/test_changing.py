"""A world that moves is in each round a world that stands still, and `step` pays what `expected` would."""

from math import inf

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from tests.laws.case import CENTRAL_RULES, MODELS, OWN_MODEL, PLACES, RADIO_MODELS
from tests.laws.checks import assert_same_payoffs
from tests.laws.drawing.choices import CHANGING_GAINS, MOVEMENT, SPOTS, TRAFFIC
from tests.laws.drawing.mobility import DRIFT
from tests.laws.law import assert_near, law, product_error, show
from tests.laws.playing import play, written
from tests.laws.strategy import cases, changing_cases, still_cases
from tests.laws.variants import without_rules
from tests.laws.worlds import surveyed_gains
from tests.playing import assert_same_rounds, experiment_of, plainly_played, whole_run

STEPPED_MODEL = "own_code.py:SteppedShouting"
every_model = pytest.mark.parametrize("model", MODELS)
OF_EACH_ROUND = ("welfare", "jain", "nash", "collisions", "net_throughput", "peer_deliveries", "peer_wire_bytes")


def movable_cases(model, **options):
    """Still worlds with given places, and with nothing that must stand still or that movement would give memory."""
    freed = dict.fromkeys(["stop", "primaries", "propagation.fading"]) | {"round_ms": 20, "metrics.optimum": False}
    placed = still_cases([model], **options).filter(lambda case: case.get("topology.path") == PLACES)
    return placed.map(lambda case: case.changed(freed))


@law(examples=20)
@given(cases() | changing_cases())
def test_caching_and_skipping_change_nothing(case):
    show(case)
    with written(case) as path:
        experiment = experiment_of(path)
        assert_same_rounds(whole_run(experiment), plainly_played(experiment))


@every_model
@law(examples=4)
@given(data=st.data())
def test_users_who_do_not_stir_are_judged_as_in_a_world_that_stands_still(model, data):
    """The one is judged as it is played, and the other afterwards. A still world's plan is made in another way."""
    case = without_rules(data.draw(movable_cases(model)), [*CENTRAL_RULES, "anneal"])  # it forgets where users move
    case = case.changed({"propagation.shadowing_db": None})  # it is drawn for paths that move, and else for places
    standing = case.changed({"mobility": {"model": DRIFT, "metres": 0}})
    show(standing)
    still, moving = play(case), play(standing)
    assert moving.summary["digest"] == still.summary["digest"]
    for name in still.metrics.columns.intersection(OF_EACH_ROUND):
        wanted = still.metrics[name].to_numpy(float)
        assert moving.metrics[name].to_numpy(float) == pytest.approx(wanted, rel=1e-9, nan_ok=True), name


@every_model
@law(examples=4)
@given(data=st.data())
def test_each_round_is_that_of_a_still_world_at_its_positions(model, data):
    home = data.draw(movable_cases(model, learning=False, seeded_users=False))
    home = home.changed({"peer_links.physical": None})  # its frames fade by the link's number
    away = home.changed()
    for user, (x, y) in zip(away.users, data.draw(st.permutations(SPOTS)), strict=False):
        if user.receiver:
            user.receiver = (user.receiver[0] + x - user.place[0], user.receiver[1] + y - user.place[1])
        user.place = (x, y)
    case = home.changed({"mobility": {"model": "own_code.py:Commute", "away": [user.place for user in away.users]}})
    show(case)
    moving = play(case)
    for first, still in enumerate(map(play, (home, away))):
        rounds = slice(first, None, 2)
        tolerance = product_error(case) * still.welfare[rounds]
        assert_near("welfare", moving.welfare[rounds], still.welfare[rounds], tolerance)
        if model != OWN_MODEL:
            assert moving.collisions[rounds].tolist() == still.collisions[rounds].tolist()
        for name in still.metrics.columns.intersection(["peer_deliveries", "peer_air_bits"]):
            assert moving.metrics[name][rounds].tolist() == still.metrics[name][rounds].tolist(), name


@pytest.mark.parametrize("model", RADIO_MODELS)
@law(examples=3)
@given(data=st.data())
def test_each_round_of_a_survey_is_that_of_a_table_of_its_gains_on_the_band_in_use(model, data):
    drawn = cases([model], learning=False, seeded_users=False, having=[CHANGING_GAINS], without=[MOVEMENT])
    case = data.draw(drawn).changed({"metrics.optimum": False, "peer_links.physical": None})
    band = data.draw(st.sampled_from(range(case.bands)))
    round_ = data.draw(st.sampled_from([7, 6, 12, 23]))
    for user in case.users:
        user.group.pop("second_bands", None)
        user.group |= {"bands": [band]} if "bands" in user.group else {"band": band}
    still = case.changed({"topology.pairs": None})
    square = [[None if gain == -inf else gain for gain in row] for row in surveyed_gains(case, round_, band)]
    still.survey = {(None, None): square}
    show(case)
    assert_same_payoffs(case, play(case), play(still), rounds=slice(round_, round_ + 1))


@law(examples=6)
@given(cases([OWN_MODEL], learning=False, without=[TRAFFIC]))
def test_step_pays_what_expected_does_and_welfare_is_what_users_got(case):
    case = case.changed({"stop": None, "metrics.optimum": False})
    is_blocked = any(primary["activity"] == 1 for primary in case.get("primaries", []))
    # Only `expected` is told to take a user who is always blocked for absent.
    assume(not is_blocked and all(all(user.availability or ()) for user in case.users))
    stepped = case.changed({"payoff.model": STEPPED_MODEL})
    show(stepped)
    played = play(stepped)
    assert_near("throughput", played.throughput, play(case).throughput, 0)
    assert_near("welfare", played.welfare, played.throughput[:, played.counted].sum(axis=1), 0)
