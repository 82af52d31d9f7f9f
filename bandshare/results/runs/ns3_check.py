"""A run's last plan, played in ns-3 and shown beside what `wifi` gives for it."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bandshare.display.progress import progress_bar
from bandshare.display.tables import MISSING, Table, terminal
from bandshare.display.words import with_minus
from bandshare.metrics.intervals import Moments
from bandshare.results.runs.channel_plan import last_actions, save_plan
from bandshare.theory.plan_in_ns3 import check_is_wifi, under_both_models
from bandshare_channel.actions import Actions
from bandshare_channel.arrays import Floats
from bandshare_channel.models.ns3.channels import primary_channels, tuned
from bandshare_channel.network import Network
from bandshare_protocol.errors import InputError
from bandshare_protocol.wire.controls import CARRIER_SENSE, POWER, SILENT, WIDTH
from bandshare_protocol.world.bonding import NARROWEST_MHZ

if TYPE_CHECKING:
    import pandas as pd

    from bandshare.results.runs.run import Run

TRIALS = 5
FEWEST_SECONDS = 0.25
MOST_SECONDS = 3600
_HEADINGS = {"channel": "Channel", WIDTH: "Width (MHz)", POWER: "Power (dBm)", CARRIER_SENSE: "Carrier sense (dBm)"}


@dataclass(frozen=True, repr=False)
class Ns3Check:
    """Each figure of ns-3 has a margin: half of its 95% confidence interval, over ns-3's own draws."""

    users: "pd.DataFrame"
    """A row for each user on the air: its choices, wifi_mbps, ns3_mbps, ns3_margin_mbps and difference_mbps."""
    total: dict[str, float]
    """The same four figures for all users who are counted, which leaves out the fixed ones."""
    seconds: float
    title: str
    remark: str = ""

    def save(self, path: str | PathLike[str]) -> Path:
        """Writes `users` as CSV."""
        return save_plan(self.users.round(3), Path(path).expanduser())

    def show(self) -> None:
        self._table().show(terminal())

    def __repr__(self) -> str:
        console = terminal()
        with console.capture() as shown:
            self._table().show(console)
        return shown.get().rstrip()

    def _repr_html_(self) -> str:
        return self._table().html()

    def _table(self) -> Table:
        settings = [name for name in _HEADINGS if name in self.users]
        rows = [
            [_label(user), *(with_minus(f"{user[name]:.4g}") for name in settings), *_cells(user)]
            for user in self.users.to_dict("records")
        ]
        has_fixed = self.users["fixed"].any()
        rows.append(["Total, without fixed" if has_fixed else "Total", *[""] * len(settings), *_cells(self.total)])
        header = ["User", *(_HEADINGS[name] for name in settings), "wifi", "ns-3", "wifi − ns-3", "Of ns-3"]
        note = (
            f"ns-3 played {self.seconds:g} s in all, on {TRIALS} seeds of its own. ± is its 95% confidence interval, "
            f"and * marks a difference beyond that. More seconds narrow it. {self.remark}"
        )
        return Table(self.title, header, rows, labels=1, note=note)


def check_in_ns3(run: "Run", seconds: float, progress: bool) -> Ns3Check:
    import pandas as pd

    if not FEWEST_SECONDS <= seconds <= MOST_SECONDS:
        raise InputError(f"seconds: {seconds:g} is not allowed. Give from {FEWEST_SECONDS:g} to {MOST_SECONDS:,}.")
    network = run.network
    source = str(run.folder)
    check_is_wifi(network, source)
    actions = last_actions(run)
    with progress_bar(progress) as advance:
        wifi, ns3 = under_both_models(
            network, actions, seconds / TRIALS, TRIALS, source, lambda done: advance("Playing in ns-3", done, TRIALS)
        )
    users = pd.DataFrame(_choices(network, actions) | _figures(wifi, ns3))[actions.on_air]
    counted = network.counted
    total = _figures(wifi[counted].sum(keepdims=True), ns3[:, counted].sum(axis=1, keepdims=True))
    title = f"The plan of round {run.summary['rounds'] - 1:,} of {run.folder}, in Mbit/s"
    remarks = []
    if not run.summary["complete"]:
        remarks.append("The run is not complete.")
    if run.old_model:
        remarks.append("The column wifi is today's model, and an earlier one played the run.")
    return Ns3Check(users, {name: values.item() for name, values in total.items()}, seconds, title, " ".join(remarks))


def _choices(network: Network, actions: Actions) -> dict[str, Any]:
    graph = network.graph
    channels = primary_channels(network, actions.band)
    asked = actions.controls.get(WIDTH, np.full(graph.size, NARROWEST_MHZ))
    columns = {
        "name": [graph.name(user) for user in range(graph.size)],
        "channel": channels,
        WIDTH: [tuned(channel, width).width_mhz for channel, width in zip(channels, asked, strict=True)],
    }
    columns |= {name: values for name, values in actions.controls.items() if name not in (WIDTH, SILENT)}
    return columns | {SILENT: (~actions.transmitting).astype(int), "fixed": (~network.counted).astype(int)}


def _figures(wifi: Floats, ns3: Floats) -> dict[str, Floats]:
    estimate = Moments.of(ns3).of_mean()
    return {
        "wifi_mbps": wifi,
        "ns3_mbps": estimate.mean,
        "ns3_margin_mbps": estimate.high - estimate.mean,
        "difference_mbps": wifi - estimate.mean,
    }


def _label(user: dict[str, Any]) -> str:
    marks = [mark for mark in ("fixed", SILENT) if user[mark]]
    return f"{user['name']} ({', '.join(marks)})" if marks else str(user["name"])


def _cells(figures: dict[str, float]) -> list[str]:
    ns3 = figures["ns3_mbps"]
    margin = figures["ns3_margin_mbps"]
    difference = figures["difference_mbps"]
    mark = "*" if round(abs(difference), 1) > round(margin, 1) else " "
    return [
        f"{figures['wifi_mbps']:,.1f}",
        f"{ns3:,.1f} ± {margin:,.1f}",
        with_minus(f"{difference:+z,.1f}") + mark,
        with_minus(f"{difference / ns3:+z,.0%}") if ns3 > margin else MISSING,
    ]
