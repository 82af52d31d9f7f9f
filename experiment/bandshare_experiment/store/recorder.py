"""Writes a run's folder as the run goes."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
import pyarrow as pa

from bandshare_channel.block import Block, column_of
from bandshare_channel.medium.recorded_columns import recorded_columns
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.store import parts
from bandshare_experiment.store.files import replacing
from bandshare_experiment.store.merger import LiveMerger, tidy
from bandshare_experiment.store.migrations import without_new_columns
from bandshare_experiment.store.record import Record
from bandshare_experiment.store.saved_scenario import save_scenario
from bandshare_experiment.store.traffic import Traffic
from bandshare_experiment.store.values import values_table
from bandshare_protocol.wire.recorded_values import Entry

TOPOLOGY = "topology.graphml"
LINKS = "links.npz"
FIXED_USERS = "fixed.npz"
USERS = "users.parquet"

LooseTraffic = Mapping[tuple[str, int | None, int | None], Mapping[str, int]]
"""Counts by plane, round and user, where the last two may be unknown."""


def begin_run(experiment: Experiment, folder: Path, engine: str) -> Record:
    """Fill a new folder with all that is known before the first round."""
    save_scenario(experiment, folder)
    if not experiment.graph.complete:
        from bandshare_experiment.inputs.topologies.graphml import write_graphml

        with replacing(folder / TOPOLOGY) as draft:
            write_graphml(experiment.graph, draft)
    for name, arrays in ((LINKS, experiment.network.link_arrays()), (FIXED_USERS, experiment.fixed)):
        if arrays:
            with replacing(folder / name) as draft, draft.open("wb") as file:
                np.savez_compressed(file, **cast(Any, arrays))
    users = {"user": np.arange(experiment.users), "group": experiment.group_of, "degree": experiment.graph.degrees}
    parts.write_part(folder / USERS, pa.table({key: parts.column(row.astype(np.int32)) for key, row in users.items()}))
    # An empty part gives each folder its columns, even if no round is ever played.
    names = recorded_columns(experiment.network, experiment.roster)
    nothing = Block(0, **{name: np.empty((0, 0), column_of(name).dtype) for name in names})
    no_rounds = parts.rounds_table(nothing, experiment.graph.station_owners)
    for name, table in ((parts.ROUNDS, no_rounds), (parts.MESSAGES, _no_messages())):
        (folder / name).mkdir()
        parts.write_part(folder / name / parts.part_name(0), table)
    name = Path(experiment.source).stem
    traits = experiment.network.traits if experiment.model_code or experiment.network.traits.keeps_state else None
    return Record.begin(folder, name, engine, experiment.users, experiment.world.rounds, traits)


def _no_messages() -> pa.Table:
    return parts.messages_table("peer", 0, {"publishes": np.empty((0, 0), np.int16)})


class Recorder:
    def __init__(self, experiment: Experiment, folder: Path, record: Record) -> None:
        self.folder = folder
        self.record = record
        self.traffic = Traffic(experiment.graph, experiment.roster.talks)
        self._owners = experiment.graph.station_owners
        self._earlier_seconds = record.seconds
        self._merger = LiveMerger(folder, record.users, record.rounds)
        tidy(folder)
        self._has_values = (folder / parts.VALUES).exists()

    def add(self, block: Block, seconds: float, values: Sequence[Entry] = ()) -> None:
        """`seconds` is the time that the rounds have taken since this recorder's first."""
        planes = {"peer": self.traffic.peer(block), "medium": self.traffic.medium(block)}
        tables = [parts.messages_table(plane, block.first, counts) for plane, counts in planes.items() if counts]
        name = parts.part_name(block.first)
        # Also with no rows, since it replaces any that a killed run wrote ahead of its rounds.
        parts.write_part(self.folder / parts.MESSAGES / name, pa.concat_tables(tables or [_no_messages()]))
        if values or self._has_values:
            self._has_values = True
            parts.write_part(self.folder / parts.VALUES / name, values_table(values))
        # Last, since a round counts as recorded once it is here.
        rounds = parts.rounds_table(without_new_columns(block, self.record.physics), self._owners)
        parts.write_part(self.folder / parts.ROUNDS / name, rounds)
        self.record.rounds = block.end
        self.record.seconds = self._earlier_seconds + seconds
        self.record.save()
        self._merger.note_part(block.end)

    def add_loose_traffic(self, traffic: LooseTraffic) -> None:
        """Control traffic and resends, which are known only at the end."""
        tables = []
        for plane in sorted({plane for plane, _, _ in traffic}):
            rows = {key: counts for key, counts in traffic.items() if key[0] == plane}
            where = np.array([[-1 if part is None else part for part in key[1:]] for key in rows], np.int32).T
            cells = {name: parts.column(row, row < 0) for name, row in zip(("round", "user"), where, strict=True)}
            counts = {name: np.array([row.get(name, 0) for row in rows.values()]) for name in parts.COUNTS}
            tables.append(parts.traffic_rows(plane, cells, counts))
        if tables:
            name = f"rest-{len(self.record.resumed_at):03}.parquet"
            parts.write_part(self.folder / parts.MESSAGES / name, pa.concat_tables(tables))
