"""Which way a sweep plays, and that its results do not show it."""

import os
import sys
from pathlib import Path

import pytest

import bandshare
from bandshare import RunError
from bandshare.compiler import check
from bandshare.compiler.native import cache
from bandshare.results.sweeps.ways import NotCompiledWarning
from bandshare.sweeps import play
from bandshare.sweeps.packed_experiment import PackedExperiment
from bandshare_experiment.store.digest import Digest
from tests.bandshare.sweeps.own_files import assert_same_results, start
from tests.playing import digest_of, experiment_of

RULE = """import os
from bandshare import Rule

HOP = float(os.environ.get("HOP", 0.3))

class Own(Rule):
    def choose(self, seen):
        if seen.round == 300 and self.user == 1 and self.rng.random() < 0.1:
            {}
        return self.rng.randrange(self.bands) if self.rng.random() < HOP else seen.band
"""


def own(line):
    Path("own.py").write_text(RULE.format(line))
    return {"groups.0": {"rule": "own.py:Own", "count": 4}, "rounds": 320}


@pytest.mark.filterwarnings("error::bandshare.results.sweeps.ways.NotCompiledWarning")
def test_a_large_sweep_is_compiled_and_has_the_interpreters_tables():
    options = {"settings": {"rounds": 400}, "vary": {"groups.0.epsilon": [0.01, 0.2]}}
    compiled = bandshare.sweep("network1", 70, **options)
    assert compiled.summary["played"] == [{"compiled": 70, "interpreted": 0, "checked_rounds": 400, "reason": None}] * 2
    interpreted = bandshare.sweep("network1", 70, compiled=False, **options)
    assert interpreted.played == ["140 runs were interpreted: compiling was turned off."]
    assert_same_results(compiled, interpreted)


def test_a_small_sweep_is_interpreted_and_says_so():
    printed, _ = start("sweep", "network2", "--runs", 3).communicate()
    assert "3 runs were interpreted: the sweep is too small" in printed


def test_a_rare_obstacle_sends_its_runs_to_the_interpreter_and_is_named():
    settings = own(f"open({str(Path('log').absolute())!r}, 'a').write('x')")
    with pytest.warns(NotCompiledWarning, match=r"runs were interpreted: .*line 9: open\(\) is not compiled"):
        result = bandshare.sweep("network2", 40, settings=settings, compiled=True, progress=False)
    assert f"{Path('own.py').absolute()}, line 9: open() is not compiled" in bandshare.load(result.folder).played[-1]
    written = Path("log").read_text()
    Path("log").unlink()
    assert_same_results(result, bandshare.sweep("network2", 40, settings=settings, compiled=False))
    assert Path("log").read_text() == written


def test_an_exception_keeps_its_seed_user_round_and_traceback():
    with pytest.raises(RunError, match=r"(?s)^Seed \d+: .* user 1 in round 300.*line 9.*IndexError"):
        bandshare.sweep("network2", 40, settings=own("return [0][seen.round]"), compiled=True)


def test_a_constant_from_the_environment_is_never_stale(monkeypatch):
    settings = own("pass")
    for hop in ("0.0", "1.0"):
        monkeypatch.setenv("HOP", hop)
        result = bandshare.sweep("network2", 2, settings=settings, compiled=True, workers=1)
        assert result.summary["played"][0]["compiled"] == 2
        assert (result.runs["switches_per_user"] > 0).all() == (hop == "1.0")


def test_without_llvmlite_a_sweep_has_the_same_results_and_says_why_once():
    Path("absent").mkdir()
    Path("absent/sitecustomize.py").write_text("import sys; sys.modules['llvmlite'] = None")
    options = ["--runs", 2, "--vary", "rounds=[20, 30]", "--compiled"]
    path = os.pathsep.join([str(Path("absent").absolute()), *sys.path])
    sweep = start("sweep", "network2", *options, "--out", "without", PYTHONPATH=path)
    printed = "".join(sweep.communicate())
    assert f"4 runs were interpreted: {check.NO_LLVMLITE}." in printed
    assert printed.count(check.NO_LLVMLITE) == 1
    start("sweep", "network2", *options, "--out", "with").communicate()
    assert bandshare.load("with").summary["played"][0]["compiled"] == 2
    assert_same_results(bandshare.load("without"), bandshare.load("with"))


def test_with_a_broken_llvmlite_a_sweep_is_interpreted():
    Path("absent/llvmlite").mkdir(parents=True)
    Path("absent/llvmlite/__init__.py").write_text("raise ImportError('no wheel')")
    printed, _ = start(
        "sweep", "network2", "--runs", 2, "--compiled", PYTHONPATH=str(Path("absent").absolute())
    ).communicate()
    assert "2 runs were interpreted: llvmlite cannot be used here (no wheel)" in printed


def test_machine_code_that_plays_otherwise_is_refused(monkeypatch):
    other = check.program_for(experiment_of("network2", {"groups.0": {"rule": "random", "count": 10}}))
    monkeypatch.setattr(check, "program_for", lambda _: other)
    verdict = check.verdict_on(experiment_of("network2", {"groups.0": {"rule": "thompson", "count": 10}}), [1, 2], 20)
    assert (verdict.program, verdict.reason) == (None, check.DIFFERS.format(2))


class InThisProcess:
    """Stands for the pool of workers, which would not see what a test has patched."""

    size = 2

    def map_batches(self, work):
        return (function(packed.open(), seeds) for function, packed, seeds in work)


class DigestFold(Digest):
    def __init__(self, experiment):
        super().__init__()

    result = Digest.hex


def played_here(monkeypatch, experiment, runs):
    """How the seeds were played, and their digests, after a first check of only 20 rounds."""
    monkeypatch.setattr(play, "LEAST_WORK", 0)
    monkeypatch.setattr(play, "LEAST_WORK_OF_A_SETTING", 0)
    monkeypatch.setattr(play, "MOST_CHECKED_AGENT_ROUNDS", 20 * experiment.users)
    seeds = play.Seeds(experiment, PackedExperiment.of(experiment), range(runs))
    digests = [
        digest for *_, batch in play.Player(InThisProcess(), DigestFold, list).batches([seeds]) for digest in batch
    ]
    return seeds.way(), digests


def test_the_check_covers_a_whole_run_only_where_that_is_a_small_part_of_the_sweep(monkeypatch):
    experiment = experiment_of("network1", {"rounds": 200, "groups.0": {"rule": "random", "count": 10}})
    assert played_here(monkeypatch, experiment, 3000)[0]["checked_rounds"] == 200
    assert played_here(monkeypatch, experiment, 8)[0]["checked_rounds"] < 200


def test_machine_code_that_differs_only_in_late_rounds_gives_no_result(monkeypatch):
    faulty = check.program_for(experiment_of("network2", own("pass")))
    Path("late.py").write_text(RULE.replace("< 0.1", "< 2").format("return 1 - seen.band"))
    experiment = experiment_of("network2", {"groups.0": {"rule": "late.py:Own", "count": 4}, "rounds": 320})
    monkeypatch.setattr(check, "program_for", lambda _: faulty)
    monkeypatch.setattr(play, "TIME_FOR_CHECKING", 1000)
    way, digests = played_here(monkeypatch, experiment, 12)
    assert (way["compiled"], way["reason"]) == (0, check.DIFFERS.format(1))
    assert digests == [digest_of(experiment.with_seed(seed)) for seed in range(12)]


def test_check_rule_names_the_line_that_stands_in_the_way():
    own("pass")
    assert str(bandshare.check_rule("own.py:Own")[-1]) == "note     large sweeps compile it"
    Path("own.py").write_text(RULE.replace("< HOP", "< round(HOP, -1)").format("pass"))
    assert "own.py, line 10: round() is compiled only" in str(bandshare.check_rule("own.py:Own")[-1])


def test_the_cache_is_trusted_only_whole_and_private(monkeypatch, tmp_path):
    monkeypatch.setenv("BANDSHARE_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "MOST_FILES", 2)
    assert [cache.cached(b"key", lambda made=made: made) for made in (b"first", b"second")] == [b"first"] * 2
    (file,) = (tmp_path / "compiled").iterdir()
    file.write_bytes(file.read_bytes()[:-1])
    assert cache.cached(b"key", lambda: b"again") == b"again"
    for key in (b"a", b"b", b"c"):
        cache.cached(key, lambda: b"more")
    assert len(list(file.parent.iterdir())) == 2
    cache.cached(b"key", lambda: b"mine")
    file.parent.chmod(0o777)
    assert cache.cached(b"key", lambda: b"fresh") == b"fresh"


def test_fixed_users_compile_on_a_plan_of_many_channels(monkeypatch):
    groups = [{"rule": "random", "count": 2}, {"rule": "fixed", "count": 2}]
    experiment = experiment_of("office", {"spectrum.bands": "wifi-5", "groups": groups, "rounds": 5})
    way, digests = played_here(monkeypatch, experiment, 4)
    assert way["compiled"], way["reason"]
    assert digests == [digest_of(experiment.with_seed(seed)) for seed in range(4)]
