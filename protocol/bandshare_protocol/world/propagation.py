"""The settings of path loss, shadowing, fading and noise."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from bandshare_protocol.validation import Settings, problem
from bandshare_protocol.world.fields import LOWEST_FREQUENCY, explained

THERMAL_NOISE_DBM = -173.975
"""In one hertz, at 290 K."""
USUAL_NOISE_FIGURE_DB = 7.0
USUAL_SHADOWING_METRES = 10.0
_KEYS_OF_PATH_LOSS = {
    "log-distance": {"exponent", "reference_db", "frequency"},
    "free-space": {"frequency"},
    "enterprise": {"frequency", "wall_spacing", "wall_db"},
    **{name: {"frequency", "heights"} for name in ("p1411", "umi", "umi-los", "umi-nlos")},
}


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
    fading: Literal["none", "rayleigh"] = Field("none", description="The fading of each path to a receiver.")
    doppler_hz: float | None = Field(
        None,
        ge=0,
        le=1e9,
        exclude_if=lambda doppler: doppler is None,
        description="It gives fading memory. By default it follows from the speeds of users who move.",
    )
    shadowing_distance: float = Field(
        USUAL_SHADOWING_METRES,
        gt=0,
        le=1e12,
        exclude_if=lambda metres: metres == USUAL_SHADOWING_METRES,
        description="The metres of movement over which the correlation of shadowing falls to 1/e.",
    )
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
    def _memory_has_a_subject(self) -> Self:
        if self.doppler_hz is not None and self.fading == "none":
            raise problem("doppler_hz", 'there is no fading. Add fading = "rayleigh", or remove the key.')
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
