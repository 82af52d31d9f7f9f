"""The guest's disk: the Wi-Fi programs, the host's Python, the agent's small install, and the coordinator's libraries.

Python's files have the same paths as on the host, since a virtual environment cannot be moved.
"""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement

from tests import ROOT
from tests.access_points import debian
from tests.access_points.debian import output_of

PROGRAMS = [
    "bin/ip",
    "sbin/iw",
    "sbin/wpa_supplicant",
    "usr/sbin/hostapd",
    "usr/sbin/hostapd_cli",
    "usr/sbin/mosquitto",
]
NOT_COPIED = shutil.ignore_patterns("site-packages", "dist-packages", "test", "config-*", "*.opt-?.pyc")


def build_disk(tree, scratch):
    root = scratch / "disk"
    for name in ("bin", "dev", "etc", "proc", "run", "shared", "sys", "tmp", "usr/sbin", "var"):
        (root / name).mkdir(parents=True)
    (root / "var/run").symlink_to("../run")
    (root / "etc/passwd").write_text("root:x:0:0::/tmp:/bin/sh\n")
    for program in PROGRAMS:
        shutil.copy(tree / program, root / "usr/sbin")

    venv = install_agent(scratch / "device")
    shutil.copytree(venv, _inside(root, venv), symlinks=True)
    (root / "venv").symlink_to(venv)
    _add_python(root, venv)
    _add_full_install(root / "full-install")
    _add_shared_libraries(root, tree)
    shutil.copytree(Path(__file__).with_name("inside"), root / "trials/tests/access_points/inside")

    image = scratch / "disk.img"
    # The file is sparse, so room to spare costs nothing.
    output_of("/sbin/mke2fs", "-q", "-t", "ext4", "-O", "^has_journal", "-b", "4096", "-d", root, image, "2G")
    shutil.rmtree(root)
    return image


def install_agent(device):
    """Installs as docs/testbed.md says, and returns the virtual environment."""
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    output_of(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", device, ROOT, env=env)
    shutil.copy(ROOT / "agent-requirements.txt", device)
    (documented,) = re.findall(r"'python3 (-m venv .*)'", (ROOT / "docs/testbed.md").read_text())
    subprocess.run(
        f"{sys.executable} {documented}", shell=True, cwd=device, env=env, check=True, stdout=subprocess.PIPE
    )
    # The host compiles many times faster than the guest.
    output_of(sys.executable, "-m", "compileall", "-q", "-x", "/pip/|/setuptools/", device / "venv")
    return device / "venv"


def _inside(root, path):
    return root / Path(path).relative_to("/")


def _copy(file, copy):
    copy.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy2(file, copy)  # with its time, by which Python knows that a compiled file is current


def _add_python(root, venv):
    (interpreter,) = {link.readlink() for link in venv.glob("bin/python*") if link.readlink().is_absolute()}
    _copy(interpreter, _inside(root, interpreter))
    library = sysconfig.get_path("stdlib")
    shutil.copytree(library, _inside(root, library), ignore=NOT_COPIED, ignore_dangling_symlinks=True)


def _add_full_install(folder):
    """All that bandshare depends on. Only the coordinator and the channel model have this folder on their path."""
    waiting = ["bandshare"]
    found = set()
    while waiting:
        for needed in map(Requirement, distribution(waiting.pop()).requires or []):
            if needed.name not in found and (not needed.marker or needed.marker.evaluate({"extra": ""})):
                found.add(needed.name)
                waiting.append(needed.name)
    for name in found - {"llvmlite"}:  # it is large, and only sweeps use it
        for file in distribution(name).files:
            if not {"..", "tests"} & set(file.parts) and file.locate().exists():
                _copy(file.locate(), folder / file)


def _add_shared_libraries(root, tree):
    programs = [*root.glob("usr/sbin/*"), *root.rglob("*.so"), Path(sys.executable).resolve()]
    env = os.environ | debian.library_path(tree)
    listing = subprocess.run(["ldd", *programs], env=env, capture_output=True, text=True, check=False).stdout
    for library in map(Path, set(re.findall(r"(/\S+) \(0x", listing))):
        if library.is_relative_to(tree):
            _copy(library, root / "usr/lib" / library.name)
        elif not library.is_relative_to(root):
            _copy(library, _inside(root, library))
