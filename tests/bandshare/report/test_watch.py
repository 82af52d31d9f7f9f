"""The live page, served by the real command on a loopback port of its own."""

import re
import shutil
import signal
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil
import pytest

from bandshare.launch.preparation import prepare
from bandshare.report.live.follower import Follower
from bandshare.report.live.server import NICENESS
from bandshare.results.runs.completion import sum_up
from bandshare_experiment.in_memory.engine import MemoryEngine
from bandshare_experiment.store.record import Record
from bandshare_experiment.store.recorder import Recorder
from bandshare_protocol.errors import Failure, InputError
from tests.bandshare.report.worlds import scenario
from tests.brokers import alive, cli, descendants, recorded_rounds, started, wait_for
from tests.playing import experiment_of


def address_in(stream):
    return next(found[0] for line in stream if (found := re.search(r"http://127\.0\.0\.1:\d+/", line)))


@contextmanager
def watched(folder, *options):
    with started("watch", folder, "--port", 0, *options) as process:
        yield process, address_in(process.stdout)


def ask(url, method="GET", path="/", **headers):
    with closing(HTTPConnection(urlsplit(url).netloc)) as connection:
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read().decode(), response.getheader("ETag")


def stepwise(folder, keys):
    """Records a run of 30 rounds, 10 at each step."""
    experiment = experiment_of(scenario(rounds=30))
    prepare(experiment, folder, keys)
    recorder = Recorder(experiment, folder, Record.read(folder))
    recorder.record.start()
    for block in MemoryEngine(experiment).blocks(cells=90):
        recorder.add(block, 1.0)
        yield


def test_the_page_follows_the_newest_run_to_its_end_and_keeps_the_slider(visit, tmp_path):
    runs = tmp_path / "runs"
    runs.mkdir()
    with watched(runs) as (_, url):
        page = visit(url)
        assert page.text_content(".headline") == "Waiting for a run."
        steps = stepwise(runs / "new", tmp_path / "keys")
        next(steps)
        page.wait_for_selector("#graph .caption:has-text('Round 9:')")
        page.fill("#graph input", "4")
        next(steps)
        page.wait_for_selector("text=20 of 30 rounds played.")
        assert page.text_content("#graph .caption").startswith("Round 4:")
        next(steps)
        run = sum_up(runs / "new")
        page.wait_for_selector(f"text={run.summary['digest']}")
        assert page.get_attribute("#graph input", "max") == "29"
        page.close()


def test_a_run_that_is_going_is_described_by_its_plan_and_has_all_its_columns(tmp_path):
    steps = stepwise(tmp_path / "run", tmp_path / "keys")
    next(steps)
    html = Follower(tmp_path / "run").page()[1].decode()
    assert "10 of 30 rounds played." in html and "30 rounds with seed" in html
    assert "<th>Air bits</th><th>Publishes</th><th>Deliveries</th>" in html


def test_only_new_parts_are_read(tmp_path):
    steps = stepwise(tmp_path / "run", tmp_path / "keys")
    next(steps)
    follower = Follower(tmp_path / "run")
    assert b"10 of 30 rounds played" in follower.page()[1]
    for part in (tmp_path / "run").glob("*.parquet/part-*"):
        part.write_text("would fail if it were read again")
    next(steps)
    assert b"20 of 30 rounds played" in follower.page()[1]


def test_the_server_gives_one_page_to_its_own_names_and_changes_nothing(network1, tmp_path):
    runs = tmp_path / "runs"
    shutil.copytree(network1.folder, runs / "one")
    before = {path: path.stat().st_mtime_ns for path in runs.rglob("*")}
    with watched(runs) as (_, url):
        status, html, version = ask(url)
        assert status == 200
        assert network1.summary["digest"] in html
        assert ask(url, **{"If-None-Match": version})[:2] == (304, "")
        assert ask(url, Host="localhost:9")[0] == 200
        assert {ask(url, Host=name)[0] for name in ("example.org", "localhost.example.org:80", "")} == {403}
        assert {ask(url, path=path)[0] for path in ("/one/summary.json", "/../runs/one/summary.json")} == {404}
        assert ask(url, "POST")[0] == 501
        taken = cli("watch", runs, "--port", urlsplit(url).port)
        assert taken.returncode == 2
        assert "Give another --port" in taken.stderr
    assert {path: path.stat().st_mtime_ns for path in runs.rglob("*")} == before


def test_exit_after_waits_for_the_end_of_the_run(tmp_path):
    folder = prepare(experiment_of(scenario()), tmp_path / "run", tmp_path / "keys")
    with watched(tmp_path, "--exit-after", 0) as (process, url):
        assert "0 of 9 agents joined" in ask(url)[1]
        assert process.poll() is None
        sum_up(folder, cause=Failure("Nobody came."))
        assert process.wait(60) == 0


def test_run_watch_serves_the_run_and_dies_with_its_launcher(tmp_path):
    with started(
        "run", "network1", "--on", "memory", "--rounds", 10**8, "--watch", "--out", tmp_path / "run"
    ) as process:
        url = address_in(process.stderr)
        (server,) = descendants(process)
        if psutil.LINUX:
            assert "numpy" not in str(server.memory_maps())  # nobody has looked yet
        wait_for(lambda: recorded_rounds(tmp_path / "run"))
        process.send_signal(signal.SIGSTOP)  # spares the processor
        assert "of 100,000,000 rounds played" in ask(url)[1]
        assert server.nice() == min(19, psutil.Process().nice() + NICENESS)
        process.kill()
        wait_for(lambda: not alive([server]))


def test_only_runs_can_be_watched(sweep, tmp_path):
    with pytest.raises(InputError, match="only a run has a live page"):
        Follower(sweep.folder)
    with pytest.raises(InputError, match="is not a folder"):
        Follower(tmp_path / "nothing")
