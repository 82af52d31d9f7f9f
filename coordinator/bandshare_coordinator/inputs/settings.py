"""The scenario's keys that say how to read a user's file."""

from typing import Literal

from pydantic import Field

from bandshare_protocol.validation import Settings


class FileTopology(Settings):
    path: str | None = Field(None, description="file: positions, an edge list, DIMACS or GraphML.")
    radius: float | None = Field(None, gt=0, description="Users at most this far apart interfere. random: 1.2.")


class Recording(Settings):
    path: str = Field(description="An rtl_power or hackrf_sweep file, or a table of busy and free.")
    use: Literal["replay", "fit"] = Field("replay", description="Play it in a loop, or fit Markov primaries to it.")
    sweeps_per_round: int = Field(1, ge=1, description="replay: the sweeps that make up one round.")
