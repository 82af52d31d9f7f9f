"""The model `wifi` against ns-3's results in benchmarks/ns3.

python -m benchmarks.wifi_accuracy [--drawn 40]
"""

import argparse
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


def case_of(rows, standard, model="wifi"):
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
        "payoff": {"model": model, "standard": standard},
        "propagation": {"reference_db": 40.05 if channels[0] < 36 else 46.68, "noise_dbm": -93.97},
    }
    graph = Graph(len(firsts), positions=column(firsts, "x", "y"))
    graph = graph.with_stations(column(rows, "network").astype(int), column(rows, "rx_x", "rx_y"))
    controls = {"power_dbm": column(firsts, "power_dbm"), "silent": np.zeros(len(firsts))}
    controls["width_mhz"] = column(firsts, "width")
    if "carrier_sense_dbm" in rows[0]:
        controls["carrier_sense_dbm"] = column(firsts, "carrier_sense_dbm")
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


def drawn_floor(seed, standard):
    """Two to five networks with mixed powers and thresholds, so that many hear each other one way. It needs ns-3."""
    rng = np.random.RandomState(seed)
    side = rng.choice([30, 50, 70])
    rows = []
    for network in range(rng.randint(2, 6)):
        x, y = rng.uniform(0, side, 2)
        access_point = {
            "network": network,
            "x": x,
            "y": y,
            "channel": rng.choice([36, 36, 40, 44]),
            "width": rng.choice([20, 40, 80]) if standard == "802.11ax" else 20,
            "power_dbm": rng.choice([10, 15, 20]),
            "carrier_sense_dbm": rng.choice([-82, -72, -62]),
            "network_mbps": np.nan,
        }
        for _ in range(rng.choice([1, 1, 2])):
            offset = rng.uniform(2, 10) * np.exp(2j * np.pi * rng.uniform())
            rows.append(access_point | {"rx_x": x + offset.real, "rx_y": y + offset.imag})
    simulated = case_of(rows, standard, "ns3")
    trials = [simulated.network.game.model.played_alone(simulated.actions, 0.75, trial) for trial in range(2)]
    return case_of(rows, standard)._replace(truth=np.mean(trials, axis=0))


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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--drawn", type=int, default=0, help="also plays so many floors of each standard in ns-3")
    seeds = range(parser.parse_args().drawn)
    print("| Cases | Count | Total: median | Total: worst | A network: mean | Same order |")
    everything = {name: family(name) for name in FAMILIES}
    everything |= {f"separate bands, {links} links": separate_bands(links) for links in (12, 60)}
    for standard in ("802.11a", "802.11ax") if seeds else ():
        everything[f"drawn, {standard}"] = [drawn_floor(seed, standard) for seed in seeds]
    for name, cases in everything.items():
        shares = " | ".join("" if share is None else f"{share:.1%}" for share in errors_of(cases))
        print(f"| {name} | {len(cases)} | {shares} |")
    six = [case for case in family("bonding") if len(case.truth) == 6]
    print("A case of six networks: {:.1f} ms with building its model, and {:.1f} ms without".format(*milliseconds(six)))
