import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

import bandshare
from bandshare.display.tables import Table
from bandshare.report import layout, link_map, page_of
from bandshare.report.network import FrameLog
from bandshare.report.page import Page, Section
from tests.bandshare.report.worlds import WIFI

PLAN = """
from bandshare import Action, Rule

class Plan(Rule):
    def start(self):
        return [0, 0, 2, 0, Action(0, silent=True)][self.user]

    def choose(self, seen):
        return self.start()
"""
SPREAD = "Action(0, power_dbm=self.user + 0.5)"


@pytest.fixture(scope="module", params=["wifi", "sinr"])
def run(request, tmp_path_factory):
    """Users 0, 1, 2 and 4 stand at one place, and 3 far away."""
    folder = tmp_path_factory.mktemp("map")
    (folder / "plan.py").write_text(PLAN)
    (folder / "places.csv").write_text("x,y\n1000,500\n1000,500\n1000,500\n3000,900\n1000,500\n")
    scenario = {
        "rounds": 3,
        "spectrum": {"bands": "wifi-2.4-1-6-11"},
        "payoff": {"model": request.param},
        "topology": {"kind": "file", "path": str(folder / "places.csv")},
        "groups": [{"rule": f"{folder / 'plan.py'}:Plan"}],
    }
    return bandshare.load(bandshare.run(scenario, on="memory", out=folder / "run", progress=False).folder)


def test_only_those_who_transmit_on_one_band_nearby_hurt_each_other(run):
    frame = page_of(run).figure("graph").frames[-1]
    assert sorted(frame.hurts.tolist()) == [[0, 1], [1, 0]]
    assert (frame.victims, frame.silent, frame.band.tolist()) == ([0, 1], [4], [0, 0, 2, 0, 0])
    assert frame.caption == "Round 2: 4 links sending, 2 disturbed, 1 silent"


def test_the_map_is_in_metres_and_parts_users_at_one_place(run):
    (axes,) = run.plot("graph").axes
    assert (axes.get_xlabel().split("\n")[0], axes.get_ylabel()) == ("x (m)", "y (m)")
    markers = np.array([path.vertices[:-1].mean(axis=0) for path in axes.collections[-2].get_paths()])
    picture = page_of(run).figure("graph")
    assert markers[3] == pytest.approx([3000, 900])
    assert pdist(markers).min() > 2 * picture.radius * picture.ground.metres


@pytest.mark.parametrize("count", [2, 3, 6, 7, 20, 200])
def test_fanned_markers_do_not_touch_and_stay_in_their_circle(count):
    steps, [(_, size)] = layout.fanned(np.ones((count, 2)))
    assert pdist(steps).min() > 2
    assert np.hypot(*steps.T).max() + 1 < size


def test_a_dense_map_keeps_the_arrows_from_each_links_nearest_two(tmp_path):
    settings = {"rounds": 1, "groups.0.count": 14}
    run = bandshare.run("d2d", on="memory", settings=settings, out=tmp_path / "run", progress=False)
    frame, graph = page_of(run).figure("graph").frames[-1], run.topology
    metres = cdist(graph.receivers, graph.positions) + np.diag([np.inf] * 14)
    assert frame.hurts[:, 0].tolist() == metres.argsort(axis=1)[:, :2].ravel().tolist()
    assert "worst 2" in frame.caption


def test_axes_of_throughput_have_their_unit(run):
    figures = page_of(run).figures
    axes = [figures[name].y for name in ("welfare", "throughput", "regret")] + [figures["users"].x]
    assert all("Mbit/s" in axis.label for axis in axes)


def test_a_table_too_wide_for_the_page_goes_on_below_with_its_labels():
    cells = [f"{column},000.5 ± 10.5" for column in range(10, 26)]
    html = Page(
        "Comparison", "wide", sections=[Section("", [Table("All", ["rule", *"x" * 16], [["mine", *cells]], 1)])]
    )
    tables = html.html().split("<table>")[1:]
    assert [sum(cell in table for cell in cells) for table in tables] == [7, 7, 2]
    assert all(">mine<" in table for table in tables)


def test_a_map_with_many_pairs_has_few_frames(tmp_path, monkeypatch):
    settings = {"rounds": 16, "groups.0.count": 30, "metrics.optimum": False}
    run = bandshare.run("d2d", on="memory", settings=settings, out=tmp_path / "run", progress=False)
    model = run.network.game.model
    monkeypatch.setattr(link_map, "PAIRS_IN_ALL_FRAMES", 2 * len(model.victims) + 2)
    frames = page_of(run).figure("graph").frames
    assert [frame.round for frame in frames] == [0, 1, 8, 15]


def test_a_range_is_shown_by_its_levels(tmp_path):
    (tmp_path / "spread.py").write_text(PLAN.replace("[0, 0, 2, 0, Action(0, silent=True)][self.user]", SPREAD))
    group = {"rule": f"{tmp_path / 'spread.py'}:Plan", "count": 12, "power_dbm": {"low": 0, "high": 12, "levels": 2}}
    settings = {"rounds": 2, "payoff.model": "sinr", "groups.0": group}
    run = bandshare.run("office", settings=settings, on="memory", out=tmp_path / "run")
    assert page_of(run).figure("graph").frames[-1].settings == ["≈ 0 dBm", "≈ 12 dBm"]


def test_the_page_draws_and_lists_every_station(play, visit, tmp_path):
    rows = "network,station,x,y,rx_x,rx_y\nhall,<b>near</b>,0,0,-4,-3\nhall,far,0,0,9,12\nlab,pc,30,5,33,1\n"
    (tmp_path / "floor.csv").write_text(rows)
    topology = {"kind": "file", "path": str(tmp_path / "floor.csv")}
    run = play("office", settings={"rounds": 2, "topology": topology, "groups": [{"rule": "random"}]})
    picture = page_of(run).figure("graph")
    assert (picture.ground.x.low, picture.ground.y.low) == (-4, -3)
    assert picture.ground.station_nodes == [0]
    assert np.allclose(picture.ground.station_offsets * picture.ground.metres, [[-4, -3]])
    page = visit(run)
    assert sum(path.get_attribute("d").count("L") for path in page.locator("path.links").all()) == 3
    assert page.locator("tr", has_text="<b>near</b>").inner_text().split()[:4] == [
        "hall",
        "<b>near</b>",
        "−4.0",
        "−3.0",
    ]


def test_an_exact_value_of_a_range_is_not_shown_as_rounded(tmp_path):
    group = {"rule": "random", "count": 12, "power_dbm": {"low": 0, "high": 12, "levels": 2}}
    settings = {"rounds": 2, "payoff.model": "sinr", "groups.0": group}
    run = bandshare.run("office", settings=settings, on="memory", out=tmp_path / "run")
    assert page_of(run).figure("graph").frames[-1].settings == ["0 dBm", "12 dBm"]


def test_labels_stay_inside_the_map(play, visit):
    group = {"rule": "thompson", "count": 12, "power_dbm": [5, 20], "carrier_sense_dbm": [-82, -62]}
    page = visit(play(WIFI | {"rounds": 2, "groups": [group], "metrics": {"optimum": False}}))
    page.set_viewport_size({"width": 480, "height": 900})
    page.reload()
    room = page.eval_on_selector_all(
        "text.setting",
        """(labels) => labels.map((label) => {
            const text = label.getBBox(), map = label.ownerSVGElement.viewBox.baseVal;
            return Math.min(text.x - map.x, map.x + map.width - text.x - text.width, text.y - map.y);
        })""",
    )
    assert len(room) == 12 and min(room) > -1


def test_a_user_without_a_report_is_called_the_same_everywhere(play, visit, monkeypatch):
    monkeypatch.setattr(FrameLog, "_absent", "not heard")  # as in a free-running run
    page = visit(play(WIFI | {"rounds": 3, "groups": [*WIFI["groups"], {"rule": "random", "count": 1, "leave": 1}]}))
    page.locator("path[data-band='-1']").hover(force=True)
    assert "Not heard" in page.inner_text("#tip")
    assert "1 not heard" in page.text_content("text.caption")
