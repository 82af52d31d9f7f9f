"""The image leaves out libraries, and parts of others. What a role or a user's code needs must still be there."""

import ast
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import networkx as nx
import openpyxl
import pytest

from bandshare_protocol.versions import RELEASE
from tests import ROOT
from tests.bandshare.launch.containers.engine import NEEDS_DOCKER, in_memory, last_summary

pytestmark = NEEDS_DOCKER

NEEDED_ONLY_BY = {
    "sweeps": {"llvmlite", "dask", "distributed"},
    "the launcher": {"docker"},
    "training": {"gymnasium", "pettingzoo", "onnx", "stable_baselines3"},
}
MOST_MEGABYTES = 500
"""Of bandshare and its libraries, without the base."""

SAVE_FIGURES = """
import matplotlib
from matplotlib.figure import Figure

matplotlib.rcParams["pdf.fonttype"] = 42  # which embeds fonts through fontTools
figure = Figure()
figure.add_subplot(title="Γ and $x^2$").plot([1, 2])
for kind in ("pdf", "png", "svg"):
    figure.savefig(f"/tmp/figure.{kind}")
"""
OWN_RULE = """
import io

import networkx as nx
import numpy as np
import pandas as pd
from scipy import optimize, stats

from bandshare import Rule


class Learned(Rule):
    def choose(self, seen):
        generator = np.random.default_rng(self.rng.getrandbits(64))
        costs = stats.norm.rvs(size=(self.bands, self.bands), random_state=generator)
        _, bands = optimize.linear_sum_assignment(costs)
        table = pd.read_parquet(io.BytesIO(pd.DataFrame({"band": bands}).to_parquet()))
        return nx.shortest_path_length(nx.path_graph(self.bands), 0, int(table["band"][0]))
"""
OWN_SCENARIO = """
rounds = 10
recording = { path = "busy.xlsx" }
topology = { kind = "file", path = "links.gml" }
groups = [{ rule = "learned.py:Learned" }]
"""


@pytest.fixture
def in_image(image):
    """Runs a program there, and returns what it prints."""

    def run(program, *arguments):
        name = os.environ.get("BANDSHARE_IMAGE", f"bandshare:{RELEASE}")
        command = ["docker", "run", "--rm", "--network=none", f"--entrypoint={program}", name]
        ended = subprocess.run([*command, *arguments], capture_output=True, text=True)
        assert ended.returncode == 0, ended.stderr
        return ended.stdout

    return run


def imports_in_the_source():
    """Each statement that imports a library, even inside a function, with that library's name."""
    build = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    packages = build["targets"]["wheel"]["packages"]
    own = {Path(package).name for package in packages}
    files = (file for package in packages for file in (ROOT / package).rglob("*.py"))
    for file in files:
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                module = node.module if isinstance(node, ast.ImportFrom) else node.names[0].name
                library = module.partition(".")[0]
                if library not in own and library not in sys.stdlib_module_names:
                    yield ast.unparse(node), library


def test_every_library_that_the_source_imports_is_there(in_image):
    left_out = set().union(*NEEDED_ONLY_BY.values())
    needed = sorted({statement for statement, library in imports_in_the_source() if library not in left_out})
    assert "from openpyxl import load_workbook" in needed
    in_image("python", "-c", "\n".join(needed))


def test_no_extension_lacks_a_shared_library(in_image):
    links = in_image("find", "/opt/bandshare", "-name", "*.cpython-*.so", "-exec", "ldd", "{}", "+")
    assert "libarrow.so" in links
    assert [line for line in links.splitlines() if "not found" in line] == []


def test_figures_are_saved_in_every_format(in_image):
    in_image("python", "-c", SAVE_FIGURES)


def test_a_rule_may_use_the_documented_libraries_on_a_workbook_and_a_graph_file(project):
    (project.folder / "learned.py").write_text(OWN_RULE)
    (project.folder / "mine.toml").write_text(OWN_SCENARIO)
    nx.write_gml(nx.path_graph(2), project.folder / "links.gml")
    workbook = openpyxl.Workbook()
    for row in [("one", "two"), *[("busy", "free"), ("free", "free")] * 5]:
        workbook.active.append(row)
    workbook.save(project.folder / "busy.xlsx")
    output = project.up(SCENARIO="mine.toml", AGENTS="2")
    assert list(project.runs.glob("*/report.html")), output
    assert last_summary(project.runs)["digest"] == in_memory(project.folder / "mine.toml")


def test_the_image_stays_small(in_image):
    size, _ = in_image("du", "--summarize", "--bytes", "/opt/bandshare").split()
    assert int(size) / 1e6 < MOST_MEGABYTES
