"""A run knows where its users were, without the code that moved them."""

import numpy as np
import pandas as pd
import pytest

import bandshare
from bandshare import InputError
from bandshare_experiment.in_memory.engine import MemoryEngine
from bandshare_experiment.store.digest import Digest
from tests.bandshare.changing_worlds import COMING_AND_GOING, STILL, moving
from tests.bandshare.report.worlds import WIFI
from tests.playing import experiment_of, interrupted

COLUMNS = ["round", "user", "x", "y", "rx_x", "rx_y"]


def played(world, out, on="memory"):
    return bandshare.load(bandshare.run(world, on=on, out=out, progress=False).folder)


def drifted(first, rounds):
    """[round, user, 2], as `Drift` has it."""
    turn = 0.3 * np.arange(rounds)[:, None] + np.arange(len(first))
    return first + 0.3 * np.ptp(first) * np.stack((np.cos(turn), np.sin(turn)), axis=-1)


def test_positions_are_the_models_and_nan_off_the_air(tmp_path):
    run = played(moving(tmp_path, groups=COMING_AND_GOING), tmp_path / "run")
    for code in tmp_path.rglob("*.py"):
        code.unlink()
    expected = drifted(run.topology.positions, 24)
    expected[:3, :2] = expected[20:, :2] = expected[:7, 2:4] = expected[15:, 2:4] = np.nan
    table = run.positions
    assert list(table) == COLUMNS
    assert table[["round", "user"]].to_numpy().tolist() == [[*cell] for cell in np.ndindex(24, 5)]
    np.testing.assert_allclose(table[["x", "y"]], expected.reshape(-1, 2), atol=1e-6)
    assert table[["rx_x", "rx_y"]].isna().all(axis=None)


def test_receivers_are_recorded_too(tmp_path):
    run = played(moving(tmp_path, **WIFI), tmp_path / "run")
    expected = drifted(run.topology.positions, 40) + run.topology.receivers - run.topology.positions
    np.testing.assert_allclose(run.positions[["rx_x", "rx_y"]], expected.reshape(-1, 2), atol=1e-5)


def test_a_still_world_repeats_its_places_and_records_none(tmp_path):
    run = played(STILL | {"topology": {"kind": "lattice"}, "groups": COMING_AND_GOING}, tmp_path / "run")
    assert "x" not in run.rounds
    table = run.positions.set_index(["round", "user"])
    assert table.loc[10, ["x", "y"]].to_numpy().tolist() == run.topology.positions.tolist()
    assert table.loc[0, "x"].isna().tolist() == [True, True, True, True, False]


def test_a_world_without_places_says_so(tmp_path):
    with pytest.raises(InputError, match="gives its users no places"):
        _ = played(STILL, tmp_path / "run").positions


def test_a_sweep_keeps_no_positions_and_has_the_digest_of_a_run(tmp_path):
    world = moving(tmp_path, **WIFI)
    (block,) = MemoryEngine(experiment_of(world)).blocks()
    digest = Digest()
    digest.add(block)
    assert block.at_x is None
    assert digest.hex() == played(world, tmp_path / "run").summary["digest"]


@pytest.mark.parametrize("on", ["memory", "processes"])
def test_positions_survive_a_resume_and_the_merging_of_parts(tmp_path, on):
    world = moving(tmp_path, **WIFI | {"rounds": 24, "groups": COMING_AND_GOING})
    whole = played(world, tmp_path / "whole")
    folder = interrupted(experiment_of(world), tmp_path / "run", rounds=9)
    assert len(bandshare.load(folder).positions) == 9 * 5
    bandshare.resume(folder, on=on, progress=False)
    pd.testing.assert_frame_equal(bandshare.load(folder).positions, whole.positions, check_exact=True)
