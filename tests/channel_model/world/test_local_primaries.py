"""Primaries with a place and a reach, and availability by user."""

from itertools import product

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

import bandshare
from bandshare import theory
from bandshare_channel.actions import Actions
from tests.brokers import needs_mosquitto
from tests.channel_model.medium.test_sensing_errors import OWN_MODEL
from tests.playing import digest_of, experiment_of, whole_run

TABLE = [[0.9, 0.2], [0.4, 0.7], [0.0, 1.0]]


def in_a_row(*primaries, rule="random", **tables):
    return {
        "rounds": 300,
        "spectrum": {"availability": [0.8, 0.5]},
        "topology": {"kind": "lattice", "columns": 4},
        "primaries": [{"band": 0, "x": 0, "y": 0, "reach": 1, "activity": 0.5} | each for each in primaries],
        "groups": [{"rule": rule, "count": 4}],
    } | tables


def by_user(table, rule="random", **tables):
    return {"rounds": 300, "spectrum": {"by_user": table}, "groups": [{"rule": rule, "count": len(table)}]} | tables


def availability_of(scenario, settings=None):
    network = experiment_of(scenario, settings).network
    return network.schedule.spectra[0] * network.local.idle


def test_a_primary_takes_slots_only_from_the_users_in_its_reach():
    scenario = in_a_row({}, {"x": 1.5, "activity": 0.25}, {"band": 1, "x": 3, "reach": 0.5, "activity": 1})
    assert availability_of(scenario) == pytest.approx(np.array([[0.4, 0.5], [0.3, 0.5], [0.6, 0.5], [0.8, 0]]))
    assert theory.payoffs(scenario, [0, 0, 1, 0]) == pytest.approx([0.4 * (0.25 + 0.75 / 2), 0.15, 0.5, 0.8])
    assert experiment_of(scenario, {"groups.0.rule": "exponential"}).medium().outcomes.quality_for(1) == pytest.approx(
        (3 / 8, 5 / 8)
    )


def test_users_near_one_primary_lose_the_same_slots():
    scenario = in_a_row({}, spectrum={"availability": [1.0], "slots": 1}, rule="rho-rand")
    scenario["topology"] = {"kind": "lattice", "columns": 1}
    free = whole_run(experiment_of(scenario)).free
    assert (free[:, 0] == free[:, 1]).all()
    assert free.mean(axis=0) == pytest.approx([0.5, 0.5, 1, 1], abs=0.1)


def test_a_primary_blocks_the_channels_that_overlap_its_own():
    primary = {"band": None, "channel": 1, "reach": 10}
    scenario = in_a_row(primary, spectrum={"bands": "wifi-2.4"}, payoff={"model": "wifi"})
    del scenario["primaries"][0]["band"]
    assert availability_of(scenario)[:2, :6].tolist() == [[0.5] * 4 + [1, 1], [1] * 6]


def test_a_place_may_be_in_degrees(tmp_path):
    (tmp_path / "users.csv").write_text("latitude,longitude\n" + "".join(f"40.70{at},-74\n" for at in range(4)))
    topology = {"kind": "file", "path": str(tmp_path / "users.csv"), "radius": 150}
    scenario = in_a_row({}, topology=topology)
    with pytest.raises(bandshare.InputError, match="given as latitude and longitude"):
        experiment_of(scenario)
    scenario["primaries"] = [{"band": 0, "activity": 1, "reach": 115, "latitude": 40.703, "longitude": -74}]
    assert availability_of(scenario)[:, 0].tolist() == [0.8, 0.8, 0, 0]


@pytest.mark.parametrize("model", ["congestion", "anti-coordination", "sinr", "wifi", OWN_MODEL])
def test_under_every_model_users_get_what_their_own_availability_allows(model):
    radio = model in ("sinr", "wifi")
    spectrum = {"availability": [0.8, 0.5], "slots": 10} | (
        {"bands": [[2e9, 2.02e9], [2.1e9, 2.12e9]]} if radio else {}
    )
    groups = [{"rule": "fixed", "band": band, "count": 2} for band in (0, 1)]
    primaries = {"reach": 0.5}, {"band": 1, "x": 60 if radio else 3, "reach": 0.5, "activity": 0.25}
    scenario = in_a_row(*primaries, spectrum=spectrum, payoff={"model": model}, groups=groups)
    together = theory.payoffs(scenario | {"primaries": []}, [0, 0, 1, 1])
    expected = together * [0.5, 1, 1, 0.75]
    if model in ("congestion", "sinr", "wifi"):  # a blocked user leaves its slots to its rival
        alone = theory.payoffs(scenario | {"primaries": []}, [-1, 0, 1, -1])
        expected += (alone - together) * [0, 0.5, 0.25, 0]
    assert theory.payoffs(scenario, [0, 0, 1, 1]) == pytest.approx(expected, rel=1e-5)
    got = whole_run(experiment_of(scenario)).throughput
    assert (np.abs(got.mean(axis=0) - expected) <= 4 * got.std(axis=0) / len(got) ** 0.5).all()


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    "payoff", [{"mac": "equal"}, {"mac": "collision"}, {"model": "anti-coordination"}, {"model": OWN_MODEL}]
)
def test_the_optimum_and_the_best_moves_are_those_that_trying_everything_finds(seed, payoff):
    rng = np.random.default_rng(seed)
    users = int(rng.integers(2, 6))
    topology = {"kind": "random", "side": 2} if seed % 2 else {}
    scenario = by_user(rng.random((users, 3)).round(1).tolist(), payoff=payoff, topology=topology, seed=seed)
    scenario["spectrum"]["false_alarm"] = 0.3 * (seed >= 4)
    network = experiment_of(scenario).network
    common, game = network.schedule.spectra[0], network.game
    paid = {bands: game.expected(common, Actions(np.array(bands))) for bands in product(range(3), repeat=users)}
    found = theory.optimum(scenario)
    assert (found.welfare, found.exact) == (pytest.approx(max(map(sum, paid.values()))), True)
    rest = (1,) * (users - 1)
    assert game.alternatives(common, Actions(np.array([0, *rest])))[0] == pytest.approx(
        [paid[band, *rest][0] for band in range(3)]
    )


def test_regret_under_collisions_is_against_the_best_assignment(tmp_path):
    table = np.random.default_rng(1).random((30, 40)).round(2)
    scenario = by_user(table.tolist(), "kl-ucb", payoff={"mac": "collision"}, rounds=20)
    run, best = bandshare.run(scenario, on="memory", out=tmp_path / "run"), linear_sum_assignment(table, maximize=True)
    assert (run.summary["optimum"], run.summary["system_regret_exact"]) == (pytest.approx(table[best].sum()), True)
    opened = bandshare.load(run.folder)
    assert opened.availability.to_numpy() == pytest.approx(table)
    assert opened.metrics["system_regret"].iloc[-1] == pytest.approx(run.summary["system_regret"])


@pytest.mark.parametrize("model", ["congestion", "anti-coordination"])
def test_a_world_too_tangled_to_prove_is_searched_with_each_users_own_availability(model):
    table = np.where(np.eye(3)[np.arange(120) % 3], 1, 0.05).tolist()
    scenario = by_user(table, payoff={"model": model}, topology={"kind": "random", "side": 4})
    found = theory.optimum(scenario, effort=0.1)
    assert not found.exact
    assert theory.payoffs(scenario, np.arange(120) % 3).sum() * 0.99 <= found.welfare <= found.bound


def test_a_table_of_equal_rows_is_plain_availability():
    plain = by_user([[0.3, 0.8]] * 3, "lastra", spectrum={"availability": [0.3, 0.8]})
    assert digest_of(experiment_of(by_user([[0.3, 0.8]] * 3, "lastra"))) == digest_of(experiment_of(plain))


def test_only_users_in_its_reach_hit_a_primary(tmp_path):
    spectrum = {"availability": [1.0, 1.0], "missed_detection": 0.1}
    scenario = in_a_row(
        {}, {"band": 1, "activity": 0.25}, spectrum=spectrum, groups=[{"rule": "fixed", "band": 0, "count": 4}]
    )
    summary = bandshare.run(scenario, on="memory", out=tmp_path / "run").summary
    assert summary["primary_collision_share"] == pytest.approx(0.5 * (1 - 0.9**2) / 0.75)


@pytest.mark.parametrize(
    "text",
    [
        "0.9,0.2\n0.4,0.7\n0,1\n",
        "Availability per user\n\nUser;Band A;Band B\n2;0;1\n0;0,9;0,2\n1;0,4;0,7\n",
        ",0,1\n0,0.9,0.2\n1,0.4,0.7\n2,0.0,1.0\n",
        "a,b,user\n0.9,0.2,0\n0.4,0.7,1\n0,1,2\n",
        "1\t6\n90%\t20%\n40 %\t70%\n0%\t100%\n",
        "# free shares\nch1 ch6\n0.9 0.2\n0.4 0.7\n0 1\n",
    ],
)
def test_a_table_is_read_as_people_save_it(tmp_path, text):
    (tmp_path / "free.csv").write_text(text)
    assert availability_of(by_user(TABLE), {"spectrum.by_user": str(tmp_path / "free.csv")}) == pytest.approx(
        np.array(TABLE)
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0.9,0.2\n0.4,0.7\n", "2 rows of values, and the scenario has 3 users"),
        ("a,b\n0.9,0.2\n0.4,70\n0,1\n", "line 3: the availability '70' is not a number from 0 to 1"),
        ("a,b\n0.9,20\n0.4,0.7\n0,1\n", "line 2: the availability '20'"),
        ("a,b\n0.9,0.2\n0.4,\n0,1\n", "line 3: the availability is missing"),
        ("name,a,b\nx,0.9,0.2\ny,0.4,0.7\nz,0,1\n", "no row for the user '0'"),
        ("0,0.9,0.2\n1,0.4,0.7\n2,0,1\n", 'users headed "user"'),
        ("a,b,note\n0.9,0.2,hall\n0.4,0.7,lab\n0,1,roof\n", "line 2: the availability 'hall'"),
        ("busy 1,busy 6\n0.9,0.2\n0.4,0.7\n0,1\n", "'busy 1' leaves open whether"),
        ("band 1,band 0\n0.9,0.2\n0.4,0.7\n0,1\n", "numbered 1, 0, and must be the bands in rising order"),
        ("90,20\n40,70\n10,100\n", "no row holds availabilities"),
        ("0,0\n0,0\n0,0\n", "no band is ever free"),
    ],
)
def test_a_wrong_table_is_refused_with_its_place(tmp_path, text, message):
    (tmp_path / "free.csv").write_text(text)
    with pytest.raises(bandshare.InputError, match=message):
        experiment_of(by_user(TABLE), {"spectrum.by_user": str(tmp_path / "free.csv")})


def test_a_tables_channels_must_be_those_of_the_plan(tmp_path):
    (tmp_path / "free.csv").write_text("ch 1,ch 6,ch 13\n1,1,1\n")
    with pytest.raises(bandshare.InputError, match=r"must be the channels \[1, 6, 11\]"):
        experiment_of(by_user([[1]]), {"spectrum": {"by_user": str(tmp_path / "free.csv"), "bands": "wifi-2.4-1-6-11"}})


@pytest.mark.parametrize(
    ("scenario", "message"),
    [
        (in_a_row({}, topology={}), "primaries.0: this primary has a position, but the users"),
        (in_a_row({"band": 2}), "primaries.0.band: there is no band 2"),
        (in_a_row({"x": 100}), "none of them reaches a user"),
        (in_a_row({"latitude": 4}), "give its place as x and y, or"),
        (by_user(TABLE, changes=[{"round": 1, "availability": [1, 1]}]), "by_user already says"),
        (by_user([[0.5, 0.5], [0.5]]), "by_user.1: 1 values for 2 bands"),
    ],
)
def test_a_wrong_scenario_is_refused(scenario, message, tmp_path):
    with pytest.raises(bandshare.InputError, match=message):
        bandshare.run(scenario, on="memory", out=tmp_path / "run")


@needs_mosquitto
def test_processes_give_the_digest_of_memory_and_the_folder_repeats_it(tmp_path):
    (tmp_path / "free.csv").write_text("1,0.2\n0.4,0.7\n0.1,1\n0.5,0.5\n")
    spectrum = {"by_user": str(tmp_path / "free.csv"), "false_alarm": 0.1, "missed_detection": 0.1}
    scenario = in_a_row({}, rule="exponential", spectrum=spectrum, rounds=40)
    run = bandshare.run(scenario, out=tmp_path / "run")
    assert run.summary["digest"] == digest_of(experiment_of(scenario))
    (tmp_path / "free.csv").unlink()
    assert run.summary["digest"] == digest_of(experiment_of(run.folder / "scenario.toml"))
