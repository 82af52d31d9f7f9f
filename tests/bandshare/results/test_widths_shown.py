"""Widths and carrier-sense thresholds show in results wherever powers do."""

import pytest

import bandshare
from bandshare.inspection.links import LinkFindings
from bandshare.results.control_words import controls_in_words
from tests.playing import experiment_of

RULE = """
from bandshare import Action, Rule

class Own(Rule):
    def start(self):
        return Action([0, 8][self.user], width_mhz=80, carrier_sense_dbm=[-82, -62][self.user])

    def choose(self, seen):
        return self.start() if seen.round else Action(seen.band, width_mhz=40)
"""
FLOOR = {"rounds": 6, "payoff.standard": "802.11ax", "spectrum.bands": "wifi-5-no-dfs", "topology.side": 20}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("widths")
    (folder / "own.py").write_text(RULE)
    group = {"rule": f"{folder / 'own.py'}:Own", "count": 2, "width_mhz": [40, 80], "carrier_sense_dbm": [-82, -62]}
    return bandshare.run("office", settings=FLOOR | {"groups": [group]}, on="memory", out=folder / "run")


def test_the_summary_has_their_means_with_units(run):
    assert (run.summary["mean_width_mhz"], run.summary["mean_carrier_sense_dbm"]) == (80, -72)
    assert set(controls_in_words(run.summary["controls"])) == {
        ("Mean width", "80 MHz", "100% at 80 MHz"),
        ("Mean carrier sense", "−72 dBm", "50% at −82 dBm, 50% at −62 dBm"),
    }


def test_a_new_width_is_no_switch(run):
    assert set(run.rounds["width_mhz"]) == {40, 80}
    assert run.summary["switches_per_user"] == 0


def test_the_plan_and_the_map_have_the_width_that_the_channel_allows(run):
    plan = run.plan()[["channel", "width_mhz", "carrier_sense_dbm"]]
    assert plan.to_numpy().tolist() == [[36, 80, -82], [165, 20, -62]]
    page = (run.folder / "report.html").read_text()
    assert "80 MHz, CS \\u221282" in page and "20 MHz, CS \\u221262" in page


def test_inspect_lets_each_link_hear_from_its_own_threshold(tmp_path):
    groups = [{"rule": "random", "count": 1, "width_mhz": 40, "carrier_sense_dbm": level} for level in (-82, -20)]
    model = experiment_of("office", FLOOR | {"groups": groups}).network.game.model
    links = LinkFindings(tmp_path, model).summary["links"]
    shown = [(link["width_mhz"], link["carrier_sense_dbm"], link["hears"]) for link in links]
    assert shown == [(40, -82, ["1"]), (40, -20, [])]
