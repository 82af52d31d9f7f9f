"""Runs that one medium plays side by side get the very rounds that each would get alone."""

import numpy as np
import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from bandshare_channel.actions import Actions, Announcements
from bandshare_channel.block import column_of
from bandshare_channel.medium.round import Medium
from bandshare_channel.medium.side_by_side import side_by_side
from bandshare_channel.models import find_model
from tests.channel_model.worlds import ROUNDS, worlds
from tests.playing import experiment_of


def seeds_of(experiment, seeds, outcomes=()):
    runs = [experiment.with_seed(seed) for seed in seeds]
    for run in runs:
        run.roster.needs = dict.fromkeys(outcomes, np.ones(run.users, bool))
    return [(run.network, run.roster) for run in runs]


def any_moves(rng, network, roster):
    """Users of one run may be off the air, be on two bands or announce while those of others are not."""
    users, bands = network.graph.size, network.world.bands
    band = np.where(rng.random(users) < rng.choice([0, 0.3]), -1, rng.integers(bands, size=users))
    second = np.where(
        (rng.random(users) < rng.choice([0, 0, 0, 0.4])) & (band >= 0) & (bands > 1), (band + 1) % bands, -1
    )
    controls = {name: values[:, rng.integers(values.shape[1])] for name, values in network.controls.items()}
    if controls:
        controls["silent"] = 1.0 * (rng.random(users) < 0.2)
    sizes = 30 * (roster.talks & (band >= 0) & (rng.random(users) < rng.choice([0.5, 1])))
    return Actions.of(band, second, controls), Announcements(sizes, rng.integers(3, size=users))


def joined_moves(moves):
    actions, announcements = zip(*moves, strict=True)
    band = np.concatenate([each.band for each in actions])
    second = np.concatenate([0 * each.band - 1 if each.second_band is None else each.second_band for each in actions])
    controls = {name: np.concatenate([each.controls[name] for each in actions]) for name in actions[0].controls}
    return Actions.of(band, second, controls), Announcements(*np.hstack(announcements))


def assert_as_alone(runs, rounds):
    joined, alone, rng = side_by_side(runs), [Medium(*run) for run in runs], np.random.default_rng(0)
    users = runs[0][0].graph.size
    for round_ in range(rounds):
        if round_ % 4 != 3:  # or else the same objects are played again
            moves = [any_moves(rng, *run) for run in runs]
            all_moves = joined_moves(moves)
        qualities = [medium.outcomes.quality_for(user) for medium in alone for user in range(users)]
        assert [joined.outcomes.quality_for(user) for user in range(joined.network.graph.size)] == qualities
        together = joined.play(*all_moves)
        each = [medium.play(*its_own) for medium, its_own in zip(alone, moves, strict=True)]
        assert together.row.keys() == set().union(*(played.row for played in each))
        for name, values in together.row.items():
            absent = np.full(users, column_of(name).absent)
            assert values.tolist() == np.concatenate([played.row.get(name, absent) for played in each]).tolist(), name
        for name in runs[0][1].needs:
            assert together.told[name].tolist() == np.concatenate([played.told[name] for played in each]).tolist(), name
        if runs[0][1].talks.any():
            firsts = joined.network.graph.first_link[::users]
            links = [played.heard + first for played, first in zip(each, firsts, strict=False)]
            assert together.heard.tolist() == np.concatenate(links).tolist()
        assert (together.quality_changes, joined.finished) == (each[0].quality_changes, alone[0].finished)


@pytest.mark.parametrize(
    ("model", "examples"), [("congestion", 60), ("anti-coordination", 25), ("sinr", 20), ("wifi", 12)]
)
def test_each_run_gets_the_rounds_that_it_would_alone(model, examples):
    @given(worlds(model), st.integers(1, 3), st.booleans())
    @settings(
        derandomize=True, deadline=None, max_examples=examples, suppress_health_check=[HealthCheck.filter_too_much]
    )
    def check(table, runs, told):
        outcomes = find_model(model).outcomes() if told else ()
        seeds = seeds_of(experiment_of(table), range(runs), outcomes)
        assume(side_by_side(seeds))
        assert_as_alone(seeds, ROUNDS)

    check()


@pytest.mark.parametrize("spectrum", [{}, {"spectrum.burst": [3, 9, 2], "spectrum.slots": 10}])
def test_drawing_further_ahead_changes_no_run(spectrum):
    change = {"round": 100, "every": 70, "availability": [0.9, 0.1, 0.4]}
    experiment = experiment_of("network1", {"groups.0.count": 3, "rounds": 300, "changes": [change]} | spectrum)
    assert_as_alone(seeds_of(experiment, [4, 9]), 300)


def test_runs_on_a_weighted_graph_and_a_replayed_recording(tmp_path):
    (tmp_path / "edges.csv").write_text("source,target,weight\na,b,2\nb,c,0.3\na,c,1\nc,d,5\n")
    (tmp_path / "free.csv").write_text("free_0,free_1\n1,0\n1,1\n0,1\n0,1\n1,1\n0,0\n")
    table = {
        "rounds": ROUNDS,
        "recording": {"path": str(tmp_path / "free.csv"), "use": "replay", "sweeps_per_round": 2},
        "payoff": {"model": "anti-coordination"},
        "topology": {"kind": "file", "path": str(tmp_path / "edges.csv")},
        "groups": [{"rule": "exponential"}],
    }
    assert_as_alone(seeds_of(experiment_of(table), range(3), ["free", "load"]), ROUNDS)


@pytest.mark.parametrize("mac", ["equal", "contention", "aloha", "csma", "collision"])
@pytest.mark.parametrize("slots", [1, 200])
def test_runs_whose_users_find_other_slots_free(mac, slots):
    spectrum = {
        "by_user": [[0.9, 0.2], [0.4, 0], [0.5, 1]],
        "slots": slots,
        "false_alarm": 0.1,
        "missed_detection": 0.2,
    }
    table = {"spectrum": spectrum, "payoff": {"mac": mac}, "groups": [{"rule": "random", "count": 3}]}
    assert_as_alone(seeds_of(experiment_of(table), range(3), ["free", "collided", "load"]), ROUNDS)


def test_runs_of_many_links_some_of_them_fixed():
    settings = {"groups.0.count": 130, "topology.side": 900, "groups.1": {"rule": "fixed", "count": 5, "band": 2}}
    assert_as_alone(seeds_of(experiment_of("office", settings), range(2), ["sinr_db"]), 2)


def test_runs_keep_their_own_rounding_where_their_degrees_differ():
    runs = seeds_of(experiment_of("graphical", {"groups.0.count": 110, "topology.radius": 5.75}), range(4))
    assert len({network.game.model.grid for network, _ in runs}) == 2
    assert_as_alone(runs, 2)


def test_complete_graphs_list_no_edges_for_silent_users():
    medium = side_by_side(seeds_of(experiment_of("nine-bands"), range(3), ["free", "collided", "load"]))
    medium.play(Actions(np.arange(18) % 9), Announcements.none(18))
    assert not any("edges" in vars(graph) for graph in (medium.network.graph, *medium.network.graph.parts))


def test_what_has_not_changed_is_the_very_same_object():
    medium = side_by_side(seeds_of(experiment_of("graphical", {"peer_links.delay": 1}), range(2)))
    rounds = [
        medium.play(Actions(np.full(200, n % 3)), Announcements(np.full(200, 20 + n), np.zeros(200, int)))
        for n in range(3)
    ]
    assert (len(rounds[0].heard), len(rounds[1].heard)) == (0, 2 * medium.network.graph.edge_count)
    assert rounds[2].heard is rounds[1].heard


def test_idle_rounds_are_skipped_up_to_a_change():
    settings = {"spectrum.feedback": "expected", "changes": [{"round": 300, "availability": [0.9, 0.1, 0.4]}]}
    medium, actions = (
        side_by_side(seeds_of(experiment_of("network1", settings), range(2))),
        Actions(np.zeros(100, int)),
    )
    medium.play(actions, Announcements.none(100))
    assert (medium.repeat(Actions(actions.band), 1000), medium.repeat(actions, 1000)) == (0, 298)
    assert medium.play(actions, Announcements.none(100)).quality_changes


@pytest.mark.parametrize("other", [{"stop.beta": 0}, {"groups.0.count": 49}, {"spectrum.slots": 7}])
def test_runs_that_stop_by_themselves_or_differ_are_not_joined(other):
    first = experiment_of("network1", other if "stop.beta" in other else {})
    assert side_by_side(seeds_of(first, [1]) + seeds_of(experiment_of("network1", other), [2])) is None
