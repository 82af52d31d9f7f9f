"""Brings every station and the medium back to where an interrupted run left them.

A seed gives one result, so replaying the recorded rounds in memory restores all that the rules had learnt.
"""

from dataclasses import dataclass
from pathlib import Path
from pickle import PicklingError

from bandshare.display.progress import Advance
from bandshare_agents.agent import Resumption
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.in_memory.engine import MemoryEngine
from bandshare_experiment.store.digest import Digest
from bandshare_experiment.store.migrations import changed_code, changed_physics
from bandshare_experiment.store.parts import read_blocks
from bandshare_experiment.store.record import Record
from bandshare_experiment.store.saved_scenario import SCENARIO
from bandshare_protocol.credentials import seat_folder
from bandshare_protocol.errors import InputError
from bandshare_protocol.roles.state import write_state
from bandshare_protocol.wire.topics import CHANNEL


@dataclass
class Snapshot:
    engine: MemoryEngine
    digest: str

    @classmethod
    def replay(cls, experiment: Experiment, folder: Path, record: Record, advance: Advance) -> "Snapshot":
        """Sets `record.rounds` to the rounds that are really on disk."""
        if not experiment.scenario.repeatable:
            raise InputError(
                f"{folder} cannot be resumed: with pacing, radios or foreign agents a seed does not fix the result. "
                "Its finished rounds are kept. Start a new run."
            )
        if reason := changed_physics(experiment.scenario, record.physics):
            raise InputError(
                f"{folder} cannot be resumed. {reason} Its finished rounds are kept. Finish it with bandshare "
                f"{record.versions.get('bandshare')}, or play it anew with `bandshare run {folder / SCENARIO}`."
            )
        recorded = Digest()
        replayed = Digest()
        record.rounds = 0
        for block in read_blocks(folder, experiment.users):
            recorded.add(block)
            record.rounds = block.end
        record.departures = {user: left for user, left in record.departures.items() if left <= record.rounds}
        engine = MemoryEngine(experiment, record.departures, for_a_folder=True)
        for block in engine.blocks(until=record.rounds, seconds=0.25):
            replayed.add(block)
            engine.take_values()  # these are on disk
            advance("Replaying rounds", block.end, record.rounds)
        if replayed.hex() != recorded.hex():
            cure = (
                f"Undo any edit to the folder, use the same versions ({record.versions}), and try the rule with "
                "`bandshare check-rule`."
            )
            if reason := changed_code(experiment.scenario, record.physics):
                cure = f"{reason} Its finished rounds are kept. Finish it with that release, or start a new run."
            raise InputError(f"{folder} cannot be resumed: its scenario no longer gives the recorded rounds. {cure}")
        record.resumed_from = recorded.hex()
        return cls(engine, recorded.hex())

    def write(self, credentials: Path) -> None:
        """Give each role its own state, in its private folder."""
        engine = self.engine
        try:
            write_state(credentials / CHANNEL, self.digest, engine.medium, engine.medium.game.code)
        except (PicklingError, TypeError, AttributeError) as error:
            raise InputError(
                f"The state of {engine.medium.game.name} cannot be handed to another process: {error}. Use --on memory."
            ) from None
        *earlier, coming = engine.stations.said
        values = {user: values for _, user, values in engine.recorded}
        for user, station in enumerate(engine.stations.all):
            neighbours = station.place.neighbours if station.place.announce else ()
            on_the_way = [said[other] for said in earlier for other in neighbours if other in said]
            resumption = Resumption(coming.get(user), on_the_way, values.get(user))
            station.collect_values(None)
            try:
                write_state(
                    seat_folder(credentials, station.place.name), self.digest, (station, resumption), station.code
                )
            except Exception as error:
                raise InputError(
                    f"The state of {station.place.rule} cannot be handed to an agent: {error}. Use --on memory."
                ) from None
