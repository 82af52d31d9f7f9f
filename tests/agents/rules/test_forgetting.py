"""With a `memory`, a rule keeps up with a spectrum that changes and with neighbours who move."""

import numpy as np
import pytest

from bandshare_agents.neighbourhood import Neighbourhood
from bandshare_agents.rule import Observation
from bandshare_agents.rules.anneal import Anneal
from bandshare_protocol.errors import InputError
from bandshare_protocol.wire.actions import Announcement
from tests.agents.rules.driving import started
from tests.playing import assert_same_rounds, experiment_of, plainly_played, whole_run

BANDITS = ["kl-ucb", "thompson", "exp3", "q-learning", "rho-rand", "mc-top-m", "pool", "musical-chairs", "sic-mmab"]
TALKERS = ["anneal", "best-response", "exponential"]
CHANGE = 1630
BETTER = [0.95, 0.95, 0.55, 0.6]
TWO_BANDS_IMPROVE = {
    "rounds": 2600,
    "spectrum.availability": [0.05, 0.05, 0.55, 0.6],
    "changes": [{"round": CHANGE, "availability": BETTER}],
}
CROWD_ON_THE_MOVE = {
    "rounds": 150,
    "round_ms": 100,
    "spectrum": {"availability": [0.3, 0.5, 0.7], "feedback": "expected"},
    "topology": {"kind": "random", "side": 80, "radius": 20},
    "mobility": {"model": "waypoint", "speed": 8},
}
LINKS_ON_THE_MOVE = {
    "rounds": 120,
    "round_ms": 100,
    "spectrum.bands": "wifi-2.4-1-6-11",
    "payoff.model": "sinr",
    "mobility": {"model": "waypoint", "speed": 3},
}


def group(rule, count, memory):
    return {"count": count, "rule": rule} | ({"memory": memory} if memory else {})


def share_after_the_change(rule, memory):
    experiment = experiment_of("nine-bands", TWO_BANDS_IMPROVE | {"groups.0": group(rule, 2, memory)})
    bands = [whole_run(experiment.with_seed(seed)).band[CHANGE:] for seed in range(2)]
    first, second = np.concatenate(bands).T
    return np.mean((np.take(BETTER, first) + np.take(BETTER, second)) * (first != second)) / (2 * max(BETTER))


@pytest.mark.parametrize("rule", BANDITS)
def test_a_bandit_finds_the_bands_that_have_improved(rule):
    memory = 800 if rule == "sic-mmab" else 300
    assert share_after_the_change(rule, memory) > share_after_the_change(rule, None) + 0.05


def test_probe_soon_finds_a_band_that_has_improved_unseen():
    def rounds_on_it(seed, **parameters):
        station = started("probe", seed=seed, **parameters)
        pays = [[0.5, 0.2, 0.1]] * 500 + [[0.5, 0.2, 0.9]] * 300
        bands = [station.step(round_, paid[station.band]) for round_, paid in enumerate(pays)]
        return bands[500:].count(2)

    assert all(rounds_on_it(seed, memory=50) > 180 for seed in range(10))
    assert np.mean([rounds_on_it(seed) for seed in range(10)]) < 60


def test_a_band_that_is_never_played_again_does_not_underflow():
    station = started("kl-ucb", memory=2)
    bands = [station.step(round_, float(station.band == 0)) for round_ in range(3000)]
    assert set(bands[-100:]) == {0, 1, 2}


@pytest.mark.parametrize("rule", TALKERS)
def test_a_talker_keeps_up_with_a_moving_crowd(rule, monkeypatch):
    monkeypatch.setattr(Anneal, "moving_defaults", {})

    def throughput(memory):
        return whole_run(experiment_of(CROWD_ON_THE_MOVE | {"groups": [group(rule, 20, memory)]})).throughput.mean()

    assert throughput(8) > 1.08 * throughput(None)


def test_by_default_anneal_keeps_up_with_moving_links_and_says_little(monkeypatch):
    settings = LINKS_ON_THE_MOVE | {"groups.0": group("anneal", 12, None)}
    forgets = whole_run(experiment_of("office", settings))
    monkeypatch.setattr(Anneal, "moving_defaults", {})
    remembers = whole_run(experiment_of("office", settings))
    assert forgets.throughput.mean() > 1.15 * remembers.throughput.mean()
    assert (forgets.announced_bytes > 0).mean() < 0.15


def test_anneal_follows_its_own_fades():
    fading = {"round_ms": 5, "propagation.fading": "rayleigh", "mobility.speed": 1, "rounds": 200}
    block = whole_run(experiment_of("office", LINKS_ON_THE_MOVE | fading | {"groups.0": group("anneal", 1, 30)}))
    stays = whole_run(experiment_of("office", LINKS_ON_THE_MOVE | fading | {"groups.0": group("random", 1, None)}))
    assert block.throughput.mean() > 1.03 * stays.throughput.mean()


def test_a_neighbour_counts_from_when_it_is_heard_until_the_memory_is_over():
    around = Neighbourhood([7, 8], [2.0, 5.0], 2, memory=4)
    around.observe(Observation(10, 0, 0.0, [Announcement(sender=7, round=10, band=1)]))
    around.observe(Observation(13, 0, 0.0))
    assert (around.counts, around.clear) == ([0, 1], [2, 0])
    around.observe(Observation(14, 0, 0.0))
    assert (around.counts, around.clear) == ([0, 0], [0, 0])


def test_anneal_takes_the_best_band_once_its_neighbours_have_gone():
    station = started("anneal", weights=(1.0,), memory=10, temperature=0)
    for round_ in range(20):
        station.step(round_, 0.0, [Announcement(sender=1, round=round_, band=2)])
    assert station.band != 2
    assert [station.step(round_, 0.0) for round_ in range(20, 31)][-1] == 2


@pytest.mark.parametrize("rule", ["anneal", "best-response"])
def test_a_quiet_talker_is_heard_twice_in_a_memory(rule):
    experiment = experiment_of("network2", {"rounds": 200, "groups.0": group(rule, 4, 20)})
    assert ((whole_run(experiment).announced_bytes[100:] > 0).sum(axis=0) == 10).all()


@pytest.mark.parametrize("rule", [*BANDITS, *TALKERS])
def test_with_a_memory_a_rule_assumes_no_steady_world(rule):
    forgets, remembers = (experiment_of("nine-bands", {"groups.0": group(rule, 2, each)}) for each in (50, None))
    kept = [name for name in remembers.rules[0].assumes if not name.startswith("steady")]
    assert list(forgets.rules[0].assumes) == kept


@pytest.mark.parametrize("rule", ["musical-chairs", "sic-mmab", "pool", "anneal"])
def test_passing_over_quiet_rounds_misses_no_epoch_and_no_heartbeat(rule):
    groups = [group(rule, 2, 60), group(rule, 1, 60) | {"join": 25}]
    settings = {"rounds": 200, "groups": groups, "spectrum.feedback": "expected", "peer_links.delay": 1}
    experiment = experiment_of("nine-bands", settings)
    assert_same_rounds(whole_run(experiment), plainly_played(experiment))


def test_musical_chairs_must_have_time_to_settle():
    with pytest.raises(InputError, match=r"explore: it would hop for ever\. Use less than memory = 50"):
        experiment_of("nine-bands", {"groups.0": group("musical-chairs", 2, 50) | {"explore": 50}})
