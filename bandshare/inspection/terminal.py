"""The findings in a terminal. Pictures are drawn with characters, so that they need no colour."""

import json
import math
from collections import Counter
from typing import Any

import numpy as np
from rich.console import Console
from rich.table import Table
from rich.text import Text

from bandshare.inspection.findings import Findings, RecordingFindings, TopologyFindings, resized
from bandshare.inspection.links import LinkFindings
from bandshare.inspection.traces import TraceFindings
from bandshare.inspection.users import UserFindings
from bandshare_channel.arrays import OFF_AIR, Floats
from bandshare_experiment.inputs.spectra.energy import Detection
from bandshare_protocol.wire.controls import CARRIER_SENSE, WIDTH
from bandshare_protocol.world.bands import megahertz

_SHADES = " .:-=+*#%@"
_PICTURE_ROWS = 16
_MOST_BARS = 12
_BAR_WIDTH = 30
_CONTROL_HEADINGS = {WIDTH: "Usual\nwidth,\nMHz", CARRIER_SENSE: "Threshold,\ndBm"}
_MOST_ROWS = 50
_MOST_NAMES = 6
_MOST_BANDS = 12


def show(findings: Findings, console: Console) -> None:
    summary = findings.summary
    console.print(Text.assemble((findings.path.name, "bold"), f": {summary['format']}"))
    if isinstance(findings, TopologyFindings):
        _show_topology(findings, console)
    elif isinstance(findings, LinkFindings):
        _show_links(findings, console)
    elif isinstance(findings, TraceFindings):
        _print_facts(findings.facts, console)
    elif isinstance(findings, UserFindings):
        _show_users(findings, console)
    else:
        _show_recording(findings, console)
    for note in summary["notes"]:
        console.print(Text(note, "yellow"))
    if "scenario" in summary:
        console.print(Text("\nFor a scenario:\n", "bold"))
        keys = (f"{key} = {_as_toml(value)}" for key, value in summary["scenario"][findings.key].items())
        console.out(f"[{findings.key}]", *keys, sep="\n", highlight=False)


def _as_toml(value: Any) -> str:
    """On one line, with frequencies in millions."""
    if isinstance(value, list):
        return f"[{', '.join(map(_as_toml, value))}]"
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{_as_toml(key)} = {_as_toml(item)}' for key, item in value.items())} }}"
    if isinstance(value, float) and 1e6 <= value < 1e15 and value.is_integer():
        return f"{value / 1e6:.15g}e6"
    return json.dumps(value, ensure_ascii=False)


def _show_topology(findings: TopologyFindings, console: Console) -> None:
    summary = findings.summary
    graph = findings.graph
    degree = summary["degree"]
    weight = summary["weight"]
    facts = {
        "Users": f"{graph.size:,}" + (f" at {summary['places']:,} places" if summary["places"] else ""),
        "Edges": f"{graph.edge_count:,}" + (f", weighing {weight['min']:g} to {weight['max']:g}" if weight else ""),
        "Degree": f"{degree['min']} to {degree['max']}, mean {degree['mean']:.2f} neighbours",
        "Components": f"{summary['components']:,}; the largest has {summary['largest_component']:,} users",
        "Isolated": f"{summary['isolated']:,}",
        "Names": ", ".join(summary["first_names"]) + (", ..." if graph.size > len(summary["first_names"]) else ""),
        "Columns": ", ".join(f"{key} = {heading!r}" for key, heading in summary["columns"].items()),
    }
    _print_facts(facts, console)
    if graph.positions is not None and np.ptp(graph.positions, axis=0).any():
        _print_picture(_density(graph.positions, console.width - 2), "Where the users are", console)
    counts = np.array(summary["users_by_degree"][degree["min"] :])
    width = math.ceil(len(counts) / _MOST_BARS)
    users = np.add.reduceat(counts, np.arange(0, len(counts), width))
    table = _table("Degree", "Users")
    for bar, count in enumerate(users.tolist()):
        low = degree["min"] + bar * width
        high = min(low + width - 1, degree["max"])
        table.add_row(f"{low}-{high}" if high > low else str(low), f"{count:,}", _bar(count / users.max()))
    console.print("", table)


def _show_links(findings: LinkFindings, console: Console) -> None:
    summary = findings.summary
    links = summary["links"]
    number = {link["name"]: str(user) for user, link in enumerate(links)}  # names can be too long for a list
    named = any(name != user for name, user in number.items())
    least, median, most = np.percentile([link["snr_db"] for link in links], (0, 50, 100))
    hears = np.mean([link["hears_count"] for link in links])
    level = "its threshold" if CARRIER_SENSE in links[0] else f"{summary['heard_from_dbm']:g} dBm"
    controls = {name: heading for name, heading in _CONTROL_HEADINGS.items() if name in links[0]}
    facts = {
        "Links": f"{len(links):,} with seed {summary['seed']}, each at its greatest power",
        "SNR": f"{least:.1f} to {most:.1f} dB, median {median:.1f}, over a noise of {summary['noise_dbm']:g} dBm",
        "Hears": f"the others that its transmitter receives at {level} or more; {hears:.1f} on average",
        "Disturbed by": "the links that would disturb it on the same band",
    }
    if WIDTH in controls:
        facts["Alone"] = "its throughput at the best width that it may choose, which need not be its usual width"
    if len(links) > _MOST_ROWS:
        links = sorted(links, key=lambda link: (link["snr_db"], -link["hurt_by_count"]))[:_MOST_ROWS]
        facts["Shown"] = f"the {_MOST_ROWS} with the lowest SNR; --json has all"
    _print_facts(facts, console)

    def names(link: dict[str, Any], key: str) -> Text:
        listed = ", ".join(number[name] for name in link[key][:_MOST_NAMES]) or "-"
        more = link[f"{key}_count"] - _MOST_NAMES
        return Text(f"{listed} +{more:,}" if more > 0 else listed)

    table = Table(box=None, pad_edge=False)
    label_headings = ["Link", "Name"] if named else ["Link"]
    for heading in (
        *label_headings,
        *controls.values(),
        "Metres",
        "SNR,\ndB",
        "Alone,\nMbit/s",
        "Hears",
        "Disturbed by",
    ):
        table.add_column(
            heading,
            justify="left" if heading in ("Link", "Name", "Hears", "Disturbed by") else "right",
            overflow="fold",
        )
    for link in links:
        figures = ("-" if link[key] is None else f"{link[key]:,.1f}" for key in ("metres", "snr_db", "alone_mbps"))
        labels: list[str | Text] = [number[link["name"]]]
        if named:
            labels.append(Text(link["name"]))
        labels += [f"{link[name]:g}" for name in controls]
        table.add_row(*labels, *figures, names(link, "hears"), names(link, "hurt_by"))
    console.print("", table)
    if "stations" in links[0]:
        _show_stations(summary["links"], console)


def _show_stations(links: list[dict[str, Any]], console: Console) -> None:
    stations = [(link["name"], station) for link in links for station in link["stations"]]
    facts = {"Stations": f"{len(stations):,}; a link's metres and SNR above are those of its farthest"}
    if len(stations) > _MOST_ROWS:
        stations = sorted(stations, key=lambda each: each[1]["snr_db"])[:_MOST_ROWS]
        facts["Shown"] = f"the {_MOST_ROWS} with the lowest SNR; --json has all"
    console.print()
    _print_facts(facts, console)
    figures = {"x": "x", "y": "y", "metres": "Metres", "signal_dbm": "Level, dBm", "snr_db": "SNR, dB"}
    table = Table(box=None, pad_edge=False)
    for heading in ("Link", "Station"):
        table.add_column(heading, overflow="fold")
    for heading in figures.values():
        table.add_column(heading, justify="right")
    for name, station in stations:
        table.add_row(Text(name), Text(station["name"]), *(f"{station[key]:,.1f}" for key in figures))
    console.print("", table)


def _show_users(findings: UserFindings, console: Console) -> None:
    users = findings.summary["users"]
    free = findings.availability
    names = findings.band_names
    fixed = findings.fixed_bands != OFF_AIR
    in_order = np.argsort(findings.fixed_bands, kind="stable")
    fixed_on = [findings.fixed_on[user] for user in in_order]
    held = Counter(name.lower() for name in fixed_on if name)
    facts = {
        "Users": f"{len(users):,} with seed {findings.summary['seed']}",
        "Fixed": ", ".join(f"{count:,} on {name}" for name, count in held.items()),
    }
    shown = np.flatnonzero(fixed) if free is None else np.arange(len(users))
    bands = range(0 if free is None else min(len(names), _MOST_BANDS))
    if free is not None:
        facts["Availability"] = (
            f"the share of free slots, from {free.min():.2f} to {free.max():.2f}, for each user below"
        )
    if len(shown) > _MOST_ROWS or 0 < len(bands) < len(names):
        if free is not None:
            shown = np.sort(np.lexsort((free.mean(axis=1), ~fixed))[:_MOST_ROWS])
        shown = shown[:_MOST_ROWS]
        which = "the fixed ones and then those with the fewest free slots"
        if bands:
            which += f", on {len(bands)} bands"
        facts["Shown"] = f"{len(shown)} users, {which}; --json has all"
    _print_facts(facts, console)
    table = Table(box=None, pad_edge=False, padding=(0, 0, 0, 2 if len(bands) < 9 else 1))
    any_fixed = fixed.any()
    table.add_column("User", overflow="fold")
    if any_fixed:
        table.add_column("Fixed on", overflow="fold")
    for band in bands:
        table.add_column(names[band].replace("Channel", "Ch.").replace(" ", "\n"), justify="right", no_wrap=True)
    for user in (users[at] for at in shown):
        shares = (f"{user['availability'][band]:.2f}" for band in bands)
        labels = [Text(user["name"]), user["fixed_on"] or "-"] if any_fixed else [Text(user["name"])]
        table.add_row(*labels, *shares)
    console.print("", table)


def _density(positions: Floats, most_columns: int) -> Floats:
    """North is up, and a character counts as twice as high as it is wide."""
    low = positions.min(axis=0)
    size = np.ptp(positions, axis=0)
    cell = max(size[0] / max(1, most_columns - 1), size[1] / (2 * (_PICTURE_ROWS - 1)), 1e-300)
    columns, rows = np.rint((positions - low) / [cell, 2 * cell]).astype(int).T
    counts = np.zeros((rows.max() + 1, columns.max() + 1))
    np.add.at(counts, (rows, columns), 1)
    return np.asarray(np.log1p(counts[::-1]) / np.log1p(counts.max()))


def _show_recording(findings: RecordingFindings, console: Console) -> None:
    summary = findings.summary
    found = findings.occupancy
    width = max(1, min(console.width - 2, 120))
    facts = {"Sweeps": f"{summary['sweeps']:,}", "Bands": str(summary["bands"])}
    if isinstance(found, Detection):
        how = "estimated" if findings.settings.noise_floor is None else "as given"
        facts["Noise floor"] = f"{found.noise_floor:.1f} dB, {how}"
        facts["Busy above"] = f"{found.noise_floor + found.threshold:.1f} dB"
        levels = np.nan_to_num(findings.waterfall.levels(_PICTURE_ROWS, width) - found.noise_floor)
        scale = max(float(levels.max()), 2 * found.threshold, 1)
        picture = np.floor(levels / scale * (len(_SHADES) - 1)) / (len(_SHADES) - 1)
        caption = f"{megahertz(*findings.waterfall.span)}; time runs down; @ is {scale:.0f} dB over the floor"
    else:
        rows, bands = found.free.shape
        picture = 1 - resized(found.free, min(rows, _PICTURE_ROWS), min(width, bands * max(1, min(4, width // bands))))
        caption = "Bands from left to right; time runs down; @ is busy"
    _print_facts(facts, console)
    _print_picture(picture, caption, console)
    label_headings = ["Band", "Frequencies"] if summary["edges"] else ["Band"]
    table = _table(*label_headings, "Mean busy period", "Availability")
    for band, (free, stay) in enumerate(zip(summary["availability"], summary["burst"], strict=True)):
        edges = [megahertz(*summary["edges"][band])] if summary["edges"] else []
        table.add_row(str(band), *edges, "-" if free in (0, 1) else f"{stay:,.1f}", f"{free:.3f}", _bar(free, 20))
    console.print("", table)


def _print_facts(facts: dict[str, str], console: Console) -> None:
    grid = Table.grid(padding=(0, 2))
    for label, value in facts.items():
        if value:
            grid.add_row(Text(label, "dim"), Text(value))
    console.print(grid)


def _print_picture(shares: Floats, caption: str, console: Console) -> None:
    console.print(Text(f"\n{caption}", "dim"))
    for row in np.ceil(shares.clip(0, 1) * (len(_SHADES) - 1) - 1e-9).astype(int).tolist():
        console.print(Text.assemble(("|", "dim"), ("".join(_SHADES[shade] for shade in row), "cyan"), ("|", "dim")))


def _table(*headings: str) -> Table:
    table = Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(heading, justify="right", no_wrap=True)
    table.add_column(no_wrap=True, overflow="crop")
    return table


def _bar(share: float, width: int = _BAR_WIDTH) -> Text:
    return Text("#" * int(np.ceil(share * width)), "cyan")
