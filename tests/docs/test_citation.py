"""The citation file is valid, and says what the package says."""

import subprocess
import sys
import tomllib

import pytest
import yaml

from bandshare_protocol.versions import RELEASE
from tests import ROOT

CITATION = ROOT / "CITATION.cff"


def test_the_citation_the_package_and_the_changelog_agree():
    citation = yaml.safe_load(CITATION.read_text())
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    shared = ("version", "license", "authors", "keywords")
    assert {key: citation[key] for key in shared} == {key: project[key] for key in shared}
    assert project["version"] == RELEASE
    assert f"\n## {RELEASE}\n" in (ROOT / "CHANGELOG.md").read_text()


@pytest.mark.installs
def test_the_citation_passes_cffconvert(tmp_path):
    """cffconvert needs an older jsonschema than the other tests, so it gets an environment of its own."""
    subprocess.run([sys.executable, "-m", "venv", tmp_path], check=True)
    subprocess.run([tmp_path / "bin/pip", "install", "--quiet", "cffconvert==2.0.0"], check=True)
    validate = [tmp_path / "bin/cffconvert", "--validate", "--infile"]
    subprocess.run([*validate, CITATION], check=True)
    (tmp_path / "broken.cff").write_text(CITATION.read_text().replace("type: slides", "type: talk"))
    assert subprocess.run([*validate, tmp_path / "broken.cff"], capture_output=True).returncode
