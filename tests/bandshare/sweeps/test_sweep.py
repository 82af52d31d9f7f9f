import json
import shlex
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import bandshare
from bandshare import InputError, RunError, Sweep
from bandshare.sweeps.batches import RunFold
from bandshare.sweeps.play import fold_seeds
from bandshare.sweeps.pool import WorkerPool
from tests.bandshare.sweeps.own_files import assert_same_results, start, write_own_files
from tests.playing import digest_of, experiment_of, metrics_of, whole_run

SHORT = {"rounds": 40}
EPSILONS = {"groups.0.epsilon": [0.05, {"start": 0.5, "power": 1}]}


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    out = tmp_path_factory.mktemp("sweep")
    return bandshare.sweep("network2", 70, vary=EPSILONS, settings=SHORT, out=out, workers=2)


def test_rows_and_curves_are_those_of_single_runs(swept):
    experiments = [experiment_of("network2", SHORT | {"groups.0.epsilon": 0.05, "seed": s}) for s in range(1, 71)]
    rows, curves = swept.runs.query("setting == 0"), swept.curves.query("setting == 0")
    assert rows["digest"].tolist() == [digest_of(experiment) for experiment in experiments]
    metrics = [metrics_of(experiment) for experiment in experiments]
    for name in ("nash", "fair", "jain", "welfare", "throughput", "switches"):
        assert curves[name].to_numpy() == pytest.approx(np.mean([getattr(m, name) for m in metrics], axis=0))
    expected = stats.ttest_1samp([m.jain[5] for m in metrics], 0).confidence_interval()
    assert curves.loc[5, ["jain_low", "jain_high"]].tolist() == pytest.approx(expected)


def test_the_table_has_the_means_and_intervals_of_the_rows(swept):
    rows, table = swept.runs.query("setting == 1"), swept.table.iloc[1]
    assert table["groups.0.epsilon"] == "{start = 0.5, power = 1}"
    mean = stats.ttest_1samp(rows["switches_per_user"], 0).confidence_interval()
    assert table[["switches_per_user_low", "switches_per_user_high"]].tolist() == pytest.approx(mean)
    share = stats.binomtest(int(rows["nash"].sum()), 70).proportion_ci()
    assert table[["nash_low", "nash_high"]].tolist() == pytest.approx(share)
    assert table["switches_per_user"] == pytest.approx(rows["switches_per_user"].mean())
    assert 0 < table["settled"] == rows["settling_round"].notna().mean() < 1


def test_the_number_of_workers_changes_no_digit(swept):
    assert_same_results(swept, bandshare.sweep("network2", 70, vary=EPSILONS, settings=SHORT, workers=1))


def test_a_folder_opens_and_a_finished_sweep_is_not_played_again(swept):
    written = (swept.folder / "runs.parquet").stat().st_mtime_ns
    again = bandshare.sweep("network2", 70, vary=EPSILONS, settings=SHORT, out=swept.folder)
    assert (swept.folder / "runs.parquet").stat().st_mtime_ns == written
    assert_same_results(again, Sweep(swept.folder))
    assert "<td>{start = 0.5, power = 1}</td>" in again._repr_html_()


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"runs": 71}, "runs: 70, not 71"),
        ({"settings": SHORT | {"seed": 2}}, "first seed"),
        ({"settings": {"rounds": 41}}, "its scenario"),
        ({"vary": {"groups.0.epsilon": [0.05]}}, "varied keys"),
    ],
)
def test_another_sweep_is_kept_out_of_a_folder(swept, change, named):
    with pytest.raises(InputError, match=named):
        bandshare.sweep("network2", **{"runs": 70, "vary": EPSILONS, "settings": SHORT, "out": swept.folder} | change)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"vary": {"groups.0.epsilon": [0.1, 7]}}, "groups.0.epsilon"),
        ({"vary": {"groups.0.epsilom": [0.1]}}, "Did you mean 'epsilon'"),
        ({"vary": {"groups.0.epsilon": 0.1}}, "not a list"),
        ({"vary": {"rounds": []}}, "empty"),
        ({"vary": {"rounds": [5, 5]}}, "twice"),
        ({"vary": {"seed": [1, 2]}}, "--seed"),
        ({"vary": {"rounds": [5]}, "settings": {"rounds": 6}}, "both set and varied"),
        ({"vary": {"rounds": range(1, 10**12)}}, "over the limit"),
        ({"settings": {"groups.0": {"rule": "external", "count": 2}}}, "need a broker"),
        ({"settings": {"seed": 2**63 - 1}}, "largest seed"),
        ({"runs": 0}, "--runs"),
        ({"runs": 10**9}, "over the limit"),
        ({"workers": 0}, "--workers"),
        ({"workers": 1, "scheduler": "tcp://127.0.0.1:1"}, "only one"),
    ],
)
def test_bad_input_is_refused_before_anything_starts(arguments, named):
    with pytest.raises(InputError, match=named):
        bandshare.sweep("network2", **{"runs": 2} | arguments)
    assert not list(Path().iterdir())


def test_messages_are_counted_and_a_stopped_run_keeps_its_last_state():
    settings = {"groups.0.count": 30, "topology.side": 5, "peer_links.loss": 0.3, "stop.beta": 0}
    result = bandshare.sweep("graphical", 4, vary={"rounds": np.array([80])}, settings=settings, workers=1)
    assert result.runs["rounds_played"].min() < 80
    for row in result.runs.to_dict("records"):
        experiment = experiment_of("graphical", settings | {"seed": row["seed"], "rounds": 80})
        block = whole_run(experiment)
        assert row["peer_publishes"] == 30 * block.rounds
        assert row["peer_deliveries"] == experiment.graph.degrees.sum() * block.rounds
        assert row["peer_heard"] == block.heard.sum() < row["peer_deliveries"]
    assert result.curves["welfare"].iloc[-1] == pytest.approx(result.runs["welfare"].mean())
    assert result.curves["peer_publishes"].sum() == pytest.approx(result.runs["peer_publishes"].mean())


def test_a_rules_exception_names_its_setting_seed_and_line():
    scenario = write_own_files()
    with pytest.raises(RunError) as failure:
        bandshare.sweep(scenario, 30, vary={"groups.0.fail": [0.0, 0.2]}, workers=1)
    where, seed = str(failure.value).split(": ")[0].split(". Seed ")
    assert where == "With groups.0.fail = 0.2"
    assert "return 1 // 0" in str(failure.value)
    with pytest.raises(RunError, match="ZeroDivisionError"):
        digest_of(experiment_of(scenario, {"groups.0.fail": 0.2, "seed": int(seed)}))


def test_a_row_is_played_again_over_a_broker_from_the_folder_alone():
    vary = {"topology.path": ["data/ring.csv", "data/line.csv"], "groups.0.stay": [0.3, 0.6]}
    result = bandshare.sweep(write_own_files(), 2, vary=vary, out="my sweep", workers=1)
    shutil.rmtree("mine")
    assert result.command(3) == "bandshare run 'my sweep/scenario.toml' --seed 2 --set groups.0.stay=0.6"
    for number in (3, 6):
        row = result.runs.iloc[number]
        assert result.command(row) == result.command(number)
        output, errors = start(*shlex.split(result.command(row))[1:], "--json").communicate()
        assert output, errors
        assert json.loads(output)["digest"] == row["digest"]


def test_a_script_needs_no_main_guard_and_may_be_in_an_event_loop():
    Path("loud.py").write_text(
        "import sys, bandshare\n"
        "class Loud(bandshare.Rule):\n"
        "    def choose(self, seen):\n"
        "        print('loaded:', *sorted({'pandas', 'pyarrow', 'scipy', 'rich', 'typer'} & set(sys.modules)), '.')\n"
        "        return 0\n"
    )
    Path("script.py").write_text(
        "import asyncio, bandshare\n"
        "async def cell():\n"
        "    scenario = {'rounds': 2, 'spectrum': {'availability': [1.0]}}\n"
        "    return bandshare.sweep(scenario | {'groups': [{'rule': 'loud.py:Loud', 'count': 1}]}, 3, workers=1)\n"
        "print(asyncio.run(cell()).runs['seed'].tolist())\n"
    )
    script = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert script.stdout == "[1, 2, 3]\n", script.stderr
    assert script.stderr.count("loaded: .") == 3, "workers import no heavy library"


def test_the_pool_folds_seeds_in_order():
    experiment = experiment_of("network2", SHORT)
    seeds = [9, 2, 5]
    with WorkerPool(1) as pool:
        fold_of = partial(RunFold, added=[], priced=False)
        digests = [row["digest"] for row, *_ in fold_seeds(pool, fold_of, experiment, seeds)]
    assert digests == [digest_of(experiment.with_seed(s)) for s in seeds]
