"""A rule's helpers and data go wherever it goes, and nothing else does."""

import gc
import io
import json
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path
from types import BuiltinFunctionType

import pytest

import bandshare
from bandshare import InputError, RunError
from bandshare.api import resume_sweep
from bandshare_experiment.memory_engine import MemoryEngine
from bandshare_experiment.store.record import Record
from bandshare_experiment.store.recorder import Recorder, begin_run
from bandshare_protocol.user_code.search import MAX_BYTES, find_bundle
from tests.playing import digest_of, experiment_of, whole_run
from tests.rules.trained import SMALL, write_trained
from tests.sweeps.own_files import assert_same_results


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def mine(choose, above="", **parameters):
    """The settings for a rule with this body."""
    fields = "; ".join(f"{name}: str" for name in parameters) or "pass"
    head = f"import os, random\nfrom pathlib import Path\nfrom bandshare import Rule\n{above}\nclass Mine(Rule):\n"
    body = f"    class Parameters(Rule.Parameters): {fields}\n    def choose(self, seen):\n        {choose}\n"
    write({"rules/mine.py": head + body})
    return {f"groups.0.{key}": value for key, value in {"rule": "rules/mine.py:Mine", **parameters}.items()}


def switches(rule):
    bands = whole_run(experiment_of(SMALL, {"groups.0.rule": rule})).band
    return int((bands[1:] != bands[:-1]).sum())


def interrupted(experiment):
    (folder := Path("run")).mkdir()
    recorder = Recorder(experiment, folder, begin_run(experiment, folder, "memory"))
    recorder.add(next(MemoryEngine(experiment).blocks(until=5)), 1.0)
    return folder


def files_of(source, **parameters):
    write({"rule.py": source})
    return set(find_bundle(Path("rule.py"), parameters, Path.cwd())[0].contents) - {"rule.py"}


def test_every_way_to_name_a_file_gives_one_result_also_from_the_runs_own_copy(tmp_path, monkeypatch):
    write({"home/rules/band.txt": "1", "home/band.txt": "2", "home/named.dat": "4", "far/away.dat": "8"})
    write({"home/for_c.bin": "x", "home/rules/helper.py": "NUMBER = 16"})
    monkeypatch.chdir("home")
    total = (
        "helper.NUMBER + EARLY + int(Path(__file__).with_name('band.txt').read_text())"
        " + int(open(self.parameters.near).read()) + int(open(self.parameters.far).read())"
    )
    settings = mine(
        f"return 2 if {total} == 31 and ctypes.CDLL(None).access(b'for_c.bin', 0) == 0 else 0",
        "import ctypes, helper\nEARLY = int(open('band.txt').read())",
        near="named.dat",
        far=str(tmp_path / "far/away.dat"),
    )
    first = bandshare.run(SMALL, on="memory", settings=settings, out=tmp_path / "first")
    assert first.summary["occupancy"][2] > 2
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
    settings = mine("return BAND", "BAND = int(open('model.json').read())")
    write({"model.json": "1"})
    bandshare.sweep(SMALL, 1, settings=settings, out="out", workers=1)
    write({"model.json": "2"})
    with pytest.raises(InputError, match="holds another sweep"):
        bandshare.sweep(SMALL, 1, settings=settings, out="out", workers=1)


def test_an_interrupted_sweep_over_files_on_a_default_random_graph_resumes_from_its_folder(monkeypatch):
    settings = mine("return int(open(self.parameters.model).read()) if self.parameters.model else 0", model="")
    del settings["groups.0.model"]
    write({"one.txt": "1", "two.txt": "2"})
    options = {"vary": {"groups.0.model": ["", "one.txt", "two.txt"]}, "workers": 1}
    options["settings"] = settings | {"topology.kind": "random"}
    undisturbed = bandshare.sweep(SMALL, 2, **options)

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("bandshare.sweeps.pool.WorkerPool.map_batches", interrupt)
        bandshare.sweep(SMALL, 2, out="out", **options)
    for name in ("one.txt", "two.txt", "rules/mine.py"):
        Path(name).unlink()
    assert_same_results(undisturbed, resume_sweep(Path("out"), workers=1))


@pytest.mark.parametrize(
    ("source", "found"),
    [
        ("import json\nprint('data')\nx = {}['data']", set()),
        ("open(os.path.join('data', 'a.npy'))", {"data/a.npy"}),
        ("load_model('data')", {"data/a.npy", "data/b.npy"}),
        ("open('data/%s.npy' % name)", {"data/a.npy", "data/b.npy"}),
        ("open(f'data/{self.parameters.model}.npy')", {"data/b.npy"}),
        ("open(f'{folder}/{name}')", set()),
        ("Path(__file__).with_suffix('.json')", {"rule.json", "data/a.npy"}),
        ("LOG = 'notes.txt'\nopen(LOG, 'a')", set()),
        ("from package import used", {"package/__init__.py", "package/used.py", "package/deep.py"}),
        ("import sys\nsys.path.insert(0, 'lib')\nimport tool", {"lib/tool.py"}),
        ("'.env', 'client.key', 'runs/old/scenario.toml', 'data/notes.md', 'data/link'; load('runs')", set()),
    ],
)
def test_what_is_taken_along(source, found):
    names = "data/a.npy data/b.npy notes.txt package/__init__.py package/deep.py package/unused.py lib/tool.py json.py"
    secrets = ".env client.key data/api_key.txt data/seat/credentials.json runs/old/record.json runs/old/scenario.toml"
    write(dict.fromkeys([*names.split(), *secrets.split()], ""))
    write({"rule.json": '{"weights": "data/a.npy"}', "package/used.py": "from . import deep"})
    write({"data/notes.md": "-----BEGIN EC PRIVATE KEY-----"})
    Path("data/link").symlink_to("../.env")
    assert files_of(source, model="b") == found


def test_a_module_from_the_import_path_travels_and_a_package_may_pick_its_own_modules(monkeypatch):
    write({"lib/tool.py": "import kinds", "kinds/__init__.py": "import_module(f'{__name__}.{kind}')"})
    write({"kinds/one.py": "", "unrelated.py": ""})
    monkeypatch.syspath_prepend("lib")
    assert files_of("import tool") == {"lib/tool.py", "kinds/__init__.py", "kinds/one.py"}


def test_a_rule_that_lies_directly_in_inputs_resumes():
    """As in the folders of 0.1.0."""
    experiment = experiment_of(SMALL, mine("return self.rng.randrange(3)"))
    folder = interrupted(experiment)
    (folder / "inputs/mine/mine.py").rename(folder / "inputs/mine.py")
    shutil.rmtree(folder / "inputs/mine")
    scenario = folder / "scenario.toml"
    scenario.write_text(scenario.read_text().replace("inputs/mine/", "inputs/"))
    assert bandshare.resume(folder, on="processes").summary["digest"] == digest_of(experiment)


def test_a_pickle_brings_the_module_of_its_class():
    write({"net.py": "class Net:\n    band = 2"})
    save = "import net, pickle; pickle.dump(net.Net(), open('net.pkl', 'wb'))"
    subprocess.run([sys.executable, "-c", save], check=True)
    settings = mine("return pickle.loads(Path('net.pkl').read_bytes()).band", "import pickle")
    assert (whole_run(experiment_of(SMALL, settings)).band[1:] == 2).all()


def test_files_over_the_limit_are_refused_unread():
    write({"huge.bin": ""})
    os.truncate("huge.bin", MAX_BYTES + 1)
    with pytest.raises(InputError, match=r"huge.bin.* over the limit"):
        files_of("open('huge.bin')")


def test_a_file_that_did_not_travel_is_missing_or_refused_also_in_memory(tmp_path, monkeypatch):
    write({"weights": "1"})
    monkeypatch.setenv("WEIGHTS", str(tmp_path / "weights"))
    assert not whole_run(experiment_of(SMALL, mine("return int(os.path.exists('sthgiew'[::-1]))"))).band[1:].any()
    for name in ("'sthgiew'[::-1]", "os.environ['WEIGHTS']"):
        settings = mine(f"try: return int(open({name}).read())\n        except Exception: return 0")
        with pytest.raises(RunError, match="weights, which did not travel"):
            bandshare.run(SMALL, on="memory", settings=settings)


def test_an_absolute_path_in_the_code_is_part_of_its_identity(tmp_path):
    write({"band.txt": "1"})
    settings = mine(f"return int(open({str(tmp_path / 'band.txt')!r}).read())")
    bandshare.run(SMALL, on="memory", settings=settings, out="out")
    write({"band.txt": "2"})
    with pytest.raises(InputError, match="has changed"):
        bandshare.run("out/scenario.toml", on="memory")


def test_what_a_rule_writes_lands_where_the_user_is():
    choose = "print(1, file=open('log.txt', 'a')); Path(__file__).with_name('last').write_text('x'); return 0"
    whole_run(experiment_of(SMALL, mine(choose)))
    assert (Path("log.txt").read_text(), Path("rules/last").read_text()) == ("1\n" * 33, "x")
    whole_run(experiment_of(SMALL, mine("sqlite3.connect('by_c').execute('vacuum'); return 0", "import sqlite3")))
    assert Path("by_c").exists()


@pytest.mark.parametrize(
    ("opening", "on", "lands"),
    [("open('new', 'x')", "processes", "new"), ("Path(__file__).with_name('new').open('x')", "memory", "rules/new")],
)
def test_a_file_that_must_be_new_is_made_once_where_the_user_is(opening, on, lands):
    choose = f"self.log = getattr(self, 'log', None) or {opening}; print(1, file=self.log, flush=True); return 0"
    alone = mine(choose) | {"groups.0.count": 1}
    assert bandshare.run(SMALL, settings=alone, on=on).summary["complete"]
    with pytest.raises(RunError, match="FileExistsError"):
        whole_run(experiment_of(SMALL, alone))
    assert Path(lands).read_text() == "1\n" * 11 and not Path(lands).is_symlink()
    assert open is io.open and isinstance(open, BuiltinFunctionType)


def test_a_lock_file_can_be_made():
    whole_run(experiment_of(SMALL, mine("Path(f'{self.user}-{seen.round}.lock').touch(exist_ok=False); return 0")))
    assert len([*Path().glob("*.lock")]) == 33


def test_a_full_path_from_the_working_folder_does_not_lead_beside_the_rule():
    whole_run(experiment_of(SMALL, mine("logging.FileHandler('rule.log').close(); return 0", "import logging")))
    assert [*Path().rglob("*.log")] == [Path("rule.log")]


@pytest.mark.parametrize("draft", ["'draft'", "tempfile.mkstemp(dir='.')[1]", "tempfile.mkstemp()[1]"])
def test_a_file_that_a_rule_replaces_in_one_step_lands_where_the_user_is(draft):
    write({"last.txt": "of an earlier run"})
    choose = f"Path(draft := {draft}).write_text(str(seen.round)); os.replace(draft, 'last.txt'); return 0"
    experiment = experiment_of(SMALL, mine(choose, "import tempfile"))
    whole_run(experiment)
    assert Path("last.txt").read_text() == str(experiment.world.rounds - 2)
    assert sorted(map(str, Path().rglob("*"))) == ["last.txt", "rules", "rules/mine.py"]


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
    whole_run(experiment)
    assert 0 < experiment.rules[0].code.module.MOST[0] < 3000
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
