"""The findings as a picture."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import SubFigure
from matplotlib.patches import Circle
from matplotlib.ticker import MaxNLocator

from bandshare.display.portable_figure import PortableFigure
from bandshare.display.style import COLOURS, CONFLICT
from bandshare.display.words import counted
from bandshare.inspection.findings import MOST_ROWS, Findings, RecordingFindings, TopologyFindings, resized
from bandshare.inspection.links import LinkFindings
from bandshare.inspection.traces import TraceFindings
from bandshare.inspection.users import UserFindings
from bandshare_channel.arrays import OFF_AIR, Floats
from bandshare_channel.world.graph import Graph
from bandshare_experiment.inputs.spectra.energy import Detection
from bandshare_experiment.scenario.primaries import primary_place
from bandshare_experiment.store.files import replacing

_BLUE = COLOURS[0]
_MOST_EDGES_DRAWN = 50_000
_MOST_USERS_IN_SPRING_LAYOUT = 499  # networkx changes to a slower method at 500
_MATRIX_CELLS = 200
_MOST_BANDS_OUTLINED = 40
_MOST_BAND_LABELS = 14


def save_picture(findings: list[Findings], path: Path) -> None:
    figure = PortableFigure(figsize=(11, 5.5 * len(findings)), layout="constrained")
    for found, panel in zip(findings, figure.subfigures(len(findings), squeeze=False)[:, 0], strict=True):
        if isinstance(found, TopologyFindings):
            title = _draw_topology(found, panel)
        elif isinstance(found, UserFindings):
            title = _draw_users(found, panel)
        elif isinstance(found, TraceFindings):
            title = _draw_trace(found, panel)
        elif isinstance(found, LinkFindings):
            title = _draw_links(found, panel)
        else:
            title = _draw_recording(found, panel)
        panel.suptitle(f"{found.path.name}: {title}", parse_math=False)
    with replacing(path) as draft:
        figure.savefig(draft, format=path.suffix[1:].lower(), dpi=130)


def _draw_topology(findings: TopologyFindings, panel: SubFigure) -> str:
    graph = findings.graph
    counts = findings.summary["users_by_degree"]
    where, degrees = panel.subplots(1, 2, width_ratios=(3, 2))
    if graph.positions is not None:
        _draw_network(where, graph, graph.positions)
        on_globe = findings.file.points is not None
        where.set(xlabel="Metres east" if on_globe else "x", ylabel="Metres north" if on_globe else "y")
    elif graph.size <= _MOST_USERS_IN_SPRING_LAYOUT:
        import networkx as nx

        places = nx.spring_layout(nx.from_scipy_sparse_array(findings.adjacency), weight=None, seed=0)
        _draw_network(where, graph, np.array([places[user] for user in range(graph.size)]))
        where.set(xticks=[], yticks=[])
    else:
        _draw_matrix(where, findings)
    degrees.stairs(counts, np.arange(len(counts) + 1) - 0.5, fill=True, color=_BLUE)
    degrees.set(xlabel="Degree", ylabel="Users")
    _whole_ticks(degrees.xaxis, degrees.yaxis)
    return f"{graph.size:,} users, {graph.edge_count:,} edges"


def _draw_links(findings: LinkFindings, panel: SubFigure) -> str:
    graph = findings.model.graph
    title = counted(findings.model.users, "link")
    if graph.positions is None:
        snrs = panel.subplots()
    else:
        where, snrs = panel.subplots(1, 2, width_ratios=(3, 2))
        _draw_network(where, Graph(graph.size, np.column_stack(findings.hearing)), graph.positions)
        where.set(xlabel="x (m)", ylabel="y (m)")
        title += ", joined where one transmitter hears the other"
    snrs.hist([link["snr_db"] for link in findings.summary["links"]], 20, color=_BLUE)
    snrs.set(xlabel="SNR (dB)", ylabel="Links")
    _whole_ticks(snrs.yaxis)
    return title


def _draw_trace(findings: TraceFindings, panel: SubFigure) -> str:
    axes = panel.subplots()
    axes.add_collection(LineCollection(findings.ways, colors=COLOURS, linewidths=1))
    axes.plot(*np.transpose([way[0] for way in findings.ways]), ".", color=_BLUE)
    axes.set(xlabel="x (m)", ylabel="y (m)", aspect="equal")
    return f"the tracks of {counted(findings.experiment.users, 'user')}"


def _draw_users(findings: UserFindings, panel: SubFigure) -> str:
    experiment = findings.experiment
    free = findings.availability
    names = findings.band_names
    graph = experiment.graph
    fixed = np.flatnonzero(findings.fixed_bands != OFF_AIR)
    *where, table = panel.subplots(1, 1 if graph.positions is None else 2, squeeze=False)[0]
    box: Any = {"marker": "s", "facecolors": "none", "edgecolors": CONFLICT, "s": 70, "label": "Fixed user"}
    if graph.positions is not None:
        where[0].scatter(*graph.positions.T, s=float(np.clip(8000 / graph.size, 0.5, 20)), c=_BLUE, label="User")
        if len(fixed):
            where[0].scatter(*graph.positions[fixed].T, **box)
        for index, primary in enumerate(experiment.scenario.primaries):
            x, y = primary_place(primary, graph)
            where[0].add_artist(Circle((x, y), primary.reach, fc=("0.5", 0.1), ec="0.3", ls="--", in_layout=False))
            where[0].scatter(x, y, marker="*", c="black", s=120, label=None if index else "Primary, and its reach")
        unit = " (m)" if experiment.world.propagation or graph.middle is not None else ""
        where[0].set(xlabel=f"x{unit}", ylabel=f"y{unit}")
        where[0].set_aspect("equal", adjustable="datalim")
        where[0].legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)
    if free is None:
        table.bar(range(len(names)), np.bincount(findings.fixed_bands[fixed], minlength=len(names)), color=_BLUE)
        table.set_ylabel("Fixed users")
    else:
        image = table.imshow(free, "Blues", aspect="auto", interpolation="nearest", vmin=0, vmax=1)
        panel.colorbar(image, label="Availability")
        table.scatter(findings.fixed_bands[fixed], fixed, **box | {"s": 30, "facecolors": "white"})
        table.set_ylabel("User")
    every = math.ceil(len(names) / _MOST_BAND_LABELS)
    table.set_xticks(range(0, len(names), every), [name.split()[1] for name in names[::every]])
    table.set_xlabel(names[0].split()[0])
    _whole_ticks(table.yaxis)
    return f"{counted(graph.size, 'user')}, of whom {len(fixed):,} fixed"


def _draw_network(axes: Axes, graph: Graph, positions: Floats) -> None:
    large = graph.size > 5000
    if graph.edge_count <= _MOST_EDGES_DRAWN:
        edges = list(positions[graph.edges])
        axes.add_collection(LineCollection(edges, colors="0.6", linewidths=0.5, zorder=1, rasterized=large))
    else:
        axes.set_title("Too many edges to draw", fontsize="small")
    size = float(np.clip(8000 / graph.size, 0.5, 30))
    order = np.argsort(graph.degrees)
    x, y = positions[order].T
    outline = 0.4 if size > 8 else 0.0
    dots = axes.scatter(x, y, s=size, c=graph.degrees[order], ec="0.3", lw=outline, rasterized=large)
    axes.figure.colorbar(dots, label="Degree", ticks=MaxNLocator(integer=True))
    axes.set_aspect("equal", adjustable="datalim")


def _draw_matrix(axes: Axes, findings: TopologyFindings) -> None:
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    graph = findings.graph
    ends = np.argsort(reverse_cuthill_mckee(findings.adjacency))[graph.edges]
    counts = np.histogram2d(ends[:, 0], ends[:, 1], _MATRIX_CELLS, [(0, graph.size)] * 2)[0]
    counts = np.ma.masked_equal(counts + counts.T, 0)
    image = axes.imshow(counts, extent=(0, graph.size, graph.size, 0), interpolation="nearest", vmin=0)
    axes.figure.colorbar(image, label="Edges")
    axes.set(xlabel="Users, ordered to keep neighbours close", ylabel="Users")


def _draw_recording(findings: RecordingFindings, panel: SubFigure) -> str:
    found = findings.occupancy
    availability = findings.summary["availability"]
    sweeps, bands = found.free.shape
    above, below = panel.subplots(2, sharex=True, height_ratios=(2, 1))
    title = f"{counted(sweeps, 'sweep')}, {counted(bands, 'band')}"
    if isinstance(found, Detection):
        edges = found.edges / 1e6
        busy_above = found.noise_floor + found.threshold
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
