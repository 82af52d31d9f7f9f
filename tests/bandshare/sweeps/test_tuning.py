"""Tuning a comparison's contenders, and confirming a sweep's best setting."""

import enum
import shlex
import tomllib
from pathlib import Path
from typing import Annotated, Literal

import pytest
from pydantic import Field, create_model

import bandshare
from bandshare import NOT_TUNED, InputError, Tuned
from bandshare.api import resume_sweep
from bandshare.cli.options import settings_from
from bandshare.sweeps.journal import Journal
from bandshare.sweeps.parameter_ranges import Interval, Options, range_of
from tests.bandshare.sweeps.own_files import assert_same_results, start
from tests.playing import digest_of, experiment_of

RULE = """
from typing import Annotated
from pydantic import Field
from bandshare import NOT_TUNED, Rule

class Dial(Rule):
    '''Alone, it does best with `aim` at 0.7.'''

    class Parameters(Rule.Parameters):
        aim: float = Field(0.2, ge=0, le=1)
        lazy: bool = True
        fact: Annotated[int, NOT_TUNED] = 3

    def choose(self, seen):
        if self.parameters.aim > 0.85:
            raise OverflowError
        return int(self.rng.random() > 2 * abs(self.parameters.aim - 0.7) + 0.3 * self.parameters.lazy)
"""
Speed = enum.Enum("Speed", {"SLOW": "slow", "FAST": "fast"})


def write_world(folder):
    (folder / "dial.py").write_text(RULE)
    (folder / "world.toml").write_text(
        "rounds = 40\nspectrum.availability = [0.1, 0.9]\n"
        'groups = [{ rule = "dial.py:Dial", count = 1 }]\n'
        'contenders = [{ rule = "dial.py:Dial", label = "free" }, '
        '{ rule = "dial.py:Dial", label = "set", aim = 0.4 }, { rule = "random" }]\n'
    )
    return folder / "world.toml"


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuned")
    return bandshare.compare(write_world(folder), runs=8, tune=20, out=folder / "out", workers=1)


@pytest.mark.parametrize(
    ("kind", "field", "expected"),
    [
        (float, 2.0, Interval(0.2, 20, True, False)),
        (float, -60.0, Interval(-600, -6, False, False)),
        (float, 0.0, Interval(-1, 1, False, False)),
        (float, Field(0.5, ge=0, le=1), Interval(0, 1, False, False)),
        (float, Field(0.01, ge=0, le=1), Interval(0.001, 1, True, False)),
        (int, Field(5, gt=0, le=10**9), Interval(1, 50, True, True)),
        (Annotated[int, Field(ge=1, le=8)] | None, None, Interval(1, 8, False, True)),
        (int | None, None, None),
        (Annotated[int | None, Tuned(10, 500, log=True)], None, Interval(10, 500, True, True)),
        (bool, True, Options((False, True))),
        (Literal["a", "b"], "a", Options(("a", "b"))),
        (Speed, Speed.SLOW, Options(("slow", "fast"))),
        (Annotated[str, Tuned(among=["x", "y"])], "x", Options(("x", "y"))),
        (Annotated[float, NOT_TUNED], 1.0, None),
        (Path, Path("table.csv"), None),
    ],
)
def test_a_range_follows_from_the_mark_or_else_the_type_bounds_and_default(kind, field, expected):
    found = range_of(create_model("Parameters", x=(kind, field)).model_fields["x"])
    assert found == expected
    if isinstance(found, Interval):
        assert (found.at(0), found.at(1)) == (found.low, found.high)


def test_tuning_finds_the_best_values_and_leaves_the_set_ones(tuned):
    free, kept, nothing = tuned.tuned
    assert free == {"aim": pytest.approx(0.7, abs=0.05), "lazy": False}
    assert (kept, nothing) == ({"lazy": False}, {})
    tried = tuned.summary["settings"][0]["tuned"]["tried"]
    assert (len(tried), tried[0]["values"], tried[0]["runs"]) == (20, {}, 16)
    assert {each["values"].get("aim", 0) > 0.85 for each in tried if each["mean"] is None} == {True}
    assert tuned.summary["tuning"]["seeds"][0] > tuned.runs["seed"].max()
    assert tuned.headline == "free has higher welfare over rounds 20 to 39 than set and random."
    for name in ("table.tex", "table.csv", "report.html"):
        assert f"aim = {free['aim']}, lazy = false" in (tuned.folder / name).read_text()


def test_the_pasted_contenders_and_the_printed_command_play_the_same_runs(tuned):
    contenders = tomllib.loads((tuned.folder / "tuned.toml").read_text())
    again = bandshare.compare(tuned.folder.with_name("world.toml"), runs=8, settings=contenders, workers=1)
    assert list(again.runs["digest"]) == list(tuned.runs["digest"])
    _, _, scenario, _, seed, *sets = shlex.split(tuned.command(0))
    assert digest_of(experiment_of(scenario, settings_from(sets[1::2], seed=int(seed)))) == tuned.runs["digest"][0]


def test_an_interrupted_tuning_goes_on_without_playing_a_run_twice(tuned, monkeypatch):
    add_scores, added = Journal.add_scores, []

    def interrupting(journal, setting, candidate, scores):
        add_scores(journal, setting, candidate, scores)
        added.extend(scores)
        if len(added) == 50:
            raise KeyboardInterrupt

    monkeypatch.setattr(Journal, "add_scores", interrupting)
    with pytest.raises(KeyboardInterrupt):
        bandshare.compare(write_world(Path()), runs=8, tune=20, out="out", workers=2)
    with pytest.raises(InputError, match="its tuning: 20 candidates, not none"):
        bandshare.compare("world.toml", runs=8, out="out")
    Path("dial.py").unlink()
    resumed = resume_sweep(Path("out"), workers=1)
    assert_same_results(resumed, tuned)
    assert len(added) == sum(each["runs"] for own in tuned.summary["settings"] for each in own["tuned"]["tried"])


def test_a_budget_needs_tuning_and_a_confirmation_needs_rivals():
    process = start("compare", "network2", "--rules", "lastra,random", "--budget", 5)
    assert "Add --tune" in process.communicate()[1]
    with pytest.raises(InputError, match="not a number of candidates"):
        bandshare.compare("network2", "lastra,random", tune=1)
    with pytest.raises(InputError, match="only one setting"):
        bandshare.sweep("network2", 5, confirm=True)
    assert not list(Path().iterdir())


def test_a_finished_sweep_is_confirmed_on_fresh_seeds():
    arguments = {"vary": {"groups.0.aim": [0.3, 0.7, 0.5]}, "out": "out", "workers": 1}
    first = bandshare.sweep(write_world(Path()), 10, **arguments)
    assert first.confirmation is None
    result = bandshare.sweep("world.toml", 10, confirm=True, **arguments)
    assert_same_results(result, first)
    assert result.confirmation.contenders == ["aim = 0.7", "aim = 0.5", "aim = 0.3"]
    assert set(result.confirmation.runs["seed"]) == set(range(11, 21))
    assert (result.best().setting, result.best().tied) == (1, [])
    assert result.headline.startswith("Seeds 1 to 10 chose aim = 0.7. On the fresh seeds 11 to 20")
    assert " in welfare over rounds 20 to 39, and is confirmed" in result.headline
    for name in ("table.tex", "report.html"):
        assert "is confirmed as the best" in (result.folder / name).read_text()


SHARING = """
from pydantic import Field
from bandshare import Rule

class Sharing(Rule):
    "User 0 keeps the good band. The others join it with the chance `joins`."

    class Parameters(Rule.Parameters):
        joins: float = Field(0.5, ge=0, le=1)

    def choose(self, seen):
        return int(self.user == 0 or self.rng.random() < self.parameters.joins)

class Turns(Rule):
    "Each user has the good band in its turn, but user 0 barges in with the chance `barges`."

    class Parameters(Rule.Parameters):
        barges: float = Field(0.9, ge=0, le=1)

    def choose(self, seen):
        return int(seen.round % 3 == self.user or (self.user == 0 and self.rng.random() < self.parameters.barges))
"""


def tuned_under(objective, rule, parameter, users, mac, folder):
    (folder / "sharing.py").write_text(SHARING)
    scenario = {
        "rounds": 60,
        "spectrum": {"availability": [0.1, 0.9], "feedback": "expected"},
        "payoff": {"mac": mac},
        "metrics": {"objective": objective},
        "groups": [{"rule": "random", "count": users}],
    }
    rules = {"mine": f"{folder / 'sharing.py'}:{rule}", "random": "random"}
    played = bandshare.compare(scenario, rules, 2, tune=8, workers=1, out=folder / objective)
    return played.tuned[0][parameter]


def test_tuning_follows_the_scenarios_objective(tmp_path):
    for_the_sum, for_the_worst = (
        tuned_under(each, "Sharing", "joins", 2, "equal", tmp_path) for each in ("sum", "worst")
    )
    assert for_the_sum < 0.3 and for_the_worst > 0.7


def test_where_no_round_can_serve_everybody_tuning_goes_by_taking_turns(tmp_path):
    assert tuned_under("worst", "Turns", "barges", 3, "collision", tmp_path) < 0.3


def tuning_rows(result):
    [table] = (table for table in result.tables() if "tuning" in table.title)
    return table.rows


def test_the_defaults_in_a_saved_scenario_are_tuned_like_those_left_out():
    world = {"rounds": 10, "spectrum": {"availability": [0.3, 0.7]}, "groups": [{"rule": "lastra", "count": 3}]}
    saved = bandshare.run(world, on="memory", out="run").folder / "scenario.toml"
    assert "epsilon" in saved.read_text()
    bare, spelt_out = (bandshare.compare(each, "lastra,random", 2, tune=3, workers=1) for each in (world, saved))
    assert "epsilon" in spelt_out.tuned[0]
    assert tuning_rows(spelt_out) == tuning_rows(bare)
    assert list(spelt_out.runs["digest"]) == list(bare.runs["digest"])


def test_a_varied_parameter_stays_fixed_even_at_its_default_and_the_headline_says_so():
    vary, settings = {"groups.0.aim": [0.2, 0.5]}, {"groups.0.lazy": False, "groups.0.sensing": False}
    result = bandshare.compare(write_world(Path()), "dial.py:Dial,random", 2, vary=vary, settings=settings, tune=2)
    for row in tuning_rows(result)[::2]:
        assert (row[2], set(row[3].split(", "))) == ("sets every tunable parameter itself", {"aim", "lazy"})
    assert tuning_rows(result)[1][2:4] == ["nothing to tune", "–"]
    assert result.headline.endswith(". dial.py:Dial was not tuned, since it sets every tunable parameter itself.")


def test_the_contenders_of_all_settings_can_be_pasted_whole():
    world = write_world(Path())
    result = bandshare.compare(world, "set,random", 2, vary={"contenders.1.aim": [0.4, 0.6]}, tune=2, workers=1)
    contenders = tomllib.loads((result.folder / "tuned.toml").read_text())
    again = bandshare.compare(world, runs=2, settings=contenders, workers=1)
    assert again.contenders == ["set, aim = 0.4", "set, aim = 0.6", "random"]
    assert set(again.runs["digest"]) == set(result.runs["digest"])
