"""Quick versions of the targets in benchmarks/anneal_targets.py, and the rule's conduct in other scenarios."""

import numpy as np
import pytest

from bandshare import theory
from bandshare.theory.judging.observer import Observer
from bandshare.theory.judging.settling import settling_round
from tests.agents.rules.measuring import MILD, STEEP, UNIFORM, seeded
from tests.playing import experiment_of, metrics_of, whole_run

ANNEAL = {"groups.0.rule": "anneal"}
ON_NETWORK1 = {"groups.0": {"rule": "anneal", "count": 50}, "rounds": 60}


def means(settings, runs=4):
    """The mean welfare in each round, and the mean publishes, on the graphical game's networks."""
    welfare, publishes = 0, 0
    for run in seeded("graphical", settings, runs):
        block = whole_run(run)
        welfare += Observer(run.network).judge(block).welfare
        publishes += 0 if block.air_bits is None else np.count_nonzero(block.air_bits)
    return welfare / runs, publishes / runs


def gaps(settings, runs=4):
    """Each round's gap, and the publishes."""
    welfare, publishes = means(settings, runs)
    best = np.mean([theory.optimum("graphical", settings=settings, seed=seed).welfare for seed in range(runs)])
    return 1 - welfare / best, publishes


@pytest.mark.parametrize(("quality", "radius"), [(MILD, 1.0), (STEEP, 1.2)])
def test_it_comes_five_times_closer_than_exponential_learning_with_a_tenth_of_the_publishes(quality, radius):
    world = {"spectrum.availability": quality, "topology.radius": radius}
    (ours, said), (theirs, said_by_them) = gaps(world | ANNEAL, runs=6), gaps(world, runs=6)
    assert 5 * ours[-1] <= theirs[-1]
    assert 10 * said <= said_by_them


def test_it_beats_exponential_learning_on_equal_bands_only_thanks_to_its_noise():
    world = {"spectrum.availability": UNIFORM}
    greedy, theirs, ours = (means(world | rule)[0][-1] for rule in (ANNEAL | {"groups.0.temperature": 0}, {}, ANNEAL))
    assert greedy < theirs < ours


def test_a_repeat_and_a_heartbeat_keep_the_gap_under_three_percent_at_a_fifth_lost():
    lossy = ANNEAL | {"peer_links.loss": 0.2}
    assert gaps(lossy | {"groups.0.announce": {"repeats": 1, "heartbeat": 20}})[0][-1] < 0.03 < gaps(lossy)[0][-1]


def test_it_follows_a_quality_that_changes_every_eight_rounds():
    turns = [{"round": 8 * turn, "every": 24, "availability": STEEP[turn:] + STEEP[:turn]} for turn in (1, 2, 3)]
    world = {"spectrum.availability": STEEP, "changes": turns}
    assert 2.5 * gaps(world | ANNEAL, runs=2)[0].mean() < gaps(world, runs=2)[0].mean()


def test_under_congestion_its_welfare_is_above_that_of_both_papers_rules():
    ours, *theirs = (
        means({"payoff.model": "congestion", "groups.0.rule": rule}, runs=2)[0][-1]
        for rule in ("anneal", "exponential", "lastra")
    )
    assert ours > max(theirs)


@pytest.mark.parametrize(("mac", "equilibrium"), [("equal", [9, 16, 25]), ("csma", [11, 16, 23])])
def test_it_settles_on_network1(mac, equilibrium):
    runs = [metrics_of(run) for run in seeded("network1", ON_NETWORK1 | {"payoff.mac": mac}, runs=5)]
    assert [run.occupancy[-1].tolist() for run in runs] == [equilibrium] * 5
    assert settling_round(np.mean([run.nash for run in runs], axis=0)) < 40


def test_a_reversed_spectrum_costs_no_round_off_equilibrium():
    run = metrics_of(
        experiment_of("network1", ON_NETWORK1 | {"changes": [{"round": 40, "availability": [0.8, 0.5, 0.3]}]})
    )
    assert run.nash[39:].all()
    assert run.occupancy[40].tolist() == [25, 16, 9]


@pytest.mark.parametrize(
    "settings",
    [
        {"peer_links.delay": 3, "rounds": 150},
        {
            "groups.0.count": 120,
            "spectrum.availability": [0.13, 0.22, 0.37, 0.41, 0.58, 0.66, 0.79, 0.9],
            "rounds": 120,
        },
    ],
    ids=["late news", "many bands"],
)
def test_a_crowd_does_not_swing_between_bands(settings):
    assert metrics_of(experiment_of("network1", ON_NETWORK1 | settings)).nash[-10:].all()


def test_late_joiners_hear_users_who_had_fallen_silent():
    groups = [{"rule": "anneal", "count": 45}, {"rule": "anneal", "count": 5, "join": 40}]
    run = experiment_of("network1", {"groups": groups, "rounds": 70})
    block = whole_run(run)
    assert not block.air_bits[30:40].any()
    assert block.air_bits[41, :45].all()
    assert metrics_of(run).occupancy[-1].tolist() == [9, 16, 25]


@pytest.mark.parametrize("rounds", [30, 200])
def test_it_ends_still_and_silent_whatever_the_horizon(rounds):
    assert not whole_run(experiment_of("graphical", ANNEAL | {"rounds": rounds})).air_bits[-2:].any()


def test_users_without_neighbours_keep_to_the_best_band():
    settings = {"topology.radius": 1e-6, "rounds": 10, "changes": [{"round": 5, "availability": MILD[::-1]}]}
    band = whole_run(experiment_of("graphical", ANNEAL | settings)).band
    assert (band[:5] == 2).all()
    assert (band[5:] == 0).all()


def test_the_lightest_edge_takes_the_conflict(tmp_path):
    (tmp_path / "triangle.csv").write_text("source,target,weight\na,b,5\nb,c,5\na,c,1\n")
    topology = {"kind": "file", "path": str(tmp_path / "triangle.csv")}
    settings = {"topology": topology, "groups.0.count": 3, "spectrum.availability": [0.5, 0.5]}
    assert [metrics_of(run).welfare[-1] for run in seeded("graphical", ANNEAL | settings, runs=8)] == [10] * 8
