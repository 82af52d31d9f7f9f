"""record.json: how a run was played, and how far it got. It is rewritten as the run goes."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from bandshare_coordinator.files import write_json
from bandshare_protocol.errors import InputError

FORMAT = 1
RECORD = "record.json"
INTERRUPTED = "The run was interrupted."


class Record(BaseModel):
    format: int = FORMAT
    kind: Literal["run"] = "run"
    name: str
    """The scenario's name, for titles."""
    versions: dict[str, str]
    engine: str
    broker: str | None = None
    link: str | None = None
    isolation: bool | None = None
    """Whether the broker enforced the access rules. None in memory."""
    phase: Literal["prepared", "waiting", "running", "ended"] = "prepared"
    users: int
    seated: int = 0
    planned_rounds: int
    rounds: int = 0
    seconds: float = 0.0
    complete: bool = False
    reason: str | None = None
    """Why it is not complete."""
    departures: dict[int, int] = Field(default_factory=dict)
    lost_connections: int = 0
    dropped: list[tuple[str, int | None, int]] = Field(default_factory=list)
    unreported: int = 0
    """Members who never said what they resent and dropped."""
    resumed_at: list[int] = Field(default_factory=list)
    resumed_from: str | None = None
    """The digest of the rounds before the last resumption, which marks the state that each role was handed."""

    @classmethod
    def read(cls, folder: Path) -> "Record":
        try:
            record = cls.model_validate_json((folder / RECORD).read_bytes())
        except OSError:
            raise InputError(
                f"{folder} is not a run's folder: it has no {RECORD}. For a sweep, use `bandshare sweep`."
            ) from None
        except ValidationError:
            raise InputError(f"{folder / RECORD} is damaged, or from a newer bandshare. Try upgrading.") from None
        if record.format > FORMAT:
            raise InputError(f"{folder} was written by a newer bandshare, in format {record.format}. Upgrade.")
        return record

    def reopen(self) -> None:
        """For the rest of an interrupted run."""
        self.phase, self.reason, self.seated = "prepared", None, 0
        self.resumed_at.append(self.rounds)

    def write(self, folder: Path) -> None:
        write_json(folder / RECORD, self.model_dump(mode="json"))


def versions() -> dict[str, str]:
    """What a seeded result may depend on."""
    import platform
    from importlib.metadata import version

    return {"bandshare": version("bandshare"), "python": platform.python_version(), "numpy": version("numpy")}
