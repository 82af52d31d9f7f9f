"""The scenario's keys that say how to read a user's file."""

from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from bandshare_protocol.validation import Settings, problem
from bandshare_protocol.world.fields import MAX_BANDS, Edges, explained

COLUMN_PAIRS = (("x", "y"), ("latitude", "longitude"), ("source", "target"))
RECEIVER_KEYS = ("rx_x", "rx_y", "rx_latitude", "rx_longitude")
POWER_UNITS = {"power_dbm": "dBm", "power_mw": "milliwatts", "power_w": "watts"}
FIXED_KEYS = ("channel", "band", "frequency_mhz", "width_mhz", "carrier_sense_dbm", *POWER_UNITS, "silent")
FURTHER_KEYS = (*RECEIVER_KEYS, *FIXED_KEYS)
"""Columns that are read only for a scenario that has a use for them."""
DEFAULT_THRESHOLD = 3.0


def _as_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


ColumnName = Annotated[str | None, BeforeValidator(_as_text, json_schema_input_type=str | int | None)]
Text = Annotated[str, BeforeValidator(_as_text, json_schema_input_type=str | int)]
NodePair = Annotated[
    Annotated[list[Text], Field(min_length=2, max_length=2)],
    explained("Give each link's transmitter and receiver, such as [[0, 18], [7, 42]]."),
]
Bands = Annotated[
    Annotated[int, Field(ge=1, le=MAX_BANDS)] | Annotated[list[Edges], Field(min_length=1, max_length=MAX_BANDS)],
    explained(
        f"Give a count from 1 to {MAX_BANDS}, or each band's edges in hertz, such as [[88e6, 98e6], [98e6, 108e6]]."
    ),
]


class ColumnKeys(Settings):
    """A table of the scenario whose keys name a file's columns."""

    section: ClassVar[str] = "topology"
    column_pairs: ClassVar[tuple[tuple[str, str], ...]] = COLUMN_PAIRS
    if TYPE_CHECKING:  # each table describes them in its own words
        ignore: list[str] | None = None
        only: dict[str, str] | None = None

    def ignores(self, heading: str) -> bool:
        return any(heading[:200].strip().casefold() == each[:200].strip().casefold() for each in self.ignore or ())

    @property
    def named_pair(self) -> tuple[str, ...]:
        """The two keys that name columns of positions or of edges, if any do."""
        return next((pair for pair in self.column_pairs if getattr(self, pair[0])), ())

    @model_validator(mode="after")
    def _names_one_pair_of_columns(self) -> Self:
        named = [pair for pair in self.column_pairs if any(getattr(self, key) for key in pair)]
        if len(named) > 1:
            raise problem(named[1][0], f"{' and '.join(named[0])} are another way to read the file. Keep one pair.")
        for pair in named:
            for key, other in (pair, pair[::-1]):
                if not getattr(self, key):
                    raise problem(key, f"{other} needs it. Name its column too.")
        return self


class FileTopology(ColumnKeys):
    path: str | None = Field(None, description="file: the file of positions or edges.")
    radius: float | None = Field(
        None,
        gt=0,
        description="The range within which users are neighbours, in metres for degrees. In a random graph game, 1.2.",
    )
    x: ColumnName = Field(None, description="file: the column of x, by its heading or its number from 1.")
    y: ColumnName = Field(None, description="file: the column of y.")
    latitude: ColumnName = Field(None, description="file: the column of latitudes, in degrees.")
    longitude: ColumnName = Field(None, description="file: the column of longitudes, in degrees.")
    name: ColumnName = Field(None, description="file: the column of the users' names.")
    source: ColumnName = Field(None, description="file: the column of one end of each edge.")
    target: ColumnName = Field(None, description="file: the column of the other end.")
    weight: ColumnName = Field(None, description='file: the column of the edges\' weights, or "" for none.')
    rx_x: ColumnName = Field(None, description="file: the column of the receivers' x.")
    rx_y: ColumnName = Field(None, description="file: the column of the receivers' y.")
    rx_latitude: ColumnName = Field(None, description="file: the column of the receivers' latitudes.")
    rx_longitude: ColumnName = Field(None, description="file: the column of the receivers' longitudes.")
    network: ColumnName = Field(
        None, description='file: the column in which the stations of one access point agree, or "" for none.'
    )
    station_name: ColumnName = Field(None, description="file: the column of those stations' names.")
    channel: ColumnName = Field(None, description="file: the column of fixed users' channel numbers in the plan.")
    band: ColumnName = Field(None, description="file: the column of fixed users' bands, counted from 0.")
    power_dbm: ColumnName = Field(None, description="file: the column of fixed users' powers, in dBm.")
    power_mw: ColumnName = Field(None, description="file: the same in milliwatts.")
    power_w: ColumnName = Field(None, description="file: the same in watts.")
    frequency_mhz: ColumnName = Field(None, description="file: the column of their channels' centres.")
    width_mhz: ColumnName = Field(None, description="file: the column of fixed users' widths.")
    carrier_sense_dbm: ColumnName = Field(None, description="file: the column of their carrier-sense thresholds.")
    silent: ColumnName = Field(None, description="file: the column in which 1 marks a fixed user as silent.")
    skip_missing: bool = Field(False, description="file: leave out the users who have no position.")
    ignore: list[Text] | None = Field(None, description="file: the columns that have no bearing on the result.")
    only: dict[str, Text] | None = Field(
        None, description='file: keep only the rows of a table that have these values, such as { type = "AP" }.'
    )

    @model_validator(mode="after")
    def _names_one_column_of_powers(self) -> Self:
        powers = [key for key in POWER_UNITS if getattr(self, key)]
        if len(powers) > 1:
            raise problem(powers[1], f"{powers[0]} already names the powers. Remove one of the two.")
        return self


class GainSettings(FileTopology):
    gains: str | None = Field(None, description="file: a table of gains in dB, which stands in for path loss.")
    losses: str | None = Field(None, description="file: a table of losses in dB, in place of gains.")
    rows: Literal["transmitters", "receivers"] | None = Field(
        None, description="file: what the rows of a square table of gains stand for."
    )
    sent_dbm: float | None = Field(
        None, ge=-60, le=80, description="file: the gains are received levels in dBm, and were sent at this power."
    )
    no_path: float | None = Field(None, description="file: the number in a table of gains that means no signal.")
    mutual: bool | None = Field(
        None, description="file: whether a gain that is given in one direction also holds in the other."
    )
    pairs: list[NodePair] | None = Field(
        None, min_length=1, description="file: for gains between nodes, each link's [transmitter, receiver]."
    )


class TraceSettings(ColumnKeys):
    """The further keys of [mobility] with a `path`."""

    section: ClassVar[str] = "mobility"
    column_pairs: ClassVar[tuple[tuple[str, str], ...]] = COLUMN_PAIRS[:2]

    time: ColumnName = Field(None, description="The column of times, by its heading or its number from 1.")
    id: ColumnName = Field(None, description="The column that says which user a row is about.")
    x: ColumnName = Field(None, description="The column of x.")
    y: ColumnName = Field(None, description="The column of y.")
    latitude: ColumnName = Field(None, description="The column of latitudes, in degrees.")
    longitude: ColumnName = Field(None, description="The column of longitudes, in degrees.")
    time_unit: Literal["ns", "us", "ms", "s", "min", "h", "d"] | None = Field(
        None, description="The unit of times that are plain numbers. By default the heading's, or seconds."
    )
    length_unit: Literal["mm", "cm", "m", "km", "ft", "yd", "mi", "degrees"] | None = Field(
        None, description="The unit of x and y. By default the heading's, or metres. In degrees, x is the longitude."
    )
    max_speed: float = Field(100.0, gt=0, description="A user who is faster, in metres a second, is an error.")
    max_gap: float | None = Field(
        None, gt=0, description="The most seconds between two rows of a user. By default ten steps of a regular trace."
    )
    skip_seconds: float = Field(0.0, ge=0, description="The run starts this long after the trace does.")
    stay: bool = Field(False, description="Keep every user on the air for the whole run, standing when not traced.")
    activity: str | None = Field(None, description="The ns-2 file that says when each node starts and stops.")
    skip_missing: bool = Field(False, description="Leave out the rows that have no position.")
    ignore: list[Text] | None = Field(None, description="The columns that have no bearing on the result.")
    only: dict[str, Text] | None = Field(
        None, description='Keep only the rows that have these values, such as { type = "bus" }.'
    )


class Recording(Settings):
    path: str = Field(description="Levels in dB, such as rtl_power's, or a table of busy and free.")
    use: Literal["replay", "fit"] = Field(
        "replay", description="Whether to play the recording in a loop, or to fit Markov primaries to it."
    )
    sweeps_per_round: int = Field(1, ge=1, description="replay: the scans that make up one round.")
    bands: Bands | None = Field(None, description="levels: a count of equal bands, or each [low, high] in hertz.")
    span: Edges | None = Field(None, description="levels: the [low, high] in hertz to cut into equal bands.")
    threshold: float | None = Field(
        None, ge=0, le=300, description="levels: a band is busy above this many dB over the noise floor. By default 3."
    )
    noise_floor: float | None = Field(
        None, ge=-300, le=300, description="levels: the noise floor in the file's dB. By default it is estimated."
    )
    ones: Literal["busy", "free"] | None = Field(None, description="table: what a 1 means.")

    @model_validator(mode="after")
    def _edges_rise(self) -> Self:
        listed = self.bands if isinstance(self.bands, list) else []
        if listed and self.span:
            raise problem("span", "bands already gives the edges. Remove span, or make bands a count.")
        for key, edges in [("span", self.span), *((f"bands.{band}", edges) for band, edges in enumerate(listed))]:
            if edges and edges[0] >= edges[1]:
                raise problem(key, f"{edges[0]:g} is not below {edges[1]:g}. Write [low, high], in hertz.")
        return self
