"""A run's allocation as a channel plan: a row for each user, which can be read again as a topology."""

import csv
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bandshare.results.runs.positions import COORDINATES, positions_in
from bandshare.results.runs.widths import with_real_widths
from bandshare.theory.judging.yardsticks import why_no_optimum, yardsticks
from bandshare_channel.actions import Actions
from bandshare_channel.arrays import OFF_AIR, Floats
from bandshare_channel.block import Block
from bandshare_channel.game.equilibrium import TIE
from bandshare_channel.planning.objectives import NOTHING_FOR_SOMEBODY, OBJECTIVES, SUM
from bandshare_experiment.store.files import replacing
from bandshare_protocol.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from bandshare.results.runs.run import Run

ALLOCATIONS = ("last", "best")
_NOT_PLAIN_TEXT = re.compile(r"[=+\-@']|0\d|\d{16}|[\d.]+e[-+]?\d+$|\d+([-/:.,]\d+)+$", re.IGNORECASE)
"""What a spreadsheet would take for a formula or a date, or would alter as a number."""


def channel_plan(run: "Run", which: str) -> "pd.DataFrame":
    import pandas as pd

    if which not in ALLOCATIONS:
        raise InputError(f"There is no plan {which!r:.40}. Use {' or '.join(ALLOCATIONS)}.")
    network = run.network
    graph = run.topology
    if which == "best":
        _check_best_is_known(run)
    final = _final_round(run)
    actions, expected = _last(run, final) if which == "last" else _best(run, final)
    columns: dict[str, Any] = {"name": [graph.name(user) for user in range(graph.size)]}
    unit = "_m" if run.world.propagation else ""
    if graph.positions is not None:
        (positions,) = positions_in(run, final)
        columns |= {name + unit: values for name, values in zip(COORDINATES, positions.T, strict=False)}
    columns["band"] = actions.band
    if channels := run.world.spectrum.channels:
        columns["channel"] = np.take(channels, actions.band)
        if network.off_plan is not None:
            columns["channel"] = np.where(np.isnan(network.off_plan), columns["channel"], network.off_plan).astype(int)
    elif edges := run.world.spectrum.edges:
        columns["low_hz"], columns["high_hz"] = np.array(edges)[actions.band].T
    if actions.second_band is not None and (actions.second_band != OFF_AIR).any():
        columns["second_band"] = pd.Series(actions.second_band, dtype="Int16").mask(actions.second_band == OFF_AIR)
    columns |= with_real_widths(actions, network).controls
    if expected is not None:
        columns["expected_mbps" if run.summary.get("unit") == "Mbit/s" else "expected_throughput"] = expected.round(6)
    if network.fixed is not None:
        columns["fixed"] = (network.fixed >= 0).astype(int)
    return pd.DataFrame(columns)[actions.on_air]


def with_a_row_for_each_station(plan: "pd.DataFrame", run: "Run") -> "pd.DataFrame":
    """Only a user's first row has its expected throughput, so that the column still adds up."""
    graph = run.topology
    if not graph.has_stations:
        return plan
    stations = graph.stations_of(plan.index.to_numpy())
    rows = plan.loc[graph.station_owners[stations]].rename(columns={"name": "network"})
    rows.insert(1, "station", [graph.station_name(station) for station in stations.tolist()])
    places = np.asarray(graph.station_places)[stations]
    if run.network.moves:
        places = (rows[["x_m", "y_m"]].to_numpy() + graph.station_offsets[stations]).round(6)
    rows[["rx_x_m", "rx_y_m"]] = places
    for name in rows.columns[rows.columns.str.startswith("expected_")]:
        rows[name] = np.where(rows.index.duplicated(), np.nan, rows[name])
    return rows


def save_plan(plan: "pd.DataFrame", path: Path) -> Path:
    """A name that a spreadsheet would not keep as text gets an apostrophe before it, which the reader takes off."""
    labels = {
        column: [f"'{name}" if _NOT_PLAIN_TEXT.match(name) else name for name in plan[column]]
        for column in ("name", "network", "station")
        if column in plan
    }
    check_can_save(path)
    with replacing(path) as draft:
        plan.assign(**labels).to_csv(draft, index=False, quoting=csv.QUOTE_NONNUMERIC, encoding="utf-8-sig")
    return path


def check_can_save(path: Path) -> None:
    if not path.parent.is_dir() or path.is_dir():
        raise InputError(f"{path} cannot be written. Name a file in a folder that exists.")


def last_actions(run: "Run") -> Actions:
    return _final_round(run).actions([*run.network.controls])[-1]


def _final_round(run: "Run") -> Block:
    network = run.network
    last = None
    if not network.schedule.known:
        raise InputError(f"{run.folder}: a plan needs spectrum.availability, which this run lacks. Use run.rounds.")
    for block in run.blocks():
        last = block if block.rounds else last
    if last is None or not (last.actions()[-1].on_air & network.counted).any():
        raise InputError(
            f"{run.folder} has no plan, since none of your users was on the air at its end. Use another run."
        )
    return last.since(last.end - 1)


def _last(run: "Run", final: Block) -> tuple[Actions, Floats | None]:
    """The last round's actions, and what users expect of them if the model can tell."""
    network = run.network
    actions = final.actions([*network.controls])[-1]
    if not network.traits.has_expected:
        return actions, None
    if network.judged_live:
        return actions, final.expected[-1]
    if run.old_model:
        return actions, np.full(network.graph.size, np.nan)
    return actions, network.game.expected(_availability(run), actions)


def _best(run: "Run", final: Block) -> tuple[Actions, Floats]:
    """The search's answer for the last round's mean availability, or a round of the run that beat it there."""
    network = run.network
    last, _ = _last(run, final)
    availability = _availability(run)
    objective = OBJECTIVES[run.scenario.objective]
    if not (found := yardsticks(network, availability, last.on_air, objective)):
        why = "only the model's own code can find the best plan, and opening a folder does not run it"
        raise InputError(f"{run.folder}: {why}. Save the last plan, or ask the result of bandshare.run().")
    best = Actions(np.asarray(found.optimum.bands), None, found.optimum.controls)
    most = found.optimum.value + TIE * abs(found.optimum.value)
    if run.summary.get("optimum") is not None and run.summary["optimum"] > most and not run.world.has_bursts:
        values = run.metrics["welfare" if objective is SUM else "objective_value"].to_numpy()
        for block in run.blocks():
            actions = block.actions([*network.controls])
            own = values[block.first : block.end]
            alike = (actions.on_air == last.on_air).all(axis=1)
            alike &= (network.schedule.availability(block.first, block.rounds) == availability).all(axis=1)
            if actions.second_band is not None:
                alike &= (actions.second_band == OFF_AIR).all(axis=1)
            if alike.any() and own[alike].max() > most:
                best = actions[np.where(alike, own, -np.inf).argmax()]
                most = own[alike].max()
    if objective is not SUM and most == 0:
        raise InputError(f"{run.folder} has no best plan. {NOTHING_FOR_SOMEBODY}")
    return best, network.game.expected(availability, best)


def _check_best_is_known(run: "Run") -> None:
    if run.old_model:
        raise InputError(
            f"{run.folder}: the best plan needs the model that played the run. {run.old_model} Play it anew."
        )
    if run.network.moves:
        raise InputError(
            f"{run.folder} has no best plan: its users move, so each round has a best plan of its own. "
            "Use the last plan, or play the scenario without [mobility]."
        )
    if run.network.traffic is not None:
        raise InputError(
            f"{run.folder} has no best plan: what a plan pays depends on its users' queues. "
            "Use the last plan, or give demand_mbps in place of traffic."
        )
    if run.network.own_model and not run.network.traits.has_expected:
        raise InputError(
            f"{run.folder} has no best plan: its model has no expected(), so other plans cannot be tried. "
            "Use the last plan, or add that method to the model."
        )
    if reason := why_no_optimum(run.network):
        raise InputError(f"{run.folder} has no best plan. {reason} Use the last plan.")


def _availability(run: "Run") -> Floats:
    return np.asarray(run.network.schedule.availability(run.summary["rounds"] - 1, 1)[0])
