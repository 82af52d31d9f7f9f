"""Building the program, with a script in place of the compiler."""

import shlex
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from bandshare import InputError, RunError
from bandshare_channel.models.ns3.build import built_program, installed_version
from bandshare_channel.models.ns3.process import Ns3Process

COMPILER = """
import os, pathlib, sys
if "-E" in sys.argv:
    print("#define NS3_VERSION_MAJOR 3\\n#define NS3_VERSION_MINOR", os.environ.get("MINOR", 37))
    sys.exit()
with open(__file__ + ".builds", "a") as builds:
    builds.write("x")
pathlib.Path(sys.argv[sys.argv.index("-o") + 1]).write_text("no program")
sys.exit(os.environ.get("FAULT"))
"""


@pytest.fixture
def builds(tmp_path, monkeypatch):
    """Returns how many there have been."""
    script = tmp_path / "compiler.py"
    script.write_text(COMPILER)
    monkeypatch.setenv("CXX", shlex.join([sys.executable, str(script)]))
    monkeypatch.setenv("BANDSHARE_CACHE", str(tmp_path / "cache"))
    return lambda: len((tmp_path / "compiler.py.builds").read_text())


def test_of_many_who_need_it_at_once_one_builds_it_and_says_so(builds, capsys):
    with ThreadPoolExecutor(4) as pool:
        programs = set(pool.map(lambda _: built_program(), range(4)))
    assert len(programs) == builds() == 1
    assert capsys.readouterr().err.count("Building the program for ns-3 3.37") == 1


def test_a_build_shows_life(builds):
    signs = []
    built_program(lambda: signs.append(1))
    assert signs


def test_another_version_is_built_anew_with_a_warning(builds, monkeypatch, capsys):
    first = built_program()
    monkeypatch.setenv("MINOR", "41")
    assert built_program() != first
    assert builds() == 2
    assert "tested only with ns-3 3.37" in capsys.readouterr().err


def test_a_failed_build_gives_the_compilers_words_and_is_not_kept(builds, monkeypatch):
    monkeypatch.setenv("FAULT", "networks.cc:1: error: out of luck")
    with pytest.raises(InputError, match=r"(?s)could not be built.*libns3-dev.*status 1.*out of luck"):
        built_program()
    monkeypatch.delenv("FAULT")
    assert built_program().exists()
    assert builds() == 2


def test_a_cache_that_others_can_write_to_is_refused(builds, tmp_path):
    built_program().parent.chmod(0o777)
    with pytest.raises(InputError, match=r"others may write.*BANDSHARE_CACHE"):
        built_program()


def test_a_damaged_program_is_named(builds):
    with pytest.raises(RunError, match="Remove that file"):
        Ns3Process(built_program(), 1)


@pytest.mark.ns3
def test_without_ns3s_headers_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setenv("CXXFLAGS", "-nostdinc")
    with pytest.raises(InputError, match=r"does not find its headers.*apt install libns3-dev"):
        installed_version()
