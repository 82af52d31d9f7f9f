"""Input that a run would ignore is refused, and no other."""

import pytest

import bandshare
from tests.golden.scenarios import HERE

WEIGHTED = {"topology": {"kind": "file", "path": str(HERE / "weighted.csv")}, "groups.0.count": 6}
REPLAY_OF_THIRDS = {"spectrum": {"slots": 10}, "recording": {"path": str(HERE / "busy.csv"), "sweeps_per_round": 3}}
SHORT = {"rounds": 5}


@pytest.mark.parametrize(
    ("scenario", "changes", "complaint"),
    [
        ("network2", WEIGHTED, 'topology.weight: .* topology.weight = ""'),
        ("graphical", {"payoff.mac": "csma"}, "payoff.mac: only the congestion model"),
        ("graphical", {"spectrum.burst": [9, 9, 9]}, "spectrum.burst: expected feedback hides"),
        ("network2", REPLAY_OF_THIRDS, "spectrum.slots: a round's 3 scans do not fit into 10"),
        ("network2", {"groups.0.sensing": True}, "groups.0.sensing: lastra does not use"),
        ("graphical", {"groups.0.jam_at": 40}, "groups.0.jam_at: .* sensing = true"),
    ],
)
def test_it_is_refused_before_anything_is_written(tmp_path, scenario, changes, complaint):
    with pytest.raises(bandshare.InputError, match=complaint):
        bandshare.run(scenario, on="memory", settings=changes, out=tmp_path / "out")
    with pytest.raises(bandshare.InputError, match=complaint):
        bandshare.sweep(scenario, 2, settings=changes, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("scenario", "changes"),
    [
        ("network2", WEIGHTED | {"topology.weight": ""}),
        ("graphical", {"payoff.mac": "equal", "groups.0.jam_at": 25, "groups.0.sensing": False}),
        ("overhead", {"groups.0.rule": "lastra", "groups.0.sensing": True, "peer_links.loss": 0.5}),
    ],
)
def test_a_cure_a_default_and_a_key_for_another_rule_are_taken(play, scenario, changes):
    assert play(scenario, changes | SHORT).summary["complete"]


def test_a_key_that_one_setting_heeds_is_taken_and_every_row_can_be_repeated(play, tmp_path):
    models = {"payoff.model": ["anti-coordination", "congestion"]}
    sweep = bandshare.sweep("graphical", 1, vary=models, settings=SHORT | {"payoff.mac": "csma"}, out=tmp_path / "out")
    again = play(sweep.folder / "scenario.toml")
    assert again.summary["digest"] == sweep.runs["digest"][0] == play(again.folder).summary["digest"]
    with pytest.raises(bandshare.InputError, match=r"payoff\.mac"):
        play(again.folder, {"payoff.mac": "aloha"})
