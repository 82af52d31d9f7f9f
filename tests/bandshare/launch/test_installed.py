"""The package as a user gets it: installed outside the checkout, with nothing but its own dependencies."""

import json
import subprocess
import sys

import pytest

from tests import ROOT
from tests.playing import digest_of, experiment_of


@pytest.mark.installs
@pytest.mark.timeout(900)
def test_a_wheel_and_a_git_url_each_run_network1(tmp_path):
    def call(*command):
        return subprocess.check_output(command, cwd=tmp_path)

    call(sys.executable, "-m", "venv", "venv")
    pip = tmp_path / "venv/bin/pip"
    call(pip, "wheel", "--no-deps", "--wheel-dir", "dist", ROOT)
    (tmp_path / "agents.py").write_text("raise SystemExit('a file of the user was imported')")
    for source in (next((tmp_path / "dist").glob("*.whl")), f"git+file://{ROOT}"):
        call(pip, "install", "--constraint", ROOT / "constraints.txt", source)
        summary = json.loads(call(tmp_path / "venv/bin/bandshare", "run", "network1", "--json"))
        assert summary["digest"] == digest_of(experiment_of("network1"))
        call(pip, "uninstall", "--yes", "bandshare")
    assert len(list(tmp_path.glob("runs/*/report.html"))) == 2


REQUIREMENTS_ON = """
import sys
from packaging import tags

tags.platform_tags = lambda: iter(sys.argv[1:])
from hatchling.builders.wheel import WheelBuilder

print(*WheelBuilder(".").metadata.core.dependencies, sep="\\n")
"""


@pytest.mark.installs
def test_a_build_on_musl_leaves_out_llvmlite_and_nothing_else(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", tmp_path], check=True)
    subprocess.run([tmp_path / "bin/pip", "install", "--quiet", "hatchling"], check=True)

    def requirements_on(platform):
        command = [tmp_path / "bin/python", "-c", REQUIREMENTS_ON, "linux_x86_64", platform]
        return set(subprocess.check_output(command, cwd=ROOT, text=True).splitlines())

    on_glibc = requirements_on("manylinux_2_28_x86_64")
    (compiler,) = (requirement for requirement in on_glibc if requirement.startswith("llvmlite"))
    assert requirements_on("musllinux_1_2_x86_64") == on_glibc - {compiler}
