from pathlib import Path

import numpy as np
import pytest

import bandshare
from bandshare_channel.medium.side_by_side import side_by_side
from bandshare_channel.world import spectrum_chain
from bandshare_channel.world.spectrum_chain import ChainPath, chain_of
from bandshare_protocol.errors import InputError
from bandshare_protocol.world.spectrum_chain import SpectrumChain
from tests.channel_model.medium.test_side_by_side import assert_as_alone, seeds_of
from tests.playing import assert_same_rounds, experiment_of, metrics_of, plainly_played, whole_run

EXAMPLES = Path(__file__).parents[3] / "examples"
FOLLOWER = f"{EXAMPLES}/hopping.py:Follower"
STATES = [[1, 0, 0.5], [0, 1, 0.5], [0, 0, 0]]
CHAIN = {"states": STATES, "transitions": [[0.5, 0.5, 0], [0.25, 0.5, 0.25], [0, 0.5, 0.5]]}
"""Its stationary distribution is 1/4, 1/2, 1/4."""
RADIO = {"spectrum.bands": "wifi-2.4-1-6-11", "topology": {"kind": "random"}}
WORLDS = {
    "congestion": {"payoff.mac": "csma"},
    "anti-coordination": {"payoff.model": "anti-coordination", "topology": {"kind": "lattice"}},
    "errors": {"spectrum.false_alarm": 0.2, "spectrum.missed_detection": 0.1},
    "local": {"topology": {"kind": "lattice"}, "primaries": [{"x": 0, "y": 0, "reach": 1, "band": 2, "activity": 0.5}]},
    "sinr": RADIO | {"payoff.model": "sinr"},
    "wifi": RADIO | {"payoff.model": "wifi"},
    "own": {"payoff.model": f"{EXAMPLES}/my_model.py:MyModel", "groups.0.count": 2},
    "moving": {"round_ms": 100, "topology": {"kind": "random", "side": 3}, "mobility": {"model": "walk", "speed": 1}},
}


def chained(**settings):
    scenario = {"rounds": 300, "spectrum": {"chain": CHAIN, "slots": 20}, "groups": [{"rule": "random", "count": 4}]}
    return experiment_of(scenario, settings)


def test_states_follow_the_transitions_and_start_in_the_stationary_distribution():
    chain = chain_of(SpectrumChain(**CHAIN))
    assert chain.stationary == pytest.approx([0.25, 0.5, 0.25])
    states = ChainPath(chain, 1).states(0, 60_000)
    steps = np.bincount(3 * states[:-1] + states[1:], minlength=9).reshape(3, 3)
    assert steps / steps.sum(axis=1, keepdims=True) == pytest.approx(np.array(CHAIN["transitions"]), abs=0.012)
    firsts = [ChainPath(chain, seed).states(0, 1)[0] for seed in range(600)]
    assert np.bincount(firsts) / 600 == pytest.approx([0.25, 0.5, 0.25], abs=0.06)


def test_a_periodic_chain_starts_anywhere_and_never_skips_a_step():
    chain = chain_of(SpectrumChain(one_free_of=3, advance=1))
    paths = np.array([ChainPath(chain, seed).states(0, 2100) for seed in range(12)])
    assert set(paths[:, 0]) == {0, 1, 2} and (np.diff(paths) % 3 == 1).all()


def test_rare_transitions_keep_their_digits():
    chain = chain_of(SpectrumChain(one_free_of=2, transitions=[[1, 3e-20], [1e-20, 1]]))
    assert chain.mean_availability == [0.25, 0.75]


def test_rounds_can_be_asked_for_in_any_order_in_bounded_memory(monkeypatch):
    chain = chain_of(SpectrumChain(one_free_of=16, advance=0.9))
    whole = ChainPath(chain, 5).states(0, 12_000)
    monkeypatch.setattr(spectrum_chain, "STRETCHES_REMEMBERED", 3)
    monkeypatch.setattr(spectrum_chain, "STRETCHES_KEPT", 2)
    path = ChainPath(chain, 5)
    for first, count in (11_000, 1000), (9500, 700), (0, 1), (1023, 2), (5000, 4000), (7200, 10), (3000, 5):
        assert np.array_equal(path.states(first, count), whole[first : first + count])
        assert len(path._states_before) <= 3


@pytest.mark.parametrize(
    ("group", "earns"),
    [({"rule": FOLLOWER}, 0.9), ({"rule": "random"}, 1 / 16), ({"rule": "fixed", "band": 11}, 1 / 16)],
)
def test_hopping_pays_the_published_values(tmp_path, group, earns):
    settings = {"groups.0": group | {"count": 1}, "rounds": 2500}
    runs = bandshare.sweep("hopping", settings=settings, runs=8, workers=1, compiled=False, out=tmp_path / "a").runs
    assert runs.throughput.mean() == pytest.approx(earns, abs=0.007)
    assert (runs.optimum == 1).all() and runs.system_regret.tolist() == pytest.approx(2500 * (1 - runs.throughput))


def test_rules_are_told_only_the_means():
    medium = chained(**{"groups.0.rule": FOLLOWER}).medium()
    assert medium.outcomes.quality_for(0) == pytest.approx(np.array([0.25, 0.5, 0.375]) / 1.125)
    assert not any(medium.timeline.advance().quality_changes for _ in range(300))


@pytest.mark.parametrize("feedback", ["measured", "expected"])
@pytest.mark.parametrize("world", WORLDS)
def test_users_earn_by_the_state_of_each_round(world, feedback):
    experiment = chained(**WORLDS[world], **{"spectrum.feedback": feedback, "rounds": 60})
    block = whole_run(experiment)
    free = np.take_along_axis(experiment.network.schedule.availability(0, 60), block.band.astype(int), 1)
    assert not block.throughput[free == 0].any() and block.throughput[free == 1].any()
    assert (block.throughput <= np.array(experiment.max_throughputs) * (1 + 1e-9)).all()
    welfare = metrics_of(experiment).welfare
    if feedback == "expected":
        assert block.throughput.sum(axis=1) == pytest.approx(welfare)
    assert block.throughput.sum() == pytest.approx(welfare.sum(), rel=0.06)
    assert_same_rounds(block, plainly_played(experiment))


@pytest.mark.parametrize("feedback", ["measured", "expected"])
@pytest.mark.parametrize("world", ["congestion", "anti-coordination", "errors"])
def test_seeds_side_by_side_keep_their_own_states(world, feedback):
    experiment = chained(**WORLDS[world], **{"spectrum.feedback": feedback, "groups.0.silent": True})
    assert_as_alone(seeds_of(experiment, range(4), ("free", "busy", "collided")), 20)


@pytest.mark.parametrize("world", ["local", "sinr"])
def test_other_worlds_are_played_seed_by_seed(world):
    assert side_by_side(seeds_of(chained(**WORLDS[world]), range(3))) is None


def test_every_engine_meets_the_same_states_and_settling_is_not_judged(tmp_path):
    settings = {"groups.0.rule": FOLLOWER, "rounds": 1100}
    run = bandshare.run("hopping", settings=settings, on="memory", out=tmp_path / "a")
    assert run.summary["settled"] is None and "chain" in run.summary["null_reasons"]["settled"]
    assert bandshare.load(tmp_path / "a").metrics.equals(run.metrics)
    assert bandshare.run(tmp_path / "a", on="processes", out=tmp_path / "b").summary["digest"] == run.summary["digest"]
    sweep = bandshare.sweep("hopping", settings=settings, runs=3, workers=1, compiled=True, out=tmp_path / "c")
    assert sweep.runs.digest[0] == run.summary["digest"]


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("spectrum.availability", [1, 1, 1], "spectrum.availability: spectrum.chain already says"),
        ("spectrum.burst", [9, 9, 9], "spectrum.burst: spectrum.chain already says"),
        ("spectrum.by_user", [[1, 1, 1]], "spectrum.by_user: spectrum.chain already says"),
        ("recording", {"path": "scan.csv"}, "recording: spectrum.chain already says"),
        ("changes", [{"round": 3, "availability": [1, 1, 1]}], "changes: spectrum.chain already says"),
        ("stop", {"beta": 0.1}, "stop: it waits"),
        ("spectrum.bands", "wifi-2.4", "spectrum.chain: it has 3 bands"),
        ("spectrum.chain.advance", 0.5, "advance: it stands for transitions"),
        ("spectrum.chain", {"advance": 0.5}, "states: this key is required"),
        ("spectrum.chain.states.1", [1], r"states\.1: 1 values for 3 bands"),
        ("spectrum.chain.states", [[0], [0], [0]], "no band is ever free"),
        ("spectrum.chain.transitions", [[1]], "1 rows for 3 states"),
        ("spectrum.chain.transitions.1", [1, 0], r"transitions\.1: 2 values for 3 states"),
        ("spectrum.chain.transitions.1", [0.5, 0.5, 0.5], r"transitions\.1: this row adds up to 1\.5"),
        ("spectrum.chain.transitions.1", [0.5, 0.5, 0], "state 0 never leads to state 2"),
        ("spectrum.chain.transitions.2", [0, 0, 1], "state 2 never leads to state 0"),
    ],
)
def test_a_faulty_chain_is_refused(key, value, message):
    with pytest.raises(InputError, match=message):
        chained(**{key: value})
