"""Pages and figures show moving users where they are in each round."""

import re

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

import bandshare
from bandshare.report import moving_users, page_of
from bandshare.report.history import History
from bandshare.report.page import Page, Section
from bandshare.report.run_page import run_page
from bandshare_channel.block import Block
from bandshare_experiment.in_memory.engine import MemoryEngine
from bandshare_experiment.store.recorder import Recorder, begin_run
from tests.bandshare.changing_worlds import COMING_AND_GOING, moving
from tests.bandshare.report.worlds import WIFI
from tests.bandshare.results.moving import drifting_apart
from tests.playing import experiment_of

GROUPS = [*COMING_AND_GOING, {"rule": "random", "count": 7}]
ROAMING = """
from bandshare import Mobility

class Roaming(Mobility):
    def move(self, round):
        return self.first_positions

    def move_receivers(self, round, positions):
        return positions + self.receiver_offsets + [2.0 * round, 0]
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("moving")
    world = moving(folder, groups=GROUPS, topology={"kind": "random", "side": 3})
    return bandshare.load(bandshare.run(world, on="memory", out=folder / "run", progress=False).folder)


def pairs_in(run, round_):
    """The pairs in range, and those of them that share a band."""
    rows = run.rounds[run.rounds["round"] == round_]
    users, bands = rows["user"].to_numpy(), rows["band"].to_numpy()
    pairs = np.argwhere(np.triu(squareform(pdist(rows[["at_x", "at_y"]])) <= run.topology.radius, 1))
    return users[pairs].tolist(), users[pairs[bands[pairs[:, 0]] == bands[pairs[:, 1]]]].tolist()


def strokes(page, selector):
    """[stroke, number]: the numbers of each part of the graph's paths."""
    parts = "".join(path.get_attribute("d") or "" for path in page.locator(f"#graph {selector}").all()).split("M")[1:]
    return [[float(number) for number in re.findall(r"-?[\d.]+", part)] for part in parts]


@pytest.mark.parametrize("round_", [0, 10, 23])
def test_a_figure_has_the_edges_and_the_conflicts_of_its_round(run, round_):
    figure = run.plot("graph", round=round_)
    picture = figure.picture
    edges, conflicts = pairs_in(run, round_)
    marked = np.unpackbits(picture.frames[-1].conflicts, count=len(edges)).astype(bool)
    assert 0 < len(conflicts) < len(edges) < run.graph.number_of_edges()
    assert (picture.edges.tolist(), picture.edges[marked].tolist()) == (edges, conflicts)
    assert re.search(rf"{len(conflicts)} conflicts? on {len(edges)} edges", picture.frames[-1].caption)


def test_every_round_has_the_frame_of_the_whole_run(run):
    everywhere = run.positions[["x", "y"]]
    scaled = (everywhere - everywhere.min()) / (everywhere.max() - everywhere.min()).max()
    for round_ in (0, 23):
        drawn = run.plot("graph", round=round_).data[["x", "y"]]
        np.testing.assert_allclose(drawn, scaled[run.positions["round"] == round_])


def test_the_page_draws_each_round_as_it_was(run, visit):
    page = visit(run)
    for round_ in (0, 10, 23):
        page.fill("#graph input", str(round_))
        edges, conflicts = pairs_in(run, round_)
        places = run.positions[run.positions["round"] == round_][["x", "y"]].to_numpy()
        drawn = np.array(strokes(page, ".conflicts")).reshape(-1, 2)
        true = places[np.ravel(conflicts)] * [1, -1]
        assert (drawn - drawn[0]) / np.ptp(drawn[:, 0]) == pytest.approx(
            (true - true[0]) / np.ptp(true[:, 0]), abs=0.01
        )
        assert len(strokes(page, ".clear")) == len(edges) - len(conflicts)
        assert len(strokes(page, "[data-band]")) == np.isfinite(places[:, 0]).sum()
        assert bool(strokes(page, ".trails")) == (round_ > 0)


def test_playing_glides_between_frames_and_a_pause_shows_a_real_round(run, visit):
    page = visit(run)
    page.click("#graph .player button")
    page.wait_for_function("() => cards.some((card) => card.onward > 0.2)")
    page.click("#graph .player button")
    paused = strokes(page, "[data-band]")
    page.locator("#graph input").dispatch_event("input")
    assert strokes(page, "[data-band]") == paused
    assert page.evaluate("""() => {
        const place = (index, onward) => new MovingFrame(data.figures.graph, index).places(0, onward)[8][0];
        return (place(4, 0.25) - place(4, 0)) / (place(5, 0) - place(4, 0));
    }""") == pytest.approx(0.25)


def test_a_live_page_widens_its_frame_as_rounds_come(tmp_path):
    experiment = experiment_of(moving(tmp_path, groups=GROUPS))
    (folder := tmp_path / "run").mkdir()
    recorder = Recorder(experiment, folder, begin_run(experiment, folder, "memory"))
    history = History(bandshare.load(folder))
    for block in MemoryEngine(experiment, for_a_folder=True).blocks(cells=5 * 12):
        recorder.add(block, 1.0)
        history.read(until=block.end)
        picture = run_page(history, None).figure("graph")
        so_far = bandshare.load(folder).positions[["x", "y"]]
        scaled = (so_far - so_far.min()) / (so_far.max() - so_far.min()).max()
        np.testing.assert_allclose(
            picture.motion.ends.reshape(-1, 2) / picture.motion.steps, scaled.fillna(0), atol=1e-5
        )


def test_a_long_run_keeps_as_many_frames_as_fit(run, monkeypatch):
    monkeypatch.setattr(moving_users.MovingPicture, "frames_bytes", 3 * 12 * 6)
    picture = page_of(run).figure("graph")
    assert [frame.round for frame in picture.frames] == [*range(20), 23]
    assert picture.motion.ends.shape == (21, 12, 1, 2)


def test_a_dense_graph_is_thinned_alike_on_the_page_and_in_a_figure(run, visit, monkeypatch, tmp_path):
    monkeypatch.setattr(moving_users, "MOST_EDGES", 10)
    report = page_of(run)
    picture = report.figure("graph")
    page = visit(report.write(tmp_path / "report.html").as_uri())
    assert 0 < len(picture.edges) < len(pairs_in(run, 23)[0])
    assert len(strokes(page, ".clear") + strokes(page, ".conflicts")) == len(picture.edges)
    assert "Only 1 in" in picture.note


def test_arrows_go_by_each_rounds_distances(tmp_path):
    settings = drifting_apart(tmp_path) | {"rounds": 60, "groups.0": {"rule": "fixed", "count": 6, "band": 0}}
    settings |= {"groups.1": {"rule": "random", "count": 2, "leave": 30}}
    run = bandshare.run("office", settings=settings, on="memory", out=tmp_path / "run")
    frames = page_of(bandshare.load(run.folder)).figure("graph").frames
    assert len(frames[0].hurts) >= 30
    assert len(frames[-1].hurts) == 0


def test_links_at_one_site_are_fanned_out_while_their_receivers_move(tmp_path, play, visit):
    (tmp_path / "roaming.py").write_text(ROAMING)
    (tmp_path / "sites.csv").write_text("x,y\n0,0\n0,0\n60,0\n900,500\n")
    topology = {"kind": "file", "path": str(tmp_path / "sites.csv"), "radius": 100}
    run = play(WIFI | {"topology": topology, "mobility": {"model": f"{tmp_path / 'roaming.py'}:Roaming"}})
    figure = run.plot("graph", round=7)
    assert [node for node, _ in figure.picture.ground.crowds] == [0]
    assert figure.picture.edges.tolist() == [[0, 1], [0, 2], [1, 2]]
    true = run.positions[run.positions["round"] == 7][["x", "y", "rx_x", "rx_y"]]
    np.testing.assert_allclose(figure.data[["x_m", "y_m", "rx_x_m", "rx_y_m"]], true, atol=1e-9)
    page = visit(run)
    assert (len(strokes(page, ".clear")), len(strokes(page, ".conflicts"))) == (3, 0)
    assert all(y == pytest.approx(to_y) and x < to_x for x, y, to_x, to_y in strokes(page, ".trails"))
    x, y, *_ = strokes(page, ".clear")[-1][2:]
    page.hover("#graph .plot > svg", position={"x": x, "y": y})
    assert "In range of User 0, User 1" in page.inner_text("#tip")


@pytest.mark.parametrize("moves", [False, True])
def test_a_silent_user_of_a_graph_game_is_in_no_conflict(tmp_path, play, visit, moves):
    world = moving(
        tmp_path, rounds=1, groups=[{"rule": "fixed", "count": 2, "band": 0}, {"rule": "random", "count": 1}]
    )
    world["topology"] = {"kind": "random", "side": 1, "radius": 9}
    run = play({key: value for key, value in world.items() if moves or key != "mobility"})
    (block,) = run.blocks()
    log = History(run).frame_log
    log.add(Block(0, **block.columns | {"band": np.zeros((1, 3), np.int16), "silent": np.array([[0.0, 1.0, 0.0]])}))
    picture = log.network(by_last_band=False)
    assert picture.frames[0].caption == "Round 0: 1 conflict on 3 edges, 1 silent"
    assert np.unpackbits(picture.frames[0].conflicts, count=3).tolist() == [0, 1, 0]
    page = visit(Page("Run", "silent", sections=[Section("", [picture])]).write(tmp_path / "page.html").as_uri())
    assert (len(strokes(page, ".conflicts")), len(strokes(page, ".silent"))) == (1, 1)


def test_the_map_of_cells_says_what_its_arrows_leave_out(play):
    picture = play("cells", rounds=3).plot("graph").picture
    assert "leave out shadowing and that round's fading" in picture.note
    assert "All transmitters hear each other" in picture.note
    assert len(picture.edges) == 0 < len(picture.frames[-1].hurts)
