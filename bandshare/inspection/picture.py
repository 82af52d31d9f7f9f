"""The findings as a picture."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import MaxNLocator

from bandshare.inspection.findings import Findings, RecordingFindings, TopologyFindings
from bandshare.inspection.waterfall import MOST_ROWS, resized
from bandshare_channel.arrays import Floats
from bandshare_channel.graph import Graph
from bandshare_coordinator.files import replacing
from bandshare_coordinator.inputs.energy import Detection

_BLUE = "#0072B2"
_MOST_EDGES_DRAWN = 50_000
_MOST_BANDS_OUTLINED = 40


def save_picture(findings: list[Findings], path: Path) -> None:
    figure = Figure(figsize=(11, 5.5 * len(findings)), layout="constrained")
    for found, panel in zip(findings, figure.subfigures(len(findings), squeeze=False)[:, 0], strict=True):
        title = _draw_topology(found, panel) if isinstance(found, TopologyFindings) else _draw_recording(found, panel)
        panel.suptitle(f"{found.path.name}: {title}", parse_math=False)
    with replacing(path) as draft:
        figure.savefig(draft, format=path.suffix[1:].lower(), dpi=130)


def _draw_topology(findings: TopologyFindings, panel: SubFigure) -> str:
    graph = findings.graph
    where, degrees = panel.subplots(1, 2, width_ratios=(3, 2))
    positions = _layout(graph) if graph.positions is None else graph.positions
    stride = max(1, -(-graph.edge_count // _MOST_EDGES_DRAWN))
    large = graph.size > 5000
    edges = LineCollection(positions[graph.edges[::stride]], colors="0.6", linewidths=0.5, zorder=1, rasterized=large)
    where.add_collection(edges)
    size = float(np.clip(8000 / graph.size, 0.5, 40))
    order = np.argsort(graph.degrees)
    dots = where.scatter(*positions[order].T, s=size, c=graph.degrees[order], linewidths=0, rasterized=large)
    panel.colorbar(dots, label="Degree", ticks=MaxNLocator(integer=True))
    where.set_aspect("equal", adjustable="datalim")
    if graph.positions is None:
        where.set_axis_off()
    elif findings.file.points is None:
        where.set(xlabel="x", ylabel="y")
    else:
        where.set(xlabel="Metres east", ylabel="Metres north")
    counts = findings.summary["users_by_degree"]
    degrees.stairs(counts, np.arange(len(counts) + 1) - 0.5, fill=True, color=_BLUE)
    degrees.set(xlabel="Degree", ylabel="Users")
    _whole_ticks(degrees.xaxis, degrees.yaxis)
    return f"{graph.size:,} users, {graph.edge_count:,} edges" + (f" (1 in {stride} drawn)" if stride > 1 else "")


def _draw_recording(findings: RecordingFindings, panel: SubFigure) -> str:
    found, availability = findings.occupancy, findings.summary["availability"]
    sweeps, bands = found.free.shape
    above, below = panel.subplots(2, sharex=True, height_ratios=(2, 1))
    title = f"{sweeps:,} sweep{'s' * (sweeps != 1)}, {bands} band{'s' * (bands != 1)}"
    if isinstance(found, Detection):
        edges, busy_above = found.edges / 1e6, found.noise_floor + found.threshold
        levels = findings.waterfall.levels()
        top = max(float(np.nanmax(levels)), busy_above + 1)
        _draw_image(above, levels, edges, sweeps, "Level (dB)", cmap="viridis", vmin=found.noise_floor, vmax=top)
        above.images[0].colorbar.ax.axhline(busy_above, color="white")
        below.set_xlabel("Frequency (MHz)")
        title += f", busy above {busy_above:.1f} dB"
    else:
        edges = np.arange(bands)[:, None] + np.array([-0.5, 0.5])
        busy = 1 - resized(found.free, min(sweeps, MOST_ROWS), bands)
        _draw_image(above, busy, edges, sweeps, "Busy share", cmap="Greys", vmin=0, vmax=1)
        below.set_xlabel("Band")
        _whole_ticks(below.xaxis)
    outlined = bands <= _MOST_BANDS_OUTLINED
    bars = below.bar(
        edges[:, 0], availability, np.diff(edges)[:, 0], align="edge", color=_BLUE, ec="white", lw=outlined, alpha=0.85
    )
    if outlined:
        above.vlines(np.unique(edges), -0.5, sweeps - 0.5, colors="0.8", linewidths=0.6)
        below.bar_label(bars, fmt="{:.2f}", fontsize=8 if bands <= 24 else 6)
    below.set(ylabel="Availability", ylim=(0, 1.15), xlim=(edges.min(), edges.max()))
    return title


def _draw_image(axes: Axes, values: Floats, edges: Floats, sweeps: int, label: str, **colours: Any) -> None:
    extent = edges.min(), edges.max(), sweeps - 0.5, -0.5
    image = axes.imshow(values, aspect="auto", extent=extent, interpolation="nearest", **colours)
    axes.figure.colorbar(image, label=label, pad=0.01)
    axes.set_ylabel("Sweep")
    _whole_ticks(axes.yaxis)


def _whole_ticks(*axes: Any) -> None:
    for axis in axes:
        axis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))


def _layout(graph: Graph) -> Floats:
    """By springs, or round a circle for a graph too large for them."""
    import networkx as nx

    network = nx.empty_graph(graph.size)
    network.add_edges_from(graph.edges[: 10 * _MOST_EDGES_DRAWN].tolist())
    places = nx.spring_layout(network, seed=0) if graph.size < 500 else nx.circular_layout(network)
    return np.array([places[user] for user in range(graph.size)])
