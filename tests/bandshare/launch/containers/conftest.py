import os
import subprocess

import pytest

from tests import ROOT
from tests.bandshare.launch.containers.engine import Project, composes


@pytest.fixture(scope="session")
def image():
    """Built from the working tree. BUILD_IMAGE_OPTIONS=--local-base suits a machine that can pull no image."""
    if "BANDSHARE_IMAGE" not in os.environ:
        options = os.environ.get("BUILD_IMAGE_OPTIONS", "").split()
        built = subprocess.run([ROOT / "scripts/build-image", *options], capture_output=True, text=True)
        assert built.returncode == 0, built.stdout[-3000:] + built.stderr


@pytest.fixture(params=composes(), ids=lambda compose: compose.version)
def any_compose(request, image, tmp_path):
    with Project(request.param, tmp_path) as project:
        yield project


@pytest.fixture
def project(image, tmp_path):
    """Under the newest Compose at hand."""
    with Project(composes()[-1], tmp_path) as project:
        yield project
