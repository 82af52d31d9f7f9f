"""The world's settings: the part of a scenario that the channel model emulates."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from bandshare_protocol.validation import Settings, problem
from bandshare_protocol.world.fields import (
    MAX_BANDS,
    MAX_ROUNDS,
    Availability,
    Probability,
    Round,
    is_unset,
)
from bandshare_protocol.world.frames import FRAMES
from bandshare_protocol.world.propagation import THERMAL_NOISE_DBM, Propagation
from bandshare_protocol.world.spectrum import Spectrum

MAX_BURSTS_IN_A_ROUND = 1_000_000
REAL = "real"
"""The model of a run on radios that emulates nothing."""

Mac = Literal["equal", "contention", "aloha", "csma", "collision"]


class Payoff(Settings):
    """The channel model. Any other key is one of its parameters."""

    model_config = ConfigDict(extra="allow")

    model: str = Field("congestion", description='A built-in model, or "file.py:Class".')
    mac: Mac = Field("equal", description="How users on one band share its free slots, under the congestion model.")
    band_mbps: float | None = Field(
        None,
        ge=1e-9,
        le=1e9,
        exclude_if=is_unset,
        description="With traffic: the Mbit/s that a throughput of 1 stands for, as in a graph game. By default 1.",
    )

    @property
    def parameters(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


class MobilitySettings(Settings):
    """How the users move. Any other key is a parameter of the model."""

    model_config = ConfigDict(extra="allow")

    model: str | None = Field(None, description='"waypoint", "walk", or one of your own, as "file.py:Class".')
    path: str | None = Field(None, exclude_if=is_unset, description="In place of model: a trace to play.")
    moves: Literal["links", "receivers"] = Field(
        "links", description="Whether both ends of a link move together, or only its receiver."
    )

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.model is None and self.path is None:
            raise problem("model", 'this key is required. Give "waypoint" or "walk", or name a trace as path.')
        if self.model is not None and self.path is not None:
            raise problem("path", "model already says how users move. Remove one of the two.")
        return self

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
        exclude_if=is_unset,
        description="The frame's bit rate. By default 1, 6 or 0.25, by frame.",
    )
    physical: bool = Field(
        False,
        exclude_if=is_unset,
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
    free_running: bool = Field(
        False, exclude_if=is_unset, description="On radios: each agent plays by its own clock, with nobody in charge."
    )


class RadioSettings(Settings):
    frequencies: list[Annotated[float, Field(gt=0)]] = Field(
        min_length=1,
        max_length=MAX_BANDS,
        description="Each band's centre frequency, in hertz. By default those of spectrum.bands.",
    )
    dwell: float = Field(0.1, gt=0, le=3600, description="Seconds that a radio transmits in each round.")
    max_mbps: float | None = Field(
        None,
        ge=1e-9,
        le=1e9,
        exclude_if=is_unset,
        description="For radios that measure in Mbit/s: what one gets alone on a free band.",
    )
    switch_interval: float | None = Field(
        None,
        ge=0,
        le=1e7,
        description="The least seconds between two changes of band or width. By default 60 for hostapd, or else 0.",
    )
    scan_interval: float | None = Field(
        None, ge=0, le=1e7, description="The least seconds between an access point's scans. By default 20."
    )
    radar_channels: list[int] = Field(
        default_factory=list,
        max_length=MAX_BANDS,
        exclude_if=is_unset,
        description="The radar (DFS) channels that an access point may go to, by number.",
    )
    addresses: dict[str, Annotated[str, Field(min_length=1, max_length=100)]] = Field(
        default_factory=dict,
        exclude_if=is_unset,
        description="By seat, how its neighbours' radios recognize it, such as an access point's BSSID.",
    )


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
        exclude_if=is_unset,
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
    propagation: Propagation | None = Field(None, exclude_if=is_unset)
    mobility: MobilitySettings | None = Field(None, exclude_if=is_unset)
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
    def free_running(self) -> bool:
        return self.pacing is not None and self.pacing.free_running

    @property
    def has_bursts(self) -> bool:
        """Whether bursty primaries are really drawn. A fitted recording gives `burst` in any case."""
        return bool(self.spectrum.burst) and self.spectrum.feedback == "measured" and self.radio is None

    @property
    def fading_has_memory(self) -> bool:
        """Whether each round's fading is a part of the world, and follows from the last round's."""
        propagation = self.propagation
        if propagation is None or propagation.fading == "none":
            return False
        return self.mobility is not None or propagation.doppler_hz is not None

    @property
    def fades_within_rounds(self) -> bool:
        """Whether the model draws fading anew in each round."""
        return self.propagation is not None and self.propagation.fading != "none" and not self.fading_has_memory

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
        if self.fading_has_memory and not self.round_seconds:
            raise problem("round_ms", "propagation.doppler_hz needs the length of a round. Add it, such as 20.")
        return self

    @model_validator(mode="after")
    def _radios_keep_to_the_bands(self) -> Self:
        if not self.radio:
            return self
        for band, (low, high) in enumerate(self.spectrum.edges or ()):
            if band < len(self.radio.frequencies) and not low <= self.radio.frequencies[band] <= high:
                cure = "Remove radio.frequencies, to take the centres of the bands."
                raise problem(f"radio.frequencies.{band}", f"it lies outside that band of spectrum.bands. {cure}")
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
