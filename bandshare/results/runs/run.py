"""A run's folder, opened."""

import json
import shlex
from collections.abc import Iterator
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bandshare.results.null_reasons import NULL_REASONS
from bandshare.results.runs.channel_plan import channel_plan, save_plan, with_a_row_for_each_station
from bandshare.results.runs.positions import positions_table
from bandshare.results.runs.run_summary import SUMMARY, Reading, summarize
from bandshare.results.runs.saved_controls import with_saved_controls
from bandshare.results.runs.stations import stations_table
from bandshare_channel.block import Block
from bandshare_channel.models.model import ModelTraits
from bandshare_channel.network import Network
from bandshare_channel.world.graph import Graph
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.inputs.settings import FileTopology
from bandshare_experiment.scenario.file import ScenarioFile
from bandshare_experiment.scenario.fixed_users import with_fixed
from bandshare_experiment.scenario.resolved_world import resolve_world
from bandshare_experiment.scenario.tables import Scenario
from bandshare_experiment.store import parts
from bandshare_experiment.store.migrations import (
    PHYSICS,
    changed_collisions,
    changed_payoffs,
    changed_physics,
    settings_as_played,
)
from bandshare_experiment.store.record import Record
from bandshare_experiment.store.recorder import FIXED_USERS, LINKS, TOPOLOGY, USERS
from bandshare_experiment.store.saved_scenario import SCENARIO
from bandshare_experiment.store.values import whole_values
from bandshare_protocol.errors import InputError
from bandshare_protocol.links.endpoint import without_secrets
from bandshare_protocol.world.settings import World

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd

    from bandshare.display.drawing import Plot
    from bandshare.display.sizes import Width
    from bandshare.results.runs.ns3_check import Ns3Check

USUAL_NS3_SECONDS = 2.0


class Run:
    """The results of one run, complete or not. Opening one runs no code from its folder."""

    def __init__(self, folder: str | PathLike[str], experiment: Experiment | None = None) -> None:
        self.folder = Path(folder)
        self.record = Record.read(self.folder)
        self.reading: Reading | None = None
        """The fold behind `summary`, if that was worked out here."""
        if experiment:
            self.scenario = experiment.scenario
            self.world = experiment.world
            self.topology = experiment.graph
            self.network = experiment.network

    @cached_property
    def summary(self) -> dict[str, Any]:
        """As in summary.json. For a run that is still going, or was killed, it is worked out afresh."""
        return self.saved_summary or summarize(self)

    @property
    def saved_summary(self) -> dict[str, Any] | None:
        """summary.json, if it is of the run as that now is."""
        if self.record.phase != "ended" or not (self.folder / SUMMARY).exists():
            return None
        saved: dict[str, Any] = json.loads((self.folder / SUMMARY).read_bytes())
        if saved["resumed_at"] != self.record.resumed_at:
            return None
        return saved | {key: saved[key] and without_secrets(saved[key]) for key in ("broker", "reason")}

    @cached_property
    def old_physics(self) -> str | None:
        """Why today's physics may play or judge this run otherwise, if it may. Its summary and its page then stay."""
        return changed_physics(self.scenario, self.record.physics) or self.old_collisions

    @cached_property
    def old_collisions(self) -> str | None:
        """Why its summary may have other collisions than would be counted today."""
        if self.record.physics == PHYSICS or (self.saved_summary or {}).get("collisions") is None:
            return None
        return changed_collisions(self.network, self.blocks(), self.record.physics)

    @cached_property
    def old_model(self) -> str | None:
        """Why today's channel model cannot judge this run, if it cannot. What was not stored is then null."""
        return changed_payoffs(self.scenario, self.record.physics)

    @property
    def failure(self) -> str | None:
        """Why the run is not complete, and what to do next."""
        if self.summary["complete"]:
            return None
        kept = f"{self.summary['rounds']:,} of {self.record.planned_rounds:,} rounds are kept in {self.folder}"
        resume = f" To go on: bandshare run --resume {shlex.quote(str(self.folder))}"
        advice = resume if self.scenario.repeatable and not changed_physics(self.scenario, self.record.physics) else ""
        if self.world.free_running:
            advice = " The agents play on. To record more, start `bandshare coordinator` again."
        if self.record.failure_kind == "code":  # resuming would use the folder's copy, and fail again
            advice = " Mend the rule or model, and start a new run."
        return f"{self.summary['reason']}\n{kept}, marked incomplete.{advice}"

    @cached_property
    def rounds(self) -> "pd.DataFrame":
        """A row for each round and user on the air: name, band and throughput."""
        import pandas as pd

        frame = parts.whole_rounds(self.folder).to_pandas()
        frame.insert(2, "name", pd.Categorical.from_codes(frame["user"], self._names))
        return frame.astype({"second_band": "Int16"})

    @cached_property
    def messages(self) -> "pd.DataFrame":
        """Traffic by plane, round and user."""
        frame = parts.whole_messages(self.folder).to_pandas().astype({"round": "Int32", "user": "Int32"})
        return frame[(frame["round"].fillna(-1) < self.summary["rounds"])].reset_index(drop=True)

    @cached_property
    def values(self) -> "pd.DataFrame":
        """A row for each number that a rule recorded: round, user, name, label, position in its list, and value."""
        import pandas as pd

        frame = whole_values(self.folder, self.summary["rounds"]).to_pandas(categories=["label"])
        frame.insert(2, "name", pd.Categorical.from_codes(frame["user"], self._names))
        return frame.astype({"position": "Int32"})

    @cached_property
    def users(self) -> "pd.DataFrame":
        """A row for each user: name, group, rule and degree."""
        frame = parts.read_part(self.folder / USERS).to_pandas()
        frame.insert(1, "name", self._names)
        frame.insert(3, "rule", [self.scenario.groups[group].rule for group in frame["group"]])
        return frame

    @cached_property
    def stations(self) -> "pd.DataFrame":
        """A row for each station: user, name, station, x, y, level_dbm, throughput and last_throughput.

        `throughput` is the mean while its user was on the air. The other figures are those of the last round.
        """
        return stations_table(self)

    @cached_property
    def positions(self) -> "pd.DataFrame":
        """A row for each round and user: x, y, and the receiver's rx_x and rx_y. NaN while it is off the air."""
        return positions_table(self)

    @cached_property
    def metrics(self) -> "pd.DataFrame":
        """A row for each round: every metric that has a value in each, and the users on each band."""
        import pandas as pd

        reading = Reading.again(self)
        frames = []
        for block in self.blocks():
            series: dict[str, Any] = dict.fromkeys(each.name for each in reading.metrics if each.each_round)
            series |= reading.read(block)
            columns = {name: values for name, values in series.items() if np.ndim(values) < 2}
            bands = {f"band_{band}": users for band, users in enumerate(np.transpose(series["occupancy"]))}
            frames.append(pd.DataFrame({"round": np.arange(block.first, block.end)} | columns | bands))
        if not frames:
            return pd.DataFrame({"round": []})
        frame = pd.concat(frames, ignore_index=True)
        if not reading.can_judge or self.old_collisions:
            frame.attrs["not_judged"] = self.old_model or self.old_collisions
        if reasons := self.summary.get(NULL_REASONS):
            frame.attrs[NULL_REASONS] = reasons
        if reading.optima:
            raised = np.concatenate([values for _, values in reading.by_round(lambda world: world.best - world.found)])
            frame["optimum"] += raised
            frame["system_regret"] += raised.cumsum()
        return frame

    @cached_property
    def signalling(self) -> "pd.DataFrame":
        """A row for each user: the bits a second that it sent and heard, and the share of its airtime that it took."""
        reading = Reading.again(self)
        for block in self.blocks():
            reading.read(block)
        if not reading.user_signalling:
            raise InputError(f"{self.folder}: signalling in bits a second needs round_ms. Set it, and run again.")
        return self.users[["user", "name"]].assign(**reading.user_signalling)

    @cached_property
    def availability(self) -> "pd.DataFrame":
        """A row for each user and a column for each band: the share of the slots that are free at the end."""
        import pandas as pd

        common = self.network.schedule.availability(max(self.summary["rounds"] - 1, 0), 1)
        local = self.network.local
        values = common * (local.idle if local else np.ones((self.record.users, 1)))
        return pd.DataFrame(values if self.network.schedule.known else values + np.nan, index=self._names)

    @cached_property
    def graph(self) -> "nx.Graph":
        """The interference graph, with users' numbers as its nodes.

        Where users move, it joins all who are ever in range, and has the topology's positions. See `positions`.
        """
        import networkx as nx

        topology = self.topology
        graph = nx.Graph()
        graph.add_nodes_from((user, {"name": name}) for user, name in enumerate(self._names))
        weights = np.ones(topology.edge_count) if topology.weights is None else topology.weights
        graph.add_weighted_edges_from(zip(*topology.edges.T.tolist(), weights.tolist(), strict=True))
        if topology.positions is not None:
            nx.set_node_attributes(graph, dict(enumerate(map(tuple, topology.positions.tolist()))), "pos")
        return graph

    def plot(
        self,
        name: str | None = None,
        *,
        round: int | None = None,
        width: "Width | None" = None,
        smooth: int | None = None,
    ) -> "Plot":
        """One of the report's figures, for matplotlib. See `bandshare.report.plot`."""
        from bandshare.report import plot

        return plot(self, name, round=round, width=width, smooth=smooth)

    def plot_values(
        self,
        label: str | None = None,
        user: int | str | None = None,
        *,
        width: "Width | None" = None,
        smooth: int | None = None,
    ) -> "Plot":
        """What the rules recorded under a label, by default the first. `user` picks one by its number or name."""
        from bandshare.report import plot_values

        return plot_values(self, label, user, width, smooth)

    def plan(self, which: str = "last") -> "pd.DataFrame":
        """The "last" allocation, or the "best" found for the last round: a row for each user on the air."""
        return channel_plan(self, which)

    def save_plan(self, path: str | PathLike[str], which: str = "last") -> Path:
        """Writes `plan` as CSV, which a scenario can read as a topology with fixed users. A station has a row."""
        return save_plan(with_a_row_for_each_station(self.plan(which), self), Path(path).expanduser())

    def check_in_ns3(self, seconds: float = USUAL_NS3_SECONDS, progress: bool = False) -> "Ns3Check":
        """Plays the last plan in ns-3 for so many simulated seconds, beside what the model wifi gives for it."""
        from bandshare.results.runs.ns3_check import check_in_ns3

        return check_in_ns3(self, seconds, progress)

    def blocks(self, start: int = 0) -> Iterator[Block]:
        """The rounds as arrays, a part at a time, for runs too long for a data frame."""
        owners = self.topology.station_owners if self.scenario.propagation else None
        return parts.read_blocks(self.folder, self.record.users, start, owners)

    @cached_property
    def scenario(self) -> Scenario:
        return self._file.scenario()

    @cached_property
    def world(self) -> World:
        return self._resolved[0]

    @cached_property
    def network(self) -> Network:
        primaries = self._resolved[1]
        replay = primaries.replay if primaries else None
        network = Network(self.world, self.topology, replay, traits=self.record.model or ModelTraits())
        network = with_saved_controls(network, self.scenario, self.folder)
        return with_fixed(network.having(self._link_arrays), self.fixed_users)

    @cached_property
    def fixed_users(self) -> dict[str, Any]:
        if not (self.folder / FIXED_USERS).exists():
            return {}
        with np.load(self.folder / FIXED_USERS) as arrays:
            return dict(arrays)

    @cached_property
    def topology(self) -> Graph:
        if self.scenario.topology.kind == "complete":
            return Graph(self.record.users).having(self._link_arrays)
        from bandshare_experiment.inputs.topologies.topology import read_topology

        return read_topology(FileTopology(path=TOPOLOGY), self.folder).having(self._link_arrays)

    @cached_property
    def _link_arrays(self) -> dict[str, Any]:
        if not (self.scenario.propagation or (self.folder / LINKS).exists()):
            return {}
        with np.load(self.folder / LINKS) as arrays:
            return dict(arrays)

    @cached_property
    def _resolved(self) -> tuple[World, Any, Any]:
        file = self._file.with_settings(settings_as_played(self.scenario))
        return resolve_world(file.scenario(), file)

    @cached_property
    def _file(self) -> ScenarioFile:
        return ScenarioFile.read(self.folder / SCENARIO)

    @cached_property
    def _names(self) -> list[str]:
        return [self.topology.name(user) for user in range(self.record.users)]

    def __repr__(self) -> str:
        from bandshare.results.terminal_summary import summary_text

        return summary_text(self)
