"""Plays a case through bandshare's public interface, and reads the result into arrays."""

import json
import shutil
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

import bandshare
from tests.laws.input_files import files_of

ABSENT = -1
COORDINATES = ["x", "y", "rx_x", "rx_y"]


@dataclass
class Played:
    run: bandshare.Run
    """Its folder is gone, so only what has been read from it can be used."""
    summary: dict
    metrics: pd.DataFrame
    graph: nx.Graph
    groups: list
    """The table of each user's group."""
    columns: dict
    """Those of the rounds, as [round, user]."""
    values: pd.DataFrame
    """What the rules recorded."""
    positions: np.ndarray
    """By [round, user]: x, y, and the receiver's. NaN where there is none."""

    def recorded(self, user):
        rows = self.values.query(f"user == {user}").sort_values("round", kind="stable")
        return rows[["round", "label", "value"]].to_numpy().tolist()

    @property
    def throughput(self):
        return self.columns["throughput"]

    @property
    def on_air(self):
        return self.columns["band"] != ABSENT

    @property
    def welfare(self):
        return self.metrics["welfare"].to_numpy()

    @property
    def collisions(self):
        """In each round. The metric is their running total."""
        return np.diff(self.metrics["collisions"], prepend=0)

    @property
    def first_user(self):
        """Of the first group. It need not be user 0, if another group picks its users by their degree."""
        return self.run.users["group"].argmin()

    @property
    def counted(self):
        """The users whom the metrics count."""
        return [user for user, group in enumerate(self.groups) if group.get("counted", group["rule"] != "fixed")]


def texts_of(case):
    """Its files by name. The scenario has a line for each table, which keeps a failure's report short."""
    lines = [f"{key} = {json.dumps(value, separators=(', ', ' = '))}\n" for key, value in case.scenario().items()]
    return {"case.toml": "".join(lines), **files_of(case)}


@contextmanager
def written(case):
    """The path of its scenario, in a folder that has all that it needs."""
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copy(Path(__file__).with_name("own_code.py"), scratch)
        for name, text in texts_of(case).items():
            Path(scratch, name).write_text(text)
        yield Path(scratch, "case.toml")


def play(case, on="memory"):
    with written(case) as path:
        run = bandshare.load(bandshare.run(path, on=on, out=path.with_name("run"), progress=False).folder)
        assert (run.folder / "report.html").exists(), "the run's page could not be built"
        tables = case.scenario()["groups"]
        groups = [tables[group] for group in run.users["group"]]
        return Played(
            run, run.summary, run.metrics, run.graph, groups, _columns(run), run.values, _positions(case, run)
        )


def _positions(case, run):
    shape = (run.summary["rounds"], len(case.users), len(COORDINATES))
    return run.positions[COORDINATES].to_numpy().reshape(shape) if case.has_positions else np.full(shape, np.nan)


def _columns(run):
    rows = run.rounds
    if "station_throughput" in rows:
        assert np.allclose(rows["station_throughput"].map(sum), rows["throughput"]), "stations share a throughput"
        rows = rows.drop(columns="station_throughput")
    shape = (run.summary["rounds"], len(run.users))
    columns = {}
    for name in rows.columns.drop(["round", "user", "name"]):
        absent = ABSENT if name in ("band", "second_band") else 0.0
        columns[name] = np.full(shape, absent)
        columns[name][rows["round"], rows["user"]] = rows[name].fillna(absent)
    return columns
