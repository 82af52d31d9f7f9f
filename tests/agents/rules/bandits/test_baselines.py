"""The baselines against their references, in a few runs. scripts/check-references plays a hundred."""

import numpy as np
import pytest

from bandshare_agents.rules.sic_mmab import SIGNALLING
from bandshare_experiment.in_memory.engine import MemoryEngine
from tests.agents.rules.bandits.problems import REFERENCES, problem, scores
from tests.agents.rules.driving import started
from tests.playing import experiment_of, metrics_of, whole_run

RUNS = 4
SELFISH = ("kl-ucb", "thompson", "exp3", "q-learning")


@pytest.mark.parametrize("rule", REFERENCES)
def test_regret_and_collisions_are_those_of_the_reference(rule):
    measured = scores(rule, range(RUNS))
    for values, (mean, error) in zip(measured[:2], REFERENCES[rule], strict=False):
        assert values.mean() == pytest.approx(mean, abs=3 * error * (100 / RUNS) ** 0.5)


@pytest.mark.parametrize("rule", SELFISH)
def test_alone_it_finds_the_best_band(rule):
    regret = scores(rule, range(3), problem(1, [0.2, 0.8, 0.4]) | {"rounds": 1000, "spectrum.slots": 20}).regret
    assert regret.mean() < 333 / 5  # random hopping loses 333


@pytest.mark.parametrize("rule", SELFISH)
def test_the_unit_of_throughput_does_not_matter(rule):
    def played(most):
        station = started(rule)
        station.rule.max_throughput = most
        return [station.step(round_, most * (0.25, 0.75, 0.5)[station.band]) for round_ in range(100)]

    assert played(1) == played(64)


@pytest.mark.parametrize(("users", "slots"), [(3, 1), (4, 30), (5, 1)])
def test_sic_mmab_counts_the_users_and_all_decode_the_same_sums(users, slots):
    settings = {"groups.0.rule": "sic-mmab", "rounds": 4000, "spectrum.slots": slots}
    experiment = experiment_of("nine-bands", settings | problem(users, [0.05, 0.95, 0.5, 0.9, 0.99]))
    engine = MemoryEngine(experiment)
    list(engine.blocks(until=130))
    rules = [station.rule for station in engine.stations.all]
    assert sorted((rule.rank, rule.players) for rule in rules) == [(rank, users) for rank in range(users)]
    while rules[0].stage != SIGNALLING:
        list(engine.blocks(until=engine.medium.round + 1))
    sums = np.sum([rule.own for rule in rules], axis=0).tolist()
    list(engine.blocks(until=engine.medium.round + rules[0].steps))
    assert any(sums) and all(rule.pooled == sums for rule in rules)
    *_, last = engine.blocks()
    assert sorted(last.band[-1]) == sorted([4, 1, 3, 2, 0][:users])


def test_cfl_colours_a_lattice_and_stays():
    settings = {"groups.0": {"rule": "cfl", "count": 25}, "topology.kind": "lattice", "rounds": 400}
    experiment = experiment_of("nine-bands", settings | {"spectrum.availability": [0.1, 0.5, 0.9, 0.01]})
    band = whole_run(experiment).band[-50:]
    one, other = band[0][experiment.graph.edges.T]
    assert (one != other).all() and (band == band[0]).all()


def test_cfl_moves_a_tenth_of_its_chances_after_a_collision():
    station = started("cfl")
    band = station.step(0, 0.0, (), {"collided": False})
    station.step(1, 0.0, (), {"collided": True})
    assert station.rule.p == pytest.approx([0.9 if each == band else 0.05 for each in range(3)])


def test_least_congested_spreads_a_crowd_evenly_whatever_the_bands_pay():
    experiment = experiment_of("network1", {"groups.0": {"rule": "least-congested", "count": 51}, "rounds": 100})
    assert metrics_of(experiment).occupancy[-1].tolist() == [17, 17, 17]
