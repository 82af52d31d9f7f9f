"""The pages in a real browser. The `visit` fixture fails a test on any console error or request."""

import csv
import itertools
from xml.etree import ElementTree

import pytest

import bandshare
from bandshare.launch.preparation import prepare
from bandshare.report import page_of, write_report
from bandshare.results.runs.completion import sum_up
from bandshare_experiment.store.record import Record
from bandshare_experiment.store.recorder import Recorder
from bandshare_protocol.errors import Failure
from tests.bandshare.report.worlds import HOSTILE, scenario
from tests.playing import experiment_of, whole_run


def drawn(page):
    assert "NaN" not in page.inner_html("main")
    return page.eval_on_selector_all("figure:has(.plot > svg path)", "cards => cards.map(card => card.id)")


def marks(page, selector):
    return sum(path.get_attribute("d").count("M") for path in page.locator(f"#graph {selector}").all())


def first_node(page):
    """Where the lowest-numbered user of band 0 is on the screen."""
    return page.locator("#graph [data-band='0']").evaluate(
        "path => { const {x, y} = path.getPointAtLength(0).matrixTransform(path.getScreenCTM()); return [x + 2, y] }"
    )


@pytest.mark.parametrize("name", ["network1", "cheater", "sweep", "comparison"])
def test_every_figure_is_drawn_and_fits_a_phone(visit, request, name):
    result = request.getfixturevalue(name)
    page = visit(result)
    assert drawn(page) == list(page_of(result).figures)
    assert page.locator("td").count()
    page.set_viewport_size({"width": 360, "height": 740})
    page.wait_for_selector("figure svg[width='310']")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_slider_shows_each_rounds_bands_and_conflicts(visit, cheater):
    page, frames = visit(cheater), page_of(cheater).figure("graph").frames
    page.locator("#graph input").focus()
    for key, round_ in (("Home", 0), ("ArrowRight", 1), ("End", 11)):
        page.keyboard.press(key)
        assert page.text_content("#graph .caption") == frames[round_].caption
        assert f": {marks(page, '.conflicts')} conflicts on 220 edges" in frames[round_].caption
        rows = cheater.rounds[cheater.rounds["round"] == round_]
        assert [marks(page, f"[data-band='{band}']") for band in range(4)] == [sum(rows.band == b) for b in range(4)]
        assert marks(page, ".second-band") == rows["second_band"].count()
    page.click("#graph >> text=Play")
    page.wait_for_selector("#graph .caption:not(:has-text('Round 11:'))")
    page.wait_for_selector("#graph >> text=Play")
    assert page.text_content("#graph .caption") == frames[-1].caption


def test_names_show_on_hover_as_text_and_the_graph_zooms(visit, play, tmp_path):
    names = [f"{HOSTILE} {number}" for number in range(6)]
    with (tmp_path / "edges.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("source", "target"), *itertools.pairwise(names)])
    run = play(scenario(users=6, bands=[1.0], topology={"kind": "file", "path": str(tmp_path / "edges.csv")}))
    page = visit(run)
    page.mouse.move(*first_node(page))
    assert page.locator("#tip div").all_text_contents() == [names[0], "lastra, 1 neighbour", "Band 0"]
    assert not page.locator("img").count()
    whole = page.get_attribute("#graph .conflicts", "d")
    page.mouse.dblclick(*first_node(page))
    assert page.get_attribute("#graph .conflicts", "d") != whole
    page.click("text=Zoom out")
    assert page.get_attribute("#graph .conflicts", "d") == whole


def test_a_figure_is_saved_as_svg_with_its_labels_as_text(visit, comparison):
    page = visit(comparison)
    assert HOSTILE in page.locator("td").all_text_contents()
    page.hover("#overhead svg")
    assert "Announcements per run: " in page.text_content("#tip")
    with page.expect_download() as download:
        page.click("#tradeoff .save")
    root = ElementTree.parse(download.value.path()).getroot()
    assert (download.value.suggested_filename, root.tag) == ("tradeoff.svg", "{http://www.w3.org/2000/svg}svg")
    assert {HOSTILE, "Announcements per run"} <= set(root.itertext())


def test_many_bands_each_get_a_look_of_their_own(visit, play):
    run = play(scenario(users=200, bands=[0.5] * 40, rounds=3))
    page = visit(run)
    assert {"bands", "last-round"} <= set(drawn(page))
    assert len(set(page_of(run).figure("graph").looks)) == 40
    assert marks(page, "[data-band]") == 200
    assert run.plot().axes[0].images[0].get_array().sum(axis=0).tolist() == pytest.approx([200] * 3, abs=1)


def test_rounds_with_nobody_on_the_air_and_a_lone_user_are_drawn(visit, play):
    page = visit(play(scenario(rounds=4, groups=[{"rule": "lastra", "count": 1, "join": 1, "leave": 3}])))
    assert len(drawn(page)) == 11
    assert marks(page, "[data-band='-1']") == 1


def test_a_run_with_no_round_says_why(visit, tmp_path):
    folder = prepare(experiment_of(scenario()), tmp_path / "run", tmp_path / "keys")
    run = sum_up(folder, cause=Failure(HOSTILE))
    write_report(run)
    page = visit(run)
    assert page.text_content("[role=alert]") == f"Incomplete: 0 of 20 rounds. {HOSTILE}"
    assert drawn(page) == []
    with pytest.raises(bandshare.InputError, match="no finished round"):
        run.plot()


def test_an_unfinished_radio_run_shows_only_what_needs_no_availability(visit, tmp_path):
    radio = scenario(spectrum={}, payoff={"model": "congestion"}, radio={"frequencies": [1e8, 2e8, 3e8]})
    experiment = experiment_of(radio)
    folder = prepare(experiment, tmp_path / "run", tmp_path / "keys")
    Recorder(experiment, folder, Record.read(folder)).add(whole_run(experiment_of(scenario(rounds=1))), 1.0)
    write_report(folder)
    page = visit(bandshare.load(folder))
    assert drawn(page) == ["bands", "graph", "collisions", "throughput", "switching", "users", "messages"]
    assert "Incomplete: 1 of 20 rounds" in page.text_content("header")
    assert "Unknown" in page.text_content(".facts")
