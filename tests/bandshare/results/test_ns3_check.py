"""`check-ns3`."""

import subprocess
import sys

import pandas as pd
import pytest
from pytest import approx

import bandshare

FLOOR = "name,x,y,rx_x,rx_y,channel\n=1+1,0,0,0,5,1\n[red]b,2,0,2,5,1\nfar,500,0,500,5,11\n"


@pytest.fixture
def floor(tmp_path):
    (tmp_path / "floor.csv").write_text(FLOOR)
    return {
        "rounds": 1,
        "spectrum": {"bands": "wifi-2.4"},
        "payoff": {"model": "wifi"},
        "topology": {"kind": "file", "path": str(tmp_path / "floor.csv")},
        "groups": [{"rule": "fixed", "at": ["=1+1", "[red]b"], "counted": True}, {"rule": "fixed"}],
    }


@pytest.mark.ns3
def test_a_plan_has_the_same_figures_whichever_model_played_the_run(play, floor):
    run = play(floor)
    check = run.check_in_ns3(0.5)
    users = check.users
    assert users["wifi_mbps"].tolist() == approx(run.plan()["expected_mbps"].tolist())
    assert users["ns3_mbps"].tolist() == approx([15.3, 15.3, 30.5], rel=0.1)
    assert users["difference_mbps"].tolist() == approx((users["wifi_mbps"] - users["ns3_mbps"]).tolist())
    assert check.total["ns3_mbps"] == approx(30.7, rel=0.02)
    assert 0 < check.total["ns3_margin_mbps"] < users["ns3_margin_mbps"][0]  # what one link loses, the other wins
    other_way = bandshare.load(play(floor, {"payoff.model": "ns3"}).folder).check_in_ns3(0.5)
    pd.testing.assert_frame_equal(other_way.users, users)


@pytest.mark.ns3
def test_the_command_shows_and_saves_names_as_text(play, floor, tmp_path):
    command = ["check-ns3", play(floor).folder, "--seconds", "0.25", "--csv", tmp_path / "both.csv"]
    shown = subprocess.run([sys.executable, "-m", "bandshare", *command], capture_output=True, text=True, check=True)
    for words in ("[red]b", "far (fixed)", "Total, without fixed", "±"):
        assert words in shown.stdout
    saved = pd.read_csv(tmp_path / "both.csv")
    assert saved["name"].tolist() == ["'=1+1", "[red]b", "far"]
    assert saved["channel"].tolist() == [1, 1, 11]


@pytest.mark.parametrize(
    ("settings", "seconds", "words"),
    [
        ({"payoff.model": "sinr"}, 1, "played under sinr"),
        ({"propagation.fading": "rayleigh"}, 1, "cannot be played in ns-3: propagation.fading"),
        ({}, 0, "seconds: 0 is not allowed"),
        ({}, float("nan"), "seconds: nan is not allowed"),
    ],
)
def test_what_cannot_be_checked_is_refused(play, floor, settings, seconds, words):
    with pytest.raises(bandshare.InputError, match=words):
        play(floor, settings).check_in_ns3(seconds)
