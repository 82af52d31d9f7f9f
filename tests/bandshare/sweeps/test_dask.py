import shutil
import socket
from pathlib import Path

import pytest
from distributed import LocalCluster

import bandshare
from bandshare import InputError, RunError
from bandshare.sweeps.pool import WorkerPool
from tests import ROOT
from tests.bandshare.changing_worlds import under
from tests.bandshare.sweeps.own_files import assert_same_results, write_own_files
from tests.protocol.user_code.trained import SMALL, write_trained

VARY = {"topology.path": ["data/ring.csv", "data/line.csv"]}


@pytest.fixture(scope="module")
def scheduler():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(n_workers=2, threads_per_worker=2, processes=True, **options) as cluster:
        yield cluster.scheduler_address


@pytest.fixture
def files_vanish(monkeypatch):
    """The cluster shares this disk, so the user's files and their copies go before any work is sent."""
    map_batches = WorkerPool.map_batches

    def without_files(*arguments):
        shutil.rmtree("mine", ignore_errors=True)
        for copy in [*Path().rglob("*.py"), *Path().rglob("*.csv")]:
            copy.unlink()
        return map_batches(*arguments)

    return lambda: monkeypatch.setattr(WorkerPool, "map_batches", without_files)


def test_a_cluster_without_the_users_files_gives_the_same_results(scheduler, files_vanish):
    scenario = write_own_files()
    here = bandshare.sweep(scenario, 20, vary=VARY, workers=1)
    files_vanish()
    assert_same_results(here, bandshare.sweep(scenario, 20, vary=VARY, scheduler=scheduler))


def test_helpers_and_data_reach_a_cluster_and_stay_apart(scheduler, files_vanish):
    rules = [write_trained(Path("mine", name), hop) for name, hop in (("calm", 0), ("wild", 0.9))]
    here = bandshare.sweep(SMALL, 6, vary={"groups.0.rule": rules}, workers=1)
    files_vanish()
    assert_same_results(here, bandshare.sweep(SMALL, 6, vary={"groups.0.rule": rules}, scheduler=scheduler))
    assert here.runs["digest"].nunique() == 12


def test_a_models_metrics_come_back_from_a_cluster(scheduler):
    world = under("Battery", ".")
    there = bandshare.sweep(world, 4, scheduler=scheduler)
    assert there.runs["energy"].notna().all()
    assert_same_results(there, bandshare.sweep(world, 4, workers=1))


def test_a_cluster_compiles_a_users_rule(scheduler):
    rule = f"{ROOT / 'examples' / 'my_rule.py'}:MyRule"
    settings = {"rounds": 50, "groups.0": {"rule": rule, "count": 50}}
    there = bandshare.sweep("network1", 40, settings=settings, scheduler=scheduler, compiled=True)
    assert there.summary["played"][0]["compiled"] == 40
    assert_same_results(there, bandshare.sweep("network1", 40, settings=settings, compiled=False))


def test_a_rules_exception_comes_back_from_the_cluster(scheduler, files_vanish):
    scenario = write_own_files()
    files_vanish()
    with pytest.raises(RunError, match=r"(?s)^Seed 1: The rule .* return 1 // 0"):
        bandshare.sweep(scenario, 3, settings={"groups.0.fail": 1.0}, scheduler=scheduler)


@pytest.mark.parametrize("listens", [False, True])
def test_an_address_with_no_scheduler_is_refused(monkeypatch, listens):
    monkeypatch.setattr("bandshare.sweeps.cluster.SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        if listens:
            deaf.listen()
        with pytest.raises(InputError, match="no Dask scheduler answers"):
            bandshare.sweep("network2", 1, scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
    assert not list(Path().iterdir())
