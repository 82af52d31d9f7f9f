"""What a user's code keeps outside `self` gives the result of separate processes on every engine, or a refusal."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import bandshare
from bandshare import InputError, RunError
from tests.agents.test_installed_rules import install
from tests.playing import digest_of, experiment_of, interrupted, whole_run

WORLD = {"rounds": 14, "spectrum": {"availability": [0.3, 0.5, 0.8]}, "groups": [{"count": 3, "rule": "mine.py:Mine"}]}
HELPER = "TICKS = [0]\nCOUNT = 0\ndef tick():\n    global COUNT\n    COUNT += 1\n    return COUNT"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("helper.py").write_text(HELPER)


def written(above, inside, choose):
    """Each rule counts its own calls in `n`, in one way or another, and picks its band by that."""
    head = "import functools, itertools, random\nimport numpy as np\nfrom bandshare import Rule\n"
    body = f"    {inside or 'pass'}\n    def choose(self, seen):\n        {choose}\n"
    source = f"{head}{above}\nclass Mine(Rule):\n{body}        return int(n // 2 + self.user) % 3\n"
    Path("mine.py").write_text(source)
    return source


@pytest.fixture
def counted_alone():
    written("", "", "n = seen.round + 1")
    return [digest_of(experiment_of(WORLD, {"seed": seed})) for seed in (1, 2)]


COUNTERS = {
    "a global": ("N = 0", "", "global N; N += 1; n = N"),
    "a class attribute": ("", "q = [0]", "self.q[0] += 1; n = self.q[0]"),
    "a number on the class": ("", "n = 0", "type(self).n += 1; n = self.n"),
    "a new class attribute": ("", "", "Mine.n = n = getattr(Mine, 'n', 0) + 1"),
    "a helper's global": ("import helper", "", "n = helper.tick()"),
    "a late helper's list": ("", "", "from helper import TICKS; TICKS[0] += 1; n = TICKS[0]"),
    "a default argument": ("def tick(past=[]): past.append(1); return len(past)", "", "n = tick()"),
    "a closure": (
        "def counter():\n n = 0\n def tick():\n  nonlocal n; n += 1; return n\n return tick\ntick = counter()",
        "",
        "n = tick()",
    ),
    "a function's attribute": ("def f(): pass\nf.n = 0", "", "f.n += 1; n = f.n"),
    "an array under another name": (
        "Q = np.zeros((2, 2))",
        "def start(self): self.row = Q[1]; return super().start()",
        "self.row += 1; n = Q[1, 0]",
    ),
    "a shallow copy": ("Q = {'a': [[0]]}", "", "row = dict(Q)['a'][0]; row[0] += 1; n = row[0]"),
    "an argument": ("Q = [0]\ndef bump(q): q[0] += 1", "", "bump(Q); n = Q[0]"),
    "an object": ("class C:\n n = 0\n def bump(self): self.n += 1\nc = C()", "", "c.bump(); n = c.n"),
    "a table that is loaded and changed": (
        "T = None",
        "",
        "global T\n        if T is None: T = [0]\n        T[0] += 1; n = T[0]",
    ),
    "whoever comes first": (
        "FIRST = None",
        "",
        "global FIRST\n        if FIRST is None: FIRST = self.user\n        n = seen.round + 1 + FIRST - self.user",
    ),
    "a memo with too short a key": (
        "M = {}",
        "",
        "n = M.setdefault(seen.round, seen.round + self.user) + 1 - self.user",
    ),
    "a parameter": (
        "",
        "class Parameters(Rule.Parameters): log: list[int] = []",
        "self.parameters.log.append(1); n = len(self.parameters.log)",
    ),
    "an iterator": ("TICKS = itertools.count(1)", "", "n = next(TICKS)"),
    "a cached list": ("@functools.cache\ndef past(): return []", "", "past().append(1); n = len(past())"),
}
CANNOT_BE_HANDED_OVER = ("an iterator", "a cached list")


@pytest.mark.parametrize("source", COUNTERS.values(), ids=COUNTERS)
def test_users_and_seeds_share_nothing(source, counted_alone):
    written(*source)
    assert [digest_of(experiment_of(WORLD, {"seed": seed})) for seed in (1, 2)] == counted_alone


def test_processes_agree_also_after_a_resume(counted_alone):
    """Each user counts in another way."""
    names = []
    for way, source in COUNTERS.items():
        if way not in CANNOT_BE_HANDED_OVER:
            written(*source)
            names.append(Path("mine.py").rename(f"way{len(names)}.py"))
    written("", "", "n = seen.round + 1")
    wanted = digest_of(experiment_of(WORLD, {"groups.0.count": len(names)}))
    experiment = experiment_of(WORLD, {"groups": [{"rule": f"{name}:Mine", "count": 1} for name in names]})
    assert bandshare.resume(interrupted(experiment), on="processes").summary["digest"] == wanted

    shutil.rmtree("run")
    written(*COUNTERS["a cached list"])
    folder = interrupted(experiment_of(WORLD))
    with pytest.raises(InputError, match=r"module global past.*--on memory"):
        bandshare.resume(folder, on="processes")
    assert bandshare.resume(folder, on="memory").summary["digest"] == counted_alone[0]


@pytest.mark.parametrize(("way", "workers", "compiled"), [("a global", 2, False), ("a class attribute", 1, True)])
@pytest.mark.filterwarnings("ignore:2 runs were interpreted")
def test_sweeps_agree(way, workers, compiled, counted_alone):
    written(*COUNTERS[way])
    assert list(bandshare.sweep(WORLD, 2, workers=workers, compiled=compiled).runs["digest"]) == counted_alone


def rewards_beside_the_rule():
    groups = [*WORLD["groups"], {"count": 1, "rule": "external"}]
    env = bandshare.parallel_env(WORLD | {"groups": groups})
    rewards = []
    for seed in (1, 2):
        env.reset(seed=seed)
        while env.agents:
            rewards.append(env.step(dict.fromkeys(env.agents, 1))[1])
    return rewards


def test_an_environment_agrees():
    written("", "", "n = seen.round + 1")
    wanted = rewards_beside_the_rule()
    written(*COUNTERS["a global"])
    assert rewards_beside_the_rule() == wanted


def test_an_installed_rule_shares_nothing(counted_alone, tmp_path, monkeypatch):
    install(tmp_path, "counting_rules", "counting = counting_rules:Mine")
    Path("counting_rules.py").write_text(written(*COUNTERS["a global"]))
    monkeypatch.syspath_prepend(tmp_path)
    rule = {"groups.0.rule": "counting"}
    assert [digest_of(experiment_of(WORLD, rule | {"seed": seed})) for seed in (1, 2)] == counted_alone


def test_a_change_to_data_from_an_installed_package_is_refused(tmp_path, monkeypatch):
    Path("site/lab_data").mkdir(parents=True)
    Path("site/lab_data/__init__.py").write_text("PAST = []")
    monkeypatch.syspath_prepend(tmp_path / "site")
    written("from lab_data import PAST", "", "PAST.append(1); n = len(PAST)")
    with pytest.raises(RunError, match="changed the module global PAST"):
        whole_run(experiment_of(WORLD))


HIDDEN = {
    "module global Q": ("import operator\nQ = [np.zeros(2)]", "", "n = operator.iadd(Q[0], 1)[0]"),
    "class attribute Mine.noise": ("", "noise = np.random.default_rng(0)", "n = self.noise.poisson(9)"),
    "module global G": ("import networkx\nG = networkx.Graph()", "", "G.add_node(n := seen.round)"),
    "module global table": (
        "@functools.lru_cache\ndef table(): return random.Random(0)",
        "",
        "n = table().betavariate(1, 1)",
    ),
}


@pytest.mark.parametrize(("name", "source"), HIDDEN.items(), ids=HIDDEN)
def test_a_change_that_the_source_does_not_show_is_refused_by_name(name, source):
    written(*source)
    with pytest.raises(RunError, match=f"changed the {name},.*Keep it on self"):
        whole_run(experiment_of(WORLD))
    written(source[0] + "\n# another import", *source[1:])
    with pytest.raises(RunError, match=f"changed the {name},"):
        rewards_beside_the_rule()


HARMLESS = {
    "constants": ("T = np.ones((2, 2)); L = [[1]]", "", "own = T.copy(); own[0, 0] = 2; n = L[0][0]; n += seen.round"),
    "a table that the import builds": ("T = []\ndef build(): T.append(1)\nbuild()", "", "n = seen.round + T[0]"),
    "a default on the class": ("", "n = 0", "self.n += 1; n = self.n"),
    "functools.cache": ("@functools.cache\ndef table(k): return np.array([k + 1])", "", "n = table(seen.round)[0]"),
    "a cached method": ("", "@functools.lru_cache\n    def f(self, k): return [k + 1]", "n = self.f(seen.round)[0]"),
    "a lazily loaded table": (
        "T = None",
        "",
        "global T\n        if seen.round > 5:\n            if T is None: T = np.ones(2)\n        n = seen.round + 1",
    ),
    "a distribution": (
        "from scipy.stats import norm\nD = norm(1, 2)",
        "",
        "D.rvs(random_state=1); norm.cdf(0); n = seen.round + D.mean()",
    ),
    "a library's own caches": (
        "import networkx\nfrom os import environ\nG = networkx.path_graph(2)",
        "",
        "n = seen.round + (G.degree[0] if seen.round > 5 else 1)",
    ),
}


@pytest.mark.parametrize("source", HARMLESS.values(), ids=HARMLESS)
def test_harmless_code_is_imported_once_for_all_users(source, counted_alone, capsys):
    written(source[0] + "\nprint('imported')", *source[1:])
    experiment = experiment_of(WORLD)
    capsys.readouterr()
    for seed, wanted in zip((1, 2), counted_alone, strict=True):
        assert digest_of(experiment.with_seed(seed)) == wanted
        np.random.rand()  # the caller's own business
    assert capsys.readouterr().out == ""


def test_check_rule_allows_a_memo_unless_a_result_depends_on_it():
    written("M = {}", "", "n = M.setdefault(seen.round, seen.round + 1)")
    assert not any(finding.faults for finding in bandshare.check_rule("mine.py:Mine", bands=3))
    written(*COUNTERS["a memo with too short a key"])
    with pytest.raises(RunError, match="module global M changed"):
        bandshare.check_rule("mine.py:Mine", bands=3)


def test_copies_that_would_fill_the_memory_are_refused():
    written("N = 0; T = np.zeros(1 << 20)", "", "global N; n = N = 1")
    with pytest.raises(InputError, match="changes N, so each of 300 users"):
        whole_run(experiment_of(WORLD, {"groups.0.count": 300}))


def with_model(above, pay):
    source = f"import random\nimport numpy as np\nfrom bandshare import Model, Rule\n{above}\nclass Own(Model):\n"
    source += "    def expected(self, *_): return np.ones(self.users)\n"
    source += f"    def measured(self, *_):\n        {pay}\n        return np.full(self.users, float(n))\n"
    Path("own.py").write_text(source + "class Still(Rule):\n    def choose(self, seen): return seen.band\n")
    return {"payoff.model": "own.py:Own", "groups.0.rule": "own.py:Still"}


def test_a_models_global_starts_anew_for_each_seed_and_survives_a_resume():
    experiment = experiment_of(WORLD, with_model("N = 0", "global N; N += 1; n = N"))
    for seed in (1, 2):
        assert whole_run(experiment.with_seed(seed)).throughput[:, 0].tolist() == list(range(1, 15))
    assert bandshare.resume(interrupted(experiment), on="processes").summary["digest"] == digest_of(experiment)


def test_a_models_hidden_change_is_refused():
    with pytest.raises(RunError, match=r"own.py changed the module global NOISE"):
        whole_run(experiment_of(WORLD, with_model("NOISE = np.random.default_rng(0)", "n = NOISE.poisson(9)")))


@pytest.mark.parametrize("rule", ["own.py:Still", "random"])
@pytest.mark.parametrize("draw", ["np.random.rand()", "random.random()"])
def test_a_models_draw_from_a_global_generator_names_the_model(draw, rule):
    with pytest.raises(RunError, match=r"The model own.py drew from the global generator") as caught:
        whole_run(experiment_of(WORLD, with_model("", f"n = {draw}") | {"groups.0.rule": rule}))
    assert "rule" not in str(caught.value)
