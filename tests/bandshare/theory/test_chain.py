"""LASTra's exact chain, and the simulator against it."""

import math
from itertools import product

import numpy as np
import pytest
from scipy.sparse.csgraph import csgraph_from_dense, floyd_warshall

from bandshare import InputError, theory
from tests.channel_model.formulas import complete_case
from tests.playing import experiment_of, metrics_of


def lastra(users, availability, epsilon, rounds):
    spectrum = {"availability": availability, "feedback": "expected"}
    return {"rounds": rounds, "spectrum": spectrum, "groups": [{"count": users, "rule": "lastra", "epsilon": epsilon}]}


@pytest.mark.parametrize(
    ("users", "availability", "shares"),
    [
        (3, [0.5, 0.8], [0.781390, 0.972468, 0.997175]),
        (4, [0.3, 0.8], [0.731075, 0.964952, 0.996387]),
        (10, [0.2, 0.8], [0.533048, 0.923653, 0.991841]),
    ],
)
def test_the_stationary_share_at_equilibrium_has_its_reference_values(users, availability, shares):
    chains = [theory.lastra_chain(users, availability=availability, epsilon=e) for e in (0.1, 0.01, 0.001)]
    assert [chain.share_at_equilibrium for chain in chains] == pytest.approx(shares, abs=1e-6)
    assert len(chains[0].states) == math.comb(users + 3, 3)
    assert chains[0].stationary @ chains[0].transitions == pytest.approx(chains[0].stationary, rel=1e-9, abs=0)


def test_the_share_tends_to_one_and_the_wait_grows_as_one_over_epsilon():
    rare, rarer = (theory.lastra_chain("network2", epsilon=epsilon) for epsilon in (1e-8, 1e-9))
    assert (1 - rare.share_at_equilibrium) / (1 - rarer.share_at_equilibrium) == pytest.approx(10, rel=1e-4)
    assert rarer.expected_wait / rare.expected_wait == pytest.approx(10, rel=1e-4)


@pytest.mark.parametrize("scenario", [lastra(10, [0.2, 0.8], 0.1, 40_000), lastra(4, [0.3, 0.6, 0.9], 0.2, 40_000)])
def test_the_simulator_spends_its_rounds_as_the_chain_says(scenario):
    chain, metrics = theory.lastra_chain(scenario), metrics_of(experiment_of(scenario))
    assert metrics.nash.mean() == pytest.approx(chain.share_at_equilibrium, abs=0.015)
    for counts, share in chain.occupancy_shares.items():
        assert (metrics.occupancy == counts).all(axis=1).mean() == pytest.approx(share, abs=0.015)


def test_the_simulator_waits_as_long_as_the_chain_says():
    scenario = lastra(4, [0.3, 0.8], 0.3, 60)
    run = experiment_of(scenario)
    waits = np.array([np.flatnonzero(metrics_of(run.with_seed(seed)).nash)[0] for seed in range(800)])
    assert waits.mean() == pytest.approx(theory.lastra_chain(scenario).expected_wait, abs=3.5 * waits.std() / 800**0.5)


def test_one_mutation_cannot_leave_network_1s_equilibrium_and_two_can():
    assert theory.radius("network1") == 2


@pytest.mark.parametrize(("users", "tenths"), [(4, [2, 9]), (4, [5, 5]), (3, [1, 9]), (4, [1, 2]), (2, [2, 5, 9])])
def test_radius_and_coradii_are_those_of_the_chain_of_single_users(users, tenths):
    case = complete_case(users, tenths)
    profiles = list(product(range(len(tenths)), repeat=users))
    pays = {profile: case.payoffs([(band,) for band in profile]) for profile in profiles}
    states = {state: index for index, state in enumerate(product(profiles, repeat=2))}
    steps = np.full((len(states),) * 2, np.inf)
    for (old, now), index in states.items():
        meant = [old[user] if pays[old][user] > pays[now][user] else now[user] for user in range(users)]
        for played in profiles:
            steps[index, states[now, played]] = np.not_equal(meant, played).sum()

    def shortest(costs):
        return floyd_warshall(csgraph_from_dense(costs, null_value=np.inf))

    frozen = [states[profile, profile] for profile in profiles]
    inside = np.array([case.is_nash([(band,) for band in profile]) for profile in profiles])
    from_anywhere = shortest(steps)[:, frozen]
    cost = from_anywhere[frozen]
    radii = (cost + np.diag([np.inf] * len(cost))).min(axis=1)
    modified = radii + shortest(np.maximum(cost - radii[:, None], 0))[:, inside].min(axis=1)
    wanted = cost[inside][:, ~inside].min(), from_anywhere[:, inside].min(axis=1).max(), modified[~inside].max()
    assert theory.stability(users, **case.values) == theory.Stability(*wanted)
    assert theory.radius(users, **case.values) == wanted[0]


def test_network_2_meets_ellisons_condition():
    stability = theory.stability("network2")
    assert stability.radius > stability.modified_coradius == 1


@pytest.mark.parametrize(("users", "bands"), [(27, 2), (50, 3), (1_000_000, 1024)])
def test_a_chain_that_is_too_large_is_refused(users, bands):
    with pytest.raises(InputError, match="4,000 states"):
        theory.lastra_chain(users, availability=[0.5] * bands, epsilon=0.1)
