"""record.json: how a run was played, and how far it got. It is rewritten as the run goes.

`Record` alone writes the file, and moves a run from one phase to the next. A launcher, the coordinator and whoever
sums the run up each tell it what happened.
"""

from collections import defaultdict
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, TypeAdapter, ValidationError, field_validator

from bandshare_channel.models.model import ModelTraits
from bandshare_experiment.store.files import write_json
from bandshare_experiment.store.migrations import PHYSICS, migrated_record
from bandshare_protocol.errors import Failure, FailureKind, InputError
from bandshare_protocol.links.endpoint import without_secrets
from bandshare_protocol.versions import loaded_versions
from bandshare_protocol.wire.messages import Totals

FORMAT = 1
RECORD = "record.json"
MOST_KINDS_OF_AGENT = 32
_TABLE = TypeAdapter(dict[str, Any])


class RoleVersions(BaseModel):
    """What one role ran on, or all the agents that reported alike. "all" is a whole run whose roles did not report."""

    role: Literal["coordinator", "channel", "agent", "all"]
    from_round: int
    """0, or the round in which the run was resumed."""
    count: int = 1
    first_user: int | None = None
    versions: dict[str, str]
    """Empty if they reported none."""

    @property
    def label(self) -> str:
        if self.role != "agent":
            return {"coordinator": "the coordinator", "channel": "the channel model", "all": "the run"}[self.role]
        others = f" and {self.count - 1:,} more" if self.count > 1 else ""
        return f"user {self.first_user}{others}"


class Record(BaseModel):
    format: int = FORMAT
    physics: int = 1
    """PHYSICS of the release that began the run."""
    kind: Literal["run"] = "run"
    name: str
    """The scenario's name, for titles."""
    versions: dict[str, str]
    """Those of the channel model, which makes the draws, or of the one process that played in memory."""
    role_versions: list[RoleVersions] = Field(default_factory=list)
    model: ModelTraits | None = None
    """Those of a user's own channel model."""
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
    failure_kind: FailureKind | None = None
    patience: float | None = None
    """The coordinator's, in seconds. While rounds are played, it writes the record about this often at the least."""
    departures: dict[int, int] = Field(default_factory=dict)
    lost_connections: int = 0
    dropped: list[tuple[str, int | None, int]] = Field(default_factory=list)
    unreported: int = 0
    """Members who never said what they resent and dropped."""
    resumed_at: list[int] = Field(default_factory=list)
    resumed_from: str | None = None
    """The digest of the rounds before the last resumption, which marks the state that each role was handed."""
    began_at: float | None = None
    """In free running: when round 0 began, in seconds since 1970."""
    totals: dict[int, Totals] = Field(default_factory=dict)
    """In free running: each agent's own counts, as it last reported them."""
    _folder: Path

    @field_validator("broker", "reason")
    @classmethod
    def _hide_secrets(cls, text: str | None) -> str | None:
        """A broker's URL may hold a password or a token."""
        return text and without_secrets(text)

    @classmethod
    def begin(
        cls, folder: Path, name: str, engine: str, users: int, rounds: int, model: ModelTraits | None = None
    ) -> "Record":
        record = cls(
            physics=PHYSICS,
            name=name,
            versions=versions(),
            model=model,
            engine=engine,
            users=users,
            planned_rounds=rounds,
        )
        record._folder = folder
        record.save()
        return record

    @classmethod
    def read(cls, folder: Path) -> "Record":
        try:
            record = cls.model_validate(migrated_record(_TABLE.validate_json((folder / RECORD).read_bytes())))
        except OSError:
            raise InputError(
                f"{folder} is not a run's folder: it has no {RECORD}. For a sweep, use `bandshare sweep`."
            ) from None
        except ValidationError:
            raise InputError(f"{folder / RECORD} is damaged, or from a newer bandshare. Try upgrading.") from None
        if record.format > FORMAT:
            raise InputError(f"{folder} was written by a newer bandshare, in format {record.format}. Upgrade.")
        record._folder = folder
        return record

    @property
    def failure(self) -> Failure | None:
        return Failure(self.reason, self.failure_kind or "other") if self.reason else None

    def assign(self, engine: str, broker: str | None = None, link: str | None = None) -> None:
        """A launcher is about to start the roles."""
        self.engine = engine
        self.broker = broker
        self.link = link
        self.save()

    def await_roles(self, broker: str, link: str, patience: float) -> None:
        """The coordinator has started. A launcher's names for the broker and the link stand."""
        self.phase = "waiting"
        self.patience = patience
        self.assign(self.engine, self.broker or broker, self.link or link)

    def start(self) -> None:
        self.phase = "running"
        self.save()

    def blame(self, cause: Failure | None) -> None:
        """`cause` is what a launcher saw end the run. What the coordinator found itself comes first."""
        if cause and self.failure_kind in (None, "interrupted"):
            self.reason, self.failure_kind = cause.placed(self.rounds)

    def end(self, failure: Failure | None) -> None:
        """With no failure, the run is complete."""
        self.phase = "ended"
        self.complete = failure is None
        self.reason, self.failure_kind = failure or (None, None)
        self.save()

    def reopen(self) -> None:
        """For the rest of an interrupted run. The file stays as it is until an engine is assigned."""
        self.phase = "prepared"
        self.reason = None
        self.failure_kind = None
        self.seated = 0
        began = self.resumed_at[-1] if self.resumed_at else 0
        if self.rounds > began and not any(entry.from_round == began for entry in self.role_versions):
            self.role_versions.append(RoleVersions(role="all", from_round=began, versions=self.versions))
        self.role_versions = [entry for entry in self.role_versions if entry.from_round < self.rounds]
        self.versions = versions()
        self.resumed_at.append(self.rounds)

    def note_versions(self, from_round: int, channel: dict[str, str] | None, agents: dict[int, dict[str, str]]) -> None:
        """Called by the coordinator, with what the others reported. A free-running run has no `channel`."""
        own = loaded_versions()
        self.versions = {name: (channel or {}).get(name, version) for name, version in own.items()}
        alike: defaultdict[tuple[tuple[str, str], ...], list[int]] = defaultdict(list)
        for user, named in sorted(agents.items()):
            kind = tuple(sorted(named.items()))
            alike[kind if kind in alike or len(alike) < MOST_KINDS_OF_AGENT else ()].append(user)
        self.role_versions = [
            *(entry for entry in self.role_versions if entry.from_round < from_round),
            RoleVersions(role="coordinator", from_round=from_round, versions=own),
            *([] if channel is None else [RoleVersions(role="channel", from_round=from_round, versions=channel)]),
            *(
                RoleVersions(
                    role="agent", from_round=from_round, count=len(users), first_user=users[0], versions=dict(kind)
                )
                for kind, users in alike.items()
            ),
        ]

    def version_differences(self) -> list[str]:
        """Who ran on other versions than `versions`, as in "user 3 and 2 more: python 3.11.2"."""
        differences = []
        for entry in self.role_versions:
            other = [f"{name} {its}" for name, its in entry.versions.items() if self.versions.get(name, its) != its]
            if other:
                since = f" from round {entry.from_round:,}" if self.resumed_at else ""
                differences.append(f"{entry.label}{since}: {', '.join(other)}")
        return differences

    def save(self) -> None:
        write_json(self._folder / RECORD, self.model_dump(mode="json"))


def versions() -> dict[str, str]:
    """What a seeded result may depend on."""
    from importlib.metadata import version

    return loaded_versions() | {"numpy": version("numpy")}
