"""The engine of one process and no broker."""

from pathlib import Path
from time import monotonic

from bandshare.display.progress import Advance
from bandshare.launch.capacity import check_memory
from bandshare.launch.snapshot import Snapshot
from bandshare_experiment.experiment import Experiment
from bandshare_experiment.in_memory.engine import MemoryEngine
from bandshare_experiment.store.record import Record
from bandshare_experiment.store.recorder import Recorder
from bandshare_protocol.errors import INTERRUPTED, Failure, RunError

PART_SECONDS = 0.25
CELLS_IN_A_PART = 1 << 19


class InMemory:
    def __init__(self, experiment: Experiment) -> None:
        check_memory(experiment)

    def notice(self, experiment: Experiment) -> None:
        return None

    def assign(self, record: Record) -> None:
        record.assign("memory")

    def play(self, experiment: Experiment, folder: Path, advance: Advance, snapshot: Snapshot | None) -> Failure | None:
        recorder = Recorder(experiment, folder, Record.read(folder))
        try:
            recorder.record.start()
            engine = snapshot.engine if snapshot else MemoryEngine(experiment, for_a_folder=True)
            began = monotonic()
            for block in engine.blocks(cells=CELLS_IN_A_PART, seconds=PART_SECONDS):
                recorder.record.complete = engine.medium.finished
                recorder.add(block, monotonic() - began, engine.take_values())
                advance("Playing rounds", block.end, experiment.world.rounds)
        except KeyboardInterrupt:
            return INTERRUPTED
        except RunError as error:
            return Failure.of(error)
        return None
