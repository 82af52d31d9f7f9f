"""What counts as settled, in one run and over many."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bandshare
from bandshare.theory.judging.settling import Course

CROWDED = {
    "spectrum": {"availability": [0.6, 0.75, 0.9]},
    "topology": {"kind": "random", "side": 5},
    "groups": [{"count": 90, "rule": "lastra"}],
}


def settled(welfare, switching=0.0, nash=None):
    welfare = np.asarray(welfare, float)
    on_target = np.zeros(len(welfare), bool) if nash is None else np.asarray(nash, bool)
    course = Course(on_target, welfare, np.full(len(welfare), switching), by_equilibrium=nash is not None)
    first = course.steady_from()
    return first if first is not None and course.stays_steady(first) else None


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.tuples(st.sampled_from([0, 100, 100.3, 101, 90]), st.integers(1, 60)), min_size=1), st.booleans())
def test_a_longer_run_never_moves_the_round(stretches, by_equilibrium):
    welfare = np.repeat(*zip(*stretches, strict=True))
    nash = welfare == 100
    rounds = {settled(welfare[:end], nash=nash[:end] if by_equilibrium else None) for end in range(1, len(nash), 7)}
    assert len(rounds - {None}) <= 1


def test_a_run_must_stay_steady_for_as_long_as_it_took():
    welfare = np.append(np.linspace(50, 90, 60), np.full(100, 100))
    assert (settled(welfare[:110]), settled(welfare[:130]), settled(welfare)) == (None, 60, 60)
    assert settled(np.append(welfare, np.full(100, 95))) is None


@pytest.mark.parametrize("rounds", [200, 1000, 20_000])
def test_a_curve_that_still_rises_has_not_settled(rounds):
    assert settled(100 + np.log2(np.arange(1, rounds))) is None


def test_a_rare_exploration_does_not_undo_it():
    welfare = np.full(300, 5.0)
    welfare[17::25] = 3
    assert settled(welfare) == settled(welfare, nash=welfare == 5) == 0


def test_network1_settles_where_its_plot_does_whatever_the_horizon(play):
    rounds = [play("network1", {"rounds": rounds}).summary["settling_round"] for rounds in (100, 200, 700, 2000)]
    assert rounds == [None, 58, 58, None]  # it leaves the equilibrium in round 1,263, and does not come back


@pytest.mark.parametrize(
    ("scenario", "changes"),
    [
        ("lattice", {"groups.0": {"rule": "random", "count": 20_000}, "topology": {"kind": "lattice"}, "rounds": 30}),
        ("graphical", {"topology.radius": 0.001}),
        ("graphical", {"groups.0.leave": 50}),
        ("network2", {"groups.0.leave": 200}),
    ],
)
def test_noise_and_an_empty_world_are_neither_settled_nor_fair(play, scenario, changes):
    summary = play(scenario, changes).summary
    assert (summary["settling_round"], summary["fair"]) == (None, False)


def test_a_stop_has_settled_only_at_an_equilibrium(play):
    stopping = {"groups.0.rule": "best-response", "stop.beta": 0}
    at, off = (play("graphical", stopping | {"seed": seed}).summary for seed in (2, 1))
    assert (at["rounds"], at["nash"], at["settling_round"]) == (11, True, 9)
    assert (off["rounds"], off["nash"], off["settling_round"]) == (12, False, None)


@pytest.mark.parametrize(
    "event",
    [
        {"changes": [{"round": 200, "availability": [0.8, 0.2]}]},
        {"groups.1": {"rule": "lastra", "count": 1, "leave": 200}},
    ],
)
def test_the_stop_rule_waits_for_what_is_still_to_come(play, event):
    assert play("network2", {"stop.beta": 0}).summary["rounds"] < 50
    assert 200 < play("network2", {"stop.beta": 0} | event).summary["rounds"] < 250


def test_settling_counts_from_the_last_change(play):
    reversed_ = {"groups.0": {"rule": "anneal", "count": 10}, "changes": [{"round": 200, "availability": [0.8, 0.2]}]}
    assert 200 <= play("network2", reversed_).summary["settling_round"] < 220


def test_over_many_runs_the_round_does_not_follow_the_horizon(tmp_path):
    table = bandshare.compare(CROWDED, "lastra,exponential", 12, vary={"rounds": [200, 400]}, out=tmp_path).table
    rounds = table.pivot(index="rounds", columns="contender", values="on_target_from")
    assert rounds["lastra"].isna().all()
    assert 20 < rounds["exponential"][200] == rounds["exponential"][400] < 100


def test_no_mean_leaves_out_the_runs_that_never_got_there(tmp_path):
    sweep = bandshare.sweep(
        "network1", 20, vary={"groups.0.epsilon": [0.0005, 0.05]}, settings={"rounds": 100}, out=tmp_path
    )
    slow, quick = sweep.table.to_dict("records")
    waits = sweep.runs.query("setting == 1")["first_nash_round"]
    assert np.isnan([slow["first_nash_round"], slow["first_nash_round_median"], slow["settling_round"]]).all()
    assert slow["first_nash_round_share"] < 0.5
    assert (quick["first_nash_round"], quick["first_nash_round_share"]) == (pytest.approx(waits.mean()), 1)
    assert quick["first_nash_round_median"] == sorted(waits)[10]
