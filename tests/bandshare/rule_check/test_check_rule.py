import subprocess
import sys
from pathlib import Path

import pytest

import bandshare
from bandshare_agents.registry import BUILT_IN
from tests import ROOT

EXAMPLES = ROOT / "examples"
HEAD = "import functools, itertools, random, time\nimport numpy as np\nfrom bandshare import Rule\n"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(choice, above="", inside=""):
    source = f"{HEAD}{above}\nclass Mine(Rule):\n    {inside}\n    def choose(self, seen):\n        {choice}\n"
    Path("mine.py").write_text(source)
    return "mine.py:Mine"


def command(*arguments):
    return subprocess.run([sys.executable, "-m", "bandshare", "check-rule", *arguments], capture_output=True, text=True)


@pytest.mark.parametrize("rule", [*BUILT_IN, f"{EXAMPLES}/my_rule.py:MyRule"], ids=lambda rule: Path(rule).name)
def test_our_rules_pass(rule):
    *checks, note = bandshare.check_rule(rule)
    assert [finding.faults for finding in checks if not finding.is_note] == [[], [], []]
    assert (note.check == "large sweeps compile it") == (rule not in ("anneal", "pool", "best-response"))


FAULTS = {
    "a band out of range": (["return self.bands"], r"(?s)FAILED +valid bands.*user 0 in round 0.*returned 3"),
    "only with one band": (["return 1"], r"(?s)FAILED +valid bands.*one user on one band"),
    "an exception": (["return int(0 / seen.throughput)"], r'(?s)mine.py", line 8.*ZeroDivisionError'),
    "an exit": (["__import__('os')._exit(3)"], "ended its process, with status 3"),
    "the clock": (["return hash(str(time.time())) % self.bands"], "FAILED +the same result"),
    "the hash of text": (["return hash(str(seen.round)) % self.bands"], "FAILED +the same result"),
    "the global generator": (
        ["return random.randrange(self.bands)", "random.seed(1)"],
        r"FAILED +no state.*\n +The global generator of the module random",
    ),
    "state hidden in a cache": (
        ["return next(counter()) % self.bands", "counter = functools.cache(lambda: itertools.count())"],
        r"passed +the same result.*\nFAILED +no state.*\n.*module global counter changed",
    ),
    "state hidden in a library": (
        ["return next(time.counter) % self.bands", "time.counter = itertools.count()"],
        r"passed +the same result.*\nFAILED +no state.*\n.*in a process of its own",
    ),
}


@pytest.mark.parametrize(("source", "report"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_caught_and_named(source, report):
    with pytest.raises(bandshare.RunError, match=report):
        bandshare.check_rule(written(*source))


def test_each_shared_place_is_named_even_if_no_band_depends_on_it():
    rule = written(
        "self.past.append(1); SEEN[self.user] = 1; self.parameters.log.append(1); note(np.random.rand()); return 0",
        "SEEN = {}\ndef note(number, notes=[]): notes.append(number)",
        "past = []\n    class Parameters(Rule.Parameters): log: list[int] = []",
    )
    with pytest.raises(bandshare.RunError) as caught:
        bandshare.check_rule(rule)
    for place in ("class attribute Mine.past", "module global SEEN", "self.parameters", "note()", "numpy.random"):
        assert place in str(caught.value)


def test_constants_caches_printing_and_a_seeded_numpy_generator_are_no_faults():
    above = "TABLE = np.arange(9)\n@functools.cache\ndef half(n): return n // 2"
    choice = "print(seen); return np.random.default_rng(self.rng.getrandbits(64)).choice(TABLE[: half(self.bands) + 1])"
    ended = command(written(choice, above, "names = {'a', 'b'}"))
    assert (ended.returncode, ended.stdout.count("passed"), ended.stderr) == (0, 3, "")


def test_a_rule_that_needs_sensing_is_tried_with_it():
    findings = bandshare.check_rule(written("return len(seen.sensed) % self.bands"))
    assert "sensing = true" in findings[0].check
    with pytest.raises(bandshare.RunError, match="ZeroDivisionError"):
        bandshare.check_rule(written("return len(seen.sensed) // 0"))


def test_listening_without_talks_is_a_fault():
    with pytest.raises(bandshare.RunError, match="Set talks = True"):
        bandshare.check_rule(written("return len(seen.heard) % self.bands"))


def test_state_in_a_helper_module_is_named():
    Path("notes.py").write_text("SEEN = []")
    with pytest.raises(bandshare.RunError, match="module global SEEN"):
        bandshare.check_rule(written("notes.SEEN.append(1); return 0", "import notes"))


def test_the_command_takes_parameters_and_a_number_of_bands():
    rule = written("return self.parameters.band", inside="class Parameters(Rule.Parameters): band: int")
    assert command(rule, "--set", "band=6", "--bands", "7").returncode == 0
    failed, refused = command(rule, "--set", "band=6"), command(rule)
    assert failed.returncode == 1 and "returned 6" in failed.stderr
    assert refused.returncode == 2 and "band: this key is required" in refused.stderr


@pytest.mark.parametrize(
    ("rule", "cure"), [("lastre", "lastra"), ("gone.py:Mine", "no file"), (bandshare.Rule, "Name it")]
)
def test_a_rule_that_cannot_be_found_is_bad_input(rule, cure):
    with pytest.raises(bandshare.InputError, match=cure):
        bandshare.check_rule(rule)
