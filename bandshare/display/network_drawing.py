"""Draws a network or a map of links with matplotlib, in its last frame."""

from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Circle

from bandshare.display import style
from bandshare.display.charts import ARROW, BOX, DOT, RING, STAR, STROKE, GraphPicture, Motion
from bandshare.display.fitting import Entries
from bandshare_channel.arrays import OFF_AIR, Floats


def draw_network(axes: Axes, network: GraphPicture) -> Entries:
    frame = network.frames[-1]
    weight = network.conflict_weight
    ground = network.ground
    unit = ground.metres if ground else 1.0
    origin = np.array([ground.x.low, ground.y.low]) if ground else np.zeros(2)
    radius = network.radius * unit
    centres = origin + network.places * unit
    places = centres + ground.steps * radius if ground else centres
    receivers = origin + ground.receivers * unit if ground else places
    conflicts = np.unpackbits(frame.conflicts, count=len(network.edges)).astype(bool)
    for chosen, colour, width in ((~conflicts, style.CLEAR_EDGE, 0.5), (conflicts, style.CONFLICT, 1.2)):
        lines = list(centres[network.edges[chosen]])
        axes.add_collection(LineCollection(lines, colors=colour, lw=width * weight**0.5, alpha=weight**0.5, zorder=1))

    if network.motion:
        strides, inks = _trails(network, network.motion)
        trails = LineCollection(list(origin + strides * unit), colors=inks, lw=80 * network.radius, zorder=0.5)
        axes.add_collection(trails).set(alpha=style.TRAIL_OPACITY, gid="trails")

    def outline(node: int, shape: int, scale: float = 1, about: Floats = places) -> Floats:
        turn = np.linspace(0, 2 * np.pi, 24, endpoint=False)
        corners = style.SHAPES[shape] or np.column_stack((np.cos(turn), np.sin(turn)))
        return np.asarray(about[node] + np.multiply(corners, radius * scale))

    if ground:
        nodes = np.array([*range(len(places)), *ground.station_nodes])
        stations = np.vstack((receivers, centres[ground.station_nodes] + ground.station_offsets * unit))
        served = np.flatnonzero(frame.band[nodes] != OFF_AIR).tolist()
        inks = [network.looks[frame.band[node]][0] for node in nodes[served]]
        circles = [outline(node, 0, size, centres) for node, size in ground.crowds]
        links = [np.array([places[nodes[station]], stations[station]]) for station in served]
        axes.add_collection(PolyCollection(circles, facecolors="none", edgecolors=style.CLEAR_EDGE, lw=0.6, zorder=0))
        axes.add_collection(LineCollection(links, colors=inks, lw=55 * network.radius, zorder=1))
        axes.add_collection(PolyCollection([outline(each, 0, 0.45, stations) for each in served], facecolors=inks))
    arrows = _arrows(places[frame.hurts[:, 0]], receivers[frame.hurts[:, 1]], radius, 0.6 if ground else 1.5)
    axes.add_collection(LineCollection(arrows, colors=style.CONFLICT, lw=0.7 * weight, alpha=weight**0.5, zorder=1.5))

    rings = [(outline(node, network.looks[band][1], 2), network.looks[band][0]) for node, band in frame.second_bands]
    if not network.motion:
        off_air = np.flatnonzero(frame.band == OFF_AIR).tolist()
        rings += [(outline(node, 0, 0.7), style.OFF_AIR_RING) for node in off_air]
    for node in frame.silent:
        colour, shape = network.looks[frame.band[node]]
        rings.append((outline(node, shape), colour))
    silent = set(frame.silent)
    dots = [
        (outline(node, network.looks[band][1]), network.looks[band][0])
        for node, band in enumerate(frame.band.tolist())
        if band != OFF_AIR and node not in silent
    ]
    ends = np.unique(network.edges[conflicts]).tolist() + frame.victims
    rims = [(outline(node, network.looks[frame.band[node]][1], network.rim), style.CONFLICT) for node in ends]
    for marks, hollow, width in ((rings, True, 0.9), (rims, False, 0), (dots, False, 15 * network.radius)):
        colours = [colour for _, colour in marks]
        shapes = [corners for corners, _ in marks]
        face, edge = (["white"], colours) if hollow else (colours, ["white"])
        axes.add_collection(PolyCollection(shapes, facecolors=face, edgecolors=edge, linewidths=width, zorder=2))
    boxes = [outline(node, 1, 2) for node in network.fixed]
    axes.add_collection(PolyCollection(boxes, facecolors="none", edgecolors=style.INK, lw=0.7, zorder=2))
    for primary in network.primaries:
        place = origin + np.array(primary.place) * unit
        ink = network.looks[primary.band][0]
        reach = Circle(tuple(place), primary.reach * unit, fc=(ink, 0.1), ec=ink, ls="--", lw=0.7, zorder=0)
        star = [place + np.multiply(style.STAR, 1.5 * max(radius, 0.014 * unit))]
        axes.add_artist(reach).set_in_layout(False)
        axes.add_collection(PolyCollection(star, facecolors=ink, edgecolors=style.INK, lw=0.5, zorder=3))
    axes.ignore_existing_data_limits = True
    drawn = np.vstack((places, receivers, origin, origin + network.corner * unit))
    axes.update_datalim([np.nanmin(drawn, axis=0) - 2.6 * radius, np.nanmax(drawn, axis=0) + 2.6 * radius])
    axes.margins(0)
    axes.set_aspect("equal", adjustable="datalim")
    return [(_key(colour, shape), label) for label, colour, shape in network.legend]


def _trails(network: GraphPicture, motion: Motion) -> tuple[Floats, list[str]]:
    """The strides of the last frame's trails, as [stride, from or to, 2], and their colours."""
    band = network.frames[-1].band
    strides = [np.empty((0, 2, 2))]
    inks = []
    for earlier, later in pairwise([*motion.trails[-1], -1]):
        on_air = (band != OFF_AIR) & (network.frames[earlier].band != OFF_AIR) & (network.frames[later].band != OFF_AIR)
        start = motion.ends[earlier] / motion.steps
        end = motion.ends[later] / motion.steps
        length = np.linalg.norm(end - start, axis=-1)
        drawn = on_air[:, None] & (length > 0) & (length <= motion.longest_stride)
        strides.append(np.stack((start[drawn], end[drawn]), axis=1))
        inks += [network.looks[band[node]][0] for node in np.nonzero(drawn)[0]]
    return np.concatenate(strides), inks


def _arrows(tails: Floats, tips: Floats, radius: float, short_by: float) -> list[Floats]:
    """Each arrow is one polyline, which stops `short_by` radii before its target."""
    tail, tip = tails @ [1, 1j], tips @ [1, 1j]
    way = np.exp(1j * np.angle(tip - tail)) * radius
    tip = tip - short_by * way
    stroke = np.column_stack((tail, tip, tip - way * (1.4 + 0.55j), tip, tip - way * (1.4 - 0.55j)))
    return list(np.stack((stroke.real, stroke.imag), axis=-1))


def _key(colour: str, shape: int) -> Line2D:
    if shape in (ARROW, DOT):
        marker, size = (r"$\rightarrow$", 12) if shape == ARROW else ("o", 3)
        return Line2D([], [], color=colour, ls="none", marker=marker, ms=size, markeredgewidth=0.3)
    if shape == STROKE:
        return Line2D([], [], color=colour)
    if shape in (BOX, STAR):
        marker, face = ("s", "none") if shape == BOX else (style.marker(style.STAR), colour)
        return Line2D([], [], color=colour, ls="none", marker=marker, markerfacecolor=face, ms=7, markeredgewidth=0.7)
    face, marker = ("white", "o") if shape == RING else (colour, style.marker(shape))
    return Line2D([], [], color=colour, ls="none", marker=marker, markerfacecolor=face, ms=5)
