"""The model `wifi` against ns-3's results in benchmarks/ns3. Run: python -m benchmarks.wifi_accuracy"""

import csv
from itertools import combinations, groupby
from pathlib import Path
from statistics import median
from time import process_time
from typing import NamedTuple

import numpy as np

from bandshare_channel.actions import Actions
from bandshare_channel.network import Network
from bandshare_channel.world.graph import Graph
from bandshare_protocol.world.bands import PLANS, WIFI_CHANNELS
from bandshare_protocol.world.settings import World

FOLDER = Path(__file__).with_name("ns3")
TOP_MBPS = {("802.11a", 20): 30.5, ("802.11ax", 20): 135.0, ("802.11ax", 40): 260.5, ("802.11ax", 80): 505.0}
SEPARATE_CHANNELS = (36, 48, 60)
"""Too far apart to leak into each other."""
CLEAR_DIFFERENCE = 0.05
FAMILIES = {
    "floors24": ("floors24", "802.11a"),
    "bonding": ("bonding", "802.11ax"),
    "crowd, 802.11a": ("crowd", "802.11a"),
    "crowd, 802.11ax": ("crowd", "802.11ax"),
    "spacing, 802.11a": ("spacing", "802.11a"),
    "spacing, 802.11ax": ("spacing", "802.11ax"),
    "lone": ("lone", "802.11ax"),
}


class Case(NamedTuple):
    layout: str | None
    standard: str
    network: Network
    actions: Actions
    truth: np.ndarray
    """Each network's Mbit/s in ns-3."""

    def played(self):
        return self.network.game.expected(np.ones(self.network.world.bands), self.actions)


class Errors(NamedTuple):
    median_total: float
    worst_total: float
    mean_network: float
    """As a share of a lone link's top rate at the network's width."""
    same_order: float | None
    """The share of the pairs of assignments on one layout, with clearly different totals, that are ordered alike."""


def case_of(rows, standard):
    """From a row for each station."""

    def column(of_rows, *names):
        return np.array([[float(row[name]) for name in names] for row in of_rows]).squeeze(
            -1 if len(names) == 1 else ()
        )

    firsts = [next(same) for _, same in groupby(rows, lambda row: row["network"])]
    channels = column(firsts, "channel").astype(int)
    plan = sorted(PLANS["wifi-2.4"]) if channels[0] < 36 else range(36, 65, 4)
    settings = {
        "spectrum": {"bands": [WIFI_CHANNELS[channel] for channel in plan]},
        "payoff": {"model": "wifi", "standard": standard},
        "propagation": {"reference_db": 40.05 if channels[0] < 36 else 46.68, "noise_dbm": -93.97},
    }
    graph = Graph(len(firsts), positions=column(firsts, "x", "y"))
    graph = graph.with_stations(column(rows, "network").astype(int), column(rows, "rx_x", "rx_y"))
    controls = {"power_dbm": column(firsts, "power_dbm"), "silent": np.zeros(len(firsts))}
    controls["width_mhz"] = column(firsts, "width")
    network = Network(
        World.model_validate(settings), graph, controls={name: each[:, None] for name, each in controls.items()}
    )
    actions = Actions(np.searchsorted(plan, channels), None, controls)
    return Case(rows[0].get("layout"), standard, network, actions, column(firsts, "network_mbps"))


def cases_in(path, standard):
    with Path(path).open() as file:
        rows = [row for row in csv.DictReader(file) if (row["standard"] == "ax") == (standard == "802.11ax")]
    return [case_of(list(same), standard) for _, same in groupby(rows, lambda row: row["case"])]


def family(name):
    file, standard = FAMILIES[name]
    return cases_in(FOLDER / f"{file}.csv", standard)


def separate_bands(links):
    """The layouts of this size. Their file is older, and has a row for each link."""
    with (FOLDER / "separate_bands.csv").open() as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        row.update(network=row["user"], network_mbps=row["mbps"], power_dbm=20, width=20)
        row["channel"] = SEPARATE_CHANNELS[int(row["band"])]
    cases = [list(same) for _, same in groupby(rows, lambda row: (row["layout"], row["assignment"]))]
    return [case_of(case, "802.11a") for case in cases if len(case) == links]


def errors_of(cases):
    played = [case.played() for case in cases]
    totals = [(got.sum(), case.truth.sum(), case.layout) for got, case in zip(played, cases, strict=True)]
    of_totals = [abs(got - truth) / max(truth, 1) for got, truth, _ in totals]
    of_networks = [
        abs(got - truth) / TOP_MBPS[case.standard, width]
        for each, case in zip(played, cases, strict=True)
        for got, truth, width in zip(each, case.truth, case.actions.controls["width_mhz"], strict=True)
    ]
    orders = [
        (one[0] > other[0]) == (one[1] > other[1])
        for one, other in combinations(totals, 2)
        if one[2] is not None and one[2] == other[2] and abs(one[1] / other[1] - 1) > CLEAR_DIFFERENCE
    ]
    return Errors(median(of_totals), max(of_totals), np.mean(of_networks), np.mean(orders) if orders else None)


def milliseconds(cases):
    """The median for a case, once with its model built anew, and once with that done."""
    anew, again = [], []
    for case in cases:
        for times in (anew, again):
            began = process_time()
            case.played()
            times.append(1000 * (process_time() - began))
    return median(anew), median(again)


if __name__ == "__main__":
    print("| Cases | Count | Total: median | Total: worst | A network: mean | Same order |")
    everything = {name: family(name) for name in FAMILIES}
    everything |= {f"separate bands, {links} links": separate_bands(links) for links in (12, 60)}
    for name, cases in everything.items():
        shares = " | ".join("" if share is None else f"{share:.1%}" for share in errors_of(cases))
        print(f"| {name} | {len(cases)} | {shares} |")
    six = [case for case in family("bonding") if len(case.truth) == 6]
    print("A case of six networks: {:.1f} ms with building its model, and {:.1f} ms without".format(*milliseconds(six)))
