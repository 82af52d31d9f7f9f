"""Every message's payload. All are JSON, and a reader ignores keys that it does not know.

The three that travel in every round are typed dicts, which pydantic checks in half the time of a model.
"""

from typing import Annotated, Literal, NotRequired

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
    with_config,
)
from typing_extensions import TypedDict

from bandshare_protocol.wire.actions import MAX_VALUES
from bandshare_protocol.wire.recorded_values import MAX_LABEL_BYTES, MAX_LABELS, MAX_NUMBERS, Entry
from bandshare_protocol.wire.seating import Place, Public
from bandshare_protocol.world.fields import MAX_BANDS, MAX_USERS, Round
from bandshare_protocol.world.settings import RadioSettings, World

PROTOCOL_VERSION = 1
MAX_ROUND_MESSAGE_BYTES = 4096
"""The most that a seat may put in a transmission or an announcement."""
MAX_CONTROL_MESSAGE_BYTES = 256 << 10
"""The most that a seat may put in a request to join, or a status."""
MAX_TALLY_ROWS = 2000
MAX_NAMED_USERS = 100
MAX_VERSIONS = 8

Band = Annotated[int, Field(ge=0, lt=MAX_BANDS)]
User = Annotated[int, Field(ge=0, lt=MAX_USERS)]
Count = Annotated[int, Field(ge=0, lt=2**31)]
Plane = Literal["peer", "medium", "control"]
Fault = Literal["malformed", "oversized", "stale", "repeated"]
VersionText = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9 ._+!~-]{0,39}$")]

_Label = Annotated[str, Field(min_length=1, max_length=MAX_LABEL_BYTES)]
_AnyNumber = Annotated[float, Field(strict=False, allow_inf_nan=True)]
_RECORDED = 'Values for the run\'s folder, by label. A number may also be "Infinity", "-Infinity" or "NaN".'

_STRICT = ConfigDict(strict=True, allow_inf_nan=False)


@with_config(_STRICT)
class Transmission(TypedDict):
    """A user's bands in a round, from its agent to the channel model."""

    round: Round
    bands: Annotated[list[Band], Field(min_length=1, max_length=2)]
    announced: NotRequired[
        Annotated[int, Field(ge=1, le=MAX_ROUND_MESSAGE_BYTES, description="Bytes in this round's announcement.")]
    ]
    values: NotRequired[Annotated[int, Field(ge=0, le=MAX_VALUES, description="The count of its values.")]]
    throughput: NotRequired[Annotated[float, Field(ge=0, le=1e15, description="What a radio measured.")]]
    measured: NotRequired[
        Annotated[
            dict[str, Annotated[float, Field(ge=0, le=1e15)]],
            Field(description="What else happened on a radio, for the run's record."),
        ]
    ]
    controls: NotRequired[Annotated[dict[str, float], Field(description="Values chosen from the seat's `controls`.")]]
    recorded: NotRequired[
        Annotated[
            dict[_Label, _AnyNumber | Annotated[list[_AnyNumber], Field(max_length=MAX_NUMBERS)]],
            Field(max_length=MAX_LABELS, description=_RECORDED),
        ]
    ]
    waiting: NotRequired[
        Annotated[
            list[User],
            Field(max_length=MAX_NAMED_USERS, description="In a resend, the senders whose announcement is overdue."),
        ]
    ]


@with_config(ConfigDict(extra="allow"))
class Outcome(TypedDict):
    """What a user got in a round, with a key for each of its seat's `needs`. It is also the next round's go-ahead."""

    round: int
    throughput: float
    heard: NotRequired[Annotated[list[int], Field(description="Whose announcement of round − delay got through.")]]
    quality: NotRequired[Annotated[list[float], Field(description="The public quality from the next round on.")]]
    sensed: NotRequired[Annotated[dict[int, tuple[int, ...]], Field(description="The bands each neighbour used.")]]
    kept: NotRequired[Annotated[int, Field(description="The band that the user stayed on, as it was late.")]]
    last: NotRequired[Annotated[bool, Field(description="The stop rule ended the run with this round.")]]


@with_config(_STRICT)
class AnnouncementPayload(TypedDict):
    """What a user tells its neighbours. Its sender is the last level of the topic."""

    round: Round
    band: Band
    values: NotRequired[Annotated[list[float], Field(max_length=MAX_VALUES)]]


read_transmission = TypeAdapter(Transmission).validator.validate_json
read_outcome = TypeAdapter(Outcome).validator.validate_json
read_announcement = TypeAdapter(AnnouncementPayload).validator.validate_json


class Message(BaseModel):
    model_config = ConfigDict(defer_build=True, use_attribute_docstrings=False)

    def encode(self) -> bytes:
        return self.model_dump_json(exclude_none=True).encode()


class Login(Message):
    username: str
    password: str = Field(repr=False)


class Part(Message):
    """A piece of an answer, an outcome or a batch that is too long for one packet. It travels on the same topic."""

    whole: str = Field(description="Tells the parts of one message from those of another.")
    part: Count
    parts: Count
    text: str = Field(description="The parts' texts, joined in order, are the message.")


def as_part(payload: bytes) -> Part | None:
    return Part.model_validate_json(payload) if payload.startswith(b'{"whole":') else None


class Join(Message):
    """Asks the coordinator for a seat. Asking again, with the same client id, gives the same answer."""

    version: int = Field(description="The protocol version that the sender speaks.")
    token: str = Field(repr=False, description="The token from the sender's credentials.")
    part: Count | None = Field(None, description="Which part of a long answer to send. Left out, it comes whole.")


class Terms(Message):
    """What every member of a run is told."""

    epoch: str = Field(description="Tells this run from others that used the same credentials.")
    patience: float = Field(description="Exit after this many seconds without a beat.")
    first_round: int = Field(description="The round in which the member starts.")
    resumed_from: str | None = Field(None, description="In a resumed run, the digest of the rounds before.")


class Seat(Terms):
    """Everything that an agent needs to play one user."""

    login: Login = Field(description="Connect again with this, and with a new client id.")
    place: Place
    public: Public
    delay: int = Field(description="Rounds from sending an announcement until it is heard.")
    paced: bool = Field(description="Whether rounds follow the clock, and wait for nobody.")
    radio: RadioSettings | None = None
    addresses: dict[int, str] | None = Field(None, description="On radios, those of its neighbours, by number.")
    rule_file: str | None = Field(None, pattern="^[0-9a-f]+$", description="The fingerprint of the rule's files.")


class FreeSeat(Seat):
    """A seat of a free-running run. `prepare` puts it into the seat's credentials, since no coordinator need answer."""

    round_seconds: float
    quality: list[float]


class ChannelOrders(Terms):
    """Everything that the channel model needs."""

    world: World
    names: list[str] = Field(description="Each user's name, for error messages.")
    arrays: str = Field(description="The graph, the roster and any recording, as base64 of NumPy's .npz.")
    model_file: str | None = Field(None, pattern="^[0-9a-f]+$", description="The fingerprint of the model's files.")
    mobility_file: str | None = Field(None, pattern="^[0-9a-f]+$", description="The same for the mobility model.")
    foreign: list[User] = Field(default_factory=list, description="Users whose outcomes must never come in parts.")


class Answer(Message):
    """The coordinator's answer to a request to join. Exactly one key is set."""

    seat: Seat | None = None
    channel: ChannelOrders | None = None
    surplus: bool | None = Field(None, description="Every seat is taken: say so, and exit.")
    refused: str | None = Field(None, description="Why the sender may not join.")


class Beat(Message):
    """The coordinator's sign of life, to everyone."""

    epoch: str
    phase: Literal["waiting", "running", "stop", "end"]
    patience: float
    awaited: list[str] = Field(description="Those who should send their status again: users' numbers, or 'channel'.")


class Go(Message):
    """The channel model's go-ahead for a user's first round."""

    epoch: str
    round: int
    quality: list[float]


class Status(Message):
    """A member's state, to the coordinator. "lost" is its will."""

    epoch: str
    state: Literal["ready", "lost", "failed", "done"]
    mqtt5: bool = Field(False, description="Whether it speaks MQTT 5, whose packets are one byte longer.")
    reason: str | None = Field(None, description="Why it failed.")
    failure_kind: Literal["code"] | None = Field(None, description="Given if trying again cannot help.")
    complaint: str | None = Field(None, description="The broker's last reason for hanging up or refusing a message.")
    versions: dict[VersionText, VersionText] | None = Field(
        None, max_length=MAX_VERSIONS, description="The version of each program or library that the sender runs on."
    )
    probe: int | None = Field(None, description="From the channel model on a stall: a number to send back at once.")
    resends: list[tuple[Plane, Round | None, User | None, Count]] | None = Field(
        None, max_length=MAX_TALLY_ROWS + 3, description="When done: rows of plane, round, user and count."
    )
    dropped: list[tuple[Fault, User | None, Count]] | None = Field(
        None, max_length=MAX_TALLY_ROWS + 4, description="When done: rows of fault, sender and count."
    )

    @field_validator("versions", "failure_kind", mode="wrap")
    @classmethod
    def _ignore_unfit_notes(cls, value: object, check: ValidatorFunctionWrapHandler) -> object:
        """They are only notes, and not worth losing the status for."""
        try:
            return check(value)
        except ValidationError:
            return None


class Totals(Message):
    """What a free-running agent has done since its first start, whoever was listening."""

    starts: Count = 0
    rounds: Count = 0
    switches: Count = Field(0, description="Its changes of band.")
    announcements: Count = Field(0, description="Those that it gave to the broker.")
    payload_bytes: int = Field(0, ge=0, lt=2**63, description="The size of those.")
    heard: int = Field(0, ge=0, lt=2**63, description="The announcements that reached it.")


class Report(Message):
    """A round of a free-running agent, for a coordinator that may be there. It travels on the seat's status topic."""

    model_config = ConfigDict(ser_json_inf_nan="strings")

    epoch: str
    transmission: Transmission = Field(description="Its round is by the agent's own count.")
    heard: list[tuple[User, Annotated[int, Field(ge=0, le=MAX_VALUES)]]] = Field(
        description="For each announcement that came in the round, its sender and the count of its values."
    )
    totals: Totals
    last: bool = Field(False, description="Whether the agent has now played all its rounds.")
    mqtt5: bool = False
    versions: dict[VersionText, VersionText] | None = Field(None, max_length=MAX_VERSIONS)


class Batch(Message):
    """Finished rounds, from the channel model to the coordinator."""

    model_config = ConfigDict(ser_json_inf_nan="strings")

    epoch: str
    first: int
    arrays: str = Field(description="Arrays of [round, user], as base64 of NumPy's .npz.")
    seconds: float = Field(description="From the first go-ahead to the end of the last of these rounds.")
    last: bool
    departures: dict[int, int] = Field(description="For each user whose agent died, its first round off the air.")
    go_bytes: dict[int, int] = Field(description="For each user who started, the size of its go-ahead.")
    recorded: list[Entry] | None = Field(None, description="Rows of round, user and what its transmission recorded.")


class Written(Message):
    """The coordinator's acknowledgement of batches."""

    epoch: str
    rounds: int = Field(description="Every round before this one is on disk.")
    probe: int | None = Field(None, description="The number from the status that this answers.")
