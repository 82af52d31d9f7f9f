"""What a figure shows, as plain data. A page's scripts and drawing.py each draw these."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bandshare.display.style import COLOURS, second_look
from bandshare.display.words import with_minus
from bandshare_channel.arrays import Floats

Bytes = NDArray[np.uint8]
MOTION_STEPS = 65_535


@dataclass
class Axis:
    label: str
    low: float | None = None
    high: float | None = None
    """The ends, or None to fit the data."""
    scale: Literal["linear", "log", "symlog"] = "linear"
    """symlog is logarithmic from 1 up, with a place for 0."""
    whole: bool = False
    """Ticks stand only at whole numbers."""
    names: Sequence[str] | None = None
    """Labels for the places 0, 1, 2 and so on, in place of numbers."""


@dataclass
class Series:
    """NaN or None leaves a gap. A series without a label stays out of the legend."""

    label: str
    x: ArrayLike
    y: ArrayLike
    _: KW_ONLY
    colour: str = COLOURS[0]
    mark: Literal["line", "points", "line-points", "bars"] = "line"
    low: ArrayLike | None = None
    high: ArrayLike | None = None
    """A range about y: shaded along a line, and as whiskers on the other marks."""
    dash: int = 0
    shape: int = 0
    """Indices into style.DASHES and style.SHAPES, which wrap."""
    reference: bool = False
    """A thin dashed line that the data is compared with."""
    filled: bool = False
    """Shaded down to zero, in place of a range."""
    tips: Sequence[str] | None = None
    """What to call each point on hover."""
    called: str = ""
    """Its name in the figure's data, in place of its label. With neither, it is left out there."""
    unsmoothed: ArrayLike | None = None
    markers_from: float | None = None
    """A line among several has a few markers. This is where the first one is, as a share of their spacing."""
    barred: bool = False
    """A line's range is drawn as bars at its markers, and is not shaded."""
    shift: float = 0
    """A shift to the right, in points. It separates marks that have the same x."""

    def __post_init__(self) -> None:
        if self.filled:
            self.low, self.high = np.zeros(np.size(self.y)), self.y
        for name in ("x", "y", "low", "high"):
            if (values := getattr(self, name)) is not None:
                setattr(self, name, np.array(values, np.float64))
        if self.mark == "line" and np.size(self.x) == 1:
            self.mark = "points"
        self.dash = self.dash or int(self.reference)


@dataclass
class Titled:
    name: str
    """Unique in a page, and fit for a file's name."""
    title: str
    _: KW_ONLY
    note: str = ""
    wide: bool = False
    """It takes the page's whole width."""


@dataclass
class Chart(Titled):
    x: Axis
    y: Axis
    series: list[Series]
    keys: list[Series] = field(default_factory=list)
    """Further entries for the legend."""
    _: KW_ONLY
    remark: str = ""
    """Written across the middle, where the data alone would mislead."""
    smoothable: bool = False
    fitted: bool = False
    barrable: bool = False
    """Whether curves.py may smooth it, fit its y axis to the curves, and draw its ranges as bars."""
    legend: list[Series] = field(init=False)

    def __post_init__(self) -> None:
        lines = [each for each in self.series if each.label and each.mark == "line" and not each.reference]
        alike = not any(each.shape for each in lines)
        if len(lines) > 1:
            for index, each in enumerate(lines):
                each.markers_from = (index + 0.5) / len(lines)
                if alike:
                    each.shape = second_look(index)
        named = [each for each in (*self.series, *self.keys) if each.label]
        self.legend = named if len(named) > 1 or len(self.series) > 1 else []


@dataclass
class Panels(Titled):
    """Charts one above another, which share their x axis. A chart's title, if it has one, stands above it."""

    charts: list[Chart]
    heights: Sequence[float]
    """Each chart's, as a share of the height that it would have alone."""
    legend: list[Series]


@dataclass
class Heatmap(Titled):
    x: Axis
    y: Axis
    """Both have their ends set."""
    values: Floats
    """[row, column], from 0 up, with the first row at the bottom."""
    unit: str


@dataclass
class Grid(Titled):
    """A heat map of few cells, each with its number."""

    x: Axis
    y: Axis
    """Both have names."""
    values: Floats
    low: Floats
    high: Floats
    """[row, column], with the first row at the bottom."""
    unit: str
    span: tuple[float, float]
    """The values of the lightest and the darkest shade."""
    marks: list[tuple[str, list[tuple[int, int]]]]
    """A label and its cells. The first get a solid frame, and the second a dashed one."""
    texts: list[str] = field(init=False)

    def __post_init__(self) -> None:
        """Writes each cell's number with the digits that tell the cells apart."""
        size = self.span[1] - self.span[0] or abs(self.span[1]) or 1
        decimals = int(np.clip(1 - np.floor(np.log10(size)), 0, 6))
        self.texts = [with_minus(f"{value:,.{decimals}f}").replace("nan", "") for value in self.values.flat]


@dataclass
class Frame:
    """The network in one round."""

    round: int
    caption: str
    band: NDArray[np.int16]
    second_bands: list[tuple[int, int]]
    """(node, band)."""
    conflicts: Bytes
    """A bit for each edge, packed."""
    hurts: NDArray[np.int16] = field(default_factory=lambda: np.empty((0, 2), np.int16))
    """(source, victim) for each arrow."""
    victims: list[int] = field(default_factory=list)
    """The nodes that are hurt, also by an arrow that was left out."""
    silent: list[int] = field(default_factory=list)
    settings: list[str] = field(default_factory=list)
    """The distinct powers and other controls that users chose, in words. Empty if nobody has a choice."""
    setting_of: NDArray[np.int16] = field(default_factory=lambda: np.empty(0, np.int16))
    """Each node's place in those."""


@dataclass
class Ground:
    """Makes a map of a GraphPicture, whose nodes are then transmitters."""

    x: Axis
    y: Axis
    """Both have their ends set, in metres."""
    metres: float
    """In one unit of the picture's places."""
    receivers: Floats
    """[node, 2], like the places."""
    steps: Floats
    """[node, 2], in radii: from a node's place to its marker, so that nodes at one place stay apart at any zoom."""
    crowds: list[tuple[int, float]]
    """A node at each shared place, and the radius, in radii, of a circle around all who are there."""
    station_nodes: list[int]
    station_offsets: Floats
    """For each station that is not its node's receiver: that node, and the way from its place, in the same unit."""

    def in_metres(self, places: Floats) -> Floats:
        return np.asarray(places * self.metres + np.array([self.x.low, self.y.low]))


@dataclass
class Motion:
    """Moves the nodes of a GraphPicture, whose own places, edges and conflicts are then those of its last frame.

    For the other frames a page works out the edges from the places, which take far less room. A node that is off the
    air has no place, and is not drawn.
    """

    ends: NDArray[np.uint16]
    """[frame, node, end, 2], with MOTION_STEPS for one unit of the places. On a map, the second end is the receiver."""
    reach: float
    """The longest edge, in the unit of the places."""
    one_edge_in: int
    """An edge is drawn if this divides the sum of its nodes. With 0, none is."""
    trails: list[list[int]]
    """For each frame, the earlier ones that its trails pass through."""
    speed: float
    """The mean distance in a round, in the unit of the places."""
    steps: int = MOTION_STEPS
    longest_stride: float = 0.3
    """A trail breaks at a longer one, which is a leap, as from one edge of a world to the other."""


@dataclass
class PlacedPrimary:
    place: tuple[float, float]
    reach: float
    """In the unit of the picture's places."""
    band: int
    tip: str


@dataclass
class GraphPicture(Titled):
    places: Floats
    """[node, 2], from 0, with the longer side 1."""
    radius: float
    """Of a node, in the same unit."""
    names: list[str]
    edges: NDArray[np.int16]
    conflict_weight: float
    """From 0 to 1: the more edges there are, the more lightly they are drawn."""
    rim: float
    """The size, in radii, to which a conflict's ends are drawn, since nodes can hide a short edge. 0 for none."""
    looks: list[tuple[str, int]]
    """Each band's colour and shape."""
    band_names: list[str]
    frames: list[Frame]
    legend: list[tuple[str, str, int]]
    """Label, colour, and a shape or one of RING, STROKE, ARROW, DOT, BOX and STAR."""
    corner: Floats
    """The upper right one."""
    fixed: list[int]
    """The nodes that keep their band."""
    primaries: list[PlacedPrimary]
    absent: str = "Off the air"
    """What to call a node that has no band."""
    ground: Ground | None = None
    motion: Motion | None = None


RING, STROKE, ARROW, DOT, BOX, STAR = -1, -2, -3, -4, -5, -6
Picture = Chart | Panels | Heatmap | Grid | GraphPicture
