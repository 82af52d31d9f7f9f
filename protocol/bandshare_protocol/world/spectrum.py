"""The settings of the bands, and of the primaries on them."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from bandshare_protocol.arithmetic import sum_in_order
from bandshare_protocol.validation import Settings, problem, suggestion
from bandshare_protocol.world.bands import PLANS
from bandshare_protocol.world.fields import (
    LOWEST_FREQUENCY,
    MAX_BANDS,
    Availability,
    Edges,
    Probability,
    explained,
    is_unset,
)
from bandshare_protocol.world.spectrum_chain import SpectrumChain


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
        exclude_if=is_unset,
        description="Each band's [low, high] in hertz, or a channel plan. Availability is then 1 by default.",
        examples=[*PLANS],
    )
    by_user: Annotated[
        str | Annotated[list[Availability], Field(min_length=1)] | None,
        explained("Name a file, or give each user a row of values from 0 to 1, such as [[0.9, 0.2], [0.4, 0.7]]."),
    ] = Field(None, exclude_if=is_unset, description="Each user's own availability: a file, or a row for each user.")
    by_user_shares: Literal["free", "busy"] | None = Field(
        None, exclude_if=is_unset, description="Whether the file of by_user has shares of free or of busy time."
    )
    chain: SpectrumChain | None = Field(
        None, exclude_if=is_unset, description="A Markov chain over all bands, in place of availability."
    )
    false_alarm: float = Field(
        0.0, ge=0, le=0.99, exclude_if=is_unset, description="The chance that a user takes a free slot for busy."
    )
    missed_detection: Probability = Field(
        0.0, exclude_if=is_unset, description="The chance that a user takes a busy slot for free."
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
        if self.edges and self.chain and len(self.edges) != self.chain.bands:
            count = f"it has {self.chain.bands} bands, and spectrum.bands has {len(self.edges)}"
            raise problem("chain", f"{count}. Give each state one value for each band.")
        return self

    @model_validator(mode="after")
    def _rows_are_alike(self) -> Self:
        if self.by_user_shares and not isinstance(self.by_user, str):
            raise problem("by_user_shares", "it describes a file. Name one as by_user, or remove the key.")
        for index, row in enumerate(self.by_user if isinstance(self.by_user, list) else ()):
            if len(row) != (bands := len((self.by_user or "")[0])):
                raise problem(f"by_user.{index}", f"{len(row)} values for {bands} bands. Give one for each band.")
        return self
