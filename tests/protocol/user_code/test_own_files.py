"""A rule's helpers and data go wherever it goes, and nothing else does."""

import errno
import gc
import json
import os
import random
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

import bandshare
from bandshare import InputError, RunError
from bandshare.api import resume_sweep
from bandshare_experiment.in_memory.engine import MemoryEngine
from bandshare_experiment.store.record import Record
from bandshare_protocol.user_code.data_files import MAX_BYTES, MAX_FILES
from bandshare_protocol.user_code.declared import find_bundle
from tests.bandshare.sweeps.own_files import assert_same_results
from tests.playing import digest_of, experiment_of, interrupted, whole_run
from tests.protocol.user_code.trained import SMALL, write_trained


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def mine(choose, above="", files=(), **parameters):
    """The settings for a rule with this body. Its parameters are paths."""
    fields = "; ".join(f"{name}: Path | None = None" for name in parameters) or "pass"
    head = f"import os, random\nfrom pathlib import Path\nfrom bandshare import Rule\n{above}\nclass Mine(Rule):\n"
    body = f"    class Parameters(Rule.Parameters): {fields}\n    def choose(self, seen):\n        {choose}\n"
    body += f"    files = {files!r}\n"
    write({"rules/mine.py": head + body})
    return {f"groups.0.{key}": value for key, value in {"rule": "rules/mine.py:Mine", **parameters}.items()}


def switches(rule):
    bands = whole_run(experiment_of(SMALL, {"groups.0.rule": rule})).band
    return int((bands[1:] != bands[:-1]).sum())


def found_for(inside="pass", above="", **parameters):
    head = "from pathlib import Path\nfrom typing import *\nfrom bandshare import Rule\n"
    write({"rule.py": f"{head}{above}\nclass Mine(Rule):\n    {inside}"})
    return find_bundle("rule.py:Mine", parameters, Path.cwd())


def files_of(inside="pass", above="", **parameters):
    return set(found_for(inside, above, **parameters)[0].contents) - {"rule.py"}


def test_every_way_to_declare_a_file_gives_one_result_also_from_the_runs_own_copy(tmp_path, monkeypatch, capsys):
    write({"home/rules/band.txt": "1", "home/early.txt": "2", "home/named.dat": "4", "far/away.dat": "8"})
    write({"home/rules/for_c.bin": "x", "home/rules/helper.py": "NUMBER = 16", "home/rules/data/mine.txt": ""})
    monkeypatch.chdir("home")
    total = (
        "helper.NUMBER + EARLY + int(Path(__file__).with_name('band.txt').read_text())"
        " + int(open(self.parameters.near).read()) + int(self.parameters.far.read_text())"
    )
    settings = mine(
        f"return 2 if {total} == 31 and ctypes.CDLL(None).access(b'for_c.bin', 0) == 0 else len('data') - 4",
        "import ctypes, helper\nEARLY = int((Path(__file__).parents[1] / 'early.txt').read_text())",
        files=("band.txt", "*.bin", "../early.txt"),
        near="named.dat",
        far=str(tmp_path / "far/away.dat"),
    )
    first = bandshare.run(SMALL, on="memory", settings=settings, out=tmp_path / "first", progress=True)
    assert first.summary["occupancy"][2] > 2
    copied = {path.name for path in (first.folder / "inputs").rglob("*.*")} - {"bandshare-files.json"}
    assert copied == {"mine.py", "helper.py", "band.txt", "early.txt", "for_c.bin", "named.dat", "away.dat"}
    said = capsys.readouterr().err
    assert all(name in said for name in copied)
    monkeypatch.chdir(tmp_path)
    for folder in ("home", "far"):
        shutil.rmtree(folder)
    assert bandshare.run("first/scenario.toml").summary["digest"] == first.summary["digest"]


def test_rules_with_the_same_text_and_edited_helpers_stay_apart():
    calm, wild = write_trained(Path("calm"), 0), write_trained(Path("wild"), 1)
    assert (switches(calm), switches(wild) > 10, switches(calm)) == (0, True, 0)
    Path("wild/network.py").write_text("class Network:\n    hop = 0\n    def __init__(self, hop): pass")
    assert switches(wild) == 0
    assert "network" not in sys.modules


def test_a_run_of_two_rules_with_helpers_of_one_name_resumes_as_processes():
    rules = [write_trained(Path("one"), 1), write_trained(Path("two"), 0.9)]
    Path("two/layers/last.py").write_text("def band(rule):\n    return 1")
    experiment = experiment_of(SMALL, {"groups": [{"rule": rule, "count": 2} for rule in rules]})
    folder = interrupted(experiment)
    for each in ("one", "two"):
        shutil.rmtree(each)
    assert bandshare.resume(folder, on="processes").summary["digest"] == digest_of(experiment)
    assert Record.read(folder).resumed_at == [5]


def test_a_sweep_never_shows_old_results_for_new_data():
    settings = mine("return BAND", "BAND = int(open('model.json').read())", files=["model.json"])
    write({"rules/model.json": "1"})
    bandshare.sweep(SMALL, 1, settings=settings, out="out", workers=1)
    write({"rules/model.json": "2"})
    with pytest.raises(InputError, match="holds a sweep that differs in its scenario, a rule's code"):
        bandshare.sweep(SMALL, 1, settings=settings, out="out", workers=1)


def test_an_interrupted_sweep_over_files_on_a_default_random_graph_resumes_from_its_folder(monkeypatch):
    settings = mine("return int(open(self.parameters.model).read()) if self.parameters.model else 0", model="")
    del settings["groups.0.model"]
    write({"zero.txt": "0", "one.txt": "1", "two.txt": "2"})
    options = {"vary": {"groups.0.model": ["zero.txt", "one.txt", "two.txt"]}, "workers": 1}
    options["settings"] = settings | {"topology.kind": "random"}
    undisturbed = bandshare.sweep(SMALL, 2, **options)

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("bandshare.sweeps.pool.WorkerPool.map_batches", interrupt)
        bandshare.sweep(SMALL, 2, out="out", **options)
    for name in ("zero.txt", "one.txt", "two.txt", "rules/mine.py"):
        Path(name).unlink()
    assert_same_results(undisturbed, resume_sweep(Path("out"), workers=1))


@pytest.fixture
def _a_crowded_folder():
    names = "data/a.npy data/b.npy data/more/c.npy notes.txt package/__init__.py package/deep.py package/unused.py"
    others = "lib/tool.py json.py .env data/.hidden/d.npy data/api_key.txt data/seat/credentials.json"
    results = "data/old/record.json data/old/scenario.toml data/old/e.npy"
    write(dict.fromkeys(f"{names} {others} {results}".split(), ""))
    write({"package/used.py": "from . import deep", "data/notes.md": "-----BEGIN EC PRIVATE KEY-----"})
    for link, target in {"out": "../notes.txt", "veiled": ".hidden/d.npy", "folder": "../lib", "gone": "x"}.items():
        Path("data", link).symlink_to(target)
    Path("data/more/latest").symlink_to("c.npy")


DATA = {"data/a.npy", "data/b.npy", "data/more/c.npy", "data/more/latest"}
PACKAGE = {"package/__init__.py", "package/used.py", "package/deep.py"}
ALONG = {
    "other strings": ("phase = 'data'; name = 'notes.txt'; pattern = 'data/*.npy'", "import json", set()),
    "a folder": ("files = ('data',)", "", DATA),
    "a name without its comma": ("files = ('notes.txt')", "", {"notes.txt"}),
    "a star": ("files = ['data/*']", "", DATA),
    "a pattern": ("files = ['data/*.npy']", "", {"data/a.npy", "data/b.npy"}),
    "any depth": ("files = ['**/*.npy']", "", DATA - {"data/more/latest"}),
    "a link by its name": ("files = ['data/out']", "", {"data/out"}),
    "a full path": ("files = [Path(__file__).with_name('notes.txt')]", "", {"notes.txt"}),
    "a late import": ("def start(self): from package import used", "", PACKAGE),
    "a listed module": ("files = ['package/used.py']", "", PACKAGE),
    "importlib": ("pass", "import importlib; importlib.import_module('package.used')", PACKAGE),
    "the import path": ("pass", "import sys; sys.path.insert(0, 'lib'); import tool", {"lib/tool.py"}),
    "a default path": ("class Parameters(Rule.Parameters): table: Path = Path('notes.txt')", "", {"notes.txt"}),
    "its own folder": ("class Parameters(Rule.Parameters): at: Path = Path(__file__).parent", "", set()),
    "a default text": ("class Parameters(Rule.Parameters): table: str = 'notes.txt'", "", set()),
}


@pytest.mark.usefixtures("_a_crowded_folder")
@pytest.mark.parametrize(("inside", "above", "found"), ALONG.values(), ids=ALONG)
def test_what_is_taken_along(inside, above, found):
    assert files_of(inside, above) == found
    assert not {"package", "tool"} & sys.modules.keys()


@pytest.mark.usefixtures("_a_crowded_folder")
@pytest.mark.parametrize(
    ("files", "refusal"),
    [
        ("['tabel.npy']", "Mine.files: 'tabel.npy' matches no file"),
        ("['data/o*']", "matches no file"),
        ("['']", "matches no file"),
        ("['.env']", "hidden"),
        ("['data/notes.md']", "private key"),
        ("[Path.cwd().parent / 'x']", "is absolute"),
        ("3", "not a list of paths"),
    ],
)
def test_a_bad_list_of_files_is_refused(files, refusal):
    with pytest.raises(InputError, match=refusal):
        files_of(f"files = {files}")


@pytest.mark.usefixtures("_a_crowded_folder")
def test_only_parameters_of_type_path_name_files():
    fields = (
        "text: str; some: list[Path]; by_name: dict[str, Path]; maybe: Literal['lib'] | Path; pair: tuple[str, Path]"
    )
    inside = f"class Parameters(Rule.Parameters): {fields}"
    given = {"text": "notes.txt", "some": ["data/more"], "maybe": "lib", "pair": ["lib", "data/b.npy"]}
    bundle, table = found_for(inside, **given, by_name={"a": str(Path("data/a.npy").absolute())})
    assert set(bundle.contents) == {"rule.py", *DATA}
    assert table == given | {"by_name": {"a": "data/a.npy"}}
    with pytest.raises(InputError, match=r"some\.0: .* 'tabel\.npy' is in none"):
        found_for(inside, some=["tabel.npy"])
    with pytest.raises(InputError, match="holds your working folder"):
        found_for(inside, some=[".."])


def test_a_run_names_its_contenders_files_and_is_not_stopped_by_a_broken_one(capsys):
    write({"rules/table.txt": "", "broken.py": "1 / 0"})
    mine("return 0", files=["table.txt"])
    bandshare.run(SMALL | {"contenders": [{"rule": "rules/mine.py:Mine"}, {"rule": "broken.py:B"}]}, on="memory")
    assert "): mine.py, table.txt" in capsys.readouterr().err


def test_a_parent_class_lists_files_beside_its_own_file():
    write({"lib/base.py": "import bandshare\nclass Base(bandshare.Rule): files = ['t.txt']", "lib/t.txt": ""})
    assert files_of(above="from lib.base import Base as Rule") == {"lib/base.py", "lib/t.txt"}


def test_a_module_from_the_import_path_travels(monkeypatch):
    write({"lib/tool.py": "import kinds", "kinds/__init__.py": "", "unrelated.py": ""})
    monkeypatch.syspath_prepend("lib")
    assert files_of(above="import tool") == {"lib/tool.py", "kinds/__init__.py"}


def test_a_rule_that_lies_directly_in_inputs_resumes():
    """As in the folders of 0.1.0."""
    experiment = experiment_of(SMALL, mine("return self.rng.randrange(3)"))
    folder = interrupted(experiment)
    (folder / "inputs/mine/mine.py").rename(folder / "inputs/mine.py")
    shutil.rmtree(folder / "inputs/mine")
    scenario = folder / "scenario.toml"
    scenario.write_text(scenario.read_text().replace("inputs/mine/", "inputs/"))
    assert bandshare.resume(folder, on="processes").summary["digest"] == digest_of(experiment)


def test_a_pickle_needs_the_module_of_its_class_listed():
    write({"rules/net.py": "class Net:\n    band = 2"})
    save = "import net, pickle; pickle.dump(net.Net(), open('net.pkl', 'wb'))"
    subprocess.run([sys.executable, "-c", save], check=True, cwd="rules")
    choose = "return pickle.loads(Path('net.pkl').read_bytes()).band"
    with pytest.raises(RunError, match=r'files = \("net.py",\)'):
        whole_run(experiment_of(SMALL, mine(choose, "import pickle", files=["net.pkl"])))
    assert (whole_run(experiment_of(SMALL, mine(choose, "import pickle", files=["net.*"]))).band[1:] == 2).all()


ONCE_ONLY = """#include <Python.h>
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "once_only"};
PyMODINIT_FUNC PyInit_once_only(void) {
    if (PySys_GetObject("once_only")) return PyErr_Format(PyExc_ImportError, "its types are already registered");
    PySys_SetObject("once_only", Py_True);
    return PyModule_Create(&module);
}"""
HEADERS = Path(sysconfig.get_path("include"))


@pytest.mark.skipif(not (shutil.which("gcc") and (HEADERS / "Python.h").exists()), reason="it compiles a module")
def test_a_compiled_helper_is_loaded_once_in_a_process():
    settings = mine("return 2", "import once_only")
    command = ["gcc", "-shared", "-fPIC", f"-I{HEADERS}", "-xc", "-", "-o", "rules/once_only.so"]
    subprocess.run(command, input=ONCE_ONLY, text=True, check=True)
    assert bandshare.run(SMALL, settings=settings).summary["digest"] == digest_of(experiment_of(SMALL, settings))


def test_files_over_the_limit_are_refused_unread(monkeypatch):
    write({"huge.bin": ""} | {f"many/{number}": "" for number in range(MAX_FILES)})
    os.truncate("huge.bin", MAX_BYTES + 1)
    usual = Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda path: usual(path) if path.suffix == ".py" else pytest.fail("read"))
    for name in ("huge.bin", "many"):
        with pytest.raises(InputError, match="over the limit"):
            files_of(f"files = [{name!r}]")


@pytest.mark.parametrize(
    ("reading", "engine"),
    [
        ("open('data/t.txt')", "memory"),
        ("np.loadtxt(Path(__file__).parent / 'data' / 't.txt')", "memory"),
        ("(Path(__file__).parent / 'data/t.txt').read_text()", "processes"),
        ("open('data/t.txt')", "sweep"),
        ("open('data/t.txt')", "import"),
    ],
)
def test_an_undeclared_file_is_missed_everywhere_with_the_line_to_add(reading, engine):
    write({"rules/data/t.txt": "1", "data/t.txt": "1"})
    above = "import numpy as np\n" * ("np" in reading) + reading * (engine == "import")
    settings = mine(f"{reading}; return 0", above)
    with pytest.raises((RunError, InputError), match=r'files = \("data/t.txt",\)'):
        if engine == "sweep":
            bandshare.sweep(SMALL, 1, settings=settings, workers=1)
        else:
            bandshare.run(SMALL, on="processes" if engine == "processes" else "memory", settings=settings)


def test_a_model_declares_its_files_too():
    model = "import numpy as np, bandshare\nclass Flat(bandshare.Model):\n    def expected(self, *_):\n"
    model += "        return np.full(self.users, np.loadtxt(__file__.replace('flat.py', 'pay.txt')))\n"
    write({"flat.py": model, "pay.txt": "0.25"})
    with pytest.raises(RunError, match=r'(?s)The model .*files = \("pay.txt",\)'):
        whole_run(experiment_of(SMALL, {"payoff.model": "flat.py:Flat"}))
    write({"flat.py": model + "    files = ('pay.txt',)"})
    assert (whole_run(experiment_of(SMALL, {"payoff.model": "flat.py:Flat"})).throughput == 0.25).all()


@pytest.mark.parametrize("on", ["memory", "processes"])
def test_what_a_rule_writes_lands_where_the_user_is_and_overwrites_nothing(on):
    write({"log.txt": "of an earlier run"})
    log = "self.log = getattr(self, 'log', None) or open('log.txt', 'a'); print(1, file=self.log, flush=True)"
    last = "Path('draft').write_text(str(seen.round)); os.replace('draft', 'last.txt')"
    bandshare.run(SMALL, settings=mine(f"{log}; {last}; return 0") | {"groups.0.count": 1}, on=on)
    written = {path.name: path.read_text() for path in Path().glob("*.txt")}
    assert written == {"log.txt": "of an earlier run", "log-2.txt": "1\n" * 11, "last.txt": "10"}


def test_a_file_reaches_another_disk_unless_it_is_kept_open(monkeypatch):
    def across_disks(*_):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    monkeypatch.setattr(Path, "replace", across_disks)
    whole_run(experiment_of(SMALL, mine("with open('closed.log', 'a') as log: return log.write('x')")))
    assert Path("closed.log").read_text() == "x" * 33
    experiment = experiment_of(SMALL, mine("self.log = open('far.log', 'w'); return 0"))
    with pytest.raises(RunError, match=r"far.log, which cannot be kept.*absolute path"):
        whole_run(experiment)


@pytest.mark.parametrize(
    ("draw", "on"),
    [
        ("random.randrange(3)", "memory"),
        ("int(uniform() * 3)", "memory"),
        ("np.random.randint(3) if seen.round == 10 else 0", "memory"),
        ("np.random.randint(3)", "processes"),
    ],
)
def test_a_draw_from_a_global_generator_stops_with_the_cure(draw, on):
    settings = mine(f"return {draw}", "import numpy as np\nfrom random import random as uniform\nrandom.seed(42)")
    with pytest.raises(RunError, match=r"global generator.*Draw from self.rng"):
        bandshare.run(SMALL, on=on, settings=settings)


def test_an_agent_that_loads_numpy_late_tells_its_own_generator_from_the_global_one():
    late = "if seen.round != 5: return 0\n        return __import__('numpy').random.{}"
    bandshare.run(SMALL, settings=mine(late.format("default_rng(self.rng.getrandbits(64)).integers(3)")))
    with pytest.raises(RunError, match="global generator of numpy"):
        bandshare.run(SMALL, settings=mine(late.format("randint(3)")))


def test_a_table_drawn_on_import_is_the_same_everywhere_and_the_callers_generator_is_left_alone():
    above = "import numpy as np\nTABLE = [random.randrange(2) + np.random.randint(2) for _ in range(12)]"
    settings, state = mine("return TABLE[seen.round]", above), random.getstate()
    digest = digest_of(experiment_of(SMALL, settings))
    assert random.getstate() == state
    assert list(bandshare.sweep(SMALL, 1, settings=settings, workers=1).runs["digest"]) == [digest]


def test_a_rules_garbage_is_collected_as_the_rounds_go():
    above = "import weakref\nALIVE, MOST = weakref.WeakSet(), [0]\nclass Node: pass"
    choose = "node = Node(); node.me = node; ALIVE.add(node); MOST[0] = max(MOST[0], len(ALIVE)); return 0"
    experiment, thresholds = experiment_of(SMALL, mine(choose, above) | {"rounds": 4000}), gc.get_threshold()
    engine = MemoryEngine(experiment)
    list(engine.blocks(cells=1 << 40))
    assert 0 < sum(station.code.module.MOST[0] for station in engine.stations.all) < 3000
    assert gc.get_threshold() == thresholds


@pytest.mark.parametrize("rest", ["None", "'5'", "float('nan')"])
def test_a_bad_rest_is_the_rules_error(rest):
    with pytest.raises(RunError, match=r"(?s)The rule .* in round 0.*rests_until is"):
        whole_run(experiment_of(SMALL, mine(f"self.rests_until = {rest}; return 0")))


@pytest.mark.parametrize(
    "arguments",
    [
        "sweep network2 --runs 1 --rounds 2 --set groups.0={rule='rules/mine.py:Mine',count=2}",
        "compare network2 --runs 1 --rounds 2 --rules lastra,rules/mine.py:Mine",
        "rules rules/mine.py:Mine",
    ],
    ids=lambda arguments: arguments.split()[0],
)
def test_what_a_rule_prints_stays_out_of_json(arguments):
    mine("print('round'); return 0", "import ctypes\nprint('loading')\nctypes.CDLL(None).puts(b'from C')")
    command = [sys.executable, "-m", "bandshare", *arguments.split(), "--json"]
    ended = subprocess.run(command, capture_output=True, text=True, check=True)
    assert json.loads(ended.stdout)
    assert "loading" in ended.stderr and "from C" in ended.stderr


@pytest.mark.parametrize(
    "looking",
    [
        "return int(open('best.txt').read()) if os.path.exists('best.txt') else 0",
        "return len(glob.glob('*.txt'))",
        "return int(os.path.isfile(f'{self.bands and \"best\"}.txt'))",
        "with contextlib.suppress(OSError): return int(open('best.txt').read())",
    ],
)
def test_a_rule_that_would_go_on_without_its_file_must_state_its_files(looking):
    head = "import contextlib, glob, os\nfrom bandshare import Rule\nclass Mine(Rule):\n"
    body = f"    def start(self):\n        {looking}\n    def choose(self, seen):\n        return seen.band\n"
    Path("looks.py").write_text(head + body)
    settings = {"groups.0": {"rule": "looks.py:Mine", "count": 2}, "rounds": 2}
    assert not experiment_of("network2", settings).rules[0].bundle.contents.keys() - {"looks.py"}
    Path("best.txt").write_text("1")
    with pytest.raises(InputError, match=r'(?s)looks\.py, line 5: .*to Mine:\s+files = \("(best|\*)\.txt",\)'):
        experiment_of("network2", settings)
    Path("looks.py").write_text(head + '    files = ("best.txt",)\n' + body)
    assert (whole_run(experiment_of("network2", settings)).band == 1).all()
