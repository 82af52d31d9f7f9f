import json
import tomllib

import numpy as np
import pytest
from typer.testing import CliRunner

from bandshare import InputError
from bandshare.cli.app import build_app
from bandshare.inspection.findings import inspect_file
from tests.experiment.inputs.samples import FREE, column_text, fftw_text, power_lines, write
from tests.playing import experiment_of

PLACES = "name,lat,lon,x,y\n[bold]A[/],50,8,0,0\n$\\B$,50.0001,8,0,9\nC,51,8,0,99\n"
IN_DEGREES = ["--latitude", "lat", "--longitude", "lon", "--radius", "20"]


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def inspect(*arguments):
    result = CliRunner().invoke(build_app(["inspect"]), ["inspect", *arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_the_printed_toml_gives_a_run_what_was_shown(tmp_path):
    topology = inspect(write(tmp_path, PLACES, "a 'b'.csv"), *IN_DEGREES)
    recording = inspect(write(tmp_path, power_lines()), "--bands", "[[105e6, 110.25e6], [115e6, 120e6]]")
    assert "[bold]A[/], $\\B$, C" in topology
    assert "105 to 110.25 MHz" in recording and "0.333" in recording
    tables = tomllib.loads("".join(text.partition("For a scenario:")[2] for text in (topology, recording)))
    experiment = experiment_of(tables | {"groups": [{"rule": "lastra"}]})
    assert experiment.graph.edges.tolist() == [[0, 1]]
    assert np.array_equal(experiment.replay, FREE[:, [1, 3]])


def test_a_scenario_gives_the_keys_and_options_replace_them(tmp_path):
    write(tmp_path, PLACES, "places.csv")
    write(tmp_path, power_lines(), "scan.csv")
    scenario = """topology = { kind = "file", path = "places.csv", x = "x", y = "y", radius = 1 }
        recording = { path = "scan.csv", bands = 4 }
        groups = [{ rule = "lastra" }]"""
    found = json.loads(inspect(write(tmp_path, scenario, "mine.toml"), "--radius", "10", "--json"))
    assert (found["topology"]["users_by_degree"], found["topology"]["components"]) == ([1, 2], 2)
    assert found["recording"]["availability"] == FREE.mean(axis=0).tolist()


@pytest.mark.parametrize(
    ("content", "options", "kind"),
    [
        (PLACES, IN_DEGREES, "positions"),
        ("x,y\n1,1\n", ["--radius", "1"], "positions"),
        ("0 1\n1 2\n", [], "edge list"),
        ("source,target\n0,1\n", [], "edge list"),
        ("p edge 600 1\ne 1 2\n", [], "DIMACS"),
        ("0,1,0\n1,0,1\n0,1,0\n", [], "adjacency table"),
        ("free_0,free_1\n0,1\n1,0\n", [], "busy and free"),
        ("x,y\n1,1\n2,\n", ["--radius", "1", "--skip-missing"], "positions"),
        (fftw_text(), [], "power sweeps"),
        (column_text(), [], "power sweeps"),
        ("busy,free\nbusy,busy\n", [], "busy and free"),
        ("0\n1\n", ["--ones", "busy"], "busy and free"),
        (power_lines(tool="hackrf_sweep")[:4], [], "power sweeps"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_each_kind_of_file_is_recognised_and_drawn(tmp_path, content, options, kind):
    name = write(tmp_path, content, "$x^$.txt")
    assert inspect(name, *options, "--picture", "out.svg").startswith(f"{name}: {kind}\n")
    assert f"{name}: " in (tmp_path / "out.svg").read_text()


def test_a_first_look_has_no_more_bands_than_the_recording_has_bins(tmp_path):
    found = json.loads(inspect(write(tmp_path, power_lines(FREE[:1], bins=1)), "--json"))["recording"]
    assert (found["availability"], found["scenario"]["recording"]["bands"]) == ([1, 0, 1, 1], 4)


def test_the_order_of_a_bare_pair_is_shown(tmp_path):
    name = write(tmp_path, "at;name\n50.1,8.2;A\n")
    assert "'at' is read as latitude and then longitude" in inspect(name, "--radius", "5")


def test_the_waterfall_of_a_long_recording_shows_when_and_where_a_primary_was(tmp_path):
    free = np.ones((2048, 2), bool)
    free[1536:, 1] = False
    (found,) = inspect_file(tmp_path / write(tmp_path, power_lines(free, bins=40)), {}, lambda *_: None)
    assert found.waterfall.levels(4, 2) == pytest.approx(np.array([[-70, -70]] * 3 + [[-70, -50]]), abs=0.1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--radius", "1", "--bands", "2"], "options of one"),
        (["--radius", "-1"], "radius: -1.0 is not allowed"),
        (["--x", "x"], "y: x needs it"),
        (["--picture", "input.csv"], r"Name a \.png"),
    ],
)
def test_wrong_options_are_refused(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        inspect(write(tmp_path, PLACES), *options)
