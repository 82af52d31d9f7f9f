"""Caching and skipping change nothing. tests/laws/ holds the same for scenarios drawn from all the keys."""

import pytest

from bandshare.scenarios import built_in
from bandshare_channel.medium.round import Medium
from tests import ROOT
from tests.playing import assert_same_rounds, experiment_of, plainly_played, whole_run

CHANGE = {"round": 130, "every": 201, "availability": [0.9, 0.1, 0.4]}


@pytest.mark.parametrize("feedback", ["measured", "expected"])
@pytest.mark.parametrize("name", built_in())
def test_every_built_in_scenario_is_the_same_without_them(name, feedback):
    rounds = max(60, *(group.join + 20 for group in experiment_of(name).scenario.groups))
    experiment = experiment_of(name, {"rounds": rounds, "spectrum.feedback": feedback})
    assert_same_rounds(whole_run(experiment), plainly_played(experiment))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"changes": [CHANGE]},
        {"groups.1": {"rule": "lastra", "count": 2, "join": 50, "leave": 333}},
        {"payoff.model": f"{ROOT / 'examples/my_model.py'}:MyModel", "changes": [CHANGE]},
    ],
    ids=["steady", "changes", "visitors", "own model"],
)
def test_rounds_that_repeat_are_skipped_and_come_out_the_same(seed, settings, monkeypatch):
    settings = {"rounds": 700, "seed": seed, "groups.0.count": 5, "spectrum.feedback": "expected"} | settings
    experiment = experiment_of("network1", settings)
    plain, play, played = plainly_played(experiment), Medium.play, []
    monkeypatch.setattr(Medium, "play", lambda *arguments: played.append(1) or play(*arguments))
    assert_same_rounds(whole_run(experiment), plain)
    assert 0 < len(played) < 600
