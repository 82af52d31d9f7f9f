"""The world's settings: the part of a scenario that the channel model emulates."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, ValidatorFunctionWrapHandler, WrapValidator, model_validator

from bandshare_protocol.arithmetic import sum_in_order
from bandshare_protocol.validation import Settings, problem, suggestion
from bandshare_protocol.world.bands import PLANS
from bandshare_protocol.world.frames import FRAMES

MAX_BANDS = 1024
MAX_ROUNDS = 1_000_000_000
MAX_USERS = 1_000_000
MAX_BURSTS_IN_A_ROUND = 1_000_000

Probability = Annotated[float, Field(ge=0, le=1)]
Availability = Annotated[list[Probability], Field(min_length=1, max_length=MAX_BANDS)]
Mac = Literal["equal", "contention", "aloha", "csma", "collision"]
Round = Annotated[int, Field(ge=0, le=MAX_ROUNDS)]
Edges = Annotated[list[Annotated[float, Field(ge=0, le=1e15)]], Field(min_length=2, max_length=2)]
LOWEST_FREQUENCY = 1e5
"""A lower one was meant in megahertz."""
THERMAL_NOISE_DBM = -173.975
"""In one hertz, at 290 K."""
USUAL_NOISE_FIGURE_DB = 7.0
_KEYS_OF_PATH_LOSS = {
    "log-distance": {"exponent", "reference_db", "frequency"},
    "free-space": {"frequency"},
    "enterprise": {"frequency", "wall_spacing", "wall_db"},
    **{name: {"frequency", "heights"} for name in ("p1411", "umi", "umi-los", "umi-nlos")},
}


def explained(cure: str) -> WrapValidator:
    """For a key that takes several kinds of value, which would otherwise get an error for each kind."""

    def check(value: Any, usual: ValidatorFunctionWrapHandler) -> Any:
        try:
            return usual(value)
        except ValueError:
            raise ValueError(f"{value!r:.60} is not allowed. {cure}") from None

    return WrapValidator(check)


def _is_unset(value: object) -> bool:
    """A key that a world does not use is left out of its saved scenario, and of the channel model's orders."""
    return not value


def quality_of(availability: Sequence[float]) -> tuple[float, ...]:
    """The public quality y: availability scaled to sum 1."""
    total = sum_in_order(availability)
    return tuple(free / total if total else 1 / len(availability) for free in availability)


class Spectrum(Settings):
    availability: Availability | None = Field(None, description="The chance that each band is free in a slot.")
    slots: int = Field(10_000, ge=1, le=1_000_000_000, description="Slots in a round.")
    feedback: Literal["measured", "expected"] = Field(
        "measured", description="Whether a user is told the throughput that it really got, or the expected one."
    )
    burst: list[Annotated[float, Field(ge=1)]] | None = Field(
        None, description="For each band, a primary's mean stay in slots. By default slots are independent."
    )
    known: bool = Field(True, description="Whether rules are told each band's quality. If not, all bands look equal.")
    bands: Annotated[
        str | Annotated[list[Edges], Field(min_length=1, max_length=MAX_BANDS)] | None,
        explained("Name a plan, or give each band's edges in hertz, such as [[2402e6, 2422e6], [2427e6, 2447e6]]."),
    ] = Field(
        None,
        exclude_if=_is_unset,
        description="Each band's [low, high] in hertz, or a channel plan. Availability is then 1 by default.",
        examples=[*PLANS],
    )
    by_user: Annotated[
        str | Annotated[list[Availability], Field(min_length=1)] | None,
        explained("Name a file, or give each user a row of values from 0 to 1, such as [[0.9, 0.2], [0.4, 0.7]]."),
    ] = Field(None, exclude_if=_is_unset, description="Each user's own availability: a file, or a row for each user.")
    by_user_shares: Literal["free", "busy"] | None = Field(
        None, exclude_if=_is_unset, description="Whether the file of by_user has shares of free or of busy time."
    )
    false_alarm: float = Field(
        0.0, ge=0, le=0.99, exclude_if=_is_unset, description="The chance that a user takes a free slot for busy."
    )
    missed_detection: Probability = Field(
        0.0, exclude_if=_is_unset, description="The chance that a user takes a busy slot for free."
    )

    @property
    def has_errors(self) -> bool:
        return bool(self.false_alarm or self.missed_detection)

    @property
    def channels(self) -> list[int]:
        """Each band's channel number. Empty unless the bands are a named plan."""
        return list(PLANS[self.bands]) if isinstance(self.bands, str) else []

    @property
    def edges(self) -> list[list[float]] | None:
        return list(PLANS[self.bands].values()) if isinstance(self.bands, str) else self.bands

    @model_validator(mode="after")
    def _bands_are_real(self) -> Self:
        if isinstance(self.bands, str) and self.bands not in PLANS:
            raise problem("bands", f"there is no plan '{self.bands}'. {suggestion(self.bands, PLANS)}")
        for band, (low, high) in enumerate(self.edges or ()):
            if low >= high:
                raise problem(f"bands.{band}", f"{low:g} is not below {high:g}. Write [low, high], in hertz.")
            if high < LOWEST_FREQUENCY:
                raise problem(f"bands.{band}", f"edges are in hertz. For megahertz, write [{low:g}e6, {high:g}e6].")
        if self.edges and self.availability and len(self.edges) != len(self.availability):
            count = f"{len(self.availability)} values for {len(self.edges)} bands"
            raise problem("availability", f"{count}. Give one for each band, or leave it out for 1 on all.")
        return self

    @model_validator(mode="after")
    def _rows_are_alike(self) -> Self:
        if self.by_user_shares and not isinstance(self.by_user, str):
            raise problem("by_user_shares", "it describes a file. Name one as by_user, or remove the key.")
        for index, row in enumerate(self.by_user if isinstance(self.by_user, list) else ()):
            if len(row) != (bands := len((self.by_user or "")[0])):
                raise problem(f"by_user.{index}", f"{len(row)} values for {bands} bands. Give one for each band.")
        return self


class Propagation(Settings):
    """How power gets from a transmitter to a receiver."""

    model: Literal["log-distance", "free-space", "enterprise", "p1411", "umi", "umi-los", "umi-nlos"] = Field(
        "log-distance", description="The formula of path loss."
    )
    exponent: float = Field(3.5, ge=1, le=10, description="log-distance: the path-loss exponent.")
    reference_db: float | None = Field(
        None, ge=0, le=200, description="log-distance: the loss at 1 m. By default that of free space at the carrier."
    )
    frequency: float | None = Field(
        None, gt=0, le=1e15, description="The carrier, in hertz. By default the middle of the bands."
    )
    heights: Annotated[list[Annotated[float, Field(gt=0, le=1e4)]], Field(min_length=2, max_length=2)] | None = Field(
        None, description="[transmitter, receiver] in metres. umi: [10, 1.5]. p1411: [1.5, 1.5]."
    )
    wall_spacing: float | None = Field(None, ge=0.1, description="enterprise: the side of a square room, in metres.")
    wall_db: float = Field(7.0, ge=0, le=200, description="enterprise: the loss in each wall.")
    shadowing_db: Annotated[
        Annotated[float, Field(ge=0, le=20)] | Literal["standard"],
        explained('Give a standard deviation from 0 to 20 dB, or "standard" under umi.'),
    ] = Field(0.0, description='The deviation of shadowing. umi: "standard" is 4 with line of sight, and 7.82 without.')
    fading: Literal["none", "rayleigh"] = Field("none", description="Fading, drawn for each path in each round.")
    antenna_gain_db: float = Field(0.0, ge=-60, le=60, description="A gain on each user's own link.")
    noise_dbm: float | None = Field(
        None, ge=-190, le=0, description="The noise on every band. By default it is thermal, over each band's width."
    )
    noise_figure_db: float = Field(
        USUAL_NOISE_FIGURE_DB,
        ge=0,
        le=60,
        exclude_if=lambda figure: figure == USUAL_NOISE_FIGURE_DB,
        description="What a receiver adds to the thermal noise.",
    )

    @model_validator(mode="after")
    def _no_key_overrides_another(self) -> Self:
        if self.noise_dbm is not None and self.noise_figure_db != USUAL_NOISE_FIGURE_DB:
            raise problem("noise_figure_db", "noise_dbm already gives the whole noise. Remove one of the two.")
        if self.model == "log-distance" and self.reference_db is not None and self.frequency:
            raise problem("frequency", "reference_db already gives the loss at 1 m. Remove one of the two.")
        return self

    @model_validator(mode="after")
    def _keys_suit_the_model(self) -> Self:
        for key in sorted(self.model_dump(exclude_defaults=True).keys() - _KEYS_OF_PATH_LOSS[self.model]):
            if models := [f'"{model}"' for model, keys in _KEYS_OF_PATH_LOSS.items() if key in keys]:
                raise problem(key, f'model = "{self.model}" does not use it. Remove it, or use {" or ".join(models)}.')
        if self.wall_db != type(self).model_fields["wall_db"].default and not self.wall_spacing:
            raise problem("wall_db", "there are no walls. Add wall_spacing, the side of a room in metres.")
        if self.frequency and self.frequency < LOWEST_FREQUENCY:
            raise problem("frequency", "it is in hertz. Write 2.4 GHz as 2.4e9.")
        is_umi = self.model.startswith("umi")
        if self.shadowing_db == "standard" and not is_umi:
            raise problem("shadowing_db", "only umi has a standard shadowing. Give a standard deviation in dB.")
        if is_umi and min(self.heights or [2]) <= 1:
            raise problem("heights", "umi needs antennas more than 1 m above the ground. Use greater heights.")
        return self


class Payoff(Settings):
    """The channel model. Any other key is one of its parameters."""

    model_config = ConfigDict(extra="allow")

    model: str = Field("congestion", description='A built-in model, or "file.py:Class".')
    mac: Mac = Field("equal", description="How users on one band share its free slots, under the congestion model.")

    @property
    def parameters(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


class MobilitySettings(Settings):
    """How the users move. Any other key is a parameter of the model."""

    model_config = ConfigDict(extra="allow")

    model: str = Field(description='A mobility model of your own, as "file.py:Class".')

    @property
    def parameters(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


class Change(Settings):
    round: Round = Field(description="The first round with the new availability.")
    availability: Availability = Field(description="The new chance that each band is free.")
    every: int | None = Field(None, ge=1, le=MAX_ROUNDS, description="Repeat the change after this many rounds.")


class PeerLinks(Settings):
    loss: Probability = Field(0.0, description="The share of announcements that a neighbour misses.")
    burst: float | None = Field(
        None, ge=1, description="The mean length of an outage, in rounds. By default losses are independent."
    )
    delay: int = Field(0, ge=0, le=1000, description="Rounds until an announcement is heard.")
    frame: Annotated[Literal["bare", "802.11", "802.15.4"], BeforeValidator(str)] = (
        Field(  # --set makes 802.11 a number
            "bare",
            exclude_if=lambda frame: frame == "bare",
            description="The radio frame that carries an announcement.",
        )
    )
    rate_mbps: float | None = Field(
        None,
        ge=1e-6,
        le=1e6,
        exclude_if=_is_unset,
        description="The frame's bit rate. By default 1, 6 or 0.25, by frame.",
    )
    physical: bool = Field(
        False,
        exclude_if=_is_unset,
        description="Under sinr and wifi: announcements need a good enough SINR, and take airtime from the data.",
    )

    @property
    def rate(self) -> float:
        """In Mbit/s."""
        return self.rate_mbps or FRAMES[self.frame].usual_rate

    @model_validator(mode="after")
    def _rate_suits_the_frame(self) -> Self:
        if (rates := FRAMES[self.frame].rates) and self.rate not in rates:
            cure = f'Use {" or ".join(map(str, rates))}, or frame = "bare".'
            raise problem("rate_mbps", f"an {self.frame} frame is not sent at {self.rate:g} Mbit/s. {cure}")
        return self

    @model_validator(mode="after")
    def _bursts_can_add_up(self) -> Self:
        if self.burst is not None and self.loss < 1 and self.burst < (least := self.loss / (1 - self.loss)):
            raise problem("burst", f"bursts this short cannot lose {self.loss:.0%}. Use at least {least:.4g}.")
        return self


class Prices(Settings):
    air_bit: float = Field(0.0, ge=0, description="Slots lost for each air bit that a user sends or is sent.")
    switch: float = Field(0.0, ge=0, description="Slots lost when a user changes band.")

    @property
    def charged(self) -> bool:
        return self.air_bit > 0 or self.switch > 0


class Stop(Settings):
    beta: float = Field(
        0.0, ge=0, description="End the run once no user's payoff on any band changes by more than this."
    )


class Pacing(Settings):
    round_ms: float = Field(ge=1, le=3_600_000, description="The length of a round by the clock, in milliseconds.")


class RadioSettings(Settings):
    frequencies: list[Annotated[float, Field(gt=0)]] = Field(
        min_length=1, max_length=MAX_BANDS, description="Each band's centre frequency, in hertz."
    )
    dwell: float = Field(0.1, gt=0, le=3600, description="Seconds that a radio transmits in each round.")


class Announcing(Settings):
    """When a rule that talks puts its announcement on the air."""

    on: Literal["every-round", "change"] = Field("change", description="Announce in every round, or on change.")
    repeats: int = Field(0, ge=0, description="Further rounds in which a change is repeated.")
    heartbeat: int | None = Field(None, ge=1, description="Announce at least once in this many rounds.")

    @model_validator(mode="before")
    @classmethod
    def _from_word(cls, value: Any) -> Any:
        return {"on": value} if isinstance(value, str) else value

    def is_due(self, since_change: Any, since_sent: Any) -> Any:
        """Whether to send, by the rounds since the content changed and since it was sent. Both may be arrays."""
        if self.on == "every-round":
            return True
        if self.heartbeat is None:
            return since_change <= self.repeats
        return (since_change <= self.repeats) | (since_sent >= self.heartbeat)


class World(Settings):
    rounds: int = Field(500, ge=1, le=MAX_ROUNDS, description="How many rounds to play.")
    seed: int = Field(1, ge=0, lt=2**63, description="The seed of every random draw.")
    round_ms: float | None = Field(
        None,
        ge=1e-3,
        le=1e9,
        exclude_if=_is_unset,
        description="The milliseconds that a round stands for, to give signalling in bit/s. Pacing also sets it.",
    )
    patience: float = Field(
        10.0, ge=0.5, le=86_400, description="The seconds for which a run may stall before it fails."
    )
    on_death: Literal["fail", "leave"] = Field(
        "fail", description="Whether an agent that dies fails the run, or counts as its user leaving."
    )
    spectrum: Spectrum = Field(default_factory=Spectrum)
    payoff: Payoff = Field(default_factory=Payoff)
    propagation: Propagation | None = Field(None, exclude_if=_is_unset)
    mobility: MobilitySettings | None = Field(None, exclude_if=_is_unset)
    changes: list[Change] = Field(default_factory=list, max_length=100_000)
    peer_links: PeerLinks = Field(default_factory=PeerLinks)
    prices: Prices = Field(default_factory=Prices)
    stop: Stop | None = None
    pacing: Pacing | None = None
    radio: RadioSettings | None = None

    @property
    def halfway(self) -> int:
        """The first round of the second half of those planned."""
        return self.rounds // 2

    @property
    def bands(self) -> int:
        """The number of bands, or 0 while a recording is still to be read."""
        return len(self.spectrum.availability or self.spectrum.edges or (self.radio.frequencies if self.radio else ()))

    @property
    def has_bursts(self) -> bool:
        """Whether bursty primaries are really drawn. A fitted recording gives `burst` in any case."""
        return bool(self.spectrum.burst) and self.spectrum.feedback == "measured" and self.radio is None

    @property
    def round_seconds(self) -> float | None:
        milliseconds = self.round_ms or (self.pacing.round_ms if self.pacing else None)
        return milliseconds and milliseconds / 1000

    @property
    def frequency(self) -> float:
        """The one at which path loss is worked out, in hertz."""
        edges = [edge for band in self.spectrum.edges or () for edge in band]
        return (self.propagation and self.propagation.frequency) or (min(edges) + max(edges)) / 2

    @property
    def noise_dbm(self) -> list[float]:
        """At a receiver on each band."""
        assert self.propagation and self.spectrum.edges
        if self.propagation.noise_dbm is not None:
            return [self.propagation.noise_dbm] * self.bands
        density = THERMAL_NOISE_DBM + self.propagation.noise_figure_db
        # The last digits of a logarithm differ between processors.
        return [round(density + 10 * math.log10(high - low), 6) for low, high in self.spectrum.edges]

    @model_validator(mode="after")
    def _time_has_a_unit(self) -> Self:
        if self.peer_links.physical and not self.round_seconds:
            raise problem("round_ms", "peer_links.physical needs the length of a round. Add it, such as 100.")
        if self.mobility and not self.round_seconds:
            raise problem("round_ms", "[mobility] needs the length of a round. Add it, such as 100.")
        return self

    @model_validator(mode="after")
    def _bands_agree(self) -> Self:
        lists = {f"changes.{index}.availability": change.availability for index, change in enumerate(self.changes)}
        lists["spectrum.burst"] = self.spectrum.burst or []
        lists["radio.frequencies"] = self.radio.frequencies if self.radio else []
        for key, values in lists.items():
            if values and self.bands and len(values) != self.bands:
                raise problem(key, f"{len(values)} values for {self.bands} bands. Give one value for each band.")
        return self

    @model_validator(mode="after")
    def _bursts_can_add_up(self) -> Self:
        for availability in (self.spectrum.availability or [], *(change.availability for change in self.changes)):
            for band, (free, burst) in enumerate(zip(availability, self.spectrum.burst or [], strict=False)):
                least = max((1 - free) / free if free else 0, self.spectrum.slots / MAX_BURSTS_IN_A_ROUND)
                if burst < least * (1 - 1e-9):
                    raise problem(
                        f"spectrum.burst.{band}",
                        f"too short for an availability of {free} and {self.spectrum.slots} slots. "
                        f"Use at least {least:.6g}.",
                    )
        return self
