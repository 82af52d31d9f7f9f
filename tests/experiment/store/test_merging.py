"""The parts of rounds.parquet and messages.parquet: few, readable by others, and whole whenever the writer dies."""

import os
import random
import shutil
import subprocess
import sys
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import bandshare
from bandshare.report.history import History
from bandshare.results.runs.completion import sum_up
from bandshare_experiment.in_memory.engine import MemoryEngine
from bandshare_experiment.store import files, merger, parts
from bandshare_experiment.store.recorder import Recorder, begin_run
from tests.playing import digest_of, experiment_of, whole_run

USERS = 6
WORLD = {
    "rounds": 60,
    "spectrum": {"availability": [0.3, 0.5, 0.8]},
    "payoff": {"model": "anti-coordination"},
    "prices": {"switch": 100},
    # Nobody is on the air from round 20 to 35, so some parts and row groups have no rows.
    "groups": [{"rule": "exponential", "count": 3, "leave": 20}, {"rule": "exponential", "count": 3, "join": 35}],
}
BOTH = (parts.ROUNDS, parts.MESSAGES)


@pytest.fixture(autouse=True)
def small_row_groups(monkeypatch):
    monkeypatch.setattr(merger, "CELLS_IN_A_BLOCK", 5 * USERS)


def recording(folder, rounds_in_a_part=2, settings=None):
    """Yields the rounds that are recorded, after each part."""
    experiment = experiment_of(WORLD, settings)
    folder.mkdir()
    recorder = Recorder(experiment, folder, begin_run(experiment, folder, "memory"))
    for block in MemoryEngine(experiment).blocks(cells=rounds_in_a_part * USERS):
        recorder.add(block, 1.0)
        yield block.end


def recorded(folder, rounds_in_a_part=2, until=60):
    assert until in recording(folder, rounds_in_a_part)
    return folder


def names(folder):
    return [sorted(path.name for path in (folder / name).iterdir()) for name in BOTH]


def with_polars(folder):
    return [pl.read_parquet(folder / name).rows() for name in BOTH]


def with_bandshare(folder):
    return [pl.from_arrow(table).rows() for table in (parts.whole_rounds(folder), parts.whole_messages(folder))]


@pytest.mark.parametrize("on", ["memory", "processes"])
def test_a_finished_run_has_one_part_of_each_kind(on, tmp_path):
    folder = recorded(tmp_path / "run", until=50)
    run = bandshare.resume(folder, on=on)
    first = [parts.part_name(0)]
    assert names(folder) == [first, first + ["rest-001.parquet"] * (on == "processes")]
    assert run.summary["digest"] == digest_of(experiment_of(WORLD))
    assert with_polars(folder) == with_bandshare(folder)
    assert len(pd.read_parquet(folder / parts.ROUNDS)) == 3 * 20 + 3 * 25
    assert pd.read_parquet(folder / parts.MESSAGES)["publishes"].sum() == sum(
        plane["publishes"] for plane in run.summary["messages"].values()
    )


@pytest.mark.parametrize(("rounds_in_a_part", "left"), [(19, 1), (20, 3)])
def test_large_parts_are_left_as_they_are(rounds_in_a_part, left, tmp_path, monkeypatch):
    monkeypatch.setattr(merger, "ROWS_OF_A_LARGE_PART", 20 * USERS)
    folder = recorded(tmp_path / "run", rounds_in_a_part)
    merger.merge_parts(folder, USERS)
    assert [len(each) for each in names(folder)] == [left, left]


def test_a_folder_of_the_first_release_is_merged_and_loses_its_draft(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "released/1/killed-run", tmp_path / "run")
    before = with_polars(folder)
    (folder / parts.ROUNDS / ".part-0000000020.parquet.draft").write_bytes(b"PAR1")
    sum_up(folder)
    assert names(folder) == [[parts.part_name(0)]] * 2
    assert with_polars(folder) == before


@pytest.mark.parametrize("seed", range(3))
def test_a_live_run_keeps_few_parts_and_readers_go_on_from_any_round(seed, tmp_path, monkeypatch):
    rng, folder = random.Random(seed), tmp_path / "run"
    expected, whole = with_polars(recorded(tmp_path / "unmerged", 60)), whole_run(experiment_of(WORLD))
    monkeypatch.setattr(merger, "PARTS_BETWEEN_MERGES", 5)
    monkeypatch.setattr(merger, "MERGES_BETWEEN_FULL_ONES", 3)
    monkeypatch.setattr(merger, "LARGEST_MERGE", [1 << 30, 30_000, 20_000][seed])
    history = None
    for end in recording(folder, 1):
        assert max(map(len, names(folder))) < 20
        assert with_polars(folder) == [
            [row for row in rows if row[at] < end] for rows, at in zip(expected, (0, 1), strict=True)
        ]
        start = rng.randrange(end)
        bands = [block.band for block in parts.read_blocks(folder, USERS, start)]
        assert np.array_equal(np.concatenate(bands), whole.band[start:end])
        history = history or History(bandshare.load(folder))
        if rng.random() < 0.15 or end == 60:
            history.read(until=end)
            assert history.rounds == end
    assert history.reading.messages["peer"]["publishes"] == sum(row[3] for row in expected[1]) > 0


@pytest.mark.parametrize("read", [1, 4, 29])
def test_a_merge_in_the_middle_of_a_reading_changes_nothing(read, tmp_path):
    folder = recorded(tmp_path / "run")
    expected = with_polars(folder)[1]
    blocks, messages = parts.read_blocks(folder, USERS), parts.all_messages(folder)
    early_blocks, early_messages = ([next(reader) for _ in range(read)] for reader in (blocks, messages))
    merger.merge_parts(folder, USERS)
    blocks = [*early_blocks, *blocks]
    assert np.array_equal(np.concatenate([block.band for block in blocks]), whole_run(experiment_of(WORLD)).band)
    for tables in ([*early_messages, *messages], [parts.read_messages(folder, block) for block in blocks]):
        assert pl.from_arrow(pa.concat_tables(tables)).rows() == expected


def moments_of(work, folder, copies, monkeypatch):
    """Copies of the folder as a kill would leave it, before each change that `work` makes to a name in it."""
    numbers, busy, moments = count(), [], []

    def pausing(function):
        def call(*arguments, **options):
            if not busy:
                busy.append(True)
                moments.append(shutil.copytree(folder, copies / str(next(numbers))))
                busy.clear()
            return function(*arguments, **options)

        return call

    with monkeypatch.context() as patch:
        for name in ("rename", "replace", "link", "unlink", "rmdir", "mkdir", "fsync"):
            patch.setattr(os, name, pausing(getattr(os, name)))
        patch.setattr(files, "_exchange", pausing(files._exchange))
        work()
    return moments


@pytest.mark.parametrize("exchanges", [True, False], ids=["in one step", "in two steps"])
def test_a_kill_at_any_moment_of_a_merge_loses_and_doubles_nothing(exchanges, tmp_path, monkeypatch):
    folder = recorded(tmp_path / "run", 10, until=50)
    expected = with_polars(folder)
    if not exchanges:
        monkeypatch.setattr(files, "_exchange", lambda *_: False)
    with monkeypatch.context() as patch:
        patch.setattr(merger, "LARGEST_MERGE", 12_000)
        moments = moments_of(lambda: merger.merge_parts(folder, USERS), folder, tmp_path / "killed", monkeypatch)
    assert 1 < len(names(folder)[0]) < 5
    between_steps = [moment for moment in moments if not all((moment / name).exists() for name in BOTH)]
    assert exchanges or len(between_steps) == 2
    for moment in moments:
        assert with_bandshare(moment) == expected
        assert moment in between_steps or with_polars(moment) == expected
        if moment is between_steps[-1] if between_steps else moment is moments[len(moments) // 2]:
            resumed = bandshare.resume(shutil.copytree(moment, tmp_path / "resumed"))
            assert resumed.summary["digest"] == digest_of(experiment_of(WORLD))
        merger.merge_parts(moment, USERS)
        assert names(moment) == [[parts.part_name(0)]] * 2
        assert with_polars(moment) == expected
        assert not list(moment.glob(".*.parquet*"))


def test_polars_reads_a_run_that_is_killed_while_it_writes_a_part(tmp_path, monkeypatch):
    steps = recording(tmp_path / "run")
    next(steps)
    moments = moments_of(lambda: next(steps), tmp_path / "run", tmp_path / "killed", monkeypatch)
    assert [len(with_polars(moment)[0]) for moment in moments] == [6, 6, 12]


def test_a_run_without_rounds_has_the_columns_of_its_prices_and_pacing(tmp_path):
    begin_run(experiment_of(WORLD, {"pacing.round_ms": 5}), tmp_path, "processes")
    empty = pl.read_parquet(tmp_path / parts.ROUNDS).schema
    run = bandshare.run(WORLD, settings={"pacing.round_ms": 5}, out=tmp_path / "played")
    assert pl.read_parquet(run.folder / parts.ROUNDS).schema == empty
    assert list(empty)[-5:] == ["net_throughput", "late", "sent_bits", "heard_bits", "airtime_bits"]


@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_text("cut")], ids=["missing", "damaged"])
def test_a_merge_does_not_hide_a_lost_part(harm, tmp_path):
    folder = recorded(tmp_path / "run", 10)
    harm(folder / parts.ROUNDS / parts.part_name(10))
    before = names(folder)[0]
    with pytest.raises(bandshare.InputError, match=r"part-0000000010\.parquet is (missing|damaged)"):
        sum_up(folder)
    assert names(folder)[0] == before


def test_merging_loads_no_pandas(tmp_path):
    folder = recorded(tmp_path / "run", 10)
    code = f"import sys, bandshare; bandshare.resume({str(folder)!r}); sys.exit('pandas' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert names(folder)[0] == [parts.part_name(0)]
