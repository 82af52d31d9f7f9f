"""ns-2's movement files, as its setdest, BonnMotion and SUMO's traceExporter write them."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bandshare_experiment.inputs.files.table import LARGEST_NUMBER, number_or_nan
from bandshare_experiment.inputs.files.text import fault, lines, shown
from bandshare_experiment.inputs.settings import TraceSettings
from bandshare_experiment.inputs.topologies.headings import unit_of
from bandshare_experiment.inputs.traces.fixes import MAX_FIXES, OF_TABLES, Fixes, refuse_keys, too_many_fixes

_COMMAND = re.compile(
    r'(?:\$ns_?\s+at\s+(?P<time>\S+)\s+["{]\s*)?\\?\$(?:node_|g)\((?P<node>[0-9]{1,9})\)\s+(?P<words>[^"};#]*)["}]?'
    r"\s*(?:[;#].*)?"
)
_WITHOUT_MOVEMENT = re.compile(r"#|$|.*\$god_")  # god_ is ns-2's table of hop counts
_AXES = ("X_", "Y_", "Z_")
_FORMS = 'Write it like $node_(0) set X_ 5.0, or $ns_ at 1.0 "$node_(0) setdest 20.0 10.0 1.5".'


class _Order(NamedTuple):
    """From this time on, head for x, y."""

    seconds: float
    x: float
    y: float
    speed: float
    line: int


@dataclass
class _Node:
    first_place: dict[str, float] = field(default_factory=dict)
    first_line: int = 0
    orders: list[_Order] = field(default_factory=list)
    activity: dict[str, float] = field(default_factory=dict)
    """The times of its start and its stop."""


def read_ns2(path: Path, settings: TraceSettings, folder: Path) -> Fixes:
    refuse_keys(path, settings, "ns-2's setdest", *OF_TABLES, "only", "max_gap")
    nodes: dict[int, _Node] = defaultdict(_Node)
    _read_commands(path, nodes)
    if settings.activity:
        _read_commands(folder / settings.activity, nodes)
    numbers = sorted(nodes)
    if not numbers:
        raise fault(path, None, f"it places no node. {_FORMS}")
    if len({node.first_place.get("Z_", 0) for node in nodes.values()}) > 1 and not settings.ignores("Z_"):
        cure = 'If that does not matter, add to [mobility]: ignore = ["Z_"]'
        raise fault(path, None, f"the nodes differ in Z_, and distances are measured in one plane. {cure}")
    knots = [np.array(_knots(path, number, nodes[number])) for number in numbers]
    table = np.concatenate(knots)
    activities = [nodes[number].activity for number in numbers]
    return Fixes(
        path=path,
        format="ns-2's setdest",
        names=list(map(str, numbers)),
        user=np.repeat(np.arange(len(knots)), list(map(len, knots))),
        seconds=table[:, 0],
        places=table[:, 1:3],
        lines=table[:, 3].astype(np.int64),
        length_unit=unit_of(settings.length_unit or "m"),
        present=np.array([(each.get("start", 0), each.get("stop", np.inf)) for each in activities], np.float64),
    )


def _read_commands(path: Path, nodes: dict[int, _Node]) -> None:
    orders = 0
    for line, text in enumerate(map(str.strip, lines(path)), 1):
        command = _COMMAND.fullmatch(text)
        if command:
            _obey(path, line, command, nodes)
            orders += 1
        elif not _WITHOUT_MOVEMENT.match(text):
            raise fault(path, line, f"{shown(text)} is not a command of movement. {_FORMS}")
        if orders > MAX_FIXES:
            raise too_many_fixes(path, line)


def _obey(path: Path, line: int, command: re.Match[str], nodes: dict[int, _Node]) -> None:
    number = int(command["node"])
    node = nodes[number]
    seconds = _number(path, line, command["time"] or "0", least=0)
    match command["words"].split():
        case ["setdest", x, y, speed]:
            if node.orders and seconds < node.orders[-1].seconds:
                earlier = f"node {number} was at {node.orders[-1].seconds:g} s on line {node.orders[-1].line}"
                raise fault(path, line, f"the time goes back to {seconds:g} s, and {earlier}. Sort the lines by time.")
            place = _number(path, line, x), _number(path, line, y)
            node.orders.append(_Order(seconds, *place, _number(path, line, speed, least=0), line))
        case ["set", axis, value] if axis in _AXES:
            coordinate = _number(path, line, value)
            if seconds or node.first_place.setdefault(axis, coordinate) != coordinate:
                raise fault(path, line, f"node {number} jumps to a new {axis}. Move it there with setdest.")
            node.first_line = node.first_line or line
        case ["start" | "stop" as event]:
            if node.activity.setdefault(event, seconds) != seconds:
                raise fault(path, line, f"node {number} has a second {event}. Give each stay a node of its own.")
            if node.activity.get("stop", math.inf) < node.activity.get("start", 0):
                raise fault(path, line, f"node {number} stops before it starts. Mend the times.")
        case _:
            raise fault(path, line, f"{shown(command[0])} is not a command of movement. {_FORMS}")


def _number(path: Path, line: int, text: str, least: float = -LARGEST_NUMBER) -> float:
    value = number_or_nan(text)
    if not least <= value <= LARGEST_NUMBER:
        raise fault(path, line, f"{shown(text)} is not a number from {least:g} to {LARGEST_NUMBER:g}. {_FORMS}")
    return value


def _knots(path: Path, number: int, node: _Node) -> list[tuple[float, float, float, int]]:
    """The time, x, y and line of each turning point. An order ends the one before it, wherever the node is then."""
    if not node.first_place.keys() >= {"X_", "Y_"}:
        line = node.orders[0].line if node.orders else node.first_line
        cure = f"Mend its number, or add $node_({number}) set X_ and set Y_."
        raise fault(path, line, f"node {number} is unknown, since it has no first position. {cure}")
    x, y = node.first_place["X_"], node.first_place["Y_"]
    knots = [(0.0, x, y, node.first_line)]
    ends = [order.seconds for order in node.orders[1:]] + [math.inf]
    for order, end in zip(node.orders, ends, strict=False):
        knots.append((order.seconds, x, y, order.line))
        distance = math.hypot(order.x - x, order.y - y)
        if not (distance and order.speed):
            continue
        arrival = order.seconds + min(distance / order.speed, LARGEST_NUMBER)
        if arrival <= end:
            x, y = order.x, order.y
        else:
            share = (end - order.seconds) * order.speed / distance
            x += share * (order.x - x)
            y += share * (order.y - y)
        knots.append((min(arrival, end), x, y, order.line))
    return knots
