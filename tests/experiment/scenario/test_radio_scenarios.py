import numpy as np
import pytest

import bandshare
from bandshare.sweeps.plan import fingerprint_of
from bandshare_protocol.errors import InputError
from tests.experiment.inputs.samples import power_lines
from tests.playing import experiment_of

LISTENER = """
from bandshare import Action, Rule

class Listener(Rule):
    needs = ("sinr_db", "signal_dbm", "interference_dbm", "neighbour_dbm", "load", "collided")
    silent = False

    def choose(self, seen):
        assert len(seen.neighbour_dbm) == len(self.neighbours) > 0 and len(self.band_edges) == self.bands
        assert abs(seen.signal_dbm - seen.interference_dbm[seen.band] - seen.sinr_db) < 0.02
        assert seen.collided == (seen.load[seen.band] > 0 and not self.silent)
        band = min(range(self.bands), key=seen.interference_dbm.__getitem__)
        self.silent = self.rng.random() < 0.3
        return Action(band, power_dbm=self.rng.choice(self.controls["power_dbm"]), silent=self.silent)
"""


def test_power_silence_and_measurements_give_one_result_on_two_engines_and_from_the_folder(tmp_path):
    (tmp_path / "rule.py").write_text(LISTENER)
    group = {"rule": f"{tmp_path / 'rule.py'}:Listener", "count": 3, "power_dbm": [10, 20], "demand_mbps": 20}
    settings = {"rounds": 12, "groups": [group], "topology.side": 40, "propagation.fading": "rayleigh"}
    run = bandshare.run("office", settings=settings, on="memory", out=tmp_path / "a")
    again = bandshare.run(tmp_path / "a", on="processes", out=tmp_path / "b")
    assert run.summary["digest"] == again.summary["digest"]
    assert run.rounds.query("silent == 1").throughput.max() == 0 and run.rounds.throughput.max() == 20
    assert bandshare.load(tmp_path / "a").metrics.welfare.tolist() == run.metrics.welfare.tolist()


def test_receivers_follow_the_seed_and_count_in_the_fingerprint(tmp_path):
    (tmp_path / "spots.csv").write_text("x,y\n0,0\n30,0\n500,0\n")
    settings = {"topology": {"kind": "file", "path": str(tmp_path / "spots.csv")}, "groups.0.count": 3}
    first, second = experiment_of("office", settings), experiment_of("office", settings | {"seed": 2})
    assert np.hypot(*(first.graph.receivers - first.graph.positions).T) == pytest.approx([5] * 3)
    assert (first.with_seed(2).graph.receivers == second.graph.receivers).all()
    assert (first.graph.receivers != second.graph.receivers).all() and first.graph.edges.tolist() == [[0, 1]]
    others = [
        experiment_of("office", settings | {key: 9}) for key in ("topology.link_distance", "groups.0.demand_mbps")
    ]
    assert len({fingerprint_of(each) for each in (first, *others)}) == 3


def test_the_bands_of_a_recording_may_overlap_only_under_a_radio_model(tmp_path):
    (tmp_path / "levels.csv").write_text("".join(power_lines()))
    recording = {"path": str(tmp_path / "levels.csv"), "bands": [[110e6, 120e6], [100e6, 104e6], [103e6, 106e6]]}
    settings = {"spectrum": {}, "recording": recording, "rounds": 3, "groups.0.count": 3}
    with pytest.raises(InputError, match=r"recording\.bands 1 and 2 overlap.* Keep bands"):
        experiment_of("network1", settings)
    bandshare.run("office", settings=settings, on="memory", out=tmp_path / "run")
    assert bandshare.load(tmp_path / "run").network.overlap[1].tolist() == pytest.approx([0, 1, 1 / 3])


@pytest.mark.parametrize(
    ("scenario", "settings", "message"),
    [
        ("office", {"topology.link_distance": -3}, "link_distance: -3 is not allowed. Give a distance"),
        ("office", {"topology.side": 0.01}, "no room for receivers"),
        ("office", {"topology": {}}, "needs the links' positions"),
        ("office", {"spectrum.bands": [[2422e6, 2402e6]]}, "bands.0: .* is not below"),
        ("office", {"spectrum.bands": [[2402, 2422]]}, "edges are in hertz"),
        ("office", {"spectrum.bands": "wifi-24"}, "Did you mean 'wifi-2.4'"),
        ("office", {"spectrum": {"availability": [1]}}, "needs each band's edges"),
        ("office", {"spectrum.availability": [1, 1]}, "2 values for 11 bands"),
        ("office", {"propagation.heights": [2, 2]}, "heights: .* does not use it"),
        ("office", {"groups.0.demand_mbps": 0}, "groups.0.demand_mbps"),
        ("office", {"groups.0.silent": 0.5}, "Give 0 or 1"),
        ("office", {"groups.0.count": 30_000}, "limit of 20,000"),
        ("office", {"groups.0.count": 2000, "topology.radius": 1}, "pairs of links affect each other"),
        ("network1", {"propagation.exponent": 3}, "uses only the graph"),
        ("network1", {"groups.0.demand_mbps": 3}, "only a model with path loss"),
        ("network1", {"groups.0.power_dbm": 3}, "needs a radio model"),
        ("network1", {"spectrum": {"bands": "wifi-2.4"}}, "bands 0 and 1 overlap"),
    ],
)
def test_impossible_input_gets_its_cause(tmp_path, scenario, settings, message):
    with pytest.raises(InputError, match=message):
        bandshare.run(scenario, settings=settings, on="memory", out=tmp_path / "run")
